"""Genes that set a group of spots apart, at like tumor fraction.

Neighboring spots are not independent, so the unit is a patch: one group's spots in one block of tissue. A spot mixes
tumor and other cells, so a gene's share of its counts is linear in the tumor fraction, and is modeled on that scale.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, stats

from scoiget.preprocess.bins import pooling_matrix
from scoiget.threads import map_threads

SPOTS_PER_BLOCK = 16  # on Visium, about 400 um across
MAX_BLOCKS = 300  # over all sections; larger inputs get larger blocks
MIN_PATCHES = 3  # on each side of a comparison
MIN_GENE_COUNTS = 30  # over all spots; fewer can't show a difference
PER_COUNTS = 10_000  # expression is in counts per this many
PSEUDO_COUNTS = 5  # added to the group's pooled counts and to those expected, so that rare genes don't lead
PSEUDO_RATE = 0.05  # the same in counts per 10,000, for deep groups
MAX_FDR = 0.05
MIN_LOG2 = 0.25
MAX_MARKERS = 200  # in each direction
FRACTION_BANDWIDTH = 0.05  # tumor fractions this close are alike
MIN_OVERLAP_WEIGHT = 0.002  # where the sides share no fraction, the regression alone bridges them
PATCHES_AT_ONCE, GENES_AT_ONCE = 32, 512
MAX_LEVERAGE = 0.9  # a patch that the model fits by itself would otherwise give no error estimate


@dataclass(frozen=True)
class Patches:
    """Pooled spots: `rates` is patches x genes in counts per 10,000, and the rest is one value for each patch."""

    rates: np.ndarray
    depth: np.ndarray
    group: np.ndarray
    section: np.ndarray
    fraction: np.ndarray


def assign_blocks(sections: np.ndarray, xy: np.ndarray | None) -> np.ndarray:
    """Cut each section into compact blocks of like numbers of spots. Cells without positions are dealt out in turn."""
    size = max(SPOTS_PER_BLOCK, len(sections) / MAX_BLOCKS)
    blocks = np.zeros(len(sections), dtype=np.int64)
    for section in np.unique(sections):
        rows = np.flatnonzero(sections == section)
        side = max(round(np.sqrt(len(rows) / size)), 2)
        if xy is None or not np.isfinite(xy[rows]).all():
            within = np.arange(len(rows)) % side**2
        else:
            strips = (stats.rankdata(xy[rows, 0], "ordinal") - 1) * side // len(rows)
            within = np.empty(len(rows), dtype=np.int64)
            within[np.lexsort((xy[rows, 1], strips))] = np.arange(len(rows)) * side**2 // len(rows)
        blocks[rows] = blocks.max() + 1 + within
    return blocks


def pool_patches(
    counts: sparse.csr_matrix,
    groups: np.ndarray,
    *,
    genes: np.ndarray,
    blocks: np.ndarray,
    sections: np.ndarray,
    fractions: np.ndarray,
    totals: np.ndarray,
) -> Patches:
    """Pool the spots of each group and block, over the columns `genes`. `totals` are the spots' counts."""
    keys = blocks.astype(np.int32) * (int(groups.max()) + 2) + groups + 1
    members = pooling_matrix(keys, dtype=counts.dtype)
    members = members[members.getnnz(1) > 0]
    rates = np.empty((members.shape[0], len(genes)), dtype=np.float32)

    def add_up(start: int) -> None:  # sparse sums of deep patches take several times the dense memory
        rates[start : start + PATCHES_AT_ONCE] = (members[start : start + PATCHES_AT_ONCE] @ counts).toarray()[:, genes]

    map_threads(add_up, range(0, len(rates), PATCHES_AT_ONCE))
    depth = rates.sum(axis=1, dtype=float)
    rates *= (PER_COUNTS / np.maximum(depth, 1))[:, None]
    fraction = members @ (totals * np.nan_to_num(fractions)) / (members @ totals + 1e-9)
    first = members.indices[members.indptr[:-1]]
    return Patches(rates, depth, groups[first], sections[first], fraction)


