"""What is known of each gene beforehand, and so explains its expression without copy number."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scoiget.genome.atlas import load_atlas
from scoiget.preprocess.bins import find_runs, running_mean
from scoiget.preprocess.neighbors import principal_axes
from scoiget.reference.learned import GeneParameters

ATLAS_COMPONENTS = 40
PSEUDOCOUNT_SHARE = 3e-6  # as the atlas's 3 nTPM
NEIGHBORHOOD_GENES, NEIGHBORHOOD_BP = 9, 500_000  # the reach of GC content, gene density and gene families
FAMILY = r"^(H[1-4](?=[-A-Z])|[A-Z]+)"  # KRT5 and KRT14 are one family, and so are a cluster's histones
LARGEST_FAMILY = 0.08  # of all genes; the zinc fingers are about half of that
STROMAL_TYPES = ["Fibroblasts", "Endothelial cells", "Smooth muscle cells", "Adipocytes", "Macrophages"]
STROMAL_TYPES += ["T-cells", "B-cells"]
EPITHELIAL_TYPES = r"glandular|keratinocytes|enterocytes|tubular|Ductal|Alveolar|Hepatocytes|Cholangio|epithelial"
STROMAL_LOG_FOLD = 2.0


@dataclass(frozen=True)
class Covariates:
    """A row for each gene. `values` has a column for each covariate, and `in_atlas` marks the genes that have them.

    `tumor_variance` and `atlas_variance` are those of log expression, between tumors and between normal tissues.
    `relatives` counts the genes of its family that lie close by, itself included: together they count as one.
    """

    values: np.ndarray
    in_atlas: np.ndarray
    tumor_variance: np.ndarray
    atlas_variance: np.ndarray
    response: np.ndarray
    relatives: np.ndarray
    is_stromal: np.ndarray


def describe_genes(genes: pd.DataFrame, learned: GeneParameters) -> Covariates:
    """Look up genes in genome order, given their symbols as the index, `human_id`, `chromosome`, `start` and `end`."""
    atlas = load_atlas()
    row = pd.Index(atlas.gene_ids).get_indexer(genes["human_id"].astype(str))
    known, profiles = row >= 0, atlas.profiles[row]
    chromosome = genes["chromosome"].cat.codes.to_numpy()

    gc = np.where(known, np.clip((atlas.gc_percent[row] - 46) / 8, -1.6, 2.4), 0)
    span = np.log((genes["end"] - genes["start"] + 1).to_numpy(float).clip(1000) / 30_000)
    technical = [
        span,
        span**2,
        np.where(known, np.log(atlas.transcript_bp[row] / 2000), 0),
        gc,
        gc**2,
        gc**3,
        running_mean(gc, known.astype(float), chromosome, NEIGHBORHOOD_GENES),
        _measure_density(chromosome, (genes["start"] + genes["end"]).to_numpy() / 2),
        known,
    ]
    centered = atlas.profiles - atlas.profiles.mean(0)
    expression = np.hstack([centered[row] @ principal_axes(centered, ATLAS_COMPONENTS), learned.programs[row]])
    values = np.column_stack([*technical, expression * known[:, None]]).astype(np.float32)
    stromal = profiles[:, np.isin(atlas.names, STROMAL_TYPES)].max(1)
    epithelial = profiles[:, pd.Series(atlas.names).str.contains(EPITHELIAL_TYPES).to_numpy()]
    return Covariates(
        values=(values - values.mean(0)) / np.maximum(values.std(0), 1e-6),
        in_atlas=known,
        tumor_variance=np.where(known, learned.variance[row], np.quantile(learned.variance, 0.9)),
        atlas_variance=np.where(known, profiles.var(1), 1.0),
        response=np.where(known, learned.response[row], 1.0),
        relatives=count_relatives(genes.index, chromosome),
        is_stromal=known & (stromal - np.quantile(epithelial, 0.9, axis=1) > STROMAL_LOG_FOLD),
    )


def take_logs(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """log(counts + pseudocount) along the first axis; how far that follows the true log; and its counting variance."""
    shifted = counts + PSEUDOCOUNT_SHARE * counts.sum(0) + 0.5
    return np.log(shifted), (counts + 0.5) / shifted, (counts + 1) / shifted**2


def count_relatives(symbols: pd.Index, chromosome: np.ndarray) -> np.ndarray:
    """For each gene, the neighbors whose symbols begin with the same letters."""
    family = pd.factorize(symbols.str.upper().str.extract(FAMILY, expand=False))[0]
    # A prefix that so many genes have, as LOC or ENSG, is a way of naming them and no family.
    family[np.bincount(family + 1)[family + 1] > max(LARGEST_FAMILY * len(family), 100)] = -1
    relatives = np.ones(len(family))
    for gap in range(1, NEIGHBORHOOD_GENES + 1):
        same = (family[gap:] == family[:-gap]) & (family[gap:] >= 0) & (chromosome[gap:] == chromosome[:-gap])
        relatives[gap:] += same
        relatives[:-gap] += same
    return relatives


def _measure_density(chromosome: np.ndarray, middle_bp: np.ndarray) -> np.ndarray:
    density = np.empty(len(chromosome))
    for run in find_runs(chromosome):
        at = np.sort(middle_bp[run])
        left, right = (np.searchsorted(at, middle_bp[run] + side * NEIGHBORHOOD_BP) for side in (-1, 1))
        density[run] = np.log(right - left)
    return density


def fit_within_arms(values: np.ndarray, weights: np.ndarray, arm: np.ndarray) -> np.ndarray:
    """Genes x covariates: `response @ result` gives the coefficients of a weighted regression.

    Each arm has its own intercept, so only differences between genes of one arm count, and the gain of a gene-dense
    chromosome can't pass for an effect of gene density.
    """
    within, weights = values.copy(), weights.astype(values.dtype)
    for run in find_runs(arm):
        within[run] -= weights[run] @ values[run] / max(weights[run].sum(), 1e-12)
    weighted = within * weights[:, None]
    gram = (weighted.T @ within).astype(float)
    return weighted @ np.linalg.inv(gram + 1e-4 * weights.sum() * np.eye(len(gram))).astype(values.dtype)
