"""The oncoprint: the leading drivers and arms, by patient."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from scoiget.cohort.calls import Calls
from scoiget.cohort.profile import STATES
from scoiget.cohort.study import Study
from scoiget.report.cohort_parts import MAX_NAMED, NEUTRAL, UNASSESSED, Chart, abbreviate, list_tracks, measure_keys
from scoiget.report.style import AMPLIFICATION, GAIN, LOSS, MUTED, shorten

COLORS = {2: AMPLIFICATION, 1: GAIN, -1: LOSS}
LEFT, SPAN, ROW, CELL = 1.6, 7.2, 0.2, 0.5  # inches; a cell is at most that wide
MAX_PARTED = 150  # patients; between more, white lines would hide the cells


def plot_oncoprint(study: Study) -> Chart:
    """A subclonal change fills half the height of its cell."""
    calls, order, tracks = study.leading, study.order, list_tracks(study)
    names, rows = [study.cohort.patients[row] for row in order], calls.places
    labels = abbreviate(names, 18) if len(names) <= MAX_NAMED else []
    width = min(SPAN, CELL * len(names))
    upright = max(map(len, labels), default=0) * 0.075 < width / len(names)
    top = 0.3 if upright else 0.15 + 0.072 * max(map(len, labels))
    # In rows from the top: the tracks, the drivers and the arms, with a gap between them.
    first = len(tracks) + 0.4 * bool(tracks)
    y = first + np.arange(len(rows)) + 0.4 * (rows["level"] != rows["level"].iloc[0]).to_numpy()
    end = y[-1] + 1
    chart = Chart(top + ROW * end + 0.5 + measure_keys(tracks))
    axes = chart.plate.place(LEFT, top, width, ROW * end, bare=True)
    _draw_cells(axes, calls, order, y)
    for number, track in enumerate(tracks):
        _draw_boxes(axes, np.arange(len(names)), np.full(len(names), number), 0.86, track.colors)
        chart.write(LEFT - 0.08, top + ROW * (number + 0.5), shorten(track.title, 20), align="right")
    if len(names) <= MAX_PARTED:
        axes.vlines(np.arange(1, len(names)), 0, end, color="white", linewidth=min(2, 12 * width / len(names)))
    axes.set(xlim=(0, len(names)), ylim=(end, 0))

    for at, row in zip(y + 0.5, rows.itertuples(), strict=True):
        slant = "italic" if row.level == "driver" else "normal"
        beside: dict[str, Any] = {"xy": (0, at), "textcoords": "offset points", "ha": "right", "va": "center"}
        axes.annotate(shorten(row.name, 14), xytext=(-30, 0), style=slant, **beside)
        axes.annotate(row.type, xytext=(-6, 0), color=MUTED, **beside)
        chart.write(LEFT + width + 0.42, top + ROW * at, f"{row.frequency:.0%}", align="right", bold=True)
        chart.write(LEFT + width + 0.5, top + ROW * at, f"{row.n_patients}/{row.n_assessed}")
    for column, label in enumerate(labels):
        axes.text(column + 0.5, -0.2, label, ha="center", va="bottom", rotation=0 if upright else 90, size=7.5)
    for column, (name, row) in enumerate(zip(names, order, strict=True)):
        chart.link(axes, (column, column + 1), (-top / ROW, end), _describe(study, name, row), patient=name)
    key = {"Amplification": AMPLIFICATION, "Gain": GAIN, "Loss": LOSS, "No change": NEUTRAL}
    chart.add_key(LEFT, top + ROW * end + 0.25, key)
    chart.write(LEFT + 3.85, top + ROW * end + 0.25, "Half height: subclonal     Thin line: not assessed")
    chart.add_track_keys(LEFT, top + ROW * end + 0.5, tracks)
    return chart


def _draw_cells(axes: Axes, calls: Calls, order: np.ndarray, y: np.ndarray) -> None:
    state, subclonal, assessed = calls.state[order], calls.subclonal[order], calls.assessed[order]
    axes.barh(y + 0.5, len(order), height=0.86, color=NEUTRAL, linewidth=0)
    layers = [(~assessed, 0.9, "white"), (~assessed, 0.08, UNASSESSED)]
    for value, color in COLORS.items():
        layers += [((state == value) & ~subclonal, 0.86, color), ((state == value) & subclonal, 0.4, color)]
    for cells, height, color in layers:
        columns, rows = np.nonzero(cells)
        _draw_boxes(axes, columns, y[rows], height, color)


def _draw_boxes(axes: Axes, x: np.ndarray, y: np.ndarray, height: float, colors: str | np.ndarray) -> None:
    corners = np.array([[0, -1], [1, -1], [1, 1], [0, 1]]) * [1, height / 2]
    boxes = np.column_stack([x, y + 0.5])[:, None] + corners
    axes.add_collection(PolyCollection(list(boxes), facecolors=colors, linewidths=0, antialiaseds=False))


def _describe(study: Study, name: str, row: int) -> str:
    calls, words = study.leading, {state: word for word, state in STATES.items()}
    changes = [
        f"{place} {words[state]}{' (subclonal)' * int(subclonal)}"
        for place, state, subclonal in zip(calls.places["name"], calls.state[row], calls.subclonal[row], strict=True)
        if state
    ]
    traits = [f"{title}: {cell}" for title, cell in study.traits.loc[name].items() if cell]
    return "\n".join([name, *traits, ", ".join(changes) or "None of these changes"])
