"""What every reader returns, and the checks and limits that they share."""

import errno
import lzma
import os
import tarfile
import zipfile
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
BLOCK = 1 << 22  # values handled at once, so that no temporary array is the size of the matrix

# What HDF5, zarr, Arrow, the unpackers and the JSON and Matrix Market parsers raise on damaged bytes.
DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    OverflowError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)
# What a reader meets in a sound file that lacks a part, or holds it in another form.
UNEXPECTED = (LookupError, TypeError, AttributeError)
FORMS = "a Space Ranger folder, its filtered_feature_bc_matrix.h5, an h5ad, a table of counts, or a tar or zip of one"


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
    from_tissue: bool = False  # the file says that it is spatial, whether or not it has positions
    whole: bool = False  # it is Space Ranger's own, so it lists every spot on the tissue
    variable_only: bool = False  # the file says that each of its genes was chosen as variable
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
    except UNEXPECTED as error:
        raise InputError(
            f"{path} is not laid out as {kind} usually is ({_describe(error)}). Save it again with a current release "
            "of the program that wrote it, or give that program's original output."
        ) from error
    except DAMAGE as error:
        if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EISDIR, errno.ENOSPC, errno.EDQUOT):
            raise InputError(f"Cannot read {path}: {os.strerror(error.errno)}.") from error
        raise InputError(f"{path} is damaged ({_describe(error)}). Copy or download it again.") from error


def _describe(error: Exception) -> str:
    return str(error).partition("\n")[0][:160]


def check_size(path: Path, *, spots: int = 0, features: int = 0, nonzeros: int = 0) -> None:
    """Refuse a matrix by its stated size, before any of it is read."""
    for found, limit, noun in [
        (spots, MAX_SPOTS, "spots"),
        (features, MAX_FEATURES, "features"),
        (nonzeros, MAX_NONZEROS, "nonzero counts"),
    ]:
        if found > limit:
            raise InputError(f"{path} has {found:,} {noun}, and the limit is {limit:,}. Give a filtered matrix.")


def tabulate_features(ids: Any, names: Any, *, genomes: Any = "", kinds: Any = "Gene Expression") -> pd.DataFrame:
    """Build `Section.features`. Antibodies, peaks and a probe set's deprecated probes are not usable."""
    features = pd.DataFrame({"id": ids, "name": names, "genome": genomes, "kind": kinds}, dtype=object)
    deprecated = ["DEPRECATED_" in text for text in features["id"] + features["name"]]
    features["usable"] = (features.pop("kind") == "Gene Expression") & ~np.array(deprecated, bool)
    return features
