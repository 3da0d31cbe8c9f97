"""Cytobands and chromosome arms. Only human genomes have them; mouse chromosomes are one long arm."""

from functools import cache, lru_cache

import numpy as np
import pandas as pd

from scoiget.genome.genes import DATA, SPECIES


@cache
def load_cytobands(genome: str) -> pd.DataFrame:
    """Return `chromosome`, `start`, `end` (1-based, closed), `band` and `stain`; no rows for a genome without bands."""
    bands = pd.read_csv(DATA / "cytobands.tsv.gz", sep="\t")
    return bands[bands.pop("genome") == genome].reset_index(drop=True)


def find_bands(chromosomes: np.ndarray, positions: np.ndarray, *, genome: str) -> np.ndarray:
    """Return the band (`q12.1`) at each position, or "" where there is none."""
    chromosomes, positions = np.asarray(chromosomes), np.asarray(positions)
    found = np.full(len(positions), "", dtype=object)
    table = load_cytobands(genome)
    for chromosome, bands in table[table["chromosome"].isin(pd.unique(chromosomes))].groupby("chromosome"):
        here = chromosomes == chromosome
        found[here] = bands["band"].to_numpy()[np.searchsorted(bands["end"].to_numpy()[:-1], positions[here])]
    return found


def find_arms(chromosomes: np.ndarray, positions: np.ndarray, *, genome: str) -> np.ndarray:
    """Return the arm ("p" or "q") at each position, or "" where it is not known."""
    if SPECIES.get(genome) == "mouse":
        return np.where(np.asarray(chromosomes) == "chrM", "", "q").astype(object)
    return find_bands(chromosomes, positions, genome=genome).astype("U1").astype(object)


@lru_cache(10_000)
def name_region(chromosome: str, start: int, end: int, *, genome: str) -> str:
    """Name a region by its bands (`17q12`, `8p23.3-p11.21`); "" in a genome without bands."""
    first, last = find_bands(np.array([chromosome] * 2), np.array([start, end]), genome=genome)
    if not first:
        return ""
    return chromosome.removeprefix("chr") + (first if first == last else f"{first}-{last}")
