"""What the clones express, and the quality of the counts."""

import textwrap

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from scoiget.downstream.markers import MAX_FDR
from scoiget.report.story import Story
from scoiget.report.style import INK, MUTED, RULE, WIDTH, Plate, name_group, shorten, shorten_all, styled
from scoiget.report.words import name_gene_set

LEVEL_COLORS = LinearSegmentedColormap.from_list("level", ["#eceff3", "#8f8cc4", "#2d1160"])
MAX_PATHWAYS, MAX_PER_CLONE = 24, 8
DOT_AREA = 170  # square points, of a gene found in every spot


@styled
def plot_markers(story: Story) -> Plate:
    """The leading markers in each group: the dot's area is the share of spots with a count, its color the mean."""
    dots = story.dots
    genes, groups = dots.drop_duplicates("gene"), list(dots["group"].unique())
    x = dots["gene"].map({gene: index for index, gene in enumerate(genes["gene"])})
    y = dots["group"].map({group: index for index, group in enumerate(groups)})
    across, down = min(WIDTH - 1.3, 0.36 * len(genes)), 0.28 * len(groups)
    plate = Plate(down + 1.85)
    axes = plate.place(1.1, 0.35, across, down)
    level = dots["mean"] / dots.groupby("gene")["mean"].transform("max").clip(lower=1e-9)
    area = DOT_AREA * min(1, (across / len(genes) / 0.2) ** 2)
    axes.scatter(x, y, area * dots["share"] + 2, LEVEL_COLORS(level.to_numpy()), linewidths=0)
    labels = [shorten(gene.gene, 14) + "*" * gene.by_dosage for gene in genes.itertuples()]
    axes.set_xticks(range(len(genes)), labels, rotation=60, ha="right", rotation_mode="anchor", size=8, color=INK)
    axes.set_yticks(range(len(groups)), [_name_row(story, group) for group in groups], color=INK)
    axes.set(xlim=(-0.5, len(genes) - 0.5), ylim=(len(groups) - 0.5, -0.5))
    axes.tick_params(length=0)
    for owner, columns in x.groupby(dots["owner"], sort=False):
        span = columns.min() - 0.45, columns.max() + 0.45
        axes.plot(span, [-0.65] * 2, color=story.colors.get(owner, RULE), lw=4, clip_on=False, solid_capstyle="butt")
        axes.text(np.mean(span), -0.85, owner, ha="center", weight="bold")
        plate.mark(axes, span, (-1.5, len(groups) - 0.5), clones=[owner] if story.clones else [])
    for dot, column, row in zip(dots.itertuples(), x, y, strict=True):
        values = f"{dot.mean:.3g} per 10,000 counts, in {dot.share:.0%} of {story.unit}"
        tip = f"{dot.gene} in {_name_row(story, dot.group)}\n{values}"
        plate.mark(axes, (column - 0.5, column + 0.5), (row - 0.5, row + 0.5), tip=tip)

    plate.add_scale(1.1, down + 1.3, LEVEL_COLORS, (0, 1), "Mean, of the gene's highest")
    key = plate.place(3.4, down + 1.48, 2.0, 0.2, bare=True)
    key.set(xlim=(-0.15, 3), ylim=(-1, 1))
    key.set_title(f"Share of {story.unit} with a count", fontsize=8, color=MUTED, pad=4)
    for index, share in enumerate((0.1, 0.5, 1)):
        key.scatter(index, 0, area * share + 2, color="#8b95a3", linewidths=0)
        key.text(index + 0.2, 0, f"{share:.0%}", va="center", color=MUTED)
    return plate


@styled
def plot_pathways(story: Story) -> Plate:
    """Each clone's most significant gene sets: to the right among its raised genes, to the left among the lowered."""
    table = story.pathways[story.pathways["fdr"] <= MAX_FDR]
    each = np.clip(MAX_PATHWAYS // table["group"].nunique(), 1, MAX_PER_CLONE)
    table = table.loc[table.sort_values("p_value").groupby("group").head(each).index.sort_values()]
    y = np.arange(len(table)) + 0.6 * table["group"].factorize()[0]
    lengths = -np.log10(table["fdr"].clip(lower=1e-30)) * np.where(table["direction"] == "up", 1, -1)
    down, limit = 0.22 * (y[-1] + 1), 1.1 * lengths.abs().max()
    plate = Plate(down + 0.7)
    axes = plate.place(4.0, 0.1, WIDTH - 4.3, down)
    axes.barh(y, lengths, 0.72, color=table["group"].map(story.colors))
    axes.axvline(0, color=MUTED, linewidth=0.7)
    axes.set(xlim=(-limit, limit), ylim=(y[-1] + 0.6, -0.6), yticks=[])
    axes.set_xlabel("← lower in the clone          -log10 FDR          higher in the clone →")
    axes.xaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    axes.spines["left"].set_visible(False)
    margin = axes.get_yaxis_transform()
    for row, place, is_first in zip(table.itertuples(), y, ~table["group"].duplicated(), strict=True):
        name = name_gene_set(row.gene_set)
        axes.text(-0.5, place, shorten(name, 42), transform=margin, va="center")
        if is_first:
            axes.text(-0.66, place, name_group(row.group), transform=margin, va="center", weight="bold")
        genes = textwrap.shorten(row.genes.replace(",", ", "), 90, placeholder=" …")
        tip = f"{name}\n{row.fold_enrichment:.1f} times enriched, FDR {row.fdr:.2g}\n{row.n_overlap} genes: {genes}"
        plate.mark(axes, (-2.4 * limit, limit), (place - 0.5, place + 0.5), tip=tip, clones=[row.group])
    return plate


@styled
def plot_quality(story: Story) -> Plate:
    """Counts and genes per spot in each section: the median, the middle half, and the 5th to 95th percentiles."""
    names = shorten_all(story.counts.index)
    left, down = 0.3 + 0.08 * max(map(len, names)), 0.3 * len(names) + 0.1
    across = (WIDTH - left) / 2
    plate = Plate(down + 0.65)
    for index, (column, title) in enumerate({"total_counts": "Counts", "n_genes": "Genes"}.items()):
        axes = plate.place(left + index * across, 0.3, across - 0.4, down)
        by_section = story.spots.groupby("sample", observed=False)[column]
        spread = by_section.quantile(np.array([0.05, 0.25, 0.5, 0.75, 0.95])).unstack().to_numpy(float)
        rows, right = np.arange(len(names)), 1.05 * np.nanmax(spread) + 1
        axes.hlines(rows, spread[:, 0], spread[:, 4], color="#8b95a3", linewidth=1)
        axes.hlines(rows, spread[:, 1], spread[:, 3], color="#8b95a3", linewidth=8)
        axes.plot(spread[:, 2], rows, "|", color=INK, markersize=12, markeredgewidth=2)
        axes.set(xlim=(0, right), ylim=(len(names) - 0.4, -0.6), title=f"{title} per {story.unit[:-1]}")
        axes.set_yticks(rows, names if index == 0 else [""] * len(names), color=INK)
        axes.tick_params(axis="y", length=0)
        for row, name in enumerate(names):
            tip = "{}\nMedian {:,.0f}; middle half {:,.0f} to {:,.0f}".format(name, *spread[row, [2, 1, 3]])
            plate.mark(axes, (0, right), (row - 0.5, row + 0.5), tip=tip)
    return plate


def _name_row(story: Story, group: str) -> str:
    return name_group(group) if story.clones else f"Domain {group}"
