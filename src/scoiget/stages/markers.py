"""The markers stage: genes that set clones and domains apart, and the gene sets among the clones' markers."""

import logging
import time
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from threadpoolctl import threadpool_limits

from scoiget.downstream.markers import MIN_GENE_COUNTS, assign_blocks, find_differences, pool_patches
from scoiget.downstream.pathways import MIN_SET_GENES, find_enrichment
from scoiget.genome.genes import HALLMARK_GMT, SPECIES, load_genes
from scoiget.genome.match import find_genes
from scoiget.io.gmt import read_gene_sets
from scoiget.preprocess.qc import sum_rows
from scoiget.result import Result, add_warning, record_stage, require_stage
from scoiget.threads import map_threads

logger = logging.getLogger(__name__)

EVENT_NAMES = np.array(["", "gain", "amplification", "loss"], dtype=object)  # by state, so -1 is the last
MIN_DOSAGE_LOG2 = 0.15  # a smaller difference in copies explains no marker
MARKER_COLUMNS = [
    *("grouping", "group", "versus", "gene", "log2_fold_change", "log2_at_least", "in_event", "by_dosage"),
    *("mean_in", "mean_out", "p_value", "fdr", "adjusted_for"),
]
PATHWAY_COLUMNS = [
    *("group", "direction", "gene_set", "fold_enrichment", "n_overlap", "n_by_dosage", "n_set", "n_markers"),
    *("p_value", "fdr", "genes"),
]


def find_markers(adata: AnnData, *, gene_sets: str | Path | None = None) -> AnnData:
    """Add the tables `uns["markers"]` and `uns["pathways"]`."""
    started = time.perf_counter()
    require_stage(adata, "call")
    sets = read_gene_sets(gene_sets or HALLMARK_GMT)
    result = Result(adata)
    logger.info("Finding marker genes")
    totals = sum_rows(adata.X.T)
    genes = np.flatnonzero((totals >= MIN_GENE_COUNTS) & np.all(adata.varm["on_panel"], axis=1))
    markers, pathways = [], []
    if result.verdict != "inconclusive" and len(genes):
        blocks = assign_blocks(adata.obs["sample"].cat.codes.to_numpy(), adata.obsm.get("spatial"))
        with threadpool_limits(1, "blas"):  # each group has a thread
            markers = [table for key in ("clone", "domain") for table in _compare_groups(adata, key, genes, blocks)]
    result.markers = table = _stack(markers, MARKER_COLUMNS)

    table = table[table["grouping"] == "clone"]
    if len(table):
        matched = _match_sets(sets, adata.var.iloc[genes], result.genome)
        if max(map(len, matched.values())) < MIN_SET_GENES:
            add_warning(adata, f"No gene set has {MIN_SET_GENES} of the tested genes, so no pathway was tested.")
        tested = pd.Series(totals[genes], adata.var_names[genes])
        directions = np.where(table["log2_fold_change"] > 0, "up", "down")
        for (clone, direction), rows in table.groupby(["group", directions], sort=False):
            pathways.append(find_enrichment(rows, matched, tested=tested).assign(group=clone, direction=direction))
    result.pathways = _stack(pathways, PATHWAY_COLUMNS)
    record_stage(adata, "markers", started, gene_sets=gene_sets)
    return adata


def _compare_groups(adata: AnnData, grouping: str, genes: np.ndarray, blocks: np.ndarray) -> list[pd.DataFrame]:
    """Each clone against the other clones, a lone clone against normal spots, or each domain against the rest."""
    obs, clones = adata.obs, list(Result(adata).clones)
    labels = obs[grouping].cat.categories
    names = clones if grouping == "clone" else list(labels)
    if not names:
        return []
    sections = obs["sample"].cat.codes.to_numpy()
    patches = pool_patches(
        sparse.csr_matrix(adata.X),
        obs[grouping].cat.codes.to_numpy(),
        genes=genes,
        blocks=blocks,
        sections=sections,
        fractions=obs["tumor_fraction"].to_numpy(),
        totals=obs["total_counts"].to_numpy(np.float32),
    )
    lone = grouping == "clone" and len(clones) == 1

    def compare(name: str) -> pd.DataFrame:
        others = ["normal"] if lone else [other for other in names if other != name]
        return find_differences(
            patches,
            labels.get_loc(name),
            [labels.get_loc(other) for other in others if other in labels],
            like_fraction=bool(clones) and not lone,
            in_tumor_cells=grouping == "clone" and not lone,
        )

    tables = []
    for name, table in zip(names, map_threads(compare, names), strict=True):
        if len(table):
            columns = genes[table.index]
            events, dosage = _describe_dosage(adata, name, columns) if grouping == "clone" else ("", 0)
            table["by_dosage"] = dosage * np.sign(table["log2_fold_change"]) >= MIN_DOSAGE_LOG2
            versus = "normal" if lone else f"other {grouping}s"
            table = table.assign(grouping=grouping, group=name, versus=versus, in_event=events)
            tables.append(table.assign(gene=adata.var_names[columns]))
    return tables


def _describe_dosage(adata: AnnData, clone: str, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The clone's event over each gene, and its log2 copy ratio there to the other clones, or to normal if alone."""
    result, segments = Result(adata), adata.var["segment"].to_numpy()[columns]
    is_own = np.array(result.clones) == clone
    sizes = adata.obs["clone"].value_counts()[list(result.clones)].to_numpy()
    others = np.average(result.log2[~is_own], weights=sizes[~is_own], axis=0) if len(sizes) > 1 else 0
    states, dosage = np.append(result.state[is_own], 0), np.append(result.log2[is_own] - others, 0)
    return EVENT_NAMES[states[segments]], dosage[segments]


def _match_sets(sets: dict[str, list[str]], tested: pd.DataFrame, genome: str) -> dict[str, set[str]]:
    """Cut the sets down to the tested genes: by their own names, or through their human orthologs."""
    names = sorted({name for genes in sets.values() for name in genes})
    found: dict[str, str] = {}
    routes = [([name.upper() for name in names], column.str.upper()) for column in (tested.index, tested["gene_id"])]
    for build, column in (("GRCh38", "human_id"), (genome, "gene_id")):
        if build in SPECIES:
            routes.append((np.append(load_genes(build).index, "unknown")[find_genes(names, build)], tested[column]))
    for keys, values in routes:
        bearers = dict(zip(values, tested.index, strict=True))
        found = {name: bearers[key] for name, key in zip(names, keys, strict=True) if key in bearers} | found
    return {title: {found[name] for name in genes if name in found} for title, genes in sets.items()}


def _stack(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    filled = [table[columns] for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=columns)
