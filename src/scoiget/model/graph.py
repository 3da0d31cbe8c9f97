"""Each spot's neighbors, and what they and its own transcriptome predict of it. No edge joins two sections."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from scoiget.preprocess.neighbors import averaging_matrix, find_nearest

RING, TWO_RINGS = 6, 18  # on Visium's hexagonal grid
SPOTS_PER_COMPONENT = 30  # so that a regression on expression can't learn the spots' own noise


@dataclass(frozen=True)
class Graph:
    """`nearest` is spots x neighbors, nearest first: in space, or in expression where there are no positions.

    `edges` holds for each the log distance in space and in expression, over the usual. `expression` has principal
    components.
    """

    nearest: np.ndarray
    edges: np.ndarray
    expression: np.ndarray
    depth: np.ndarray

    @cached_property
    def ring(self) -> sp.csr_matrix:
        """Averages over each spot's closest neighbors, itself left out."""
        return averaging_matrix(self.nearest[:, :RING], self.depth)

    @cached_property
    def outer_ring(self) -> sp.csr_matrix:
        return averaging_matrix(self.nearest[:, RING:], self.depth)

    def predict(self, values: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each spot's value as its expression predicts it, and as that and its neighbors do, without its own value.

        The blend is fitted here, so expression has a say where it tracks copy number, and none elsewhere.
        """
        weights = 1 / (variance + np.median(variance))

        def regress(*columns: np.ndarray) -> np.ndarray:
            terms = np.column_stack([np.ones(len(values)), *columns])
            gram = terms.T * weights @ terms
            return terms @ np.linalg.solve(gram + np.diag(1e-6 * np.diag(gram) + 1e-9), terms.T * weights @ values)

        by_expression = regress(self.expression[:, : len(values) // SPOTS_PER_COMPONENT], np.log(self.depth))
        both = np.column_stack([values, by_expression])
        return by_expression, regress(by_expression, self.ring @ both, self.outer_ring @ both)


def link_spots(xy: np.ndarray | None, expression: np.ndarray, depth: np.ndarray, section: np.ndarray) -> Graph:
    """Sections whose `xy` is missing are single cells."""
    nearest, edges = np.empty((len(depth), TWO_RINGS), int), np.empty((len(depth), TWO_RINGS, 2), np.float32)
    for code in np.unique(section):
        rows = np.flatnonzero(section == code)
        place = expression[rows] if xy is None or np.isnan(xy[rows]).any() else xy[rows]
        found = find_nearest(place, TWO_RINGS)
        nearest[rows] = rows[found]
        for column, points in enumerate((place, expression[rows])):
            distance = np.linalg.norm(points[found] - points[:, None], axis=2)
            edges[rows, :, column] = np.log((distance / (np.median(distance[:, :RING]) + 1e-9)).clip(0.2, 5))
    return Graph(nearest, edges, expression, depth)
