"""The samplesheet of a cohort: a row for each section. Its data files are not opened here."""

import difflib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from scoiget.errors import InputError
from scoiget.io.tables import MISSING, fold_name, read_table
from scoiget.options import PLOIDY

SECTION_FILES = ("annotations", "positions", "outlines", "alleles")
PATIENT_COLUMNS = ("reference_key", "reference_cat", "ploidy", "dna", "dna_sample")  # one value for a patient
COLUMNS = ("sample", "patient", "input", "spaceranger_dir", *SECTION_FILES, *PATIENT_COLUMNS)
PATH_COLUMNS = ("input", *SECTION_FILES, "dna")
LABEL_SEPARATOR = "|"  # between several labels in reference_cat; not a separator that spreadsheets save
UNKNOWN = set(MISSING) - {"none"}  # which is a label, as under "treatment"
TYPO_SIMILARITY = 0.8  # a column this close to one of ours is a mistake; any other is the user's own


@dataclass(frozen=True)
class SectionRow:
    sample: str
    input: str
    annotations: str | None
    positions: str | None
    outlines: str | None
    alleles: str | None


@dataclass(frozen=True)
class Patient:
    """The sections that are analyzed together. Paths are absolute."""

    patient: str
    sections: list[SectionRow]
    reference_key: str | None
    reference_cat: list[str]
    ploidy: float | None
    dna: str | None
    dna_sample: str | None
    traits: dict[str, str]  # the sheet's other columns


def read_samplesheet(path: Path, *, base: str | Path | None = None, check_paths: bool = True) -> list[Patient]:
    """Validate a sheet, naming every problem at once. Relative paths start at `base`, by default the sheet's folder."""
    sheet = read_table(path, names=COLUMNS)
    table, problems = _name_columns(sheet)
    base = path.resolve().parent if base is None else base
    for column in PATH_COLUMNS:
        table[column] = [cell and _locate(cell, base) for cell in table[column]]
    table["reference_cat"] = table["reference_cat"].map(_sort_labels)
    table["ploidy"], by_line = _read_ploidies(table["ploidy"])
    by_line += _check_rows(table) + (_check_paths(table) if check_paths else [])
    problems += [f"line {line}, {text}" for line, text in sorted(by_line, key=lambda item: item[0])]
    if table.empty:
        problems.append("there is no row under the header")
    if problems:
        raise InputError(f"{path} has {len(problems)} problem(s):\n" + "\n".join(f"  - {text}" for text in problems))
    patients, traits = [], collect_traits(sheet, list(_name_patients(table)))
    for name, rows in table.groupby(_name_patients(table), sort=False):
        key, labels, ploidy, dna, dna_sample = (rows[column].max() or None for column in PATIENT_COLUMNS)
        sections = [
            SectionRow(row["sample"], row["input"], *(row[column] or None for column in SECTION_FILES))
            for _, row in rows.iterrows()
        ]
        categories = labels.split(LABEL_SEPARATOR) if labels else []
        number, own = float(ploidy) if ploidy else None, traits.loc[name].to_dict()
        patients.append(Patient(str(name), sections, key, categories, number, dna, dna_sample, own))
    return patients


def collect_traits(sheet: pd.DataFrame, patients: Sequence[str]) -> pd.DataFrame:
    """The user's own columns by patient, given each row's. Where a patient's rows differ, their values are joined."""
    own = sheet[[heading for heading in sheet.columns if heading and fold_name(heading) not in COLUMNS]]
    own = own.apply(_spell_alike)
    joined = {
        name: [" / ".join(sorted({cell for cell in rows[key] if cell.casefold() not in UNKNOWN})) for key in own]
        for name, rows in own.groupby(pd.Series(patients, own.index, dtype=object), sort=False)
    }
    return pd.DataFrame(list(joined.values()), list(joined), own.columns, dtype=object)


def _spell_alike(cells: pd.Series) -> pd.Series:
    """`Yes` and `yes` are one label, spelled as it first is. Hidden characters count as spaces."""
    plain = cells.map(lambda cell: " ".join("".join(c if c.isprintable() else " " for c in cell).split()))
    return plain.groupby(plain.map(str.casefold)).transform("first")


