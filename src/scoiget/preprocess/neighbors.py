"""Nearest neighbors, principal components and k-means, on numpy and scipy alone: they are quick to import."""

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree

from scoiget.threads import count_threads

BLOCK_ROWS = 1024
MAX_CANDIDATES = 12_000  # Beyond this, neighbors in many dimensions are sought in a sample, to keep time linear.


def find_nearest(points: np.ndarray, k: int, section: np.ndarray | None = None) -> np.ndarray:
    """Each point's `k` nearest others, nearest first, within its section. Where too few exist, itself."""
    nearest = np.repeat(np.arange(len(points))[:, None], k, axis=1)
    for code in [0] if section is None else np.unique(section):
        members = np.arange(len(points)) if section is None else np.flatnonzero(section == code)
        count = min(k, len(members) - 1)
        if count:
            search = _search_tree if points.shape[1] <= 3 else _search_all
            nearest[members, :count] = members[search(points[members], count)]
    return nearest


def _search_tree(points: np.ndarray, k: int) -> np.ndarray:
    found = KDTree(points).query(points, k + 1, workers=count_threads())[1]
    # Among points at one position, a point need not be its own first hit.
    return np.where(found[:, 1:] == np.arange(len(points))[:, None], found[:, :1], found[:, 1:])


def _search_all(points: np.ndarray, k: int) -> np.ndarray:
    points = points.astype(np.float32)
    step = -(-len(points) // MAX_CANDIDATES)
    candidates = points[::step]
    half_norm = (candidates**2).sum(1) / 2
    found = []
    for first in range(0, len(points), BLOCK_ROWS):
        distance = half_norm - points[first : first + BLOCK_ROWS] @ candidates.T
        own = np.arange(-(-first // step) * step, first + len(distance), step)
        distance[own - first, own // step] = np.inf
        near = np.argpartition(distance, k - 1, axis=1)[:, :k]
        order = np.argsort(np.take_along_axis(distance, near, 1), axis=1, kind="stable")
        found.append(np.take_along_axis(near, order, 1) * step)
    return np.concatenate(found)


def averaging_matrix(nearest: np.ndarray, weights: np.ndarray) -> sp.csr_matrix:
    """Multiply by it for the mean of each point's neighbors, each counted by its weight."""
    n, k = nearest.shape
    share = weights[nearest] / weights[nearest].sum(1, keepdims=True)
    return sp.csr_matrix((share.ravel().astype(np.float32), nearest.flatten(), np.arange(n + 1) * k), shape=(n, n))


def principal_axes(values: np.ndarray, n_components: int) -> np.ndarray:
    """Columns x components: the leading right singular vectors, with a fixed sign."""
    axes = np.linalg.eigh((values.T @ values).astype(float))[1][:, ::-1][:, :n_components]
    return (axes * np.sign(axes[np.abs(axes).argmax(0), np.arange(axes.shape[1])])).astype(np.float32)


def cluster(points: np.ndarray, n_groups: int, rounds: int = 15) -> np.ndarray:
    """k-means from a start with no random choice: the widest group is halved until there are enough."""
    labels = np.zeros(len(points), int)
    for new in range(1, n_groups):
        spread = [points[labels == group].var(0).sum() * np.sum(labels == group) for group in range(new)]
        members = np.flatnonzero(labels == np.argmax(spread))
        centered = points[members] - points[members].mean(0)
        far = (centered @ principal_axes(centered, 1))[:, 0] > 0
        if far.all() or not far.any():
            break
        labels[members[far]] = new
    for _ in range(rounds):
        centers = np.stack([points[labels == group].mean(0) for group in np.unique(labels)])
        labels = np.argmin((centers**2).sum(1) / 2 - points @ centers.T, axis=1)
    return np.unique(labels, return_inverse=True)[1]
