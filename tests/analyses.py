"""Simulated patients taken through `infer` and `call` in memory, and their results set beside the truth."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData, concat
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from scoiget.result import Result
from scoiget.simulate.design import Design
from scoiget.simulate.draws import keep_stable
from scoiget.simulate.evolution import grow_tree
from scoiget.simulate.expression import list_genes
from scoiget.simulate.patient import simulate_patient
from scoiget.stages.call import call_clones
from scoiget.stages.infer import infer
from scoiget.stages.run import read_inputs

SMALL = {"spots": 400, "depth": 5000, "clones": 1, "seed": 1}


def known_fault(reason):
    """Marks a test of the right answer that the model does not give yet. Once it does, the mark must go."""
    return pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True)


def simulate(*, events=None, **fields):
    """A small patient. `events` replaces the random ones, as rows of (clone, genes, copies)."""
    design = Design(**SMALL | fields)
    if events is None:
        return simulate_patient(design)
    tree = grow_tree(list_genes(), design, np.random.default_rng(0))
    rows = [(clone, span["chromosome"].iloc[0], *span["start"].iloc[[0, -1]], copies) for clone, span, copies in events]
    planted = replace(tree, events=pd.DataFrame(rows, columns=tree.events.columns))
    with patch("scoiget.simulate.patient.grow_tree", return_value=planted):
        return simulate_patient(design)


def get_arm(name):
    """The genes of an arm such as `8q`."""
    genes = list_genes()
    return genes[(genes["chromosome"] == "chr" + name[:-1]) & (genes["arm"] == name[-1])]


def to_anndata(patient):
    """The sections in one, with the truth in obs: `region`, `planted` (the clone) and `planted_fraction`."""
    parts = []
    for section in patient.sections:
        spots = section.tissue.spots
        obs = spots[["region"]].assign(planted=spots["clone"], planted_fraction=spots["tumor_fraction"])
        obs = obs.assign(sample=section.name).set_axis(list(section.name + spots["barcode"]))
        xy = spots[["pxl_col_in_fullres", "pxl_row_in_fullres"]].to_numpy()
        parts.append(AnnData(section.counts.copy(), obs=obs, var=patient.genes[[]], obsm={"spatial": xy}))
    return concat(parts)


def thin(adata, keep):
    """A copy that keeps each count with the probability `keep`: one for all, or one for each gene."""
    counts, thinned = adata.X, adata.copy()
    rng = keep_stable(np.random.default_rng(0))
    kept = rng.binomial(counts.data, np.broadcast_to(keep, adata.n_vars)[counts.indices])
    thinned.X = sparse.csr_matrix((kept, counts.indices.copy(), counts.indptr.copy()), counts.shape)
    thinned.X.eliminate_zeros()
    return thinned


def analyze(source, *, probes=False, ploidy=None, **options):
    """The `Result` of an AnnData or a folder, with default options but for those given."""
    prepared = read_inputs(source, **options)
    Result(prepared).sections["probe_panel"] = probes
    return Result(call_clones(infer(prepared, ploidy=ploidy)))


def agree_on_clones(obs, truth="planted"):
    return adjusted_rand_score(obs["clone"], obs[truth])


def set_beside_truth(patient, result):
    """A row for each planted clone and assessed gene: `planted` copies, and what was found for its spots' clone."""
    obs, var = result.adata.obs, result.adata.var.query("segment >= 0")
    genes, parts = patient.genes.loc[var["human_id"]], []
    for planted, clones in obs["clone"][obs["is_tumor"]].groupby(obs["planted"], observed=True):
        if planted != "normal":
            row = result.clones.index(clones.mode()[0])
            names = ("copies", "state", "log2", "confidence")
            found = {name: getattr(result, name)[row, var["segment"]] for name in names}
            truth = {"clone": planted, "planted": patient.tree.count_copies(planted, genes)}
            parts.append(genes[["chromosome", "arm"]].assign(**truth, **found))
    return pd.concat(parts)


def score_copies(patient, result):
    """For each planted clone and copy number, the share of the autosomes' genes that are given exactly that."""
    genes = set_beside_truth(patient, result).query("chromosome != 'chrX'")
    return genes.eval("right = copies == planted").groupby(["clone", "planted"])["right"].mean()
