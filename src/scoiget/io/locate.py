"""Finds the matrix and its companions in whatever folder the user points at."""

import logging
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from scoiget.errors import InputError
from scoiget.io.archive import unpack
from scoiget.io.count_table import is_wide
from scoiget.io.section import FORMS

logger = logging.getLogger(__name__)

DEFAULT_BIN_UM = 8
MAX_DEPTH = 6  # down to wrapper/sample/outs/binned_outputs/square_008um/filtered_feature_bc_matrix
SKIPPED = re.compile(r"\.|__MACOSX$|analysis$|deconvolution$|SPATIAL_RNA_COUNTER_CS$")
ARCHIVE = r"\.(?:tar|tar\.gz|tgz|tar\.bz2|tar\.xz|zip)"
MATRIX_NAME = r"(?:filtered_|raw_)?(?:feature|gene)_(?:bc|cell)_matri(?:x|ces)(?:_h5)?"
# What may hold the counts. A later pattern counts only where no file has an earlier one.
CANDIDATES = (
    rf".*{MATRIX_NAME}\.h5|.*matrix\.mtx(?:\.gz)?|.*(?:_matrix|binned_outputs|segmented_outputs){ARCHIVE}",
    r".*\.(?:h5ad|zarr)",
    r"(?!.*(?:molecule_info|feature_slice|probe_bc_matrix)).*\.h5",
    rf"(?!.*(?:spatial|analysis)\.).*{ARCHIVE}",
)
TABLE = r"\.(?:tsv|csv|txt|tab|matrix)(?:\.gz)?"
POSITIONS = r"(?:tissue_positions(?:_list)?|selection)\.(?:parquet|csv|tsv|txt)"


def is_zarr(path: Path) -> bool:
    return (path / ".zgroup").is_file() or (path / "zarr.json").is_file()


def name_section(path: Path) -> str:
    """The default name: the file's stem without Space Ranger's part, else the folder above `outs`."""
    standard = rf"[_.-]?(?:{MATRIX_NAME}|matrix|outs|binned_outputs|segmented_outputs|square_\d+um)$"
    parts = Path(os.path.abspath(path)).parts[1:]  # noqa: PTH100 (a link keeps the name that the user gave it)
    if parts[-2:-1] == ("tables",) and is_zarr(path):
        parts = parts[:-2]
    for part in reversed(parts):
        stem = re.sub(rf"(?:\.(?:h5ad|h5|zarr|dat|mtx|mtx\.gz)|{TABLE})?(?:{ARCHIVE})?$", "", part, flags=re.IGNORECASE)
        if name := re.sub(standard, "", stem):
            return name
    return "section"


def find_matrix(folder: Path, hd_bin: str | None) -> Path:
    """Choose the one matrix, archive or zarr table under a folder: filtered before raw, and HDF5 before text."""
    files = list(_walk(folder))
    tiers = (
        [path for path in files if re.fullmatch(pattern, path.name) or (is_zarr(path) and "zarr" in pattern)]
        for pattern in CANDIDATES
    )
    found = next(filter(None, tiers), None) or [p for p in files if re.search(f"{TABLE}$", p.name) and is_wide(p)]
    if not found:
        raise InputError(
            f"{folder} holds no count matrix; it has {', '.join(path.name for path in files[:6]) or 'no file'}. "
            f"Give {FORMS}."
        )
    runs: dict[Path, list[Path]] = {}
    for path in found:
        runs.setdefault(_find_run(path), []).append(path)
    found = [path for paths in runs.values() for path in _choose_bin(paths, hd_bin, folder)]
    best: dict[tuple[Path, str], Path] = {}
    for path in sorted(found, key=lambda path: (is_raw(path), path.suffix != ".h5", path)):
        best.setdefault(_find_home(path), path)
    if len(best) > 1:
        listed = ", ".join(str(path.relative_to(folder)) for path in sorted(best.values())[:6])
        raise InputError(f"{folder} holds {len(best)} count matrices: {listed}. Give each as an input of its own.")
    return next(iter(best.values()))


def is_raw(matrix: Path) -> bool:
    return bool(re.search(r"raw_(?:feature|gene)_", "/".join(matrix.parts[-2:])))


def find_raw(matrix: Path) -> Path | None:
    """The raw matrix that Space Ranger writes beside a filtered one, in either format."""
    home, _ = _find_home(matrix)
    name = matrix.relative_to(home).parts[0].removesuffix(".h5")
    raw = home / name.replace("filtered_feature", "raw_feature")
    forms = [home / f"{raw.name}.h5", raw / "matrix.mtx.gz", raw / "matrix.mtx"]
    return next((path for path in forms if raw.name != name and path.is_file()), None)


