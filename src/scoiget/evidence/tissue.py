"""All that was measured of one patient, in the spots or tiles that the model works on."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from scoiget.evidence.alleles import Alleles
from scoiget.evidence.expression import MIN_ATLAS_GENES, Evidence, gather_evidence
from scoiget.preprocess.bins import Bins
from scoiget.preprocess.neighbors import cluster
from scoiget.reference.covariates import Covariates

SPOTS_PER_REGION, MIN_REGIONS, MAX_REGIONS = 30, 4, 20


@dataclass(frozen=True)
class Tissue:
    """`counts` is spots x the assessed genes, which `covariates` and `bins` describe. The rest is by spot.

    `xy` is None or NaN for single cells. `declared` marks the spots that the user knows to be normal, and `ambient`
    is the counts of a spot off the tissue over the spot's own, or NaN.
    """

    counts: sp.csr_matrix
    covariates: Covariates
    bins: Bins
    probe_panel: bool
    section: np.ndarray
    piece: np.ndarray
    xy: np.ndarray | None
    expression: np.ndarray
    declared: np.ndarray
    ambient: np.ndarray
    alleles: Alleles | None = None

    @property
    def has_atlas(self) -> bool:
        return bool(self.covariates.in_atlas.sum() >= MIN_ATLAS_GENES)

    def gather(self, rows: np.ndarray) -> Evidence:
        """The evidence of some spots, in which the others have no part."""
        # Only the atlas links sections, so without it they are one, and their batch effect is noise.
        section = np.unique(self.section[rows] * self.has_atlas, return_inverse=True)[1]
        counts = self.counts if len(rows) == len(self.section) else self.counts[rows]
        regions = cluster(self.expression[rows], count_regions(len(rows)))
        return gather_evidence(
            counts, self.covariates, self.bins, section=section, regions=regions, probe_panel=self.probe_panel
        )


def count_regions(n_spots: int) -> int:
    """How finely to over-cluster."""
    return int(np.clip(n_spots // SPOTS_PER_REGION, MIN_REGIONS, MAX_REGIONS))
