"""Labels of spots, as Loupe Browser exports them: `Barcode,CATEGORY`, with any number of further columns."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scoiget.errors import InputError
from scoiget.io.barcodes import match_barcodes, to_barcodes
from scoiget.io.places import BARCODE, COORDINATE_NAMES, name_rows
from scoiget.io.section import Section
from scoiget.io.tables import find_column, fold_name, read_table

logger = logging.getLogger(__name__)

# Slides share their barcodes, so most of another section's labels match. It shows in the share that does not.
MAX_FOREIGN_SHARE = 0.1  # beside Space Ranger's own matrix, which lacks no spot of the tissue
MAX_FILTERED_SHARE = 0.25  # beside any other, whose spots may have been filtered since they were labeled
DOUBTED_SHARE = 0.02
MIN_FOREIGN = 5
MIN_COVERED_SHARE = 0.98  # labels for all spots and more are those of the section before it was cropped


def read_labels(path: Path, section: Section, samples: pd.Categorical, *, checked: bool = True) -> pd.DataFrame:
    """Return text categoricals with a row for each barcode, missing where it has no label.

    Where the input or the file holds several sections, a `sample` column tells their barcodes apart. Unless
    `checked`, any number of the file's spots may be absent from the section.
    """
    barcodes = section.barcodes
    table = read_label_table(path, barcodes)
    column = find_column(table, "sample")
    if column is not None and len(samples.categories) == 1 and (table[column] == samples.categories[0]).any():
        table = table[table[column] == samples.categories[0]].drop(columns=column)
    names, keys = name_rows(table, barcodes)
    if (names == "").any():
        raise InputError(f"{path}, line {(names == '').idxmax()}: there is a label but no barcode. Remove the row.")
    table = table.drop(columns=[name for name in table if name in ("", *keys) or fold_name(name) in COORDINATE_NAMES])
    if column is not None and len(samples.categories) > 1:
        names = table.pop(column) + " " + names
        barcodes = pc.binary_join_element_wise(to_barcodes(np.asarray(samples)), barcodes, " ")
    elif len(samples.categories) > 1 and pc.count_distinct(barcodes).as_py() < len(barcodes):
        raise InputError(f"The sections share barcodes, so {path} needs a column 'sample' that names the section.")
    if table.columns.empty:
        raise InputError(f"{path} has positions, but no labels. Give it as --positions, or add a column of labels.")
    kept = ~pd.concat([names, table], axis=1).duplicated() & (names != "nanxnan")
    names, table = names[kept], table[kept]
    if names.duplicated().any():
        line = names.duplicated().idxmax()
        raise InputError(f"{path}, line {line}: {names[line]!r} was labeled otherwise above. List each barcode once.")

    rows = match_barcodes(barcodes, to_barcodes(names))
    if (rows < 0).all():
        raise InputError(
            f"None of the {len(names):,} barcodes in {path} is in the section: it has {names.iloc[0]!r} where the "
            f"section has {barcodes[0].as_py()!r}. Give the labels of this section, at this bin size."
        )
    if checked:
        _check_section(path, section, names, rows, (table != "").any(axis=1).to_numpy())
    return pd.DataFrame(
        {name: pd.Categorical(column.mask(column == "")).take(rows, allow_fill=True) for name, column in table.items()}
    )


def read_label_table(path: Path, barcodes: pa.Array) -> pd.DataFrame:
    """Read the file as text, and see that it has a header and labels."""
    table = read_table(path, names=BARCODE)
    if len(table.columns) < 2 or table.empty:
        raise InputError(f"{path} has no labels. It needs a column of barcodes and one of labels, under a header.")
    if (match_barcodes(to_barcodes([table.columns[0]]), barcodes) >= 0).any():
        # inferCNV's file of annotations.
        if len(table.columns) > 2:
            raise InputError(f"{path} starts with a barcode, not a header. Add a first line such as Barcode,Region.")
        table = read_table(path, header=False).set_axis(["barcode", "label"], axis=1)
    return table


def _check_section(path: Path, section: Section, names: pd.Series, rows: np.ndarray, labeled: np.ndarray) -> None:
    """Refuse labels that match only by accident."""
    on_tissue = rows if section.in_tissue is None else rows[section.in_tissue]
    foreign = labeled & ~np.isin(np.arange(len(names)), on_tissue)
    report = f"{(labeled & ~foreign).sum():,} of the {labeled.sum():,} barcodes in {path.name} matched"
    logger.info(report)
    if not foreign.any():
        return
    if names.str.isdecimal().all() and (rows < 0).any():
        raise InputError(
            f"{path} names spots by number, and {names[foreign].iloc[0]} is not among the section's: the two may be "
            "counted from 0 and from 1. Give the spots the same names in both."
        )
    if (on_tissue >= 0).mean() >= MIN_COVERED_SHARE:
        return
    share = foreign.sum() / labeled.sum()
    if foreign.sum() >= MIN_FOREIGN and share > (MAX_FOREIGN_SHARE if section.whole else MAX_FILTERED_SHARE):
        raise InputError(
            f"Only {report} a spot on the tissue of {section.path.name}. Slides share their barcodes, so these seem "
            "to be the labels of another section. Give this one's; if they are, remove the rows of spots that it lacks."
        )
    if share > DOUBTED_SHARE:
        section.warnings.append(f"Only {report}. Check that the labels belong to this section.")
