"""Pooling shallow bins or cells into square tiles that are deep enough to learn from."""

import numpy as np
from scipy.spatial import KDTree

TILE_COUNTS = 2500
MAX_TILES = 12_000  # for each section; deeper tiles beyond that
MIN_TILE_SHARE = 0.1  # Slivers with less than this share of the usual counts join the nearest tile.
SHALLOW_COUNTS = 500
SAMPLE, SAMPLE_PER_TILE = 200_000, 8  # points that are enough to count the squares that hold tissue


def needs_tiles(xy: np.ndarray, depth: np.ndarray) -> bool:
    """Whether one section is pooled. Single cells are not, nor spots that are deep and not too many."""
    return bool(np.median(depth) < SHALLOW_COUNTS or len(depth) > 2 * MAX_TILES) and not np.isnan(xy).any()


def make_tiles(xy: np.ndarray, depth: np.ndarray, section: np.ndarray) -> np.ndarray:
    """Number each spot's tile. In a section that is not pooled, each spot is one."""
    tile, first = np.empty(len(xy), np.int32), 0
    for code in np.unique(section):
        members = np.flatnonzero(section == code)
        if needs_tiles(xy[members], depth[members]):
            wanted = min(MAX_TILES, depth[members].sum() / TILE_COUNTS)
            tile[members] = first + tile_section(xy[members], depth[members], wanted)
        else:
            tile[members] = first + np.arange(len(members))
        first = int(tile[members].max()) + 1
    return tile


def tile_section(xy: np.ndarray, depth: np.ndarray, wanted: float) -> np.ndarray:
    """Cut one section into about `wanted` squares."""
    if wanted < 2 or not any(np.ptp(axis) for axis in xy.T):
        return np.zeros(len(xy), int)
    xy = xy - [axis.min() for axis in xy.T]
    side, sample = xy.max() / np.sqrt(wanted), xy[:: -(-len(xy) // int(max(SAMPLE, SAMPLE_PER_TILE * wanted)))]
    for _ in range(4):  # Tissue fills only part of its bounding box.
        side *= np.sqrt(min(1, np.count_nonzero(np.bincount(_find_squares(sample, side))) / min(wanted, len(xy) / 2)))
    square = _find_squares(xy, side)
    size, counts = np.bincount(square), np.bincount(square, depth)
    used = np.flatnonzero(size)
    centers = np.column_stack([np.bincount(square, axis)[used] for axis in xy.T]) / size[used, None]
    kept = counts[used] >= MIN_TILE_SHARE * np.median(counts[used])
    tile_of_square = np.zeros(len(size), int)
    tile_of_square[used[kept]] = np.arange(np.count_nonzero(kept))
    tile_of_square[used[~kept]] = KDTree(centers[kept]).query(centers[~kept])[1]
    return tile_of_square[square]


def _find_squares(xy: np.ndarray, side: float) -> np.ndarray:
    column, row = ((axis / side).astype(np.int64) for axis in xy.T)
    return row * (column.max() + 1) + column
