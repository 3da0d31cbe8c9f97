"""A tumor's clones along the whole genome: copies, states, confidences and measured levels, by bin."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtr

from scoiget.calling.alleles import call_alleles
from scoiget.model.alleles import pool_alleles
from scoiget.model.copies import AMPLIFICATION, DIPLOID, Copies, fit_copies, to_level, weigh_readings
from scoiget.model.haplotype_fit import fit_haplotypes
from scoiget.model.haplotypes import Haplotypes
from scoiget.model.hmm import DRIFTS_PER_GENOME
from scoiget.model.mixture import Mixture, choose_pools
from scoiget.model.pools import Pools, pool_spots
from scoiget.model.tumors import Fit
from scoiget.preprocess.bins import find_runs
from scoiget.reference.learned import COPIES

LEVEL_SD = 0.12  # of a segment's level about that of its whole copies
MAX_X_ERROR = 0.1  # X is assessed if the section's own spots give its level to within this
SHARE_SD = 0.04  # of the share of the genome that has at most so many copies
RIVAL_PROBABILITY = 0.02  # Other ploidies are named from here on.
SAME_PLOIDY = 0.4


@dataclass(frozen=True)
class Profiles:
    """Clones x bins. Levels are dosage less 1, relative to the tumor's median.

    `levels` is constant over each run of one copy number, and `by_bin` is not segmented. `variance` is that of
    `by_bin`, and `drift` the part of each clone's error that does not average out. `confidence` is the probability
    that the bin is changed in the direction of its `state`, or of a change at all where that is 0.
    """

    copies: np.ndarray
    state: np.ndarray
    confidence: np.ndarray
    levels: np.ndarray
    by_bin: np.ndarray
    variance: np.ndarray
    drift: np.ndarray
    median: int
    other_ploidies: list[float]
    has_x: bool
    atlas_share: float
    section_ratio: np.ndarray
    alleles: dict[str, np.ndarray]  # see `call_alleles`


def call_profiles(fit: Fit, mixture: Mixture, genes_in_bin: np.ndarray) -> Profiles:
    """Fit the copies once more, X included. `genes_in_bin` counts unexpressed genes too, as the median should."""
    bins, spots = fit.evidence.bins, mixture.spots
    levels = np.pad(mixture.levels, ((0, 0), (0, len(bins) - mixture.levels.shape[1])))
    pools = pool_spots(fit.evidence, choose_pools(spots, fit.problem.graph), spots.shares, levels, n_diluted=1)
    pools, has_x = _bridge_x(pools, bins.is_autosome)
    fit_rivals: Callable[..., Sequence[Copies]] = fit_copies
    if fit.alleles and isinstance(mixture.copies, Haplotypes):
        counted = pool_alleles(fit.alleles, spots, fit.problem.graph, len(bins), mixture.copies.noise)
        fit_rivals = partial(fit_haplotypes, alleles=counted)
    rivals = fit_rivals(pools, bins, levels, purest=spots.purest, ploidy=fit.problem.ploidy, near=mixture.rivals)
    best, weights = rivals[0], genes_in_bin * bins.is_autosome
    pools = replace(pools, shares=pools.shares * best.scale)

    odds = weigh_readings(rivals)
    gained, lost = np.tensordot(odds, [_weigh_directions(rival, weights) for rival in rivals], 1)
    median = int(COPIES[np.argmax(best.probability[0].cumsum(1).T @ weights >= weights.sum() / 2)])
    direction = (gained > 0.5).astype(np.int8) - (lost > 0.5)
    copies = np.select(
        [direction > 0, direction < 0], [best.called.clip(median + 1), best.called.clip(0, median - 1)], median
    )

    modeled, blends = to_level(copies, best.median), pools.solve(pools.shares)
    residual = blends @ (pools.values - pools.predict(modeled))
    residual -= np.average(residual, axis=1, weights=pools.weights.mean(0) * bins.is_autosome)[:, None]
    variance, drift = (np.array(part) for part in zip(*(pools.noise_of(blend) for blend in blends), strict=True))
    trunk = pools.solve(pools.shares.sum(1, keepdims=True))[0]
    shared = trunk @ (pools.values - pools.predict(modeled))
    shared -= np.average(shared, weights=pools.weights.mean(0) * bins.is_autosome)
    # Where all clones agree, all their spots measure the level.
    agree, slope = np.ptp(copies, axis=0) == 0, 1 + spots.purest * best.scale * modeled
    precision = 1 / np.where(agree, pools.noise_of(trunk)[0], variance)
    fused = modeled.copy()
    for clone, row in enumerate(np.where(agree, shared, residual)):
        for run in find_runs(bins.chromosome * (COPIES[-1] * 10) + copies[clone]):
            pull = precision[clone, run] @ row[run] / (precision[clone, run].sum() + LEVEL_SD**-2)
            fused[clone, run] += slope[clone, run] * pull
    neutral = 1 + _find_median(fused[0], weights)
    by_bin = modeled + slope * residual
    n_sections = len(spots.floor)
    return Profiles(
        copies=copies,
        state=(direction + (copies >= AMPLIFICATION * median)).astype(np.int8),
        confidence=np.select([direction > 0, direction < 0], [gained, lost], gained + lost).clip(0, 1),
        levels=(1 + fused) / neutral - 1,
        by_bin=(1 + by_bin) / neutral - 1,
        variance=variance * slope**2,
        drift=drift**2,
        median=median,
        other_ploidies=[] if fit.problem.ploidy else _list_other_ploidies(rivals, weights),
        has_x=has_x,
        atlas_share=float(np.clip(trunk @ ((pools.contrast @ pools.shares.sum(1)) * pools.is_atlas), 0, 1)),
        section_ratio=(1 + pools.shares[:n_sections] @ ((1 + by_bin) / neutral - 1)).clip(0.05),
        alleles=call_alleles(rivals, odds, copies, weights),
    )


def _list_other_ploidies(rivals: Sequence[Copies], weights: np.ndarray) -> list[float]:
    """Those of the rivals that fit too. Twice a ploidy always fits, and is listed for a diploid tumor."""
    best, *others = (np.average(rival.called[0], weights=weights) for rival in rivals)
    others = [one for one, chance in zip(others, weigh_readings(rivals)[1:], strict=True) if chance > RIVAL_PROBABILITY]
    if rivals[0].median == DIPLOID:
        others = [2 * best, *(one for one in others if abs(one - 2 * best) > SAME_PLOIDY)]
    return sorted(round(float(one), 1) for one in others if abs(one - best) > SAME_PLOIDY)


def _find_median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _weigh_directions(reading: Copies, weights: np.ndarray) -> np.ndarray:
    """2 x clones x bins: the probability of more copies than the tumor's median, and of fewer."""
    called = reading.called
    # Where nearly half of the genome lies to one side of the median, the next copy number may be the true median.
    below = reading.probability[0].cumsum(1).T @ weights / weights.sum()
    # That share is less certain where the copies are, and about half of the arms err independently.
    at_most = reading.probability[0].cumsum(1).clip(0, 1)
    spread = np.sqrt(SHARE_SD**2 + (at_most * (1 - at_most)).mean(0) / (DRIFTS_PER_GENOME / 2))
    is_median = np.diff(np.maximum.accumulate(ndtr((below - 0.5) / spread)), prepend=0)
    # A subclone is as uncertain as the first clone's copies and its own last change together.
    own = reading.options - called[0][:, None]
    own[0] = 0
    total = (own[..., None] + COPIES).clip(0, COPIES[-1])
    chance = reading.probability[..., None] * reading.probability[0][:, None, :]
    copies = np.arange(COPIES[-1] + 1)[:, None]
    return np.stack([(chance * (side @ is_median)[total]).sum((2, 3)) for side in (copies > COPIES, copies < COPIES)])


