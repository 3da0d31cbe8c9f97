"""Looking up a gene or region in a result."""

import numpy as np
import pandas as pd
from anndata import AnnData

from scoiget.downstream.lookup import NICKNAMES, Index, list_levels, overlap
from scoiget.errors import InputError
from scoiget.genome.cytobands import load_cytobands
from scoiget.genome.genes import DATA, SPECIES
from scoiget.result import Result, require_stage
from scoiget.stages.tables import list_known_genes

EXAMPLES = "a gene such as MYC, bands such as 8q or 17q12, or positions such as chr8:120-130Mb"


def look_up(adata: AnnData, query: str) -> pd.DataFrame:
    """Each clone's levels at a gene or region. For a gene that was not assessed, `attrs["reason"]` says why."""
    require_stage(adata, "call")
    place = build_index(adata).find(query)
    if place is None:
        raise InputError(f"{query!r} was not found. Give {EXAMPLES}.")
    levels = tabulate_levels(adata)
    levels = levels[overlap(levels, place.region)].reset_index(drop=True)
    levels.attrs["reason"] = place.reason
    return levels


def tabulate_levels(adata: AnnData) -> pd.DataFrame:
    """Every clone's stretches of one level, neutral ones too."""
    result = Result(adata)
    return list_levels(list(result.clones), result.segments, result.events, copies=result.copies, log2=result.log2)


def build_index(adata: AnnData) -> Index:
    """The genes of the data and the genome's other protein-coding ones, each with its row of `REASONS`."""
    result, known, var = Result(adata), list_known_genes(adata), adata.var
    absent = known[~known["gene_id"].isin(var["gene_id"]) & (known.get("biotype") == "protein_coding")]
    measured = pd.DataFrame({"in_data": True, "on_panel": np.all(adata.varm["on_panel"], axis=1)}, var.index)
    genes = pd.concat([var.assign(**measured), absent.assign(in_data=False, on_panel=False, segment=-1)])
    genes["chromosome"] = genes["chromosome"].astype(str)
    causes = [
        genes["segment"] >= 0,
        np.full(len(genes), result.verdict == "inconclusive"),
        ~genes["chromosome"].isin(result.bins["chromosome"]),
        ~genes["in_data"],
        genes["masked"],
        ~genes["on_panel"],
    ]
    genes["status"] = np.select(causes, range(len(causes)), len(causes))
    aliases = {name: symbol for name, symbol in NICKNAMES.items() if symbol in genes.index}
    if result.genome in SPECIES:
        names = pd.read_parquet(DATA / f"names_{SPECIES[result.genome]}.parquet")
        names["symbol"] = names["gene_id"].map(dict(zip(genes["gene_id"], genes.index, strict=True)))
        names = names[~names["name"].isin(genes.index.str.upper())].dropna().drop_duplicates("name")
        aliases = dict(zip(names["name"], names["symbol"], strict=True)) | aliases
    return Index(genes[["gene_id", "chromosome", "start", "end", "status"]], aliases, load_cytobands(result.genome))
