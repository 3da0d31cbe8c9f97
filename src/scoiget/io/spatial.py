"""Gives a matrix its positions and image: from the files that were named or lie beside it, or from its barcodes."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from scoiget.errors import InputError
from scoiget.io.barcodes import HD_BIN, HD_CELL, are_visium, extract_numbers
from scoiget.io.image import RESOLUTIONS, make_picture
from scoiget.io.locate import POSITIONS, find_companion, is_raw, list_spatial_folders
from scoiget.io.places import parse_places
from scoiget.io.positions import read_positions
from scoiget.io.section import DAMAGE, UNEXPECTED, Section
from scoiget.io.tables import open_bytes, open_text

DOUBTED_OFF_SHARE, MAX_OFF_SHARE = 0.01, 0.1  # of a filtered matrix; slides share their barcodes, so any positions fit
SCALEFACTORS = r"scalefactors_json\.json"


def add_positions(section: Section, positions: Path | None, matrices: list[Path], scratch: Path) -> None:
    """Use `positions`, a file or a folder; else look beside each of `matrices`, the places where the counts lie."""
    first = section.barcodes[0].as_py()
    pattern = r"cell_segmentations\.geojson" if re.match(HD_CELL, first) else POSITIONS
    if positions is not None and positions.is_dir():
        positions = _find_in_folder(positions, pattern)
    for matrix in dict.fromkeys(matrices):
        folders = list_spatial_folders(matrix, scratch)
        found = find_companion(matrix, pattern, folders=folders)
        section.from_tissue |= find_companion(matrix, SCALEFACTORS, folders=folders) is not None
        if found and found.samefile(positions or found):
            positions = positions or found
            _add_image(section, matrix, folders)
            break
    else:
        if positions is not None and (named := re.fullmatch(rf"(.*?){pattern}(?:\.gz)?", positions.name)):
            # The image has the prefix of the positions, as it would have a matrix's.
            _add_image(section, positions.with_name(f"{named[1]}matrix.mtx"), [positions.parent])
    if positions is not None:
        _read_file(section, positions)
        if matrices and not re.match(f"{HD_BIN}|{HD_CELL}", first):
            _split_aggregate(section)
    elif section.xy is None:
        _place_by_name(section)


def _find_in_folder(folder: Path, pattern: str) -> Path:
    found = [path for path in sorted(folder.rglob("[!.]*")) if re.search(rf"{pattern}(?:\.gz)?$", path.name)]
    # Some releases write the same positions under the old name and the new.
    if len({(path.parent, re.split(pattern, path.name)[0]) for path in found}) != 1:
        raise InputError(
            f"{folder} holds {len(found) or 'no'} files of positions. As --positions, give one section's spatial "
            "folder or its file tissue_positions."
        )
    return found[0]


def _read_file(section: Section, positions: Path) -> None:
    # A raw matrix has barcodes that were never placed, and a cropped slide has cells that lost their outline.
    complete = not (is_raw(section.path) or re.match(HD_CELL, section.barcodes[0].as_py()))
    section.xy, in_tissue = read_positions(positions, section.barcodes, complete=complete)
    section.in_tissue = in_tissue if section.in_tissue is None else in_tissue & section.in_tissue
    if unplaced := np.isnan(section.xy[:, 0]).sum():
        section.warnings.append(
            f"{positions.name} has no position for {unplaced:,} of {len(section.xy):,} barcodes, left out."
        )
    elif "filtered_" in "/".join(section.path.parts[-2:]) and (off := (~in_tissue).mean()) > DOUBTED_OFF_SHARE:
        found = f"{positions.name} puts {(~in_tissue).sum():,} spots of the filtered matrix off the tissue"
        if off > MAX_OFF_SHARE:
            raise InputError(f"{found}, so it seems to be another section's. Give this one's as --positions.")
        section.warnings.append(f"{found}, and they were left out. Check that it belongs to this section.")


def _place_by_name(section: Section) -> None:
    """HD bins and the spots of ST arrays are named for their place. Other spatial data is not run without it."""
    first = section.barcodes[0].as_py()
    if re.search(HD_BIN, first):
        grid = extract_numbers(section.barcodes, HD_BIN, "um", "col", "row").astype(np.float64)
        section.xy = np.where(grid[:, :1] > 0, grid[:, :1] * grid[:, 1:], np.nan)
        section.warnings.append(f"{section.path.name} has no positions, so they were taken from its barcodes, in um.")
    else:
        section.xy = parse_places(section.barcodes)
    section.images.clear()
    is_cells = re.search(HD_CELL, first)
    if section.xy is None and (is_cells or section.from_tissue or are_visium(section.barcodes)):
        raise InputError(
            f"{section.path} is a tissue section, but has no positions. Give its file "
            f"{'cell_segmentations.geojson' if is_cells else 'tissue_positions, or its spatial folder,'} as "
            "--positions. A table of barcode, x and y works too."
        )


def _split_aggregate(section: Section) -> None:
    """`spaceranger aggr` joins sections in one matrix, and numbers them at the end of the barcodes."""
    numbers = extract_numbers(section.barcodes, r"^[ACGT]+-(?P<library>\d{1,4})$", "library")[:, 0]
    if 0 < numbers.min() < numbers.max():
        section.labels = pd.DataFrame({"sample": pd.Categorical(numbers)})


def _add_image(section: Section, matrix: Path, folders: list[Path]) -> None:
    scalefactors = find_companion(matrix, SCALEFACTORS, folders=folders)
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
                section.images = {"": make_picture(image, json.load(text), resolution)}
            return
        except (*DAMAGE, *UNEXPECTED, SyntaxError, Image.DecompressionBombError):
            section.warnings.append(f"{path.name} or its scale factor cannot be read, and was not used.")
