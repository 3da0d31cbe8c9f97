"""Copy number along the genome: the heatmap of the evidence, and the profiles of clones and of labels."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Rectangle

from scoiget.downstream.account import count
from scoiget.downstream.events import spell_copies
from scoiget.report.alleles import ALLELE_ROW, draw_fractions
from scoiget.report.evidence import Evidence
from scoiget.report.story import Story
from scoiget.report.style import (
    EVENT_COLORS,
    INK,
    MUTED,
    RATIO_COLORS,
    WIDTH,
    Plate,
    Span,
    color_labels,
    name_group,
    shorten_all,
    styled,
)
from scoiget.report.words import name_baseline
from scoiget.result import LOH, SURE

LEFT = 1.05  # inches; the figures share it, so that their chromosomes line up
ACROSS = WIDTH - LEFT - 0.3
ROW = 1.35  # inches, of one profile
LIMIT_LOG2 = 0.6
PROFILE_LOG2 = (-1.8, 2.2)  # beyond this an amplicon would flatten all else, so it is drawn at the edge
MAX_ROWS = 120  # of one group
COLUMNS = 1400
LABEL_GAP = 0.065  # of the axis, between two genes' labels
WEAK_OPACITY = 0.35
MAX_PROFILES = 7  # of labels; more would not fit a page, and become strips of color


@styled
def plot_heatmap(story: Story, evidence: Evidence) -> Plate:
    """Spots by genome, grouped by clone and then section, with the purest spots of each first."""
    groups, sizes = story.spots["clone"], story.counts.sum()
    owners = np.argmax([evidence.average((groups == group).to_numpy()) for group in sizes.index], axis=0)
    sizes = sizes.iloc[np.unique(owners)]
    heights = np.maximum(3.6 * np.sqrt(sizes) / np.sqrt(sizes).sum(), 0.36).clip(upper=2.2)
    plate, top = Plate(heights.sum() + 0.06 * len(sizes) + 0.85), 0.1
    columns = story.axis.index(evidence.bins)[np.linspace(0, story.axis.size - 1, COLUMNS).astype(int)]
    fractions = evidence.average(np.nan_to_num(story.spots["tumor_fraction"].to_numpy(float)))
    order = np.lexsort(
        (
            evidence.average(story.spots["domain"].cat.codes.to_numpy()).round(),
            -fractions,
            evidence.average(evidence.section).round(),
        )
    )
    for owner, (group, height) in zip(np.unique(owners), heights.items(), strict=True):
        values = evidence.smooth_rows(order[owners[order] == owner], MAX_ROWS)
        pixels = RATIO_COLORS(values / (2 * LIMIT_LOG2) + 0.5, bytes=True)[:, columns, :3]
        axes = plate.place(LEFT, top, ACROSS, height)
        axes.imshow(pixels, extent=(0, story.axis.size, 0, 1), aspect="auto", interpolation="none")
        axes.spines[:].set_visible(True)
        axes.set_yticks([])
        story.axis.draw(axes, labels=group == heights.index[-1], color="#aab2bd")
        _label_clone(plate, axes, story, group, f"{sizes[group]:,} {story.unit}")
        top += height + 0.06
    title = "Called log2 ratio" if evidence.is_called else f"log2 ratio of the counts to {name_baseline(story)}"
    plate.add_scale(LEFT, top + 0.22, RATIO_COLORS, (-LIMIT_LOG2, LIMIT_LOG2), title)
    return plate


@styled
def plot_profiles(story: Story, evidence: Evidence) -> Plate:
    """Each clone's bins as points under its called segments, with the cancer genes of its sure events."""
    row = ROW + ALLELE_ROW * (len(story.allele_fractions) > 0)
    plate = Plate(0.15 + row * len(story.clones))
    for index, clone in enumerate(story.clones):
        levels = story.levels[story.levels["clone"] == clone]
        colors = to_rgba_array([EVENT_COLORS.get(kind, MUTED) for kind in levels["type"]])
        colors[levels["confidence"] < SURE, 3] = WEAK_OPACITY
        axes = plate.place(LEFT, 0.22 + index * row, ACROSS, ROW - 0.42)
        _draw_profile(axes, story, evidence.bins, story.bin_log2[index], levels, colors)
        _label_clone(plate, axes, story, clone, count(len(story.account.list_events(clone)), "event"))
        _label_genes(plate, axes, story, clone)
        if row > ROW:
            below = plate.place(LEFT, index * row + ROW + 0.05, ACROSS, ALLELE_ROW - 0.2)
            draw_fractions(below, story, clone)
            plate.mark(below, (-0.15 * story.axis.size, 1.03 * story.axis.size), (-0.1, 1.1), clones=[clone])
    return plate


