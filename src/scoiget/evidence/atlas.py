"""A section's pooled counts against the blend of normal tissues and tumor programs that fits them best."""

import numpy as np
from scipy.optimize import nnls

from scoiget.preprocess.bins import Bins, running_mean
from scoiget.reference.covariates import Covariates, fit_within_arms, take_logs

LOCAL_GENES = 51  # What a running mean this wide explains may be dosage, and is not held against a gene.
OUTLIER_SD = 2.0  # No single gene moves a bin by more than this many of its own standard deviations.


def compare_to_atlas(
    counts: np.ndarray, spatial_variance: np.ndarray, covariates: Covariates, bins: Bins
) -> tuple[np.ndarray, np.ndarray]:
    """Each bin's log ratio and its precision, from: log counts = covariates x effects + response x log ratio + noise.

    A gene's noise is a blend, fitted in this section, of its variance between tumors, between normal tissues and
    between the section's own regions.
    """
    level, follows, counting = take_logs(counts)
    chromosome, arm = (labels[bins.of_genes(len(counts))] for labels in (bins.chromosome, bins.arm))
    known, slope = covariates.in_atlas, covariates.response * follows
    kinds = np.column_stack([np.ones(len(counts)), covariates.tumor_variance, covariates.atlas_variance])
    kinds = np.column_stack([kinds, spatial_variance])
    variance = counting + kinds.mean(1)
    weights, local = known / variance, np.zeros(len(counts))
    for _ in range(3):
        effects = (level - (slope - 1) * local) @ fit_within_arms(covariates.values, weights, arm)
        residual = level - covariates.values @ effects
        residual -= np.average(residual - (slope - 1) * local, weights=weights)
        local = running_mean(residual / slope, weights * slope**2, chromosome, LOCAL_GENES)
        squares = np.minimum((residual - slope * local) ** 2, 9 * variance)
        blend = nnls((kinds / variance[:, None])[known], ((squares - counting) / variance)[known])[0]
        variance = counting + kinds @ blend + 1e-3
        weights = known / variance * 5 / (4 + squares / variance)
    limit = OUTLIER_SD * np.sqrt(variance) / slope
    precision = known * slope**2 / variance / covariates.relatives
    in_bin = bins.add_genes(precision) + 1e-3
    # Clipping about the bin's own mean keeps an amplicon that raises most of its genes, and drops a lone gene.
    ratio = bins.add_genes(precision * residual / slope) / in_bin
    for _ in range(3):
        around = ratio[bins.of_genes(len(counts))]
        ratio = ratio + bins.add_genes(precision * (residual / slope - around).clip(-limit, limit)) / in_bin
    return ratio, in_bin
