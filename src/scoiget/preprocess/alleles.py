"""Allele counts joined to a section's spots and genes, with the checks that they belong there."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from anndata import AnnData

from scoiget.errors import InputError
from scoiget.genome.genes import load_genes
from scoiget.io.alleles import read_alleles
from scoiget.io.barcodes import match_barcodes, to_barcodes
from scoiget.result import ALLELE_COUNTS, Result

BOTH_SEEN = 0.03  # A site shows both alleles if the rarer has this share of its counts: more than misreading gives.
MIN_SITES = 50  # that show both alleles
OTHER_BUILD = {"GRCh38": "GRCh37", "GRCh37": "GRCh38", "GRCm38": "GRCm39", "GRCm39": "GRCm38"}
BUILD_MARGIN = 1.1  # Under the right build, sites lie in expressed genes about half again as often.
MIN_IN_GENES = 0.4  # of the counts
MIN_AGREEMENT = 0.6  # of the correlation between a spot's two depths that counting noise allows
GENOTYPE_COUNTS, MAX_OPPOSITE = 10, 0.02  # Unrelated people are opposite homozygotes at about one common site in 15.
# Genes that are imprinted in most tissues. The model allows for unlisted ones, but these lie in clusters.
IMPRINTED = [
    "DIRAS3",
    "ZDBF2",
    "NAP1L5",
    "FAM50B",
    "PLAGL1",
    "HYMAI",
    "GRB10",
    "PEG10",
    "SGCE",
    "MEST",
    "H19",
    "IGF2",
    "KCNQ1",
    "KCNQ1OT1",
    "CDKN1C",
    "PHLDA2",
    "DLK1",
    "MEG3",
    "MEG8",
    "MKRN3",
    "MAGEL2",
    "NDN",
    "SNRPN",
    "SNURF",
    "SNHG14",
    "PWAR6",
    "IPW",
    "UBE3A",
    "ZNF597",
    "ZNF331",
    "PEG3",
    "NNAT",
    "L3MBTL1",
    "GNAS",
]


@dataclass(frozen=True)
class SiteCounts:
    """Spots x sites. `sites` is that of `AlleleCounts` with each site's `gene_id`."""

    sites: pd.DataFrame
    reference: sp.csr_matrix
    alternative: sp.csr_matrix

    @property
    def totals(self) -> np.ndarray:
        """2 x sites."""
        return np.vstack([np.asarray(counts.sum(0)) for counts in (self.reference, self.alternative)])


def store_alleles(adata: AnnData, counts: SiteCounts) -> None:
    Result(adata).sites = counts.sites
    adata.obsm.update(zip(ALLELE_COUNTS, (counts.reference, counts.alternative), strict=True))


def load_alleles(adata: AnnData) -> SiteCounts | None:
    sites = Result(adata).sites
    return None if sites is None else SiteCounts(sites, *(adata.obsm[key] for key in ALLELE_COUNTS))


def show_both(totals: np.ndarray) -> np.ndarray:
    """Flag the sites whose counts (2 x sites) are those of a heterozygote."""
    return totals.min(0) > BOTH_SEEN * totals.sum(0)


def place_alleles(path: Path, adata: AnnData, genome: str) -> SiteCounts:
    """Read the counts of a prepared section's spots, at the sites in its autosomal genes that can show copy number."""
    barcodes = to_barcodes(adata.obs["barcode"].to_numpy())
    if adata.obs["barcode"].duplicated().any():
        raise InputError(f"{path} can't be joined to sections that share barcodes. Give each as an input of its own.")
    counts = read_alleles(path)
    rows = match_barcodes(barcodes, counts.barcodes)
    if (rows < 0).all():
        found = repr(counts.barcodes[0].as_py()) if len(counts.barcodes) else "none"
        raise InputError(
            f"None of the barcodes in {path} is in the section: it has {found} where the section has "
            f"{barcodes[0].as_py()!r}. Count the alleles in this section's BAM, with its barcodes."
        )
    spots = np.flatnonzero(rows >= 0)
    pick = sp.csr_matrix((np.ones(len(spots), np.int32), (spots, rows[spots])), (len(rows), len(counts.barcodes)))
    whole = SiteCounts(counts.sites, pick @ counts.reference, pick @ counts.alternative)
    totals, genes = whole.totals, adata.var.assign(counts=np.asarray(adata.X.sum(0)).ravel())
    _check_number(path, show_both(totals))
    _check_spots(path, np.asarray((whole.reference + whole.alternative).sum(1)).ravel(), adata.obs)
    gene = find_genes(counts.sites, genes)
    _check_build(path, counts.sites, totals.sum(0), gene, genes, genome)

    usable = ~genes["masked"] & ~genes.index.str.upper().isin(IMPRINTED)
    usable &= ~genes["chromosome"].isin(["chrX", "chrY", "chrZ", "chrW"])
    kept = np.flatnonzero((gene >= 0) & usable.to_numpy()[gene] & totals.any(0))
    kept = kept[~counts.sites.iloc[kept].duplicated(["chromosome", "position"])]
    _check_number(path, show_both(totals[:, kept]))
    sites = counts.sites.iloc[kept].assign(gene_id=genes["gene_id"].to_numpy()[gene[kept]]).reset_index(drop=True)
    return SiteCounts(sites, whole.reference[:, kept], whole.alternative[:, kept])


