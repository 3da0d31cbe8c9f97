"""The bundled gene tables, which `scripts/build_tables.py` writes."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from scoiget.errors import InputError

DATA = Path(__file__).parent / "data"
HALLMARK_GMT = DATA / "hallmark.gmt"  # human symbols, as `load_genes("GRCh38")` spells them

SPECIES = {"GRCh38": "human", "GRCh37": "human", "GRCm38": "mouse", "GRCm39": "mouse"}
SPELLINGS = {
    "GRCh38": "grch38|hg38|human",
    "GRCh37": "grch37|hg19|b37|hs37",
    "GRCm39": "grcm39|mm39",
    "GRCm38": "grcm38|mm10|mouse",
}

# Numbered chromosomes (with the letter of 2A or 3L), Roman numerals, sex chromosomes and mitochondria.
MAIN_CHROMOSOME = re.compile(r"(?:chr)?(\d{1,3}[A-Z]?|[A-F]\d|[IVX]+|[YZW]|MT?)", re.IGNORECASE)
UNNUMBERED = ("X", "Y", "Z", "W", "M")


def recognize_genome(text: str) -> str | None:
    """Return the bundled genome that a name such as `hg38` or `GRCh38-2020-A` stands for."""
    return next((genome for genome, pattern in SPELLINGS.items() if re.search(pattern, text, re.IGNORECASE)), None)


def resolve_genome(name: str) -> str:
    """Return the bundled genome that the user means, or list the choices."""
    genome = recognize_genome(name)
    if genome is None:
        raise InputError(
            f"Unknown genome {name!r}. Use GRCh38 (hg38), GRCh37 (hg19), GRCm39 (mm39) or GRCm38 (mm10), or give any "
            "other with --gtf."
        )
    return genome


def name_chromosome(name: str) -> str | None:
    """Spell a chromosome as UCSC does (`1` is `chr1`, `MT` is `chrM`); scaffolds and patches give None."""
    match = MAIN_CHROMOSOME.fullmatch(name)
    return "chr" + match[1].upper().lstrip("0").replace("MT", "M") if match else None


def order_chromosomes(names: Iterable[str]) -> pd.CategoricalDtype:
    """Return the ordered categories 1, 2, ... 10, ... X, Y, M: never alphabetical."""

    def rank(name: str) -> tuple[int, int, str]:
        short = name.removeprefix("chr")
        number = re.match(r"\d+", short)
        return UNNUMBERED.index(short) if short in UNNUMBERED else -1, int(number[0]) if number else 0, short

    return pd.CategoricalDtype(sorted(set(names), key=rank), ordered=True)


def sort_genes(genes: pd.DataFrame) -> pd.DataFrame:
    """Put a table indexed by `gene_id` in genome order."""
    chromosome = genes["chromosome"].astype(object)
    genes = genes.assign(chromosome=chromosome.astype(order_chromosomes(chromosome.unique())))
    return genes.sort_values(["chromosome", "start", "end", "gene_id"])


def make_symbols_unique(genes: pd.DataFrame) -> pd.Series:
    """Append the ID to a repeated symbol, except on its first protein-coding bearer."""
    symbols = genes["symbol"]
    coding_first = (genes["biotype"] != "protein_coding").sort_values(kind="stable").index
    repeated = symbols[coding_first].duplicated()[genes.index]
    return symbols.mask(repeated, symbols + "_" + genes.index)


@cache
def load_genes(genome: str) -> pd.DataFrame:
    """Return a genome's genes in genome order, indexed by Ensembl `gene_id`. The table is shared: don't change it.

    Columns: `symbol` (current and unique), `chromosome`, `start` and `end` (1-based, closed), `biotype`, `human_id`
    (the gene's own ID or its human ortholog's, else ""), `arm` and `masked`.
    """
    return pq.ParquetFile(DATA / f"genes_{genome}.parquet").read().to_pandas(deduplicate_objects=False)


def load_drivers() -> pd.DataFrame:
    """Return well-known cancer drivers by human `gene_id`: `symbol`, and `role` (oncogene, suppressor or either)."""
    return pd.read_csv(DATA / "drivers.tsv", sep="\t", index_col="gene_id")
