"""The clones' whole copies, given the pools: one chain for the largest clone, and one for each other's changes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from scoiget.model.hmm import Chain, emit, forward_backward, make_chain
from scoiget.model.pools import SEGMENT_BINS, Pools
from scoiget.preprocess.bins import PARTS, Bins, add_parts, coarsen, running_mean
from scoiget.reference.learned import COPIES, load_karyotypes
from scoiget.threads import map_threads

RESPONSE = 0.8  # Expression follows (copies / median copies) to this power.
RESPONSE_SD = 0.2  # of that response, from bin to bin
LEAST_COPIES = 0.15  # what is left of a deleted gene's expression
CLUSTER_BINS = 1.3  # the usual length of a co-regulated gene cluster, which is no evidence of a tumor or a clone
PURITIES = np.geomspace(0.15, 1.1, 9)
PLOIDY_SD = 0.12  # of a ploidy that the user gives
LEAST_ODD_SHARE = 0.07
DOUBLING_EVIDENCE = 8.0  # the log Bayes factor from which a subclone may show a doubling by itself
AMPLIFICATION = 2.5  # times the median copy number: five copies in a diploid tumor
AMPLICON_STEP = 2.5  # An amplicon grows or shrinks by folds, and less than this can't be told from regulation.
HYPOTHESES_AT_ONCE = 48  # so that their densities stay in the cache
QUIET, DIPLOID = 0, 2  # the quietest kind of karyotype, which is also the prior of a subclone's changes; and its median


@dataclass(frozen=True)
class Copies:
    """One reading of the pools. `options` (clones x bins x states) lists whole copies, each with its `probability`.

    A subclone's options are changes to its parent's likeliest copies. `scale` turns the shares that were given into
    tumor fractions. `support` holds log Bayes factors: the first clone against no change, and each other against its
    parent. `prior` is the log prior of the purity and ploidy.
    """

    median: int
    scale: float
    offset: float
    kind: int
    options: np.ndarray
    probability: np.ndarray
    parent: np.ndarray
    support: np.ndarray
    prior: float

    @cached_property
    def called(self) -> np.ndarray:
        return np.take_along_axis(self.options, self.probability.argmax(2)[..., None], 2)[..., 0]

    @cached_property
    def levels(self) -> np.ndarray:
        """Clones x bins: the expected dosage less 1."""
        called = to_level(self.called, self.median)
        levels = (self.probability * to_level(self.options, self.median)).sum(2)
        for clone, parent in enumerate(self.parent[1:], 1):
            levels[clone] += levels[parent] - called[parent]
        return levels.clip(to_level(0, self.median))

    @property
    def evidence(self) -> float:
        return float(self.prior + self.support[0] + np.logaddexp(0, self.support[1:]).sum())


def to_level(copies: np.ndarray | int, median: np.ndarray | float) -> np.ndarray:
    """Dosage less 1 = (copies / median)^RESPONSE - 1."""
    return (np.maximum(copies, LEAST_COPIES) / median) ** RESPONSE - 1


def to_log2(levels: np.ndarray) -> np.ndarray:
    """The log2 ratio of copies that gives these levels."""
    return np.log2(1 + np.maximum(levels, to_level(0, DIPLOID))) / RESPONSE


@cache
def get_chains(n_bins: int) -> tuple[Chain, Chain]:
    """The prior of each kind of karyotype; and those of changes, of no tumor, and of no subclone."""
    chain = make_chain(load_karyotypes(), n_bins)
    # Either of two clones may be the earlier, so a change is as likely as its reverse.
    quiet, mirror = chain.take([QUIET]), np.r_[2 * DIPLOID : -1 : -1, 2 * DIPLOID + 1 : len(COPIES)]
    moves = ((part + part[:, mirror][:, :, mirror]) / 2 for part in (quiet.step, quiet.centromere))
    quiet = Chain((quiet.start + quiet.start[:, mirror]) / 2, *moves)
    null = quiet.keep_short(DIPLOID, 1 / CLUSTER_BINS)
    # Between clones, a run of bins that rises severalfold is an amplicon: a gene cluster fills only one.
    strict = quiet.keep_short(DIPLOID, np.where(COPIES >= AMPLIFICATION * DIPLOID, 0.97, 1 / CLUSTER_BINS))
    pair = (
        np.concatenate([getattr(one, name) for one in (quiet, null, strict)])
        for name in ("start", "step", "centromere")
    )
    return chain, Chain(*pair)


def fit_copies(
    pools: Pools, bins: Bins, levels: np.ndarray, *, purest: float, ploidy: float | None, near: list[Copies]
) -> list[Copies]:
    """A reading for each median copy number, best first. `levels` is the present estimate, `purest` the top share.

    With `near`, only purities and neutral levels close to those of earlier readings are tried.
    """
    trunk = Trunk(pools, bins, levels, purest)
    kinds = load_karyotypes().median_copies
    if near:
        starts = [(reading.kind, reading.scale, reading.offset) for reading in near]
    else:
        # The medians next to a given ploidy, or else 2 to 4.
        tried = np.flatnonzero(np.abs(kinds - (ploidy or 3)) <= (0.95 if ploidy else 1)).tolist()
        grid: list[Hypothesis] = [
            (kind, p / purest, at) for kind in tried for p in PURITIES for at in trunk.list_offsets()
        ]
        starts = keep_best(grid, trunk.score(grid, ploidy), kinds)
    nudges = [(1, 0), (1.1, 0), (1 / 1.1, 0), (1, 1), (1, -1)]
    for reach in (1,) if near else (1, 0.5):
        grid = [(k, s * by**reach, at + 0.015 * reach * side) for k, s, at in starts for by, side in nudges]
        starts = keep_best(grid, trunk.score(grid, ploidy), kinds)
    readings = trunk.decode(starts, ploidy)
    if len(levels) > 1:
        readings = _add_subclones(readings, pools, bins)
    return sorted(readings, key=lambda reading: (not ploidy and can_be_halved(reading, readings), -reading.evidence))


def can_be_halved(reading: Copies, readings: Sequence[Copies]) -> bool:
    """Only odd copies show a doubling: some arms' worth in the average clone, or a subclone that needs them."""
    half, called = next((one for one in readings if one.median == DIPLOID), reading), reading.called
    needed = (half.support < reading.support / 2) & (reading.support > DOUBLING_EVIDENCE)
    if reading.median != 2 * half.median or needed[1:].any():
        return False
    return bool(np.mean((called % 2 == 1) & (called < 6)) < LEAST_ODD_SHARE)


