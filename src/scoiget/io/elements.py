"""The parts of an AnnData, alike whether it is in HDF5, in zarr or in memory.

R's converters bend the format: SeuratDisk leaves out encodings and the links to a factor's levels, and HDF5 libraries
for R write a single text as an array or as bytes. So tables are read column by column, not by anndata.
"""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from anndata import AnnData, OldFormatWarning
from anndata.io import read_elem

from scoiget.errors import InputError
from scoiget.io.counts import read_compressed, read_values
from scoiget.io.section import BLOCK, DAMAGE, check_size

MAX_DENSE_VALUES = 10**10


def list_elements(adata: AnnData) -> dict[str, Any]:
    """An AnnData in memory under the paths that it would have in a file. Nothing is copied."""
    elements: dict[str, Any] = {}

    def add(path: str, value: Any) -> None:
        if value is not None:
            elements[path] = value
        if isinstance(value, dict):
            for name, part in value.items():
                add(f"{path}/{name}", part)

    for name in ("layers", "obsm", "uns"):
        add(name, {key: part for key, part in getattr(adata, name).items() if key is not None})  # layers[None] is X
    for name in ("X", "obs", "var"):
        add(name, getattr(adata, name))
    if adata.raw is not None:
        add("raw", {"X": adata.raw.X, "var": adata.raw.var})
    return elements


def read_element(element: Any) -> Any:
    if not _is_stored(element):
        return element
    if "_index" in element.attrs:
        return _read_frame(element)
    if hasattr(element, "asstr") and element.dtype.kind in "OS":
        return element.asstr("utf-8", "replace")[()]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", OldFormatWarning)
            return read_elem(element)
    except (MemoryError, *DAMAGE):
        raise
    except Exception as error:  # anndata's error for an unknown encoding is private, and derives from nothing else
        raise TypeError(error) from error


def get_shape(element: Any) -> tuple[int, ...]:
    """A matrix's shape; empty for the null that stands in for a missing one."""
    shape = (
        element.shape if hasattr(element, "shape") else element.attrs.get("shape", element.attrs.get("h5sparse_shape"))
    )
    return () if shape is None else tuple(map(int, shape))


def read_matrix(element: Any, path: Path) -> sp.csr_matrix:
    """Read a dense or sparse matrix as `read_values` does."""
    n_spots, n_features = get_shape(element)
    check_size(path, spots=n_spots, features=n_features)
    if not n_spots or not n_features:
        raise InputError(f"{path} is empty: it has {n_spots} spots and {n_features} genes.")
    if sp.issparse(element):
        rows = sp.csr_matrix(element)
        return read_compressed(vars(rows), rows.shape, path)
    if not hasattr(element, "shape"):
        (layout,) = _list_texts(element.attrs.get("encoding-type", element.attrs.get("h5sparse_format")))
        if layout not in ("csr_matrix", "csc_matrix", "csr", "csc"):
            raise TypeError(f"its matrix has the layout {layout!r}")
        if layout.startswith("csr"):
            return read_compressed(element, (n_spots, n_features), path)
        return read_compressed(element, (n_features, n_spots), path).T.tocsr()
    if n_spots * n_features > MAX_DENSE_VALUES:
        raise InputError(f"{path} has a dense matrix of more than {MAX_DENSE_VALUES:,} values. Save it as sparse.")
    step = BLOCK // n_features
    blocks = (np.asarray(element[start : start + step]) for start in range(0, n_spots, step))
    return sp.vstack([sp.csr_matrix(read_values(b.ravel(), path).reshape(b.shape)) for b in blocks], format="csr")


def _is_stored(element: Any) -> bool:
    return hasattr(element, "attrs") and not isinstance(element, pd.DataFrame)


def _list_texts(attribute: Any) -> list[str]:
    return [text.decode() if isinstance(text, bytes) else str(text) for text in np.ravel(attribute)]


def _read_frame(group: Any) -> pd.DataFrame:
    def read_column(name: str) -> Any:
        values = read_element(group[name])
        if f"__categories/{name}" not in group:
            return values
        # R's missing integer is the lowest there is.
        return pd.Categorical.from_codes(np.maximum(values, -1), read_element(group[f"__categories/{name}"]))

    (index,) = _list_texts(group.attrs["_index"])
    names = [name for name in _list_texts(group.attrs.get("column-order", [])) if name in group]
    rows, columns = pd.Index(read_column(index)), {name: read_column(name) for name in names}
    # SeuratDisk adds a list of another assay's genes, whatever its length.
    return pd.DataFrame(
        {name: values for name, values in columns.items() if np.shape(values) == rows.shape}, index=rows
    )
