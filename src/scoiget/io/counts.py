"""A matrix's values: read in blocks, and judged to be raw counts or not."""

from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from scoiget.errors import InputError
from scoiget.io.section import BLOCK, check_size

MAX_COUNT = 10_000_000  # of one gene in one spot
COUNT_TOLERANCE = 1e-3  # counts that were logged and restored miss whole numbers by less
MAX_LOGGED = 20  # the log2 of a million
MIN_DEPTH_SPREAD = 0.2  # between the quartiles of the spots' log totals; 0.35 to 1.7 in 25 public data sets
MAX_ROUNDED_SHARE = 0.25  # of the total, that rounding may add or take
MIN_FRACTIONS = 0.01  # of the values; fewer are something else, such as 1.234 for 1234
SEURAT_DEPTH = 10_000  # NormalizeData's scale factor
JUDGED_SPOTS = 2000
MIN_JUDGED_GENES = 200  # in a spot, for its commonest count to mean something
MIN_STRETCHED_SHARE = 0.01
ONES_EXPECTED_AMONG = 10_000  # nonzero values
REMEDY = (
    'Copy number needs raw counts: give the Space Ranger output, or an h5ad with them in layers["counts"]. '
    "In Seurat, they are the counts of the Spatial or RNA assay."
)


class NotCountsError(InputError):
    """A sound matrix whose values are not raw counts; another layer of the file may hold them."""


def read_values(values: Any, path: Path) -> np.ndarray:
    """Copy a one-dimensional array, in memory or on disk: as int32 if its values are whole, and else as float32."""
    copied = np.empty(values.shape[0], np.int32)
    for start in range(0, len(copied), BLOCK):
        block = np.asarray(values[start : start + BLOCK])
        low, high = float(block.min()), float(block.max())
        if not np.isfinite([low, high]).all():
            raise NotCountsError(f"{path} has missing or infinite counts. Give the raw counts, with 0 for none.")
        if low < 0:
            raise NotCountsError(f"{path} has negative values, such as {low:.3g}, so it is scaled. {REMEDY}")
        if high > MAX_COUNT:
            raise NotCountsError(f"{path} has a count of {high:.3g}, more than a spot can hold. Give the raw counts.")
        if block.dtype.kind == "f" and copied.dtype.kind == "i":
            whole = np.rint(block)
            if np.abs(block - whole).max() > COUNT_TOLERANCE:
                copied = copied.astype(np.float32)
            else:
                block = whole
        copied[start : start + BLOCK] = block
    return copied


def read_compressed(group: Any, shape: tuple[int, int], path: Path) -> sp.csr_matrix:
    """Read the `data`, `indices` and `indptr` of an HDF5 or zarr group, where `indptr` runs over rows."""
    stored, n_values = group["indices"], group["data"].shape[0]
    check_size(path, nonzeros=n_values)
    if stored.shape != (n_values,) or group["indptr"].shape != (shape[0] + 1,):
        raise ValueError("the parts of the matrix differ in length")
    # scipy trusts these indices: one out of range would crash it or write outside the matrix.
    pointers = group["indptr"][:].astype(np.int64)
    if pointers[0] != 0 or pointers[-1] != n_values or (np.diff(pointers) < 0).any():
        raise ValueError("the matrix's row pointers are out of order")
    values = read_values(group["data"], path)
    indices = np.empty(n_values, np.int32)
    for start in range(0, n_values, BLOCK):
        block = stored[start : start + BLOCK]
        if block.min() < 0 or block.max() >= shape[1]:
            raise ValueError("an index points outside the matrix")
        indices[start : start + BLOCK] = block
    return sp.csr_matrix((values, indices, pointers.astype(np.int32)), shape=shape)


def to_counts(matrix: sp.csr_matrix, path: Path, warnings: list[str]) -> sp.csr_matrix:
    """Return spots x genes of `read_values` as raw counts, or say why they are none.

    Sampled RNA has two marks that normalization removes: spots differ in depth, and in each the commonest count is 1.
    Removing ambient RNA leaves fractions but keeps both marks, so such values are rounded.
    """
    judged = matrix[:: -(-matrix.shape[0] // JUDGED_SPOTS) or 1]
    if matrix.dtype.kind == "f":
        if not _is_decontaminated(judged, float(matrix.data.max())):
            fraction = matrix.data[np.argmax(np.abs(matrix.data - np.rint(matrix.data)) > COUNT_TOLERANCE)]
            raise NotCountsError(f"{path} has values such as {fraction:.4f}, so it is normalized or logged. {REMEDY}")
        warnings.append(f"{path.name} has fractional counts, as removal of ambient RNA leaves them. They were rounded.")
        return _with_values(matrix, np.rint(matrix.data, out=matrix.data))
    stretched = _find_stretched(judged)
    lacks_ones = judged.nnz > ONES_EXPECTED_AMONG and not (judged.data == 1).any()
    if lacks_ones or stretched.sum() >= max(2, MIN_STRETCHED_SHARE * len(stretched)):
        raise refuse_corrected(path, "its shallow spots have hardly any count of 1")
    return matrix


def refuse_corrected(path: Path, sign: str) -> NotCountsError:
    return NotCountsError(f"{path} holds counts that were corrected to one depth, as by SCTransform: {sign}. {REMEDY}")


def undo_log_normalize(matrix: sp.csr_matrix, totals: np.ndarray) -> sp.csr_matrix | None:
    """Invert Seurat's log(1 + 10,000 count / total), given each spot's total; None unless that gives whole numbers."""
    if matrix.data.max() > MAX_LOGGED:
        return None
    counts = np.expm1(matrix.data) * np.repeat((totals / SEURAT_DEPTH).astype(np.float32), np.diff(matrix.indptr))
    whole = np.rint(counts)
    exact = np.allclose(counts, whole, rtol=1e-5, atol=COUNT_TOLERANCE) and 0 < whole.max() <= MAX_COUNT
    return _with_values(matrix, whole) if exact else None


def _with_values(matrix: sp.csr_matrix, whole: np.ndarray) -> sp.csr_matrix:
    return sp.csr_matrix((whole.astype(np.int32), matrix.indices, matrix.indptr), shape=matrix.shape)


def _is_decontaminated(judged: sp.csr_matrix, highest: float) -> bool:
    totals = np.ravel(judged.sum(axis=1))
    if highest <= MAX_LOGGED or not totals.any():
        return False
    rounded = _with_values(judged, np.rint(judged.data))
    lower, upper = np.log(np.quantile(totals[totals > 0], [0.25, 0.75]))
    return bool(
        upper - lower >= MIN_DEPTH_SPREAD
        and np.mean(rounded.data != judged.data) >= MIN_FRACTIONS
        and abs(rounded.sum() / totals.sum() - 1) <= MAX_ROUNDED_SHARE
        and np.bincount(rounded.data, minlength=2)[1:].argmax() == 0
        and _find_stretched(rounded).mean() < 10 * MIN_STRETCHED_SHARE
    )


def _find_stretched(counts: sp.csr_matrix) -> np.ndarray:
    """Flag the spots that lack most genes, yet have another count twice as often as 1: theirs were multiplied."""
    stretched = np.zeros(counts.shape[0], bool)
    for row in np.flatnonzero(np.diff(counts.indptr) >= MIN_JUDGED_GENES):
        values = counts.data[counts.indptr[row] : counts.indptr[row + 1]]
        if MIN_JUDGED_GENES <= np.count_nonzero(values) < counts.shape[1] / 2:
            times = np.bincount(values[values < 1000], minlength=3)
            stretched[row] = times[2:].max() > max(2 * times[1], len(values) / 10)
    return stretched
