"""Matches a matrix's features to genes: by Ensembl ID, then by symbol, then by previous symbol."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from scoiget.genome.cytobands import find_arms
from scoiget.genome.genes import DATA, SPECIES, load_genes, recognize_genome
from scoiget.genome.mask import mask_genes

ENSEMBL_ID = r"(?P<id>ENS[A-Z]{0,4}G\d{11})"  # found anywhere in a name, so prefixes and versions don't matter
ID_PREFIX = {"human": "ENSG", "mouse": "ENSMUSG"}
# A reference of two genomes pads their names to one length: GRCh38_TP53 and mm10___Trp53. Seurat turns the
# underscores into hyphens, and R's tables turn those into dots.
GENOME_PREFIX = re.compile(r"(?i)((?:GRCh3[78]|hg19|hg38|GRCm3[89]|mm10|mm39)(?:[^_]*(?=_)|[-.]20\d\d[-.]A)?)[-._]+")
MIN_SPECIES_SHARE = 0.05  # of the features; fewer are transgenes or strays
MIN_HUMAN_SHARE = 0.01  # of the counts, in a reference of two genomes: in a xenograft the tumor is the human part
BUILD_MARGIN = 0.01  # GRCh37 is chosen over GRCh38 only if it matches this much more of the features
CASE_WEIGHT = 0.05  # letter case (TP53, Trp53) decides the species only where the names themselves don't
SAME_PLACE_BP = 20_000  # a gene's start moves less between releases, and more between assemblies
LAST_GRCM38_ID = "ENSMUSG00000119000"  # Ensembl numbers genes as it adds them, and left that build below this
CUSTOM = "custom"


@dataclass(frozen=True)
class Annotation:
    """A gene table with the columns of `load_genes`, and what it describes."""

    genes: pd.DataFrame
    genome: str
    species: str  # human, mouse or other


def load_annotation(genome: str) -> Annotation:
    return Annotation(load_genes(genome), genome, SPECIES[genome])


def find_genes(names: Sequence[str], genome: str) -> np.ndarray:
    """Return the row of `load_genes(genome)` for each ID, symbol or previous symbol, or -1."""
    features = parse_features(pd.DataFrame({"id": names, "name": names, "genome": ""}, dtype=object))
    return match_features(features, load_annotation(genome))


def parse_features(features: pd.DataFrame) -> pd.DataFrame:
    """Take genome prefixes off `id` and `name`, and add `ensembl` and `species` ("" where the file doesn't say)."""
    ids, names, labels = (features[column].tolist() for column in ("id", "name", "genome"))
    for row, (name, label) in enumerate(zip(names, labels, strict=True)):
        if match := GENOME_PREFIX.match(name) or ("_" in name and re.match(f"({re.escape(label)})_+", name)):
            names[row], ids[row], labels[row] = name[match.end() :], ids[row].removeprefix(match[0]), match[1]
    both = pa.array([f"{gene_id} {name}".upper() for gene_id, name in zip(ids, names, strict=True)], pa.string())
    ensembl = pc.struct_field(pc.extract_regex(both, ENSEMBL_ID), "id").fill_null("").to_pylist()
    by_prefix = {"": "", **{prefix: species for species, prefix in ID_PREFIX.items()}}
    by_label = {label: SPECIES.get(recognize_genome(label) or "", "") for label in set(labels)}
    species = [
        by_prefix.get(gene[:-11], "other") or by_label[label] for gene, label in zip(ensembl, labels, strict=True)
    ]
    columns = {"id": ids, "name": names, "genome": labels, "ensembl": ensembl, "species": species}
    return pd.DataFrame(columns, dtype=object)


def tell_species(features: pd.DataFrame) -> pd.DataFrame:
    """Fill in the `species` of parsed features that mix human and mouse symbols, which differ only in letter case."""
    names, unknown = features["name"], features["species"] == ""
    upper = names.str.fullmatch(r"[^a-z]*|C\w+orf\d+.*")
    if not (unknown & upper).any() or not (unknown & ~upper).any():
        return features
    in_human, in_mouse = (names.isin(load_genes(genome)["symbol"]) for genome in ("GRCh38", "GRCm38"))
    sure = pd.Series(np.select([in_human & ~in_mouse, in_mouse & ~in_human], ["human", "mouse"], ""), names.index)
    sure = sure.mask(~unknown, features["species"])
    shares = {species: (sure == species).mean() for species in ID_PREFIX}
    if min(shares.values()) < MIN_SPECIES_SHARE:
        # A few genes in the other's case are misspelled, unless the gene is listed in its own case too.
        twice = names.str.upper().duplicated(keep=False)
        strays = unknown & twice & (sure == min(shares, key=shares.__getitem__))
        return features.assign(species=features["species"].mask(strays, "other"))
    # C3 and F2 are spelled alike in both. A reference lists one genome after the other, so their neighbors tell.
    before, after = sure.mask(sure == "").ffill().bfill(), sure.mask(sure == "").bfill().ffill()
    by_case = pd.Series(np.where(upper, "human", "mouse"), names.index)
    by_case = by_case.mask(upper & in_mouse, before.where(before == after, "other"))
    return features.assign(species=sure.mask(sure == "", by_case))


def match_features(features: pd.DataFrame, annotation: Annotation) -> np.ndarray:
    """Return each parsed feature's row in the annotation, or -1. Another species' gene never matches by its symbol."""
    genes = annotation.genes
    rows = genes.index.get_indexer(features["ensembl"].where(features["ensembl"] != "", features["id"]))
    open_rows = np.flatnonzero((rows < 0) & features["species"].isin(["", annotation.species]).to_numpy())
    if not len(open_rows):
        return rows
    names = [name.strip().upper() for name in features["name"].to_numpy()[open_rows]]
    dashed = [name.replace(".", "-") for name in names]  # R writes HLA.A for HLA-A
    known = _look_up_names([*names, *dashed], annotation)
    rows[open_rows] = [known.get(name, known.get(other, -1)) for name, other in zip(names, dashed, strict=True)]
    return rows


def _look_up_names(names: list[str], annotation: Annotation) -> dict[str, int]:
    genes, known = annotation.genes, {}
    if annotation.species in ID_PREFIX:
        table = pq.ParquetFile(DATA / f"names_{annotation.species}.parquet").read()
        table = table.filter(pc.is_in(table["name"], pa.array(names)))[::-1]  # so that the best claim is the last
        rows = genes.index.get_indexer(table["gene_id"].to_numpy())
        known = {name: row for name, row in zip(table["name"].to_pylist(), rows, strict=True) if row >= 0}
    if annotation.genome not in SPECIES or genes is not load_genes(annotation.genome):
        known |= {symbol.upper(): row for row, symbol in enumerate(genes["symbol"])}
    return known


def choose_species(features: pd.DataFrame, totals: np.ndarray) -> str:
    """Choose between the human and mouse parts of a reference of two genomes, given each feature's counts."""
    human, mouse = (totals[(features["species"] == species).to_numpy()].sum() for species in ID_PREFIX)
    return "human" if human >= MIN_HUMAN_SHARE * (human + mouse) else "mouse"


def detect_genome(features: pd.DataFrame) -> str:
    """Name the bundled genome that fits parsed features best."""
    stated = {recognize_genome(label) for label in features["genome"].unique()} - {None}
    if len(stated) == 1:
        return str(stated.pop())

    def score(genome: str) -> float:
        rows = match_features(features, load_annotation(genome))
        symbols = load_genes(genome)["symbol"].to_numpy()[rows]
        return np.mean((rows >= 0) * (1 + CASE_WEIGHT * (symbols == features["name"].to_numpy())))

    said = features["species"].value_counts(normalize=True)
    if said.get("mouse", 0) > 0.5:
        return "GRCm39" if features["ensembl"][features["species"] == "mouse"].max() > LAST_GRCM38_ID else "GRCm38"
    human = score("GRCh38")
    if said.get("human", 0) <= 0.5 and score("GRCm38") > human:
        return "GRCm38"
    return "GRCh37" if human < 1 + CASE_WEIGHT / 2 and score("GRCh37") > human + BUILD_MARGIN else "GRCh38"


def annotate_genes(genes: pd.DataFrame, *, genome: str | None = None) -> Annotation:
    """Complete a user's gene table: recognize its species and assembly, and add orthologs, arms and the mask."""
    features = parse_features(pd.DataFrame({"id": genes.index, "name": genes["symbol"].to_numpy(), "genome": ""}))
    species = SPECIES[detect_genome(features)]
    human_id, assembly, confirmed = np.full(len(genes), "", object), CUSTOM, False
    for name in (name for name in SPECIES if SPECIES[name] == species):
        rows = match_features(features, load_annotation(name))
        ours, theirs = genes[rows >= 0], load_genes(name).iloc[rows[rows >= 0]]
        together = ours["chromosome"].to_numpy() == theirs["chromosome"].to_numpy()
        # Mammals share symbols but not chromosomes.
        if (features["species"] == species).mean() > 0.5 or together.sum() > 0.8 * max(len(ours), len(genes) / 4):
            confirmed, human_id[rows >= 0] = True, theirs["human_id"].to_numpy()
            near = together & (np.abs(ours["start"].to_numpy() - theirs["start"].to_numpy()) < SAME_PLACE_BP)
            if near.sum() > 0.8 * len(ours):
                assembly = name
                break
    species = species if confirmed else "other"
    arms = find_arms(genes["chromosome"], genes["start"], genome="GRCm38" if species == "mouse" else assembly)
    genes = genes.assign(human_id=human_id, arm=arms)
    named = genome if assembly == CUSTOM and genome and not recognize_genome(genome) else assembly
    return Annotation(genes.assign(masked=mask_genes(genes)), named, species)
