"""The result in brief: for summary.json, for MultiQC and for the terminal."""

import math
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from anndata import AnnData

from scoiget import __version__
from scoiget.genome.cytobands import name_region
from scoiget.io.output import SUMMARY, PathLike, name_files
from scoiget.result import SOURCES, to_plain

LIBRARIES = ("anndata", "harmonypy", "igraph", "numpy", "pandas", "scipy", "torch", "torch-geometric")
N_MAIN_EVENTS = 5
N_CLONES_SHOWN = 6  # keeps the closing summary to a few lines
VERDICTS = {"tumor": "Tumor", "no_cnv": "No copy-number change detected", "inconclusive": "Inconclusive"}


def summarize(adata: AnnData) -> dict[str, Any]:
    """The content of summary.json, as plain values with None for what is missing."""
    record, obs = adata.uns["scoiget"], adata.obs
    result = dict(record["result"])
    sections = adata.uns["sections"].assign(verdict=list(result.pop("section_verdicts"))).to_dict("records")
    for section, (_, spots) in zip(sections, obs.groupby("sample", observed=False), strict=True):
        shares = spots["clone"].value_counts(normalize=True)
        section["tumor_share"] = spots["is_tumor"].mean()
        section["clone_shares"] = {clone: shares.get(clone, 0.0) for clone in adata.uns["cnv"]["clones"]}
    clones = _describe_clones(adata)
    summary = {
        "verdict": result.pop("verdict"),
        "reason": result.pop("reason"),
        "n_clones": len(clones),
        "n_spots": adata.n_obs,
        "tumor_share": obs["is_tumor"].mean(),
        **result,
        "clones": clones,
        "sections": sections,
        **{key: record[key] for key in ("genome", "species", "warnings", "format_version")},
        "parameters": dict(sorted(record["parameters"].items())),
        "timings": {stage: record["timings"][stage] for stage in ("prepare", *SOURCES) if stage in record["timings"]},
        "versions": {"scoiget": __version__, "python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
    }
    return _replace_nan(to_plain(summary))


def summarize_for_multiqc(summary: dict[str, Any]) -> dict[str, Any]:
    """A MultiQC custom-content table with a row per section. MultiQC joins the files of a cohort by their `id`."""
    rows = {}
    names = name_files(section["sample"] for section in summary["sections"])  # MultiQC treats them as file names
    for name, section in zip(names, summary["sections"], strict=True):
        row = {key: section[key] for key in ("verdict", "n_spots", "median_counts")} | {"baseline": summary["baseline"]}
        if section["verdict"] != "inconclusive":  # where a zero would read as an answer
            row["n_clones"] = sum(bool(share) for share in section["clone_shares"].values())
            row["tumor_percent"] = round(100 * section["tumor_share"], 2)
        rows[name] = row
    whole = {"format": "{:,.0f}", "min": 0}
    return {
        "id": "scoiget",
        "section_name": "SCOIGET",
        "description": "Copy number and clones inferred from spatial gene counts.",
        "plot_type": "table",
        "pconfig": {"id": "scoiget_table", "title": "SCOIGET: sections", "col1_header": "Section"},
        "headers": {
            "verdict": {"title": "Verdict"},
            "n_clones": {"title": "Clones", **whole},
            "tumor_percent": {"title": "Tumor spots", "suffix": "%", "min": 0, "max": 100},
            "n_spots": {"title": "Spots", **whole},
            "median_counts": {"title": "Median counts", **whole},
            "baseline": {"title": "Baseline"},
        },
        "data": rows,
    }


def describe_result(adata: AnnData, outdir: PathLike, *, report: bool) -> str:
    """The few lines that close a run."""
    record, clones = adata.uns["scoiget"], _describe_clones(adata)
    result = record["result"]
    lines = [f"{VERDICTS[result['verdict']]}. {result['reason']}"]
    if clones:
        share = adata.obs["is_tumor"].mean()
        lines.append(f"{share:.0%} of {adata.n_obs:,} spots are tumor. Baseline: {result['baseline']}.")
    for clone in clones[:N_CLONES_SHOWN]:
        rest = clone["n_events"] - len(clone["main_events"])
        events = ", ".join(clone["main_events"]) + (f" and {rest} more" if rest else "")
        lines.append(f"  Clone {clone['name']}, {clone['n_spots']:,} spots: {events}")
    if len(clones) > N_CLONES_SHOWN:
        lines.append(f"  Smaller clones: {len(clones) - N_CLONES_SHOWN}")
    if len(record["warnings"]):
        lines.append(f"Warnings: {len(record['warnings'])}, listed in {SUMMARY}.")
    lines.append(f"Open {Path(outdir) / ('report.html' if report else SUMMARY)}")
    return "\n".join(lines)


def _describe_clones(adata: AnnData) -> list[dict[str, Any]]:
    described = []
    for clone in adata.uns["cnv"]["clones"]:
        here = (adata.obs["clone"] == clone).to_numpy()
        events = adata.uns["cnv"]["events"]
        events = events[events["clone"] == clone]
        described.append(
            {
                "name": clone,
                "n_spots": int(here.sum()),
                "share": here.mean(),
                "median_tumor_fraction": adata.obs["tumor_fraction"][here].median(),
                "n_events": len(events),
                "main_events": _name_main_events(events, adata.uns["scoiget"]["genome"]),
            }
        )
    return described


def _name_main_events(events: pd.DataFrame, genome: str) -> list[str]:
    """The strongest events by height times the root of length, which lets a focal amplification compete with an arm."""
    weight = events["log2"].abs() * events["n_genes"] ** 0.5
    names = []
    for event in events.assign(weight=weight).nlargest(N_MAIN_EVENTS, "weight").itertuples():
        megabases = f"{event.chromosome}:{event.start / 1e6:.0f}-{event.end / 1e6:.0f} Mb"
        names.append(
            f"{name_region(event.chromosome, event.start, event.end, genome=genome) or megabases} {event.type}"
        )
    return names


def _replace_nan(value: Any) -> Any:
    """Strict JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _replace_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace_nan(item) for item in value]
    return None if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)) else value
