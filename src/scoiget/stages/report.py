"""The tree's files, the marker tables, the figures and the page; and the one place where the report meets AnnData."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from scoiget.downstream.markers import PER_COUNTS, sum_rows
from scoiget.downstream.tree import ROOT
from scoiget.errors import InputError
from scoiget.genome.genes import SPECIES, load_genes
from scoiget.io.newick import format_newick
from scoiget.io.tsv import write_table
from scoiget.report.figures import list_figures
from scoiget.report.layers import list_arm_layers, list_layers
from scoiget.report.maps import plot_map
from scoiget.report.page import write_page
from scoiget.report.story import Story
from scoiget.result import require_stage
from scoiget.stages.tables import annotate_events, name_arms, tabulate_branches, tabulate_events

logger = logging.getLogger(__name__)

WHOLE_ARM = 0.85  # an event with this share of an arm's genes is named after the arm
MAX_DOT_GENES, MAX_GENES_PER_GROUP, MAX_DOT_GROUPS = 36, 12, 12


def write_report(adata: AnnData, folder: Path) -> None:
    """Write tree.nwk, branches.tsv, markers.tsv, pathways.tsv, figures/ and report.html."""
    require_stage(adata, "evolve")
    require_stage(adata, "markers")
    logger.info("Drawing the figures and the report")
    story = tell_story(adata)
    (folder / "tree.nwk").write_text(format_newick(story.nodes, root=ROOT), encoding="utf-8")
    write_table(tabulate_branches(adata), folder / "branches.tsv")
    write_table(story.markers, folder / "markers.tsv")
    write_table(story.pathways, folder / "pathways.tsv")
    write_page(story, folder)


def plot(adata: AnnData, name: str) -> Figure:
    """Draw one of the report's figures, such as "tree", or map a column of `obs` or an arm, such as "8q"."""
    require_stage(adata, "call")
    story = tell_story(adata)
    layers = list_layers(story)
    figures = list_figures(story, layers)
    if name in figures:
        return figures[name]()
    maps = layers | list_arm_layers(story, np.arange(adata.n_obs)) if story.panels else {}
    if name not in maps:
        raise InputError(f"This result has no figure {name!r}. Choose one of: {', '.join([*figures, *maps])}.")
    return plot_map(story, maps[name])


def tell_story(adata: AnnData) -> Story:
    """Gather what the report shows. What a stage that has not run would add is left empty."""
    uns, cnv, record = adata.uns, adata.uns["cnv"], adata.uns["scoiget"]
    empty = pd.DataFrame()
    genes = adata.var.assign(arm=name_arms(adata))
    bins = cnv.get("bins", empty)
    # Without clones there may be no segments, and then the bins say what was assessed.
    in_segments = genes.get("segment", pd.Series(-1, genes.index)) >= 0
    in_bins = genes["chromosome"].isin(bins.get("chromosome", [])) & ~genes["masked"]
    genes = genes[in_segments if in_segments.any() else in_bins]
    everywhere = load_genes(record["genome"]) if record["genome"] in SPECIES else adata.var
    unassessed = everywhere["chromosome"].drop_duplicates()
    unassessed = unassessed[~unassessed.isin([*genes["chromosome"].unique(), "chrY", "chrM"])]
    tree = uns.get("tree", {"nodes": empty, "events": empty})
    embedding = uns.get("embedding", {"rows": [], "xy": np.zeros((0, 2))})
    groups = adata.obs["clone"].cat.categories
    markers = uns.get("markers", empty)
    return Story(
        record=record,
        sections=uns["sections"].assign(verdict=list(record["result"]["section_verdicts"])),
        spots=adata.obs,
        xy=np.asarray(adata.obsm["spatial"]) if "spatial" in adata.obsm else None,
        images={int(index): image for index, image in uns.get("images", {}).items()},
        genes=genes,
        unassessed=list(unassessed),
        bins=bins,
        ratios=adata.obsm.get("X_cnv_spot", adata.obsm.get("X_cnv")),
        ratios_are_raw="X_cnv_spot" in adata.obsm,
        clones=list(cnv["clones"]),
        segments=cnv.get("segments", empty),
        log2=np.asarray(cnv.get("log2", [])),
        bin_log2=np.asarray(cnv.get("bin_log2", [])),
        events=_name_places(tabulate_events(adata), genes),
        nodes=tree["nodes"],
        branch_events=_name_places(annotate_events(adata, tree["events"]), genes) if "tree" in uns else empty,
        paga=pd.DataFrame(uns["paga"]["connectivities"].toarray(), groups, groups) if "paga" in uns else empty,
        embedding=pd.DataFrame(embedding["xy"], embedding["rows"], ["x", "y"]),
        markers=markers,
        dots=_tabulate_dots(adata, markers) if len(markers) else empty,
        pathways=uns.get("pathways", pd.DataFrame(columns=["fdr"])),
        comparison=uns.get("compare", {}),
        survival=uns.get("survival", {}),
    )


def _name_places(events: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    """Add the shortest fair name for each event's place: a chromosome, an arm, bands or megabases."""
    middles = (genes["start"] / 2 + genes["end"] / 2).groupby([genes["chromosome"].astype(str), genes["arm"]])
    arms = {key: values.to_numpy() for key, values in middles}

    def name(event: Any) -> str:
        shares = {
            arm: np.mean((event.start <= places) & (places <= event.end))
            for (chromosome, arm), places in arms.items()
            if chromosome == event.chromosome
        }
        covered = [arm for arm, share in shares.items() if share >= WHOLE_ARM]
        if covered and not any(1 - WHOLE_ARM < share < WHOLE_ARM for share in shares.values()):
            return event.chromosome if len(covered) == len(shares) else covered[0]
        bands = re.sub(r"(\w\d\d)-\1$", r"\1", re.sub(r"\.\d+", "", event.cytoband))  # 8q24.21-q24.3 is 8q24
        return bands or f"{event.chromosome}:{event.start / 1e6:.0f}-{event.end / 1e6:.0f} Mb"

    return events.assign(place=[name(event) for event in events.itertuples()])


def _tabulate_dots(adata: AnnData, markers: pd.DataFrame) -> pd.DataFrame:
    """The mean and the detected share of the leading raised markers in each clone or, without clones, each domain."""
    clones = list(adata.uns["cnv"]["clones"])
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
    depth = adata.obs["total_counts"].groupby(labels).sum().drop(-1, errors="ignore").to_numpy()
    dots = pd.DataFrame({"group": groups}).merge(leading.rename(columns={"group": "owner"}), how="cross")
    return dots[["group", "gene", "owner", "by_dosage"]].assign(
        mean=(sum_rows(counts, labels, len(groups)).toarray() / depth[:, None]).ravel() * PER_COUNTS,
        share=(sum_rows(counts.sign(), labels, len(groups)).toarray() / sizes[groups].to_numpy()[:, None]).ravel(),
    )
