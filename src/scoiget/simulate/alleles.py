"""Allele counts at one site in some of the genes, and cellsnp-lite's folder of them."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.io import mmwrite
from scipy.special import expit, logit

from scoiget.simulate.draws import keep_stable
from scoiget.simulate.evolution import Tree
from scoiget.simulate.spill import spill_rna
from scoiget.simulate.tissue import Tissue

SITE_SHARE = 0.5  # of the autosomal genes
COVERED, COVERED_SD = 0.03, 1.0  # the usual share of a gene's molecules that are read at its site, and its log's s.d.
HOMOZYGOUS_SHARE, MONOALLELIC_SHARE, EDITED_SHARE = 0.3, 0.02, 0.03
BIAS_SD = 0.3  # of the logit of a gene's alternative allele in normal cells
CORRELATION = 0.05  # between two molecules of one spot
READ_ERROR = 0.003
CHANGES = ("AG", "GA", "CT", "TC", "AC", "GT")


@dataclass(frozen=True)
class Genotype:
    """By site. `usual` is the alternative allele's share in normal cells, and `phase` is 1 where it is on the first
    haplotype, -1 where it is on the second, and 0 where it doesn't follow copy number.
    """

    gene: np.ndarray
    covered: np.ndarray
    usual: np.ndarray
    phase: np.ndarray
    change: np.ndarray


def draw_genotype(genes: pd.DataFrame, rng: np.random.Generator) -> Genotype:
    is_autosome = ~genes["chromosome"].isin(["chrX", "chrY", "chrM"]).to_numpy()
    gene = np.flatnonzero(is_autosome & (rng.random(len(genes)) < SITE_SHARE))
    shares = [HOMOZYGOUS_SHARE + MONOALLELIC_SHARE, EDITED_SHARE]
    kind, size = rng.choice(3, len(gene), p=[*shares, 1 - sum(shares)]), len(gene)
    usual = np.choose(
        kind, [rng.integers(2, size=size), rng.uniform(0.05, 0.5, size), expit(rng.normal(0, BIAS_SD, size))]
    )
    change = np.where(kind == 1, "AG", rng.choice(CHANGES, size))
    covered = rng.lognormal(np.log(COVERED), COVERED_SD, size).clip(max=0.9)
    return Genotype(
        gene, covered, usual.clip(READ_ERROR, 1 - READ_ERROR), rng.choice([-1, 1], size) * (kind == 2), change
    )


def draw_alleles(
    counts: sparse.csr_matrix,
    tissue: Tissue,
    profiles: dict[str, np.ndarray],
    first: dict[str, np.ndarray],
    genotype: Genotype,
    *,
    spill: float,
    rng: np.random.Generator,
) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """Spots x sites of the alternative allele's counts, and of both alleles'.

    `first` is each clone's share of every gene's copies that are of the first haplotype.
    """
    seen = counts[:, genotype.gene].tocoo()
    depth = keep_stable(rng).binomial(seen.data, genotype.covered[seen.col])
    spot, site, depth = seen.row[depth > 0], seen.col[depth > 0], depth[depth > 0]
    gene, shares = genotype.gene[site], tissue.shares.to_numpy()
    shares = spill_rna(shares, tissue, spill) if spill else shares
    total, own = np.zeros((2, len(spot)))
    for population, share in zip(tissue.shares, shares.T, strict=True):
        rna = share[spot] * (profiles[population].sum(0) / profiles[population].sum())[gene]
        total, own = total + rna, own + rna * (first[population][gene] if population in first else 0.5)
    lean = logit((own / total).clip(READ_ERROR, 1 - READ_ERROR))
    chance, size = expit(logit(genotype.usual[site]) + genotype.phase[site] * lean), 1 / CORRELATION - 1
    alternative = keep_stable(rng).binomial(depth, rng.beta(size * chance, size * (1 - chance)))
    ones, both = (sparse.csr_matrix((values, (spot, site)), seen.shape) for values in (alternative, depth))
    ones.eliminate_zeros()
    return ones, both


def share_haplotypes(tree: Tree, genes: pd.DataFrame) -> dict[str, np.ndarray]:
    """For each clone and gene, the first haplotype's share of the copies."""
    return {clone: tree.count_first(clone, genes) / tree.count_copies(clone, genes) for clone in tree.clones}


def write_cellsnp(
    counts: tuple[sparse.csr_matrix, sparse.csr_matrix],
    barcodes: pd.Series,
    genes: pd.DataFrame,
    genotype: Genotype,
    folder: Path,
) -> None:
    folder.mkdir()
    kept = np.flatnonzero(counts[1].getnnz(0))
    alternative, depth = (matrix[:, kept].T for matrix in counts)
    for name, matrix in {"AD": alternative, "DP": depth, "OTH": sparse.csr_matrix(depth.shape, dtype=int)}.items():
        with (folder / f"cellSNP.tag.{name}.mtx").open("wb") as stream:
            mmwrite(stream, matrix, field="integer", symmetry="general")
    genes = genes.iloc[genotype.gene[kept]]
    columns = (
        genes["chromosome"],
        genes["end"],
        genotype.change[kept],
        np.ravel(alternative.sum(1)),
        np.ravel(depth.sum(1)),
    )
    lines = ["##fileformat=VCFv4.2", "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"]
    lines += [
        f"{chromosome}\t{position}\t.\t{change[0]}\t{change[1]}\t.\tPASS\tAD={ones};DP={both};OTH=0"
        for chromosome, position, change, ones, both in zip(*columns, strict=True)
    ]
    (folder / "cellSNP.base.vcf.gz").write_bytes(gzip.compress(("\n".join(lines) + "\n").encode(), mtime=0))
    (folder / "cellSNP.samples.tsv").write_text("\n".join(barcodes) + "\n")
