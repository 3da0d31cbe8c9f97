"""The user's own columns in `obs`: their names, and their values as text."""

from collections.abc import Sequence

import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from scoiget.errors import InputError

# Columns that the stages write, in obs or in spots.tsv.
RESERVED = frozenset({
    "sample", "barcode", "total_counts", "n_genes", "mito_share", "is_reference", "is_tumor", "tumor_probability",
    "tumor_fraction", "clone", "domain", "cnv_score", "tile", "piece", "x", "y", "_index", ".", "",
})  # fmt: skip
MAX_LABELS = 200  # a column with more values holds measurements or identifiers, not labels
MAX_LISTED = 30  # labels in a message


def name_column(name: str) -> str:
    """The name under which a user's column is kept: never one of ours, and without the slash that h5ad forbids."""
    name = name.replace("/", "_")
    return f"input_{name}" if name in RESERVED else name


def to_text(column: pd.Series) -> pd.Categorical:
    """Convert any column to a categorical of text; 1.0 is spelled 1, and missing values stay missing."""
    values = pd.Categorical(column).remove_unused_categories()
    names = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values.categories]
    codes, unique = pd.factorize(pd.Index(names, dtype=object))
    return pd.Categorical.from_codes(
        pd.api.extensions.take(codes, values.codes, allow_fill=True, fill_value=-1), unique
    )


def convert_columns(table: pd.DataFrame) -> dict[str, pd.Categorical | pd.Series]:
    """Keep labels as text and measurements as floats, under safe names."""

    def is_measured(column: pd.Series) -> bool:
        if not is_numeric_dtype(column) or is_bool_dtype(column):
            return False
        return column.nunique() > MAX_LABELS or bool((column.dropna() % 1 != 0).any())

    return {
        name_column(str(name)): column.astype("float64").array if is_measured(column) else to_text(column)
        for name, column in table.items()
        if column.notna().any()
    }


def list_annotations(obs: pd.DataFrame) -> list[str]:
    """The user's columns that hold labels, which can be drawn as maps."""
    labels = obs.select_dtypes("category")
    return [name for name in labels if name not in RESERVED and len(labels[name].cat.categories) <= MAX_LABELS]


def find_labels(obs: pd.DataFrame, key: str, flag: str) -> str:
    """The column of labels that the user means by `key`, the value of the option `flag`."""
    columns = ["sample", *(name for name in obs.select_dtypes("category") if name not in RESERVED)]
    column = spell(key if key == "sample" else name_column(key), columns)
    if column is None:
        raise InputError(
            f"{flag} {key!r} is not a column of labels. There are: {quote_all(columns)}. Add labels with --annotations."
        )
    return column


def spell(name: str, choices: Sequence[str]) -> str | None:
    """The choice that is this name, or the only one that differs from it just in letter case."""
    alike = [choice for choice in choices if choice.casefold() == name.casefold()]
    return name if name in choices else alike[0] if len(alike) == 1 else None


def quote_all(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:MAX_LISTED])) + (", ..." if len(names) > MAX_LISTED else "")
