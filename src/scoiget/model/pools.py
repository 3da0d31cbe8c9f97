"""Pools of spots as one system of measurements, with its noise measured in the sample.

The rows are each section against the atlas, and each pool against its section. Copy number is constant over many
bins and all else that moves expression is not, so the differences between neighboring bins give the rows' covariance.
Generalized least squares then leans on the atlas where the section has no contrast, and on normal spots where the
atlas fits badly.
"""

from dataclasses import dataclass, replace

import numpy as np

from scoiget.evidence.expression import Evidence
from scoiget.preprocess.bins import PARTS, Bins, add_parts, coarsen, running_mean

# The variance of the drift along the genome, as a share of one coarse bin's variance, counting noise aside.
ATLAS_DRIFT, PROBE_DRIFT, CONTRAST_DRIFT = 0.18, 0.5, 0.06
# How far the tumor cells of a pool depart from their clone's dosage: those of the clone itself, and those among stroma.
CLONE_SD, DILUTED_SD = 0.015, 0.1
SEGMENT_BINS = 8  # coarse bins; the length for which the rows' weights are best


@dataclass(frozen=True)
class Pools:
    """`values` is rows x bins of log ratios, expected to be `contrast @ log(1 + shares @ levels)` plus a constant.

    `shares` is pools x clones, and `levels` is clones x bins of dosage less 1. The first pools are whole sections.
    `white` is the rows' covariance in a bin whose `weights` are 1, and `drift` the part that does not average out.
    """

    values: np.ndarray
    weights: np.ndarray
    contrast: np.ndarray
    shares: np.ndarray
    is_atlas: np.ndarray
    white: np.ndarray
    drift: np.ndarray

    def predict(self, levels: np.ndarray) -> np.ndarray:
        """(... x) rows x bins, from (... x) clones x bins."""
        return self.contrast @ np.log(np.maximum(1 + self.shares @ levels, 0.05))

    def solve(self, design: np.ndarray) -> np.ndarray:
        """Effects x rows: the weights that best estimate some effects, given as pools x effects."""
        design = self.contrast @ design
        weighted = np.linalg.solve(self.white / (PARTS * SEGMENT_BINS) + self.drift, design).T
        return np.linalg.solve(weighted @ design + 1e-2 * np.eye(design.shape[1]), weighted)

    def measure_clones(self, bins: Bins) -> np.ndarray:
        """Clones x bins: each one's log ratio as measured, averaged over a segment's length."""
        measured = self.solve(self.shares) @ self.values
        return running_mean(measured, self.weights.mean(0), bins.chromosome, PARTS * SEGMENT_BINS)

    def noise_of(self, blend: np.ndarray) -> tuple[np.ndarray, float]:
        """For a blend of the rows: the variance in each bin, and the standard deviation of the drift."""
        scaled = blend[:, None] / np.sqrt(self.weights)
        return ((self.white @ scaled) * scaled).sum(0) + 1e-10, float(np.sqrt(blend @ self.drift @ blend))

    def take(self, rows: np.ndarray) -> Pools:
        block = np.ix_(rows, rows)
        parts = {name: getattr(self, name)[rows] for name in ("values", "weights", "contrast", "is_atlas")}
        return replace(self, white=self.white[block], drift=self.drift[block], **parts)


def pool_spots(
    evidence: Evidence, members: np.ndarray, shares: np.ndarray, levels: np.ndarray, *, n_diluted: int = 0
) -> Pools:
    """Pool each section by the columns of `members` (spots x kinds), of which the last `n_diluted` hold little tumor.

    `shares` is spots x clones. `levels` only keeps known breakpoints out of the noise.
    """
    depth, n_sections = evidence.depth, evidence.section.max() + 1
    whole = (evidence.section == np.arange(n_sections)[:, None]) * depth
    parts = (whole[:, None, :] * members.T).reshape(-1, len(depth))
    # A pool of under a few spots' counts is mostly zeros, whose log says nothing.
    used = np.flatnonzero(parts.sum(1) ** 2 > (parts**2 @ (1 / depth)) * evidence.counting_noise * 4)
    mixing = np.vstack([whole, parts[used]])
    mixing /= mixing.sum(1, keepdims=True)
    home, diluted = used // members.shape[1], used % members.shape[1] >= members.shape[1] - n_diluted

    identity, n_atlas = np.eye(len(mixing)), len(evidence.atlas)
    contrast = np.vstack([identity[:n_atlas], identity[n_sections:] - identity[home]])
    ratios = mixing[n_sections:].astype(np.float32) @ evidence.ratios
    # A log whose lower tail is straightened by as much as the pool's counting noise reaches.
    soft = 2 * np.sqrt(mixing[n_sections:] ** 2 @ (1 / depth) * evidence.counting_noise)[:, None]
    values = np.vstack([evidence.atlas, (1 + soft) * np.log((ratios.clip(0.02) + soft) / (1 + soft))])
    is_atlas = np.arange(len(values)) < n_atlas
    weights = np.where(is_atlas[:, None], evidence.atlas_weights, evidence.weights)
    nothing = np.zeros((len(values),) * 2)
    pools = Pools(values, weights, contrast, mixing @ shares, is_atlas, nothing, nothing)

    white = measure_covariance(values - pools.predict(levels), weights, evidence)
    counted = contrast @ mixing * ~is_atlas[:, None]
    size, axes = np.linalg.eigh(white - counted / depth @ counted.T * evidence.counting_noise)
    root = np.sqrt(np.where(is_atlas, PROBE_DRIFT if evidence.probe_panel else ATLAS_DRIFT, CONTRAST_DRIFT) / PARTS)
    mixed = np.r_[np.zeros(n_sections), np.where(diluted, DILUTED_SD * pools.shares[n_sections:].sum(1), CLONE_SD)]
    drift = (axes * size.clip(0)) @ axes.T * np.outer(root, root) + contrast * mixed**2 @ contrast.T
    return replace(pools, white=white, drift=drift)


def measure_covariance(values: np.ndarray, weights: np.ndarray, evidence: Evidence) -> np.ndarray:
    """The rows' covariance in a bin of weight 1, from steps between coarse bins. The wildest steps are tamed."""
    inside = np.diff(evidence.bins.arm[::PARTS]) == 0
    variance = 1 / add_parts(weights)
    steps = (np.diff(coarsen(values, weights)) / np.sqrt(variance[..., 1:] + variance[..., :-1]))[:, inside]
    tamed, limit = steps, len(steps) + 4 * np.sqrt(2 * len(steps))
    for _ in range(3):
        covariance = tamed @ tamed.T / steps.shape[1]
        covariance += np.diag(0.01 * np.diag(covariance) + 1e-10)
        distance = (steps * np.linalg.solve(covariance, steps)).sum(0)
        tamed = steps * np.sqrt(limit / np.maximum(distance, limit + 1e-12))
    return covariance
