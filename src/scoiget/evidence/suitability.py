"""Whether a reference suits a section: a good one takes most of the baseline's error away."""

import numpy as np

from scoiget.evidence.atlas import compare_to_atlas
from scoiget.evidence.expression import MIN_ATLAS_GENES, PRIOR_VARIANCE
from scoiget.preprocess.bins import Bins
from scoiget.reference.covariates import Covariates

# Shares of the error that the atlas alone leaves.
SAME_ASSAY, USELESS = 0.6, 0.95


def measure_error_left(counts: np.ndarray, alone: Covariates, helped: Covariates, bins: Bins) -> float:
    """The variance between neighboring bins with the reference, over that with the atlas alone."""
    if alone.in_atlas.sum() < MIN_ATLAS_GENES:
        return 0.0
    steps = []
    for covariates in (helped, alone):
        ratio, _ = compare_to_atlas(counts, np.full(len(counts), PRIOR_VARIANCE), covariates, bins)
        steps.append(np.median(np.diff(ratio) ** 2))
    return float(steps[0] / steps[1])