def find_differences(
    patches: Patches, group: int, others: list[int], *, like_fraction: bool, in_tumor_cells: bool
) -> pd.DataFrame:
    """Return the genes that differ between a group and `others`, strongest first, indexed by column of `rates`.

    Weighted least squares with sandwich errors (HC3), adjusted for the section and, with `like_fraction`, the tumor
    fraction. `in_tumor_cells` says that the difference grows with the fraction, as one between clones does.
    """
    rows = np.flatnonzero(np.isin(patches.group, [group, *others]) & (patches.depth > 0))
    inside = patches.group[rows] == group
    if min(inside.sum(), (~inside).sum()) < MIN_PATCHES:
        return pd.DataFrame()
    depth, fraction, sections = patches.depth[rows], patches.fraction[rows], patches.section[rows]
    weights = np.minimum(depth, np.median(depth[inside]))
    if like_fraction:
        weights *= _weigh_overlap(fraction, inside, weights)
    replicates = max(min(weights[side].sum() ** 2 / (weights[side] ** 2).sum() for side in (inside, ~inside)), 2)
    effect = inside * (np.maximum(fraction, 0.05) if in_tumor_cells else 1.0)
    effect = effect / np.average(effect[inside], weights=weights[inside])
    shared = np.isin(sections[inside], sections[~inside]).sum() >= MIN_PATCHES
    shared &= np.isin(sections[~inside], sections[inside]).sum() >= MIN_PATCHES
    by_section = shared and np.ptp(sections) > 0
    covariates = [sections == section for section in np.unique(sections)] if by_section else [np.ones(len(rows))]
    design = np.column_stack([effect, *covariates, *([fraction] if like_fraction else [])])
    difference, error = _regress(patches.rates, rows, design, weights)

    mean = (weights[inside] / weights[inside].sum()).astype(np.float32) @ patches.rates[rows[inside]]
    expected = np.maximum(mean - difference, 0)
    pseudo = PSEUDO_RATE + PSEUDO_COUNTS * PER_COUNTS / depth[inside].sum()
    # A gene that was counted in neither side's patches has no scatter, yet its difference is not certain.
    sampling = np.sqrt((mean + expected) / 2 * PER_COUNTS * (1 / depth[inside].sum() + 1 / depth[~inside].sum()))
    error = np.maximum(np.maximum(error, sampling), 1e-9)
    p_values = 2 * stats.t.sf(np.abs(difference) / error, replicates - 1)
    surely = np.sign(difference) * np.maximum(np.abs(difference) - 2 * error, 0)
    table = pd.DataFrame(
        {
            "log2_fold_change": np.log2((mean + pseudo) / (expected + pseudo)),
            "log2_at_least": np.log2((mean + pseudo) / (np.maximum(mean - surely, 0) + pseudo)),
            "mean_in": mean,
            "mean_out": expected,
            "p_value": p_values,
            "fdr": stats.false_discovery_control(p_values),
            "adjusted_for": ", ".join(["tumor fraction"] * like_fraction + ["section"] * int(by_section)),
        }
    )
    table = table[(table["fdr"] <= MAX_FDR) & (table["log2_fold_change"].abs() >= MIN_LOG2)]
    up, down = table[table["log2_fold_change"] > 0], table[table["log2_fold_change"] < 0]
    return pd.concat([up.nlargest(MAX_MARKERS, "log2_at_least"), down.nsmallest(MAX_MARKERS, "log2_at_least")])


def _weigh_overlap(fraction: np.ndarray, inside: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Favor patches at tumor fractions that the other side has too, so that little rests on extrapolation."""
    kernel = np.exp(-0.5 * ((fraction[:, None] - fraction) / FRACTION_BANDWIDTH) ** 2) * weights
    own, other = kernel[:, inside].sum(axis=1), kernel[:, ~inside].sum(axis=1)
    return np.maximum(np.where(inside, other, own) / (own + other), MIN_OVERLAP_WEIGHT)


def _regress(
    rates: np.ndarray, rows: np.ndarray, design: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first column's coefficient for every gene, and its standard error."""
    root = np.sqrt(weights / weights.max())
    solver = np.linalg.pinv(design * root[:, None], rcond=1e-8) * root
    leverage = np.minimum(np.einsum("ij,ji->i", design, solver), MAX_LEVERAGE)
    influence = ((solver[0] / (1 - leverage)) ** 2).astype(np.float32)
    solver, design = solver.astype(np.float32), design.astype(np.float32)
    effect, variance = np.empty((2, rates.shape[1]))
    for start in range(0, rates.shape[1], GENES_AT_ONCE):
        genes = slice(start, start + GENES_AT_ONCE)
        values = rates[rows, genes]
        coefficients = solver @ values
        values -= design @ coefficients
        effect[genes], variance[genes] = coefficients[0], influence @ np.square(values, out=values)
    return effect, np.sqrt(variance)
