"""A fit refined by allele counts: they rank the ploidies, measure the spots' fractions, and help to assign clones."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from scoiget.evidence.alleles import Alleles
from scoiget.model.copies import Copies
from scoiget.model.graph import Graph
from scoiget.model.haplotype_fit import fit_haplotypes
from scoiget.model.haplotypes import AllelePools, Haplotypes
from scoiget.model.imbalance import Noise, Tally
from scoiget.model.mixture import Mixture, Problem, Spots, choose_pools, project_spots, resemble
from scoiget.model.pools import pool_spots
from scoiget.model.readings import add_readings, read_spots
from scoiget.preprocess.bins import pooling_matrix

TIERS = (0.15, 0.4, 0.75)  # of the purest spots' fraction. The two upper tiers are pooled by clone.
FOLDS = 5
FLOOR_SD, SCALE_SD = 0.1, 0.2  # of the cleanest spots' fraction and of the log scale, as expression gives them
LEAST_FLOOR = 0.03  # of the purest spots' fraction: less is within the error of the tiers' shares
BIAS_SD_SD, LEAST_BIAS_SD = 0.2, 0.15  # the prior of the spread of genes' biases


def group_spots(spots: Spots, graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """Each spot's pool, chosen without its own counts, and each pool's clone or -1."""
    n_clones = spots.estimate.membership.shape[1]
    tier = np.digitize(spots.readings.expected / spots.purest, TIERS)
    clone = choose_pools(spots, graph)[:, :-1].argmax(1)
    return np.where(tier < 2, tier, tier + 2 * clone), np.r_[-1, -1, np.arange(n_clones).repeat(2)]


def add_up(alleles: Alleles, group: np.ndarray, n_groups: int, n_bins: int) -> Tally:
    pool = pooling_matrix(group, n_groups)
    return Tally(alleles, (pool @ alleles.first).toarray(), (pool @ alleles.second).toarray(), n_bins)


def pool_alleles(alleles: Alleles, spots: Spots, graph: Graph, n_bins: int, noise: Noise) -> AllelePools:
    group, owner = group_spots(spots, graph)
    pool = pooling_matrix(group, len(owner)).multiply(np.ravel((alleles.first + alleles.second).sum(1)))
    shares = (pool @ spots.shares / (pool @ np.ones((len(group), 1)) + 1e-9)).clip(0)
    return AllelePools(add_up(alleles, group, len(owner), n_bins), shares, owner, noise)


def lift(shares: np.ndarray, floor: float, purest: float) -> np.ndarray:
    """Add `floor` to the tumor fraction of pools that have none, and less to others, down to nothing at `purest`."""
    shares = shares.clip(1e-9)
    total = shares.sum(1, keepdims=True)
    return (shares + 1e-3 * shares.mean(0)) / (total + 1e-3 * total.mean()) * (total + floor * (1 - total / purest))


def calibrate(pools: AllelePools, levels: np.ndarray, tilt: np.ndarray, purest: float) -> tuple[float, Noise]:
    """Fit the noise, and how much more tumor RNA the cleanest spots hold than their shares say.

    Expression measures spots against one another, but the alleles of normal cells are even, and need no baseline.
    """
    noise = pools.tally.count_kinds(pools.find_lean(levels, tilt), pools.noise)

    def misfit(values: np.ndarray) -> float:
        floor, scale, mean, sd = values
        lean = replace(pools, shares=lift(pools.shares, floor, purest) * np.exp(scale)).find_lean(levels, tilt)
        fit = pools.tally.weigh(lean[..., None], replace(noise, mean=mean, sd=sd)).sum()
        return ((floor / FLOOR_SD) ** 2 + (scale / SCALE_SD) ** 2 + ((sd - Noise.sd) / BIAS_SD_SD) ** 2) / 2 - fit

    bounds = [(-0.3, 0.5), (-0.3, 0.3), (-0.5, 0.5), (LEAST_BIAS_SD, 1)]
    found = minimize(misfit, [0, 0, noise.mean, noise.sd], bounds=bounds, options={"maxiter": 6, "eps": 1e-5})
    floor, _, mean, sd = found.x
    return floor, replace(noise, mean=mean, sd=sd)


def read_alleles(pools: AllelePools, spots: Spots, graph: Graph, reading: Haplotypes) -> np.ndarray:
    """2 halves of the bins x (score, precision) x spots x clones, whose ratio is the spot's least-squares fraction.

    A spot is read with the phases and biases that the other folds give, so its own counts confirm nothing.
    """
    alleles, n_bins, n_pools = pools.tally.alleles, pools.tally.n_bins, len(pools.owner)
    group, fold = group_spots(spots, graph)[0], np.arange(len(graph.depth)) % FOLDS
    apart, lean = (
        add_up(alleles, fold * n_pools + group, FOLDS * n_pools, n_bins),
        pools.find_lean(reading.levels, reading.tilt),
    )
    halves = np.eye(2)[alleles.bin % 2]
    levels, tilt = reading.levels[:, alleles.bin], reading.tilt[:, alleles.bin]
    fractions = pools.shares.sum(1).clip(0, 1)[:, None, None]
    sums = np.zeros((2, 2, len(group), len(levels)))
    for code in range(FOLDS):
        own = slice(code * n_pools, (code + 1) * n_pools)
        first, second = (pools.tally.first - apart.first[own]).clip(0), (pools.tally.second - apart.second[own]).clip(0)
        chance, bias = Tally(alleles, first, second, n_bins).explain(lean, pools.noise)
        mixed, seen = chance[:2].sum(0), (first.sum(0) + 0.2) / (first.sum(0) + second.sum(0) + 0.4)
        even = mixed * expit(bias) + (1 - mixed) * seen
        # Pools x clones x loci: the first allele's share rises by `slope` for each unit of tumor fraction.
        slope = (chance[0] - chance[1]) * tilt * (1 + levels) / (1 + fractions * levels)
        weight = slope / (0.25 - (fractions * slope) ** 2).clip(0.1)
        for pool in np.unique(group[fold == code]):
            rows = np.flatnonzero((fold == code) & (group == pool))
            ones, depth = alleles.first[rows], alleles.first[rows] + alleles.second[rows]
            for half, use in enumerate(halves.T):
                share = (weight[pool] * use).T
                sums[half, 0, rows] = ones @ share - depth @ (share * even[:, None])
                sums[half, 1, rows] = depth @ (share * slope[pool].T)
    return sums


def improve_with_alleles(
    problem: Problem, alleles: Alleles, spots: Spots, levels: np.ndarray, near: list[Copies], noise: Noise
) -> Mixture:
    """One round of the fit: haplotypes from the pools, then the spots from those."""
    evidence, graph = problem.evidence, problem.graph
    pools = pool_spots(evidence, choose_pools(spots, graph), spots.shares, levels, n_diluted=1)
    counted = pool_alleles(alleles, spots, graph, len(evidence.bins), noise)
    rivals = fit_haplotypes(
        pools, evidence.bins, levels, alleles=counted, purest=spots.purest, ploidy=problem.ploidy, near=near
    )
    best, levels = rivals[0], rivals[0].levels
    counted, purest = replace(counted, shares=counted.shares * best.scale), spots.purest * best.scale
    floor, noise = calibrate(counted, levels, best.tilt, purest)
    floor = max(floor, -spots.floor.min() * best.scale) * (abs(floor) > LEAST_FLOOR * purest)
    pools = replace(pools, shares=lift(pools.shares * best.scale, floor, purest))
    counted = replace(counted, shares=lift(counted.shares, floor, purest), noise=noise)

    membership, whole = spots.estimate.membership, pools.shares[: len(spots.floor)]
    fractions, variances = project_spots(evidence, whole, levels)
    gap = whole.sum(1)[evidence.section] - (fractions * membership).sum(1)
    shift = np.bincount(evidence.section, gap * evidence.depth) / np.bincount(evidence.section, evidence.depth)
    fractions += shift[evidence.section, None] * resemble(levels, membership)
    sums = read_alleles(counted, spots, graph, best)
    readings = read_spots(*add_readings(fractions, variances, sums.sum(0)), membership, graph)
    spots = Spots(readings, problem.smooth(readings, graph), (spots.floor * best.scale + floor).clip(0), sums)
    rescaled: list[Copies] = [replace(one, scale=one.scale / best.scale, noise=noise) for one in rivals]
    return Mixture(spots, pools, rescaled, levels)