def find_genes(sites: pd.DataFrame, genes: pd.DataFrame) -> np.ndarray:
    """For each site, the row of the gene with the most `counts` of those that span it, or -1."""
    chromosomes = pd.Index(sites["chromosome"].unique())

    def locate(table: pd.DataFrame, column: str) -> np.ndarray:
        return (chromosomes.get_indexer(table["chromosome"]).astype(np.int64) << 32) + table[column].to_numpy()

    places, gene = locate(sites, "position"), np.full(len(sites), -1)
    order = np.argsort(places)
    low = np.searchsorted(places[order], locate(genes, "start"))
    high = np.searchsorted(places[order], locate(genes, "end"), "right")
    rising = np.argsort(genes["counts"].to_numpy(), kind="stable")
    for row in rising[(high > low)[rising]]:
        gene[order[low[row] : high[row]]] = row
    return gene


def _check_number(path: Path, is_mixed: np.ndarray) -> None:
    if is_mixed.sum() < MIN_SITES:
        raise InputError(
            f"{path} has too few sites: {is_mixed.sum()} show both alleles in this section's spots and genes, and at "
            f"least {MIN_SITES} are needed. Probe panels, as for FFPE, and inbred mice have none. Leave out --alleles."
        )


def _check_spots(path: Path, depth: np.ndarray, obs: pd.DataFrame) -> None:
    """Both counts come from the same molecules, so a spot that is deep in one is deep in the other."""
    expected = obs["total_counts"].to_numpy() * depth.sum() / obs["total_counts"].sum()
    drawn = np.random.default_rng(0).poisson(expected)
    ranks = pd.DataFrame({"expected": expected, "drawn": drawn, "depth": depth}).rank().corr().fillna(0)
    possible, found = ranks.loc["expected", ["drawn", "depth"]]
    if found < MIN_AGREEMENT * possible - 3 / np.sqrt(len(depth)):
        raise InputError(
            f"{path} seems to be of another section or patient, or to lack most spots: {np.count_nonzero(depth):,} of "
            f"the {len(depth):,} spots have allele counts, and their depths hardly follow the gene counts (correlation "
            f"{found:.2f}, expected {possible:.2f}). Slides share their barcodes. Give this section's own counts."
        )


def _check_build(
    path: Path, sites: pd.DataFrame, depth: np.ndarray, gene: np.ndarray, genes: pd.DataFrame, genome: str
) -> None:
    """Reads come from expressed genes, so the build that puts the sites in those is theirs."""

    def score(rows: np.ndarray, table: pd.DataFrame) -> float:
        return float(np.log1p(depth) @ (np.log1p(table["counts"].to_numpy())[rows] * (rows >= 0)))

    if other := OTHER_BUILD.get(genome):
        moved = load_genes(other).join(genes.set_index("gene_id")["counts"], how="inner")
        if len(moved) and score(find_genes(sites, moved), moved) > BUILD_MARGIN * score(gene, genes):
            raise InputError(
                f"The sites of {path} fit the genes of {other}, but the section is on {genome}. Count the alleles with "
                f"a list of sites of the BAM's own build; if that is {other}, give --genome {other}."
            )
    if (share := np.average(gene >= 0, weights=np.log1p(depth))) < MIN_IN_GENES:
        raise InputError(
            f"Only {share:.0%} of the sites of {path} lie in the section's genes, so they seem to be of another genome "
            f"or build. Count the alleles with a list of sites of the BAM's own build."
        )


def join_alleles(inputs: Sequence[AnnData], joined: AnnData) -> None:
    """Stack the inputs' counts on the union of their sites. An input without any has rows of zeros."""
    parts, sizes = [load_alleles(one) for one in inputs], [one.n_obs for one in inputs]
    if not (given := [part for part in parts if part]):
        return
    sites = pd.concat([part.sites for part in given], ignore_index=True)
    column = sites.groupby(["chromosome", "position", "change"], observed=True, sort=False).ngroup().to_numpy()
    sites, blocks = sites.iloc[np.unique(column, return_index=True)[1]].reset_index(drop=True), []
    for part, size in zip(parts, sizes, strict=True):
        if part is None:
            blocks.append(SiteCounts(sites, *[sp.csr_matrix((size, len(sites)), dtype=np.int32)] * 2))
            continue
        own, column = np.split(column, [len(part.sites)])
        move = sp.csr_matrix((np.ones(len(own), np.int32), own, np.arange(len(own) + 1)), (len(own), len(sites)))
        blocks.append(SiteCounts(sites, part.reference @ move, part.alternative @ move))
    names = [Result(one).sections["sample"].iloc[0] for one in inputs]
    _check_patient([block.totals for block in blocks], sites["chromosome"], names)
    stacked = (sp.vstack([getattr(block, side) for block in blocks], "csr") for side in ("reference", "alternative"))
    store_alleles(joined, SiteCounts(sites, *stacked))


def _check_patient(totals: list[np.ndarray], chromosome: pd.Series, names: list[str]) -> None:
    """Two clones may have lost opposite haplotypes of some chromosomes, but not of most."""
    for (one, first), (other, second) in combinations(zip(totals, names, strict=True), 2):
        deep = np.minimum(one.sum(0), other.sum(0)) >= GENOTYPE_COUNTS
        opposite = ~show_both(one) & ~show_both(other) & (one.argmax(0) != other.argmax(0))
        shares = pd.Series(opposite[deep]).groupby(chromosome.to_numpy()[deep]).mean()
        if deep.sum() >= MIN_SITES and shares.median() > MAX_OPPOSITE:
            raise InputError(
                f"Sections {first} and {second} are of different patients: they are homozygous for opposite alleles at "
                f"{opposite[deep].mean():.0%} of {deep.sum():,} sites. Analyze them apart, or leave out the "
                "--alleles of a reference from another donor."
            )
