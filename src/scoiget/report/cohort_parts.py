"""What the cohort's figures share: links for the page, keys, and the colors of the samplesheet's columns."""

from dataclasses import dataclass

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from scoiget.cohort.study import Study
from scoiget.report.style import MUTED, Plate, shorten

WIDTH = 10.0  # inches
NEUTRAL, UNASSESSED = "#e9ecf0", "#9aa3af"
# No red or blue, which are gain and loss.
PALETTE = ("#e69f00", "#009e73", "#cc79a7", "#333333", "#f0e442", "#88ccee", "#8c6d31", "#999933", "#aa4499", "#a6dba0")
KEY_ROW = 0.2  # inches
KEY_COLUMNS = 5
MAX_NAMED = 60  # patients; the names of more would overlap
MAX_TRACKS = 8
MAX_LABELS = 10  # a column with more, such as a slide's number, doesn't group patients
MIN_SCALE = 6  # different numbers that make a column a quantity

Span = tuple[float, float]


@dataclass(frozen=True)
class Link:
    """A box of a figure, in percent from its top left. It leads to a patient, or else to an anchor on the page."""

    box: tuple[float, float, float, float]  # left, top, width, height
    tip: str
    patient: str | None
    anchor: str | None


@dataclass(frozen=True)
class Track:
    """One column of the samplesheet."""

    title: str
    colors: np.ndarray  # RGB by patient, in the figures' order; white where unknown
    key: dict[str, str]


class Chart:
    """A figure with its links."""

    def __init__(self, height: float) -> None:
        self.plate, self.height = Plate(height, WIDTH), height
        self.links: list[Link] = []

    def link(
        self, axes: Axes, x: Span, y: Span, tip: str, *, patient: str | None = None, anchor: str | None = None
    ) -> None:
        """Call it once the axes have their limits."""
        across, up = (100 * axes.transData.transform(np.column_stack([x, y])) / self.plate.bbox.size).T
        self.links.append(Link((across.min(), 100 - up.max(), np.ptp(across), np.ptp(up)), tip, patient, anchor))

    def write(self, left: float, top: float, text: str, *, align: str = "left", bold: bool = False) -> None:
        style = {"weight": "bold"} if bold else {"color": MUTED}
        self.plate.text(left / WIDTH, 1 - top / self.height, text, style, ha=align, va="center")

    def add_key(self, left: float, top: float, colors: dict[str, str], *, columns: int = KEY_COLUMNS) -> None:
        """Squares with their labels; the first row is centered on `top`."""
        squares = [Patch(facecolor=color, edgecolor=UNASSESSED, linewidth=0.3) for color in colors.values()]
        corner = (left / WIDTH, 1 - (top - 0.07) / self.height)
        labels = abbreviate(list(colors), 22)
        spacing = {"borderpad": 0, "borderaxespad": 0, "handlelength": 0.9, "handletextpad": 0.4, "columnspacing": 1.2}
        self.plate.legend(squares, labels, loc="upper left", bbox_to_anchor=corner, ncols=columns, **spacing)

    def add_track_keys(self, left: float, top: float, tracks: list[Track]) -> None:
        for number, track in enumerate(tracks):
            at = top + measure_keys(tracks[:number])
            self.write(left - 0.08, at, shorten(track.title, 20), align="right")
            self.add_key(left, at, track.key)


def abbreviate(names: list[str], limit: int) -> list[str]:
    """Cut long names at their end, or else at their start, or else not at all: whichever keeps them distinct."""
    heads, tails = [shorten(name, limit) for name in names], [shorten(name[::-1], limit)[::-1] for name in names]
    return next((cut for cut in (heads, tails) if len(set(cut)) == len(names)), names)


def measure_keys(tracks: list[Track]) -> float:
    """The inches that their keys take."""
    return KEY_ROW * sum(-(-len(track.key) // KEY_COLUMNS) for track in tracks)


def list_tracks(study: Study) -> list[Track]:
    """The columns that tell patients apart, the compared one first."""
    traits = study.traits.loc[study.cohort.patients].iloc[study.order]
    compared = study.comparison.key if study.comparison else None
    tracks: list[Track] = []
    for title in sorted(traits.columns, key=lambda title: title != compared):
        cells = traits[title]
        labels = sorted(set(cells) - {""})
        numbers = pd.to_numeric(cells.map(lambda cell: cell.replace(",", ".")), errors="coerce").astype(float)
        if title != compared and numbers.nunique() >= MIN_SCALE and np.isfinite(numbers[cells != ""]).all():
            shades = mpl.colormaps["Purples"](0.25 + 0.75 * (numbers - numbers.min()) / (numbers.max() - numbers.min()))
            colors = dict(zip(cells, map(mpl.colors.to_hex, shades), strict=True))
            key = {cell: colors[cell] for cell in (cells[numbers.idxmin()], cells[numbers.idxmax()])}
        elif 1 < len(labels) <= MAX_LABELS:
            used = sum(len(track.key) for track in tracks)
            key = colors = {label: PALETTE[n % len(PALETTE)] for n, label in enumerate(labels, used)}
        else:
            continue
        rgb = np.array([mpl.colors.to_rgb(colors[cell] if cell else "white") for cell in cells])
        tracks.append(Track(title, rgb, key | ({"unknown": "white"} if (cells == "").any() else {})))
    return tracks[:MAX_TRACKS]
