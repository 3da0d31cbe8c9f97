"""The result in brief: for summary.json, for MultiQC and for the terminal."""

import math
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from anndata import AnnData

from scoiget import __version__
from scoiget.downstream.account import (
    N_MAIN_EVENTS,
    VERDICTS,
    Account,
    count,
    describe_ploidy,
    name_unit,
    spell_findings,
)
from scoiget.io.output import SUMMARY, PathLike, name_files
from scoiget.model.copies import DIPLOID
from scoiget.result import SOURCES, SURE, Result, to_plain
from scoiget.stages.tables import give_account

LIBRARIES = ("anndata", "harmonypy", "igraph", "numpy", "pandas", "scipy", "torch")
N_CLONES_SHOWN = 6  # keeps the closing summary to a few lines


def summarize(adata: AnnData) -> dict[str, Any]:
    """The content of summary.json, as plain values with None for what is missing."""
    account, result, obs = give_account(adata), Result(adata), adata.obs
    record, outcome = result.record, dict(result.outcome)
    sections = result.sections.assign(verdict=list(outcome.pop("section_verdicts"))).to_dict("records")
    for section, (_, spots) in zip(
        sections, obs[["clone", "is_tumor"]].groupby(obs["sample"].array, observed=False), strict=True
    ):
        shares = spots["clone"].value_counts(normalize=True)
        section["tumor_share"] = spots["is_tumor"].mean()
        section["clone_shares"] = {clone: shares.get(clone, 0.0) for clone in result.clones}
    clones = [_describe_clone(adata, account, row) for row in result.clone_table.to_dict("records")]
    tumors = [
        {"tumor": number, "clones": names, "shared_events": list(map(str, account.list_shared(names)))}
        for number, names in account.tumors.items()
    ]
    summary = {
        "verdict": outcome.pop("verdict"),
        "reason": outcome.pop("reason"),
        "n_clones": len(clones),
        "n_spots": adata.n_obs,
        "tumor_share": obs["is_tumor"].mean(),
        "uncertain_share": obs["tumor_probability"].between(1 - SURE, SURE, inclusive="neither").mean(),
        **outcome,
        "tumors": tumors,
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
    account, result = give_account(adata), Result(adata)
    unit = name_unit(result.sections["platform"])
    lines = [f"{VERDICTS[result.verdict]}. {result.outcome['reason']}"]
    if account.clones:
        share = adata.obs["is_tumor"].mean()
        lines.append(f"{share:.0%} of {adata.n_obs:,} {unit} hold tumor. Baseline: {result.outcome['baseline']}.")
        lines.append(describe_ploidy(result.outcome))
    sizes = adata.obs["clone"].value_counts()
    for clone, tumor in result.clone_table[["clone", "tumor"]].head(N_CLONES_SHOWN).itertuples(index=False):
        events = spell_findings(account.list_sure(clone), N_MAIN_EVENTS) or "no sure event"
        origin = f" of tumor {tumor}" * (len(account.tumors) > 1)
        origin += f" (neutral is {account.median_copies[tumor]:.0f} copies)" * (account.median_copies[tumor] > DIPLOID)
        lines.append(f"  Clone {clone}{origin}, {count(sizes[clone], unit[:-1])}: {events}")
    if len(account.clones) > N_CLONES_SHOWN:
        lines.append(f"  Smaller clones: {len(account.clones) - N_CLONES_SHOWN}")
    if len(result.record["warnings"]):
        lines.append(f"Warnings: {len(result.record['warnings'])}, listed in {SUMMARY}.")
    lines.append(f"Open {Path(outdir) / ('report.html' if report else SUMMARY)}")
    return "\n".join(lines)


def _describe_clone(adata: AnnData, account: Account, row: dict[str, Any]) -> dict[str, Any]:
    """`row` is the clone's row of `clone_table`."""
    clone = row.pop("clone")
    here, sure = (adata.obs["clone"] == clone).to_numpy(), account.list_sure(clone)
    return {
        "name": clone,
        **row,
        "n_spots": int(here.sum()),
        "share": here.mean(),
        "median_tumor_fraction": adata.obs["tumor_fraction"][here].median(),
        "n_events": len(account.list_events(clone)),
        "n_sure_events": len(sure),
        "main_events": list(map(str, sure[:N_MAIN_EVENTS])),
        "own_events": list(map(str, account.list_own(clone))),
    }


def _replace_nan(value: Any) -> Any:
    """Strict JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _replace_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace_nan(item) for item in value]
    return None if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)) else value
