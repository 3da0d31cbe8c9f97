"""The one writer of tables. Text stays text when a spreadsheet opens them."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from pandas.api.types import infer_dtype, is_float_dtype, is_numeric_dtype

from scoiget.memory import release_memory

SIGNIFICANT_DIGITS = 6
BARELY_NEGATIVE = -1e-6
ROWS_AT_ONCE = 100_000
FORMULA = r"(?s)^(\s*[=+\-@].|[\t\r])"  # what a spreadsheet would evaluate...
NUMBER = r"^[+-]\d+(\.\d+)?$"  # ...unless it is a plain signed number


def write_table(table: pd.DataFrame, path: Path, *, separator: str = "\t") -> None:
    """Write the columns, without the index, as UTF-8. Missing values are empty; formulas get a leading apostrophe."""
    if "seg.mean" in table:
        table = _mark_as_log2(table)
    header = io.StringIO()
    names = _defuse(pa.array(map(str, table.columns), pa.large_string())).to_pylist()
    csv.writer(header, delimiter=separator, lineterminator="\n").writerow(names)
    # Text is converted whole, since Arrow quotes all of it or none, and most tools that read these tables prefer none.
    columns = [column if is_numeric_dtype(column) else _convert_text(column) for _, column in table.items()]
    quoted = any(
        pc.any(pc.match_substring_regex(column.dictionary, f'["\r\n{separator}]')).as_py()
        for column in columns
        if isinstance(column, pa.Array)
    )
    style = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="needed" if quoted else "none"
    )
    release_memory(len(table))
    with path.open("wb") as file:
        file.write(header.getvalue().encode())
        for first in range(0, len(table), ROWS_AT_ONCE):
            block = [_take_rows(column, slice(first, first + ROWS_AT_ONCE)) for column in columns]
            pyarrow.csv.write_csv(pa.table(block, names=names), file, style)


def _mark_as_log2(segments: pd.DataFrame) -> pd.DataFrame:
    """IGV takes a file with no negative value for copies, and would show neutral as a deep loss."""
    log2 = segments["seg.mean"].to_numpy(float, copy=True)
    if (log2 == 0).any() and not (log2 < 0).any():
        log2[np.argmax(log2 == 0)] = BARELY_NEGATIVE
    return segments.assign(**{"seg.mean": log2})


def _convert_text(column: pd.Series) -> pa.DictionaryArray:
    if infer_dtype(column, skipna=False) == "string" and not column.hasnans:  # millions of barcodes, each once
        codes, labels = np.arange(len(column), dtype=np.int32), column
    else:
        codes, labels = pd.factorize(column)
        labels = labels.astype(str)
    text = _defuse(pa.array(labels.to_numpy(), pa.large_string()))
    return pa.DictionaryArray.from_arrays(codes.astype(np.min_scalar_type(-len(text) - 1)), text, mask=codes < 0)


def _take_rows(column: pd.Series | pa.DictionaryArray, rows: slice) -> pa.Array:
    if isinstance(column, pa.Array):
        return column[rows].dictionary_decode()
    values = column.iloc[rows]
    return pa.array(
        _round(values.to_numpy(float, na_value=np.nan)) if is_float_dtype(values) else values, from_pandas=True
    )


def _defuse(text: pa.Array) -> pa.Array:
    risky = pc.match_substring_regex(text, FORMULA)
    if not risky.true_count:
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def _round(values: np.ndarray) -> np.ndarray:
    """Round to significant digits, so that p-values survive, but never to the left of the point."""
    with np.errstate(all="ignore"):
        scale = 10 ** np.maximum(SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.abs(values))), 0)
        rounded = np.round(values * scale) / scale
    return np.where(np.isfinite(rounded), rounded, values) + 0.0  # adding zero turns -0 into 0
