"""What every reader returns, and the checks and limits that they share."""

import errno
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from scoiget.errors import InputError
from scoiget.io.image import Picture

MAX_SPOTS = 50_000_000  # a 6.5 mm slide has 11 million bins of 2 um, an 11 mm slide about 30 million
MAX_FEATURES = 500_000
MAX_NONZEROS = 2**31 - 1  # what 32-bit indices can address
MAX_COUNT = 10_000_000  # of one gene in one spot
COUNT_TOLERANCE = 1e-3  # counts that were logged and restored miss whole numbers by less
BLOCK = 1 << 22  # values handled at once, so that no temporary array is the size of the matrix

# What HDF5, zarr, Arrow, zlib and the JSON and Matrix Market parsers raise on damaged bytes.
DAMAGE = (
    OSError,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
    OverflowError,
    zlib.error,
)


class NotCountsError(InputError):
    """A sound matrix whose values are not raw counts; another layer of the file may hold them."""


@dataclass
class Section:
    """One input as it was read. It may hold several sections, told apart by a column of `labels`."""

    path: Path  # the matrix, for messages
    counts: sp.csr_matrix  # spots x features, int32
    barcodes: pa.Array
    features: pd.DataFrame  # id, name, genome ("" where unknown), and `usable`: an assayed gene
    xy: np.ndarray | None = None
    in_tissue: np.ndarray | None = None
    off_tissue_means: np.ndarray | None = None  # of each feature, where a raw matrix beside this one tells them
    labels: pd.DataFrame = field(default_factory=pd.DataFrame)  # a row per spot, or no columns
    sample_key: str = "sample"  # the column of `labels` that names sections, if present
    images: dict[str, Picture] = field(default_factory=dict)  # by library name
    probe_panel: bool = False
    warnings: list[str] = field(default_factory=list)


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn a library's failure to read a file into a message that names it."""
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"There is not enough memory to read {path}. Allow more, or use larger bins.") from None
    except DAMAGE as error:
        if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EISDIR, errno.ENOSPC, errno.EDQUOT):
            raise InputError(f"Cannot read {path}: {os.strerror(error.errno)}.") from error
        cause = str(error).partition("\n")[0][:160]
        raise InputError(f"{path} is damaged or is not {kind} ({cause}). Copy or download it again.") from error


def check_size(path: Path, *, spots: int = 0, features: int = 0, nonzeros: int = 0) -> None:
    """Refuse a matrix by its stated size, before any of it is read."""
    for found, limit, noun in [
        (spots, MAX_SPOTS, "spots"),
        (features, MAX_FEATURES, "features"),
        (nonzeros, MAX_NONZEROS, "nonzero counts"),
    ]:
        if found > limit:
            raise InputError(f"{path} has {found:,} {noun}, and the limit is {limit:,}. Give a filtered matrix.")


def read_counts(values: Any, path: Path) -> np.ndarray:
    """Read a one-dimensional array, in memory or on disk, as int32, refusing whatever is not a raw count."""
    counts = np.empty(values.shape[0], np.int32)
    for start in range(0, len(counts), BLOCK):
        block = np.asarray(values[start : start + BLOCK])
        low, high = float(block.min()), float(block.max())
        if not np.isfinite([low, high]).all():
            raise NotCountsError(f"{path} has missing or infinite counts. Give the raw counts, with 0 for none.")
        if low < 0:
            raise NotCountsError(f"{path} has negative values, such as {low:.3g}. Give raw counts, not scaled ones.")
        if high > MAX_COUNT:
            raise NotCountsError(f"{path} has a count of {high:.3g}, more than a spot can hold. Give the raw counts.")
        if block.dtype.kind == "f":
            block, exact = np.rint(block), block
            fractions = exact[np.abs(block - exact) > COUNT_TOLERANCE]
            if fractions.size:
                raise NotCountsError(
                    f"{path} has values such as {fractions[0]:.4f}, so it is normalized or logged. Copy number needs "
                    'raw counts: give the Space Ranger output, or an h5ad with them in layers["counts"].'
                )
        counts[start : start + BLOCK] = block
    return counts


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
    counts = read_counts(group["data"], path)
    indices = np.empty(n_values, np.int32)
    for start in range(0, n_values, BLOCK):
        block = stored[start : start + BLOCK]
        if block.min() < 0 or block.max() >= shape[1]:
            raise ValueError("an index points outside the matrix")
        indices[start : start + BLOCK] = block
    return sp.csr_matrix((counts, indices, pointers.astype(np.int32)), shape=shape)


def tabulate_features(ids: Any, names: Any, *, genomes: Any = "", kinds: Any = "Gene Expression") -> pd.DataFrame:
    """Build `Section.features`. Antibodies, peaks and a probe set's deprecated probes are not usable."""
    features = pd.DataFrame({"id": ids, "name": names, "genome": genomes, "kind": kinds}, dtype=object)
    deprecated = ["DEPRECATED_" in text for text in features["id"] + features["name"]]
    features["usable"] = (features.pop("kind") == "Gene Expression") & ~np.array(deprecated, bool)
    return features
