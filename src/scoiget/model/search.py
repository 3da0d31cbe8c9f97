"""The search for the fit with the most evidence: rival starts for the first clone, then clones added and merged."""

import logging
from dataclasses import replace

import numpy as np
from scipy.linalg import eigh

from scoiget.evidence.tissue import count_regions
from scoiget.model.copies import weigh_alone
from scoiget.model.mixture import (
    POOLED_SHARE,
    Mixture,
    Problem,
    find_purest,
    fit_mixture,
    improve,
    project_spots,
    set_levels,
)
from scoiget.model.pools import pool_spots
from scoiget.model.readings import Readings, read_spots
from scoiget.model.scan import MIN_CLONE_SPOTS, Scanner, Seed
from scoiget.preprocess.bins import PARTS, coarsen

logger = logging.getLogger(__name__)

# Log Bayes factors. The search tries many regions, so a tumor and a clone must each beat what the best of those
# reaches by chance.
TUMOR_EVIDENCE, CLONE_EVIDENCE = 12.0, 2.0
MIN_STABILITY = 0.5
MAX_CLONES = 8
START_FRACTION = 0.7
SEED_STRENGTH, SEEDS_AT_ONCE, SEARCH_ROUNDS = 3.0, 3, 5
OUTSIDE_STRENGTH = 30.0


def weigh_fit(problem: Problem, mixture: Mixture | None) -> float:
    """The log Bayes factor against no change, less the price of each clone and of calling declared spots tumor."""
    if mixture is None:
        return 0.0
    doubted = np.mean(mixture.spots.is_rich[problem.declared]) if problem.declared.any() else 0.0
    price = TUMOR_EVIDENCE * (1 + doubted) + CLONE_EVIDENCE * (len(mixture.levels) - 1)
    return mixture.copies.evidence - price


def weigh_unexplained(problem: Problem, mixture: Mixture) -> float:
    """The log Bayes factor, if positive, that a section has changes against the atlas beyond the fit's."""
    pools = replace(mixture.pools, values=mixture.pools.values - mixture.pools.predict(mixture.levels))
    pools = replace(pools, shares=np.full((len(pools.shares), 1), START_FRACTION))
    sections = (pools.take(np.array([row])) for row in np.flatnonzero(pools.is_atlas))
    return max([0.0, *(weigh_alone(section, problem.evidence.bins, 0) for section in sections)])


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


def find_clones(problem: Problem, scanner: Scanner, trunks: list[Mixture]) -> Mixture:
    """Add clones to the best trunk."""
    rivals = [trunk for trunk in trunks[:2] if weigh_fit(problem, trunk) > 0]
    if len(rivals) > 1 and weigh_unexplained(problem, rivals[0]) > CLONE_EVIDENCE:
        rivals.append(_include_normal(problem, rivals))
        logger.debug(
            "rivals %s", [(round(weigh_fit(problem, fit)), round(weigh_unexplained(problem, fit))) for fit in rivals]
        )
        rivals.sort(key=lambda fit: weigh_unexplained(problem, fit) - weigh_fit(problem, fit))
    trunk = rivals[0]
    return _add_clones(problem, scanner, trunk)


def _include_normal(problem: Problem, trunks: list[Mixture]) -> Mixture:
    """Two trunks that disagree: what one takes for normal tissue may be a clone that lacks some of the changes."""
    contrast, atlas = sorted(trunks[:2], key=lambda trunk: trunk.spots.floor.min() / trunk.spots.purest)
    relative = contrast.spots.readings.expected / contrast.spots.purest
    members = np.column_stack([relative > 0.6, relative < 0.3, 0 * relative]).astype(float)
    if members.sum(0)[:2].min() < MIN_CLONE_SPOTS:
        return trunks[0]
    shares = START_FRACTION * np.column_stack([relative.clip(0, 1), 1 - relative.clip(0, 1)])
    both = fit_mixture(problem, members, shares, atlas.levels.repeat(2, axis=0), purest=START_FRACTION, near=[])
    return _settle(problem, both)


def _start_from_atlas(problem: Problem, scanner: Scanner) -> np.ndarray:
    """Every spot of a section alike, as far as the section departs from the atlas."""
    evidence = problem.evidence
    departure = np.std(coarsen(evidence.atlas, evidence.atlas_weights) @ scanner.narrow, axis=1)
    return departure[evidence.section]


