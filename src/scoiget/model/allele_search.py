"""The search with allele counts: the fit that expression found is refined, and what it could not see is sought."""

import logging
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from scoiget.evidence.alleles import Alleles
from scoiget.model.alleles import add_up, calibrate, group_spots, improve_with_alleles, pool_alleles
from scoiget.model.haplotypes import Haplotypes
from scoiget.model.imbalance import POOL_CORRELATION, Noise
from scoiget.model.mixture import Mixture, Problem, Spots
from scoiget.model.readings import Estimate, Readings
from scoiget.model.scan import MIN_CLONE_SPOTS, Scanner
from scoiget.model.search import MAX_CLONES
from scoiget.model.support import CLONE_EVIDENCE, START_FRACTION, TUMOR_EVIDENCE, weigh_fit
from scoiget.preprocess.bins import pooling_matrix

logger = logging.getLogger(__name__)

SEED_Z = 5.0  # The best of a thousand regions and forty arms reaches about 4 by chance.
MAX_SQUARE = 10.0  # of a locus's z score, so that no lone gene makes a seed
NEW_CLONES = 2
LEAST_PURITY = 0.3  # of a tumor that expression does not show: fainter LOH looks like genes that favor one allele
HOPELESS = 25.0  # log odds: a ploidy so far behind is dropped


def add_alleles(problem: Problem, alleles: Alleles, mixture: Mixture | None) -> Mixture | None:
    """The best fit to expression and alleles together, from the best fit to expression alone."""
    if not alleles.first.nnz:
        return mixture
    scanner = Scanner(problem)
    if mixture and weigh_fit(problem, mixture) > 0:
        mixture = _improve(problem, alleles, _improve(problem, alleles, mixture))
    elif found := _find_tumor(problem, alleles, scanner, mixture):
        mixture = found
    else:
        return mixture
    rivals = [rival for rival in mixture.rivals if rival.evidence > mixture.copies.evidence - HOPELESS]
    mixture = replace(mixture, rivals=rivals)
    # Where the tumor is uneven, its fraction alone moves the alleles, so those bins must not outbid the others.
    for even in (True, False):
        for _ in range(NEW_CLONES if weigh_fit(problem, mixture) > 0 else 0):
            if not (grown := _add_clone(problem, alleles, scanner, mixture, even=even)):
                break
            mixture = grown
    return mixture


def _improve(problem: Problem, alleles: Alleles, mixture: Mixture) -> Mixture:
    noise = mixture.copies.noise if isinstance(mixture.copies, Haplotypes) else Noise()
    mixture = improve_with_alleles(problem, alleles, mixture.spots, mixture.levels, mixture.rivals, noise)
    logger.debug("alleles %s", [(rival.median, rival.support.round()) for rival in mixture.rivals])
    return mixture


def _find_tumor(problem: Problem, alleles: Alleles, scanner: Scanner, weak: Mixture | None) -> Mixture | None:
    """Try all spots as tumor, the region whose alleles differ most, and what expression hinted at."""
    n_spots, flat = len(problem.declared), np.zeros((1, len(problem.evidence.bins)))
    starts = [_make_spots(problem, ~problem.declared)]
    # The noise is that of a genome without change, so that genes' biases are not taken for a faint tumor.
    noise = calibrate(pool_alleles(alleles, starts[0], problem.graph, flat.size, Noise()), flat, flat, 1.0)[1]
    candidates = scanner.list_candidates(~problem.declared, None)
    if (seed := find_seed(problem, alleles, candidates, np.zeros(n_spots, int), True)) is not None:
        starts.append(_make_spots(problem, seed))
    fits = [improve_with_alleles(problem, alleles, spots, flat, [], noise) for spots in starts]
    if weak and weak.copies.evidence > 0:
        fits.append(improve_with_alleles(problem, alleles, weak.spots, weak.levels, weak.rivals, noise))
    best = max(fits, key=lambda fit: weigh_fit(problem, fit))
    for _ in range(3):
        if best.copies.evidence < 0:
            return None
        best = improve_with_alleles(problem, alleles, best.spots, best.levels, best.rivals, noise)
    rich = np.average(best.spots.readings.fraction, weights=best.spots.is_rich * problem.graph.depth + 1e-9)
    return best if weigh_fit(problem, best) > 0 and rich > LEAST_PURITY else None


