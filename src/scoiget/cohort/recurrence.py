"""Gains and losses that more patients share than their burdens explain.

A gene's score is the sum of the patients' heights there, as in GISTIC (Beroukhim et al. 2007, PNAS 104:20007). Under
the null, each patient's profile is turned around the genome by a random amount, which keeps its burden. Its height at
a gene is then a draw from its own heights, so the null of the sum is the convolution of the patients' histograms.
That is computed exactly: there is no permutation and no seed.
"""

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from scoiget.cohort.calls import IDLE_ROLES, SIGNS, Calls, Cohort
from scoiget.genome.cytobands import name_region

MAX_FDR = 0.05
HEIGHT_STEP = 0.05  # log2; the histograms' bin
MIN_PATIENTS = 2
MAX_GAP_GENES = 50  # a shorter dip under the threshold doesn't split a region
COLUMNS = [
    *("type", "arm", "cytoband", "chromosome", "start", "end", "n_genes"),
    *("frequency", "n_patients", "n_subclonal", "n_assessed", "mean_log2", "p_value", "fdr"),
    *("peak", "peak_start", "peak_end", "peak_drivers", "drivers", "patients"),
]


def find_recurrent(cohort: Cohort) -> pd.DataFrame:
    """A row for each recurrent stretch of an arm, by rising FDR. Counts and tests are those at its highest gene."""
    loci, rows = cohort.loci, []
    if not loci.log2.size:
        return pd.DataFrame(columns=COLUMNS)
    steps = {kind: np.ceil(loci.measure_heights(kind) / HEIGHT_STEP).astype(np.int8) for kind in SIGNS}
    chromosomes = pd.factorize(loci.places["chromosome"])[0]
    arms = pd.factorize(loci.places["chromosome"] + loci.places["arm"])[0]
    p_values = np.array([compute_p_values(steps[kind], loci.assessed, arms) for kind in SIGNS])
    fdrs = false_discovery_control(p_values, axis=None).reshape(p_values.shape)  # one family for gains and losses
    for kind, p_value, fdr in zip(SIGNS, p_values, fdrs, strict=True):
        counts = loci.count(kind).assign(p_value=p_value, fdr=fdr)
        passed = np.flatnonzero((fdr <= MAX_FDR) & (counts["n_patients"] >= MIN_PATIENTS))
        for region in split_regions(passed, chromosomes, arms):
            summit, peak = find_peak(steps[kind][:, region])
            described = _describe(cohort, kind, region, region[summit], region[peak])
            rows.append(described | counts.iloc[[region[summit]]].to_dict("records")[0])
    return pd.DataFrame(rows, columns=COLUMNS).sort_values(["fdr", "p_value"], ignore_index=True, kind="stable")


def compute_p_values(steps: np.ndarray, assessed: np.ndarray, arms: np.ndarray) -> np.ndarray:
    """P(null sum >= the sum of each column of `steps`), which holds whole numbers by patient and gene.

    A patient enters the null of the arms on which any of its genes were assessed, so a missing arm isn't read as a
    neutral one. Single missing genes add nothing to the sum, which can only raise their p-value.
    """
    histograms = [np.bincount(own[seen]) / seen.sum() for own, seen in zip(steps, assessed, strict=True)]
    sums, p_values = steps.sum(axis=0, dtype=np.int64), np.ones(steps.shape[1])
    tails: dict[bytes, np.ndarray] = {}
    for arm in np.unique(arms):
        present = assessed[:, arms == arm].any(axis=1)
        if present.tobytes() not in tails:
            null = np.ones(1)
            for patient in np.flatnonzero(present):
                null = np.convolve(null, histograms[patient])
            tails[present.tobytes()] = np.cumsum(null[::-1])[::-1]
        p_values[arms == arm] = tails[present.tobytes()][sums[arms == arm]]
    return np.clip(p_values, np.finfo(float).tiny, 1)


def split_regions(passed: np.ndarray, chromosomes: np.ndarray, arms: np.ndarray) -> list[np.ndarray]:
    """Part the genes that passed at gaps and between arms. A few that reach over a centromere are left out.

    Breakpoints aren't sharp, so an arm's loss often takes the first genes of the other arm. That is no second finding.
    """
    regions: list[np.ndarray] = []
    breaks = (np.diff(passed) > MAX_GAP_GENES) | (np.diff(chromosomes[passed]) != 0)
    for run in np.split(passed, np.flatnonzero(breaks) + 1) if len(passed) else ():
        parts = np.split(run, np.flatnonzero(np.diff(arms[run])) + 1)
        longest = max(parts, key=len)
        for part in parts:
            if part is longest or len(part) > min(MAX_GAP_GENES, (arms == arms[part[0]]).sum() / 2):
                regions.append(part)
    return regions


def find_peak(steps: np.ndarray) -> tuple[int, np.ndarray]:
    """The column with the highest sum, and all that are highest with any one patient left out."""
    sums = steps.sum(axis=0, dtype=np.int32)
    variants = np.vstack([sums, sums - steps])
    highest = np.flatnonzero(sums == sums.max())
    return highest[len(highest) // 2], np.flatnonzero((variants == variants.max(axis=1, keepdims=True)).any(axis=0))


def _describe(cohort: Cohort, kind: str, region: np.ndarray, summit: int, peak: np.ndarray) -> dict[str, object]:
    loci = cohort.loci
    whole, top = (_span(loci, genes) for genes in (region, peak))
    carriers = loci.state[:, summit] * SIGNS[kind] > 0
    drivers = cohort.drivers.places.query("role != @idle", local_dict={"idle": IDLE_ROLES[kind]})

    def name(chromosome: str, start: int, end: int) -> str:
        bands = name_region(chromosome, start, end, genome=cohort.genome)
        return bands or f"{chromosome}:{start / 1e6:.0f}-{end / 1e6:.0f} Mb"

    def list_drivers(chromosome: str, start: int, end: int) -> str:
        return ",".join(drivers["name"][(drivers["chromosome"] == chromosome) & drivers["start"].between(start, end)])

    return dict(zip(["chromosome", "start", "end"], whole, strict=True)) | {
        "type": kind,
        "arm": loci.places["arm"].iloc[summit],
        "cytoband": name(*whole),
        "n_genes": region[-1] - region[0] + 1,
        "mean_log2": loci.log2[carriers, summit].mean(),
        "peak": name(*top),
        "peak_start": top[1],
        "peak_end": top[2],
        "peak_drivers": list_drivers(*top),
        "drivers": list_drivers(*whole),
        "patients": [patient for patient, has in zip(cohort.patients, carriers, strict=True) if has],
    }


def _span(loci: Calls, genes: np.ndarray) -> tuple[str, int, int]:
    places = loci.places.iloc[genes]
    return places["chromosome"].iloc[0], places["start"].min(), places["end"].max()