type Hypothesis = tuple[int, float, float]  # the kind of karyotype, the scale of the shares, and the neutral level


def keep_best(grid: list[Hypothesis], scores: np.ndarray, medians: np.ndarray) -> list[Hypothesis]:
    of_grid = medians[[kind for kind, _, _ in grid]]
    return [grid[np.where(of_grid == median, scores, -np.inf).argmax()] for median in np.unique(of_grid)]


class Trunk:
    """All rows blended into one profile, on the scale of the log ratio in the purest spots."""

    def __init__(self, pools: Pools, bins: Bins, levels: np.ndarray, purest: float) -> None:
        self.pools, self.bins, self.purest = pools, bins, purest
        self.total = pools.shares.sum(1, keepdims=True)
        self.blend = pools.solve(self.total / purest)[0]
        alike = np.broadcast_to(levels[0], levels.shape)
        self.values = self.blend @ (pools.values - pools.predict(levels) + pools.predict(alike))
        self.variance, self.drift_sd = pools.noise_of(self.blend)
        self.smooth = running_mean(self.values, 1 / self.variance, bins.chromosome, PARTS * SEGMENT_BINS)
        self.values -= np.median(self.smooth)
        self.smooth -= np.median(self.smooth)

    def list_offsets(self) -> np.ndarray:
        return np.quantile(self.smooth, [0.3, 0.5, 0.7])

    def emit(self, hypotheses: list[Hypothesis], *, coarse: bool) -> np.ndarray:
        kind, scale, offset = (np.array(part) for part in zip(*hypotheses, strict=True))
        levels = scale[:, None] * to_level(COPIES, load_karyotypes().median_copies[kind, None])
        mean = (self.blend @ self.pools.contrast) @ np.log(np.maximum(1 + self.total * levels[:, None], 0.05))
        values, variance, spread = self.values, self.variance, (RESPONSE_SD * mean[:, None]) ** 2
        if coarse:
            values, variance, spread = coarsen(values, 1 / variance), 1 / add_parts(1 / variance), spread / 2
        residual = values[:, None] - (mean + offset[:, None])[:, None]
        return emit(residual, variance[:, None] + spread, self.drift_sd)

    def weigh_prior(self, hypotheses: list[Hypothesis], mean_copies: np.ndarray, ploidy: float | None) -> np.ndarray:
        """Purity is uniform up to 1, and falls off above it; the kinds are as common as in real tumors."""
        kind, scale, _ = (np.array(part) for part in zip(*hypotheses, strict=True))
        purity = scale * self.purest
        prior = np.log(load_karyotypes().frequency[kind] * purity) - ((purity - 1).clip(0) / 0.1) ** 2 / 2
        return prior - ((mean_copies - ploidy) / PLOIDY_SD) ** 2 / 2 if ploidy else prior

    def score(self, hypotheses: list[Hypothesis], ploidy: float | None) -> np.ndarray:
        """Log posteriors up to a constant, on coarse bins."""
        if len(hypotheses) > HYPOTHESES_AT_ONCE:
            parts = (hypotheses[at : at + HYPOTHESES_AT_ONCE] for at in range(0, len(hypotheses), HYPOTHESES_AT_ONCE))
            return np.concatenate(map_threads(lambda part: self.score(part, ploidy), parts))
        bins, kinds = self.bins.select(slice(None, None, PARTS)), [kind for kind, _, _ in hypotheses]
        density, chain = self.emit(hypotheses, coarse=True), get_chains(len(bins))[0].take(kinds)
        total, probability = forward_backward(density, chain, bins, posterior=bool(ploidy))
        return total + self.weigh_prior(hypotheses, (probability @ COPIES).sum(1) / len(bins), ploidy)

    def decode(self, hypotheses: list[Hypothesis], ploidy: float | None) -> list[Copies]:
        chain, changes = get_chains(len(self.bins))
        kinds = [kind for kind, _, _ in hypotheses]
        total, probability = forward_backward(self.emit(hypotheses, coarse=False), chain.take(kinds), self.bins)
        prior = self.weigh_prior(hypotheses, (probability @ COPIES).mean(1), ploidy)
        flat = self.emit([(QUIET, purity / self.purest, 0.0) for purity in (0.4, 0.8)], coarse=False)
        null = logsumexp(forward_backward(flat, changes.take([1, 1]), self.bins, posterior=False)[0], b=0.5)
        options, medians = np.broadcast_to(COPIES, probability[:1].shape), load_karyotypes().median_copies
        return [
            Copies(medians[kind], scale, offset, kind, options, own[None], np.array([-1]), np.array([fit - null]), odds)
            for (kind, scale, offset), own, fit, odds in zip(hypotheses, probability, total, prior, strict=True)
        ]


