"""The cohort along the genome: how often each gene is gained and lost, and every patient's profile."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from scoiget.cohort.calls import SIGNS, Calls
from scoiget.cohort.study import Study
from scoiget.downstream.events import FOCAL_GENES
from scoiget.report.axis import GenomeAxis
from scoiget.report.cohort_parts import (
    MAX_NAMED,
    NEUTRAL,
    UNASSESSED,
    WIDTH,
    Chart,
    abbreviate,
    list_tracks,
    measure_keys,
)
from scoiget.report.style import GAIN, INK, LOSS, MUTED, RATIO_COLORS, shorten

COLORS = {"gain": GAIN, "loss": LOSS}
PALE = {"gain": "#eab0ab", "loss": "#a9c4e0"}
KEY = {"Gain": GAIN, "Subclonal gain": PALE["gain"], "Loss": LOSS, "Subclonal loss": PALE["loss"]}
KEY["Assessed in under half"] = NEUTRAL
LEFT, SPAN = 0.65, 9.25  # inches
MAX_LOG2 = 1.5
HEATMAP_COLUMNS = 2000
CHARACTER = 0.0062  # of the axis: the room that a label needs for each


def plot_frequencies(study: Study) -> Chart:
    """Gains up and losses down, with the recurrent regions marked and named."""
    chart, loci = Chart(3.9), study.cohort.loci
    axes, axis = chart.plate.place(LEFT, 0.1, SPAN, 3.15), GenomeAxis(loci.places)
    _draw_frequencies(axes, axis, loci, slice(None), limit=1.42)
    regions = study.recurrent
    taken: dict[tuple[str, int], list[tuple[float, float]]] = {}
    for number, (row, left, right) in enumerate(zip(regions.itertuples(), *axis.locate(regions), strict=True)):
        sign, middle = SIGNS[row.type], (left + right) / 2
        half = max(right - left, 0.003 * axis.size) / 2
        axes.fill_between([middle - half, middle + half], sign * 1.04, sign * 1.09, color=COLORS[row.type], linewidth=0)
        drivers = row.peak_drivers.split(",")
        place = row.peak if row.n_genes <= FOCAL_GENES else row.arm
        label = f"{place} {' '.join(drivers) if len(drivers) <= 2 else ''}".strip()
        room = (len(label) + 1) * CHARACTER * axis.size / 2
        center = np.clip(middle, room, axis.size - room)
        for tier in range(2):  # the surest come first, and one that finds no room is left to the table
            others = taken.setdefault((row.type, tier), [])
            if all(abs(center - at) > room + width for at, width in others):
                axes.text(center, sign * (1.18 + 0.13 * tier), label, ha="center", va="center", size=7)
                others.append((center, room))
                break
        tip = f"{row.cytoband} {row.type}: {row.n_patients} of {row.n_assessed} patients, FDR {row.fdr:.1g}"
        chart.link(axes, (middle - half, middle + half), (0, sign * 1.25), tip, anchor=f"region-{number}")
    chart.add_key(LEFT, 3.7, KEY)
    return chart


def plot_groups(study: Study) -> Chart:
    """The frequencies of the two compared groups, one above the other."""
    assert study.comparison is not None
    chart, loci = Chart(5.05), study.cohort.loci
    axis = GenomeAxis(loci.places)
    for number, (label, rows) in enumerate(study.comparison.groups.items()):
        top = 0.3 + 2.3 * number
        chart.write(LEFT, top - 0.14, f"{shorten(study.comparison.key)}: {shorten(label)} (n = {len(rows)})", bold=True)
        _draw_frequencies(chart.plate.place(LEFT, top, SPAN, 1.75), axis, loci, rows, limit=1)
    chart.add_key(LEFT, 4.85, KEY)
    return chart


def plot_patients(study: Study) -> Chart:
    """A row of log2 ratios for each patient, beside the samplesheet's columns."""
    cohort, tracks, order = study.cohort, list_tracks(study), study.order
    names = [cohort.patients[row] for row in order]
    height, left = min(0.2 * len(names), 7.5), 1.6
    chart = Chart(height + 1.05 + measure_keys(tracks))
    for number, track in enumerate(tracks):
        strip = chart.plate.place(left + 0.13 * number, 0.1, 0.11, height, bare=True)
        strip.imshow(track.colors[:, None], aspect="auto", interpolation="nearest")
    start = left + 0.13 * len(tracks) + 0.02
    axes, axis = chart.plate.place(start, 0.1, WIDTH - 0.1 - start, height), GenomeAxis(cohort.loci.places)
    shown = np.linspace(0, axis.size - 1, min(HEATMAP_COLUMNS, axis.size)).round().astype(int)
    scale = ScalarMappable(Normalize(-MAX_LOG2, MAX_LOG2), RATIO_COLORS.with_extremes(bad=UNASSESSED))
    pixels = scale.to_rgba(np.ma.masked_invalid(cohort.loci.log2[:, shown][order]), bytes=True)
    axes.imshow(pixels, aspect="auto", interpolation="nearest", extent=(0, axis.size, len(names), 0))
    axis.draw(axes)
    axes.set(yticks=[])
    for row, (name, label) in enumerate(zip(names, abbreviate(names, 19), strict=True)):
        if len(names) <= MAX_NAMED:
            chart.write(left - 0.06, 0.1 + (row + 0.5) * height / len(names), label, align="right")
        chart.link(axes, (0, axis.size), (row, row + 1), name, patient=name)
    if len(names) > MAX_NAMED:
        chart.write(left - 0.06, 0.1 + height / 2, f"{len(names)} patients", align="right")
    chart.write(left - 0.08, height + 0.55, "log2 ratio", align="right")
    bar = chart.plate.place(left, height + 0.5, 1.7, 0.09)
    chart.plate.colorbar(scale, bar, orientation="horizontal", ticks=[-MAX_LOG2, 0, MAX_LOG2])
    chart.add_key(left + 2.1, height + 0.55, {"Not assessed": UNASSESSED})
    chart.add_track_keys(left, height + 1.0, tracks)
    return chart


