"""How far apart a section's spots lie."""

import numpy as np
from scipy.spatial import KDTree

SAMPLE = 2000


def measure_pitch(xy: np.ndarray, *, neighbor: int = 1) -> float:
    """The median distance to the nearest other spot, or to a further `neighbor`, in the unit of `xy`; else 1."""
    tree = KDTree(xy, balanced_tree=False, compact_nodes=False)
    gaps = tree.query(xy[:: len(xy) // SAMPLE + 1], k=[neighbor + 1])[0]
    gaps = gaps[np.isfinite(gaps) & (gaps > 0)]
    return float(np.median(gaps)) if len(gaps) else 1.0
