"""How far apart a section's spots lie."""

import numpy as np
from scipy.spatial import KDTree

SAMPLE = 2000
MAX_POINTS = 1_000_000  # of more, those of a strip across the section are measured


def measure_pitch(xy: np.ndarray, *, neighbor: int = 1) -> float:
    """The median distance to the nearest other spot, or to a further `neighbor`, in the unit of `xy`; else 1."""
    if len(xy) > MAX_POINTS:
        strip = np.abs(xy[:, 1] - np.median(xy[:: len(xy) // SAMPLE, 1]))
        xy = xy[strip <= np.quantile(strip[:: len(xy) // SAMPLE], MAX_POINTS / len(xy))]
    tree = KDTree(xy, balanced_tree=False, compact_nodes=False)
    gaps = tree.query(xy[:: len(xy) // SAMPLE + 1], k=[neighbor + 1])[0]
    gaps = gaps[np.isfinite(gaps) & (gaps > 0)]
    return float(np.median(gaps)) if len(gaps) else 1.0
