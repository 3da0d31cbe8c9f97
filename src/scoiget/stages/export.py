"""The export stage: every file of the result folder."""

import json
import logging
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from anndata import AnnData

from scoiget import options
from scoiget.io.output import SUMMARY, PathLike, check_folder, list_files, name_files, write_folder
from scoiget.io.result import write_result
from scoiget.io.tsv import write_table
from scoiget.result import Result, record_stage, require_stage
from scoiget.stages import tables
from scoiget.stages.groups import FILES as GROUP_FILES
from scoiget.stages.groups import check_groups, compare_groups, write_groups
from scoiget.stages.scverse import add_scverse_fields
from scoiget.stages.summary import summarize, summarize_for_multiqc

logger = logging.getLogger(__name__)

TABLES = {
    "spots.tsv": tables.tabulate_spots,
    "clones.seg": tables.tabulate_segments,
    "events.tsv": tables.tabulate_events,
    "arms.tsv": tables.tabulate_arms,
    "genes.tsv": tables.tabulate_genes,
}
H5AD = "scoiget.h5ad"
MAX_PLAIN_NONZEROS = 40_000_000  # a deep section is quicker left as it is; a whole HD slide would near a gigabyte
MULTIQC = "scoiget_mqc.json"
REPORT_FILES = ("tree.nwk", "branches.tsv", "markers.tsv", "pathways.tsv", "report.html")

Writer = Callable[[AnnData, Path], object]


def export(
    adata: AnnData,
    outdir: PathLike,
    *,
    groups: str | None = None,
    report: bool = options.REPORT.default,
    inputs: Iterable[PathLike | None] = (),
    extras: Iterable[Writer] = (),
) -> None:
    """Write the result into `outdir`, replacing an earlier one only when the new one is whole.

    `groups` names a column of labels to compare.
    The files in `inputs` are never replaced. Each of `extras` is called with the data and the folder, to add files.
    """
    started, inputs = time.perf_counter(), list(inputs)
    for stage in ("call", "evolve", "markers") if report else ("call",):
        require_stage(adata, stage)
    check_groups(adata, groups)
    check_outdir(outdir, samples=adata.obs["sample"].cat.categories, groups=groups, report=report, inputs=inputs)
    Result(adata).groups = None
    if groups is not None:
        compare_groups(adata, groups)
    logger.info("Writing %s", outdir)
    with write_folder(outdir, inputs=inputs) as folder:
        for name, tabulate in TABLES.items():
            write_table(tabulate(adata), folder / name)
        _write_loupe(adata, folder)
        if groups is not None:
            write_groups(adata, folder)
        for write in extras:
            write(adata, folder)
        if report:
            from scoiget.stages.report import write_report  # loads matplotlib

            write_report(adata, folder)
        add_scverse_fields(adata)
        record_stage(adata, "export", started, report=report, groups=groups)
        write_result(adata, folder / H5AD, compress=adata.X.nnz > MAX_PLAIN_NONZEROS)
        summary = summarize(adata)
        summary["timings"]["export"] = round(time.perf_counter() - started, 3)
        _write_json(summarize_for_multiqc(summary), folder / MULTIQC)
        _write_json(summary | {"files": [*list_files(folder), SUMMARY]}, folder / SUMMARY)


def list_side_writers(adata: AnnData) -> list[Writer]:
    """`extras` that write the files of a DNA comparison or a survival analysis that the data already holds."""
    writers: list[Writer] = []
    if Result(adata).comparison is not None:
        from scoiget.stages.compare import write_comparison

        writers.append(write_comparison)
    if Result(adata).survival is not None:
        from scoiget.stages.survival import write_survival

        writers.append(lambda adata, folder: write_survival(Result(adata).survival, folder))
    return writers


def check_outdir(
    outdir: PathLike,
    *,
    samples: Iterable[str] = (),
    groups: str | None = None,
    report: bool,
    inputs: Iterable[PathLike | None],
) -> None:
    """Refuse, before any heavy work, a folder that the result could not safely go into."""
    names = [H5AD, MULTIQC, SUMMARY, *TABLES, *_name_loupe_files(samples), *(REPORT_FILES if report else ())]
    check_folder(outdir, names=[*names, *(GROUP_FILES if groups else ())], inputs=inputs)


def _name_loupe_files(samples: Iterable[str]) -> list[str]:
    return [f"loupe/{stem}.csv" for stem in name_files(samples)]


def _write_loupe(adata: AnnData, folder: Path) -> None:
    (folder / "loupe").mkdir()
    names = _name_loupe_files(adata.obs["sample"].cat.categories)
    codes, table = adata.obs["sample"].cat.codes.to_numpy(), tables.tabulate_loupe(adata.obs)
    for code, name in enumerate(names):
        write_table(table if len(names) == 1 else table[codes == code], folder / name, separator=",")


def _write_json(content: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")
