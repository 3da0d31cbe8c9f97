"""The fit of haplotypes to the pools: the largest clone under each rival ploidy, then the others."""

import numpy as np

from scoiget.model.copies import QUIET, Copies, Hypothesis, Trunk, can_be_halved, get_chains, keep_best, to_level
from scoiget.model.haplotype_changes import add_subclone
from scoiget.model.haplotypes import AllelePools, Haplotypes, choose_states, dilute, split_states, to_tilt, weigh_usual
from scoiget.model.hmm import DRIFT_SHARES, Chain, forward_backward
from scoiget.model.imbalance import Noise, Table, tabulate
from scoiget.model.pools import Pools
from scoiget.preprocess.bins import PARTS, Bins
from scoiget.reference.learned import COPIES, load_karyotypes

PURITIES = np.geomspace(0.15, 1.05, 14)
LOH_SHARE = 0.15  # of the segments that have the median copy number or more
HOMOZYGOUS_SHARE = 0.005  # of the genome, where both parents gave the same haplotype

# The first clone's states: an index into COPIES, and the minor copies. The last of each total is -1: homozygous.
TOTAL, MINOR = np.array(
    [
        (index, minor)
        for index, total in enumerate(COPIES)
        for minor in [*range(min(total // 2, 3 if total < 10 else 2) + 1), *[-1] * int(2 <= total <= 4)]
    ]
).T


def _make_trunk_chain(kinds: list[int], n_bins: int) -> Chain:
    """Haplotypes are gained and lost one at a time, so the usual minor count is what is left of the median's half."""
    median, total = load_karyotypes().median_copies[kinds, None], COPIES[TOTAL]
    share = 0.3 ** np.abs(MINOR - np.minimum(median // 2, total // 2)) * (MINOR > 0)
    share /= share @ (TOTAL[:, None] == TOTAL) + 1e-12
    loh = np.where(2 * total <= median + 1, 0.5, LOH_SHARE)
    share = np.select([MINOR < 0, MINOR == 0], [HOMOZYGOUS_SHARE, loh], (1 - loh) * share)
    return split_states(get_chains(n_bins)[0].take(kinds), TOTAL, share, n_bins)


def weigh_even(table: Table, bins: Bins) -> float:
    """The log likelihood of the alleles in a normal genome, which may have runs of homozygosity."""
    whole = Chain(*(np.ones((1,) * size, np.float32) for size in (2, 3, 3)))
    chain = split_states(whole, np.zeros(2, int), np.array([[1, HOMOZYGOUS_SHARE]]), len(bins))
    density = np.column_stack([table.even, table.homozygous]).astype(np.float32)
    return float(
        forward_backward(density[None, :, None].repeat(len(DRIFT_SHARES), 2), chain, bins, posterior=False)[0][0]
    )


class _FirstClone:
    """The largest clone's copies, from all expression and from the alleles of the pools that are like it."""

    def __init__(self, trunk: Trunk, table: Table, ploidy: float | None) -> None:
        self.trunk, self.table, self.ploidy = trunk, table, ploidy

    def emit(self, hypotheses: list[Hypothesis]) -> np.ndarray:
        """Hypotheses x bins x states of the alleles' densities."""
        kind, scale, _ = (np.array(part) for part in zip(*hypotheses, strict=True))
        levels = to_level(COPIES[TOTAL], load_karyotypes().median_copies[kind, None])
        lean = to_tilt(COPIES[TOTAL] - MINOR, COPIES[TOTAL]) * dilute(scale[:, None] * self.trunk.purest, levels)
        density = self.table.look_up(lean[:, None])
        density[..., MINOR < 0] = self.table.homozygous[:, None]
        return density

    def run(self, hypotheses: list[Hypothesis], *, coarse: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log likelihoods, the log priors, and hypotheses x bins x states of probabilities if they are needed."""
        bins, alleles = self.trunk.bins, self.emit(hypotheses)
        if coarse:
            bins = bins.select(slice(None, None, PARTS))
            alleles = np.prod([alleles[:, at::PARTS] for at in range(PARTS)], 0) + 1e-20
        density = self.trunk.emit(hypotheses, coarse=coarse).take(TOTAL, axis=3)
        density *= alleles[:, :, None]
        chain = _make_trunk_chain([kind for kind, _, _ in hypotheses], len(bins))
        total, probability = forward_backward(density, chain, bins, posterior=bool(self.ploidy) or not coarse)
        mean_copies = (probability @ COPIES[TOTAL]).sum(1) / len(bins)
        return total, self.trunk.weigh_prior(hypotheses, mean_copies, self.ploidy), probability

    def keep_best(self, grid: list[Hypothesis]) -> list[Hypothesis]:
        total, prior, _ = self.run(grid, coarse=True)
        return keep_best(grid, total + prior, load_karyotypes().median_copies)

    def decode(self, hypotheses: list[Hypothesis], noise: Noise) -> list[Haplotypes]:
        """What expression alone gives is rescaled to the joint likelihood, so both share one null hypothesis."""
        bins, alone = self.trunk.bins, self.trunk.decode(hypotheses, self.ploidy)
        chain = get_chains(len(bins))[0].take([kind for kind, _, _ in hypotheses])
        before = forward_backward(self.trunk.emit(hypotheses, coarse=False), chain, bins, posterior=False)[0]
        total, prior, probability = self.run(hypotheses, coarse=False)
        gain, rows, readings = total - before - weigh_even(self.table, bins), np.arange(len(bins)), []
        for index, (reading, density) in enumerate(zip(alone, self.emit(hypotheses), strict=True)):
            chance = probability[index]
            by_total, state = choose_states(chance, TOTAL)
            certainty, purity = chance[rows, state] / by_total.max(1), reading.scale * self.trunk.purest
            is_known = MINOR[state] >= 0
            copies = COPIES[TOTAL[state]]
            odds = np.log(density[rows, state] / weigh_usual(self.table, reading.median, purity))
            fields = {"probability": by_total[None], "support": reading.support + gain[index], "prior": prior[index]}
            readings.append(
                Haplotypes(
                    **vars(reading) | fields,
                    first=(copies - np.where(is_known, MINOR[state], copies // 2))[None],
                    side=(is_known & (2 * MINOR[state] < copies))[None].astype(int),
                    certainty=(certainty * is_known)[None],
                    loh=(chance @ (MINOR == 0))[None],
                    against_usual=(odds * is_known)[None],
                    noise=noise,
                )
            )
        return readings


def fit_haplotypes(
    pools: Pools,
    bins: Bins,
    levels: np.ndarray,
    *,
    alleles: AllelePools,
    purest: float,
    ploidy: float | None,
    near: list[Copies],
) -> list[Haplotypes]:
    """As `fit_copies`. Readings in `near` that were made without alleles only lend their kinds of karyotype.

    With no readings at all, expression has shown nothing, so the karyotype is a quiet one.
    """
    trunk, earlier = Trunk(pools, bins, levels, purest), near[0] if near else None
    alike = np.zeros(levels.shape, bool)
    if isinstance(earlier, Haplotypes) and len(earlier.first) == len(levels):
        agree = (earlier.first == earlier.first[0]) & (earlier.called == earlier.called[0])
        alike[:, : agree.shape[1]] = agree
    alike[0] = True
    tally = alleles.tally.within(alike[alleles.owner] | (alleles.owner < 0)[:, None])
    response = alleles.weigh_clones(levels).sum(1) / dilute(purest, levels[0])
    first = _FirstClone(trunk, tabulate(tally, 0 * response, response, alleles.noise), ploidy)

    starts, reaches = [(one.kind, one.scale, one.offset) for one in near], [0.4]
    if earlier is None:
        starts = first.keep_best([(QUIET, purity / purest, 0.0) for purity in PURITIES])
    elif not isinstance(earlier, Haplotypes):
        grid = [
            (one.kind, float(purity / purest), at) for one in near for purity in PURITIES for at in trunk.list_offsets()
        ]
        medians, reaches = load_karyotypes().median_copies, [0.8, 0.4]
        starts = first.keep_best(grid + starts)
        grid = [(kind, s, at) for k, s, at in starts for kind in range(len(medians)) if medians[kind] == medians[k]]
        starts = first.keep_best(grid)
    for reach in reaches:
        nudges = [(1, 0), (1.1, 0), (1 / 1.1, 0), (1, 1), (1, -1)]
        starts = first.keep_best(
            [(k, s * by**reach, at + 0.02 * reach * side) for k, s, at in starts for by, side in nudges]
        )
    readings = first.decode(starts, alleles.noise)

    blends, profiles = pools.solve(pools.shares), pools.measure_clones(bins)
    for clone in range(1, len(levels)):
        parent = int(np.var(profiles[:clone] - profiles[clone], axis=1).argmin())
        blend = blends[clone] - blends[parent]
        readings = [add_subclone(one, pools, alleles, bins, blend, parent, purest) for one in readings]
    return sorted(
        readings, key=lambda one: (not ploidy and one.is_even and can_be_halved(one, readings), -one.evidence)
    )
