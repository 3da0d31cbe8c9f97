"""Runs of neighboring genes."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import scipy.sparse as sp

# The clones are segmented on thirds of the network's bins, so that a focal amplification survives.
PARTS = 3


@dataclass(frozen=True)
class Bins:
    """Fine bins in genome order. Each `PARTS` of them in a row make one coarse bin, within a chromosome."""

    first_gene: np.ndarray
    chromosome: np.ndarray
    arm: np.ndarray
    is_autosome: np.ndarray

    def __len__(self) -> int:
        return len(self.first_gene)

    def select(self, bins: slice) -> Bins:
        return Bins(self.first_gene[bins], self.chromosome[bins], self.arm[bins], self.is_autosome[bins])

    def add_genes(self, values: np.ndarray) -> np.ndarray:
        """Sum the last axis, from genes to bins."""
        return np.add.reduceat(values, self.first_gene, axis=-1)

    def of_genes(self, n_genes: int) -> np.ndarray:
        """The bin of each gene."""
        return spread_runs(self.first_gene, n_genes)


def make_bins(genes: pd.DataFrame, genes_per_bin: int, relatives: np.ndarray) -> Bins:
    """Cut genes in genome order into bins, in which a cluster of `relatives` counts as one gene.

    An arm's leftover genes are shared among its bins.
    """
    chromosome = genes["chromosome"].cat.codes.to_numpy().astype(int)
    arm = 2 * chromosome + (genes["arm"] == "q").to_numpy()
    # An arm too short for a bin, as that of an acrocentric chromosome, joins the other.
    short = np.bincount(chromosome, np.bincount(arm)[arm] < genes_per_bin) > 0
    arm = np.where(short[chromosome], 2 * chromosome, arm)
    cuts = []
    for run in find_runs(arm):
        before = np.cumsum(1 / relatives[run]) - 1 / relatives[run]
        total = max(before[-1] + 1 / relatives[run][-1], PARTS)
        marks = np.linspace(0, total, PARTS * max(1, int(total // genes_per_bin)), endpoint=False)
        last = run.stop - run.start - len(marks) + np.arange(len(marks))  # so that no bin is empty
        cuts.append(run.start + np.minimum(np.searchsorted(before, marks - 1e-9), last))
    first = np.concatenate(cuts)
    is_autosome = ~genes["chromosome"].isin(["chrX", "chrZ", "chrW"]).to_numpy()
    return Bins(first, chromosome[first], arm[first], is_autosome[first])


def find_runs(labels: np.ndarray) -> list[slice]:
    """The stretches of equal labels."""
    edges = np.flatnonzero(np.r_[True, labels[1:] != labels[:-1], True]).tolist()
    return [slice(start, stop) for start, stop in pairwise(edges)] if len(labels) else []


def spread_runs(starts: np.ndarray, length: int) -> np.ndarray:
    """Number each of `length` items by the run that it is in, given where the runs start."""
    return np.repeat(np.arange(len(starts)), np.diff(starts, append=length))


def add_parts(values: np.ndarray) -> np.ndarray:
    """Sum the last axis, from fine bins to coarse ones."""
    return sum((values[..., part::PARTS] for part in range(1, PARTS)), start=values[..., ::PARTS])


def coarsen(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted means of the last axis, from fine bins to coarse ones."""
    return add_parts(values * weights) / add_parts(weights)


def running_mean(values: np.ndarray, weights: np.ndarray, chromosome: np.ndarray, width: int) -> np.ndarray:
    """Weighted mean along the last axis over `width` items, never across the end of a chromosome."""
    at = np.arange(len(chromosome))
    low = np.maximum(at - width // 2, np.searchsorted(chromosome, chromosome, "left"))
    high = np.minimum(at + width // 2 + 1, np.searchsorted(chromosome, chromosome, "right"))

    def add_window(terms: np.ndarray) -> np.ndarray:
        total = np.insert(np.cumsum(terms, axis=-1), 0, 0, axis=-1)
        return total[..., high] - total[..., low]

    return add_window(values * weights) / np.maximum(add_window(weights), 1e-12)


def pooling_matrix(labels: np.ndarray, n_groups: int | None = None, dtype: type = np.float32) -> sp.csr_matrix:
    """Groups x items: multiply by it to sum the items of each group."""
    shape = (labels.max() + 1 if n_groups is None else n_groups, len(labels))
    items = np.arange(len(labels) + 1, dtype=np.int32)
    by_item = sp.csc_matrix((np.ones(len(labels), dtype), labels.astype(np.int32, copy=False), items), shape)
    by_item.check_format()  # a label out of range would otherwise write outside the matrix
    return by_item.tocsr()