@styled
def plot_groups(story: Story, evidence: Evidence) -> Plate:
    """Each label's bins under its segments. Where it surely differs from another label, the ground is shaded."""
    if len(story.groups["bin_log2"]) > MAX_PROFILES:
        return _plot_strips(story)
    table, segments, differences = (story.groups[key] for key in ("clones", "segments", "differences"))
    colors, table = color_labels(list(table["group"])), table[table["profiled"]]
    plate = Plate(0.15 + ROW * len(table))
    for index, (row, title) in enumerate(zip(table.itertuples(), shorten_all(table["group"], 90), strict=True)):
        own = segments[segments["group"] == row.group]
        axes = plate.place(LEFT, 0.25 + index * ROW, ACROSS, ROW - 0.45)
        _draw_profile(axes, story, evidence.bins, story.groups["bin_log2"][index], own, to_rgba_array(INK))
        axes.set_title(title, pad=5, weight="bold")
        _label_row(axes, colors[row.group], "", f"{row.n_spots:,} {story.unit}")
        sure = differences[
            differences[["group", "versus"]].eq(row.group).any(axis=1) & (differences["confidence"] >= SURE)
        ]
        for left, right in set(zip(*story.axis.locate(sure), strict=True)):
            axes.axvspan(left, right, color="#fbe9b7", linewidth=0, zorder=0)
        _mark_segments(plate, axes, story, own, PROFILE_LOG2)
    return plate


def _plot_strips(story: Story) -> Plate:
    labels = dict(list(story.groups["segments"].groupby("group", sort=False)))
    names = shorten_all(labels)
    left, down = max(LEFT, 0.2 + 0.075 * max(map(len, names))), 0.22 * len(names)
    plate = Plate(down + 0.95)
    axes = plate.place(left, 0.1, LEFT + ACROSS - left, down)
    values = np.array([own["log2"].to_numpy()[story.axis.index(own)] for own in labels.values()])
    pixels = RATIO_COLORS(values[:, np.linspace(0, story.axis.size - 1, COLUMNS).astype(int)] / 3 + 0.5, bytes=True)
    axes.imshow(pixels, extent=(0, story.axis.size, len(names), 0), aspect="auto", interpolation="none")
    axes.set_yticks(np.arange(len(names)) + 0.5, names, color=INK)
    axes.tick_params(axis="y", length=0)
    story.axis.draw(axes, color="#aab2bd")
    for row, own in enumerate(labels.values()):
        _mark_segments(plate, axes, story, own, (row, row + 1))
    plate.add_scale(left, down + 0.38, RATIO_COLORS, (-1.5, 1.5), "log2 ratio")
    return plate


def _mark_segments(plate: Plate, axes: Axes, story: Story, segments: pd.DataFrame, span: Span) -> None:
    for left, right, segment in zip(*story.axis.locate(segments), segments.itertuples(), strict=True):
        tip = f"{segment.group}\n{_spell_span(segment)}\nlog2 {segment.log2:+.2f}"
        plate.mark(axes, (left, right), span, tip=tip, place=_spell_query(segment))


