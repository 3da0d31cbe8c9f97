"""The hidden Markov model along the genome, for many hypotheses at once.

A bin's hidden state is its copy number and its drift: neighboring genes are regulated together, so expression departs
from dosage by a little over long stretches, and no number of bins averages that away.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import expm

from scoiget.preprocess.bins import Bins, find_runs, spread_runs
from scoiget.reference.learned import Karyotypes

DRIFTS_PER_GENOME = 40  # A drift lasts about as long as an arm.
DRIFT_LEVELS, _weights = np.polynomial.hermite_e.hermegauss(5)
DRIFT_SHARES = (_weights / _weights.sum()).astype(np.float32)
DEGREES_OF_FREEDOM = 16  # of a bin's Student-t noise


@dataclass(frozen=True)
class Chain:
    """For each hypothesis: the first state's probabilities, and the transitions within arms and between them."""

    start: np.ndarray
    step: np.ndarray
    centromere: np.ndarray

    def take(self, rows: np.ndarray | list[int]) -> Chain:
        return Chain(self.start[rows], self.step[rows], self.centromere[rows])

    def keep_short(self, neutral: int, leave: np.ndarray | float) -> Chain:
        """The chain whose changes are only runs of a few bins: it returns to `neutral` with probability `leave`."""
        step = self.step * np.reshape(1 - leave, (-1, 1)).astype(np.float32)
        step[:, :, neutral] += leave
        step[:, neutral] = self.step[:, neutral]
        return replace(self, start=step[:, neutral], step=step, centromere=step)


def make_chain(karyotypes: Karyotypes, n_bins: int) -> Chain:
    """A hypothesis for each kind of karyotype, on a genome of `n_bins`."""
    rates = karyotypes.rates - np.eye(karyotypes.rates.shape[1]) * karyotypes.rates.sum(2, keepdims=True)
    parts = karyotypes.shares, expm(rates / n_bins), karyotypes.centromere
    return Chain(*(part.astype(np.float32) for part in parts))


def emit(residual: np.ndarray, variance: np.ndarray, drift_sd: np.ndarray | float) -> np.ndarray:
    """Hypotheses x bins x drifts x states of densities, from hypotheses x bins x states of observed less expected."""
    precision = (1 / (DEGREES_OF_FREEDOM * variance)).astype(np.float32)[..., None, :]
    drift = (np.reshape(drift_sd, (-1, 1, 1, 1)) * DRIFT_LEVELS[:, None]).astype(np.float32)
    density = residual.astype(np.float32)[..., None, :] - drift
    density *= density
    density *= precision
    np.log1p(density, out=density)
    density *= -(DEGREES_OF_FREEDOM + 1) / 2
    # The floor keeps single precision from underflow, and lets no bin overrule all its neighbors.
    np.exp(density.clip(-25, out=density), out=density)
    density *= np.sqrt(precision)
    return density


def forward_backward(
    density: np.ndarray, chain: Chain, bins: Bins, *, posterior: bool | int = True, genome_bins: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each hypothesis's log likelihood, and hypotheses x bins x states of probabilities.

    `posterior` may be a number, to have those only for so many hypotheses. If it is false, they have no bins.
    """
    order, steps = _interleave(bins.chromosome)
    crossing = np.flatnonzero((np.diff(bins.arm, prepend=bins.arm[0]) != 0)[order])
    cuts = np.searchsorted(crossing, [step.start for step in steps] + [len(order)]).tolist()
    renew = np.float32(min(DRIFTS_PER_GENOME / (genome_bins or len(bins)), 0.5))
    drift = (1 - renew) * np.eye(len(DRIFT_SHARES), dtype=np.float32) + renew * DRIFT_SHARES
    n_hypotheses, _, n_drifts, n_states = density.shape
    # Over drifts x states, flattened: a step is then one product, and so is a sum.
    within, across = (np.kron(drift[None], moves) for moves in (chain.step, chain.centromere))
    ones = np.ones((n_drifts * n_states, 1), np.float32)

    def advance(state: np.ndarray, index: int, within: np.ndarray, across: np.ndarray) -> np.ndarray:
        moved = state @ within
        if cuts[index] < cuts[index + 1]:
            lanes = crossing[cuts[index] : cuts[index + 1]] - steps[index].start
            moved[:, lanes] = state[:, lanes] @ across
        return moved

    density = density.reshape(n_hypotheses, len(order), -1)
    wanted = n_hypotheses if posterior is True else int(posterior)
    forward = np.empty((wanted, len(order), len(ones)) if wanted else (n_hypotheses, 0, len(ones)), np.float32)
    scale = np.empty((n_hypotheses, len(order), 1), np.float32)
    state = np.kron(DRIFT_SHARES, chain.start)[:, None]
    for index, step in enumerate(steps):
        if index:
            state = advance(state[:, : step.stop - step.start], index, within, across)
        state = state * density.take(order[step], axis=1)
        state /= np.matmul(state, ones, out=scale[:, step])
        if posterior:
            forward[:, step] = state[:wanted]
    if posterior:
        backward = np.ones((wanted, steps[0].stop, len(ones)), np.float32)
        within, across, density = within[:wanted].mT.copy(), across[:wanted].mT.copy(), density[:wanted]
        for index in range(len(steps) - 1, 0, -1):
            step, first = steps[index], steps[index - 1].start
            lanes = backward[:, : step.stop - step.start]
            later = advance(lanes * density.take(order[step], axis=1), index, within, across)
            forward[:, first : first + lanes.shape[1]] *= np.divide(later, later @ ones, out=lanes)
        forward = forward.take(np.argsort(order), axis=1)
    probability = forward @ np.tile(np.eye(n_states, dtype=np.float32), (n_drifts, 1))
    return np.log(scale).sum((1, 2), dtype=float), probability / (probability @ ones[:n_states])


def _interleave(chromosome: np.ndarray) -> tuple[np.ndarray, list[slice]]:
    """All chromosomes advance together, the longest first. Returns the bins in that order, and each step's part."""
    starts = np.flatnonzero(np.diff(chromosome, prepend=-1))
    run = spread_runs(starts, len(chromosome))
    place = np.arange(len(chromosome)) - starts[run]
    order = np.lexsort((-np.bincount(run)[run], place))
    return order, find_runs(place[order])