def _draw_frequencies(axes: Axes, axis: GenomeAxis, loci: Calls, rows: np.ndarray | slice, *, limit: float) -> None:
    assessed = loci.assessed[rows]
    sparse = assessed.sum(axis=0) < len(assessed) / 2  # a share of so few would mislead
    for sign in SIGNS.values():
        _fill(axes, sign * pd.Series(sparse, dtype=float), NEUTRAL)
    for kind, sign in SIGNS.items():
        counts = loci.count(kind, rows)
        clonal = (counts["n_patients"] - counts["n_subclonal"]) / counts["n_assessed"].clip(lower=1)
        _fill(axes, sign * counts["frequency"].fillna(0).mask(sparse, 0), PALE[kind])
        _fill(axes, sign * clonal.mask(sparse, 0), COLORS[kind])
    axes.hlines([-1, -0.5, 0.5, 1], 0, axis.size, color=NEUTRAL, linewidth=0.6, zorder=0)
    axes.axhline(0, color=INK, linewidth=0.5)
    axis.draw(axes)
    axes.set_yticks([-1, -0.5, 0, 0.5, 1], ["100%", "50%", "0", "50%", "100%"])
    axes.set_ylim(-limit, limit)
    axes.set_ylabel("Patients", color=MUTED, labelpad=1)


def _fill(axes: Axes, heights: pd.Series, color: str) -> None:
    """One step for each run of equal heights, which keeps the vector files small."""
    starts = np.flatnonzero(heights.diff() != 0)
    steps = heights.to_numpy()[np.append(starts, -1)]
    axes.fill_between(np.append(starts, len(heights)), 0, steps, step="post", color=color, linewidth=0)
