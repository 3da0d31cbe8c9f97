"""The cohort's page, and its figures as files."""

import base64
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import matplotlib as mpl

from scoiget import __version__
from scoiget.cohort.calls import CLONAL_SHARE
from scoiget.cohort.folders import FIGURES
from scoiget.cohort.quality import MEASURES, MIN_SECTIONS
from scoiget.cohort.recurrence import MAX_FDR
from scoiget.cohort.study import Study
from scoiget.report.cohort_genome import plot_frequencies, plot_groups, plot_patients
from scoiget.report.cohort_oncoprint import plot_oncoprint
from scoiget.report.cohort_parts import Chart
from scoiget.report.cohort_quality import plot_quality
from scoiget.report.style import styled

LABELS = {"tumor": "Tumor", "no_cnv": "No change detected", "inconclusive": "Inconclusive", "failed": "Failed"}
FORMATS: dict[str, dict[str, Any]] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}  # no dates


@styled
def write_page(study: Study, folder: Path) -> None:
    """One self-contained page, with a figure wherever there is something to show."""
    counted, comparison = bool(study.cohort.patients), study.comparison
    plots = {
        "frequencies": (plot_frequencies, counted),
        "oncoprint": (plot_oncoprint, len(study.leading.places)),
        "groups": (plot_groups, comparison and all(map(len, comparison.groups.values()))),
        "patients": (plot_patients, counted),
        "quality": (plot_quality, len(study.quality)),
    }
    figures = {name: _save(plot(study), folder / FIGURES / name) for name, (plot, shown) in plots.items() if shown}
    environment = jinja2.Environment(loader=jinja2.PackageLoader("scoiget.report"), autoescape=True, lstrip_blocks=True)
    links = {name: row["link"] for name, row in study.rows.items() if "link" in row}
    page = environment.get_template("cohort.html").render(
        study=study,
        figures=figures,
        addresses={name: "./" * (link[0] != "/") + quote(link) for name, link in links.items()},
        counts=Counter(row["verdict"] for row in study.rows.values()),
        burden=study.cohort.loci.measure_burden(),
        labels=LABELS,
        measures=MEASURES,
        limits={"fdr": MAX_FDR, "clonal": CLONAL_SHARE, "sections": MIN_SECTIONS},
        version=__version__,
    )
    (folder / "cohort.html").write_text(page, encoding="utf-8")


def _save(chart: Chart, stem: Path) -> dict[str, Any]:
    stem.parent.mkdir(exist_ok=True)
    with mpl.rc_context({"svg.hashsalt": "scoiget", "pdf.fonttype": 42}):  # the same bytes each time; editable text
        for suffix, metadata in FORMATS.items():
            chart.plate.savefig(stem.with_suffix(f".{suffix}"), dpi=200, metadata=metadata)
    return {"svg": base64.b64encode(stem.with_suffix(".svg").read_bytes()).decode(), "links": chart.links}
