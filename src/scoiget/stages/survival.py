"""The survival stage: the clones' markers, or named genes, in a cohort with outcomes."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scoiget.downstream.survival import is_raw_counts, split_at_median
from scoiget.errors import InputError
from scoiget.genome.genes import load_genes
from scoiget.genome.match import find_genes
from scoiget.io.cohort import read_cohort
from scoiget.io.tsv import write_table
from scoiget.report.style import save_figure
from scoiget.report.validation import plot_survival
from scoiget.result import Result

logger = logging.getLogger(__name__)

MARKERS_PER_CLONE = 10
MIN_GENES_FOR_DEPTH = 10  # the sum of fewer follows those genes, not the depth
FEW_EVENTS = 30  # with fewer, even a hazard ratio of 2 is found less than half the time


@dataclass(frozen=True)
class Cohort:
    """Expression (genes x patients, corrected for depth), outcomes, and what a reader should know about them."""

    expression: pd.DataFrame
    outcomes: pd.DataFrame
    named: list[str]  # rows that the user asked for
    notes: list[str]


def survival(adata: AnnData | None = None, **options: Any) -> dict[str, Any]:
    """Return `tests`, `curves`, `time` (its column's name) and `notes`. The options are those of `load_cohort`.

    Without `survival_gene`, the genes are the leading markers of each clone of `adata`.
    """
    if adata is None and not options.get("survival_gene"):
        raise InputError(
            "No genes to test. Give a result, for its clones' markers, or name genes with --survival-gene."
        )
    return analyze_cohort(load_cohort(**options), adata)


def plan_survival(**options: Any) -> Callable[[AnnData, Path], None]:
    """Read the cohort now, and return a function that adds `uns["survival"]` to a result and writes into a folder."""
    cohort = load_cohort(**options)

    def write(adata: AnnData, folder: Path) -> None:
        Result(adata).survival = analysis = analyze_cohort(cohort, adata)
        write_survival(analysis, folder)

    return write


def load_cohort(
    *,
    survival_expression: str | Path,
    survival_outcomes: str | Path,
    survival_time: str | None = None,
    survival_event: str | None = None,
    survival_gene: Sequence[str] = (),
) -> Cohort:
    """Read and check a cohort. Raw counts become counts per million; other values are used as they are."""
    expression, outcomes = read_cohort(survival_expression, survival_outcomes, time=survival_time, event=survival_event)
    notes = []
    if left_out := outcomes.attrs["n_listed"] - len(outcomes):
        notes.append(f"{left_out} of {outcomes.attrs['n_listed']} patients lack expression or an outcome.")
    if outcomes["event"].sum() < FEW_EVENTS:
        notes.append(f"The cohort has only {outcomes['event'].sum():.0f} events: too few to confirm or refute much.")
    if is_raw_counts(expression.to_numpy()):
        if len(expression) >= MIN_GENES_FOR_DEPTH:
            logger.info("The cohort's values are raw counts: scaling each patient to a million")
            expression = 1e6 * expression / expression.sum()
        else:
            notes.append("The values look like raw counts, but too few genes are given to correct them for depth.")
    if expression.index.has_duplicates:  # as where several IDs or probes share a symbol
        expression = expression.iloc[np.argsort(-expression.mean(axis=1).to_numpy(), kind="stable")]
        expression = expression[~expression.index.duplicated()]

    wanted = [survival_gene] if isinstance(survival_gene, str) else list(survival_gene)
    rows = _find_rows(wanted, expression.index)
    if missing := [gene for gene in wanted if gene not in rows]:
        raise InputError(
            f"{survival_expression} has no gene {', '.join(missing)}. Its first column names the genes, such as "
            f"{list(expression.index[:3])}."
        )
    return Cohort(expression, outcomes, list(dict.fromkeys(rows.values())), notes)


def analyze_cohort(cohort: Cohort, adata: AnnData | None) -> dict[str, Any]:
    """`survival`, on a cohort already read."""
    notes, owners = list(cohort.notes), dict.fromkeys(cohort.named, "")
    if adata is not None and not cohort.named:
        owners = _choose_markers(adata, cohort.expression.index)
        if not owners:
            notes.append("No clone has a marker that the cohort measured. Name genes with --survival-gene.")
    tests, curves = split_at_median(cohort.expression.loc[list(owners)], cohort.outcomes)
    tests.insert(1, "clones", [owners[gene] for gene in tests["gene"]])
    for note in notes:
        logger.warning(note)
    logger.info("Tested %d gene(s) in %d patients", tests["p_value"].notna().sum(), len(cohort.outcomes))
    return {"tests": tests, "curves": curves, "time": cohort.outcomes.attrs["time"], "notes": notes}


def write_survival(analysis: dict[str, Any], folder: Path) -> None:
    """Write survival.tsv, survival_curves.tsv, and figures/survival.png and .pdf."""
    write_table(analysis["tests"], folder / "survival.tsv")
    write_table(analysis["curves"], folder / "survival_curves.tsv")
    save_figure(plot_survival(analysis["tests"], analysis["curves"], time_label=analysis["time"]), folder, "survival")


def _choose_markers(adata: AnnData, measured: pd.Index) -> dict[str, str]:
    """The cohort's rows for each clone's leading raised genes, and the clones that each marks."""
    markers = Result(adata).markers
    if markers is None:
        raise InputError("This result has no markers. Run `scoiget markers` on it, or name genes with --survival-gene.")
    raised = markers[(markers["grouping"] == "clone") & (markers["log2_fold_change"] > 0)]
    rows = _find_rows(list(raised["gene"].unique()), measured)
    raised = raised.assign(row=raised["gene"].map(rows)).dropna(subset="row").groupby("group").head(MARKERS_PER_CLONE)
    return {row: ",".join(clones.unique()) for row, clones in raised.groupby("row", sort=False)["group"]}


def _find_rows(genes: list[str], measured: pd.Index) -> dict[str, str]:
    """Each gene's name in the cohort: its own in any letter case, else its Ensembl ID or another of its symbols."""
    by_name = {name.upper(): name for name in measured}
    rows = {gene: by_name.get(gene.upper()) for gene in genes}
    if not all(rows.values()):
        ids = np.append(load_genes("GRCh38").index, "")
        symbols = [name.split("|")[0] for name in measured]  # TCGA writes TP53|7157
        by_id = dict(zip(ids[find_genes(symbols, "GRCh38")], measured, strict=True)) | {"": None}
        for gene, gene_id in zip(genes, ids[find_genes(genes, "GRCh38")], strict=True):
            rows[gene] = rows[gene] or by_id.get(gene_id)
    return {gene: row for gene, row in rows.items() if row}
