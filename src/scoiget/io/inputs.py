"""Opens one input, whatever its form: a Space Ranger folder, a matrix, an h5ad, a SpatialData store or an archive."""

import json
import re
import tempfile
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from PIL import Image

from scoiget.errors import InputError
from scoiget.io.archive import is_archive, unpack
from scoiget.io.barcodes import HD_BIN, HD_CELL, VISIUM, extract_numbers, match_barcodes
from scoiget.io.h5ad import read_h5ad, read_zarr
from scoiget.io.image import RESOLUTIONS, make_picture
from scoiget.io.locate import POSITIONS, find_companion, find_matrix, find_raw, is_raw, list_spatial_folders
from scoiget.io.positions import read_positions
from scoiget.io.section import DAMAGE, Section, reading
from scoiget.io.tables import open_bytes, open_text
from scoiget.io.tenx import read_tenx_h5, read_tenx_mtx

MAX_NESTING = 3  # an archive of a download that is itself made of archives


def read_section(path: Path, *, hd_bin: str | None = None, positions: Path | None = None) -> Section:
    """Read the counts at a path, with the positions and image that belong to them."""
    for given in filter(None, (path, positions)):
        if not (given.is_file() or given.is_dir()):
            raise InputError(f"{given} does not exist. Check the path.")
    unpacked: dict[Path, Path] = {}

    def name_for_user(text: str) -> str:
        for folder, archive in reversed(unpacked.items()):
            text = text.replace(str(folder), str(archive))
        return text

    with tempfile.TemporaryDirectory(prefix="scoiget-") as scratch:
        try:
            with reading(path, "a section"):
                matrix = _descend(path, hd_bin, Path(scratch), unpacked)
                section, standalone = _read_matrix(matrix)
                if not len(section.barcodes):
                    raise InputError(f"{matrix} has no spots. Check that Space Ranger found tissue.")
                # A matrix that is linked to, or was packed alone, has its `spatial` folder beside the original.
                places = [matrix, *(archive for archive in unpacked.values() if "_matrix." in archive.name)]
                beside = [] if standalone else [form for p in places for form in (p.absolute(), p.resolve())]
                _add_positions(section, positions, beside, Path(scratch))
                if not standalone and section.xy is not None:
                    _add_off_tissue(section)
        except InputError as error:
            raise InputError(name_for_user(str(error))) from error.__cause__
    section.path = Path(name_for_user(str(section.path)))
    return section


def _descend(path: Path, hd_bin: str | None, scratch: Path, unpacked: dict[Path, Path]) -> Path:
    """Follow folders and archives down to a matrix, noting which archive each unpacked folder came from."""
    while True:
        path = find_matrix(path, hd_bin) if path.is_dir() else path
        if path.is_dir() or ".mtx" in path.name or not is_archive(path):
            return path
        with open_bytes(path) as stream:
            if stream.read(4) == b"\x89HDF":
                raise InputError(f"{path} is a gzipped HDF5 file. Unpack it with gunzip first.")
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
        raise InputError(
            f"{path} is {'not a count matrix' if path.stat().st_size else 'empty'}. Give a Space Ranger folder, "
            "its filtered_feature_bc_matrix.h5, a tar or zip archive of it, or an h5ad file."
        )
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


def _add_positions(section: Section, positions: Path | None, matrices: list[Path], scratch: Path) -> None:
    first = section.barcodes[0].as_py()
    pattern = r"cell_segmentations\.geojson" if re.match(HD_CELL, first) else POSITIONS
    for matrix in dict.fromkeys(matrices):
        folders = list_spatial_folders(matrix, scratch)
        found = find_companion(matrix, pattern, folders=folders)
        if found and not positions:
            positions = found
        if found and found.samefile(positions or found):
            _add_image(section, matrix, folders)
            break
    if positions is not None:
        # A raw matrix has barcodes that were never placed, and a cropped slide has cells that lost their outline.
        complete = not (is_raw(section.path) or re.match(HD_CELL, first))
        section.xy, section.in_tissue = read_positions(positions, section.barcodes, complete=complete)
        if unplaced := np.isnan(section.xy[:, 0]).sum():
            section.warnings.append(
                f"{positions.name} has no position for {unplaced:,} of {len(section.xy):,} barcodes, left out."
            )
        elif "filtered_" in "/".join(section.path.parts[-2:]) and section.in_tissue.mean() < 0.99:
            section.warnings.append(
                f"{positions.name} puts {(~section.in_tissue).sum():,} spots of the filtered matrix off the tissue, "
                "and they were left out. Check that it belongs to this section."
            )
        if matrices and not re.match(f"{HD_BIN}|{HD_CELL}", first):
            _split_aggregate(section)
    elif section.xy is None and re.match(HD_BIN, first):
        grid = extract_numbers(section.barcodes, HD_BIN, "um", "col", "row").astype(np.float64)
        section.xy = np.where(grid[:, :1] > 0, grid[:, :1] * grid[:, 1:], np.nan)
        section.images.clear()
        section.warnings.append(f"{section.path.name} has no positions, so they were taken from its barcodes, in um.")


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


def _split_aggregate(section: Section) -> None:
    """`spaceranger aggr` joins sections in one matrix, and numbers them at the end of the barcodes."""
    numbers = extract_numbers(section.barcodes, r"^[ACGT]+-(?P<library>\d{1,4})$", "library")[:, 0]
    if 0 < numbers.min() < numbers.max():
        section.labels = pd.DataFrame({"sample": pd.Categorical(numbers)})


def _add_image(section: Section, matrix: Path, folders: list[Path]) -> None:
    scalefactors = find_companion(matrix, r"scalefactors_json\.json", folders=folders)
    # Visium HD's bin folders hold only links to the images in outs/spatial.
    outs = [parent.parent for parent in matrix.parents[:3] if parent.name in ("binned_outputs", "segmented_outputs")]
    folders = [*folders, *(folder / "spatial" for folder in outs if (folder / "spatial").is_dir())]
    for resolution in RESOLUTIONS:
        path = find_companion(matrix, rf"tissue_{resolution}_image\.(?:png|jpg)", folders=folders)
        if path is None or scalefactors is None:
            continue
        try:
            with open_text(scalefactors) as text, open_bytes(path) as stream:
                image = Image.open(stream, formats=["PNG", "JPEG"])
                section.images[""] = make_picture(image, json.load(text), resolution)
            return
        except (*DAMAGE, SyntaxError, Image.DecompressionBombError):
            section.warnings.append(f"{path.name} or its scale factor cannot be read, and was not used.")