def _name_columns(sheet: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return our columns under our names, empty where absent, and what is wrong with the header."""
    table, problems = pd.DataFrame(index=sheet.index), []
    unused = [name for name in COLUMNS if name not in map(fold_name, sheet.columns)]
    for heading in sheet.columns:
        name = fold_name(heading)
        if name in table:
            problems.append(f"column {name!r} appears twice")
        elif name in COLUMNS:
            table[name] = sheet[heading]
        elif close := difflib.get_close_matches(name, unused, 1, TYPO_SIMILARITY):
            problems.append(f"column {heading!r} is unknown: did you mean {close[0]!r}?")
    absent = [name for name in ("sample", "input") if name not in table]
    if "spaceranger_dir" in table:
        absent = [name for name in absent if name != "input"]
    problems += [f"column {name!r} is missing; the header has {', '.join(sheet.columns)}" for name in absent]
    table = table.reindex(columns=list(COLUMNS), fill_value="")
    both = (table["input"] != "") & (table["spaceranger_dir"] != "") & (table["input"] != table["spaceranger_dir"])
    problems += [f"line {line}, input: spaceranger_dir names another path; give one" for line in table.index[both]]
    table["input"] = table["input"].where(table["input"] != "", table.pop("spaceranger_dir"))
    table.attrs["absent"] = absent
    return table, problems


def _locate(cell: str, base: str | Path) -> str:
    """An absolute path. Addresses such as s3://bucket/file are left for the pipeline to fetch."""
    if "://" in cell:
        return cell
    path = os.path.join(base, os.path.expanduser(cell))  # noqa: PTH111, PTH118 (Path would fold the slashes of s3://)
    return path if "://" in path else str(Path(path).absolute())


def _sort_labels(cell: str) -> str:
    return LABEL_SEPARATOR.join(sorted({label.strip() for label in cell.split(LABEL_SEPARATOR)} - {""}))


def _read_ploidies(cells: pd.Series) -> tuple[pd.Series, list[tuple[int, str]]]:
    """Spell each number one way, so that 3 and 3,0 agree. No ploidy is large enough for a thousands separator."""
    numbers = pd.to_numeric(cells.map(lambda cell: cell.replace(",", ".")), errors="coerce").astype(float)
    valid = numbers.between(PLOIDY.minimum, PLOIDY.maximum)
    remedy = f"give a number from {PLOIDY.minimum} to {PLOIDY.maximum}, or leave it empty"
    problems = [
        (line, f"ploidy: is {cell!r}; {remedy}")
        for line, cell in cells[~valid].items()
        if cell.casefold() not in MISSING
    ]
    return numbers.map(str).astype(object).where(valid, ""), problems


def _name_patients(table: pd.DataFrame) -> pd.Series:
    return table["patient"].where(table["patient"] != "", table["sample"])


def _check_paths(table: pd.DataFrame) -> list[tuple[int, str]]:
    return [
        (line, f"{column}: {cell} does not exist")
        for column in PATH_COLUMNS
        for line, cell in table[column].items()
        if cell and "://" not in cell and not os.path.exists(cell)  # noqa: PTH110 (never raises, whatever the cell)
    ]


def _check_rows(table: pd.DataFrame) -> list[tuple[int, str]]:
    problems = []
    for column in ("sample", "input"):
        if column not in table.attrs["absent"]:
            problems += [(line, f"{column}: is empty") for line in table.index[table[column] == ""]]
    for column in table.columns:
        broken = table.index[[not cell.isprintable() for cell in table[column]]]
        problems += [(line, f"{column}: holds a line break, a tab or another hidden character") for line in broken]
    # Without a patient, a row is a patient of its own, and must not join another by chance.
    taken = table.index[(table["patient"] == "") & (table["sample"] != "") & table["sample"].isin(table["patient"])]
    problems += [
        (line, f"patient: is empty, and {table['sample'][line]!r} names a patient elsewhere") for line in taken
    ]
    for name, rows in table.groupby(_name_patients(table), sort=False):
        problems += _check_patient(str(name), rows) if name else []
    return problems


def _check_patient(name: str, rows: pd.DataFrame) -> list[tuple[int, str]]:
    problems = []
    for column in ("sample", "input"):
        cells = rows[column][rows[column] != ""]
        for line, cell in cells[cells.duplicated()].items():
            problems.append((line, f"{column}: {cell!r} is also on line {cells.eq(cell).idxmax()}; list it once"))
    given = {column: rows[column][rows[column] != ""] for column in PATIENT_COLUMNS}
    for column, cells in given.items():
        for line in cells.index[cells != cells.iloc[0]] if len(cells) else ():
            problems.append((line, f"{column}: differs from line {cells.index[0]}; patient {name!r} can have only one"))
    for column, partner in [
        ("reference_key", "reference_cat"),
        ("reference_cat", "reference_key"),
        ("dna_sample", "dna"),
    ]:
        if len(given[column]) and not len(given[partner]):
            problems.append((given[column].index[0], f"{partner}: is empty, but {column} needs it"))
    return problems
