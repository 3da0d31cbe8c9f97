"""The one reader of tables that people type or save. Every cell stays text until a caller asks for numbers."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np
import pandas as pd

from scoiget.errors import InputError

SEPARATORS = "\t;,| "  # on a tie the earlier wins: a table with semicolons may have decimal commas
LAYOUT_LINES = 200  # the lines that decide the separator and the width
UNPACKERS: dict[bytes, Callable] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
MISSING = ("", "na", "nan", "n/a", "#n/a", "null", "none", "-", ".")


def starts_with(path: Path, magic: bytes) -> bool:
    """Tell a format by its first bytes: Galaxy names every file `.dat`."""
    with path.open("rb") as stream:
        return stream.read(len(magic)) == magic


def open_bytes(path: Path) -> BinaryIO:
    """Open a file, compressed or not."""
    return next((unpack for magic, unpack in UNPACKERS.items() if starts_with(path, magic)), open)(path, "rb")


@contextmanager
def open_text(path: str | Path) -> Iterator[TextIO]:
    """Open UTF-8 text, gzipped or not; a failure to read it becomes a message that names the file."""
    path = Path(path)
    try:
        with io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig") as stream:
            yield stream
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, csv.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}. Check the path, and that the file is whole.") from None


def fold_name(name: str) -> str:
    """Reduce a column name to what people mean by it: `Loc.Start`, `loc start` and `loc_start` are one."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    """Return the column with the first of these names that is present, whatever its case and punctuation."""
    folded = {fold_name(column): column for column in reversed(table.columns)}
    found = (name if name in table else folded.get(fold_name(name)) for name in names)
    return next((column for column in found if column is not None), None)


def read_table(
    path: str | Path, *, names: Collection[str] = (), header: bool = True, comment: str = ""
) -> pd.DataFrame:
    """Read a table as stripped text, indexed by line number; an empty cell is "".

    The separator is detected. Empty rows and columns, titles above the header, and lines that start with a character
    of `comment` are skipped. `names` are column names that the caller expects, any one of which marks the header row.
    With `header=False` the columns are numbered. `attrs["path"]` is kept for messages.
    """
    with open_text(path) as stream:
        lines = ["" if line[0] in comment else line for line in stream]
        layouts = {separator: _measure(lines, separator) for separator in SEPARATORS}
        separator = max(layouts, key=lambda key: layouts[key][0])
        rows = dict(_split(lines, separator))
    if not rows:
        raise InputError(f"{path} is empty.")
    width = layouts[separator][1]
    first = _find_first_row(rows, width, {fold_name(name) for name in names})
    columns = rows.pop(first) if header else [str(number) for number in range(width)]
    rows = {line: cells for line, cells in rows.items() if line >= first}
    if header and rows and all(len(cells) == len(columns) + 1 and cells[-1] for cells in rows.values()):
        columns = ["", *columns]  # R leaves its row names without a heading
    for line, cells in rows.items():
        if any(cells[len(columns) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} values for {len(columns)} columns. "
                f"Put quotes around values that contain {separator!r}."
            )
        cells[len(columns) :] = [""] * (len(columns) - len(cells))
    table = pd.DataFrame(list(rows.values()), index=list(rows), columns=columns, dtype=object)
    table = table.iloc[:, [i for i, name in enumerate(columns) if (header and name) or table.iloc[:, i].any()]]
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise InputError(f"{path}, line {first}: two columns are named {name!r}. Give each column its own heading.")
    table.attrs["path"] = str(path)
    return table


def parse_numbers(table: pd.DataFrame, column: str, *, allow_missing: bool = False) -> np.ndarray:
    """Read a column of `read_table` as floats, with decimal points or commas; missing values become NaN if allowed."""
    text = table[column]

    def refuse(rows: pd.Series, problem: str) -> None:
        if rows.any():
            line = rows.idxmax()
            where = f"{table.attrs.get('path', 'The table')}, line {line}"
            raise InputError(f"{where}: {text[line]!r} in column {column!r} {problem}")

    plain = text
    if "," in "".join(text):
        commas = text.str.contains(",", regex=False)
        grouped = text.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
        if (commas & ~grouped).any():
            refuse(text.str.contains(".", regex=False), "has a point where other values have a decimal comma. Use one.")
            plain = text.str.replace(",", ".")
        else:
            if not text.str.contains(r"\.|,.*,").any():
                refuse(commas, "may have a decimal comma or a thousands separator. Save it as a plain number.")
            plain = text.str.replace(",", "")
    numbers = pd.to_numeric(plain, errors="coerce").astype(float)
    bad = ~np.isfinite(numbers)
    if allow_missing and bad.any():
        bad &= ~text.str.casefold().isin(MISSING)
    refuse(bad, "is not a number. Correct it, or remove the row.")
    return numbers.to_numpy()


def _split(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not empty, with its line number."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.replace("\xa0", " ").strip() for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _measure(lines: list[str], separator: str) -> tuple[float, int]:
    """Score a separator by the rows that it splits to one width, and return that width too."""
    sample = islice((line for line in lines if line.strip()), LAYOUT_LINES)
    widths = Counter(len(cells) for _, cells in _split(sample, separator))
    width = max(widths, key=lambda key: (widths[key], key), default=1)
    rows = sum(count for key, count in widths.items() if key > 1) + widths[width] if width > 1 else 0
    return rows / 4 if separator == " " else rows, width  # text has spaces, so they are the last resort


def _find_first_row(rows: dict[int, list[str]], width: int, names: set[str]) -> int:
    """Skip titles: rows narrower than the table, or with text in their first cell only."""
    top = list(islice(rows.items(), LAYOUT_LINES))
    full = [(line, cells) for line, cells in top if width == 1 or any(cells[1:])]
    named = (line for line, cells in full if names.intersection(map(fold_name, cells)))
    wide = (line for line, cells in full if len(cells) >= width - 1)
    return next(named, None) or next(wide, top[0][0])
