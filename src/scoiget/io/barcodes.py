"""Barcodes as Arrow arrays: a slide has millions, too many for Python's strings and dictionaries."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

HD_BIN = r"s_(?P<um>\d{3})um_(?P<row>\d+)_(?P<col>\d+)"
HD_CELL = r"cellid_(?P<id>\d+)"
VISIUM = r"[ACGT]{16}"
AMID_TEXT = rf"(?:^|[^ACGT])(?P<bases>{VISIUM})(?:$|[^ACGT])"  # the ST arrays' barcodes are longer
MAX_SHARED_HALVES = 1 / 6000  # of all pairs: 1 in 40,000 or fewer on slides, 1 in 3,000 or more for Chromium


def to_barcodes(names: Any) -> pa.Array:
    """Convert text, bytes or numbers to one Arrow array of text."""
    array = names if isinstance(names, pa.ChunkedArray) else pa.array(names)
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    return array.cast(pa.string()).fill_null("")


def match_barcodes(wanted: pa.Array, offered: pa.Array) -> np.ndarray:
    """Return each wanted barcode's first row in `offered`, or -1.

    Other spellings are used only if they match more: R's `.1` for `-1` and `X10x13` for `10x13`, no `-1`, lower case,
    and the prefix or suffix that Seurat gives to all barcodes of a section, where the other list has none.
    """

    def find(ours: pa.Array, theirs: pa.Array) -> np.ndarray:
        return pc.index_in(ours, value_set=theirs).fill_null(-1).to_numpy()

    def simplify(names: pa.Array) -> pa.Array:
        names = pc.replace_substring(pc.utf8_upper(names), ".", "-")
        return pc.replace_substring_regex(names, r"^X(\d)|-1$", r"\1")

    def strip(names: pa.Array) -> pa.Array:
        stripped = pc.replace_substring_regex(names, rf"^(?:.*[_:-])?({VISIUM})(?:-1)?(?:_.*)?$", r"\1")
        return stripped if pc.count_distinct(stripped) == pc.count_distinct(names) else names

    rows = find(wanted, offered)
    if (rows >= 0).sum() >= min(len(wanted), len(offered)):
        return rows
    ours, theirs = simplify(wanted), simplify(offered)
    loose = find(ours, theirs)
    if (loose < 0).all():
        loose = np.maximum(find(strip(ours), theirs), find(ours, strip(theirs)))
    return np.where(rows >= 0, rows, loose)


def find_rises(barcodes: pa.Array) -> np.ndarray:
    """Flag each barcode but the last that sorts before the next. Where all do, they are sorted and none repeats."""
    return pc.less(barcodes[:-1], barcodes[1:]).to_numpy(zero_copy_only=False)


def extract_numbers(barcodes: pa.Array, pattern: str, *fields: str) -> np.ndarray:
    """Return the numbers that a pattern's named groups find in each barcode, as columns; -1 where it finds none."""
    found = pc.extract_regex(barcodes, pattern)
    return np.column_stack([pc.struct_field(found, name).cast(pa.int64()).fill_null(-1) for name in fields])


def are_visium(barcodes: pa.Array) -> bool:
    """Tell a Visium slide's barcodes from Chromium's, which have 16 bases too.

    A slide's never repeat a base four times, have 4 to 12 of G and C, and seldom share their second half. Chromium's
    have 5 to 11, and are pieced together from a few thousand halves.
    """
    found = pc.extract_regex(barcodes[:100_000], AMID_TEXT)
    bases = pc.unique(pc.struct_field(found, "bases")).to_pandas()
    if found.null_count or bases.str.contains("AAAA|CCCC|GGGG|TTTT").any():
        return False
    times = bases.str[8:].value_counts()
    sharing = (times * (times - 1)).sum() / max(len(bases) * (len(bases) - 1), 1)
    return bool(bases.str.count("[GC]").isin([4, 12]).any() and sharing < MAX_SHARED_HALVES)


def name_platform(barcode: str, *, positioned: bool) -> tuple[str, float]:
    """Tell the platform, and the bin size in um (else NaN), from one barcode of a section."""
    if not positioned:
        return "cells", np.nan
    if match := re.search(HD_BIN, barcode):
        return "hd_bins", float(match["um"])
    if re.search(HD_CELL, barcode):
        return "hd_cells", np.nan
    return "visium" if re.search(AMID_TEXT, barcode) else "spots", np.nan