def _bridge_x(pools: Pools, is_autosome: np.ndarray) -> tuple[Pools, bool]:
    """The atlas blends both sexes, so on X its rows are replaced by what the contrasts between spots imply."""
    values, weights, total = pools.values.copy(), pools.weights.copy(), pools.shares.sum(1, keepdims=True)
    level, variance, has_x = np.zeros(len(is_autosome)), np.full(len(is_autosome), 1e3), False
    if is_autosome.all():
        return pools, False
    if not pools.is_atlas.all():
        own = pools.take(np.flatnonzero(~pools.is_atlas))
        blend = own.solve(total)[0]
        noise, drift = own.noise_of(blend)
        responds = blend @ own.contrast @ total[:, 0] > 0.9
        if has_x := bool(responds and np.sqrt(drift**2 + 1 / (1 / noise[~is_autosome]).sum()) < MAX_X_ERROR):
            level, variance = blend @ own.values, noise
    for row in np.flatnonzero(pools.is_atlas):
        implied = total[row] * level
        implied += np.average(values[row] - implied, weights=weights[row] * is_autosome)
        values[row, ~is_autosome] = implied[~is_autosome]
        precision = pools.white[row, row] / (total[row] ** 2 * variance + 1e-9)
        weights[row, ~is_autosome] = np.minimum(weights[row], precision)[~is_autosome]
    return replace(pools, values=values, weights=weights), has_x