def _make_spots(problem: Problem, members: np.ndarray) -> Spots:
    fraction, ones = START_FRACTION * members, np.ones((len(members), 1))
    readings = Readings(fraction, ones[:, 0], 0 * ones, fraction, fraction)
    return Spots(readings, Estimate(fraction, ones[:, 0], ones), np.zeros(problem.evidence.section.max() + 1))


def _add_clone(problem: Problem, alleles: Alleles, scanner: Scanner, mixture: Mixture, *, even: bool) -> Mixture | None:
    """Give a clone of its own to the region whose alleles differ most from those of its pools, if it then stands.

    Only the bins are looked at in which all clones' haplotypes are `even`, or only the others.
    """
    assert isinstance(mixture.copies, Haplotypes)
    used = (np.count_nonzero(mixture.copies.tilt[:, alleles.bin], axis=0) == 0) == even
    spots, n_clones = mixture.spots, len(mixture.levels)
    candidates = scanner.list_candidates(spots.is_rich, mixture)
    seed = find_seed(problem, alleles, candidates, group_spots(spots, problem.graph)[0], used)
    if seed is None or n_clones == MAX_CLONES:
        return None
    membership = np.where(
        seed[:, None], np.arange(n_clones + 1) == n_clones, np.pad(spots.estimate.membership, ((0, 0), (0, 1)))
    )
    levels = np.vstack([mixture.levels, spots.estimate.membership[seed].mean(0) @ mixture.levels])
    grown = replace(
        mixture, spots=replace(spots, estimate=replace(spots.estimate, membership=membership)), levels=levels
    )
    for _ in range(3):
        grown = _improve(problem, alleles, grown)
        sizes = grown.spots.is_rich @ grown.spots.estimate.membership
        if sizes.min() < MIN_CLONE_SPOTS or grown.copies.support[-1] < CLONE_EVIDENCE:
            return None
    gain = grown.copies.support[1:].sum() - mixture.copies.support[1:].sum()
    return grown if min(gain, grown.copies.support[-1]) > TUMOR_EVIDENCE else None


def find_seed(
    problem: Problem, alleles: Alleles, candidates: np.ndarray, group: np.ndarray, used: np.ndarray | bool
) -> np.ndarray | None:
    """Of regions x spots, the region in which an arm's `used` loci depart most from their shares in the spots' groups.

    The score needs no phase: it sums the loci's squared z scores, less the 1 that chance gives each.
    """
    if not len(candidates):
        return None
    tally = add_up(alleles, group, group.max() + 1, len(problem.evidence.bins))
    share = tally.first / np.maximum(tally.first + tally.second, 1e-9)
    depth = (alleles.first + alleles.second).tocoo()
    usual = share[group[depth.row], depth.col]
    expected, spread = (
        sp.csr_matrix((depth.data * values, (depth.row, depth.col)), depth.shape)
        for values in (usual, usual * (1 - usual))
    )
    regions = sp.csr_matrix(candidates, dtype=np.float32)
    excess, variance = ((regions @ part.astype(np.float32)).toarray() for part in (alleles.first - expected, spread))
    variance *= 1 - variance / (np.asarray(spread.sum(0), np.float32) + 1e-9)  # The region has a part in the shares.
    weight = used * variance.clip(0) ** 2 / (variance.clip(0) + 1) ** 2
    squares = np.minimum(excess**2 / (variance * (1 + 4 * POOL_CORRELATION * variance) + 1e-6), MAX_SQUARE)
    by_arm = pooling_matrix(np.unique(problem.evidence.bins.arm[alleles.bin], return_inverse=True)[1]).T
    score = (weight * (squares - 1)) @ by_arm / np.sqrt(2 * weight**2 @ by_arm + 2)
    score = (score - np.median(score, axis=1, keepdims=True).clip(0)).max(1)
    logger.debug("allele seed %.1f of %d spots", score.max(), candidates[score.argmax()].sum())
    return candidates[score.argmax()] if score.max() > SEED_Z else None
