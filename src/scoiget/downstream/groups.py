"""Copy number of the tumor cells under each of the user's labels, and where two labels differ.

A tile with tumor fraction f has, in a bin, the expected ratio 1 + f d + (1 - f) s m. The level d is the dosage in its
tumor cells, less 1. Its other RNA shows, through spill, a share s of m: its section's mean ratio, less 1. A label's
levels are the weighted least-squares slopes over its own tiles. No clone's profile enters.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, special, stats

from scoiget.downstream.tree import number_runs
from scoiget.model.copies import to_log2

MIN_FRACTION, MIN_TUMOR_TILES = 0.2, 5  # a label needs this many tiles with this much tumor to have a profile
MIN_FRACTION_SD = 0.1  # spill can be measured only where the tumor fraction varies
MIN_MEAN_PROBABILITY = 0.2  # of tumor; below this, such tiles are only the rim or the spill of a tumor next door
PROGRAM_ERROR = 0.04  # expression programs shift a long stretch of a region's ratio by this, however deep the counts
FRACTION_ERROR = 0.15  # relative; a wrong tumor fraction scales all of a label's changes
TYPICAL_DIFFERENCE, PRIOR = 0.4, 0.1  # one copy in a diploid tumor; the share of segments expected to differ
NEW_BREAK, KNOWN_BREAK = 9.0, 2.0  # nats, for a breakpoint that no clone or centromere has, and for one that does
MIN_CONFIDENCE = 0.5  # less likely differences are not listed


@dataclass(frozen=True)
class Profile:
    """A label's `levels` by bin; `fraction` is the tumor fraction of the tiles that they chiefly rest on."""

    levels: np.ndarray
    fraction: float


@dataclass(frozen=True)
class Grid:
    """The bins (`chromosome`, `start`, `end`, `n_genes`), their precision, and those that begin at a known break."""

    bins: pd.DataFrame
    weights: np.ndarray
    is_break: np.ndarray


@dataclass(frozen=True)
class Tiles:
    """`ratio` is tiles x bins, and the others have a value for each tile."""

    ratio: np.ndarray
    fraction: np.ndarray
    probability: np.ndarray
    counts: np.ndarray
    section: np.ndarray


def measure_profiles(tiles: Tiles, depth: sparse.csr_matrix, weights: np.ndarray) -> dict[int, Profile]:
    """The profile of each row of `depth` (labels x tiles, in counts) that holds enough tumor.

    d = sum(depth f (ratio - 1 - (1 - f) s m)) / sum(depth f**2). Counts fix no absolute level, so each
    profile is then shifted to agree, in the median bin, with that of all labels together.
    """
    is_enough = (depth > 0) @ (tiles.fraction >= MIN_FRACTION).astype(int) >= MIN_TUMOR_TILES
    rows = np.flatnonzero(is_enough & ((depth > 0) @ (tiles.probability - MIN_MEAN_PROBABILITY) >= 0))
    if not len(rows):
        return {}
    sums, fraction = np.zeros((len(rows), len(weights))), tiles.fraction
    for section in np.unique(tiles.section):
        here = tiles.section == section
        change = tiles.ratio[here].astype(np.float32) - 1
        mean = np.average(change, axis=0, weights=tiles.counts[here])
        spill = _measure_spill(change @ (mean * weights), tiles.fraction[here], tiles.counts[here])
        change -= np.outer((1 - fraction[here]) * spill, mean)
        sums += depth[rows][:, here].multiply(fraction[here]) @ change
    information = depth[rows] @ fraction**2
    levels = sums / information[:, None]
    apart = levels - sums.sum(axis=0) / information.sum()
    levels -= np.quantile(apart, 0.5, axis=1, weights=weights, method="inverted_cdf")[:, None]
    typical = information / (depth[rows] @ fraction)
    return {int(row): Profile(own, purity) for row, own, purity in zip(rows, levels, typical, strict=True)}


def segment_profile(profile: Profile, grid: Grid) -> pd.DataFrame:
    """A label's segments, with their `log2`."""
    precision = _measure_precision(profile.levels, grid)
    table = _pool(grid, _partition(profile.levels, precision, grid), precision, level=profile.levels)
    return table.assign(log2=to_log2(table["level"].to_numpy()))


