"""The quality overview: a dot for each section, in each measure."""

from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from scoiget.cohort.quality import MEASURES
from scoiget.cohort.study import Study
from scoiget.report.cohort_parts import Chart
from scoiget.report.style import INK, RULE, shorten

COLORS = {"Section": "#8fa9c4", "Inconclusive section": INK, "Stands out": "#e07b00"}
LEFT, SPAN, ROW = 1.9, 7.7, 0.72  # inches
SHARES = ("kept_share", "gene_match")
MAX_NAMED_ODD = 3  # in each measure; the page lists all


def plot_quality(study: Study) -> Chart:
    """The line is the cohort's median."""
    table = study.quality
    measures = [name for name in MEASURES if table[name].notna().any()]
    chart = Chart(ROW * len(measures) + 0.4)
    heights = (np.arange(len(table)) * 0.618 + 0.5) % 1  # spread evenly, and the same in every row
    for number, name in enumerate(measures):
        title, form, factor = MEASURES[name]
        axes, values = chart.plate.place(LEFT, 0.1 + ROW * number, SPAN, ROW - 0.27), table[name]
        odd = np.array([name in names for names in table["odd"]])
        kinds = np.where(odd, 2, table["verdict"] == "inconclusive")
        axes.axvline(values.median(), color=INK, linewidth=0.6)
        for kind, color in enumerate(COLORS.values()):
            here = kinds == kind
            axes.scatter(values[here], heights[here], 30 if kind else 16, color, linewidths=0, clip_on=False)
        if name in SHARES:
            axes.set_xlim(0, 1.02)
        else:
            low, high = (
                min(values[values > 0].min(), values.median() / factor),
                max(values.max(), values.median() * factor),
            )
            axes.set(xscale="log", xlim=(low / 1.2, high * 1.2))
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 1000 else (1,)))
            axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _, form=form: form.format(value)))
        axes.set(ylim=(-0.25, 1.25), yticks=[])
        axes.spines["left"].set_visible(False)
        axes.tick_params(labelsize=7.5, length=2, pad=2, color=RULE)
        chart.write(LEFT - 0.12, 0.32 + ROW * number, title, align="right")
        for row in np.flatnonzero(values.notna()):
            value, patient, sample = values[row], table["patient"][row], table["sample"][row]
            label = patient if sample == patient else f"{patient}, {sample}"
            if odd[row] and odd.sum() <= MAX_NAMED_ODD:
                side = 1 if value < values.median() else -1
                place: dict[str, Any] = {
                    "xytext": (6 * side, 0),
                    "textcoords": "offset points",
                    "va": "center",
                    "size": 7,
                }
                axes.annotate(shorten(label, 36), (value, heights[row]), ha="left" if side > 0 else "right", **place)
            middle = axes.transData.transform((value, heights[row]))
            x, y = axes.transData.inverted().transform(middle + np.array([[-0.04], [0.04]]) * chart.plate.dpi).T
            chart.link(axes, x, y, f"{label}: {form.format(value)}", patient=patient)
    chart.add_key(LEFT, ROW * len(measures) + 0.22, COLORS)
    return chart
