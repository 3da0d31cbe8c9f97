"""From tiles back to bins or cells: each gets its own call, from its counts and its neighbors'."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree

from scoiget.calling.extent import Calls
from scoiget.calling.findings import Findings
from scoiget.model.mixture import split_noise
from scoiget.preprocess.bins import pooling_matrix
from scoiget.preprocess.neighbors import averaging_matrix, find_nearest
from scoiget.preprocess.tiles import tile_section

NEAR_TILES, NEAR_BINS = 4, 8
MAX_UNITS = 1_000_000  # Beyond this, bins hold a few counts each, and those next to one another share a call.
ROWS_AT_ONCE = 50_000
MAX_ODDS = 6.0  # so that one very sure tile doesn't outweigh its neighbors


@dataclass(frozen=True)
class Units:
    """One section's bins: their weighted counts, and those counts' product with the tumor's signature."""

    xy: np.ndarray
    tile: np.ndarray
    depth: np.ndarray
    signature: np.ndarray


def refine_calls(
    counts: sp.csr_matrix, genes: np.ndarray, xy: np.ndarray, tile: np.ndarray, section: np.ndarray, found: Findings
) -> Calls:
    """Turn the tiles' calls into calls for the rows of `counts`, whose columns `genes` were assessed."""
    refined = Calls(found.fraction, found.odds, found.membership.astype(np.float32)).take(tile)
    for code in np.unique(section):
        rows = np.flatnonzero(section == code)
        if np.bincount(tile[rows]).max() == 1 or not (found.odds[tile[rows]] > 0).any():
            continue
        vectors = np.zeros((counts.shape[1], 2), np.float32)
        signature = _learn_signature(counts, rows, found.fraction[tile[rows]])[genes]
        vectors[genes] = np.column_stack([np.ones(len(genes)), signature]) * found.gene_worth[:, None]
        sums = np.vstack([block @ vectors for block in _split_rows(counts, rows)])
        unit, position, tile_of = np.arange(len(rows)), xy[rows], tile[rows]
        if len(rows) > MAX_UNITS:
            unit = tile_section(position, sums[:, 0], MAX_UNITS / 2)
            pool = pooling_matrix(unit)
            sums, position = pool @ sums, pool @ position / np.bincount(unit)[:, None]
            tile_of = tile_of[pool.indices[pool.indptr[:-1]]]
        units = Units(position, tile_of, sums[:, 0] + 0.1, sums[:, 1])
        called = _call_units(units, found.calls)
        for first in range(0, len(rows), ROWS_AT_ONCE):
            block = slice(first, first + ROWS_AT_ONCE)
            refined.put(rows[block], called.take(unit[block]))
    return refined


def _split_rows(counts: sp.csr_matrix, rows: np.ndarray) -> Iterator[sp.csr_matrix]:
    return (counts[rows[first : first + ROWS_AT_ONCE]] for first in range(0, len(rows), ROWS_AT_ONCE))


def _learn_signature(counts: sp.csr_matrix, rows: np.ndarray, fraction: np.ndarray) -> np.ndarray:
    """How each gene's share differs between the tiles with more tumor and those with less."""
    sides = np.zeros((2, counts.shape[0]), counts.dtype)
    sides[(fraction > fraction.mean()).astype(int), rows] = 1
    low, high = sides @ counts + 10.0
    low, high = low / low.sum(), high / high.sum()
    return (high - low) / (high + low)


def _call_units(units: Units, calls: Calls) -> Calls:
    tiles, local = np.unique(units.tile, return_inverse=True)
    pool = pooling_matrix(local)
    centers = pool @ units.xy / np.bincount(local)[:, None]
    distance, near = KDTree(centers).query(units.xy, np.arange(1, min(NEAR_TILES, len(tiles)) + 1))
    closeness = 1 / (distance + 0.2 * np.median(distance) + 1e-9) ** 2
    closeness /= closeness.sum(1, keepdims=True)
    blend = sp.csr_matrix((closeness.ravel(), near.ravel(), np.arange(len(near) + 1) * near.shape[1]))
    blend.resize(len(near), len(tiles))
    calls, nearest = calls.take(tiles), find_nearest(units.xy, NEAR_BINS)

    # What a bin and its neighbors show beyond their tiles counts as far as it is not counting noise.
    by_tile = pool @ units.signature / (pool @ units.depth)
    own = units.signature / units.depth - blend @ by_tile
    around = averaging_matrix(nearest, units.depth) @ own
    around *= np.clip(units.depth @ (own * around) / (units.depth @ around**2 + 1e-12), 0, 1)
    counting, floor = split_noise((own - around) ** 2, units.depth)
    detail = around + (own - around) * floor / (floor + counting + 1e-12)
    by_tile -= by_tile.mean()
    fraction, odds = (
        blend @ values + detail * max(values @ by_tile / (by_tile @ by_tile + 1e-12), 0)
        for values in (calls.fraction, calls.odds.clip(-MAX_ODDS, MAX_ODDS))
    )
    return Calls(fraction.clip(0, 1), odds, blend @ calls.membership)
