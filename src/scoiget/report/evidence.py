"""The counts against the baseline, pooled for display. No call enters them, so they can contradict the calls."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from scoiget.preprocess.neighbors import find_nearest

NEIGHBORS = 6  # one ring of Visium's spots
SMOOTHING_GENES = 25  # the standard deviation of the heatmap's window, which spans about 100 genes
ROW_COUNTS = 15_000  # a row of the heatmap pools tiles until it has about this many
LOWEST_RATIO = 1 / 8


@dataclass(frozen=True)
class Evidence:
    """`ratio` is tiles x `bins`, and `tile` is each spot's row of it.

    Format 1 kept no ratios. There the calls stand in, and `is_called` makes every caption say so.
    """

    ratio: np.ndarray
    bins: pd.DataFrame
    weights: np.ndarray
    is_called: bool
    tile: np.ndarray
    counts: np.ndarray  # this and the next two by spot
    section: np.ndarray
    xy: np.ndarray | None

    @cached_property
    def depth(self) -> np.ndarray:
        return np.bincount(self.tile, self.counts, len(self.ratio)) + 1e-9

    @cached_property
    def nearest(self) -> np.ndarray:
        """Each tile, then its neighbors in its section."""
        own = np.arange(len(self.ratio))[:, None]
        if self.xy is None or self.is_called:
            return own
        centers = np.column_stack([self.average(axis) for axis in np.nan_to_num(self.xy).T])
        return np.hstack([own, find_nearest(centers, NEIGHBORS, self.average(self.section).round().astype(int))])

    def average(self, values: np.ndarray) -> np.ndarray:
        """A value of each spot, as the mean of each tile."""
        return np.bincount(self.tile, self.counts * values, len(self.ratio)) / self.depth

    def map_regions(self, members: np.ndarray) -> np.ndarray:
        """Tiles x regions: the log2 ratio of each tile with its neighbors. `members` is bins x regions."""
        weights = (members * self.weights[:, None]).astype(np.float32)
        means = self.ratio.astype(np.float32) @ (weights / weights.sum(axis=0))
        return _to_log2(self._pool(np.indices(self.nearest.shape)[0].ravel(), self.nearest.ravel()) @ means)

    def compare_strength(self, these: np.ndarray, those: np.ndarray) -> float:
        """How strongly `these` spots show the pattern of `those`: the slope of one mean ratio on the other."""
        first, second = (
            np.average(self.ratio.astype(np.float32), axis=0, weights=self.depth * self.average(spots)) - 1
            for spots in (these, those)
        )
        return float(first @ (second * self.weights) / (second @ (second * self.weights)))

    def smooth_rows(self, tiles: np.ndarray, limit: int) -> np.ndarray:
        """Up to `limit` rows x bins: the log2 ratio of consecutive runs of `tiles`, smoothed along each chromosome."""
        n_rows = int(np.clip(self.depth[tiles].sum() // ROW_COUNTS, 1, min(limit, len(tiles))))
        pool = self._pool(np.arange(len(tiles)) * n_rows // len(tiles), tiles)[:, tiles]
        return _to_log2(pool @ self.ratio[tiles].astype(np.float32) @ self._window)

    @cached_property
    def _window(self) -> sparse.csr_matrix:
        blocks = []
        for rows in np.split(np.arange(len(self.bins)), np.flatnonzero(~self.bins["chromosome"].duplicated())[1:]):
            sizes = self.bins["n_genes"].to_numpy()[rows]
            middles = np.cumsum(sizes) - sizes / 2
            kernel = np.exp(-0.5 * ((middles[:, None] - middles) / SMOOTHING_GENES) ** 2) * self.weights[rows, None]
            blocks.append(sparse.coo_matrix(kernel / kernel.sum(axis=0)))
        return sparse.block_diag(blocks, format="csr")

    def _pool(self, rows: np.ndarray, tiles: np.ndarray) -> sparse.csr_matrix:
        """Multiply by it for the mean of each row's tiles, each counted by its depth."""
        shares = self.depth[tiles] / np.bincount(rows, self.depth[tiles])[rows]
        return sparse.csr_matrix((shares.astype(np.float32), (rows, tiles)), (rows.max() + 1, len(self.ratio)))


def _to_log2(ratio: np.ndarray) -> np.ndarray:
    return np.log2(np.maximum(ratio, LOWEST_RATIO))
