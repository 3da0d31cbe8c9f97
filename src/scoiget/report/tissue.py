"""Where each section's spots are drawn: its frame, its stain, its scale, and the outlines of its clones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import contourpy
import numpy as np
import pandas as pd
import shapely
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

from scoiget.downstream.spacing import measure_pitch

MAX_DOTS = 15_000  # the largest Visium array has 14,336 spots; more are drawn as pixels
MAX_SPOTS = 800_000  # over all sections, which holds a whole HD slide at 8 um; it bounds the size of the page
MAX_STAIN_PIXELS = 16_000_000  # likewise
MAX_RASTER_PIXELS = 400_000  # over all sections, in a still figure
VISIUM_PITCH_UM = 100
DOT_RADIUS = 0.46  # of the pitch
MARGIN = 0.03
BLANK_CONTRAST = 12  # of 255
OUTLINE_BLUR_PX = 1.5
MIN_OUTLINE_PX = 3  # across; smaller islands would turn an HD slide's outlines into speckle


@dataclass(frozen=True)
class Panel:
    """A frame `size` (width, height) that shows the spots `rows` at `xy`, from its top left, in the input's unit."""

    name: str
    rows: np.ndarray
    xy: np.ndarray
    size: tuple[float, float]
    pitch: float
    is_dense: bool = False  # its spots are drawn as pixels, not as dots
    reach: float = 0.75  # in pitches: how far a spot's color extends among pixels
    unit_um: float | None = None  # NaN where unknown, and None where lengths mean nothing
    image: Image.Image | None = None
    share: float = 1.0  # of the pixels of a figure

    @property
    def radius(self) -> float:
        return max(DOT_RADIUS * self.pitch, max(self.size) / 500)

    @cached_property
    def raster(self) -> np.ndarray:
        """The frame as pixels, each with the row of its nearest spot, or -1."""
        step = max(np.sqrt(np.prod(self.size) / (MAX_RASTER_PIXELS * self.share)), self.pitch / 6)
        shape = np.ceil(np.array(self.size) / step).astype(int)
        centers = (np.indices(shape[::-1]).reshape(2, -1)[::-1].T + 0.5) * self.size / shape
        tree = KDTree(self.xy, balanced_tree=False, compact_nodes=False)
        nearest = tree.query(centers, distance_upper_bound=self.reach * max(step, self.pitch))[1]
        return np.append(self.rows, -1)[nearest].reshape(shape[::-1])

    def outline(self, inside: np.ndarray) -> list[np.ndarray]:
        """Closed lines around the spots for which `inside`, a value for each spot of the result, is true."""
        mask = np.pad(np.append(inside, False)[self.raster], 1).astype(np.float32)
        blurred = ndimage.gaussian_filter(mask, OUTLINE_BLUR_PX, mode="constant")
        lines: Any = contourpy.contour_generator(z=blurred).lines(0.5)
        kept = [shapely.LineString(line).simplify(0.25) for line in lines if np.ptp(line, 0).max() > MIN_OUTLINE_PX]
        return [(shapely.get_coordinates(line) - 0.5) * self.size / self.raster.shape[::-1] for line in kept]

    def choose_scale_bar(self) -> tuple[float, str]:
        """A round length of up to a quarter of the frame, in the input's unit, and its label."""
        unit = self.unit_um if self.unit_um and self.unit_um > 0 else None
        room = self.size[0] / 4 * (unit or 1)
        power = 10.0 ** np.floor(np.log10(room))
        length = power * max(step for step in (1, 2, 5) if step * power <= room * 1.001)
        if unit is None:
            return length, f"{length:g} input unit{'s' * int(length != 1)}"
        return length / unit, f"{length / 1000:g} mm" if length >= 1000 else f"{length:g} µm"


def lay_out_sections(
    xy: np.ndarray, codes: np.ndarray, sections: pd.DataFrame, images: dict[str, dict[str, Any]]
) -> list[Panel]:
    """A panel for each section that has positions. `codes` are the spots' rows of `sections`."""
    panels, share = [], 1 / len(sections)
    for index, section in enumerate(sections.itertuples()):
        rows = np.flatnonzero((codes == index) & np.isfinite(xy).all(axis=1))
        if not len(rows):
            continue
        points = xy[rows].astype(float)
        pitch = measure_pitch(points)
        unit_um, is_dense = (
            _measure_unit_um(section, points, pitch),
            len(rows) > MAX_DOTS or section.platform == "hd_bins",
        )
        margin = max(MARGIN * np.ptp(points, axis=0).max(), pitch)
        corner, extent = points.min(axis=0) - margin, np.ptp(points, axis=0) + 2 * margin
        if len(rows) > MAX_SPOTS * share:
            pitch = max(np.sqrt(extent.prod() / (MAX_SPOTS * share)), pitch)
            kept = np.sort(np.unique((points - corner) // pitch @ [1, 2**20], return_index=True)[1])
            rows, points = rows[kept], points[kept]
        stain = images.get(str(index))
        panel = Panel(
            name=str(section.sample),
            rows=rows,
            xy=points - corner,
            size=(float(extent[0]), float(extent[1])),
            pitch=pitch,
            is_dense=is_dense,
            reach=0.75 if section.platform != "hd_cells" and len(rows) == (codes == index).sum() else 1.2,
            unit_um=unit_um,
            image=_crop(stain, corner, extent, MAX_STAIN_PIXELS * share) if stain else None,
            share=share,
        )
        panels.append(panel)
    return panels


def lay_out_embedding(embedding: pd.DataFrame) -> Panel:
    """The embedding as one more panel, stretched to a square."""
    xy = embedding[["x", "y"]].to_numpy(float)
    xy = MARGIN + (1 - 2 * MARGIN) * (xy - xy.min(axis=0)) / np.maximum(np.ptp(xy, axis=0), 1e-9)
    return Panel("Embedding", embedding.index.to_numpy(), xy, (1, 1), float(np.clip(len(xy) ** -0.5 / 2, 0.008, 0.02)))


def _measure_unit_um(section: Any, points: np.ndarray, pitch: float) -> float:
    """From the platform's own pitch.

    Rows and columns of Visium's array, given as positions, have no one scale. They put the fifth neighbor at 1.4
    pitches, where the true lattice has it at 1 or, at an edge, 1.7.
    """
    if section.platform == "visium" and not 1.1 < measure_pitch(points, neighbor=5) / pitch < 1.6:
        return VISIUM_PITCH_UM / pitch
    return section.bin_um / pitch if section.platform == "hd_bins" else np.nan


def _crop(stain: dict[str, Any], corner: np.ndarray, extent: np.ndarray, max_pixels: float) -> Image.Image | None:
    """The part of the stained image under a panel, white where the panel reaches past it; nothing if it is blank."""
    picture = Image.fromarray(np.asarray(stain["image"]))
    corner, extent = corner * stain["scale"], extent * stain["scale"]
    size = np.maximum(extent * np.sqrt(max_pixels / extent.prod()).clip(max=1), 1).round().astype(int)
    box = (*corner, *(corner + extent))
    picture = picture.transform(
        (size[0], size[1]), Image.Transform.EXTENT, box, Image.Resampling.BICUBIC, fillcolor="white"
    )
    return picture if np.ptp(np.asarray(picture.convert("L"))) > BLANK_CONTRAST else None
