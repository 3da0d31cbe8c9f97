"""Where the fit leaves a run of bins unexplained in some region: the seeds of new clones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from scoiget.evidence.tissue import count_regions
from scoiget.model.mixture import Mixture, Problem
from scoiget.model.pools import CLONE_SD, CONTRAST_DRIFT
from scoiget.preprocess.bins import PARTS, add_parts, coarsen, find_runs, running_mean
from scoiget.preprocess.neighbors import averaging_matrix, cluster

WIDTHS = (1, 3, 5, 9, 15, 25)  # of the windows, in coarse bins
SCAN_Z, AXES = 3.0, 4
MIN_CLONE_SPOTS = 8
SEED_STRENGTH = 3.0  # the least that is worth a fit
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
        self.narrow, self.wide = self.windows[:, 2 :: len(WIDTHS)], self.windows[:, 3 :: 3 * len(WIDTHS)]

    @cached_property
    def regions(self) -> np.ndarray:
        """All spots, clustered before any tumor is known."""
        everywhere = np.ones(len(self.values), bool)
        return self.find_regions(count_regions(len(everywhere)), everywhere, self.find_axes(everywhere, None))

    def find_axes(self, among: np.ndarray, mixture: Mixture | None) -> np.ndarray:
        """Some spots x components: what neighbors share along the genome, beyond what the mixture explains.

        The axes are those of the covariance between spots and their neighbors, in which counting noise has no part.
        """
        graph, values = self.problem.graph, self.values
        if mixture:
            levels = coarsen(mixture.levels, self.problem.evidence.weights)
            section = (1 + mixture.pools.shares @ levels).astype(np.float32)[self.problem.evidence.section]
            values = values * section - mixture.spots.shares.astype(np.float32) @ levels.astype(np.float32)
        weights = (among * graph.depth / (graph.depth + graph.depth[among].mean())).astype(np.float32)
        own = values @ (self.wide * np.sqrt(1 / ((1 / self.weights) @ self.wide**2))).astype(np.float32)
        own -= weights @ own / weights.sum()
        spread = averaging_matrix(graph.nearest, weights + 1e-3)
        around = spread @ own
        shared = (own.T * weights) @ around
        axes = np.linalg.eigh(shared + shared.T)[1][:, : -AXES - 1 : -1]
        return (spread @ ((own + 6 * around) @ axes))[among]

    def find_regions(self, n_regions: int, among: np.ndarray, axes: np.ndarray) -> np.ndarray:
        """Cluster some spots by those `axes` and by expression."""
        features = axes, self.problem.graph.expression[among, :10]
        return cluster(np.hstack([part / (part.std(0).max() + 1e-9) for part in features]), n_regions)

    def list_candidates(self, among: np.ndarray, mixture: Mixture | None) -> np.ndarray:
        """Regions x spots, flagged: the ends of each axis, clusters, and patches of several sizes all over."""
        rows, graph = np.flatnonzero(among), self.problem.graph
        if len(rows) < MIN_CLONE_SPOTS:
            return np.zeros((0, len(among)), bool)
        axes = self.find_axes(among, mixture)
        ends = np.hstack([axes, -axes])
        flags = [ends > np.quantile(ends, share, axis=0) for share in (0.6, 0.85)]
        flags += [
            np.eye(size, dtype=bool)[self.find_regions(size, among, axes)] for size in (4, 16) if size * 10 <= len(rows)
        ]
        parts = [np.zeros((sum(part.shape[1] for part in flags), len(among)), bool)]
        parts[0][:, rows] = np.hstack(flags).T
        spread = averaging_matrix(graph.nearest, among + 0.05)
        for size in (size for size in PATCH_SPOTS if size <= max(len(rows) / 2, min(len(rows), PATCH_SPOTS[0]))):
            centers = rows[:: max(size // 4, -(-len(rows) // MAX_PATCHES))]
            reach = np.zeros((len(among), len(centers)), np.float32)
            reach[centers, np.arange(len(centers))] = 1
            for _ in range(max(2, size // 25)):
                reach += spread @ reach
            reach = np.ascontiguousarray(reach[rows].T)
            parts.append(np.zeros((len(centers), len(among)), bool))
            parts[-1][:, rows] = reach >= np.sort(reach)[:, [-size]].clip(1e-20)  # ties make a partition slower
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
        drift = CONTRAST_DRIFT * (noise - evidence.counting_noise / depth).clip(0) / PARTS + (CLONE_SD / 2) ** 2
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
