"""What a samplesheet says of its patients in columns of the user's own, such as subtype or response."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from scoiget.errors import InputError
from scoiget.io.samplesheet import COLUMNS, collect_traits
from scoiget.io.tables import find_column, read_table

logger = logging.getLogger(__name__)

NAME_COLUMNS = ("patient", "patient_id", "sample", "sample_id")
N_NAMED = 5  # in a message


class Groups(NamedTuple):
    key: str
    labels: list[str]


def read_traits(path: Path, patients: Sequence[str]) -> pd.DataFrame:
    """A row for each of `patients`, from the pipeline's samplesheet or any table with a column of their names."""
    sheet = read_table(path, names=(*COLUMNS, *NAME_COLUMNS))
    headings = [heading for name in NAME_COLUMNS if (heading := find_column(sheet, name))]
    if not headings:
        raise InputError(f"{path} has no column 'patient'; its header has {', '.join(sheet.columns)}.")
    names = [next(filter(None, row), "") for row in sheet[headings].to_numpy()]
    traits = collect_traits(sheet.drop(columns=headings), names)
    absent = [name for name in patients if name not in traits.index]
    if len(absent) == len(patients):
        raise InputError(
            f"No patient of {path} (such as {_list(traits.index)}) has the name of a result "
            f"(such as {_list(patients)}). Name each patient as its result's folder."
        )
    if absent:
        logger.warning("%s has no row for %d patient(s), such as %s.", path, len(absent), _list(absent))
    return traits.reindex(patients, fill_value="")


def choose_groups(traits: pd.DataFrame, key: str | None, labels: Sequence[str]) -> Groups | None:
    """The column and the two labels to compare. They need naming only where the column has more than two."""
    if key is None:
        if labels:
            raise InputError("--compare-cat needs --compare-key, the samplesheet's column that holds these labels.")
        return None
    column = find_column(traits, key)
    if column is None:
        present = (
            f"The samplesheet has {_list(traits.columns)}" if len(traits.columns) else "Give a --samplesheet with it"
        )
        raise InputError(f"--compare-key: there is no column {key!r}. {present}.")
    found = sorted(set(traits[column]) - {""})
    chosen = list(dict.fromkeys(labels)) or found
    if len(chosen) != 2 or not set(chosen) <= set(found):
        remedy = "Name two of them with --compare-cat" if len(found) > 1 else "Two are needed for a comparison"
        raise InputError(f"Column {column!r} has {len(found)} label(s) for these patients: {_list(found)}. {remedy}.")
    return Groups(column, chosen)


def _list(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:N_NAMED])) + ", ..." * (len(names) > N_NAMED)
