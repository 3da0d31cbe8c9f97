"""Leiden domains: spots with like copy number, finer than the clones."""

import random

import igraph
import numpy as np
from scipy.spatial.distance import cdist

from scoiget.preprocess.neighbors import find_nearest

NEIGHBORS = 10
# Modularity merges groups that are small beside the whole graph, and a small clone must get a domain of its own.
RESOLUTION_SCALE = 2.0
SILHOUETTE_SPOTS = 1500


def find_domains(features: np.ndarray, *, resolution: float, seed: int) -> np.ndarray:
    """Number the domains by falling size."""
    nearest = find_nearest(features, NEIGHBORS)
    edges = np.column_stack([np.repeat(np.arange(len(nearest)), NEIGHBORS), nearest.ravel()])
    graph = igraph.Graph(n=len(nearest), edges=edges.tolist())
    igraph.set_random_number_generator(random.Random(seed))
    try:
        found = graph.community_leiden("modularity", resolution=RESOLUTION_SCALE * resolution, n_iterations=3)
    finally:
        igraph.set_random_number_generator(random)
    labels = np.array(found.membership)
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def score_silhouette(features: np.ndarray, labels: np.ndarray) -> float:
    """The mean silhouette of an even sample of spots; NaN with one label. scikit-learn's takes a second to import."""
    step = -(-len(labels) // SILHOUETTE_SPOTS)
    features, labels = features[::step], np.unique(labels[::step], return_inverse=True)[1]
    sizes, member = np.bincount(labels), np.eye(labels.max() + 1, dtype=bool)[labels]
    if len(sizes) < 2:
        return np.nan
    total = cdist(features, features) @ member
    within = total[member] / np.maximum(sizes[labels] - 1, 1)
    between = np.where(member, np.inf, total / sizes).min(1)
    return float(np.mean((between - within) / np.maximum(np.maximum(between, within), 1e-12) * (sizes[labels] > 1)))
