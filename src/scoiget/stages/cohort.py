"""The cohort stage: from the patients' result folders to what they share, as tables and a page."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scoiget.cohort.calls import Cohort, gather
from scoiget.cohort.changes import compare_groups, list_changes
from scoiget.cohort.folders import link_result, name_patients, select_folders
from scoiget.cohort.profile import Profile, read_profile
from scoiget.cohort.quality import tabulate_quality
from scoiget.cohort.recurrence import find_recurrent
from scoiget.cohort.study import Study
from scoiget.cohort.tables import tabulate_study
from scoiget.errors import InputError
from scoiget.io.output import SUMMARY, PathLike, check_folder, write_folder
from scoiget.io.traits import choose_groups, read_traits
from scoiget.io.tsv import write_table
from scoiget.report.cohort import write_page
from scoiget.result import FORMAT_VERSION

logger = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """A patient with its result folder, or with the reason why it has none; and what else is known of it."""

    patient: str
    result: PathLike | None = None
    error: str | None = None
    traits: dict[str, str] | None = None


def read_outcomes(path: Path) -> list[Outcome]:
    """Read a JSON list of outcomes. Relative folders start at the working directory."""
    try:
        outcomes = [Outcome(**entry) for entry in json.loads(path.read_bytes())]
        return [
            Outcome(str(name), result and Path(result), error, {key: str(text) for key, text in (traits or {}).items()})
            for name, result, error, traits in outcomes
        ]
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a JSON list of objects with 'patient', and 'result' or 'error'.") from error


def list_outcomes(results: Iterable[PathLike], outdir: PathLike) -> list[Outcome]:
    """Name the patient of each result folder."""
    folders = select_folders(results, outdir)
    return list(map(Outcome, name_patients(folders), folders, strict=True))


def write_cohort(
    outcomes: Sequence[Outcome],
    outdir: PathLike,
    *,
    samplesheet: PathLike | None = None,
    compare_key: str | None = None,
    compare_cat: Sequence[str] = (),
) -> Study:
    """Write the cohort's tables, figures and page. docs/cohorts.md describes them."""
    names = [outcome.patient for outcome in outcomes]
    if not names:
        raise InputError("There is no result among the inputs. Give the folders that `scoiget run` wrote.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Patient {repeated[0]!r} is listed twice. Give each patient a name of its own.")
    traits = pd.DataFrame([outcome.traits or {} for outcome in outcomes], index=names, dtype=object).fillna("")
    if samplesheet is not None:
        traits = read_traits(Path(samplesheet), names)
    groups = choose_groups(traits, compare_key, compare_cat)
    check_folder(outdir, inputs=[samplesheet], command="cohort")

    rows, summaries, folders = {}, {}, {}
    for name, result, error, _ in outcomes:
        if result is None:
            rows[name] = {"patient": name, "verdict": "failed", "reason": error}
            continue
        with _reading(result):
            summaries[name], folders[name] = _read_summary(Path(result)), Path(result)
            rows[name] = {"patient": name} | _describe(summaries[name], result, outdir)
    cohort = _gather(summaries, folders)
    for name, burden in zip(cohort.patients, cohort.loci.measure_burden(), strict=True):
        rows[name]["changed_share"] = burden
    comparison = None
    if groups:
        labels = traits.loc[cohort.patients, groups.key].to_numpy()
        comparison = compare_groups(
            cohort, groups.key, {name: np.flatnonzero(labels == name) for name in groups.labels}
        )
    study = Study(
        rows, traits, cohort, list_changes(cohort), find_recurrent(cohort), tabulate_quality(summaries), comparison
    )
    with write_folder(outdir, inputs=[samplesheet], command="cohort") as folder:
        for name, table in tabulate_study(study):
            write_table(table, folder / name)
        write_page(study, folder)
    return study


@contextmanager
def _reading(folder: PathLike) -> Iterator[None]:
    remedy = "Give a folder that `scoiget run` finished."
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"{error.filename} is missing. {remedy}") from error
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{folder} holds a damaged summary or table ({error}). {remedy}") from error


def _read_summary(folder: Path) -> dict[str, Any]:
    summary = json.loads((folder / SUMMARY).read_bytes())
    if summary["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a newer scoiget ({summary['versions']['scoiget']}). Upgrade.")
    return summary


def _describe(summary: dict[str, Any], result: PathLike, outdir: PathLike) -> dict[str, Any]:
    row = {key: summary[key] for key in ("verdict", "reason", "n_spots", "baseline", "clones")}
    if summary["verdict"] != "inconclusive":  # where a zero would read as an answer
        row |= {key: summary[key] for key in ("n_clones", "tumor_share")}
    return row | {
        "ploidy": summary.get("ploidy"),  # format 1 has none
        "ploidy_source": summary.get("ploidy_source", "unknown"),
        "sections": ", ".join(section["sample"] for section in summary["sections"]),
        "main_events": "; ".join(f"{clone['name']}: {', '.join(clone['main_events'])}" for clone in summary["clones"]),
        "warnings": " ".join(summary["warnings"]),
        "link": link_result(result, "report.html" if "report.html" in summary["files"] else SUMMARY, outdir),
    }


def _gather(summaries: dict[str, dict[str, Any]], folders: dict[str, Path]) -> Cohort:
    counted = {name: summary for name, summary in summaries.items() if summary["verdict"] != "inconclusive"}
    examples = {summary["genome"]: name for name, summary in counted.items()}
    if len(examples) > 1:
        found = " and ".join(f"{name} is on {genome}" for genome, name in examples.items())
        raise InputError(f"The results' positions can't be compared: {found}. Run all with the same --genome.")

    def read_profiles() -> Iterator[tuple[str, Profile]]:
        for name, summary in counted.items():
            with _reading(folders[name]):
                profile = read_profile(folders[name], summary)
            yield name, profile

    logger.info("Reading %d result(s)", len(summaries))
    bundled = not any("gtf" in summary["parameters"] for summary in counted.values())
    return gather(read_profiles(), genome=next(iter(examples), ""), bundled=bundled)
