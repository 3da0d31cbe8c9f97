"""Turns a matrix's features into genes with a place on the genome."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from scoiget.errors import InputError
from scoiget.genome.atlas import load_atlas
from scoiget.genome.genes import SPECIES, resolve_genome
from scoiget.genome.match import (
    Annotation,
    choose_species,
    detect_genome,
    load_annotation,
    match_features,
    parse_features,
    tell_species,
)
from scoiget.io.section import BLOCK, Section
from scoiget.preprocess.qc import sum_rows

MIN_MATCH = 0.2  # below this share of the features the genome is wrong
GOOD_MATCH = 0.7  # standard references match above 0.95
STEADY_GENES = 1000  # the atlas's genes that are high in nearly every cell type
MIN_STEADY_SHARE = 0.5
JUDGED_GENES = range(200, 9000)  # a longer list is whole enough, and a shorter one is too little data in any case


def annotate_features(
    section: Section, *, genome: str | None = None, custom: Annotation | None = None
) -> tuple[Annotation, np.ndarray, float]:
    """Return the annotation used, each feature's row in it (or -1), and the share of features that matched."""
    features = tell_species(parse_features(section.features)[section.features["usable"].to_numpy()])
    if features.empty:
        raise InputError(f"{section.path} has no Gene Expression features. Give the matrix of gene counts.")
    genome = None if custom or genome is None else resolve_genome(genome)
    species = custom.species if custom else SPECIES.get(genome or "")
    present = set(features["species"])
    if {"human", "mouse"} <= present:
        species = species or choose_species(features, sum_rows(section.counts.T)[features.index])
        section.warnings.append(
            f"{section.path.name} has human and mouse genes; only the {species} ones were used. --genome chooses."
        )
    if (len(present) > 1 and features["genome"].nunique() > 1) or {"human", "mouse"} <= present:
        species = species or min(present - {""})
        ours = features["species"].isin([species, ""] if species == "other" else [species])
        features = features[ours] if ours.any() else features

    annotation = custom or load_annotation(genome or detect_genome(features))
    found = match_features(features, annotation)
    share = float(np.mean(found >= 0))
    _check_match(section, features, found, "--gtf" if custom else annotation.genome)
    if genome and not any(present) and SPECIES[detected := detect_genome(features)] != annotation.species:
        section.warnings.append(f"--genome is {genome}, but the gene names look like those of {detected}.")
    rows = np.full(len(section.features), -1)
    rows[features.index] = found
    return annotation, rows, share


def _check_match(section: Section, features: pd.DataFrame, found: np.ndarray, name: str) -> None:
    share = np.mean(found >= 0)
    if share >= GOOD_MATCH:
        return
    examples = features[found < 0].head(3)
    listed = ", ".join(n if n == i else f"{n} ({i})" for n, i in zip(examples["name"], examples["id"], strict=True))
    text = (
        f"Only {(found >= 0).sum():,} of {len(found):,} genes ({share:.0%}) in {section.path} match {name}; "
        f"among the others are {listed}. "
    )
    remedy = "Name genes by symbol or Ensembl ID, check --genome, or give this species' annotation with --gtf."
    if share < MIN_MATCH:
        raise InputError(text + remedy)
    section.warnings.append(text.replace(str(section.path), section.path.name) + remedy)


def check_gene_list(section: Section, genes: pd.DataFrame) -> None:
    """Copy number shows best in the genes that every cell expresses, which a choice of variable genes leaves out."""
    if len(genes) not in JUDGED_GENES or (genes["human_id"] == "").all():
        return
    remedy = "Copy number needs all genes: give the matrix from before any were chosen."
    if section.variable_only:
        raise InputError(f"{section.path} is cut to its {len(genes):,} highly variable genes. {remedy}")
    atlas = load_atlas()
    steady = atlas.gene_ids[np.argsort(np.quantile(atlas.profiles, 0.1, axis=1))[-STEADY_GENES:]]
    share = pd.Index(steady).isin(genes["human_id"]).mean()
    if share < MIN_STEADY_SHARE:
        section.warnings.append(
            f"{section.path.name} has {len(genes):,} genes, and lacks {1 - share:.0%} of those that all cells express. "
            f"It seems cut to highly variable genes, or to a targeted panel, so events will be missed. {remedy}"
        )


def move_columns(counts: sp.csr_matrix, targets: np.ndarray, n_columns: int) -> sp.csr_matrix:
    """Send column i to `targets[i]`, dropping it at -1 and summing those that meet. Reuses the arrays of `counts`."""
    targets = targets.astype(counts.indices.dtype)
    if not np.array_equal(targets, np.arange(len(targets))):
        for start in range(0, counts.nnz, BLOCK):
            block = slice(start, start + BLOCK)
            moved = targets[counts.indices[block]]
            counts.data[block][moved < 0] = 0
            np.maximum(moved, 0, out=counts.indices[block])
    counts = sp.csr_matrix((counts.data, counts.indices, counts.indptr), shape=(counts.shape[0], n_columns))
    counts.eliminate_zeros()
    counts.sum_duplicates()
    return counts
