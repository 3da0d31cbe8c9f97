"""How well two halves of the genome, alternate bins, agree on the spots."""

import numpy as np

from scoiget.model.mixture import (
    POOLED_SHARE,
    Mixture,
    Problem,
    project_spots,
)
from scoiget.model.readings import Readings, add_readings, read_spots
from scoiget.threads import map_threads


def read_halves(problem: Problem, mixture: Mixture) -> list[Readings]:
    """The spots as the even bins read them, and as the odd ones do."""
    spots, evidence, halves = mixture.spots, problem.evidence, []
    for half in (0, 1):
        use = np.arange(len(evidence.bins)) % 2 == half
        fractions, variances = project_spots(evidence, mixture.pools.shares[: len(spots.floor)], mixture.levels, use)
        gap = spots.readings.fraction - (fractions * spots.estimate.membership).sum(1)
        fractions += (np.bincount(evidence.section, gap) / np.bincount(evidence.section))[evidence.section, None]
        if spots.by_alleles is not None:
            fractions, variances = add_readings(fractions, variances, spots.by_alleles[half])
        halves.append(read_spots(fractions, variances, spots.estimate.membership, problem.graph))
    return halves


def measure_stability(problem: Problem, mixture: Mixture) -> np.ndarray:
    """Assign the spots twice, by alternate bins: for each clone, the overlap of its two sets (Dice's coefficient).

    A lone clone's sets are the spots that are rich in tumor.
    """
    spots, n_clones = mixture.spots, len(mixture.levels)
    estimates = map_threads(lambda half: problem.smooth(half, problem.graph), read_halves(problem, mixture))
    if n_clones == 1:
        one, other = (np.where(each.fraction > POOLED_SHARE * spots.purest, 0, 1) for each in estimates)
    else:
        one, other = (each.membership.argmax(1)[spots.is_rich] for each in estimates)
    both, first, second = (np.bincount(part, minlength=n_clones)[:n_clones] for part in (one[one == other], one, other))
    return 2 * both / np.maximum(first + second, 1)
