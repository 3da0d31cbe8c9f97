"""The integrate stage: join a patient's sections, mark the reference spots, and harmonize expression."""

import logging
import re
import time
from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.sparse as sp
from anndata import AnnData
from pandas.api.types import union_categoricals

from scoiget import options
from scoiget.errors import InputError
from scoiget.genome.genes import make_symbols_unique, sort_genes
from scoiget.preprocess.alleles import join_alleles
from scoiget.preprocess.expression import expression_pcs, harmonize
from scoiget.result import Result, add_warning, get_record, record_stage, require_stage
from scoiget.stages.labels import find_labels, list_annotations, quote_all, spell, to_text
from scoiget.stages.prepare import AS_CELLS, HD_PLATFORMS, name_spots

logger = logging.getLogger(__name__)

MIN_SHARED_GENES = 10  # for Harmony, which sees only the genes that every section assayed


def integrate(
    sections: Sequence[AnnData],
    *,
    reference_key: str | None = None,
    reference_cat: Sequence[str] | str = (),
    seed: int = options.SEED.default,
) -> AnnData:
    """Join prepared inputs on the union of their genes, and flag the spots that the user declares normal.

    With several sections, `obsm["X_harmony"]` holds their expression without batch effects. The counts stay raw.
    A lone input is returned itself, not a copy.
    """
    started = time.perf_counter()
    options.check_options(seed=seed)
    categories = [reference_cat] if isinstance(reference_cat, str) else [str(name) for name in reference_cat]
    if (reference_key is None) != (not categories):
        raise InputError("--reference-key and --reference-cat go together: a column, and its label of normal spots.")
    sections = [sections] if isinstance(sections, AnnData) else sections
    if not sections:
        raise InputError("There is no section to integrate. Give at least one.")
    for section in sections:
        require_stage(section, "prepare")
    adata = sections[0] if len(sections) == 1 else _join(sections)
    adata.obs["is_reference"] = _find_reference(adata, reference_key, categories) if reference_key else False
    _check_cells(adata)

    platforms = Result(adata).sections["platform"]
    if len(platforms) > 1 and not platforms.isin(HD_PLATFORMS).any():
        shared = adata.varm["on_panel"].all(axis=1)
        if shared.sum() < MIN_SHARED_GENES:
            raise InputError(f"The sections have only {shared.sum()} genes in common. Analyze them apart.")
        pcs = expression_pcs(adata.X, genes=shared, seed=seed)
        adata.obsm["X_harmony"] = harmonize(pcs, adata.obs["sample"].cat.codes.to_numpy(), seed=seed)
        logger.info("Integrated the expression of %d sections over %s genes", len(platforms), f"{shared.sum():,}")
    record_stage(adata, "integrate", started, reference_key=reference_key, reference_cat=categories or None, seed=seed)
    return adata


def _find_reference(adata: AnnData, key: str, categories: list[str]) -> np.ndarray:
    labels = adata.obs[find_labels(adata.obs, key, "--reference-key")].cat.remove_unused_categories()
    present = list(labels.cat.categories)
    chosen = [spell(name, present) for name in categories]
    if None in chosen:
        unknown = [name for name, found in zip(categories, chosen, strict=True) if found is None]
        joined = all(spell(part.strip(), present) for part in re.split("[,;|]", unknown[0]))
        remedy = "Give each label on its own, not joined with others." if joined else "Check the spelling."
        raise InputError(
            f"--reference-cat {quote_all(unknown)} is not among the labels of {key!r}: {quote_all(present)}. {remedy}"
        )
    reference = labels.isin(chosen).to_numpy()
    if reference.all():
        add_warning(adata, "Every spot is declared normal, so no tumor can be called.")
    logger.info("%s spots are declared normal", f"{reference.sum():,}")
    return reference


