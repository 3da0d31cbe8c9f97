"""What the alleles say: for each gene, one locus with every spot's counts of its two alleles."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from scoiget.preprocess.alleles import SiteCounts, show_both
from scoiget.preprocess.bins import pooling_matrix

PRIOR_PAIRS = 20  # pairs of counts that are taken as independent before any are seen


@dataclass(frozen=True)
class Alleles:
    """`first` and `second` are spots x loci, and the loci are in genome order, each in its `bin`.

    Where a locus `is_phased`, its first allele is on the first haplotype of the given phase. Elsewhere it is the
    alternative allele. `is_editable` marks A>G and T>C, which RNA editing mimics. `correlation` is that between two
    counts of one locus in one spot; the counts are already scaled down for it.
    """

    first: sp.csr_matrix
    second: sp.csr_matrix
    bin: np.ndarray
    is_phased: np.ndarray
    is_editable: np.ndarray
    correlation: float

    def take(self, rows: np.ndarray) -> Alleles:
        return replace(self, first=self.first[rows], second=self.second[rows])


def gather_alleles(counts: SiteCounts, tile: np.ndarray, gene: np.ndarray, bin_of: np.ndarray) -> Alleles | None:
    """Sum spots by `tile`. `gene` is each site's index into `bin_of`, or -1. None if none has one.

    A gene's sites share its reads and its leaning toward one allele, so they count once: their sum where they are
    phased, and otherwise the deepest, of those that show both alleles if there are any. Sites that look homozygous
    stay, since that is how LOH looks in a pure tumor.
    """
    sites, reference, alternative, totals = counts.sites, counts.reference, counts.alternative, counts.totals
    phase, depth = sites["phase"].to_numpy(), totals.sum(0)
    order = np.lexsort((-depth, ~show_both(totals), phase == 0, gene))
    order = order[(gene[order] >= 0) & (depth[order] > 1)]
    if not len(order):
        return None
    genes, leads, locus = np.unique(gene[order], return_index=True, return_inverse=True)
    used = (phase[order] != 0) | np.isin(np.arange(len(order)), leads)
    straight, crossed = (
        sp.csr_matrix((np.ones(side.sum()), (order[side], locus[side])), (len(sites), len(genes)))
        for side in (used & (phase[order] >= 0), used & (phase[order] < 0))
    )
    first, second = alternative @ straight + reference @ crossed, reference @ straight + alternative @ crossed
    correlation, worth = measure_correlation(first, second), first + second
    worth.data = 1 / (1 + correlation * (worth.data - 1))
    first, second = (pooling_matrix(tile) @ part.multiply(worth).tocsr() for part in (first, second))
    lead = order[leads]
    is_editable = sites["change"].isin(["A>G", "T>C"]).to_numpy()[lead]
    return Alleles(first, second, bin_of[genes], phase[lead] != 0, is_editable, correlation)


def measure_correlation(first: sp.csr_matrix, second: sp.csr_matrix) -> float:
    """The overdispersion within spots, from bursts of transcription and from molecules that were counted twice.

    It is 1 - (pairs of counts within a spot that differ) / (as many as pairs from two spots would give).
    """
    depth = first + second
    mixed, ones, others, squares = (
        np.asarray(part.sum(0)).ravel() for part in (first.multiply(second), first, second, depth.multiply(depth))
    )
    total = ones + others
    apart = total**2 - squares
    # Each locus has the weight of its counts at most, so that a few deep ones don't decide.
    weight = (apart > 0) * np.minimum(1, total / np.maximum(squares - total, 1))
    expected = (squares - total) * (ones * others - mixed) / np.maximum(apart, 1)
    return float(np.clip(1 - (weight @ mixed + PRIOR_PAIRS) / (weight @ expected + PRIOR_PAIRS), 0, 1))
