"""The genes of GRCm39: those of GRCm38, moved to the newer build. `build_tables.py` calls this."""

from pathlib import Path

import numpy as np
import pandas as pd

from scoiget.genome.genes import make_symbols_unique, name_chromosome, sort_genes
from scoiget.genome.mask import mask_genes

COLUMNS = ["gene_id", "transcript_id", "chromosome", "strand", "start", "end", "symbol", "biotype"]
SHIFT_BP = 200_000  # an anchor that moved this much further than its neighbors was itself relocated


def read_coding_genes(root: Path) -> pd.DataFrame:
    """Ensembl's protein-coding genes on GRCm39, each spanning its coding transcripts."""
    files = sorted(root.glob("*/references/chromosomes/transcripts/mm39/*_transcripts.txt"))
    transcripts = pd.concat(pd.read_csv(path, sep="\t", names=COLUMNS, dtype={"chromosome": str}) for path in files)
    first = {name: (name, "first") for name in ("symbol", "chromosome", "biotype")}
    genes = transcripts.groupby("gene_id").agg(**first, start=("start", "min"), end=("end", "max"))
    return genes.assign(chromosome=genes["chromosome"].map(name_chromosome)).dropna()


def move_genes(old: pd.DataFrame, coding: pd.DataFrame) -> pd.DataFrame:
    """Give coding genes their own positions, and move every other gene as far as the nearest coding one moved."""
    old = old.astype({"chromosome": object})
    both = old.join(coding, how="inner", rsuffix="_new")
    same = (both["end"] - both["start"] == both["end_new"] - both["start_new"]) & (
        both["chromosome"] == both["chromosome_new"]
    )
    anchors = both.assign(shift=both["start_new"] - both["start"])[same]
    around = anchors.groupby("chromosome")["shift"].transform(lambda shift: shift.rolling(5, 1, center=True).median())
    anchors = anchors[(anchors["shift"] - around).abs() < SHIFT_BP][["chromosome", "start", "shift"]]
    by_start = old.reset_index().sort_values("start")
    nearest = pd.merge_asof(by_start, anchors.sort_values("start"), on="start", by="chromosome", direction="nearest")
    shift = nearest.set_index("gene_id")["shift"].fillna(0).astype(np.int64)
    moved = old.assign(start=(old["start"] + shift).clip(lower=1), end=(old["end"] + shift).clip(lower=1))

    place = ["chromosome", "start", "end"]
    moved.loc[both.index, place] = coding.loc[both.index, place]
    genes = sort_genes(pd.concat([moved, coding.drop(both.index).assign(human_id="")]))
    # A gene keeps the symbol that it has in GRCm38.
    genes["symbol"] = make_symbols_unique(
        genes.assign(biotype=np.where(genes.index.isin(old.index), "protein_coding", ""))
    )
    genes["arm"] = np.where(genes["chromosome"] == "chrM", "", "q")
    return genes.assign(masked=mask_genes(genes))
