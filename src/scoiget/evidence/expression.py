"""What the counts say about copy number: each spot against its section, and each section against the atlas."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from scoiget.evidence.atlas import LOCAL_GENES, compare_to_atlas
from scoiget.preprocess.bins import Bins, pooling_matrix, running_mean
from scoiget.reference.covariates import Covariates, fit_within_arms

POOL_COUNTS = 100_000  # Genes are weighed for a pool of so many counts: those of a small clone.
PRIOR_VARIANCE = 0.03  # of a gene's log expression between the regions of a section
MIN_ATLAS_GENES = 800
SPOTS_AT_ONCE = 128


@dataclass(frozen=True)
class Evidence:
    """`ratios` is spots x bins, 1 where a spot is like its section, and `weights` is the bins' precision, 1 on average.

    Counting alone gives a bin of weight 1 the variance `counting_noise / depth`. `atlas` is sections x bins of log
    ratios, with no row if the genome has no atlas. `gene_worth` is what one count of each gene adds to the ratios.
    """

    bins: Bins
    section: np.ndarray
    ratios: np.ndarray
    weights: np.ndarray
    depth: np.ndarray
    counting_noise: float
    atlas: np.ndarray
    atlas_weights: np.ndarray
    probe_panel: bool
    gene_worth: np.ndarray

    @cached_property
    def roughness(self) -> np.ndarray:
        """Each spot's variance in a bin of weight 1, from the steps between alternate bins."""
        steps, variance = np.diff(self.ratios[:, ::2]), 1 / self.weights[::2]
        return np.square(steps, out=steps) @ (1 / (variance[1:] + variance[:-1])).astype(np.float32) / steps.shape[1]

    def select(self, bins: slice) -> Evidence:
        """The same on some of the bins."""
        by_bin = {name: getattr(self, name)[..., bins] for name in ("ratios", "weights", "atlas", "atlas_weights")}
        return replace(self, bins=self.bins.select(bins), **by_bin)


def gather_evidence(
    counts: sp.csr_matrix,
    covariates: Covariates,
    bins: Bins,
    *,
    section: np.ndarray,
    regions: np.ndarray,
    probe_panel: bool,
) -> Evidence:
    """Weigh and bin the genes. `regions` clusters the spots by expression, and `section` counts from 0."""
    pairs, labels = np.unique(section * (regions.max() + 1) + regions, return_inverse=True)
    pooled, home = (pooling_matrix(labels, dtype=counts.dtype) @ counts).toarray(), pairs // (regions.max() + 1)
    totals = pooling_matrix(home, dtype=np.int64) @ pooled
    variance = measure_gene_variance(pooled, totals[home].astype(float), covariates, bins)
    share = (totals.sum(0) + 0.01) / totals.sum()
    # What one count is worth: the negative binomial's score, so that no marker gene or family carries a bin.
    worth = 1 / (1 + POOL_COUNTS * share * variance * covariates.relatives)
    by_spot = compare_spots(counts, section, totals, worth, covariates, bins)
    atlas, weights = np.zeros((0, len(bins))), np.ones((1, len(bins)))
    if covariates.in_atlas.sum() >= MIN_ATLAS_GENES:
        atlas, weights = np.stack([compare_to_atlas(own, variance, covariates, bins) for own in totals], axis=1)
    return Evidence(bins, section, *by_spot, atlas, weights.mean(0) / weights.mean(), probe_panel, worth)


def measure_gene_variance(pooled: np.ndarray, totals: np.ndarray, covariates: Covariates, bins: Bins) -> np.ndarray:
    """Each gene's variance between regions, beyond counting noise and what its neighbors share.

    `pooled` is regions x genes of counts, and `totals` has those of each region's section.
    """
    expected = totals * pooled.sum(1, keepdims=True) / np.maximum(totals.sum(1, keepdims=True), 1) + 1e-9
    # Like a log ratio where counts are high, and like a plain ratio where they are too low for a log.
    shifted = expected + 10
    change = np.log((pooled + 10) / shifted) * shifted / expected
    weights = expected / shifted
    change -= running_mean(change, weights, bins.chromosome[bins.of_genes(pooled.shape[1])], 2 * LOCAL_GENES)
    weights = weights**2
    excess = (weights * (change**2 - 1 / expected)).sum(0).clip(0)
    prior = PRIOR_VARIANCE * (1 + 2 * covariates.atlas_variance)
    return (excess + prior) / (weights.sum(0) + 1) + PRIOR_VARIANCE / 3


def compare_spots(
    counts: sp.csr_matrix,
    section: np.ndarray,
    totals: np.ndarray,
    worth: np.ndarray,
    covariates: Covariates,
    bins: Bins,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Each spot's weighted counts over those expected from its section, less what the covariates explain.

    Returns the `ratios`, `weights`, `depth` and `counting_noise` of `Evidence`.
    """
    values, depth = np.empty((counts.shape[0], len(bins)), np.float32), np.empty(counts.shape[0])
    bin_weights, counting = np.zeros((2, len(bins)))
    bin_of = bins.of_genes(len(worth))
    for code, total in enumerate(totals):
        share = (total + 0.01) / (total + 0.01).sum()
        weights = worth * share
        in_bin = bins.add_genes(weights)
        fit = fit_within_arms(covariates.values, weights, bins.arm[bin_of]) / share.astype(np.float32)[:, None]
        effect = (bins.add_genes(covariates.values.T * weights) / in_bin).astype(np.float32)
        effect -= (effect @ in_bin / in_bin.sum())[:, None]
        members = np.flatnonzero(section == code)
        # Dense blocks that fit the cache are several times quicker than sparse products.
        for rows in np.array_split(members, -(-len(members) // SPOTS_AT_ONCE)):
            block = counts[rows].toarray().astype(np.float32)
            explained = block @ fit @ effect
            block *= worth.astype(np.float32)
            binned = bins.add_genes(block)
            depth[rows] = np.maximum(binned.sum(1) / in_bin.sum(), 1e-3)
            values[rows] = (binned / in_bin.astype(np.float32) - explained) / depth[rows, None].astype(np.float32)
        bin_weights += total.sum() * in_bin
        counting += total.sum() * bins.add_genes(worth * weights) / in_bin**2
    bin_weights /= bin_weights.mean()
    return values, bin_weights, depth, float(np.median(counting * bin_weights) / totals.sum())
