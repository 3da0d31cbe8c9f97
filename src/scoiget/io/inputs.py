"""Opens one input, whatever its form: a Space Ranger folder, a matrix, a table, an AnnData or an archive."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData

from scoiget.errors import InputError
from scoiget.io.archive import is_archive, unpack
from scoiget.io.barcodes import VISIUM, match_barcodes
from scoiget.io.count_table import read_count_table
from scoiget.io.foreign import refuse_foreign
from scoiget.io.h5ad import IN_MEMORY, read_anndata, read_h5ad, read_zarr
from scoiget.io.locate import find_matrix, find_raw
from scoiget.io.section import FORMS, Section, reading
from scoiget.io.spatial import add_positions
from scoiget.io.tables import open_bytes
from scoiget.io.tenx import read_tenx_h5, read_tenx_mtx

MAX_NESTING = 3  # an archive of a download that is itself made of archives


def read_section(source: Path | AnnData, *, hd_bin: str | None = None, positions: Path | None = None) -> Section:
    """Read the counts of an input, with the positions and image that belong to them.

    `positions` is their file, or Space Ranger's `spatial` folder, packed or not.
    """
    for given in (source, positions):
        if isinstance(given, Path) and not (given.is_file() or given.is_dir()):
            raise InputError(f"{given} does not exist. Check the path.")
    unpacked: dict[Path, Path] = {}

    def name_for_user(text: str) -> str:
        for folder, archive in reversed(unpacked.items()):
            text = text.replace(str(folder), str(archive))
        return text

    with tempfile.TemporaryDirectory(prefix="scoiget-") as folder:
        try:
            with reading(source if isinstance(source, Path) else IN_MEMORY, "a section"):
                section = _open(source, hd_bin, positions, Path(folder), unpacked)
        except InputError as error:
            raise InputError(name_for_user(str(error))) from error.__cause__
    section.path = Path(name_for_user(str(section.path)))
    return section


def _open(
    source: Path | AnnData, hd_bin: str | None, positions: Path | None, scratch: Path, unpacked: dict[Path, Path]
) -> Section:
    if isinstance(source, Path):
        section, standalone = _read_matrix(_descend(source, hd_bin, scratch, unpacked))
    else:
        section, standalone = read_anndata(source), True
    if not len(section.barcodes):
        raise InputError(f"{section.path} has no spots. Check that Space Ranger found tissue.")
    # A matrix that is linked to, or was packed alone, has its `spatial` folder beside the original.
    places = [section.path, *(archive for archive in unpacked.values() if "_matrix." in archive.name)]
    beside = [] if standalone else [form for p in places for form in (p.absolute(), p.resolve())]
    if positions is not None and positions.is_file():
        with reading(positions, "a file of positions"):
            if is_archive(positions):
                unpacked[folder := unpack(positions, scratch)] = positions
                positions = folder
    add_positions(section, positions, beside, scratch)
    if not standalone and section.xy is not None:
        _add_off_tissue(section)
    return section


def _descend(path: Path, hd_bin: str | None, scratch: Path, unpacked: dict[Path, Path]) -> Path:
    """Follow folders and archives down to a matrix, noting which archive each unpacked folder came from."""
    while True:
        path = find_matrix(path, hd_bin) if path.is_dir() else path
        if path.is_dir() or ".mtx" in path.name:
            return path
        with reading(path, "a section"):
            refuse_foreign(path)
            if not is_archive(path):
                return path
        if len(unpacked) == MAX_NESTING:
            raise InputError(f"{path} lies in {MAX_NESTING} archives, one inside the other. Unpack them first.")
        folder = unpack(path, scratch)
        unpacked[folder] = path
        path = folder


def _read_matrix(path: Path) -> tuple[Section, bool]:
    """Read a matrix by its content, and say whether it is an AnnData, which brings its own positions."""
    if path.is_dir():
        return read_zarr(path), True
    if ".mtx" in path.name:
        return read_tenx_mtx(path), False
    if not h5py.is_hdf5(path):
        with open_bytes(path) as stream:
            if b"\0" in (start := stream.read(1024)) and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
                raise InputError(f"{path} is of an unknown kind: it starts with {start[:8]!r}. Give {FORMS}.")
        return read_count_table(path), False
    with reading(path, "an HDF5 file"), h5py.File(path) as file:
        # On a shared server, such a link would let an upload read other people's files.
        names: list[str] = []
        file.visit_links(names.append)
        if outside := next((name for name in names if _leads_outside(file, name)), None):
            raise InputError(f"{path} takes {outside} from another file. Save a copy that holds all its data.")
        is_anndata = "obs" in file
    return (read_h5ad if is_anndata else read_tenx_h5)(path), is_anndata


def _leads_outside(file: h5py.File, name: str) -> bool:
    link = file.get(name, getlink=True)
    if not isinstance(link, h5py.HardLink):
        return isinstance(link, h5py.ExternalLink)
    item = file[name]
    return isinstance(item, h5py.Dataset) and bool(item.external or item.is_virtual)


def _add_off_tissue(section: Section) -> None:
    """Take the counts off the tissue from the raw matrix, if it lies beside a Visium section's filtered one."""
    raw_path = find_raw(section.path) if re.match(VISIUM, section.barcodes[0].as_py()) else None
    if raw_path is None:
        return
    with suppress(InputError):  # it was not asked for, so its faults stop nothing
        raw, _ = _read_matrix(raw_path)
        off = match_barcodes(raw.barcodes, section.barcodes) < 0
        if off.any() and (~off).sum() == len(section.barcodes):
            means = pd.Series(np.ravel(raw.counts[off].sum(axis=0)) / off.sum()).groupby(raw.features["id"]).mean()
            section.off_tissue_means = means.reindex(section.features["id"], fill_value=0).to_numpy()
