"""The first clone, from rival starts: the atlas, the strongest contrast between spots, or a small region."""

import numpy as np
from scipy.linalg import eigh

from scoiget.model.mixture import (
    POOLED_SHARE,
    Mixture,
    Problem,
    find_purest,
    fit_mixture,
    improve,
)
from scoiget.model.pools import pool_spots
from scoiget.model.scan import SEED_STRENGTH, Scanner
from scoiget.model.support import START_FRACTION, weigh_fit
from scoiget.preprocess.bins import PARTS, coarsen, pooling_matrix

SAME_TRUNK = 0.85  # the correlation from which two profiles are taken for one
LEAST_CONTRAST = 1.2  # the variance along the genome, over that of the noise, from which a contrast is tried


def find_trunks(problem: Problem, scanner: Scanner) -> list[Mixture]:
    """The distinct fits of one clone that the starts lead to, best first."""
    evidence, everywhere = problem.evidence, np.ones(len(problem.declared), bool)
    starts = [_start_from_atlas(problem, scanner)] if len(evidence.atlas) else []
    contrast = _find_contrast(problem, scanner)
    if contrast is not None:
        starts.append(contrast - np.quantile(contrast, 0.05))
    trunks = grow_trunks(problem, starts)
    if not trunks or weigh_fit(problem, trunks[0]) < 0:  # A tumor too small to be the strongest contrast.
        seeds = scanner.propose(None, scanner.list_candidates(everywhere, None), most=2, least=2 * SEED_STRENGTH)
        trunks += grow_trunks(problem, [seed.members.astype(float) for seed in seeds])
    return sorted(trunks, key=lambda trunk: -weigh_fit(problem, trunk))


def grow_trunks(problem: Problem, starts: list[np.ndarray], *, rounds: int = 2) -> list[Mixture]:
    """Fit one clone from each start, which is a guess at the spots' fractions on any scale. Twins are dropped."""
    flat, trunks = np.zeros((1, len(problem.evidence.bins))), []
    for start in starts:
        relative = (start / max(find_purest(start / (start.max() + 1e-12)) * start.max(), 1e-12)).clip(0)
        members = np.column_stack([relative * (relative > POOLED_SHARE), (1 - relative).clip(0) ** 2])
        shares = START_FRACTION * relative[:, None]
        trunks.append(fit_mixture(problem, members, shares, flat, purest=START_FRACTION, near=[]))
    for search_purity in (True, False)[:rounds]:
        kept: list[Mixture] = []
        for trunk in sorted(trunks, key=lambda trunk: -trunk.copies.evidence):
            if not any(np.corrcoef(trunk.levels[0], other.levels[0])[0, 1] > SAME_TRUNK for other in kept):
                kept.append(trunk)
        trunks = [
            improve(problem, one, search_purity=search_purity) if one.copies.support[0] > 1 else one for one in kept
        ]
    return sorted(trunks, key=lambda trunk: -weigh_fit(problem, trunk))


def start_from_departures(problem: Problem, scanner: Scanner) -> np.ndarray:
    """Each region by how far it departs from the atlas, in any direction, so that two tumors both lie above normal."""
    evidence, regions = problem.evidence, scanner.regions
    pool = pooling_matrix(regions).multiply(evidence.depth).tocsr()
    ratios = scanner.values * np.exp(coarsen(evidence.atlas, evidence.atlas_weights))[evidence.section]
    profiles = np.log((pool @ ratios / np.asarray(pool.sum(1))).clip(0.1))
    profiles -= np.median(profiles, axis=1, keepdims=True)
    # The covariance of bins a little apart, which noise has no part in.
    energy = np.mean(profiles[:, 2:] * profiles[:, :-2], axis=1)
    return np.sqrt(energy - energy.min() + 1e-9)[regions]


def _start_from_atlas(problem: Problem, scanner: Scanner) -> np.ndarray:
    """Every spot of a section alike, as far as the section departs from the atlas."""
    evidence = problem.evidence
    departure = np.std(coarsen(evidence.atlas, evidence.atlas_weights) @ scanner.narrow, axis=1)
    return departure[evidence.section]


def _find_contrast(problem: Problem, scanner: Scanner) -> np.ndarray | None:
    """For each spot, its region's part in the contrast that is smoothest along the genome, relative to its noise."""
    evidence, n_spots, regions = problem.evidence, len(problem.declared), scanner.regions
    members = np.eye(regions.max() + 1)[regions]
    pools = pool_spots(evidence, members, np.zeros((n_spots, 1)), np.zeros((1, len(evidence.bins))))
    pools = pools.take(np.flatnonzero(~pools.is_atlas))
    if not len(pools.values):
        return None
    windows = coarsen(pools.values, evidence.weights) @ scanner.narrow
    windows -= windows.mean(1, keepdims=True)
    sizes, axes = eigh(windows @ windows.T / windows.shape[1], pools.white / (5 * PARTS) + pools.drift)
    if sizes[-1] < LEAST_CONTRAST:
        return None
    profile = axes[:, -1] @ windows
    depth = evidence.depth
    blend = scanner.narrow @ profile
    by_spot = scanner.values @ blend
    group = evidence.section * members.shape[1] + regions
    contrast = (np.bincount(group, depth * by_spot) / np.bincount(group, depth).clip(1e-9))[group]
    contrast -= np.average(contrast, weights=depth)
    # The sign is free. Normal tissue is the end that the declared spots are at, or that is closer to the atlas.
    against_atlas = coarsen(evidence.atlas, evidence.atlas_weights) @ blend
    zero = -np.average(against_atlas[evidence.section], weights=depth) if len(evidence.atlas) else 0.0
    if problem.declared.any() and (evidence.probe_panel or not len(evidence.atlas)):
        zero = np.average(contrast, weights=depth * problem.declared)
    return contrast if np.quantile(contrast, [0.02, 0.98]).mean() > zero else -contrast