def _check_cells(adata: AnnData) -> None:
    """Cells have no place in the tissue, so beside sections they can only be the reference."""
    result = Result(adata)
    table = result.sections
    cells = table[table["platform"] == "cells"]
    if len(cells) in (0, len(table)):
        return
    undeclared = adata.obs["sample"][adata.obs["sample"].isin(cells["sample"]) & ~adata.obs["is_reference"]]
    if len(undeclared):
        raise InputError(
            f"Section {undeclared.iloc[0]} has no positions, and others do. Give its positions, or analyze it apart. "
            f"If it holds normal cells, declare them all: 'sample' as --reference-key, and {undeclared.iloc[0]!r} as "
            "--reference-cat."
        )
    result.record["warnings"] = [text for text in result.record["warnings"] if not text.endswith(AS_CELLS)]


def _join(parts: Sequence[AnnData]) -> AnnData:
    table = pd.concat([Result(part).sections for part in parts], ignore_index=True)
    _check_parts(parts, table)
    genes = pd.concat([part.var.astype({"chromosome": object}) for part in parts]).reset_index(names="symbol")
    var = sort_genes(genes.drop_duplicates("gene_id").set_index("gene_id"))
    var["symbol"] = make_symbols_unique(var.assign(biotype=""))

    blocks = []
    panels: list[np.ndarray] = []
    images: dict[str, dict] = {}
    for part in parts:
        columns = var.index.get_indexer(part.var["gene_id"]).astype(part.X.indices.dtype)
        same = np.array_equal(columns, np.arange(len(columns)))
        indices = part.X.indices if same else columns[part.X.indices]
        blocks.append(sp.csr_matrix((part.X.data, indices, part.X.indptr), shape=(part.n_obs, len(var))))
        first = sum(panel.shape[1] for panel in panels)
        images |= {str(first + int(number)): image for number, image in Result(part).images.items()}
        panels.append(np.zeros((len(var), part.varm["on_panel"].shape[1]), bool))
        panels[-1][columns] = part.varm["on_panel"]
    counts = sp.vstack(blocks, format="csr")
    counts.sort_indices()

    obs = _join_obs([part.obs for part in parts])
    adata = AnnData(counts, obs=obs, var=var.reset_index().set_index("symbol").rename_axis(None))
    adata.varm["on_panel"] = np.hstack(panels)
    if any("spatial" in part.obsm for part in parts):
        adata.obsm["spatial"] = np.vstack([part.obsm.get("spatial", np.full((len(part), 2), np.nan)) for part in parts])
    records = [get_record(part) for part in parts]
    record = records[0] | {
        "parameters": {name: value for record in records for name, value in record["parameters"].items()},
        "timings": {"prepare": round(sum(record["timings"]["prepare"] for record in records), 3)},
        "warnings": list(dict.fromkeys(text for record in records for text in record["warnings"])),
        "annotations": list_annotations(obs),
    }
    result = Result(adata)
    result.sections, result.images, result.record = table, images, record
    join_alleles(parts, adata)
    return adata


def _check_parts(parts: Sequence[AnnData], table: pd.DataFrame) -> None:
    repeated = table[table["sample"].duplicated(keep=False)]
    if len(repeated):
        name = repeated["sample"].iloc[0]
        sources = " and ".join(repeated.loc[repeated["sample"] == name, "source"])
        raise InputError(f"Several sections are named {name!r}: {sources}. Give each its own name with --sample.")
    genomes = {get_record(part)["genome"]: Result(part).sections["sample"].iloc[0] for part in parts}
    if len(genomes) > 1:
        listed = ", ".join(f"{sample} is {genome}" for genome, sample in genomes.items())
        raise InputError(f"The sections differ in genome: {listed}. If they are one species, choose with --genome.")


def _join_obs(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Stack the tables; a column that a section lacks is missing there, and labels stay text."""
    columns = {}
    for name in dict.fromkeys(name for table in tables for name in table):
        pieces = [table[name] if name in table else pd.Series(np.nan, index=range(len(table))) for table in tables]
        if any(isinstance(piece.dtype, pd.CategoricalDtype) for piece in pieces):
            columns[name] = union_categoricals([to_text(piece) for piece in pieces])
        else:
            columns[name] = np.concatenate(pieces)
    return pd.DataFrame(columns, index=name_spots(columns["barcode"], columns["sample"]))
