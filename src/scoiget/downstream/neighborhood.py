"""PAGA and a 2D embedding on one neighbor graph, built with scipy so that nothing is compiled at run time."""

import igraph
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from scoiget.preprocess.neighbors import find_nearest

NEIGHBORS = 15  # scanpy's default
MAX_POINTS = 4000  # more add time, and nothing that a reader could see
MIN_PER_GROUP = 100  # a small clone stays visible in the sample
UMAP_EPOCHS, FIRST_RATE = 100, 0.3
STRANGERS = 30  # that push each point in an epoch


def sample_points(groups: np.ndarray, *, seed: int) -> np.ndarray:
    """Choose about MAX_POINTS rows, in proportion to the groups' sizes; all of them if there are no more."""
    rng = np.random.default_rng(seed)
    chosen = []
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        chosen.append(rng.permutation(rows)[: max(MIN_PER_GROUP, MAX_POINTS * len(rows) // len(groups))])
    return np.sort(np.concatenate(chosen))


def link_neighbors(features: np.ndarray) -> sparse.csr_matrix:
    """A directed graph from each point to its nearest others, with the distances, which are never 0."""
    nearest = find_nearest(features, min(NEIGHBORS, len(features) - 1))
    distances = np.linalg.norm(features[nearest] - features[:, None], axis=2) + 1e-9
    starts = np.arange(len(features) + 1) * nearest.shape[1]
    return sparse.csr_matrix((distances.ravel(), nearest.ravel(), starts), shape=(len(features),) * 2)


def connect_groups(graph: sparse.csr_matrix, groups: pd.Categorical) -> np.ndarray:
    """PAGA's connectivity between the groups, from 0 to 1 (Wolf et al. 2019)."""
    import scanpy
    from anndata import AnnData

    points = AnnData(obs=pd.DataFrame({"group": groups}, index=np.arange(len(groups)).astype(str)))
    points.obsp["distances"], points.obsp["connectivities"] = graph, (graph + graph.T).sign()
    points.uns["neighbors"] = {"params": {"n_neighbors": NEIGHBORS}}
    owners = np.repeat(groups.codes, np.diff(graph.indptr))
    if np.array_equal(owners, groups.codes[graph.indices]):  # scanpy fails where no edge joins two groups
        return np.zeros((len(groups.categories),) * 2)
    scanpy.tl.paga(points, groups="group")
    return points.uns["paga"]["connectivities"].toarray()


def span_groups(connectivity: np.ndarray, *, root: int) -> np.ndarray:
    """Each group's parent in the tree of strongest connections, as the paper reads PAGA; -1 where there is none."""
    tree = minimum_spanning_tree(np.where(connectivity > 0, 2 - connectivity, 0))
    return np.maximum(breadth_first_order(tree, root, directed=False)[1], -1)


def embed_graph(graph: sparse.csr_matrix, features: np.ndarray, *, seed: int) -> np.ndarray:
    """Lay the graph out by UMAP (McInnes et al. 2018), starting from the first two principal components.

    Points at distance d are alike by 1 / (1 + d^2). Each epoch samples the edges by weight, pulls their ends together
    and pushes one end from random points, all at once: igraph's own layout, edge by edge, takes ten times as long.
    """
    centered, size, rng = features - features.mean(axis=0), len(features), np.random.default_rng(seed)
    start = np.pad(np.linalg.svd(centered, full_matrices=False)[0], ((0, 0), (0, 1)))[:, :2]
    x, y = (4 * np.sqrt(size) * start.T).astype(np.float32)
    edges = graph.tocoo()
    network = igraph.Graph(n=size, edges=np.column_stack([edges.row, edges.col]).tolist(), directed=True)
    weights = np.array(igraph.umap_compute_weights(network, edges.data.tolist()))
    for rate in np.linspace(FIRST_RATE, 0, UMAP_EPOCHS, endpoint=False).tolist():
        used = rng.random(len(weights)) < weights
        ends = np.r_[edges.row[used], edges.col[used]].astype(int)
        across, down = (axis[ends] - axis[np.roll(ends, len(ends) // 2)] for axis in (x, y))
        pull = -2 / (1 + across**2 + down**2)
        strangers = rng.integers(size, size=(STRANGERS, size))
        away = x - x[strangers], y - y[strangers]
        square = away[0] ** 2 + away[1] ** 2
        push = 2 / (0.01 + square) / (1 + square)
        for axis, near, far in zip((x, y), (across, down), away, strict=True):
            axis += rate * (np.bincount(ends, pull * near, size) + (push * far).clip(-4, 4).sum(0))
    return np.column_stack([x, y])