def _find_contrast(problem: Problem, scanner: Scanner) -> np.ndarray | None:
    """For each spot, its region's part in the contrast that is smoothest along the genome, relative to its noise."""
    evidence, n_spots = problem.evidence, len(problem.declared)
    everywhere = np.ones(n_spots, bool)
    regions = scanner.find_regions(count_regions(n_spots), everywhere, scanner.find_axes(everywhere, None))
    members = np.eye(regions.max() + 1)[regions]
    pools = pool_spots(evidence, members, np.zeros((n_spots, 1)), np.zeros((1, len(evidence.bins))))
    pools = pools.take(np.flatnonzero(~pools.is_atlas))
    if not len(pools.values):
        return None
    windows = coarsen(pools.values, evidence.weights) @ scanner.narrow
    windows -= windows.mean(1, keepdims=True)
    sizes, axes = eigh(windows @ windows.T / windows.shape[1], pools.white / (5 * PARTS) + pools.drift)
    logger.debug("contrast %.2f", sizes[-1])
    if sizes[-1] < 1.2:
        return None
    profile = axes[:, -1] @ windows
    depth = evidence.depth
    blend = scanner.narrow @ profile
    by_spot = scanner.values @ blend
    group = evidence.section * members.shape[1] + regions
    contrast = (np.bincount(group, depth * by_spot) / np.bincount(group, depth).clip(1e-9))[group]
    contrast -= np.average(contrast, weights=depth)
    # The sign is free. Normal tissue is the end that the declared spots are at, or that is closer to the atlas.
    zero = (
        -np.average((coarsen(evidence.atlas, evidence.atlas_weights) @ blend)[evidence.section], weights=depth)
        if len(evidence.atlas)
        else 0.0
    )
    if problem.declared.any() and (evidence.probe_panel or not len(evidence.atlas)):
        zero = np.average(contrast, weights=depth * problem.declared)
    logger.debug("ends %s zero %.2f", np.quantile(contrast, [0.02, 0.98]).round(2), zero)
    return contrast if np.quantile(contrast, [0.02, 0.98]).mean() > zero else -contrast


def grow_trunks(problem: Problem, starts: list[np.ndarray]) -> list[Mixture]:
    flat, trunks = np.zeros((1, len(problem.evidence.bins))), []
    for start in starts:
        relative = (start / max(find_purest(start / (start.max() + 1e-12)) * start.max(), 1e-12)).clip(0)
        members = np.column_stack([relative * (relative > 0.4), (1 - relative).clip(0) ** 2])
        shares = START_FRACTION * relative[:, None]
        trunks.append(fit_mixture(problem, members, shares, flat, purest=START_FRACTION, near=[]))
        logger.debug("start %s", _describe(trunks[-1]))
    for search_purity in (True, False):
        kept: list[Mixture] = []
        for trunk in sorted(trunks, key=lambda trunk: -trunk.copies.evidence):
            if not any(abs(np.corrcoef(trunk.levels[0], other.levels[0])[0, 1] - 1) < 0.15 for other in kept):
                kept.append(trunk)
        trunks = [
            improve(problem, one, search_purity=search_purity) if one.copies.evidence > 0 else one for one in kept
        ]
        logger.debug("trunks %s", [_describe(one) for one in trunks])
    return sorted(trunks, key=lambda trunk: -weigh_fit(problem, trunk))


def _describe(mixture: Mixture) -> str:
    sizes = mixture.spots.is_rich @ mixture.spots.estimate.membership
    return (
        f"m{mixture.copies.median} odd {(mixture.copies.called%2).any(0).mean():.2f} {[round(r.evidence) for r in mixture.rivals]} purest {mixture.spots.purest:.2f} "
        f"floor {mixture.spots.floor.round(2)} support {mixture.copies.support.round()} sizes {sizes.round()}"
    )


def _add_clones(problem: Problem, scanner: Scanner, mixture: Mixture) -> Mixture:
    """Seek clones within the tumor, and once among the other spots: an ancestor or a second tumor reads as normal."""
    outside = scanner.list_candidates(~mixture.spots.is_rich & ~problem.declared, mixture)
    mixture = _try_seeds(problem, mixture, scanner.propose(mixture, outside, most=1, least=OUTSIDE_STRENGTH))
    failed = np.zeros((0, len(problem.declared)), bool)
    for _ in range(SEARCH_ROUNDS):
        candidates = scanner.list_candidates(mixture.spots.is_rich, mixture)
        overlap = 2 * (candidates @ failed.T.astype(np.float32)) / (candidates.sum(1)[:, None] + failed.sum(1))
        candidates = candidates[overlap.max(1, initial=0) < 0.6]
        most = min(SEEDS_AT_ONCE, MAX_CLONES - len(mixture.levels))
        seeds = scanner.propose(mixture, candidates, most=most, least=SEED_STRENGTH * (1 + len(failed)))
        logger.debug("seeds %s", [(int(seed.members.sum()), round(seed.strength)) for seed in seeds])
        if not seeds:
            break
        grown = _try_seeds(problem, mixture, seeds)
        if len(grown.levels) <= len(mixture.levels):
            failed = np.vstack([failed, *(seed.members for seed in seeds)])
        mixture = grown
    return mixture if len(mixture.levels) == 1 else _settle(problem, mixture)


