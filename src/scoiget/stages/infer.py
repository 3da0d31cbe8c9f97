"""The infer stage: fit the model of tumors, clones and copies to the counts."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy.sparse as sp
from anndata import AnnData
from threadpoolctl import threadpool_limits

from scoiget import options
from scoiget.calling.findings import Findings, sum_up
from scoiget.errors import InputError
from scoiget.evidence.alleles import gather_alleles
from scoiget.evidence.tissue import Tissue
from scoiget.io.output import PathLike
from scoiget.model.graph import Graph
from scoiget.model.readings import Estimate, Readings, average_neighbors
from scoiget.model.tumors import fit_tumors
from scoiget.preprocess.alleles import load_alleles
from scoiget.preprocess.bins import make_bins, pooling_matrix
from scoiget.preprocess.expression import expression_pcs, harmonize
from scoiget.preprocess.pieces import find_pieces
from scoiget.preprocess.qc import sum_rows
from scoiget.preprocess.tiles import make_tiles
from scoiget.reference.covariates import describe_genes
from scoiget.reference.learned import load_gene_parameters
from scoiget.result import Result, clear_calls, record_stage, require_stage
from scoiget.stages.normals import use_reference
from scoiget.threads import load_ahead

if TYPE_CHECKING:
    from scoiget.model.network import Network

logger = logging.getLogger(__name__)

NETWORK = "scoiget.model.denoise"
MIN_GENE_SPOTS = 5
MIN_GENE_SHARE = 2e-6  # Rarer genes would fill bins and add nothing to them.
# Below these there is nothing to measure the noise on.
MIN_SPOTS, MIN_GENES, MIN_TOTAL_COUNTS = 20, 1000, 50_000


def infer(
    adata: AnnData,
    *,
    reference: PathLike | None = None,
    ploidy: float | None = None,
    genes_per_bin: int = options.GENES_PER_BIN.default,
    epochs: int = options.EPOCHS.default,
    smoother: str = options.SMOOTHER.default,
    device: str = options.DEVICE.default,
    seed: int = options.SEED.default,
) -> AnnData:
    """Fit every spot, or tiles of shallow bins, and leave in the data what `call` needs."""
    started = time.perf_counter()
    parameters = {"genes_per_bin": genes_per_bin, "epochs": epochs, "smoother": smoother, "device": device}
    options.check_options(**parameters, ploidy=ploidy, seed=seed)
    require_stage(adata, "integrate")
    if device == "cuda":
        import_module(NETWORK).choose_device(device)  # refuses now if there is none

    if smoother == "network":
        load_ahead("torch")
    clear_calls(adata)
    tile, piece = _cut_tissue(adata)
    counts = adata.X if tile.max() + 1 == len(tile) else pooling_matrix(tile, dtype=adata.X.dtype) @ adata.X
    genes = _choose_genes(adata, counts)
    shortage, counts = _describe_shortage(counts, genes, genes_per_bin), counts[:, genes]
    if shortage:
        Result(adata).fitted = {"shortage": shortage}
    else:
        with threadpool_limits(1, "blas"):  # The products are too small to gain from its threads.
            tissue = _describe_tissue(adata, counts, genes, piece, genes_per_bin, seed)
            if reference:
                tissue = use_reference(adata, tissue, adata.var["gene_id"].iloc[genes], reference)
            findings = _fit(tissue, _count_genes(adata, genes, tissue), ploidy, smoother, device, epochs, seed)
        Result(adata).fitted = {"genes": genes, "findings": vars(findings)}
    record_stage(adata, "infer", started, **parameters, reference=reference, ploidy=ploidy, seed=seed)
    return adata


def _fit(
    tissue: Tissue, genes_in_bin: np.ndarray, ploidy: float | None, smoother: str, device: str, epochs: int, seed: int
) -> Findings:
    if smoother == "neighbors":
        fits = fit_tumors(tissue, ploidy=ploidy, smooth=average_neighbors)
        return sum_up(tissue, fits, genes_in_bin, lambda halves, graph: average_neighbors)

    @cache
    def load() -> Network:
        undo.enter_context(import_module(NETWORK).one_thread_each())
        return import_module("scoiget.model.network").load_network(import_module(NETWORK).choose_device(device))

    def adapt(halves: list[Readings], graph: Graph) -> Callable[[Readings, Graph], Estimate]:
        return import_module(NETWORK).adapt(load(), halves, graph, epochs=epochs, seed=seed).estimate

    try:
        with ExitStack() as undo:
            fits = fit_tumors(tissue, ploidy=ploidy, smooth=lambda readings, graph: load().estimate(readings, graph))
            return sum_up(tissue, fits, genes_in_bin, adapt)
    except import_module("torch").OutOfMemoryError as error:
        if device != "auto":
            raise InputError("The GPU ran out of memory. Use --device auto or cpu.") from error
        logger.info("The GPU ran out of memory, so the network runs on the CPU")
        return _fit(tissue, genes_in_bin, ploidy, smoother, "cpu", epochs, seed)


def _average(tile: np.ndarray, values: np.ndarray) -> np.ndarray:
    """From spots to tiles."""
    if values.ndim > 1:
        return np.column_stack([_average(tile, column) for column in values.T])
    return np.bincount(tile, values) / np.bincount(tile)


def _cut_tissue(adata: AnnData) -> tuple[np.ndarray, np.ndarray]:
    """Give each spot its `tile` and `piece` in `obs`. Returns the spots' tiles, and the tiles' pieces."""
    section, xy = adata.obs["sample"].cat.codes.to_numpy(), adata.obsm.get("spatial")
    tile = np.arange(adata.n_obs, dtype=np.int32)
    if xy is not None:
        tile = make_tiles(xy, adata.obs["total_counts"].to_numpy(), section)
    piece = find_pieces(None if xy is None else _average(tile, xy), _average(tile, section).round().astype(int))
    adata.obs["tile"] = tile
    adata.obs["piece"] = pd.Categorical.from_codes(piece[tile], [str(code + 1) for code in range(piece.max() + 1)])
    return tile, piece


def _choose_genes(adata: AnnData, counts: sp.csr_matrix) -> np.ndarray:
    """The columns that are expressed, unmasked, on every section's panel, and on a chromosome with enough others."""
    totals, present = sum_rows(counts.T), np.zeros(counts.shape[1], np.int32)
    np.add.at(present, counts.indices, np.int32(1))  # `getnnz` would first copy them to 64 bits
    usable = (present >= MIN_GENE_SPOTS) & (totals >= MIN_GENE_SHARE * totals.sum())
    usable &= ~adata.var["masked"].to_numpy() & adata.varm["on_panel"].all(1)
    chromosome = adata.var["chromosome"].cat.codes.to_numpy()
    return np.flatnonzero(usable & (np.bincount(chromosome, usable)[chromosome] >= options.GENES_PER_BIN.default))