def find_companion(matrix: Path, pattern: str, *, folders: list[Path]) -> Path | None:
    """Find a file such as the positions by the end of its name; among several sections' files, by its prefix."""
    home, prefix = _find_home(matrix)
    found: dict[str, Path] = {}
    for folder in folders:
        for path in sorted(folder.iterdir()):
            if (match := re.fullmatch(rf"((?!\.).*?|){pattern}(?:\.gz)?", path.name)) and path.is_file():
                found.setdefault(_trim(match[1]), path)
    # A loose table may lie among any other files.
    if prefix in found or not found or re.search(f"{TABLE}$", matrix.name):
        return found.get(prefix)
    # Visium sections share barcodes, so another section's positions would fit and be wrong.
    others = _list_prefixes(home) - {prefix}
    if "" in found and (others <= {""} or found[""].parent not in (home, home / "spatial")):
        return found[""]
    return next(iter(found.values())) if len(found) == 1 and not others else None


def list_spatial_folders(matrix: Path, scratch: Path) -> list[Path]:
    """Where a matrix's positions and images may be, nearest first. A packed `spatial` folder is unpacked."""
    home, prefix = _find_home(matrix)
    folders = [path for path in sorted(home.glob("*spatial")) if _trim(path.name.removesuffix("spatial")) == prefix]
    if packed := find_companion(matrix, f"spatial{ARCHIVE}", folders=[] if folders else [home]):
        root = unpack(packed, scratch)
        folders += [root, *sorted(root.rglob("*spatial"))]
    return [folder for folder in dict.fromkeys([*folders, home / "spatial", home]) if folder.is_dir()]


def _walk(folder: Path, depth: int = 1) -> Iterator[Path]:
    """Yield files, and AnnData stores as if they were files."""
    if is_zarr(folder):
        tables = [folder, *folder.glob("tables/*"), *folder.glob("table/*"), *folder.glob("*")]
        yield from sorted({table for table in tables if is_zarr(table / "obs") and is_zarr(table)})
        return
    for path in sorted(folder.iterdir()):
        if SKIPPED.match(path.name):
            continue
        if not path.is_dir():
            yield path
        elif depth < MAX_DEPTH:
            yield from _walk(path, depth + 1)


def _trim(prefix: str) -> str:
    return prefix.rstrip("_.- ")


def _find_home(matrix: Path) -> tuple[Path, str]:
    """The folder that a matrix's `spatial` folder lies in, and the sample prefix on its file names."""
    if ".mtx" in matrix.name and re.fullmatch(f".*{MATRIX_NAME}", matrix.parent.name):
        matrix = matrix.parent
    match = re.match(
        rf"(.*?)(?:{MATRIX_NAME}|matrix\.mtx|binned_outputs|segmented_outputs|\.h5$|{TABLE}$)", matrix.name
    )
    return matrix.parent, _trim(match[1]) if match else matrix.name


def _find_run(matrix: Path) -> Path:
    """The folder that holds all bin sizes of one slide."""
    folder, _ = _find_home(matrix)
    while re.search(r"(?:square_\d+um|binned_outputs|segmented_outputs)$", folder.name):
        folder = folder.parent
    return folder


def _list_prefixes(folder: Path) -> set[str]:
    """The sample prefixes of the matrices that lie directly in a folder."""
    pattern = re.compile(f".*{MATRIX_NAME}|{CANDIDATES[0]}")
    return {_find_home(path)[1] for path in folder.glob("[!.]*") if pattern.fullmatch(path.name)}


def _name_bin(path: Path) -> str | None:
    """The `--hd-bin` that a path stands for, by the nearest of its parts that says."""
    for part in reversed(path.parts[-3:]):
        if match := re.search(r"square_0*(\d+)um", part):
            return match[1]
        if re.search(r"segmented_outputs|feature_cell_matrix|cell_segmentations", part):
            return "cells"
        if re.search(rf"binned_outputs{ARCHIVE}$", part):
            return "packed"
    return None


def _choose_bin(paths: list[Path], hd_bin: str | None, folder: Path) -> list[Path]:
    present = {size for size in map(_name_bin, paths) if size}
    if not present:
        return paths
    sizes = sorted(int(size) for size in present if size.isdecimal())
    if hd_bin in present:
        chosen = hd_bin
    elif "packed" in present and hd_bin != "cells":
        chosen = "packed"
    elif hd_bin not in (None, str(DEFAULT_BIN_UM)):
        choices = ", ".join([*map(str, sizes), *(present & {"cells"})]) or "2, 8 or 16"
        raise InputError(f"{folder} has no output for --hd-bin {hd_bin}. Choose from: {choices}.")
    else:
        chosen = str(min(sizes, key=lambda size: abs(math.log(size / DEFAULT_BIN_UM)), default="cells"))
        if len(present) > 1 and chosen != str(DEFAULT_BIN_UM):
            logger.info("There are no bins of %d um; using those of %s um", DEFAULT_BIN_UM, chosen)
    return [path for path in paths if _name_bin(path) == chosen]
