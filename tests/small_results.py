"""Result folders with only what a cohort reads, in format 1. Whole arms are changed."""

import json
from functools import cache

import numpy as np

from scoiget.genome.genes import load_drivers, load_genes


@cache
def list_genes():
    """Every tenth coding gene of the 39 autosomal arms that have many, and the drivers."""
    genes = load_genes("GRCh38").query("biotype == 'protein_coding'").reset_index().astype({"chromosome": str})
    genes["arm"] = genes["chromosome"].str.removeprefix("chr") + genes["arm"].astype(str)
    genes = genes[genes["arm"].str.fullmatch(r"\d+q|(?!1[345]p|2[12]p)\d+p")]
    kept = (genes.index % 10 == 0) | genes["gene_id"].isin(load_drivers().index)
    return genes[kept].rename(columns={"symbol": "gene"})[["gene", "gene_id", "chromosome", "start", "end", "arm"]]


def write_result(folder, clones, *, unassessed=(), median_counts=5000, **changes):
    """`clones` maps each name to its spots and its log2 by arm. `changes` go into the summary."""
    folder.mkdir(parents=True)
    genes = list_genes().assign(assessed=lambda table: ~table["arm"].isin(unassessed))
    for name, (_, levels) in clones.items():
        genes[name] = genes["arm"].map(levels).fillna(0).where(genes["assessed"])
    sums = {"chromosome": "first", "start": "min", "end": "max", "assessed": "sum"} | dict.fromkeys(clones, "mean")
    arms = genes.groupby("arm", sort=False).agg(sums).rename(columns={"assessed": "n_genes"}).reset_index()
    arms["n_genes"] *= 10
    place = ["chromosome", "start", "end", "n_genes"]
    segments = arms.melt(place, list(clones), "clone", "log2").dropna()[["clone", *place, "log2"]]
    events = segments[segments["log2"] != 0].assign(type=lambda table: np.where(table["log2"] > 0, "gain", "loss"))
    segments.columns = ["ID", "chrom", "loc.start", "loc.end", "num.mark", "seg.mean"]
    for name, table in {"genes.tsv": genes, "arms.tsv": arms, "clones.seg": segments, "events.tsv": events}.items():
        table.to_csv(folder / name, sep="\t", index=False)
    verdict = changes.get("verdict", "tumor")
    section = {"sample": "primary", "platform": "visium", "n_input": 100, "n_spots": 100, "gene_match": 1.0}
    summary = {
        "verdict": verdict,
        "reason": "As planted.",
        "n_clones": len(clones),
        "n_spots": 100,
        "tumor_share": sum(spots for spots, _ in clones.values()) / 100,
        "baseline": "atlas",
        "clones": [
            {"name": name, "n_spots": spots, "n_events": len(levels), "main_events": list(levels)}
            for name, (spots, levels) in clones.items()
        ],
        "sections": [section | {"median_counts": median_counts, "verdict": verdict}],
        "genome": "GRCh38",
        "warnings": [],
        "format_version": 1,
        "parameters": {},
        "versions": {"scoiget": "0.1.0"},
        "files": ["report.html"],
    }
    (folder / "summary.json").write_text(json.dumps(summary | changes))
    (folder / "report.html").write_text(f"<title>{len(clones)} clones</title>")
    return folder
