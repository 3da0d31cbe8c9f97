"""Maps of the sections, and the embedding."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke
from scipy.spatial import KDTree

from scoiget.report.layers import Layer
from scoiget.report.story import Story
from scoiget.report.style import DPI, INK, MUTED, RULE, WIDTH, Plate, name_group, shorten, shorten_all, styled
from scoiget.report.tissue import Panel, lay_out_embedding

NORMAL_OPACITY = 0.35  # over a stained image, so that the tissue shows through
GAP, TITLE, BAR = 0.15, 0.3, 0.25  # inches
MAX_KEYED_DOMAINS = 12  # more are told apart by their numbers on the map
MAX_ABREAST = 6  # sections, in one cell of a mosaic
LABEL_LENGTH = 40
HALO = [withStroke(linewidth=2, foreground="white")]


@styled
def plot_map(story: Story, layer: Layer) -> Plate:
    """One layer on every section, over its stained image. Beside the clones, a lone image is also shown bare."""
    panels = story.panels
    if len(panels) == 1 and panels[0].image is not None and layer.key == "clone":
        bare = replace(
            panels[0], name="Stain, with the clones' outlines" if story.clones else "Stain", rows=np.zeros(0)
        )
        plate, axes = _plot_panels([bare, *panels], layer)
        _draw_outlines(axes[0], story, panels[0])
        return plate
    plate, axes = _plot_panels(panels, layer)
    if layer.key in story.record["annotations"] or not layer.key:  # labels and regions are read against the clones
        for each, panel in zip(axes, panels, strict=True):
            _draw_outlines(each, story, panel, color=INK)
    return plate


@styled
def plot_embedding(story: Story, layer: Layer) -> Plate:
    """The embedding in two dimensions."""
    return _plot_panels([lay_out_embedding(story.embedding)], layer, width=4.6)[0]


@styled
def plot_mosaic(story: Story, layers: dict[str, Layer], *, cells: int) -> Plate:
    """Small maps of several regions, `cells` to a row, each with all sections side by side in their order."""
    section_rows = -(-len(story.panels) // MAX_ABREAST)
    per_row = -(-len(story.panels) // section_rows)
    across = (WIDTH - GAP) / cells - GAP
    side = across / per_row
    down = side * _measure_shape(story.panels)
    step = TITLE + section_rows * down
    bottom = -(-len(layers) // cells) * step + 0.1
    plate = Plate(bottom + 0.55)
    axes = plate.place(0, 0, WIDTH, bottom, bare=True)
    for index, (title, layer) in enumerate(layers.items()):
        left, top = GAP + index % cells * (across + GAP), TITLE + index // cells * step
        axes.text(
            left, top - 0.06, shorten(title, int(across / 0.065) - 6) + f" (±{layer.limits[1]})" * (layer.limits[1] > 1)
        )
        palette = _to_bytes(layer.palette)
        palette[:-1, :3] = np.minimum(palette[:-1, :3], 240)  # so that neutral tissue shows on white
        for number, panel in enumerate(story.panels):
            x, y = left + number % per_row * side, top + number // per_row * down
            width, height = np.array(panel.size) * min(side / panel.size[0], down / panel.size[1])
            thin = max(1, int(panel.raster.shape[1] / (width * DPI)))
            pixels = palette[layer.encode(panel.raster[::thin, ::thin])]
            axes.imshow(pixels, extent=(x, x + width, y + height, y), aspect="auto", interpolation="none")
    axes.set(xlim=(0, WIDTH), ylim=(bottom, 0))
    plate.add_scale(0.3, bottom, layer.scale, (-1, 1), "log2 ratio, or to the ± in a title")
    length, label = story.panels[0].choose_scale_bar()
    length *= min(side / story.panels[0].size[0], down / story.panels[0].size[1])
    axes.plot([2.6, 2.6 + length], [bottom + 0.23] * 2, color=INK, linewidth=2, solid_capstyle="butt", clip_on=False)
    where = f" in {shorten(story.panels[0].name)}, the first section" * (len(story.panels) > 1)
    axes.text(2.68 + length, bottom + 0.23, label + where, va="center", color=MUTED)
    return plate


def count_columns(n_panels: int) -> int:
    """How many panels go side by side."""
    return n_panels if n_panels <= 3 else 2 if n_panels == 4 else 3 if n_panels <= 9 else 4


def _measure_shape(panels: list[Panel]) -> float:
    """Height over width, of a frame that suits them all."""
    return np.clip(max(panel.size[1] / panel.size[0] for panel in panels), 0.3, 1.15)


def _plot_panels(panels: list[Panel], layer: Layer, *, width: float = 5.5) -> tuple[Plate, list[Axes]]:
    columns = count_columns(len(panels))
    width = WIDTH if columns > 1 else width
    across = (width - GAP) / columns - GAP
    down = across * _measure_shape(panels)
    bottom = -(-len(panels) // columns) * (down + TITLE + BAR) + 0.05
    is_numbered = layer.key == "domain" and len(layer.labels) > MAX_KEYED_DOMAINS
    key = {} if is_numbered else layer.labels
    key_columns = max(1, int(width / (0.5 + 0.07 * max(map(len, shorten_all(key, LABEL_LENGTH)), default=0))))
    plate = Plate(bottom + (0.2 + 0.185 * -(-len(key) // key_columns) if layer.labels else 0.55), width)
    placed = []
    for index, title in enumerate(shorten_all([panel.name for panel in panels], int(across / 0.08))):
        panel = panels[index]
        scale = min(across / panel.size[0], down / panel.size[1])
        left, top = GAP + index % columns * (across + GAP), TITLE + index // columns * (down + TITLE + BAR)
        placed.append(axes := plate.place(left, top, panel.size[0] * scale, panel.size[1] * scale, bare=True))
        axes.set_title(title)
        _draw_panel(axes, panel, layer, inches_per_unit=scale)
        if is_numbered:
            _write_numbers(axes, panel, layer)
    if key:
        plate.add_key(0.05, bottom, key, columns=key_columns, limit=LABEL_LENGTH)
    elif not layer.labels:
        plate.add_scale(0.3, bottom, layer.scale, layer.limits, shorten(layer.name, 60))
    return plate, placed


def _draw_panel(axes: Axes, panel: Panel, layer: Layer, *, inches_per_unit: float) -> None:
    extent, palette = (0, panel.size[0], panel.size[1], 0), layer.palette
    if panel.image is not None:
        stain = panel.image.reduce(max(1, int(panel.image.width / (panel.size[0] * inches_per_unit * 1.5 * DPI))))
        axes.imshow(np.asarray(stain), extent=extent, aspect="auto", interpolation="none")
        if layer.key == "clone":
            palette[[label == name_group("normal") for label in layer.labels], 3] = NORMAL_OPACITY
    if len(panel.rows):
        _draw_spots(axes, panel, layer, palette, diameter=144 * panel.radius * inches_per_unit)
    if panel.unit_um is not None:
        length, label = panel.choose_scale_bar()
        below = panel.size[1] + 0.1 / inches_per_unit
        axes.plot([0, length], [below, below], color=INK, linewidth=2, solid_capstyle="butt", clip_on=False)
        axes.text(length + 0.06 / inches_per_unit, below, label, va="center", color=MUTED)
    axes.set(xlim=extent[:2], ylim=extent[2:])


def _draw_spots(axes: Axes, panel: Panel, layer: Layer, palette: np.ndarray, *, diameter: float) -> None:
    codes = layer.encode(panel.rows)
    if panel.is_dense:
        pixels = _to_bytes(palette)[layer.encode(panel.raster)]
        axes.imshow(pixels, extent=(0, panel.size[0], panel.size[1], 0), aspect="auto", interpolation="none")
    else:
        # One line of markers for each color is far quicker to write than a scatter, above all to PDF.
        for code in np.unique(codes):
            color = palette[code] if code >= 0 else np.zeros(4)
            edge = 0.3 if color[:3].min() > 0.8 or code < 0 else 0  # pale and missing spots need an outline
            axes.plot(*panel.xy[codes == code].T, "o", markersize=diameter, mfc=color, mec=RULE, markeredgewidth=edge)
    if codes.max() < 0:
        note = "No labels in this section" if layer.labels else "No values in this section"
        axes.text(0.5, 0.5, note, transform=axes.transAxes, ha="center", path_effects=HALO, size=10, zorder=5)


def _draw_outlines(axes: Axes, story: Story, panel: Panel, *, color: str | None = None) -> None:
    for clone, lines in story.outlines[panel.name].items():
        width = 0.6 if color or panel.is_dense else 1.3
        axes.add_collection(LineCollection(lines, colors=color or story.colors[clone], linewidths=width, zorder=3))


def _write_numbers(axes: Axes, panel: Panel, layer: Layer) -> None:
    """Each label where its spots lie densest."""
    codes, labels = layer.encode(panel.rows), list(layer.labels)
    for code in np.unique(codes[codes >= 0]):
        points = panel.xy[codes == code]
        points = points[:: len(points) // 500 + 1]
        x, y = points[KDTree(points).query(points, [len(points) // 4 + 1])[0].argmin()]
        axes.text(x, y, labels[code], ha="center", va="center", size=7.5, path_effects=HALO)


def _to_bytes(palette: np.ndarray) -> np.ndarray:
    """With a last, clear color for the code -1."""
    return np.round(255 * np.vstack([palette, [1, 1, 1, 0]])).astype(np.uint8)
