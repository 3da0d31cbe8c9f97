"""One patient's profile: the clones of its result, combined."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from scoiget.genome.genes import order_chromosomes
from scoiget.io.tsv import BARELY_NEGATIVE

PLACE = ["chromosome", "start", "end"]
SEG_COLUMNS = {"chrom": "chromosome", "loc.start": "start", "loc.end": "end", "num.mark": "n_genes", "seg.mean": "log2"}
STATES = {"loss": -1, "gain": 1, "amplification": 2}
MIN_ARM_GENES = 10  # as in arms.tsv, which has no column to say so where there is no clone


@dataclass(frozen=True)
class Profile:
    """Each table has `chromosome`, `start`, `end` and `log2`, which is NaN where nothing was assessed."""

    genes: pd.DataFrame  # with `gene` and `gene_id`
    arms: pd.DataFrame  # with `arm`
    segments: pd.DataFrame  # with `n_genes`, `state`, and the `share` of the tumor's spots that have the change
    clones: pd.DataFrame  # every clone's own segments, with `ID` and `n_genes`


def read_profile(folder: Path, summary: dict[str, Any]) -> Profile:
    """Read a result whose verdict is `tumor` or `no_cnv`. The second is neutral wherever it was assessed."""
    sizes = pd.Series({clone["name"]: clone["n_spots"] for clone in summary["clones"]}, dtype=float)
    shares, names = sizes / sizes.sum(), list(sizes.index)
    genes = _read(folder / "genes.tsv", ["gene", "gene_id", *PLACE, "assessed"], names)
    arms = _read(folder / "arms.tsv", ["arm", *PLACE, "n_genes"], names)
    clones = _read(folder / "clones.seg", ["ID", *SEG_COLUMNS]).rename(columns=SEG_COLUMNS)
    clones["log2"] = clones["log2"].mask(clones["log2"] == BARELY_NEGATIVE, 0.0)
    if names:
        genes["log2"], arms["log2"] = (mix_levels(table[names].to_numpy().T, shares) for table in (genes, arms))
        segments = _combine_clones(clones, _read(folder / "events.tsv", ["clone", *PLACE, "type"]), shares)
    else:
        genes["log2"] = np.where(genes["assessed"], 0.0, np.nan)
        arms["log2"] = np.where(arms["n_genes"] >= MIN_ARM_GENES, 0.0, np.nan)
        segments = arms[[*PLACE, "log2"]].dropna().assign(state=0, share=0.0)
    rows = locate(segments, genes[genes["assessed"]])
    segments["n_genes"] = np.bincount(rows[rows >= 0], minlength=len(segments))
    return Profile(genes, arms, segments[segments["n_genes"] > 0], clones)


def mix_levels(log2: np.ndarray, shares: pd.Series) -> np.ndarray:
    """log2(sum of share * 2 ** log2) over the rows: what DNA from all the tumor's cells together would show."""
    return np.log2(1 + shares.to_numpy() @ (np.exp2(log2) - 1))  # in this form, neutral stays exactly 0


def locate(regions: pd.DataFrame, places: pd.DataFrame) -> np.ndarray:
    """For each place, the row of the region in which it starts, or -1. The regions don't overlap."""
    if regions.empty:
        return np.full(len(places), -1)
    names = pd.Index(regions["chromosome"].unique())
    offsets, at = (names.get_indexer(table["chromosome"]).astype(np.int64) << 32 for table in (regions, places))
    starts, ends = offsets + regions["start"].to_numpy(), offsets + regions["end"].to_numpy()
    at, order = at + places["start"].to_numpy(), np.argsort(starts)
    rows = order[np.searchsorted(starts[order], at, side="right") - 1]
    return np.where((starts[rows] <= at) & (at <= ends[rows]), rows, -1)


def look_up(regions: pd.DataFrame, column: str, rows: np.ndarray, missing: float) -> np.ndarray:
    """A column's values at the rows that `locate` found."""
    return np.append(regions[column].to_numpy(float), missing)[rows]


def sort_places(table: pd.DataFrame) -> pd.DataFrame:
    """In genome order."""
    chromosomes = table["chromosome"].astype(order_chromosomes(table["chromosome"].unique()))
    return table.iloc[np.lexsort([table["start"], chromosomes.cat.codes])]


def _combine_clones(clones: pd.DataFrame, events: pd.DataFrame, shares: pd.Series) -> pd.DataFrame:
    """Cut at every clone's breakpoints. Where clones disagree in direction, the one with more spots is the call."""
    pieces = sort_places(clones[["chromosome", "start"]].drop_duplicates())
    events = events.assign(state=events["type"].map(STATES)).dropna(subset="state")
    ends, log2, states = np.empty((3, len(shares), len(pieces)))
    for row, name in enumerate(shares.index):
        own, called = clones[clones["ID"] == name], events[events["clone"] == name]
        found = locate(own, pieces)
        ends[row], log2[row] = look_up(own, "end", found, np.nan), look_up(own, "log2", found, np.nan)
        states[row] = look_up(called, "state", locate(called, pieces), 0)
    lost, gained, amplified = (shares.to_numpy() @ has for has in (states < 0, states > 0, states > 1))
    pieces = pieces.assign(
        end=ends.min(axis=0),
        log2=mix_levels(log2, shares),
        state=np.select([lost > gained, amplified > gained / 2, gained > 0], [-1, 2, 1], 0),
        share=np.maximum(lost, gained),
    )
    return pieces.dropna().astype({"end": np.int64})


def _read(path: Path, columns: list[str], clones: list[str] | None = None) -> pd.DataFrame:
    types = dict.fromkeys(["gene", "gene_id", "arm", "chromosome", "chrom", "ID", "clone", "type"], pa.string())
    types |= dict.fromkeys(["start", "end", "loc.start", "loc.end", "n_genes", "num.mark"], pa.int64())
    types |= dict.fromkeys(["seg.mean", *(clones or [])], pa.float64()) | {"assessed": pa.bool_()}
    with path.open("rb") as file:
        while file.peek(1).startswith(b"#"):  # settings for IGV
            file.readline()
        content = pa.BufferReader(file.read())
    table = pyarrow.csv.read_csv(
        content,
        pyarrow.csv.ReadOptions(use_threads=False),
        pyarrow.csv.ParseOptions(delimiter="\t"),
        pyarrow.csv.ConvertOptions(column_types=types, include_columns=columns + (clones or [])),
    )
    return table.to_pandas()
