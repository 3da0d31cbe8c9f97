"""The hidden Markov model along the genome, for many hypotheses at once.

A bin's hidden state is its copy number and its drift: neighboring genes are regulated together, so expression departs
from dosage by a little over long stretches, and no number of bins averages that away.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import expm

from scoiget.preprocess.bins import Bins, find_runs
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

    def take(self, rows: np.ndarray | list[int]) -> "Chain":
        return Chain(self.start[rows], self.step[rows], self.centromere[rows])

    def keep_short(self, neutral: int, leave: np.ndarray | float) -> "Chain":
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
    density: np.ndarray, chain: Chain, bins: Bins, *, posterior: bool = True, genome_bins: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each hypothesis's log likelihood, and hypotheses x bins x states of probabilities (empty if not asked for)."""
    runs = sorted(find_runs(bins.chromosome), key=lambda run: run.start - run.stop)
    first, length = np.array([(run.start, run.stop - run.start) for run in runs]).T
    steps = [first[length > step] + step for step in range(length[0])]  # all chromosomes advance together
    crosses = np.diff(bins.arm, prepend=bins.arm[0]) != 0
    renew = np.float32(min(DRIFTS_PER_GENOME / (genome_bins or len(bins)), 0.5))
    drift = (1 - renew) * np.eye(len(DRIFT_SHARES), dtype=np.float32) + renew * DRIFT_SHARES

    def advance(state: np.ndarray, at: np.ndarray, within: np.ndarray, across: np.ndarray) -> np.ndarray:
        moved = (state.reshape(len(state), -1, state.shape[3]) @ within).reshape(state.shape)
        if (crossing := crosses[at]).any():
            moved[:, crossing] = state[:, crossing] @ across[:, None]
        return moved

    forward = np.empty_like(density if posterior else density[:, :0])
    total = np.zeros(len(density))
    state = chain.start[:, None, None, :] * DRIFT_SHARES[:, None]
    for index, at in enumerate(steps):
        if index:
            state = drift.T @ advance(np.ascontiguousarray(state[:, : len(at)]), at, chain.step, chain.centromere)
        state = state * density[:, at]
        scale = state.sum((2, 3), keepdims=True)
        state /= scale
        total += np.log(scale).sum((1, 2, 3), dtype=float)
        if posterior:
            forward[:, at] = state
    if posterior:
        backward = np.ones((len(density), len(runs), *density.shape[2:]), np.float32)
        for at in steps[:0:-1]:
            later = drift @ advance(backward[:, : len(at)] * density[:, at], at, chain.step.mT, chain.centromere.mT)
            backward[:, : len(at)] = later / later.sum((2, 3), keepdims=True)
            forward[:, at - 1] *= backward[:, : len(at)]
    probability = forward.sum(2)
    return total, probability / probability.sum(2, keepdims=True)
