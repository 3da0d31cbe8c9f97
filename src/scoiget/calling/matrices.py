"""The calls as matrices of spots by bins, in a size that even a whole HD slide can hold."""

import numpy as np
import scipy.sparse as sp

from scoiget.calling.tables import average_runs
from scoiget.model.copies import to_log2
from scoiget.preprocess.bins import PARTS, spread_runs

MAX_CELLS = 60_000_000  # spots x bins; beyond this bins widen, down to the segments themselves
MAX_CHANGED_CELLS = 120_000_000  # of those, the ones that are stored, at 13 bytes each; beyond this a bin is an arm
ROWS_AT_ONCE = 50_000


def choose_grid(
    segments: np.ndarray, arms: np.ndarray, is_changed: np.ndarray, clone: np.ndarray, fraction: np.ndarray
) -> np.ndarray:
    """The first fine bin of each column, given those of the `segments` and `arms`, and clones x fine bins of flags."""
    n_bins, sizes = is_changed.shape[1], np.bincount(clone, fraction > 0, len(is_changed))
    grid = np.union1d(segments, np.arange(0, n_bins, PARTS * -(-len(clone) * n_bins // (PARTS * MAX_CELLS))))
    by_grid, by_arm = (sizes @ np.logical_or.reduceat(is_changed, cuts, axis=1).sum(1) for cuts in (grid, arms))
    return grid if by_grid <= max(MAX_CHANGED_CELLS, by_arm) else arms


def widen_calls(
    levels: np.ndarray, state: np.ndarray, n_genes: np.ndarray, grid: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From clones x fine bins to the columns of `grid`: the state of most genes, and their mean level."""
    kinds = np.unique(state)
    commonest = kinds[np.add.reduceat((state == kinds[:, None, None]) * n_genes, grid, axis=2).argmax(0)]
    has_it = state == commonest[:, spread_runs(grid, state.shape[1])]
    return average_runs(levels, has_it * n_genes, grid), commonest


def paint_spots(
    levels: np.ndarray, state: np.ndarray, clone: np.ndarray, fraction: np.ndarray, is_tumor: np.ndarray
) -> tuple[sp.csr_matrix, sp.csr_matrix]:
    """Spots x bins, from clones x bins: the log2 ratio diluted by the tumor fraction, and the tumor spots' states."""

    def repeat_rows(values: np.ndarray, is_shown: np.ndarray) -> sp.csr_matrix:
        return sp.csr_matrix(np.pad(values, ((0, 1), (0, 0))))[np.where(is_shown, clone, len(values))]

    log2 = repeat_rows(levels.astype(np.float32), fraction > 0)
    for first in range(0, len(clone), ROWS_AT_ONCE):
        pointers = log2.indptr[first : first + ROWS_AT_ONCE + 1]
        values = log2.data[pointers[0] : pointers[-1]]
        values[:] = to_log2(values * fraction[first : first + ROWS_AT_ONCE].repeat(np.diff(pointers)))
    return log2, repeat_rows(state.astype(np.int8), is_tumor)


def score_spots(log2: sp.csr_matrix, n_genes: np.ndarray) -> np.ndarray:
    """Each spot's mean absolute log2 ratio over the genes."""
    shares = (n_genes / n_genes.sum()).astype(np.float32)
    blocks = (log2[first : first + ROWS_AT_ONCE] for first in range(0, log2.shape[0], ROWS_AT_ONCE))
    return np.concatenate([abs(block) @ shares for block in blocks])
