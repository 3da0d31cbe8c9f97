"""The fields that scanpy and squidpy look for, so that their plots work on a result as it is."""

import numpy as np
from anndata import AnnData
from PIL import Image
from scipy.spatial import KDTree

from scoiget.downstream.spacing import measure_pitch
from scoiget.result import Result

MAX_SIDE_PX = 2000  # that of Space Ranger's hires image, for which their defaults are made
BLANK_SIDE_PX = 200
SPOT_DIAMETER = {"visium": 0.55}  # of the pitch; bins and cells fill theirs
NEIGHBORS = 3


def add_scverse_fields(adata: AnnData) -> None:
    """Add `uns["spatial"]` where there are positions, and `obsm["X_umap"]` where there is an embedding."""
    result = Result(adata)
    if "spatial" in adata.obsm:
        libraries, codes = {}, adata.obs["sample"].cat.codes.to_numpy()
        for number, section in enumerate(result.sections.itertuples()):
            xy = np.asarray(adata.obsm["spatial"], float)[codes == number]
            xy = xy[np.isfinite(xy).all(axis=1)]
            if len(xy):
                stain = (result.images or {}).get(str(number))
                libraries[section.sample.replace("/", "_")] = _describe_library(xy, stain, section.platform)
        result.scanpy_images = libraries
    if result.embedding is not None:
        adata.obsm["X_umap"] = _extend_embedding(result.latent, adata.obs["tile"].to_numpy(), **result.embedding)


def _describe_library(xy: np.ndarray, stain: dict | None, platform: str) -> dict:
    """Both libraries insist on an image, so a section without one gets a white one."""
    pitch = measure_pitch(xy)
    if stain is None:
        reach = np.maximum(xy.max(axis=0), 0) + pitch
        scale = BLANK_SIDE_PX / reach.max()
        image = np.full((*np.ceil(reach[::-1] * scale).astype(int), 3), 255, np.uint8)
    else:
        step = -(-max(stain["image"].shape) // MAX_SIDE_PX)
        image, scale = np.asarray(Image.fromarray(stain["image"]).reduce(step)), stain["scale"] / step
    factors = {"tissue_hires_scalef": scale, "spot_diameter_fullres": SPOT_DIAMETER.get(platform, 1) * pitch}
    return {"images": {"hires": image}, "scalefactors": factors}


def _extend_embedding(latent: np.ndarray, tile: np.ndarray, *, rows: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """A tile outside the embedded sample goes between the sampled ones that are most like it."""
    places = np.empty((len(latent), 2), np.float32)
    places[tile[rows]] = xy
    rest = np.setdiff1d(np.arange(len(latent)), tile[rows])
    places[rest] = xy[KDTree(latent[tile[rows]]).query(latent[rest], NEIGHBORS)[1]].mean(axis=1)
    return places[tile]
