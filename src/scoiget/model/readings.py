"""What each spot's own counts say of its tumor fraction and its clone, before any neighbor is asked."""

from dataclasses import dataclass

import numpy as np

from scoiget.model.graph import RING, Graph

LEAST_SPREAD = 0.05  # of a spot's fraction about what its surroundings predict


@dataclass(frozen=True)
class Readings:
    """`fraction` is unbiased and noisy, with `variance`. `likelihood` is spots x clones of logs.

    `by_expression` and `expected` are predictions of the fraction that the spot's own noise has no part in.
    """

    fraction: np.ndarray
    variance: np.ndarray
    likelihood: np.ndarray
    by_expression: np.ndarray
    expected: np.ndarray


@dataclass(frozen=True)
class Estimate:
    """Each spot's `fraction` with its `error`, and its probability of each clone if it holds tumor."""

    fraction: np.ndarray
    error: np.ndarray
    membership: np.ndarray


def read_spots(fractions: np.ndarray, variances: np.ndarray, membership: np.ndarray, graph: Graph) -> Readings:
    """From spots x clones of least-squares fractions and their variances, and a first guess at the clones.

    A clone's log likelihood is that of the counts with the fraction integrated out about its prediction:
    (fraction^2 / variance - (fraction - expected)^2 / (variance + spread) - log(1 + spread / variance)) / 2.
    """
    fraction, variance = (fractions * membership).sum(1), (variances * membership).sum(1)
    by_expression, expected = graph.predict(fraction, variance)
    excess = np.average((fraction - expected) ** 2 - variance, weights=1 / (variance + np.median(variance)) ** 2)
    spread = max(excess, LEAST_SPREAD**2)
    misfit = (fractions - expected.clip(0)[:, None]) ** 2 / (variances + spread) + np.log1p(spread / variances)
    likelihood = (fractions**2 / variances - misfit) / 2
    return Readings(fraction, variance, likelihood - likelihood.max(1, keepdims=True), by_expression, expected)


def add_readings(fractions: np.ndarray, variances: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join least-squares fractions with those of other evidence, given as its score and its precision."""
    precision = 1 / variances + sums[1]
    return (fractions / variances + sums[0]) / precision, 1 / precision


def average_neighbors(readings: Readings, graph: Graph) -> Estimate:
    """Plain averaging: each spot counts as one of its ring of neighbors."""
    fraction = (readings.fraction + RING * (graph.ring @ readings.fraction)) / (RING + 1)
    error = np.sqrt(readings.variance + RING * (graph.ring @ readings.variance)) / (RING + 1)
    likelihood = readings.likelihood + RING * (graph.ring @ readings.likelihood)
    odds = np.exp(likelihood - likelihood.max(1, keepdims=True))
    return Estimate(fraction, error, odds / odds.sum(1, keepdims=True))
