"""A result built from a simulation's truth, so that the stages after `call` are tested apart from the method."""

import time

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scoiget.genome.genes import load_genes
from scoiget.model.copies import to_level, to_log2
from scoiget.result import Result, record_stage
from scoiget.simulate.design import Design
from scoiget.simulate.patient import simulate_patient

GENES_PER_BIN = 50
COUNTING_NOISE = 400  # a bin's variance, times the spot's counts


def plant_result(*, names=None, **design):
    """What `call` would give if it were always right. The simulation's clone1, clone2... are A, B..."""
    patient = simulate_patient(Design(**{"spots": 400, "depth": 3000, "seed": 1} | design))
    rng, truth, tree = np.random.default_rng(0), patient.tabulate_spots(), patient.tree
    clones = [chr(ord("A") + index) for index in range(len(tree.clones))]
    names = names or [section.name for section in patient.sections]
    counts = sparse.vstack([section.counts for section in patient.sections], format="csr")
    clone = pd.Categorical(truth["clone"].replace(dict(zip(tree.clones, clones, strict=True))), ["normal", *clones])
    xy = np.vstack([section.tissue.spots[["pxl_col_in_fullres", "pxl_row_in_fullres"]] for section in patient.sections])
    obs = pd.DataFrame(
        {
            "sample": pd.Categorical.from_codes(pd.factorize(truth["sample"])[0], names),
            "barcode": truth["barcode"],
            "region": truth["region"].astype("category"),
            "total_counts": np.asarray(counts.sum(axis=1)).ravel(),
            "n_genes": np.diff(counts.indptr),
            "clone": clone,
            "is_tumor": clone != "normal",
            "tumor_probability": (clone != "normal") * 0.98,
            "tumor_fraction": truth["tumor_fraction"],
            "cnv_score": 0.2 * truth["tumor_fraction"],
            "domain": pd.Categorical((2 * clone.codes + (truth["region"] == truth["region"][0])).astype(str)),
            "piece": pd.Categorical(["1"] * len(truth)),
            "tile": np.arange(len(truth)),
        }
    ).rename(index=str)
    var = load_genes("GRCh38").loc[patient.genes.index].reset_index().set_index("symbol").rename_axis(None)
    adata = AnnData(counts, obs, var, obsm={"spatial": xy}, varm={"on_panel": np.ones((len(var), len(names)), bool)})

    assessed = ~var["chromosome"].isin(["chrX", "chrY", "chrM"]).to_numpy()
    genes = var[assessed].astype({"chromosome": str})
    log2 = np.log2(np.array([tree.count_copies(node, genes) for node in ["normal", *tree.clones]]) / 2)
    chromosome = pd.factorize(genes["chromosome"])[0]
    segment = np.cumsum(np.diff(np.vstack([chromosome, log2]), prepend=-1).any(axis=0)) - 1
    bins = pd.factorize(segment * len(genes) + np.arange(len(genes)) // GENES_PER_BIN)[0]
    adata.var["segment"] = -1
    adata.var.loc[assessed, "segment"] = segment

    def tabulate(labels):
        spans = {"start": ("start", "min"), "end": ("start", "max"), "n_genes": ("start", "size")}
        return genes.groupby(labels).agg(chromosome=("chromosome", "first"), **spans)

    by_segment, by_bin = (log2[:, np.unique(labels, return_index=True)[1]] for labels in (segment, bins))
    dosage = obs[["tumor_fraction"]].to_numpy() * to_level(2**by_bin, 1)[clone.codes]
    ratios = to_log2(dosage).astype(np.float32)
    adata.obsm["X_cnv"] = ratios
    result, depth = Result(adata), obs[["total_counts"]].to_numpy()
    result.ratio = (1 + dosage + rng.normal(size=ratios.shape) * np.sqrt(COUNTING_NOISE / depth)).astype(np.float16)
    result.bin_weights = np.ones(ratios.shape[1], np.float32)
    result.latent = (ratios + rng.normal(0, 0.08, ratios.shape)) @ rng.normal(size=(ratios.shape[1], 8))
    result.bins, result.segments = tabulate(bins), tabulate(segment)
    result.tile_bins = result.bins
    result.measured_log2 = result.bin_log2 = by_bin[1:] + rng.normal(0, 0.1, by_bin[1:].shape)
    sizes = obs["sample"].value_counts(sort=False).to_numpy()
    result.sections = pd.DataFrame({"sample": names, "n_input": sizes, "n_spots": sizes}).assign(
        platform="hd_bins" if patient.design.hd else "visium",
        bin_um=8.0 if patient.design.hd else np.nan,
        probe_panel=False,
        median_counts=patient.design.counts,
        gene_match=1.0,
    )
    verdict = "tumor" if clones else "no_cnv"
    result.record.update(genome="GRCh38", species="human", annotations=["region"])
    result.outcome = {
        "verdict": verdict,
        "reason": "Planted.",
        "section_verdicts": [verdict] * len(names),
        "baseline": "normal spots",
        "baseline_reason": "Known.",
        "detection_limit": 0.1,
        "fraction_scale": "absolute",
        "ploidy": 2.0 if clones else np.nan,
        "ploidy_source": "assumed" if clones else "unknown",
        "other_ploidies": [4.0] * bool(clones),
    }
    plant_calls(adata, np.round(2 * 2 ** by_segment[1:]).astype(np.int16))
    return adata, patient


def plant_calls(adata, copies, *, confidence=0.999, tumors=1):
    """Replace the calls, and nothing that they rest on, by `copies`: clones x segments, in a diploid tumor."""
    result, rng = Result(adata), np.random.default_rng(0)
    result.clones = [chr(ord("A") + index) for index in range(len(copies))]
    result.clone_table = pd.DataFrame({"clone": pd.Series(result.clones, dtype=str), "tumor": tumors}).assign(
        ploidy=2.0, median_copies=2, stability=0.95
    )
    result.copies, result.log2 = copies, np.log2(np.maximum(copies, 0.2) / 2)
    result.log2_raw, result.se = result.log2 + rng.normal(0, 0.03, copies.shape), np.full(copies.shape, 0.03)
    result.state = (np.sign(copies - 2) + (copies >= 5)).astype(np.int8)
    result.confidence = np.broadcast_to(confidence, copies.shape).copy()
    table = pd.DataFrame({"clone": result.clone_table["clone"]}).merge(result.segments, how="cross")
    table = table.assign(**{key: getattr(result, key).ravel() for key in ("state", "copies", "log2", "confidence")})
    keys = table[["clone", "chromosome", "state"]]
    table["run"] = (keys != keys.shift()).any(axis=1).cumsum()
    table["type"] = np.array(["", "gain", "amplification", "loss"])[table["state"]]
    longest = dict.fromkeys(("clone", "chromosome", "type", "copies", "log2", "confidence"), "first")
    runs = table[table["state"] != 0].sort_values("n_genes", ascending=False).groupby("run")
    result.events = runs.agg({**longest, "start": "min", "end": "max", "n_genes": "sum"}).reset_index(drop=True)
    record_stage(adata, "call", time.perf_counter())
