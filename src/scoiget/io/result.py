"""The h5ad that passes between stages, and ends as scoiget.h5ad."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anndata
import h5py
from anndata import AnnData
from anndata.experimental import write_dispatched
from scipy import sparse

from scoiget.errors import InputError
from scoiget.io.hdf5 import create_hdf5
from scoiget.io.output import PathLike, write_file
from scoiget.result import FORMAT_VERSION, VERSION_PATH, restore

GZIP = {"compression": "gzip", "compression_opts": 1, "shuffle": True}  # smaller than LZF, and every reader has it


def write_result(adata: AnnData, path: PathLike, *, compress: bool = False) -> None:
    """Write the file whole or not at all. `compress` packs its sparse matrices."""

    def write(write_element: Callable, group: h5py.Group, key: str, element: Any, **context: Any) -> None:
        packed = compress and sparse.issparse(element)
        write_element(group, key, element, dataset_kwargs=GZIP if packed else {})

    with write_file(path) as aside, create_hdf5(aside) as file:
        write_dispatched(file, "/", adata, callback=write)
        if adata.raw is None:
            del file["raw"]  # written as a null, which older readers refuse


def read_result(path: PathLike | AnnData) -> AnnData:
    """Read what a stage wrote, given the file, the result folder that holds scoiget.h5ad, or what anndata read."""
    if isinstance(path, AnnData):
        if "scoiget" not in path.uns:
            raise InputError("This AnnData was not written by scoiget. Start with `run` or `prepare`.")
        restore(path)
        return path
    path = locate_result(path)
    try:
        if not h5py.is_hdf5(path):
            raise InputError(f"{path} is not an h5ad file. Give the file that `scoiget run` or the last stage wrote.")
        with h5py.File(path) as file:
            _check_format(file, path)
        adata = anndata.read_h5ad(path)
    except (OSError, KeyError, RuntimeError) as error:
        raise InputError(f"{path} is damaged ({error}). Copy it again, or repeat the stage that wrote it.") from error
    restore(adata)
    return adata


def locate_result(path: PathLike) -> Path:
    """The h5ad that a path stands for: itself, or scoiget.h5ad in a result folder."""
    path = Path(path) / "scoiget.h5ad" if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give the file that `scoiget run` or the previous stage wrote.")
    return path


def _check_format(file: h5py.File, path: Path) -> None:
    if VERSION_PATH not in file:
        raise InputError(f"{path} was not written by scoiget. Start with `scoiget run` or `scoiget prepare`.")
    found = int(file[VERSION_PATH][()])
    if found > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {found}, and this scoiget reads up to {FORMAT_VERSION}. Upgrade scoiget."
        )
