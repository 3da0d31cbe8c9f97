"""The files that say what was planted."""

from pathlib import Path

import numpy as np
import pandas as pd

from scoiget.io.tsv import write_table
from scoiget.simulate.evolution import UNRELATED
from scoiget.simulate.patient import Patient


def write_truth(patient: Patient, folder: Path) -> None:
    """Write the true spots, clones, copies, events and tree, and the DNA of the first tumor."""
    folder.mkdir()
    tree, genes, spots = patient.tree, patient.genes, patient.tabulate_spots()
    write_table(spots, folder / "spots.tsv")
    events = [tree.list_events(clone).assign(clone=clone) for clone in tree.clones] or [tree.events.assign(clone="")]
    write_table(pd.concat(events)[["clone", *tree.events]], folder / "events.tsv")
    (folder / "tree.nwk").write_text(tree.to_newick() + "\n")

    copies = pd.DataFrame({clone: tree.count_copies(clone, genes) for clone in tree.clones}, genes.index)
    write_table(_join_genes(genes, copies).drop(columns="genes"), folder / "copies.tsv")
    rna = spots.groupby("clone")["tumor_fraction"].sum().reindex(tree.clones, fill_value=0)
    clones = {
        "clone": tree.clones,
        "tumor": [1 + (clone == UNRELATED) for clone in tree.clones],
        "median_copies": [tree.count_usual_copies(clone) for clone in tree.clones],
        "ploidy": copies.mean().to_numpy(),
        "fraction": rna.to_numpy() / len(spots),
    }
    write_table(pd.DataFrame(clones), folder / "clones.tsv")
    first = tree.clones[: patient.design.clones]
    _write_dna(genes, copies[first], rna[first], folder / "dna.seg")


def _write_dna(genes: pd.DataFrame, copies: pd.DataFrame, rna: pd.Series, path: Path) -> None:
    """What sequencing the DNA of the tumor's cells would give, to try `scoiget compare` on."""
    mean = np.average(copies, axis=1, weights=rna) if rna.any() else np.full(len(genes), 2.0)
    segments = _join_genes(genes, pd.DataFrame({"seg.mean": np.log2(mean / np.median(mean))}, genes.index))
    segments.insert(0, "ID", "tumor")
    write_table(segments.set_axis(["ID", "chrom", "loc.start", "loc.end", "num.mark", "seg.mean"], axis=1), path)


def _join_genes(genes: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """A row for each run of a chromosome's genes that have the same values."""
    table = genes[["chromosome"]].join(values)
    runs = table.assign(start=genes["start"]).groupby(table.ne(table.shift()).any(axis=1).cumsum())
    spans = runs["start"].agg(start="first", end="last", genes="size")
    return pd.concat([runs["chromosome"].first(), spans, runs.first()[values.columns]], axis=1)
