"""Pseudo-cells: the Visium HD bins under each nucleus or cell outline, summed."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from scoiget.errors import InputError
from scoiget.io.barcodes import HD_BIN, HD_CELL, extract_numbers, to_barcodes
from scoiget.io.geojson import read_outlines
from scoiget.io.labels import read_label_table, read_labels
from scoiget.io.places import name_rows
from scoiget.io.section import Section

SPACE_RANGERS_OWN = r"(?:cell|nucleus)_segmentations\.geojson"
BINS_AT_ONCE = 500_000  # each is a geometry object while it is tested


def assign_bins(xy: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    """Return the polygon that covers each bin's center, or -1. Where polygons overlap, the smallest takes the bin."""
    import shapely

    tree, areas = shapely.STRtree(polygons), shapely.area(polygons)
    owners = np.full(len(xy), -1)
    for start in range(0, len(xy), BINS_AT_ONCE):
        block = xy[start : start + BINS_AT_ONCE]
        bins, cells = tree.query(shapely.points(block))
        inside = shapely.intersects_xy(polygons[cells], block[bins])
        bins, cells = bins[inside], cells[inside]
        order = np.lexsort((cells, areas[cells], bins))
        covered, first = np.unique(bins[order], return_index=True)
        owners[start + covered] = cells[order][first]
    return owners


def sum_outlines(section: Section, path: Path, *, annotations: Path | None = None) -> Section:
    """Replace the bins by a row for each outline that covers any, named and placed like Space Ranger's cells.

    The labels of `annotations` are carried over to them.
    """
    import shapely

    if section.xy is None or not re.search(HD_BIN, section.barcodes[0].as_py()):
        raise InputError(f"--outlines needs Visium HD bins, and {section.path} has none. Give the 2 um bins.")
    if section.sample_key in section.labels and section.labels[section.sample_key].nunique() > 1:
        raise InputError(f"--outlines is for one section, and {section.path} holds several. Give each on its own.")
    numbers, polygons = read_outlines(path)
    owners = assign_bins(section.xy, polygons)
    bins = np.flatnonzero((owners >= 0) & (True if section.in_tissue is None else section.in_tissue))
    cells, rows = np.unique(owners[bins], return_inverse=True)
    if not len(cells):
        extent = np.concatenate([np.nanmin(section.xy, axis=0), np.nanmax(section.xy, axis=0)])
        spans = [
            "x {0:.0f} to {2:.0f}, y {1:.0f} to {3:.0f}".format(*box)
            for box in (shapely.total_bounds(polygons), extent)
        ]
        raise InputError(
            f"No outline in {path} covers a bin: the outlines span {spans[0]}, and the bins {spans[1]}. "
            "Export them in the pixels of the full-resolution image that Space Ranger was given."
        )
    if len(cells) < len(polygons) / 2:
        section.warnings.append(
            f"Only {len(cells):,} of the {len(polygons):,} outlines in {path.name} cover a bin. "
            "Check that they were drawn on the full-resolution image that Space Ranger was given."
        )
    members = sp.csr_matrix((np.ones(len(bins), np.int32), (rows, bins)), shape=(len(cells), len(owners)))
    summed = replace(
        section,
        counts=members @ section.counts,
        barcodes=to_barcodes(np.strings.mod("cellid_%09d-1", numbers[cells])),
        xy=shapely.get_coordinates(shapely.centroid(polygons[cells])),
        in_tissue=None,
        labels=pd.DataFrame(),
        whole=False,
    )
    if annotations:
        summed.labels = _label_cells(annotations, summed, section.barcodes.take(bins), rows, path)
    return summed


def _label_cells(path: Path, cells: Section, bins: pa.Array, owners: np.ndarray, outlines: Path) -> pd.DataFrame:
    """Label cells by the bins that they cover, of any size, or by their number in the outlines."""
    names = name_rows(read_label_table(path, cells.barcodes), cells.barcodes)[0]
    if found := re.search(HD_BIN, names.iloc[0]):
        grid = extract_numbers(bins, HD_BIN, "um", "row", "col")
        places = pd.DataFrame((grid[:, 1:] + 0.5) * grid[:, :1]).groupby(owners).mean() // int(found["um"])
        barcodes = [f"s_{found['um']}um_{row:05.0f}_{col:05.0f}-1" for row, col in places.to_numpy()]
    elif re.search(HD_CELL, names.iloc[0]) and not re.search(SPACE_RANGERS_OWN, outlines.name):
        raise InputError(
            f"{path} names cells as Space Ranger numbers its own, and those of --outlines have other numbers, so they "
            "would match at random. Give labels of bins, which are matched by place; or name each cell by its plain "
            f"number in {outlines.name}, such as 17."
        )
    elif names.str.isdecimal().all():
        barcodes = list(extract_numbers(cells.barcodes, HD_CELL, "id")[:, 0].astype(str))
    else:
        barcodes = cells.barcodes.to_pylist()
    one = pd.Categorical.from_codes(np.zeros(len(barcodes), int), [""])
    return read_labels(path, replace(cells, barcodes=to_barcodes(barcodes)), one, checked=False)
