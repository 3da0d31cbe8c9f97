"""The look that all figures share, and the marks that let the page highlight and explain them."""

import functools
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from PIL import Image

from scoiget.result import LOH
from scoiget.threads import meanwhile

INK, MUTED, RULE, PAPER = "#1c2430", "#5b6675", "#d9dee5", "#f4f6f8"
GAIN, LOSS, AMPLIFICATION = "#c8372d", "#2166ac", "#7a0c1e"
EVENT_COLORS = {"gain": GAIN, "loss": LOSS, "amplification": AMPLIFICATION, LOH: "#1b7837"}
# Okabe and Ito's colors, then Paul Tol's muted ones: both sets were made for color-blind readers.
CLONE_COLORS = (
    *("#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#882255", "#999933", "#44aa99", "#661100"),
)
OTHER_COLORS = {"normal": "#cdd2d9", "unassigned": "#7d8590"}
UNCERTAIN = "#94806b"
RATIO_COLORS = LinearSegmentedColormap.from_list("ratio", ["#0b3d78", "#4f94cd", "#ffffff", "#e0674f", "#8c0f1f"], 255)
AMOUNT_COLORS = mpl.colormaps["viridis"]

WIDTH = 10.0  # inches, of a figure that spans the page
DPI = 160
RC: dict[Any, Any] = {
    "font.family": "DejaVu Sans",
    "font.size": 8.5,
    "text.parse_math": False,  # a label may hold dollar signs
    "text.usetex": False,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": RULE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed place spares a search for overlaps at every draw
    "xtick.color": RULE,
    "ytick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "legend.frameon": False,
    "pdf.compression": 2,  # of 9
}

Span = tuple[float, float]


@dataclass(frozen=True)
class Mark:
    """A box in data coordinates: the page shows `tip` over it, and dims it when a clone not in `clones` is chosen."""

    axes: Axes
    x: Span
    y: Span
    tip: str
    clones: tuple[str, ...]
    place: str = ""  # a region, which a click looks up


class Plate(Figure):
    """A matplotlib figure that is laid out in inches from its top left, and keeps marks for the page."""

    def __init__(self, height: float, width: float = WIDTH) -> None:
        super().__init__(figsize=(width, height), dpi=DPI, facecolor="white")
        self.set_layout_engine("none")
        self.marks: list[Mark] = []

    def place(self, left: float, top: float, width: float, height: float, *, bare: bool = False) -> Axes:
        """Add axes; bare ones have no frame or ticks."""
        across, down = self.get_size_inches()
        axes = self.add_axes((left / across, 1 - (top + height) / down, width / across, height / down))
        if bare:
            axes.set_axis_off()
        return axes

    def mark(self, axes: Axes, x: Span, y: Span, *, tip: str = "", clones: Sequence[str] = (), place: str = "") -> None:
        self.marks.append(Mark(axes, x, y, tip, tuple(clones), place))

    def add_scale(self, left: float, top: float, colors: Colormap, limits: Span, label: str) -> None:
        """A small horizontal color bar, 0.5 inches high with its text."""
        axes = self.place(left, top + 0.18, 1.7, 0.09)
        ticks = [limits[0], sum(limits) / 2, limits[1]]
        bar = self.colorbar(ScalarMappable(Normalize(*limits), colors), axes, orientation="horizontal", ticks=ticks)
        bar.ax.set_title(label, fontsize=8, color=MUTED, pad=4)

    def add_key(self, left: float, top: float, colors: dict[str, str], *, columns: int, limit: int = 28) -> None:
        """A legend of colored dots, 0.2 inches for each row."""
        across, down = self.get_size_inches()
        dots = [mpl.lines.Line2D([], [], color=color, marker="o", linestyle="") for color in colors.values()]
        corner = (left / across, 1 - top / down)
        labels = shorten_all(colors, limit)
        self.legend(
            dots, labels, loc="upper left", bbox_to_anchor=corner, ncols=columns, handletextpad=0, columnspacing=1
        )

    def list_boxes(self) -> list[list[Any]]:
        """Each mark as left, top, right and bottom, in shares of the figure, then its tip and its clones."""
        boxes = []
        for mark in self.marks:
            x, y = (mark.axes.transData.transform(np.column_stack([mark.x, mark.y])) / self.bbox.size).T
            edges = np.round([x.min(), 1 - y.max(), x.max(), 1 - y.min()], 4).tolist()
            boxes.append([*edges, mark.tip, mark.clones])
        return boxes


def styled[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Run with the report's matplotlib settings, and leave the user's as they were."""

    @functools.wraps(function)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> T:
        with mpl.rc_context(RC), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            return function(*args, **kwargs)

    return wrapped


@styled
def save_figure(plate: Plate, folder: Path, name: str) -> Image.Image:
    """Write `figures/NAME.png` and `.pdf`, and return the picture."""
    stem = folder / "figures" / name
    stem.parent.mkdir(exist_ok=True)
    pixels, size = FigureCanvasAgg(plate).print_to_buffer()
    FigureCanvasBase(plate)  # lets go of the canvas, which would hold its pixels as long as the figure lives
    picture = Image.frombytes("RGB", size, pixels, "raw", "RGBX")
    with meanwhile(lambda: picture.save(stem.with_suffix(".png"), dpi=(DPI, DPI), compress_level=3)):
        plate.savefig(stem.with_suffix(".pdf"), dpi=DPI, metadata={"CreationDate": None})
    return picture


def color_clones(clones: Sequence[str]) -> dict[str, str]:
    """One color for each clone, then those of `normal` and `unassigned`."""
    return {clone: CLONE_COLORS[index % len(CLONE_COLORS)] for index, clone in enumerate(clones)} | OTHER_COLORS


def color_labels(labels: Sequence[str]) -> dict[str, str]:
    """A color of its own for each domain or annotation. Past twenty, hues turn by the golden angle."""
    extra = np.arange(max(len(labels) - 20, 0))
    hsv = np.column_stack([extra * 0.381966 % 1, 0.85 - 0.25 * (extra % 3), 0.6 + 0.3 * (extra % 2)])
    palette = [*mpl.colormaps["tab20"](np.r_[0:20:2, 1:20:2]), *mpl.colors.hsv_to_rgb(hsv)]
    return {label: mpl.colors.to_hex(color) for label, color in zip(labels, palette, strict=False)}


def choose_ink(background: str) -> str:
    """Dark or white text, whichever reads on a color."""
    return INK if np.dot(mpl.colors.to_rgb(background), [0.3, 0.59, 0.11]) > 0.55 else "#ffffff"


def name_group(group: str) -> str:
    """`Clone A`, or `Normal`."""
    return group.capitalize() if group in OTHER_COLORS else f"Clone {group}"


def shorten(text: str, limit: int = 28) -> str:
    """One line of at most `limit` characters. Names often differ only at their end, so the middle is cut."""
    text, tail = " ".join(text.split()), (limit - 1) // 2
    return text if len(text) <= limit else f"{text[: limit - 1 - tail]}…{text[len(text) - tail :]}"


def shorten_all(texts: Iterable[str], limit: int = 28) -> list[str]:
    """`shorten`, but any that would then read alike get their number in the list."""
    short = [shorten(str(text), limit) for text in texts]
    return [text if short.count(text) == 1 else f"{text} ({number})" for number, text in enumerate(short, 1)]
