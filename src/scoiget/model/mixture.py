"""The mixture of one tumor and normal tissue: a spot's ratio to normal is 1 + its tumor fraction x its clone's level.

One round of the fit reads the spots under the present profiles, pools them, and fits whole copies to the pools.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from scoiget.evidence.expression import Evidence
from scoiget.model.copies import Copies, fit_copies
from scoiget.model.graph import Graph
from scoiget.model.pools import Pools, pool_spots
from scoiget.model.readings import Estimate, Readings, read_spots

# Of the purest spots' fraction. Spots above it are pooled for their clone, and those below as the contrast.
POOLED_SHARE = 0.4
CLEAN_Z = 3.0  # The cleanest spots are free of tumor RNA unless the atlas finds it there by so many standard errors.


@dataclass(frozen=True)
class Problem:
    """What is given: the autosomes' evidence, the graph, the spots declared normal, and how neighbors are pooled."""

    evidence: Evidence
    graph: Graph
    declared: np.ndarray
    ploidy: float | None
    smooth: Callable[[Readings, Graph], Estimate]


@dataclass(frozen=True)
class Spots:
    """The spots under some profiles. `floor` is the tumor fraction of each section's cleanest spots.

    `by_alleles` is what allele counts added to the readings, for each half of the bins.
    """

    readings: Readings
    estimate: Estimate
    floor: np.ndarray
    by_alleles: np.ndarray | None = None

    @property
    def shares(self) -> np.ndarray:
        """Spots x clones, unbiased."""
        return self.readings.fraction[:, None] * self.estimate.membership

    @property
    def purest(self) -> float:
        return find_purest(self.readings.expected)

    @property
    def is_rich(self) -> np.ndarray:
        """The spots that speak for their clone, chosen without their own counts."""
        return self.readings.expected > POOLED_SHARE * min(self.purest, 1)


@dataclass(frozen=True)
class Mixture:
    """`rivals` holds the best copies for each median copy number, best first, and `levels` the best one's."""

    spots: Spots
    pools: Pools
    rivals: list[Copies]
    levels: np.ndarray

    @property
    def copies(self) -> Copies:
        return self.rivals[0]


def find_purest(fraction: np.ndarray) -> float:
    """The fraction of the purest spots, however small the tumor is."""
    return max(
        float(np.quantile(fraction[fraction >= min(np.quantile(fraction, 0.995) / 2, fraction.max())], 0.9)), 0.02
    )


def choose_pools(spots: Spots, graph: Graph) -> np.ndarray:
    """Spots x (each clone, then the contrast). Neighbors choose, so a spot's noise doesn't confirm its own clone."""
    expected = spots.readings.expected.clip(0) / spots.purest
    votes = graph.ring @ (spots.estimate.membership * (0.05 + expected[:, None])) + spots.estimate.membership / 6
    votes /= votes.sum(1, keepdims=True)
    return np.column_stack([votes**3 * (expected * spots.is_rich)[:, None], (1 - expected).clip(0) ** 2])


def fit_mixture(
    problem: Problem, members: np.ndarray, shares: np.ndarray, levels: np.ndarray, *, purest: float, near: list[Copies]
) -> Mixture:
    """Fit copies to the pools of `members`, and the spots to those copies."""
    pools = pool_spots(problem.evidence, members, shares, levels, n_diluted=1)
    rivals = fit_copies(pools, problem.evidence.bins, levels, purest=purest, ploidy=problem.ploidy, near=near)
    scale, levels = rivals[0].scale, rivals[0].levels
    pools = replace(pools, shares=pools.shares * scale)
    guess = np.abs(shares) + 1e-6 * members[:, :-1].sum(0)
    spots = fit_spots(problem, pools, levels, guess / guess.sum(1, keepdims=True))
    return Mixture(spots, pools, [replace(rival, scale=rival.scale / scale) for rival in rivals], levels)


def improve(problem: Problem, mixture: Mixture, *, search_purity: bool = False) -> Mixture:
    """One more round, with the clones in the order of their size."""
    spots = mixture.spots
    members = choose_pools(spots, problem.graph)
    order = np.argsort(-(problem.evidence.depth @ members[:, :-1]), kind="stable")
    near = [] if search_purity else mixture.rivals
    members = members[:, [*order, -1]]
    return fit_mixture(problem, members, spots.shares[:, order], mixture.levels[order], purest=spots.purest, near=near)


def set_levels(
    problem: Problem, mixture: Mixture, levels: np.ndarray, inheritance: np.ndarray, guess: np.ndarray
) -> Mixture:
    """Read the spots under other clones, given `inheritance` (old clones x new) and a `guess` at their membership."""
    pools = replace(mixture.pools, shares=mixture.pools.shares @ inheritance)
    return Mixture(fit_spots(problem, pools, levels, guess), pools, mixture.rivals, levels)


