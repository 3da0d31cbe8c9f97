"""The evolve stage: the clones' tree, PAGA and a 2D embedding."""

import logging
import time

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scoiget import options
from scoiget.downstream.lanes import add_lanes, remove_lanes
from scoiget.downstream.neighborhood import connect_groups, embed_graph, link_neighbors, sample_points, span_groups
from scoiget.downstream.tree import EVENT_COLUMNS, NODE_COLUMNS, ROOT, Profiles, build_tree
from scoiget.preprocess.bins import pooling_matrix
from scoiget.result import Result, find_mirrored, record_stage, require_stage

logger = logging.getLogger(__name__)

MIN_POINTS = 20  # fewer have no neighborhoods to speak of


def evolve(
    adata: AnnData, *, bootstraps: int = options.BOOTSTRAPS.default, seed: int = options.SEED.default
) -> AnnData:
    """Add `uns["tree"]` (`nodes`, `events`) and, where there are enough spots, `uns["paga"]` and `uns["embedding"]`."""
    started = time.perf_counter()
    options.check_options(bootstraps=bootstraps, seed=seed)
    require_stage(adata, "call")
    result = Result(adata)
    logger.info("Building the tree of %d clone(s)", len(result.clones))
    nodes, events = pd.DataFrame(columns=NODE_COLUMNS), pd.DataFrame(columns=EVENT_COLUMNS)
    if len(result.clones):
        arrays = (result.state, result.copies, result.log2_raw, result.se, result.confidence)
        medians = result.clone_table["median_copies"].to_numpy(float)
        profiles = Profiles(result.segments, *arrays, medians)
        if result.minor_copies is not None:
            profiles = add_lanes(profiles, result.minor_copies, result.haplotype, find_mirrored(result).max(axis=1))
        tumors = list(result.clone_table["tumor"])
        nodes, events = build_tree(profiles, list(result.clones), tumors=tumors, bootstraps=bootstraps, seed=seed)
        events = events if result.minor_copies is None else remove_lanes(events)
    result.tree = {"nodes": nodes, "events": events}

    if result.latent is not None and len(result.latent) >= MIN_POINTS:
        rows = _choose_spots(adata.obs)
        rows = rows[sample_points(adata.obs["clone"].cat.codes.to_numpy()[rows], seed=seed)]
        latent = np.asarray(result.latent, dtype=float)[adata.obs["tile"].to_numpy()[rows]]
        graph = link_neighbors(latent)
        result.embedding = {"rows": rows, "xy": embed_graph(graph, latent, seed=seed)}
        result.paga = _run_paga(graph, adata.obs["clone"].iloc[rows], start=[ROOT, *result.clones])
    record_stage(adata, "evolve", started, bootstraps=bootstraps, seed=seed)
    return adata


def _choose_spots(obs: pd.DataFrame) -> np.ndarray:
    """A row to stand for each tile: the first that has the tile's most common label."""
    tile, clone, n_labels = obs["tile"].to_numpy(), obs["clone"].cat.codes.to_numpy(), len(obs["clone"].cat.categories)
    rows = np.flatnonzero(tile >= 0)
    members = pooling_matrix(tile[rows] * n_labels + clone[rows], (tile.max() + 1) * n_labels, dtype=bool)
    votes = members.getnnz(1).reshape(-1, n_labels)
    winners = (np.arange(len(votes)) * n_labels + votes.argmax(1))[votes.any(1)]
    return rows[members.indices[members.indptr[winners]]]


def _run_paga(graph: sparse.csr_matrix, labels: pd.Series, *, start: list[str]) -> dict:
    """PAGA in scanpy's layout, with a row for each category of `obs["clone"]`, and each one's `parents` by name.

    Its tree grows from the first group of `start` that has spots, and leaves out those that are unassigned.
    """
    names = labels.cat.categories
    present = labels.cat.remove_unused_categories()
    index = names.get_indexer(present.cat.categories)
    connectivity = np.zeros((len(names), len(names)))
    connectivity[np.ix_(index, index)] = connect_groups(graph, present.array)
    root = next((names.get_loc(name) for name in start if name in present.cat.categories), 0)
    assigned = names.isin(start)
    parents = span_groups(connectivity * np.outer(assigned, assigned), root=root)
    in_tree = parents[:, None] == np.arange(len(names))
    return {
        "groups": "clone",
        "connectivities": sparse.csr_matrix(connectivity),
        "connectivities_tree": sparse.csr_matrix(connectivity * in_tree),
        "parents": np.append(names.to_numpy(object), "")[parents],
    }
