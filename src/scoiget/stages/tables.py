"""The result as tables: spots, segments, events, arms and genes."""

from functools import cache

import numpy as np
import pandas as pd
from anndata import AnnData

from scoiget.downstream.account import Account
from scoiget.downstream.events import Landmarks
from scoiget.downstream.tree import name_steps
from scoiget.genome.cytobands import load_cytobands
from scoiget.genome.genes import SPECIES, load_drivers, load_genes
from scoiget.result import CALL_COLUMNS, Result, find_mirrored

EVENT_COLUMNS = [
    *("clone", "chromosome", "start", "end", "cytoband", "type", "log2", "copies", "confidence", "n_genes"),
    *("cancer_genes", "genes"),
]
ALLELE_COLUMNS = ["minor_copies", "alleles", "mirrored_in"]
BRANCH_COLUMNS = [
    *("node", "parent", "observed", "clones", "support", "n_events", "chromosome", "start", "end", "cytoband"),
    *("type", "from_state", "to_state", "log2", "n_genes", "cancer_genes", "from_copies", "to_copies"),
]
SEG_COLUMNS = ["ID", "chrom", "loc.start", "loc.end", "num.mark", "seg.mean"]
MIN_ARM_GENES = 10  # fewer assessed genes, as on the short arm of 21, don't speak for an arm


def tabulate_spots(adata: AnnData) -> pd.DataFrame:
    """`obs` with coordinates: names first, then the calls, then all else."""
    obs = adata.obs.rename(columns={"x": "input_x", "y": "input_y"}, copy=False)
    xy = np.asarray(adata.obsm["spatial"]) if "spatial" in adata.obsm else np.full((adata.n_obs, 2), np.nan)
    obs["x"], obs["y"] = xy[:, 0], xy[:, 1]
    first = ["sample", "barcode", "x", "y", *CALL_COLUMNS, *(["piece"] if "piece" in obs else [])]
    return pd.DataFrame({name: obs[name] for name in dict.fromkeys([*first, *obs])}, copy=False)


def tabulate_segments(adata: AnnData) -> pd.DataFrame:
    """Every clone's segments, with the columns of IGV's .seg format."""
    result = Result(adata)
    segments = result.segments[["chromosome", "start", "end", "n_genes"]]
    table = pd.DataFrame({"clone": list(result.clones)}).merge(segments, how="cross")
    return table.assign(log2=np.ravel(result.log2)).set_axis(SEG_COLUMNS, axis=1)


def tabulate_events(adata: AnnData) -> pd.DataFrame:
    """A row per clone and event, with its cytobands, its assessed genes and the cancer genes that it could act on."""
    events = annotate_events(adata, Result(adata).events)
    events = events.assign(**{key: _blank_unknown(events[key]) for key in ("copies", "minor_copies") if key in events})
    return events[[*EVENT_COLUMNS, *events.columns.intersection(ALLELE_COLUMNS)]]


def annotate_events(adata: AnnData, events: pd.DataFrame) -> pd.DataFrame:
    """Add `cytoband`, `cancer_genes` and `genes` to a table of `chromosome`, `start`, `end` and `type`."""
    return find_landmarks(adata).annotate(events)


def tabulate_branches(adata: AnnData) -> pd.DataFrame:
    """A row for each event on each branch of the tree, and one for a branch with none."""
    steps = annotate_events(adata, list_steps(adata))
    steps = steps.assign(**{key: _blank_unknown(steps[key]) for key in ("from_copies", "to_copies")})
    return Result(adata).tree["nodes"].merge(steps, on="node", how="left").reindex(columns=BRANCH_COLUMNS)


def list_steps(adata: AnnData) -> pd.DataFrame:
    """The events on the tree's branches. A tree of format 1 has no copies, and named no reversals."""
    steps = Result(adata).tree["events"]
    steps = steps.assign(**{key: steps.get(key, -1) for key in ("from_copies", "to_copies")})
    return steps.assign(
        type=steps["type"].where((steps["from_state"] == 0) & (steps["to_state"] == 0), name_steps(steps))
    )


def give_account(adata: AnnData) -> Account:
    """The findings, as every text gives them."""
    result = Result(adata)
    return Account(
        result.events, result.clone_table, result.segments, result.copies, find_landmarks(adata), find_mirrored(result)
    )


def find_landmarks(adata: AnnData) -> Landmarks:
    """Drivers come from the whole gene table: a deleted gene, or one off the panel, has no counts."""
    genes, roles = list_known_genes(adata), load_drivers()["role"]
    drivers = genes[genes["human_id"].isin(roles.index)]
    assessed = adata.var.assign(arm=name_arms(adata))[_find_segments(adata) >= 0]
    return Landmarks(Result(adata).genome, assessed, drivers.assign(role=roles[drivers["human_id"]].to_numpy()))


def list_known_genes(adata: AnnData) -> pd.DataFrame:
    """Every gene of the genome, by symbol; with a GTF, only those in the data are known."""
    result = Result(adata)
    if result.genome in SPECIES and "gtf" not in result.record["parameters"]:
        return _index_by_symbol(result.genome)
    return adata.var


@cache
def _index_by_symbol(genome: str) -> pd.DataFrame:
    return load_genes(genome).reset_index().set_index("symbol")


def tabulate_genes(adata: AnnData) -> pd.DataFrame:
    """Each gene's log2 ratio by clone; missing where it was not assessed."""
    table = adata.var[["gene_id", "chromosome", "start", "end"]].rename_axis("gene").reset_index()
    segment = _find_segments(adata)
    table["assessed"] = segment >= 0
    result = Result(adata)
    for row, clone in enumerate(result.clones):
        table[clone] = np.append(result.log2[row], np.nan)[segment]
    return table


def tabulate_arms(adata: AnnData) -> pd.DataFrame:
    """The mean log2 ratio of each arm's genes, by clone. Where a genome has no bands, a chromosome is one arm."""
    clones = list(Result(adata).clones)
    genes = tabulate_genes(adata)
    genes["arm"] = name_arms(adata)
    by_arm = genes[genes["chromosome"] != "chrM"].groupby("arm", sort=False)
    arms = by_arm.agg(
        chromosome=("chromosome", "first"), start=("start", "min"), end=("end", "max"), n_genes=("assessed", "sum")
    )
    return arms.join(by_arm[clones].mean()[arms["n_genes"] >= MIN_ARM_GENES]).reset_index()


def name_arms(adata: AnnData) -> np.ndarray:
    """Each gene's arm, such as `8q`; its chromosome alone where the genome has no bands."""
    has_bands = len(load_cytobands(Result(adata).genome)) > 0
    names = adata.var["chromosome"].astype("category").str.removeprefix("chr").to_numpy(object)
    return names + adata.var["arm"].to_numpy(object) if has_bands else names


def tabulate_loupe(obs: pd.DataFrame) -> pd.DataFrame:
    """The labels as Loupe Browser imports them: `Barcode`, then a column per category."""
    return pd.DataFrame(
        {
            "Barcode": obs["barcode"],
            "scoiget_clone": obs["clone"],
            "scoiget_domain": obs["domain"],
        },
        copy=False,
    )


def _find_segments(adata: AnnData) -> np.ndarray:
    return adata.var["segment"].to_numpy() if "segment" in adata.var else np.full(adata.n_vars, -1)


def _blank_unknown(copies: pd.Series) -> pd.Series:
    return copies.astype("Int64").mask(copies < 0)
