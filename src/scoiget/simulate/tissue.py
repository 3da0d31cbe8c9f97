"""The geometry of a section: where its spots lie, and which cells each holds."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import softmax

from scoiget.simulate.design import Design

PIXELS_PER_UM = 2.0
VISIUM_PITCH_UM, HD_BIN_UM = 100, 8
MARGIN_PX = 400
TUMOR_SHARE = 0.55  # of the spots
BENIGN_SHARE = 0.25  # of the spots outside the tumor
INVADED_SHARE = 0.3  # of the stroma
STROMA_MIX = {"fibroblasts": 0.5, "macrophages": 0.15, "lymphocytes": 0.2, "endothelium": 0.15}
PURITY_RANGE = (0.5, 0.9)  # epithelial share of the RNA, from the rim of a tumor or gland to its core
N_WAVES = 12  # enough for a field to look irregular


@dataclass(frozen=True)
class Tissue:
    """`spots` holds Space Ranger's position columns, and the true `region`, `clone` and `tumor_fraction`."""

    spots: pd.DataFrame
    glass: pd.DataFrame  # the positions of the spots off the tissue, if RNA spills onto them
    shares: pd.DataFrame  # spots x populations (cell types and clones): the share of RNA from each
    xy: np.ndarray  # the tissue is about the unit disk


def draw_field(xy: np.ndarray, rng: np.random.Generator, *, frequency: float = 3.0) -> np.ndarray:
    """A smooth random field with mean 0 and variance 1: a sum of plane waves."""
    field = np.zeros(len(xy))
    for _ in range(N_WAVES):
        field += np.cos((xy @ rng.normal(0, frequency, 2) + rng.uniform(0, 2 * np.pi)).astype(np.float32))
    return field * np.sqrt(2 / N_WAVES)


def lay_out_tissue(design: Design, tumors: list[list[str]], rng: np.random.Generator) -> Tissue:
    """An irregular piece of stroma with a patch of benign epithelium, and up to two tumors, given as their clones."""
    spots, glass, xy = _place_spots(design.spots, hd=design.hd, with_glass=design.spill > 0, rng=rng)
    side = rng.uniform(0, 2 * np.pi)
    axis, across = np.array([[np.cos(side), np.sin(side)], [-np.sin(side), np.cos(side)]])
    *centers, gland = [0.25 * axis, -0.8 * axis] if len(tumors) == 1 else [0.8 * axis, -0.8 * axis, across]
    region, fraction, patches = np.full(len(xy), "stroma", dtype=object), np.zeros(len(xy)), []
    for clones, center in zip(tumors, centers, strict=True):
        free = region == "stroma"
        inside, purity = _grow_patch(xy, center, free, TUMOR_SHARE * bool(clones) / len(tumors) / free.mean(), rng)
        region[inside], fraction = "tumor", fraction + purity
        patches.append(inside)
    in_benign, benign_purity = _grow_patch(xy, gland, region == "stroma", BENIGN_SHARE, rng)
    region[in_benign] = "benign"

    clone = np.full(len(xy), "normal", dtype=object)
    for clones, inside in zip(tumors, patches, strict=True):
        if inside.any():
            clone[inside] = np.array(clones)[_divide_territory(xy[inside], len(clones), rng)]
    if design.invasion and patches[0].any():
        invaded = _grow_patch(xy, centers[0] - 0.8 * across, region == "stroma", INVADED_SHARE, rng)[0]
        nearest = KDTree(xy[patches[0]]).query(xy[invaded])[1]
        region[invaded], fraction[invaded], clone[invaded] = "invasion", design.invasion, clone[patches[0]][nearest]

    stroma = softmax([np.log(share) + 0.6 * draw_field(xy, rng) for share in STROMA_MIX.values()], axis=0)
    shares = dict(zip(STROMA_MIX, stroma * (1 - fraction - benign_purity), strict=True))
    shares |= {"epithelium": benign_purity} | {name: fraction * (clone == name) for name in chain(*tumors)}
    return Tissue(spots.assign(region=region, clone=clone, tumor_fraction=fraction), glass, pd.DataFrame(shares), xy)


def _place_spots(
    n_spots: int, *, hd: bool, with_glass: bool, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """The grid points under an irregular outline, and those around it: square for HD, hexagonal for Visium."""
    side = int(np.sqrt(n_spots) * 1.35) + 2
    row, column = np.divmod(np.arange(side * side), side)
    if hd:
        um = np.column_stack([column, row]) * float(HD_BIN_UM)
    else:
        column = 2 * column + row % 2
        um = np.column_stack([column / 2, row * np.sqrt(3) / 2]) * VISIUM_PITCH_UM
    xy = (um - um.mean(axis=0)) / (0.42 * um.max())
    covered = np.sort(np.argsort(np.hypot(*xy.T) + 0.06 * draw_field(xy, rng, frequency=2))[:n_spots])
    listed = np.append(covered, np.setdiff1d(np.arange(len(xy)), covered)) if with_glass else covered
    row, column, pixels = row[listed], column[listed], um[listed] * PIXELS_PER_UM + MARGIN_PX
    if hd:
        barcodes = f"s_{HD_BIN_UM:03}um_" + np.char.mod("%05d_", row) + np.char.mod("%05d-1", column)
    else:
        # As on real slides, a barcode belongs to a grid position, so sections share them.
        digits = (listed[:, None] * 2_654_435_761 >> np.arange(0, 32, 2)) & 3
        barcodes = np.array(list("ACGT"))[digits].view("U16").ravel() + "-1"
    spots = {"barcode": barcodes, "in_tissue": 1, "array_row": row, "array_col": column}
    centers = {"pxl_row_in_fullres": pixels[:, 1].round(), "pxl_col_in_fullres": pixels[:, 0].round()}
    table = pd.DataFrame(spots | centers)
    return table[:n_spots], table[n_spots:].assign(in_tissue=0), xy[covered]


def _grow_patch(
    xy: np.ndarray, center: np.ndarray, free: np.ndarray, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The given share of the free spots, around a center, and their purity, which falls toward the rim."""
    distance = np.where(free, np.hypot(*(xy - center).T) + 0.1 * draw_field(xy, rng), np.inf)
    depth = 1 - _rank(distance) / max(share * free.sum(), 1e-9)  # 1 at the core, 0 at the rim
    inside = (depth > 0) & (share > 0)
    low, high = PURITY_RANGE
    purity = low + (high - low) * np.sqrt(depth.clip(0)) + 0.05 * draw_field(xy, rng, frequency=8)
    return inside, np.where(inside, purity.clip(0, 0.95), 0)


def _divide_territory(xy: np.ndarray, n_clones: int, rng: np.random.Generator) -> np.ndarray:
    """Wavy sectors of unequal size."""
    bent = xy - xy.mean(axis=0) + 0.08 * np.column_stack([draw_field(xy, rng), draw_field(xy, rng)])
    angle = (np.arctan2(*bent.T) + rng.uniform(0, 2 * np.pi)) % (2 * np.pi)
    sizes = rng.uniform(1, 2, n_clones)
    return np.searchsorted(np.cumsum(sizes)[:-1] / sizes.sum(), _rank(angle) / len(xy))


def _rank(values: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(values, kind="stable"))