def compare_profiles(first: Profile, second: Profile, grid: Grid) -> pd.DataFrame:
    """The stretches that probably differ, with each label's `log2` and `log2_versus`, and the `confidence`.

    That is the posterior of a real difference, of about a copy, against one from noise, expression programs and a
    wrong tumor fraction. Both have Student's tails, the heavier the fewer the bins, since a few genes can carry a bin.
    """
    precision = _measure_precision(first.levels - second.levels, grid)
    levels = {"first": first.levels, "second": second.levels}
    runs = _partition(first.levels - second.levels, precision, grid)
    table = _pool(grid, runs, precision, **levels)
    difference = table["first"] - table["second"]
    variance = (
        1 / table["precision"]
        + PROGRAM_ERROR**2 * (first.fraction**-2 + second.fraction**-2)
        + FRACTION_ERROR**2 * np.maximum(table["first"] * table["second"], 0)
    )
    freedom = 2 + table["n_genes"] / 10
    typical = np.maximum(TYPICAL_DIFFERENCE, table[list(levels)].max(axis=1) / 2)  # an amplicon changes by many copies
    log_odds = stats.t.logpdf(difference, 3, scale=np.sqrt(variance + typical**2))
    log_odds -= stats.t.logpdf(difference, freedom, scale=np.sqrt(variance))
    confidence = special.expit(log_odds + special.logit(PRIOR))

    # Neighbors that differ in one direction are one finding, as sure as its longest part.
    side = np.sign(difference) * (confidence >= MIN_CONFIDENCE)
    joined = number_runs(table["chromosome"], side.to_numpy())
    longest = table["n_genes"].groupby(joined).idxmax().to_numpy()
    table = _pool(grid, joined[runs], precision, **levels).assign(confidence=confidence[longest])
    table = table.assign(log2=to_log2(table["first"].to_numpy()), log2_versus=to_log2(table["second"].to_numpy()))
    return table[table["confidence"] >= MIN_CONFIDENCE]


def _measure_spill(strength: np.ndarray, fraction: np.ndarray, counts: np.ndarray) -> float:
    """s: how strongly a tile with no tumor would show the section's pattern, against the average tile."""
    (variance, covariance), _ = np.cov(fraction, strength, aweights=counts, ddof=0)
    usual = np.average(strength, weights=counts)
    if variance < MIN_FRACTION_SD**2 or usual <= 0:
        return 0.0
    return float(np.clip(1 - covariance / variance * np.average(fraction, weights=counts) / usual, 0, 1))


def _measure_precision(values: np.ndarray, grid: Grid) -> np.ndarray:
    """From the scatter between bins two apart, which holds counting noise and single genes but hardly any event."""
    steps = (values[2:] - values[:-2]) / np.sqrt(1 / grid.weights[2:] + 1 / grid.weights[:-2])
    return grid.weights / max(stats.median_abs_deviation(steps, scale="normal"), 1e-3) ** 2


def _partition(values: np.ndarray, precision: np.ndarray, grid: Grid) -> np.ndarray:
    """Number each bin's segment, so that half the chi-square plus the price of the breakpoints is least."""
    is_first = np.zeros(len(values), bool)
    for rows in grid.bins.groupby("chromosome", observed=True).indices.values():
        weight, total = (np.r_[0, np.cumsum(each[rows])] for each in (precision, precision * values))
        price = np.where(grid.is_break[rows], KNOWN_BREAK, NEW_BREAK)
        best, back = np.zeros(len(rows) + 1), np.zeros(len(rows) + 1, int)
        for end in range(1, len(best)):
            costs = best[:end] + price[:end] - (total[end] - total[:end]) ** 2 / (2 * (weight[end] - weight[:end]))
            best[end], back[end] = costs.min(), costs.argmin()
        end = len(rows)
        while end:
            end = back[end]
            is_first[rows[end]] = True
    return np.cumsum(is_first) - 1


def _pool(grid: Grid, runs: np.ndarray, precision: np.ndarray, **levels: np.ndarray) -> pd.DataFrame:
    """A row for each run of bins, with the weighted mean of each of `levels`."""
    table = grid.bins.groupby(runs).agg({"chromosome": "first", "start": "min", "end": "max", "n_genes": "sum"})
    total = np.bincount(runs, precision)
    means = {name: np.bincount(runs, precision * values) / total for name, values in levels.items()}
    return table.astype({"chromosome": str}).assign(precision=total, **means)
