"""A facility's own normal samples as a reference: the assay's bias and noise, gene by gene."""

from dataclasses import replace

import numpy as np
import pandas as pd

from scoiget.preprocess.neighbors import principal_axes
from scoiget.reference.covariates import Covariates, take_logs

MAX_PROGRAMS = 4
LEVEL, VARIANCE, PROGRAM = "log_expression", "variance", "program"


def describe_normals(pooled: np.ndarray) -> pd.DataFrame:
    """From genes x regions of counts: each gene's level, how the regions vary together, and the variance left."""
    level, _, counting = take_logs(pooled.sum(1))
    depths = pooled.sum(0) / pooled.sum()
    # Shrunk toward the whole, so that a small region's counting noise makes no program.
    expected = np.outer(pooled.sum(1) + 1, depths)
    change = np.log((pooled + 10) / (expected + 10)) * np.sqrt(depths)
    axes = principal_axes(change, min(MAX_PROGRAMS, pooled.shape[1] // 2))
    programs = change @ axes
    table = pd.DataFrame({LEVEL: level, VARIANCE: counting + ((change - programs @ axes.T) ** 2).sum(1)})
    return table.assign(**{f"{PROGRAM}{number}": column for number, column in enumerate(programs.T, 1)})


def add_normals(covariates: Covariates, normals: pd.DataFrame) -> Covariates:
    """Let the reference explain expression beside the atlas. `normals` has a row for each gene, NaN where it lacks it.

    Only its genes are then compared with the baseline, since the assay's bias at the others is unknown.
    """
    known = normals[LEVEL].notna().to_numpy()
    terms = normals.drop(columns=VARIANCE)
    terms = ((terms - terms.mean()) / (terms.std() + 1e-9)).fillna(0).to_numpy(np.float32)
    return replace(
        covariates,
        values=np.hstack([covariates.values, terms]),
        in_atlas=known,
        tumor_variance=covariates.tumor_variance + normals[VARIANCE].fillna(0).to_numpy(),
    )