def fit_spots(problem: Problem, pools: Pools, levels: np.ndarray, membership: np.ndarray) -> Spots:
    """Read each spot, set each section's overall level, and pool neighbors."""
    evidence = problem.evidence
    fractions, variances = project_spots(evidence, pools.shares[: evidence.section.max() + 1], levels)
    first = read_spots(fractions, variances, membership, problem.graph)
    shift, floor = _anchor(problem, pools, levels, first, membership)
    readings = read_spots(
        fractions + shift[evidence.section, None] * resemble(levels, membership), variances, membership, problem.graph
    )
    return Spots(readings, problem.smooth(readings, problem.graph), floor)


def resemble(levels: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """How much each clone's fitted fraction rises when the usual blend of clones is added."""
    shapes = levels.clip(max=1) - levels.clip(max=1).mean(1, keepdims=True)
    return shapes @ (membership.mean(0) @ shapes) / np.maximum((shapes**2).sum(1), 1e-9)


def project_spots(
    evidence: Evidence, section_shares: np.ndarray, levels: np.ndarray, use: np.ndarray | float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Spots x clones: the least-squares fraction under each clone's profile, and its variance.

    Counts are only relative, so a tumor with more gains than losses lowers its neutral bins. The fraction is the
    tumor's share of the RNA. `use` weighs the bins.
    """
    # The noise of a gain grows with its height in the section, of which one clone's own is only a part.
    gains = levels.clip(0)
    weights = evidence.weights * use / (1 + gains.min(0) + np.ptp(gains, axis=0) / 3) ** 2
    relative = (1 + levels) / np.average(1 + levels, axis=1, weights=evidence.weights)[:, None] - 1
    shapes = relative - np.average(relative, axis=1, weights=weights)[:, None]
    size = np.maximum(shapes**2 @ weights, 1e-9)
    fractions = np.empty((len(evidence.depth), len(levels)))
    for code, shares in enumerate(section_shares):
        rows = slice(None) if len(section_shares) == 1 else evidence.section == code
        ratio, values = (1 + shares @ relative).clip(0.05), evidence.ratios[rows]
        fractions[rows] = values @ (shapes * weights * ratio / size[:, None]).T.astype(np.float32)
    noise = split_noise(evidence.roughness.astype(float), evidence.depth).sum(0)
    return fractions, np.outer(noise, 1 / size)


def split_noise(squares: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Two rows that sum to each spot's variance: counting noise, which falls with depth, and a floor."""
    terms = np.column_stack([np.median(depth) / depth, np.ones(len(depth))])
    scale = terms.sum(1)
    relative = np.minimum(squares / scale, 10 * np.median(squares / scale))
    return (terms * nnls(terms / scale[:, None], relative)[0]).T + 1e-9


def _anchor(
    problem: Problem, pools: Pools, levels: np.ndarray, readings: Readings, membership: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Contrasts leave each section's overall level open. Give its shift, and the fraction of its cleanest spots.

    The atlas sets the level. If that puts the cleanest spots near 0, they are exactly 0, and since sections share the
    atlas's error, that corrects the others too.
    """
    evidence, expected = problem.evidence, readings.expected
    depth, n_sections = evidence.depth, evidence.section.max() + 1
    cleanest, shares = np.zeros(n_sections), np.zeros((n_sections, len(levels)))
    for code in range(n_sections):
        inside = evidence.section == code
        low, high = np.quantile(expected[inside], [0.05, 0.995])
        clean = inside & (expected <= low + 0.2 * (high - low))
        cleanest[code] = np.average(readings.fraction[clean], weights=depth[clean])
        shares[code] = np.average(readings.fraction[inside, None] * membership[inside], axis=0, weights=depth[inside])
    if not len(evidence.atlas):
        return -cleanest, np.zeros(n_sections)

    usual = (expected.clip(0.01) * depth) @ membership
    ratio = (1 + shares @ levels).clip(0.05)
    direction = usual / usual.sum() @ levels / ratio
    weights = evidence.atlas_weights / (1 + levels.max(0).clip(0)) ** 2
    direction -= np.average(direction, axis=1, weights=weights)[:, None]
    blend = direction * weights / np.maximum(direction**2 @ weights, 1e-9)[:, None]
    floor = cleanest + ((evidence.atlas - np.log(ratio)) * blend).sum(1)
    by_arm = np.add.reduceat(blend, np.unique(evidence.bins.arm, return_index=True)[1], axis=1)
    block = np.s_[:n_sections, :n_sections]
    error = pools.white[block] * (blend / evidence.atlas_weights @ blend.T) + pools.drift[block] * (by_arm @ by_arm.T)
    error += 1e-8 * np.eye(n_sections)
    is_declared = np.bincount(evidence.section, problem.declared) > 0.5 * np.bincount(evidence.section)
    is_open = np.ones(n_sections, bool)
    while is_open.any():
        score = np.where(is_open, floor / np.sqrt(np.diag(error).clip(1e-12)) - CLEAN_Z * is_declared, np.inf)
        if score[code := int(score.argmin())] > CLEAN_Z:
            break
        pull = error[code] / error[code, code]
        floor, error, is_open[code] = floor - pull * floor[code], error - np.outer(pull, error[code]), False
    return floor * is_open - cleanest, floor * is_open
