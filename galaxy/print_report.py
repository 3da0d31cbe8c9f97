"""Write report.pdf from a result's summary.json and figures: print_report.py RESULT_FOLDER.

Galaxy shows a web page as source text unless an administrator trusts its tool, but it always shows a PDF.
"""

import json
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

import matplotlib
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image

from scoiget.downstream.account import VERDICTS, count, describe_ploidy

WIDTH, HEIGHT, MARGIN = 595, 842, 45  # A4, in points
LEADING, COLUMNS = 15, 88
FULL_WIDTH_PX = 1400  # narrower figures are not blown up
# The figures that come first, in this order. Any other follows under its file's name.
TITLES = {
    "clone_map": "Clones on the tissue",
    "labels": "Your labels",
    "tree": "The clones' tree",
    "profiles": "Copy number of each clone",
    "heatmap": "Counts along the genome, spot by spot",
    "groups": "Copy number of each label",
    "fraction_map": "Tumor fraction",
    "probability_map": "Probability of tumor",
    "score_map": "Burden of copy-number change",
    "paga": "How the clones connect in expression",
    "compare": "Comparison with DNA",
}

Block = tuple[str, str | Path]  # a heading, and its text or figure


def list_blocks(folder: Path) -> Iterator[Block]:
    summary = json.loads((folder / "summary.json").read_bytes())
    lines = [summary["reason"]]
    if summary["clones"]:
        share = f"{summary['tumor_share']:.0%} of {summary['n_spots']:,} spots are tumor."
        lines += [share, describe_ploidy(summary | {"ploidy": summary["ploidy"] or float("nan")})]
    elif summary["verdict"] == "no_cnv":
        lines.append("This does not rule out cancer, as some tumors have a quiet genome.")
    yield VERDICTS[summary["verdict"]], " ".join(lines)
    if summary["warnings"]:
        yield "Warnings", "\n".join(f"- {text}" for text in summary["warnings"])
    for tumor in summary["tumors"]:
        if len(tumor["clones"]) > 1:
            yield f"Shared by clones {', '.join(tumor['clones'])}", ", ".join(tumor["shared_events"]) or "No sure event"
    for clone in summary["clones"]:
        lists = {
            "Main events": clone["main_events"] or ["none is sure"],
            "Of its own": clone["own_events"] if summary["n_clones"] > 1 else [],
        }
        text = "\n".join(f"{name}: {', '.join(events)}." for name, events in lists.items() if events)
        yield f"Clone {clone['name']}: {count(clone['n_spots'], 'spot')}", text
    form = "{sample}: {words}. {n_spots:,} spots, median {median_counts:,.0f} counts."
    lines = [form.format(words=VERDICTS[row["verdict"]], **row) for row in summary["sections"]]
    yield "Sections", "\n".join(lines)
    yield f"Baseline: {summary['baseline']}", summary["baseline_reason"]
    about = "Copy number is inferred from RNA: it is for research, not diagnosis. The interactive report has the rest."
    yield f"SCOIGET {summary['versions']['scoiget']}, on {summary['genome']}", about

    paths = sorted(folder.glob("figures/*.png"))
    kinds = {path: "labels" if path.stem.startswith("labels_") else path.stem for path in paths}
    for path in sorted(paths, key=lambda path: [*TITLES, kinds[path]].index(kinds[path])):
        yield TITLES.get(kinds[path], path.stem.replace("_", " ").capitalize()), path


def set_pages(folder: Path) -> list[Figure]:
    pages: list[Figure] = []
    top = 0.0  # of the free part of the last page, from its foot

    def make_room(height: float) -> None:
        nonlocal top
        if top - height < MARGIN:
            pages.append(Figure((WIDTH / 72, HEIGHT / 72)))
            top = HEIGHT - MARGIN

    def write(text: str, **style: object) -> None:
        nonlocal top
        for line in textwrap.wrap(text, COLUMNS):
            make_room(LEADING)
            top -= LEADING
            pages[-1].text(MARGIN / WIDTH, top / HEIGHT, line, parse_math=False, size=10, **style)

    for heading, content in list_blocks(folder):
        top -= LEADING / 2
        if isinstance(content, str):
            make_room(3 * LEADING)
            write(heading, weight="bold")
            for paragraph in content.splitlines():
                write(paragraph)
            continue
        image = Image.open(content).convert("RGB")
        height = min(
            (WIDTH - 2 * MARGIN) * image.height / max(image.width, FULL_WIDTH_PX), HEIGHT - 2 * MARGIN - 3 * LEADING
        )
        make_room(height + 2 * LEADING)
        write(heading, weight="bold")
        top -= height + LEADING / 2
        axes = pages[-1].add_axes((MARGIN / WIDTH, top / HEIGHT, 1 - 2 * MARGIN / WIDTH, height / HEIGHT))
        axes.imshow(image, interpolation="none")
        axes.set_axis_off()
        axes.set_anchor("W")
    return pages


def print_report(folder: Path) -> None:
    with matplotlib.rc_context({"pdf.fonttype": 42}), PdfPages(folder / "report.pdf") as pdf:
        for page in set_pages(folder):
            pdf.savefig(page)


if __name__ == "__main__":
    print_report(Path(sys.argv[1]))
