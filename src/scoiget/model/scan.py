"""Where the fit leaves a run of bins unexplained in some region: the seeds of new clones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from scoiget.model.mixture import Mixture, Problem
from scoiget.model.pools import CLONE_SD, CONTRAST_DRIFT
from scoiget.preprocess.bins import PARTS, add_parts, coarsen, find_runs, running_mean
from scoiget.preprocess.neighbors import averaging_matrix, cluster, principal_axes

WIDTHS = (3, 5, 9, 15, 25)  # of the windows, in coarse bins
SCAN_Z = 3.0
MIN_CLONE_SPOTS = 8
PATCH_SPOTS, MAX_PATCHES = (20, 60, 200), 300


@dataclass(frozen=True)
class Seed:
    """A region's spots, the change in their ratio by bin, and how far its runs stand out."""

    members: np.ndarray
    change: np.ndarray
    strength: float


class Scanner:
    """The spots on coarse bins, and sliding windows over those."""

    def __init__(self, problem: Problem) -> None:
        self.problem, evidence = problem, problem.evidence
        self.values = coarsen(evidence.ratios, evidence.weights.astype(np.float32))
        self.weights, self.chromosome = add_parts(evidence.weights), evidence.bins.chromosome[::PARTS]
        spans = [running_mean(np.eye(len(self.weights)), self.weights, self.chromosome, width) for width in WIDTHS]
        self.windows = np.stack(spans, axis=-1).reshape(len(self.weights), -1).astype(np.float32)
        self.narrow = self.windows[:, 1 :: len(WIDTHS)]

    @cached_property
    def smooth(self) -> np.ndarray:
        """Spots x coarse bins, averaged over neighbors and along the genome, less the mean."""
        values = self.problem.graph.ring @ self.values @ self.narrow
        return values - values.mean(0)

    def find_regions(self, n_regions: int, among: np.ndarray, fraction: np.ndarray | None = None) -> np.ndarray:
        """Cluster some spots by expression, and by their neighbors' copy number less what `fraction` explains."""
        values = self.smooth[among] - self.smooth[among].mean(0)
        if fraction is not None:
            around = (self.problem.graph.ring @ fraction)[among].astype(np.float32)
            around -= around.mean()
            values -= np.outer(around, around @ values / (around @ around + 1e-9))
        features = [values @ principal_axes(values, 6), self.problem.graph.expression[among, :10]]
        return cluster(np.hstack([part / (part.std(0).max() + 1e-9) for part in features]), n_regions)

    def list_candidates(self, among: np.ndarray, fraction: np.ndarray | None) -> np.ndarray:
        """Regions x spots, flagged: clusters of several sizes, and patches of several sizes all over."""
        rows, graph = np.flatnonzero(among), self.problem.graph
        parts = [np.zeros((0, len(among)), bool)]
        for n_regions in (size for size in (3, 8, 24) if size * 10 <= len(rows)):
            parts.append(np.zeros((n_regions, len(among)), bool))
            parts[-1][self.find_regions(n_regions, among, fraction), rows] = True
        spread = averaging_matrix(graph.nearest, among + 0.05)
        for size in (size for size in PATCH_SPOTS if size <= max(len(rows) / 2, min(len(rows), PATCH_SPOTS[0]))):
            centers = rows[:: max(size // 4, -(-len(rows) // MAX_PATCHES))]
            reach = (np.arange(len(among))[:, None] == centers).astype(np.float32)
            for _ in range(max(2, size // 25)):
                reach += spread @ reach
            reach *= among[:, None]
            parts.append((reach >= np.partition(reach, -size, axis=0)[-size].clip(1e-20)).T)
        candidates = np.vstack(parts)
        return candidates[candidates.sum(1) >= MIN_CLONE_SPOTS]

    def propose(self, mixture: Mixture | None, candidates: np.ndarray, *, most: int, least: float) -> list[Seed]:
        """The candidates with the strongest unexplained runs, one for each distinct pattern."""
        evidence = self.problem.evidence
        if not len(candidates):
            return []
        mixing = sp.csr_matrix(candidates).multiply(evidence.depth.astype(np.float32)).tocsr()
        depth = np.asarray(mixing.sum(1)) + 1e-9
        residual = mixing @ self.values / depth
        if mixture:
            levels, n_sections = coarsen(mixture.levels, evidence.weights), evidence.section.max() + 1
            ratio, home = (
                1 + mixture.pools.shares[:n_sections] @ levels,
                mixing @ np.eye(n_sections)[evidence.section] / depth,
            )
            residual *= home @ ratio
            residual /= (1 + mixing @ mixture.spots.shares / depth @ levels).clip(0.1)
            if len(evidence.atlas) > 1:  # What sets one section apart shows only against the atlas.
                apart = coarsen(evidence.atlas, evidence.atlas_weights) - np.log(ratio.clip(0.05))
                residual += home @ (apart - np.average(apart, axis=0, weights=depth[:, 0] @ home + 1e-9))
        residual -= np.average(residual, axis=1, weights=self.weights)[:, None]

        steps = np.diff(residual) ** 2 / (1 / self.weights[1:] + 1 / self.weights[:-1])
        noise = np.minimum(steps, 20 * np.median(steps, axis=1, keepdims=True)).mean(1, keepdims=True)
        drift = CONTRAST_DRIFT * (noise - evidence.counting_noise / depth).clip(0) / PARTS + CLONE_SD**2
        mean = residual.astype(np.float32) @ self.windows
        score = mean / np.sqrt(noise * ((1 / self.weights) @ self.windows**2) + drift)
        runs = [slice(len(WIDTHS) * run.start, len(WIDTHS) * run.stop) for run in find_runs(self.chromosome)]
        best = np.column_stack([run.start + np.abs(score[:, run]).argmax(1) for run in runs])
        excess = (np.take_along_axis(score, best, 1) ** 2 - SCAN_Z**2).clip(0)
        # Small regions are many, so the best of them stands out more by chance.
        sizes = candidates.sum(1).clip(1)
        strength = excess.sum(1) - 3 * np.log(candidates.any(0).sum() / sizes)

        pattern = score * (np.abs(score) > SCAN_Z - 1)
        pattern /= np.linalg.norm(pattern, axis=1, keepdims=True) + 1e-9
        seeds: list[Seed] = []
        while len(seeds) < most and strength[row := strength.argmax()] > least:
            found = best[row][excess[row] > 0.2 * excess[row].max()]
            change = (self.windows[:, found] > 0) @ mean[row, found]
            seeds.append(Seed(candidates[row], change.repeat(PARTS), float(strength[row])))
            strength[pattern @ pattern[row] > 0.5] = 0
        return seeds
