"""The infer stage: a diploid baseline, then each spot's copy number from the network and the HMM."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from importlib import import_module

import numpy as np
import scipy.sparse as sp
from anndata import AnnData

from scoiget import options
from scoiget.baseline.evidence import Evidence, gather_evidence
from scoiget.baseline.mixture import relate_to_diploid
from scoiget.baseline.trunk import find_trunk
from scoiget.preprocess.bins import PARTS, add_parts, coarsen, pooling_matrix
from scoiget.preprocess.expression import expression_pcs, harmonize
from scoiget.preprocess.tiles import make_tiles
from scoiget.result import record_stage, require_stage
from scoiget.threads import count_threads

logger = logging.getLogger(__name__)

NETWORK = "scoiget.model.denoise"
MIN_GENE_SPOTS = 5
MIN_GENE_SHARE = 2e-6  # Rarer genes would fill bins and add nothing to them.
MIN_CHROMOSOME_GENES = 25
# Below these there is nothing to measure the noise on.
MIN_SPOTS, MIN_GENES, MIN_TOTAL_COUNTS = 20, 1000, 50_000


def infer(
    adata: AnnData,
    *,
    ploidy: float | None = None,
    genes_per_bin: int = options.GENES_PER_BIN.default,
    epochs: int = options.EPOCHS.default,
    smoother: str = options.SMOOTHER.default,
    device: str = options.DEVICE.default,
    seed: int = options.SEED.default,
) -> AnnData:
    """Estimate copy number in every spot, or in tiles of shallow bins. `uns["inferred"]` holds what `call` needs."""
    started = time.perf_counter()
    parameters = {"genes_per_bin": genes_per_bin, "epochs": epochs, "smoother": smoother, "device": device}
    options.check_options(**parameters, ploidy=ploidy, seed=seed)
    require_stage(adata, "integrate")
    if device == "cuda":
        import_module(NETWORK).choose_device(device)  # refuses now if there is none

    section = adata.obs["sample"].cat.codes.to_numpy()
    tile = np.arange(adata.n_obs, dtype=np.int32)
    if "spatial" in adata.obsm:
        tile = make_tiles(adata.obsm["spatial"], adata.obs["total_counts"].to_numpy(), section)
    adata.obs["tile"] = tile
    counts = adata.X if tile.max() + 1 == len(tile) else pooling_matrix(tile, dtype=adata.X.dtype) @ adata.X
    genes = _choose_genes(adata, counts, genes_per_bin)
    adata.uns.pop("tiles", None)
    if shortage := _describe_shortage(counts, genes, genes_per_bin):
        adata.uns["inferred"] = {"shortage": shortage}
    else:
        with ThreadPoolExecutor(1) as spare:
            if count_threads() > 1:  # torch takes as long to load as the baseline to fit, and one needs no other.
                spare.submit(import_module, NETWORK)
            evidence = _gather(adata, counts[:, genes], genes, genes_per_bin, seed)
            trunk = find_trunk(evidence)
        from scoiget.model.denoise import choose_device, denoise

        weights = evidence.spot.weights
        estimate = denoise(
            coarsen(relate_to_diploid(evidence, trunk), weights) - 1,
            evidence.spot.depth,
            add_parts(weights) / PARTS,
            evidence.bins.chromosome[::PARTS],
            evidence.nearest,
            use_network=smoother == "network",
            epochs=epochs,
            seed=seed,
            device=choose_device(device),
        )
        adata.uns["tiles"] = {"latent": estimate.features, "expression": evidence.expression}
        stored = {"evidence": asdict(evidence), "trunk": asdict(trunk)}
        adata.uns["inferred"] = {"genes": genes, "levels": estimate.levels, **stored}
    record_stage(adata, "infer", started, **parameters, ploidy=ploidy, seed=seed)
    return adata


def _choose_genes(adata: AnnData, counts: sp.csr_matrix, genes_per_bin: int) -> np.ndarray:
    """The columns that are expressed, unmasked, on every section's panel, and on a chromosome with enough others."""
    totals = np.ones(counts.shape[0], np.int64) @ counts
    usable = (counts.getnnz(0) >= MIN_GENE_SPOTS) & (totals >= MIN_GENE_SHARE * totals.sum())
    usable &= ~adata.var["masked"].to_numpy() & adata.varm["on_panel"].all(1)
    chromosome = adata.var["chromosome"].cat.codes.to_numpy()
    return np.flatnonzero(usable & (np.bincount(chromosome, usable)[chromosome] >= MIN_CHROMOSOME_GENES))


def _describe_shortage(counts: sp.csr_matrix, genes: np.ndarray, genes_per_bin: int) -> str:
    needs = [
        (counts.data.sum(), MIN_TOTAL_COUNTS, "counts"),
        (counts.shape[0], MIN_SPOTS, "spots or tiles"),
        (len(genes), MIN_GENES * max(1, genes_per_bin / options.GENES_PER_BIN.default), "usable genes"),
    ]
    short = (f"There are {found:,} {what}, and at least {least:,.0f} are needed." for found, least, what in needs)
    return next((text for text, (found, least, _) in zip(short, needs, strict=True) if found < least), "")


def _gather(adata: AnnData, counts: sp.csr_matrix, genes: np.ndarray, genes_per_bin: int, seed: int) -> Evidence:
    tile = adata.obs["tile"].to_numpy()
    size = np.bincount(tile)

    def average(values: np.ndarray) -> np.ndarray:
        return np.bincount(tile, values) / size

    section = average(adata.obs["sample"].cat.codes.to_numpy()).round().astype(int)
    if len(size) < adata.n_obs:
        logger.info("Pooled %s bins or cells into %s tiles", f"{adata.n_obs:,}", f"{len(size):,}")
    if len(size) == adata.n_obs and "X_harmony" in adata.obsm:
        expression = adata.obsm["X_harmony"]
    else:
        expression = harmonize(expression_pcs(counts), section, seed=seed)
    xy = np.column_stack([average(axis) for axis in adata.obsm["spatial"].T]) if "spatial" in adata.obsm else None
    return gather_evidence(
        counts,
        adata.var.iloc[genes],
        section=section,
        is_reference=average(adata.obs["is_reference"].to_numpy(float)) > 0.5,
        expression=expression,
        xy=xy,
        genes_per_bin=genes_per_bin,
        probe_panel=bool(adata.uns["sections"]["probe_panel"].any()),
    )
