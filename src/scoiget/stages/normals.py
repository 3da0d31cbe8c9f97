"""Taking a reference of normal samples into a run."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from scoiget.errors import InputError
from scoiget.evidence.expression import MIN_ATLAS_GENES
from scoiget.evidence.suitability import SAME_ASSAY, USELESS, measure_error_left
from scoiget.evidence.tissue import Tissue
from scoiget.io.normals import read_normals
from scoiget.io.output import PathLike
from scoiget.reference.normals import add_normals
from scoiget.result import add_warning, get_record

logger = logging.getLogger(__name__)

MIN_COVERED = 0.5  # of the assessed genes


def use_reference(adata: AnnData, tissue: Tissue, gene_ids: pd.Series, path: PathLike) -> Tissue:
    """The tissue with the reference in its baseline, if it suits. One of the same probe panel removes its bias."""
    normals, species = read_normals(path), get_record(adata)["species"]
    if normals.species != species:
        raise InputError(f"--reference {path} is of {normals.species} samples, and the sections are of {species} ones.")
    helped = add_normals(tissue.covariates, normals.genes.reindex(gene_ids))
    if helped.in_atlas.sum() < max(MIN_ATLAS_GENES, MIN_COVERED * len(gene_ids)):
        raise InputError(
            f"--reference {path} has only {helped.in_atlas.sum():,} of the sections' {len(gene_ids):,} genes. "
            "Build it from normal samples of the same assay and genome."
        )
    counts = np.ones(tissue.counts.shape[0], np.int64) @ tissue.counts
    left = measure_error_left(counts, tissue.covariates, helped, tissue.bins)
    if left > USELESS:
        add_warning(adata, "The reference explains these sections no better than the atlas does, so it was not used.")
        return tissue
    logger.info("The reference of %s spots leaves %.0f%% of the atlas's error", f"{normals.n_spots:,}", 100 * left)
    get_record(adata)["reference_error_left"] = round(left, 3)
    same_assay = normals.probe_panel and left < SAME_ASSAY
    return replace(tissue, covariates=helped, probe_panel=tissue.probe_panel and not same_assay)