def _try_seeds(problem: Problem, mixture: Mixture, seeds: list[Seed]) -> Mixture:
    """Add a clone for each seed: the blend of clones that its spots have, and its own change. Keep the better fit."""
    if not seeds:
        return mixture
    spots, levels, n_clones = mixture.spots, [mixture.levels], len(mixture.levels)
    inheritance = np.eye(n_clones, n_clones + len(seeds))
    guess = spots.estimate.membership @ inheritance
    for column, seed in enumerate(seeds, n_clones):
        shares = np.average(spots.shares[seed.members], 0, problem.evidence.depth[seed.members]).clip(0)
        fraction = shares.sum() if spots.is_rich[seed.members].mean() > 0.5 else spots.purest
        levels.append((((1 + shares @ mixture.levels) * (1 + seed.change) - 1) / max(fraction, 0.05)).clip(-0.9)[None])
        guess[seed.members] = np.arange(guess.shape[1]) == column
    grown = _settle(problem, set_levels(problem, mixture, np.vstack(levels), inheritance, guess))
    return max(
        mixture,
        grown,
        key=lambda fit: (fit.copies.support[1:] - CLONE_EVIDENCE).sum() - 1e6 * (weigh_fit(problem, fit) < 0),
    )


def _settle(problem: Problem, mixture: Mixture) -> Mixture:
    """Refit, and merge the weakest clone into its parent, until every clone stands."""
    mixture = improve(problem, _drop_empty(problem, mixture))
    is_first = True
    while True:
        mixture = _drop_empty(problem, improve(problem, _drop_empty(problem, mixture), search_purity=is_first))
        is_first = False
        if len(mixture.levels) != len(mixture.copies.parent):
            continue
        logger.debug("settle %s", _describe(mixture))
        if len(mixture.levels) == 1:
            return mixture
        weak = np.r_[False, mixture.copies.support[1:] < CLONE_EVIDENCE]
        if (normal := _find_normal_clones(problem, mixture)).any():
            weak = normal
        elif weak.any():  # Of those that fall just short, the others may stand once the weakest's spots are theirs.
            weak &= mixture.copies.support <= max(mixture.copies.support[1:].min(), 0)
        else:
            stability = measure_stability(problem, mixture)
            logger.debug("stability %s", stability.round(2))
            weak = (stability < MIN_STABILITY) & (stability == stability.min())
        if not weak.any():
            return mixture
        mixture = _keep(problem, mixture, ~weak)


def _find_normal_clones(problem: Problem, mixture: Mixture) -> np.ndarray:
    """A clone that lacks much of another's profile must also beat a genome without change."""
    normal = np.zeros(len(mixture.levels), bool)
    for clone in np.flatnonzero(np.corrcoef(mixture.levels).min(0) < 0.7).tolist():
        normal[clone] = weigh_alone(mixture.pools, problem.evidence.bins, clone) < TUMOR_EVIDENCE
    return normal & ~normal.all()


def _drop_empty(problem: Problem, mixture: Mixture) -> Mixture:
    sizes = mixture.spots.is_rich @ mixture.spots.estimate.membership
    kept = (sizes >= MIN_CLONE_SPOTS) | (sizes == sizes.max())
    if not kept.all():
        logger.debug("empty %s", sizes.round())
    return mixture if kept.all() else _keep(problem, mixture, kept)


def _keep(problem: Problem, mixture: Mixture, kept: np.ndarray) -> Mixture:
    closest = np.var(mixture.levels[:, None] - mixture.levels[kept], axis=2).argmin(1)
    inheritance = np.eye(kept.sum())[closest]
    return set_levels(
        problem, mixture, mixture.levels[kept], inheritance, mixture.spots.estimate.membership @ inheritance
    )


def read_halves(problem: Problem, mixture: Mixture) -> list[Readings]:
    """The spots as the even bins read them, and as the odd ones do."""
    spots, evidence, halves = mixture.spots, problem.evidence, []
    for half in (0, 1):
        use = np.arange(len(evidence.bins)) % 2 == half
        fractions, variances = project_spots(evidence, mixture.pools.shares[: len(spots.floor)], mixture.levels, use)
        gap = spots.readings.fraction - (fractions * spots.estimate.membership).sum(1)
        fractions += (np.bincount(evidence.section, gap) / np.bincount(evidence.section))[evidence.section, None]
        halves.append(read_spots(fractions, variances, spots.estimate.membership, problem.graph))
    return halves


def measure_stability(problem: Problem, mixture: Mixture) -> np.ndarray:
    """Assign the spots twice, by alternate bins: for each clone, the overlap of its two sets (Dice's coefficient).

    A lone clone's sets are the spots that are rich in tumor.
    """
    spots, n_clones = mixture.spots, len(mixture.levels)
    estimates = [problem.smooth(half, problem.graph) for half in read_halves(problem, mixture)]
    if n_clones == 1:
        one, other = (np.where(each.fraction > POOLED_SHARE * spots.purest, 0, 1) for each in estimates)
    else:
        one, other = (each.membership.argmax(1)[spots.is_rich] for each in estimates)
    both, first, second = (np.bincount(part, minlength=n_clones)[:n_clones] for part in (one[one == other], one, other))
    return 2 * both / np.maximum(first + second, 1)
