"""Where the spots lie: Space Ranger's positions as CSV or Parquet, or the outlines of its cells."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from scoiget.errors import InputError
from scoiget.io.barcodes import HD_CELL, extract_numbers, find_rises, match_barcodes, to_barcodes
from scoiget.io.geojson import read_centroids
from scoiget.io.places import (
    BARCODE,
    COORDINATE_NAMES,
    GRID_COLUMNS,
    find_coordinates,
    name_rows,
    parse_places,
    spread_grid,
)
from scoiget.io.section import check_size, reading
from scoiget.io.tables import find_column, fold_name, open_bytes, parse_numbers, read_table

COLUMNS = ("barcode", "in_tissue", "array_row", "array_col", "pxl_row_in_fullres", "pxl_col_in_fullres")
IN_TISSUE = ("in_tissue", "tissue", "selected", "selection")  # Space Ranger's, Seurat's, the ST arrays'
IMAGES = (b"\x89PNG", b"\xff\xd8")
MAX_ABSENT_SHARE = 0.05
FLAGS = {"1": True, "1.0": True, "true": True, "yes": True, "0": False, "0.0": False, "false": False, "no": False}


def read_positions(path: Path, barcodes: pa.Array, *, complete: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Return the x and y of each barcode, and whether it lies on tissue. The format is told by content.

    Unless the file must be `complete`, a few barcodes may be absent from it: they get NaN, and lie off the tissue.
    """
    with reading(path, "a file of positions"):
        with open_bytes(path) as stream:
            start = stream.read(1024)
        if b"_scalef" in start or b"spot_diameter" in start or start.startswith(IMAGES):
            found = "an image" if start.startswith(IMAGES) else "Space Ranger's scale factors"
            raise InputError(f"{path} holds {found}, not positions. Give the file tissue_positions as --positions.")
        if start.lstrip(b"\xef\xbb\xbf \r\n\t")[:1] in (b"{", b"["):
            numbers, xy = read_centroids(path)
            rows = pd.Index(numbers).get_indexer(extract_numbers(barcodes, HD_CELL, "id")[:, 0])
            in_tissue = np.ones(len(xy), bool)
        else:
            listed, xy, in_tissue = _read_parquet(path) if start.startswith(b"PAR1") else _read_csv(path, barcodes)
            if not find_rises(listed).all() and pc.count_distinct(listed).as_py() < len(listed):
                repeated = listed[int(np.argmax(match_barcodes(listed, listed) != np.arange(len(listed))))]
                raise InputError(f"{path} repeats the barcode {repeated.as_py()!r}. Give each spot one position.")
            rows = match_barcodes(barcodes, listed)
    xy, in_tissue = np.vstack([xy, [np.nan, np.nan]]), np.append(in_tissue, False)  # for row -1
    missing = rows < 0
    # An ST array's matrix has every spot, and its spot file often only those under the tissue.
    selects = parse_places(barcodes) is not None and (~missing).sum() >= max(
        1, (1 - MAX_ABSENT_SHARE) * in_tissue.sum()
    )
    if selects or missing.mean() <= (0 if complete else MAX_ABSENT_SHARE):
        missing = (in_tissue & ~np.isfinite(xy).all(axis=1))[rows]
    if missing.any():
        raise InputError(
            f"{path} has no position for {missing.sum():,} of the matrix's {len(rows):,} barcodes, such as "
            f"{barcodes[int(missing.argmax())]}. Give the whole positions file of the same section and bin size."
        )
    return xy[rows], in_tissue[rows]


def _read_parquet(path: Path) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    with open_bytes(path) as stream:
        file = pq.ParquetFile(stream, page_checksum_verification=True)
        check_size(path, spots=file.metadata.num_rows)
        heading = pd.DataFrame(columns=file.schema_arrow.names)
        barcode, flag = find_column(heading, *BARCODE) or heading.columns[0], find_column(heading, *IN_TISSUE)
        x, y = _require_coordinates(heading, path)
        table = file.read([name for name in (barcode, x, y, flag) if name is not None], use_threads=False)
    xy = np.column_stack([table[x].to_numpy(), table[y].to_numpy()]).astype(np.float64, copy=False)
    in_tissue = np.ones(len(xy), bool) if flag is None else table[flag].to_numpy() != 0
    return to_barcodes(table[barcode]), xy, in_tissue


def _read_csv(path: Path, barcodes: pa.Array) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    table = read_table(path, names=COORDINATE_NAMES, header=False)
    first = table.iloc[0]
    if COORDINATE_NAMES.intersection(map(fold_name, first)):
        table = read_table(path, names=COORDINATE_NAMES)
    elif len(first) == len(COLUMNS) and first.iloc[1].lower() in FLAGS:
        table.columns = pd.Index(COLUMNS)
    else:
        table.columns = pd.Index(first)
    columns, flag = _require_coordinates(table, path), find_column(table, *IN_TISSUE)
    xy = np.column_stack([parse_numbers(table, name, allow_missing=True) for name in columns])
    xy = spread_grid(xy) if tuple(map(fold_name, columns)) in GRID_COLUMNS else xy
    listed = to_barcodes(name_rows(table, barcodes)[0])
    if flag is None:
        return listed, xy, np.ones(len(xy), bool)
    in_tissue = table[flag].str.lower().map(FLAGS)
    if in_tissue.isna().any():
        line = in_tissue.isna().idxmax()
        raise InputError(f"{path}, line {line}: {flag} is {table[flag][line]!r}. It must be 1 or 0.")
    return listed, xy, in_tissue.to_numpy(bool)


def _require_coordinates(table: pd.DataFrame, path: Path) -> list[str]:
    if not (columns := find_coordinates(table)):
        raise InputError(
            f"{path} does not hold positions: it starts with {', '.join(table.columns[:7])[:200]}. "
            f"It needs the columns {', '.join(COLUMNS)}; or barcode, x and y."
        )
    return columns
