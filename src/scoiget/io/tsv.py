"""The one writer of tables. Text stays text when a spreadsheet opens them."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

SIGNIFICANT_DIGITS = 6
BARELY_NEGATIVE = -1e-6
FORMULA = r"(?s)^(\s*[=+\-@].|[\t\r])"  # what a spreadsheet would evaluate...
NUMBER = r"^[+-]\d+(\.\d+)?$"  # ...unless it is a plain signed number


def write_table(table: pd.DataFrame, path: Path, *, separator: str = "\t") -> None:
    """Write the columns, without the index, as UTF-8. Missing values are empty; formulas get a leading apostrophe."""
    if "seg.mean" in table:
        table = _mark_as_log2(table)
    columns = [_convert(column) for _, column in table.items()]
    header = io.StringIO()
    names = _defuse(pa.array(map(str, table.columns), pa.large_string())).to_pylist()
    csv.writer(header, delimiter=separator, lineterminator="\n").writerow(names)
    # Arrow quotes all text or none, and most tools that read these tables prefer none.
    quoted = any(
        pc.any(pc.match_substring_regex(column, f'["\r\n{separator}]')).as_py()
        for column in columns
        if pa.types.is_large_string(column.type)
    )
    style = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="needed" if quoted else "none"
    )
    with path.open("wb") as file:
        file.write(header.getvalue().encode())
        pyarrow.csv.write_csv(pa.table(columns, names=names), file, style)


def _mark_as_log2(segments: pd.DataFrame) -> pd.DataFrame:
    """IGV takes a file with no negative value for copies, and would show neutral as a deep loss."""
    log2 = segments["seg.mean"].to_numpy(float, copy=True)
    if (log2 == 0).any() and not (log2 < 0).any():
        log2[np.argmax(log2 == 0)] = BARELY_NEGATIVE
    return segments.assign(**{"seg.mean": log2})


def _convert(column: pd.Series) -> pa.Array:
    if pd.api.types.is_float_dtype(column):
        return pa.array(_round(column.to_numpy(dtype=float, na_value=np.nan)), from_pandas=True)
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column, from_pandas=True)
    codes, labels = pd.factorize(column)
    return _defuse(pa.array(labels.astype(str).to_numpy(), pa.large_string())).take(pa.array(codes, mask=codes < 0))


def _defuse(text: pa.Array) -> pa.Array:
    risky = pc.and_not(pc.match_substring_regex(text, FORMULA), pc.match_substring_regex(text, NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def _round(values: np.ndarray) -> np.ndarray:
    """Round to significant digits, so that p-values survive, but never to the left of the point."""
    with np.errstate(all="ignore"):
        scale = 10 ** np.maximum(SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.abs(values))), 0)
        rounded = np.round(values * scale) / scale
    return np.where(np.isfinite(rounded), rounded, values) + 0.0  # adding zero turns -0 into 0
