"""Separate pieces of tissue on one slide, such as the cores of a tissue microarray."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

GAP_PITCHES = 2.5  # Tissue is separate where at least two rows of spots between are empty.
MIN_PIECE_SPOTS = 30  # Smaller crumbs belong to the nearest piece.


def find_pieces(xy: np.ndarray | None, section: np.ndarray) -> np.ndarray:
    """Number the pieces from 0, by section and then by falling size. Single cells are one piece."""
    piece = np.zeros(len(section), int)
    for code in np.unique(section):
        rows = np.flatnonzero(section == code)
        placed = xy is not None and np.isfinite(xy[rows]).all() and len(rows) >= 2 * MIN_PIECE_SPOTS
        piece[rows] = (_connect(xy[rows]) if xy is not None and placed else 0) + piece.max() + (code > section.min())
    return piece


def _connect(xy: np.ndarray) -> np.ndarray:
    distance, nearest = KDTree(xy).query(xy, 19)
    linked = distance <= GAP_PITCHES * np.median(distance[:, 4])
    edges = sp.coo_matrix((np.ones(linked.sum()), (np.nonzero(linked)[0], nearest[linked])), (len(xy),) * 2)
    labels = connected_components(edges, directed=False)[1]
    large = np.bincount(labels)[labels] >= MIN_PIECE_SPOTS
    if not large.any():
        return np.zeros(len(xy), int)
    labels = labels[large][KDTree(xy[large]).query(xy)[1]]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
