"""The search for clones: seeds are added, and those that lack evidence or stability are merged again."""

import numpy as np

from scoiget.model.copies import weigh_alone
from scoiget.model.mixture import (
    Mixture,
    Problem,
    fit_mixture,
    improve,
    set_levels,
)
from scoiget.model.scan import MIN_CLONE_SPOTS, SEED_STRENGTH, Scanner, Seed
from scoiget.model.stability import measure_stability
from scoiget.model.support import CLONE_EVIDENCE, START_FRACTION, TUMOR_EVIDENCE, weigh_fit, weigh_unexplained
from scoiget.model.trunks import grow_trunks, start_from_departures

MIN_STABILITY, MAX_CLONES = 0.7, 8
SEEDS_AT_ONCE, SEARCH_ROUNDS = 3, 5
OUTSIDE_STRENGTH = 50.0  # Among spots that read as normal, cell types make weaker seeds all the time.
MOSTLY_SHARED = 0.7  # the correlation of two clones' profiles below which one lacks much of the other's


def find_clones(problem: Problem, scanner: Scanner, trunks: list[Mixture]) -> Mixture:
    """Add clones to the best trunk."""
    rivals = [trunk for trunk in trunks[:2] if weigh_fit(problem, trunk) > 0]
    if len(rivals) > 1 and weigh_unexplained(problem, rivals[0]) > CLONE_EVIDENCE:
        rivals.append(_include_normal(problem, rivals))
        rivals.sort(key=lambda fit: weigh_unexplained(problem, fit) - weigh_fit(problem, fit))
    mixture = _add_clones(problem, scanner, rivals[0])
    # Between two tumors, one of them can pass for the normal tissue. Only the atlas then objects.
    if not problem.evidence.probe_panel and (left := weigh_unexplained(problem, mixture)) > TUMOR_EVIDENCE:
        trunk = grow_trunks(problem, [start_from_departures(problem, scanner)], rounds=0)[0]
        if weigh_fit(problem, trunk) > 0:
            rival = _add_clones(problem, scanner, trunk)
            if weigh_fit(problem, rival) > 0 and weigh_unexplained(problem, rival) < left - TUMOR_EVIDENCE:
                return rival
    return mixture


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


def _add_clones(problem: Problem, scanner: Scanner, mixture: Mixture) -> Mixture:
    """Seek clones within the tumor, and once among the other spots: an ancestor or a second tumor reads as normal."""
    outside = scanner.list_candidates(~mixture.spots.is_rich & ~problem.declared, mixture)
    grown = _try_seeds(problem, mixture, scanner.propose(mixture, outside, most=1, least=OUTSIDE_STRENGTH))
    # Such a seed starts as pure as the tumor, and normal spots take some more rounds to fall back from there.
    for _ in range(2):
        grown = _settle(problem, grown) if len(grown.levels) > len(mixture.levels) else mixture
    mixture = grown if len(grown.levels) > len(mixture.levels) else mixture
    failed = np.zeros((0, len(problem.declared)), bool)
    for _ in range(SEARCH_ROUNDS):
        candidates = scanner.list_candidates(mixture.spots.is_rich, mixture)
        overlap = 2 * (candidates @ failed.T.astype(np.float32)) / (candidates.sum(1)[:, None] + failed.sum(1))
        candidates = candidates[overlap.max(1, initial=0) < 0.6]
        most = min(SEEDS_AT_ONCE, MAX_CLONES - len(mixture.levels))
        seeds = scanner.propose(mixture, candidates, most=most, least=SEED_STRENGTH * (1 + len(failed)))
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
    gain = [(len(fit.levels), fit.copies.support[1:].sum()) for fit in (mixture, grown)]
    return grown if gain[1] > gain[0] and weigh_fit(problem, grown) > 0 else mixture


def _settle(problem: Problem, mixture: Mixture) -> Mixture:
    """Refit, and merge the weakest clone into its parent, until every clone stands."""
    mixture = improve(problem, _drop_empty(problem, mixture))
    is_first = True
    while True:
        mixture = _drop_empty(problem, improve(problem, _drop_empty(problem, mixture), search_purity=is_first))
        is_first = False
        if len(mixture.levels) != len(mixture.copies.parent):
            continue
        if len(mixture.levels) == 1:
            return mixture
        weak = np.r_[False, mixture.copies.support[1:] < CLONE_EVIDENCE]
        if (normal := _find_normal_clones(problem, mixture)).any():
            weak = normal
        elif weak.any():  # Of those that fall just short, the others may stand once the weakest's spots are theirs.
            weak &= mixture.copies.support <= max(mixture.copies.support[1:].min(), 0)
        else:
            stability = measure_stability(problem, mixture)
            weak = (stability < MIN_STABILITY) & (stability == stability.min())
        if not weak.any():
            return mixture
        mixture = _keep(problem, mixture, ~weak)


def _find_normal_clones(problem: Problem, mixture: Mixture) -> np.ndarray:
    """A clone that lacks much of another's profile must also beat a genome without change."""
    normal = np.zeros(len(mixture.levels), bool)
    for clone in np.flatnonzero(np.corrcoef(mixture.levels).min(0) < MOSTLY_SHARED).tolist():
        normal[clone] = weigh_alone(mixture.pools, problem.evidence.bins, clone) < TUMOR_EVIDENCE
    return normal & ~normal.all()


def _drop_empty(problem: Problem, mixture: Mixture) -> Mixture:
    sizes = mixture.spots.is_rich @ mixture.spots.estimate.membership
    kept = (sizes >= MIN_CLONE_SPOTS) | (sizes == sizes.max())
    return mixture if kept.all() else _keep(problem, mixture, kept)


def _keep(problem: Problem, mixture: Mixture, kept: np.ndarray) -> Mixture:
    closest = np.var(mixture.levels[:, None] - mixture.levels[kept], axis=2).argmin(1)
    inheritance = np.eye(kept.sum())[closest]
    guess = mixture.spots.estimate.membership @ inheritance
    return set_levels(problem, mixture, mixture.levels[kept], inheritance, guess)
