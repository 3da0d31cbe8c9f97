"""What says where a spot lies: the usual pairs of columns, and names such as 10x13 on the older ST arrays."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scoiget.io.barcodes import match_barcodes, to_barcodes
from scoiget.io.tables import find_column, fold_name, parse_numbers

BARCODE = ("barcode", "barcodes", "spot", "spot_id", "cell", "cell_id")
GRID_COLUMNS = (("array_col", "array_row"), ("col", "row"))
# x and y, most exact first: Space Ranger's, Seurat's, the ST arrays', plain ones, and last the places on the grid.
COORDINATES = (
    ("pxl_col_in_fullres", "pxl_row_in_fullres"),
    ("imagecol", "imagerow"),
    ("image_col", "image_row"),
    *(
        (form.format("x"), form.format("y"))
        for word in ("pixel", "spatial", "centroid", "center", "coord", "pos", "position", "new")
        for form in (word + "_{}", "{}_" + word, "{}" + word)
    ),
    ("spatial_1", "spatial_2"),
    ("spatial1", "spatial2"),
    ("x", "y"),
    *GRID_COLUMNS,
)
COORDINATE_NAMES = frozenset(name for pair in COORDINATES for name in pair)
# R puts an X before a name that starts with a digit, and joined sections add a prefix or a suffix.
PLACE = r"^(?:.*[_:-])?X?(?P<x>\d+(?:\.\d+)?)x(?P<y>\d+(?:\.\d+)?)(?:[_:-].*)?$"


def find_coordinates(table: pd.DataFrame) -> list[str] | None:
    """The columns of x and y."""
    present = {fold_name(name): name for name in table.columns}
    return next(([present[x], present[y]] for x, y in COORDINATES if x in present and y in present), None)


def spread_grid(grid: np.ndarray) -> np.ndarray:
    """Turn columns and rows into positions. Visium's rows are staggered, and use every other column."""
    parity = grid.sum(axis=1) % 2
    return grid * [50, 50 * np.sqrt(3)] if len(np.unique(parity[np.isfinite(parity)])) == 1 else grid


def parse_places(names: pa.Array) -> np.ndarray | None:
    """The x and y in names such as 10x13; None unless all are such."""
    if not re.match(PLACE, names[0].as_py()) or (found := pc.extract_regex(names, PLACE)).null_count:
        return None
    return np.column_stack([pc.struct_field(found, axis).cast(pa.float64()) for axis in "xy"])


def name_rows(table: pd.DataFrame, barcodes: pa.Array) -> tuple[pd.Series, list[str]]:
    """Name the spot of each row of a `read_table`, and return the columns that say so.

    That is a column of barcodes, or else the first. The ST arrays' files have x and y instead, which may be adjusted
    by less than half a spot.
    """
    key = find_column(table, *BARCODE) or table.columns[0]
    places, (x, y) = parse_places(barcodes), (find_column(table, axis) for axis in "xy")
    if (
        places is None
        or x is None
        or y is None
        or (match_barcodes(to_barcodes(table[key]), barcodes) >= 0).mean() > 0.5
    ):
        return table[key], [key]

    def spell(xy: np.ndarray) -> list[str]:
        return [f"{x:.0f}x{y:.0f}" for x, y in xy]

    listed = spell(np.column_stack([parse_numbers(table, axis, allow_missing=True) for axis in (x, y)]))
    known = dict(zip(spell(places), barcodes.to_pylist(), strict=True))
    shared = len(known) < len(barcodes)  # by several sections, so a place names no spot
    return pd.Series([name if shared else known.get(name, name) for name in listed], table.index), [key, x, y]