def _add_subclones(readings: list[Copies], pools: Pools, bins: Bins) -> list[Copies]:
    """Each clone in turn, as changes to the earlier clone that it is most like."""
    blends, profiles = pools.solve(pools.shares), pools.measure_clones(bins)
    for clone in range(1, len(blends)):
        parent = int(np.var(profiles[:clone] - profiles[clone], axis=1).argmin())
        observed = [observe_change(one, pools, bins, blends[clone] - blends[parent], parent) for one in readings]
        options, densities = zip(*observed, strict=True)
        support, probability = weigh_changes(
            np.concatenate(densities), bins, amplicons=readings[0].called[parent] >= AMPLIFICATION * readings[0].median
        )
        readings = [
            replace(
                one,
                options=np.concatenate([one.options, options[index][None]]),
                probability=np.concatenate([one.probability, probability[index, None]]),
                parent=np.append(one.parent, parent),
                support=np.append(one.support, support[index]),
            )
            for index, one in enumerate(readings)
        ]
    return readings


def observe_change(
    reading: Copies, pools: Pools, bins: Bins, blend: np.ndarray, parent: int
) -> tuple[np.ndarray, np.ndarray]:
    """Bins x states of the next clone's possible copies, and the density of the pools under each."""
    pools, clone = replace(pools, shares=pools.shares * reading.scale), len(reading.parent)
    inherited = reading.called[parent]
    options = (inherited[:, None] + COPIES - DIPLOID).clip(0)
    is_amplicon = inherited >= AMPLIFICATION * reading.median
    grown = inherited[is_amplicon, None] * AMPLICON_STEP ** (COPIES - DIPLOID).clip(max=2)
    options[is_amplicon] = grown.round().clip(reading.median, COPIES[-1])
    known = reading.levels
    levels = np.vstack([known, np.tile(known[parent], (pools.shares.shape[1] - clone, 1))])
    change = to_level(options, reading.median) - to_level(inherited, reading.median)[:, None]
    values = blend @ (pools.values - pools.predict(levels))
    ratio = np.maximum(1 + pools.shares @ levels, 0.05)
    moved = np.maximum(1 + (pools.shares[:, clone, None] / ratio)[..., None] * change, 0.05)
    mean = np.tensordot(blend @ pools.contrast, np.log(moved), 1)
    return options, emit_changes(values, mean, *pools.noise_of(blend), bins)


