"""Finding a gene or region by name, and the calls there. The report's lookup.js does the same."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scoiget.downstream.events import Region
from scoiget.downstream.tree import number_runs
from scoiget.result import LOH

# The names of proteins that pathologists use, which were never their genes' symbols.
NICKNAMES = {"HER2": "ERBB2", "HER3": "ERBB3", "P53": "TP53", "P16": "CDKN2A", "PD-L1": "CD274", "C-MYC": "MYC"}
# Why a gene has no value of its own, by its `status`.
REASONS = [
    "",
    "the run was inconclusive",
    "its chromosome was not assessed",
    "it is not in the data",
    "its expression swings for reasons other than copy number, as with cell-cycle, HLA and immune receptor genes",
    "it was not measured in every section",
    "it is barely expressed",
]
NUMBER, UNIT = r"(\d[\d,]*(?:\.\d+)?)", r"(MB|KB|BP)?"
POSITIONS = re.compile(rf"(?:CHR)?(\w+):{NUMBER}{UNIT}(?:-{NUMBER}{UNIT})?")
BANDS = re.compile(r"(?:CHR)?(\w+?)(?:([PQ])([\d.]*)(?:-([PQ]?)([\d.]+))?)?")
BASES = {"MB": 10**6, "KB": 10**3, "BP": 1, None: 1}
WHOLE_BP = 2**31 - 1


@dataclass(frozen=True)
class Place:
    """A gene stands for the point where it starts, which decides its segment. `reason` says why it was not assessed."""

    name: str
    region: Region
    reason: str = ""


@dataclass(frozen=True)
class Index:
    """`genes`, by symbol, have `gene_id`, `chromosome`, `start` and `status`. `aliases` are in upper case."""

    genes: pd.DataFrame
    aliases: dict[str, str]
    bands: pd.DataFrame

    def find(self, query: str) -> Place | None:
        """Read `MYC`, `chr8`, `8q`, `17q12`, `8q22-q24` or `chr8:120-130Mb`, in any letter case."""
        text = re.sub(r"\s", "", query).upper().replace("\N{EN DASH}", "-")
        if region := self._read_region(text):
            return Place(query.strip(), region)
        symbols = self.genes.index
        named = symbols[(symbols.str.upper() == text) | (self.genes["gene_id"] == text)]
        if (symbol := named[0] if len(named) else self.aliases.get(text)) is None:
            return None
        gene = self.genes.loc[[symbol]].iloc[0]
        return Place(symbol, (gene["chromosome"], gene["start"], gene["start"]), REASONS[gene["status"]])

    def _read_region(self, text: str) -> Region | None:
        match = POSITIONS.fullmatch(text) or BANDS.fullmatch(text)
        if match is None or not (self.genes["chromosome"] == (chromosome := f"chr{match[1]}")).any():
            return None
        if match.re is POSITIONS:
            ends = (match[2], match[3] or match[5]), (match[4] or match[2], match[5] or match[3])
            start, end = sorted(round(float(number.replace(",", "")) * BASES[unit]) for number, unit in ends)
            return chromosome, start, end
        if not match[2]:
            return chromosome, 1, WHOLE_BP
        bands = self.bands[self.bands["chromosome"] == chromosome]
        names = match[2] + match[3], (match[4] or match[2]) + (match[5] or match[3])
        found = [bands[bands["band"].str.startswith(name.lower())] for name in names]
        if not all(map(len, found)):
            return None
        return chromosome, min(rows["start"].min() for rows in found), max(rows["end"].max() for rows in found)


def list_levels(
    clones: list[str], segments: pd.DataFrame, events: pd.DataFrame, *, copies: np.ndarray, log2: np.ndarray
) -> pd.DataFrame:
    """A row for each clone and stretch of one level, with the `type` and `confidence` of the event that it is in."""
    columns = ["clone", "chromosome", "start", "end", "type", "copies", "log2", "confidence"]
    tables = []
    for row, clone in enumerate(clones):
        table = segments.assign(clone=clone, type="neutral", copies=copies[row], log2=log2[row], confidence=np.nan)
        for event in events[events["clone"] == clone].itertuples():
            here = overlap(table, (event.chromosome, event.start, event.end))
            table.loc[here, ["type", "confidence"]] = event.type, event.confidence
        runs = number_runs(table["chromosome"], np.vstack([copies[row], log2[row], table["type"] == LOH]))
        tables.append(table.groupby(runs).agg(dict.fromkeys(columns, "first") | {"end": "max"}))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)


def overlap(table: pd.DataFrame, region: Region) -> np.ndarray:
    """Which rows of `chromosome`, `start` and `end` touch a region."""
    return ((table["chromosome"] == region[0]) & (table["start"] <= region[2]) & (table["end"] >= region[1])).to_numpy()
