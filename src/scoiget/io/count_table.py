"""Counts as a table of text, either way round: as inferCNV and CopyKAT take them, and as ST arrays were published.

Such a table can hold a billion values, so it is read a line at a time, and only what is not zero is kept.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import scipy.sparse as sp

from scoiget.errors import InputError
from scoiget.genome.match import ENSEMBL_ID, find_genes
from scoiget.io.barcodes import to_barcodes
from scoiget.io.counts import read_values, to_counts
from scoiget.io.section import FORMS, Section, check_size, reading, tabulate_features
from scoiget.io.tables import SEPARATORS, open_bytes, open_text

MAX_SIDE = 100_000  # rows, and columns
MAX_LINE = 200 * MAX_SIDE  # characters
MAX_NAME_COLUMNS = 3
TOP_LINES = 20  # titles and the header are among them
MIN_WIDTH = 20  # by which a table of counts is told from others in a folder
JUDGED_NAMES = 2000
SUMS = ("total", "sum", "grand total")  # that a spreadsheet adds
NUMBER = re.compile(r"[-+]?[\d.,]+(?:e[-+]?\d+)?|na|nan|", re.IGNORECASE)

Line = tuple[int, str]  # with its number
Row = tuple[np.ndarray, np.ndarray]  # the columns that are not zero, and their values


@dataclass(frozen=True)
class Layout:
    separator: str
    headings: list[str]  # of the counts
    n_names: int  # the columns of text that start each row


def is_wide(path: Path) -> bool:
    """Whether a file starts with lines of as many values as only a table of counts has."""
    with reading(path, "a table"), open_bytes(path) as stream:
        lines = [stream.readline(MAX_LINE) for _ in range(3)]
    return len(re.findall(rb"[\t,; ]\d+(?:\.\d*)?(?=[\t,; ])", lines[-1][:10_000])) >= MIN_WIDTH


def read_count_table(path: Path) -> Section:
    """Read a header and a named row for each gene or for each spot; the names tell which."""
    with reading(path, "a table of counts"):
        _count_lines(path)
        with open_text(path) as stream:
            lines = _list_lines(stream, path)
            top = list(islice(lines, TOP_LINES))
            layout, n_skipped = _find_layout(top, path)
            names, rows, n_values = [], [], 0
            for line in chain(top[n_skipped:], lines):
                name, row = _parse_line(line, layout, path)
                check_size(path, nonzeros=(n_values := n_values + len(row[0])))
                names.append(name)
                rows.append(row)
        ids, symbols = [name[0] for name in names], [name[:2][-1] for name in names]
        by_gene = max(_rate_genes(ids), _rate_genes(symbols)) >= _rate_genes(layout.headings)
        spots = np.array(layout.headings if by_gene else ids, object)
        order = np.argsort(spots, kind="stable")  # as the next steps want them, which saves a copy of the matrix
        values = _stack_columns(rows, order) if by_gene else _stack_rows(rows, order, len(layout.headings))
    features = tabulate_features(ids, symbols) if by_gene else tabulate_features(layout.headings, layout.headings)
    spots = spots[order]
    if (sums := np.array([name.casefold() in SUMS for name in spots])).any():
        values, spots = values[~sums], spots[~sums]
    section = Section(path, values, to_barcodes(spots), features)
    section.counts = to_counts(values, path, section.warnings)
    return section


def _refuse_size(path: Path, what: str) -> InputError:
    return InputError(
        f"{path} has more than {MAX_SIDE:,} {what}, the limit for a table of text. Give the counts as an h5ad file, "
        "or in the formats of Space Ranger."
    )


def _count_lines(path: Path) -> None:
    """Refuse too large a table now: counting is many times faster than parsing."""
    with open_bytes(path) as stream:
        header = stream.readline(MAX_LINE).split(b"\r")[0]
        if max(map(header.count, SEPARATORS.strip(" ").encode())) > MAX_SIDE + MAX_NAME_COLUMNS:
            raise _refuse_size(path, "columns")
        n_lines = 0
        while block := stream.read(1 << 20):
            if (n_lines := n_lines + block.count(b"\n")) > MAX_SIDE + TOP_LINES:
                raise _refuse_size(path, "rows")


def _list_lines(stream: TextIO, path: Path) -> Iterator[Line]:
    for number, text in enumerate(iter(lambda: stream.readline(MAX_LINE), ""), 1):
        if len(text) == MAX_LINE:
            raise _refuse_size(path, "columns")
        if text.strip(SEPARATORS + '"\n'):
            yield number, text.rstrip("\n").replace("\xa0", " ")


def _split(text: str, separator: str) -> list[str]:
    cells = next(csv.reader([text.rstrip(separator + " ")], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _find_layout(top: list[Line], path: Path) -> tuple[Layout, int]:
    """Return the layout, and how many of these lines are titles or the header."""
    if not top:
        raise InputError(f"{path} is empty. Give {FORMS}.")
    # A table with tabs or semicolons may have decimal commas, and names may have spaces.
    last = top[-1][1]
    separator = max(SEPARATORS, key=lambda key: last.count(key) * {",": 0.5, " ": 0.25}.get(key, 1))
    table = [_split(text, separator) for _, text in top]
    width = max(map(len, table[-3:]))
    at = next(row for row, cells in enumerate(table) if len(cells) >= width - 1 and (width < 3 or len(cells) > 1))
    header, body = table[at], table[at + 1 :]
    if max(len(header), width) > MAX_SIDE + MAX_NAME_COLUMNS:
        raise _refuse_size(path, "columns")
    n_names = 1
    while body and n_names < min(width, MAX_NAME_COLUMNS):
        texts = [not NUMBER.fullmatch("".join(cells[n_names : n_names + 1])) for cells in body]
        if sum(texts) <= len(texts) / 2:
            break
        n_names += 1
    numeric = [bool(NUMBER.fullmatch(cell)) for cells in body for cell in cells[n_names : n_names + MIN_WIDTH]]
    if width - n_names < 2 or sum(numeric) <= len(numeric) * 0.75:
        raise InputError(f"{path} is not a count matrix: it starts with {top[0][1][:60]!r}. Give {FORMS}.")
    # R leaves the column of row names without a heading.
    short = len(header) == len(body[0]) - 1
    headings = header[n_names - short :]
    if len(set(headings)) < len(headings) / 2 and all(map(NUMBER.fullmatch, headings)):
        raise InputError(f"{path} starts with counts, not a header. Name its columns and its rows, by spot and gene.")
    return Layout(separator, headings, n_names), at + 1


def _parse_line(line: Line, layout: Layout, path: Path) -> tuple[list[str], Row]:
    (number, text), separator = line, layout.separator
    start = re.match(rf'(?: *(?:"[^"]*"|[^{separator}]*) *[{separator}]){{{layout.n_names}}}', text)
    counts = text[start.end() :].rstrip(separator + " ") if start else ""
    if separator != "," and "," in counts and not re.search(r"\b[1-9]\d{0,2},\d{3}(?!\d)", counts):
        counts = counts.replace(",", ".")
    try:
        if not (start and counts):
            raise ValueError
        delimiter = None if separator == " " else separator
        values = np.loadtxt([counts], np.float32, delimiter=delimiter, quotechar='"', comments=None, ndmin=1)
    except ValueError:
        cells = pd.Series(_split(counts, separator) or [""])
        bad = cells[pd.to_numeric(cells, errors="coerce").isna().idxmax()]
        raise InputError(
            f"{path}, line {number}: {bad[:40]!r} is not a count. Write each as a plain number, and 0 for none."
        ) from None
    if len(values) != len(layout.headings):
        raise InputError(
            f"{path}, line {number}: {len(values):,} counts for {len(layout.headings):,} columns. "
            "Check that the file is whole, and that each column has one heading."
        )
    columns = np.flatnonzero(values)
    kept = read_values(values[columns], path)
    if kept.dtype.kind == "i":
        kept = kept.astype(np.min_scalar_type(kept.max(initial=0)))
    names = _split(start[0], separator) or [""]
    return names, (columns.astype(np.min_scalar_type(len(values))), kept)


def _rate_genes(names: list[str]) -> float:
    """The share of these names that are those of genes."""
    names = names[:: -(-len(names) // JUDGED_NAMES)]
    known = (find_genes(names, "GRCh38") >= 0) | (find_genes(names, "GRCm38") >= 0)
    return float(np.mean(known | np.array([bool(re.search(ENSEMBL_ID, name)) for name in names])))


def _choose_type(rows: list[Row]) -> np.dtype:
    return np.dtype(np.float32 if any(values.dtype.kind == "f" for _, values in rows) else np.int32)


def _stack_rows(rows: list[Row], order: np.ndarray, width: int) -> sp.csr_matrix:
    """Make line `order[i]` row i."""
    pointers = np.cumsum([0, *(len(rows[line][0]) for line in order)], dtype=np.int32)
    indices = np.concatenate([rows[line][0] for line in order], dtype=np.int32)
    values = np.concatenate([rows[line][1] for line in order], dtype=_choose_type(rows))
    return sp.csr_matrix((values, indices, pointers), shape=(len(rows), width))


def _stack_columns(rows: list[Row], order: np.ndarray) -> sp.csr_matrix:
    """Make the table's column `order[i]` row i. Filling the matrix in place takes half the memory of transposing it."""
    sizes = np.zeros(len(order), np.int32)
    for columns, _ in rows:
        sizes[columns] += 1
    pointers = np.cumsum([0, *sizes[order]], dtype=np.int32)
    free = pointers[np.argsort(order)]
    indices, values = np.empty(pointers[-1], np.int32), np.empty(pointers[-1], _choose_type(rows))
    for gene, (columns, counts) in enumerate(rows):
        slots = free[columns]
        indices[slots], values[slots], free[columns] = gene, counts, slots + 1
    return sp.csr_matrix((values, indices, pointers), shape=(len(order), len(rows)))
