"""How much evidence a fit has, and how much a tumor and a clone need."""

from dataclasses import replace

import numpy as np

from scoiget.model.copies import weigh_alone
from scoiget.model.mixture import (
    Mixture,
    Problem,
)
from scoiget.model.pools import pool_spots

# Log Bayes factors. The search tries many regions, so a tumor and a clone must each beat what the best of those
# reaches by chance.
TUMOR_EVIDENCE, CLONE_EVIDENCE = 12.0, 4.0
START_FRACTION = 0.7  # a typical tumor's purity


def weigh_fit(problem: Problem, mixture: Mixture | None) -> float:
    """The log Bayes factor against no change, less the price of each clone and of calling declared spots tumor."""
    if mixture is None:
        return 0.0
    doubted = np.mean(mixture.spots.is_rich[problem.declared]) if problem.declared.any() else 0.0
    price = TUMOR_EVIDENCE * (1 + doubted) + CLONE_EVIDENCE * (len(mixture.levels) - 1)
    return mixture.copies.evidence - price


def weigh_unexplained(problem: Problem, mixture: Mixture | None) -> float:
    """The log Bayes factor, if positive, that a section has changes against the atlas beyond the fit's.

    A probe panel gets no allowance here: this looks for trouble, and makes no event.
    """
    evidence, n_spots = replace(problem.evidence, probe_panel=False), len(problem.declared)
    shares = mixture.spots.shares if mixture else np.zeros((n_spots, 1))
    levels = mixture.levels if mixture else np.zeros((1, len(evidence.bins)))
    pools = pool_spots(evidence, np.zeros((n_spots, 1)), shares, levels)
    residual = pools.values - pools.predict(levels)
    pools = replace(pools, values=residual, shares=np.full((len(pools.shares), 1), START_FRACTION))
    sections = (pools.take(np.array([row])) for row in np.flatnonzero(pools.is_atlas))
    return max([0.0, *(weigh_alone(section, evidence.bins, 0) for section in sections)])