def _count_genes(adata: AnnData, genes: np.ndarray, tissue: Tissue) -> np.ndarray:
    """The genes that each bin spans, assessed or not."""
    spanned = np.cumsum(~adata.var["masked"].to_numpy() & (adata.var["human_id"] != "").to_numpy())[genes]
    return tissue.bins.add_genes(np.diff(spanned, prepend=0).clip(0.2, 10))


def _describe_shortage(counts: sp.csr_matrix, genes: np.ndarray, genes_per_bin: int) -> str:
    needs = [
        (counts.data.sum(), MIN_TOTAL_COUNTS, "counts"),
        (counts.shape[0], MIN_SPOTS, "spots or tiles"),
        (len(genes), MIN_GENES * max(1, genes_per_bin / options.GENES_PER_BIN.default), "usable genes"),
    ]
    short = (f"There are {found:,} {what}, and at least {least:,.0f} are needed." for found, least, what in needs)
    return next((text for text, (found, least, _) in zip(short, needs, strict=True) if found < least), "")


def _describe_tissue(
    adata: AnnData, counts: sp.csr_matrix, genes: np.ndarray, piece: np.ndarray, genes_per_bin: int, seed: int
) -> Tissue:
    obs, sections = adata.obs, Result(adata).sections
    tile, codes = obs["tile"].to_numpy(), obs["sample"].cat.codes.to_numpy()
    section = _average(tile, codes).round().astype(int)
    if len(section) < adata.n_obs:
        logger.info("Pooled %s bins or cells into %s tiles", f"{adata.n_obs:,}", f"{len(section):,}")
    if len(section) == adata.n_obs and "X_harmony" in adata.obsm:
        expression = adata.obsm["X_harmony"]
    else:
        expression = harmonize(expression_pcs(counts), section, seed=seed)
    off_tissue = sections.reindex(columns=["off_tissue_counts"]).to_numpy(float)[section, 0]
    covariates = describe_genes(adata.var.iloc[genes], load_gene_parameters())
    tissue = Tissue(
        counts=counts,
        covariates=covariates,
        bins=make_bins(adata.var.iloc[genes], genes_per_bin, covariates.relatives),
        probe_panel=bool(sections["probe_panel"].any()),
        section=section,
        piece=piece,
        xy=_average(tile, adata.obsm["spatial"]) if "spatial" in adata.obsm else None,
        expression=expression,
        declared=_average(tile, obs["is_reference"].to_numpy(float)) > 0.5,
        ambient=off_tissue / _average(tile, obs["total_counts"].to_numpy()),
    )
    if sites := load_alleles(adata):
        gene = pd.Index(adata.var["gene_id"].iloc[genes]).get_indexer(sites.sites["gene_id"])
        tissue = replace(tissue, alleles=gather_alleles(sites, tile, gene, tissue.bins.of_genes(len(genes))))
    return tissue