def _draw_profile(
    axes: Axes, story: Story, bins: pd.DataFrame, points: np.ndarray, segments: pd.DataFrame, colors: np.ndarray
) -> None:
    places = np.mean(story.axis.locate(bins), axis=0)
    axes.plot(places, np.clip(points, *PROFILE_LOG2), ".", color="#9aa3af", markersize=3, mew=0, clip_on=False)
    (left, right), log2 = story.axis.locate(segments), segments["log2"].to_numpy(float)
    widths = np.where((log2 == 0) & (segments.get("type") != LOH), 0.9, 2.2)
    axes.hlines(
        np.clip(log2, *PROFILE_LOG2), left, right, colors=list(colors), lw=widths, capstyle="projecting", zorder=3
    )
    for marker, edge, beyond in zip("v^", PROFILE_LOG2, (log2 < PROFILE_LOG2[0], log2 > PROFILE_LOG2[1]), strict=True):
        tips = (left + right)[beyond] / 2
        shades = np.broadcast_to(colors, (len(log2), 4))[beyond]
        axes.scatter(tips, np.full(len(tips), edge), 22, shades, marker=marker, linewidths=0, clip_on=False, zorder=4)
    axes.set(ylim=PROFILE_LOG2, yticks=[-1, 0, 1, 2])
    axes.yaxis.tick_right()
    axes.tick_params(axis="y", length=0, pad=3, labelsize=8)
    story.axis.draw(axes)


def _label_row(axes: Axes, color: str, name: str, note: str) -> None:
    at: dict[str, Any] = {"transform": axes.transAxes, "clip_on": False}
    axes.add_patch(Rectangle((-0.014, 0), 0.01, 1, color=color, linewidth=0, **at))
    axes.text(-0.02, 0.5, name, ha="right", va="bottom", weight="bold", **at)
    axes.text(-0.02, 0.46, note, ha="right", va="top", size=8, color=MUTED, **at)


def _label_clone(plate: Plate, axes: Axes, story: Story, group: str, note: str) -> None:
    """Name a group beside its axes, and mark the row and each of its levels, the narrow ones on top."""
    _label_row(axes, story.colors[group], name_group(group), note)
    span, size = axes.get_ylim(), story.axis.size
    plate.mark(axes, (-size * LEFT / ACROSS, size), span, tip=f"{name_group(group)}\n{note}", clones=[group])
    levels = story.levels[story.levels["clone"] == group]
    boxes = zip(*story.axis.locate(levels), levels.itertuples(), strict=True)
    for left, right, level in sorted(boxes, key=lambda box: box[0] - box[1]):
        call = f"{level.type[0].upper()}{level.type[1:]}, log2 {level.log2:+.2f}, confidence {level.confidence:.2f}"
        lines = [name_group(group), _spell_span(level), "No change called" if level.type == "neutral" else call]
        tip = "\n".join(filter(None, [*lines, spell_copies(level.copies, level.copies)]))
        slack = max(0, 0.003 * size - (right - left) / 2)  # a focal event must be wide enough to point at
        plate.mark(axes, (left - slack, right + slack), span, tip=tip, place=_spell_query(level))


def _label_genes(plate: Plate, axes: Axes, story: Story, clone: str) -> None:
    taken: list[float] = []
    top, size = PROFILE_LOG2[1], story.axis.size
    for event in story.account.list_sure(clone):
        named = story.index.genes[story.index.genes.index.isin(event.named_genes)]
        places = dict(zip(named.index, story.axis.locate(named)[0], strict=True))
        for gene, place in sorted(places.items(), key=lambda pair: event.named_genes.index(pair[0])):
            if all(abs(place - other) > LABEL_GAP * size for other in taken):
                taken.append(place)
                axes.plot([place, place], [min(event.log2, top), top], color=MUTED, linewidth=0.4, linestyle=":")
                axes.text(place, top + 0.2, gene, ha="center", va="bottom", size=8, style="italic", color=INK)
    plate.mark(axes, (-0.02 * size, 1.01 * size), (top, top + 0.9), clones=[clone])


def _spell_span(row: Any) -> str:
    return f"{row.chromosome}, {row.start / 1e6:.1f} to {row.end / 1e6:.1f} Mb"


def _spell_query(row: Any) -> str:
    return f"{row.chromosome}:{row.start}-{row.end}"
