"""Tells apart the sections that one input holds."""

import logging
import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy.spatial import KDTree

from scoiget.errors import InputError
from scoiget.io.barcodes import HD_BIN, HD_CELL, VISIUM
from scoiget.io.section import Section
from scoiget.io.tables import find_column

logger = logging.getLogger(__name__)

MAX_SECTIONS = 500
# As squidpy, SpatialExperiment and others name a spot's section.
SURE_NAMES = ("sample", "library_id", "sample_id", "sample_name", "section_id", "slice_id", "library", "image_id")
# These may as well name parts of one section, so they count only where their values lie on top of each other.
USUAL_NAMES = ("orig.ident", "section", "slice", "slide", "slide_id", "batch", "dataset", "patient", "donor")
SPOT_NAME = rf"{VISIUM}|{HD_BIN}|{HD_CELL}|\d+(?:\.\d+)?x\d+(?:\.\d+)?"
MAX_MEASURED = 60_000  # spots; more are told apart by their names alone
MIN_WIDENING = 1.25  # two grids laid on each other have at most 0.71 of the spacing of one
MIN_REGULARITY = 0.7  # of a grid's shortest distances to its usual one; scattered cells have 0.4
MAX_STACKED_SHARE = 0.05
MAX_OTHER_VALUES = 50


def find_sample_column(section: Section) -> pd.Series | None:
    """The column that names the sections, where the user named none. It may be made from the barcodes."""
    labels = section.labels
    stated = labels.get(section.sample_key)
    names = [name for usual in (*SURE_NAMES, *USUAL_NAMES) if (name := find_column(labels, usual))]
    columns = [labels[name] for name in names if _could_name_sections(labels[name], MAX_SECTIONS)]
    sure = [c for c in columns if section.xy is not None and find_column(c.to_frame(), *SURE_NAMES) and c is not stated]
    chosen = stated if stated is not None and (stated.nunique() > 1 or not sure) else next(iter(sure), None)

    if len(section.barcodes) <= MAX_MEASURED and (affix := _find_affix(section)) is not None:
        columns.append(affix)
    if section.xy is None or len(section.barcodes) > MAX_MEASURED:
        apart = (column for column in [chosen, *columns] if not _repeats(section, column))
        return next(apart, chosen) if columns else chosen
    spacing = _measure_spacing(section, chosen)[0]
    for column in columns:
        if (wider := _measure_spacing(section, column)[0]) > MIN_WIDENING * spacing:
            chosen, spacing = column, wider
    for name, column in labels.items():
        if name not in names and _could_name_sections(column, MAX_OTHER_VALUES):
            wider, usual = _measure_spacing(section, column)
            if wider > max(MIN_WIDENING * spacing, MIN_REGULARITY * usual) and _is_crowded(section, chosen, wider):
                raise InputError(
                    f"{section.path} holds several sections that lie on top of each other, and its column {name!r} "
                    "seems to tell them apart. Name the right column with --sample-key."
                )
    if chosen is not None and chosen is not stated:
        logger.info("Took the sections of %s from %s", section.path.name, chosen.name)
    return chosen


def check_apart(section: Section, xy: np.ndarray, codes: np.ndarray) -> None:
    """Refuse spots that lie exactly on others of their section."""
    if pd.DataFrame(xy).assign(section=codes).duplicated().mean() > MAX_STACKED_SHARE:
        raise InputError(
            f"Many spots of {section.path} lie exactly on others, so it holds several sections. Name their column "
            "with --sample-key, or give each section on its own."
        )


def _could_name_sections(column: pd.Series, most: int) -> bool:
    return bool(column.notna().all()) and 1 < column.nunique() <= min(most, len(column) / 4)


def _find_affix(section: Section) -> pd.Series | None:
    """What joining added to the names of the spots, as in `A_AAAC-1` or `AAAC-1_2`."""
    names = section.barcodes.to_pandas()
    if not re.search(SPOT_NAME, names[0]):
        return None
    affix = names.str.replace(f"(?:{SPOT_NAME})(?:[-.]1(?!\\d))?", "", regex=True).str.strip("_-.: ").replace("", "1")
    return affix.rename("the barcodes") if _could_name_sections(affix, MAX_SECTIONS) else None


def _repeats(section: Section, column: pd.Series | None) -> bool:
    """Whether a spot's name occurs twice in a section. On a slide, what joining added to it does not count."""
    names = section.barcodes
    if section.xy is not None:
        names = pc.replace_substring_regex(names, f"^(?:.*[_:-])?({SPOT_NAME}).*$", r"\1")
    spots = pd.DataFrame({"name": pc.dictionary_encode(names).indices, "section": _to_codes(section, column)})
    return bool(spots.duplicated().any())


def _to_codes(section: Section, column: pd.Series | None) -> np.ndarray:
    return np.zeros(len(section.barcodes), int) if column is None else pd.factorize(column)[0]


def _measure_distances(section: Section, column: pd.Series | None) -> np.ndarray:
    """Each placed spot's distance to the nearest of its own section."""
    assert section.xy is not None
    codes = np.where(np.isfinite(section.xy).all(axis=1), _to_codes(section, column), -1)
    groups = (section.xy[codes == code] for code in np.unique(codes[codes >= 0]))
    return np.concatenate([[], *(KDTree(xy).query(xy, [2])[0][:, 0] for xy in groups if len(xy) > 1)])


def _measure_spacing(section: Section, column: pd.Series | None) -> np.ndarray:
    """A short distance between neighbors in a section, and the usual one."""
    distances = _measure_distances(section, column)
    return np.quantile(distances, [MAX_STACKED_SHARE, 0.5]) if len(distances) else np.zeros(2)


def _is_crowded(section: Section, column: pd.Series | None, pitch: float) -> bool:
    """Whether spots of one section lie as only those of two grids do. Labels that alternate on one grid don't."""
    return _repeats(section, column) or _measure_spacing(section, column)[0] < pitch / 10
