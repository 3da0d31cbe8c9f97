"""Learn from real tumors how each gene follows its dosage, how noisy it is, and the programs that the atlas lacks.

    fit_genes.py COHORT.h5ad [COHORT.h5ad ...] [--out FILE]

A cohort has counts in X, obs["case"] (rows of one case are summed), var["gene_ids"], and each case's DNA log2 ratio in
the columns of varm["dna_log2"], unless it is normal tissue. docs/credits.md names the cohorts of the shipped file.
The model of one tumor is

    log counts = covariates x effects + programs x loadings + amplitude x response x log DNA ratio + noise

The amplitude is the tumor's own, since its DNA and RNA come from different cuts.
"""

import argparse
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scipy.sparse as sp

from scoiget.genome.atlas import load_atlas
from scoiget.genome.genes import load_genes
from scoiget.preprocess.bins import pooling_matrix
from scoiget.reference.covariates import describe_genes, take_logs
from scoiget.reference.learned import DATA, GeneParameters

N_PROGRAMS = 64
RESPONSE_VARIANCE = 0.03  # of a gene's response about what its covariates predict
VARIANCE_FLOOR = 0.05
ASSUMED_READS = 4e6
ROUNDS = 4


def read_cohort(path: Path, gene_ids: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """Genes x cases: counts (NaN where not assayed), and the natural log of the DNA over its median."""
    cohort = anndata.read_h5ad(path)
    codes, cases = pd.factorize(cohort.obs["case"].astype(str))
    ids = cohort.var["gene_ids"].to_numpy()
    counts = pd.DataFrame((pooling_matrix(codes) @ sp.csr_matrix(cohort.X)).toarray().T, ids).groupby(level=0).sum()
    if (counts % 1).any(axis=None):  # FPKM and the like
        counts *= ASSUMED_READS / counts.sum()
    dna = cohort.varm.get("dna_log2", pd.DataFrame(0.0, ids, cases)).set_axis(ids)[cases].groupby(level=0).mean()
    dna = (dna - dna.median()).clip(-1.5, 2.5) * np.log(2)
    return counts.reindex(gene_ids).to_numpy(float), dna.reindex(gene_ids).fillna(0).to_numpy(float)


def regress(terms: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The fitted values of a weighted regression."""
    weighted = terms * weights[:, None]
    return terms @ np.linalg.solve(weighted.T @ terms + 1e-3 * np.eye(terms.shape[1]), weighted.T @ values)


def fit(cohorts: list[tuple[np.ndarray, np.ndarray]], covariates: np.ndarray, trusted: np.ndarray) -> GeneParameters:
    """Alternate between the programs, the responses and the variances. Only `trusted` genes shape the programs."""
    counts, dna = (np.hstack(part) for part in zip(*cohorts, strict=True))
    cohort = np.repeat(np.arange(len(cohorts)), [own.shape[1] for own, _ in cohorts])
    seen = ~np.isnan(counts)
    level, follows, counting = take_logs(np.nan_to_num(counts))
    dna *= follows * seen
    root = np.bincount(cohort)[cohort] ** -0.25  # A large cohort counts for more, but not in proportion.
    variance, response, amplitude = np.full(len(level), 0.1), np.ones(len(level)), np.ones(len(cohort))
    residual, explained = np.zeros((2, *level.shape))
    for _ in range(ROUNDS):
        weights = seen / (VARIANCE_FLOOR + variance[:, None] + counting)
        flat = level - response[:, None] * amplitude * dna
        for code in range(len(cohorts)):
            own = cohort == code
            residual[:, own] = flat[:, own] - regress(covariates, flat[:, own], trusted * weights[:, own].mean(1))
        filled = np.where(seen, residual, explained) * root
        scaled = (filled / np.sqrt(VARIANCE_FLOOR + variance)[:, None])[trusted]
        loadings = np.linalg.eigh(scaled.T @ scaled)[1][:, : -N_PROGRAMS - 1 : -1]
        programs = filled @ loadings
        explained = programs @ loadings.T / root
        left = (residual - explained) * seen
        # A tumor helped to fit the programs, so its residuals are too small by its leverage.
        freedom = (seen * (1 - (loadings**2).sum(1))).sum(1)
        variance = ((left**2).sum(1) + 2 * np.median(variance)) / (freedom + 2) + (explained**2).mean(1) / 5

        signal = response[:, None] * (dna - dna.mean(0))
        pull = (weights * signal * residual)[trusted].sum(0) / ((weights * signal**2)[trusted].sum(0) + 100)
        amplitude = (amplitude + pull).clip(0.3, 2)
        dosage = amplitude * dna * root
        dosage = (dosage - dosage @ loadings @ loadings.T) / root
        precision = (weights * dosage**2).sum(1) + 1e-9
        own = response + (weights * dosage * left).sum(1) / precision
        terms = np.column_stack([covariates[:, :20], np.log(variance)])
        usual = regress(terms, own, 1 / (1 / precision + RESPONSE_VARIANCE))
        response = ((precision * own + usual / RESPONSE_VARIANCE) / (precision + 1 / RESPONSE_VARIANCE)).clip(0.2, 2)
        response /= np.average(response, weights=weights.mean(1) * follows.mean(1) ** 2)
    variance[~seen.any(1)] = np.quantile(variance, 0.95)
    return GeneParameters(programs, variance, response)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cohorts", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, default=DATA / "genes.npz")
    args = parser.parse_args()
    atlas_ids = pd.Index(load_atlas().gene_ids)
    genes = load_genes("GRCh38")
    genes = genes[genes.index.isin(atlas_ids)]
    nothing = GeneParameters(np.zeros((len(atlas_ids), 0)), np.ones(len(atlas_ids)), np.ones(len(atlas_ids)))
    covariates = np.column_stack([np.ones(len(genes)), describe_genes(genes.set_index("symbol"), nothing).values])
    trusted = ~(genes["masked"] | (genes["chromosome"] == "chrX")).to_numpy()
    learned = fit([read_cohort(path, genes.index) for path in args.cohorts], covariates, trusted)

    row = genes.index.get_indexer(atlas_ids)
    programs = learned.programs[row] * (row >= 0)[:, None]
    step_sizes = np.quantile(np.abs(programs), 0.999, axis=0) / 63
    np.savez_compressed(
        args.out,
        program_steps=(programs / step_sizes).round().clip(-127, 127).astype(np.int8),
        step_sizes=step_sizes,
        variance=learned.variance[row].astype(np.float16),
        response=learned.response[row].astype(np.float16),
    )


if __name__ == "__main__":
    main()
