"""The reference stage: a reusable reference from normal sections, labeled normal spots or single cells."""

import logging

import numpy as np
from anndata import AnnData

from scoiget.errors import InputError
from scoiget.evidence.tissue import count_regions
from scoiget.io.normals import Normals
from scoiget.preprocess.bins import pooling_matrix
from scoiget.preprocess.expression import expression_pcs
from scoiget.preprocess.neighbors import cluster
from scoiget.reference.normals import describe_normals
from scoiget.result import Result, require_stage
from scoiget.stages.call import call_clones
from scoiget.stages.infer import infer

logger = logging.getLogger(__name__)

MIN_COUNTS = 500_000  # With fewer, a typical gene's counting noise exceeds the atlas's error.
MAX_TUMOR_SHARE = 0.05


def build_reference(adata: AnnData) -> Normals:
    """From integrated data: of the spots declared normal, or of all where none is. Tumor among them is refused."""
    require_stage(adata, "integrate")
    declared = adata.obs["is_reference"].to_numpy()
    used = declared if declared.any() else ~declared
    counts = adata.X[used]
    if counts.sum() < MIN_COUNTS:
        raise InputError(f"The normal spots have {counts.sum():,} counts, and a reference needs {MIN_COUNTS:,}.")
    _refuse_tumor(adata, used)
    section = adata.obs["sample"].cat.codes.to_numpy()[used]
    regions = cluster(expression_pcs(counts), count_regions(len(section)))
    labels = np.unique(np.column_stack([section, regions]), axis=0, return_inverse=True)[1].ravel()
    on_panel = adata.varm["on_panel"][:, np.unique(section)].all(1)
    pooled = (pooling_matrix(labels, dtype=np.int64) @ counts).toarray()[:, on_panel].T
    result = Result(adata)
    logger.info("Built a reference of %s genes from %s spots", f"{len(pooled):,}", f"{used.sum():,}")
    return Normals(
        genes=describe_normals(pooled).set_axis(adata.var["gene_id"][on_panel].rename(None)),
        species=result.record["species"],
        probe_panel=bool(result.sections["probe_panel"].iloc[np.unique(section)].all()),
        n_spots=int(used.sum()),
    )


def _refuse_tumor(adata: AnnData, used: np.ndarray) -> None:
    """A change in the reference would be taken off every tumor that is compared with it."""
    checked = adata.copy()
    checked.obs["is_reference"] = False
    fraction = call_clones(infer(checked, smoother="neighbors")).obs["tumor_fraction"][used]
    shares = fraction.groupby(adata.obs["sample"][used], observed=True).mean()
    if shares.max() > MAX_TUMOR_SHARE:
        raise InputError(
            f"The normal spots of {shares.idxmax()} have copy-number changes, in {shares.max():.0%} of their RNA. "
            "Leave that section out, or name its clean spots with --reference-key and --reference-cat."
        )
