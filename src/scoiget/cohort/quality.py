"""Every section's quality, and which sections stand out from the cohort."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation

# Each measure's title, its format, and the least factor from the cohort's median that could matter.
MEASURES = {
    "n_spots": ("Spots", "{:,.0f}", 4.0),
    "median_counts": ("Median counts", "{:,.0f}", 2.0),
    "kept_share": ("Spots that pass QC", "{:.0%}", 1.1),
    "gene_match": ("Genes matched", "{:.0%}", 1.1),
    "detection_limit": ("Smallest visible change", "{:.2g}", 2.0),
}
MIN_SECTIONS = 4  # fewer don't say what is usual
MAX_Z = 3.5  # robust standard deviations of the logarithm


def tabulate_quality(summaries: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """A row for each section. `odd` lists the measures in which it stands out, and an inconclusive `verdict`."""
    rows = [
        section
        | {"patient": patient, "kept_share": section["n_spots"] / section["n_input"]}
        | {"detection_limit": summary.get("detection_limit")}
        for patient, summary in summaries.items()
        for section in summary["sections"]
    ]
    table = pd.DataFrame(rows, columns=["patient", "sample", "platform", "verdict", *MEASURES])
    table = table.astype(dict.fromkeys(MEASURES, float))
    odd = {name: find_odd(table[name].to_numpy(), factor) for name, (_, _, factor) in MEASURES.items()}
    odd["verdict"] = (table["verdict"] == "inconclusive").to_numpy()
    return table.assign(odd=[[name for name in odd if odd[name][row]] for row in range(len(table))])


def find_odd(values: np.ndarray, factor: float) -> np.ndarray:
    """The values that lie both `MAX_Z` robust deviations and `factor` times above or below the median."""
    known = np.isfinite(values)
    odd = np.zeros(len(values), bool)
    if known.sum() >= MIN_SECTIONS:
        logs = np.log(np.maximum(values[known], np.finfo(np.float32).eps))
        limit = max(MAX_Z * median_abs_deviation(logs, scale="normal"), np.log(factor))
        odd[known] = np.abs(logs - np.median(logs)) > limit
    return odd
