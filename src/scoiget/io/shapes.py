"""The shapes of a SpatialData store, which hold the positions of a table that has none of its own."""

from pathlib import Path

import numpy as np
import pandas as pd


def read_shape_centers(store: Path, regions: pd.Series, instances: pd.Series) -> np.ndarray | None:
    """Return the center of each row's shape, named by its element and its index there; None if there is no file."""
    import shapely

    files = {path.parent.name: path for path in store.glob("shapes/*/shapes.parquet")}
    if not set(regions) <= set(files):
        return None
    xy = np.full((len(regions), 2), np.nan)
    for region in regions.unique():
        shapes, rows = pd.read_parquet(files[region], columns=["geometry"]), (regions == region).to_numpy()
        centers = shapely.centroid(shapely.from_wkb(shapes["geometry"].to_numpy()))
        table = pd.DataFrame(shapely.bounds(centers)[:, :2], shapes.index.astype(str))
        xy[rows] = table.reindex(instances[rows].astype(str))
    return xy
