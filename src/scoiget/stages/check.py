"""The check: what the inputs hold and what a run will cost, or whether a samplesheet is sound."""

import json
import math
import operator
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from scoiget.io.output import write_file
from scoiget.io.samplesheet import Patient, read_samplesheet

if TYPE_CHECKING:
    from anndata import AnnData

# The cost of `scoiget run` with its report on two cores, fitted to measured runs (docs/performance.md): a fixed part,
# then for each million rows, nonzero counts, and nonzero counts that reach the model without being pooled into tiles.
SECONDS = (10.0, 7.5, 0.23, 0.4)
GIGABYTES = (1.16, 0.31, 0.0127, 0.0187)

PLATFORMS = {
    "visium": "Visium",
    "hd_bins": "Visium HD, bins of {bin_um:.0f} um",
    "hd_cells": "Visium HD, cells",
    "spots": "spots with positions",
    "cells": "cells without positions",
}


def estimate_cost(n_rows: int, n_nonzeros: int, n_unpooled: int) -> tuple[float, float]:
    """Return the seconds and the peak gigabytes to expect of a whole run on two cores."""
    millions = (1, n_rows / 1e6, n_nonzeros / 1e6, n_unpooled / 1e6)
    seconds, gigabytes = (sum(map(operator.mul, rates, millions, strict=True)) for rates in (SECONDS, GIGABYTES))
    return seconds, gigabytes


def count_unpooled(adata: AnnData) -> int:
    """The nonzero counts of the sections whose spots are fitted one by one."""
    from scoiget.preprocess.tiles import needs_tiles

    xy, depth, nonzeros = adata.obsm.get("spatial"), adata.obs["total_counts"].to_numpy(), adata.X.getnnz(1)
    sections = adata.obs.groupby("sample", observed=True).indices.values()
    return sum(int(nonzeros[rows].sum()) for rows in sections if xy is None or not needs_tiles(xy[rows], depth[rows]))


def describe_inputs(adata: AnnData) -> str:
    """Say what prepared or integrated data holds, a few lines for each section, and what a run on it will cost."""
    from scoiget.result import Result  # it loads anndata, which a samplesheet does without

    record, lines = Result(adata).record, []
    for row, panel in zip(Result(adata).sections.itertuples(), adata.varm["on_panel"].T, strict=True):
        lines += [
            f"{row.sample} ({row.source})",
            f"  Platform  {PLATFORMS[row.platform].format(bin_um=row.bin_um)}{', probe panel' * row.probe_panel}",
            f"  Spots     {row.n_spots:,} of {row.n_input:,} pass QC",
            f"  Depth     median {row.median_counts:,.0f} counts",
            f"  Genome    {record['genome']} ({record['species']})",
            f"  Genes     {panel.sum():,}; {row.gene_match:.1%} of those listed matched",
        ]
    if (sites := Result(adata).sites) is not None:
        lines.append(f"Alleles: {len(sites):,} sites in {sites['gene_id'].nunique():,} genes")
    if record["annotations"]:
        lines.append(f"Labels: {', '.join(record['annotations'])}")
    if "is_reference" in adata.obs and adata.obs["is_reference"].any():
        lines.append(f"Reference: {adata.obs['is_reference'].sum():,} spots are declared normal")
    seconds, gigabytes = estimate_cost(adata.n_obs, adata.X.nnz, count_unpooled(adata))
    duration = f"{math.ceil(seconds / 10) * 10} seconds" if seconds < 100 else f"{round(seconds / 60)} minutes"
    lines.append(f"Expect a run to take about {duration} on two cores, and about {gigabytes:.1f} GB of memory.")
    return "\n".join(lines)


def check_samplesheet(
    path: str | os.PathLike[str],
    *,
    base: str | Path | None = None,
    check_paths: bool = True,
    output: Path | None = None,
) -> list[Patient]:
    """Validate a samplesheet without opening its data, and write its patients to `output` as JSON."""
    patients = read_samplesheet(Path(path), base=base, check_paths=check_paths)
    if output is not None:
        with write_file(output, inputs=[path]) as aside:
            aside.write_text(json.dumps([asdict(patient) for patient in patients], indent=2) + "\n")
    return patients
