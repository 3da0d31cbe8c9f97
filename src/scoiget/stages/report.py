"""The tree's files, the marker tables, the figures and the page; and the one place where the report meets AnnData."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure
from scipy import sparse

from scoiget.downstream.markers import PER_COUNTS
from scoiget.downstream.tree import ROOT
from scoiget.errors import InputError
from scoiget.io.newick import format_newick
from scoiget.io.tsv import write_table
from scoiget.preprocess.bins import pooling_matrix
from scoiget.report.evidence import Evidence
from scoiget.report.figures import list_figures
from scoiget.report.layers import list_arms, list_layers, show_regions
from scoiget.report.maps import plot_embedding, plot_map
from scoiget.report.page import write_page
from scoiget.report.story import Story
from scoiget.result import Result, require_stage
from scoiget.stages import tables
from scoiget.stages.lookup import EXAMPLES, build_index, tabulate_levels

logger = logging.getLogger(__name__)

MAX_DOT_GENES, MAX_GENES_PER_GROUP, MAX_DOT_GROUPS = 36, 12, 12


def write_report(adata: AnnData, folder: Path) -> None:
    """Write tree.nwk, branches.tsv, markers.tsv, pathways.tsv, figures/ and report.html."""
    logger.info("Drawing the figures and the report")
    story = tell_story(adata)
    (folder / "tree.nwk").write_text(format_newick(story.nodes, root=ROOT), encoding="utf-8")
    write_table(tables.tabulate_branches(adata), folder / "branches.tsv")
    write_table(story.markers, folder / "markers.tsv")
    write_table(story.pathways, folder / "pathways.tsv")
    write_page(story, folder)


def plot(adata: AnnData, name: str) -> Figure:
    """Draw one of the report's figures, such as "tree"; or map a column of `obs`, a gene or a region."""
    require_stage(adata, "call")
    story = tell_story(adata)
    layers = list_layers(story)
    figures = list_figures(story, layers)
    if name in figures:
        return figures[name]()
    if name not in layers:
        place, arms = story.index.find(name), list_arms(story)
        if place is None and name not in arms:
            raise InputError(
                f"This result has no {name!r}. Choose one of: {', '.join([*figures, *layers])}; or {EXAMPLES}."
            )
        title, region = (place.name, place.region) if place else (name, arms[name])
        if not (found := show_regions(story, {title: region})):
            raise InputError(f"{title} has no map: {(place and place.reason) or 'no assessed gene lies there'}.")
        layers[name] = found[title]
    if not story.panels and story.embedding.empty:
        raise InputError("This result has neither positions nor an embedding to draw a map on.")
    return (plot_map if story.panels else plot_embedding)(story, layers[name])


def tell_story(adata: AnnData) -> Story:
    """Gather what the report shows. What a stage that has not run would add is left empty."""
    result, empty = Result(adata), pd.DataFrame()
    genes = tables.find_landmarks(adata).genes
    unassessed = tables.list_known_genes(adata)["chromosome"].drop_duplicates()
    unassessed = unassessed[~unassessed.isin([*genes["chromosome"].unique(), "chrY", "chrM"])]
    embedding = result.embedding or {"rows": np.zeros(0, int), "xy": np.zeros((0, 2))}
    groups = adata.obs["clone"].cat.categories
    markers = empty if result.markers is None else result.markers
    xy = np.asarray(adata.obsm["spatial"]) if "spatial" in adata.obsm else None
    return Story(
        record=result.record,
        outcome=result.outcome,
        sections=result.sections.assign(verdict=list(result.outcome["section_verdicts"])),
        spots=adata.obs,
        xy=xy,
        images=result.images or {},
        genes=genes,
        index=build_index(adata),
        unassessed=list(unassessed),
        evidence=_gather_evidence(adata, xy) if len(result.bins) and len(genes) else None,
        account=tables.give_account(adata),
        clone_table=result.clone_table,
        segments=result.segments,
        levels=tabulate_levels(adata),
        bin_log2=result.measured_log2,
        allele_fractions=empty if result.allele_fractions is None else result.allele_fractions,
        minor_copies=result.minor_copies,
        major_share=result.major_share,
        nodes=result.tree["nodes"] if result.tree else empty,
        branch_events=tables.list_steps(adata) if result.tree else empty,
        paga=pd.DataFrame(result.paga["connectivities"].toarray(), groups, groups) if result.paga else empty,
        embedding=pd.DataFrame(embedding["xy"], embedding["rows"], ["x", "y"]),
        markers=markers,
        dots=_tabulate_dots(adata, markers) if len(markers) else empty,
        pathways=pd.DataFrame(columns=["fdr"]) if result.pathways is None else result.pathways,
        groups=result.groups or {},
        comparison=result.comparison or {},
        survival=result.survival or {},
    )


def _gather_evidence(adata: AnnData, xy: np.ndarray | None) -> Evidence:
    result, obs = Result(adata), adata.obs
    ratio, weights, tile = result.ratio, result.bin_weights, obs["tile"].to_numpy()
    if ratio is None:
        _, first, tile = np.unique(tile, return_index=True, return_inverse=True)
        called = adata.obsm["X_cnv"][first]
        ratio, weights = np.exp2(sparse.csr_matrix(called).toarray()), result.bins["n_genes"].to_numpy(float)
    return Evidence(
        ratio=ratio,
        bins=result.tile_bins,
        weights=np.maximum(weights, 1e-6),
        is_called=result.ratio is None,
        tile=tile,
        counts=obs["total_counts"].to_numpy(float),
        section=obs["sample"].cat.codes.to_numpy(),
        xy=xy,
    )


def _tabulate_dots(adata: AnnData, markers: pd.DataFrame) -> pd.DataFrame:
    """The mean and the detected share of the leading raised markers in each clone or, without clones, each domain."""
    clones = list(Result(adata).clones)
    grouping = "clone" if clones else "domain"
    raised = markers[(markers["grouping"] == grouping) & (markers["log2_fold_change"] > 0)]
    raised = raised.sort_values("log2_at_least", ascending=False).drop_duplicates("gene").sort_index()
    if raised.empty:
        return pd.DataFrame()
    sizes = adata.obs[grouping].value_counts()
    groups = [*clones, ROOT] if clones else list(raised["group"].unique()[:MAX_DOT_GROUPS])
    groups = [group for group in groups if sizes.get(group, 0)]
    raised = raised[raised["group"].isin(groups)]
    leading = raised.groupby("group").head(np.clip(MAX_DOT_GENES // raised["group"].nunique(), 1, MAX_GENES_PER_GROUP))
    labels = adata.obs[grouping].cat.set_categories(groups).cat.codes.to_numpy()
    counts = adata.X[:, adata.var_names.get_indexer(leading["gene"])]
    pool = pooling_matrix(labels + 1, len(groups) + 1, counts.dtype)[1:]  # without the spots of no group
    depth = pool @ adata.obs["total_counts"].to_numpy()
    dots = pd.DataFrame({"group": groups}).merge(leading.rename(columns={"group": "owner"}), how="cross")
    return dots[["group", "gene", "owner", "by_dosage"]].assign(
        mean=((pool @ counts).toarray() / depth[:, None]).ravel() * PER_COUNTS,
        share=((pool @ counts.sign()).toarray() / sizes[groups].to_numpy()[:, None]).ravel(),
    )