def emit_changes(values: np.ndarray, mean: np.ndarray, variance: np.ndarray, drift_sd: float, bins: Bins) -> np.ndarray:
    """The densities of a profile in which most bins are unchanged, given bins x states of expected values."""
    values = values - np.median(running_mean(values, 1 / variance, bins.chromosome, PARTS * SEGMENT_BINS))
    return emit((values[:, None] - mean)[None], variance[:, None] + (RESPONSE_SD * mean) ** 2, drift_sd)


def weigh_changes(
    density: np.ndarray, bins: Bins, *, amplicons: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For each reading of one profile: the log Bayes factor of changes against gene clusters, and their posterior.

    For a subclone, `amplicons` flags its parent's. They are known to be DNA, so no gene cluster explains a change.
    """
    changes = get_chains(len(bins))[1]
    null = density if amplicons is None else density * (~amplicons[:, None, None] | (COPIES == DIPLOID))
    # One pass for both, since its time goes with the steps more than with the hypotheses.
    chains = changes.take(np.repeat([0, 1 if amplicons is None else 2], len(density)))
    total, probability = forward_backward(np.concatenate([density, null]), chains, bins, posterior=len(density))
    return total[: len(density)] - total[len(density) :].max(), probability


def weigh_alone(pools: Pools, bins: Bins, clone: int) -> float:
    """The log Bayes factor that one clone has any changes."""
    blend = pools.solve(pools.shares)[clone]
    density = emit_changes(blend @ pools.values, np.log1p(to_level(COPIES, DIPLOID)), *pools.noise_of(blend), bins)
    return float(weigh_changes(density, bins)[0][0])


def weigh_readings(readings: Sequence[Copies]) -> np.ndarray:
    """Their probabilities. One that was passed over as a needless doubling counts no more than the first."""
    return softmax([min(reading.evidence, readings[0].evidence) for reading in readings])
