"""Changes of arms and drivers: how often each occurs, which lead, and where two groups of patients differ."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control, fisher_exact

from scoiget.cohort.calls import IDLE_ROLES, SIGNS, Cohort
from scoiget.cohort.recurrence import MIN_PATIENTS
from scoiget.downstream.events import GAINED, LOST

N_LEADING = 12  # drivers, and as many arms
MAX_DRIVERS_PER_ARM = 2  # the others would repeat the same event
NEARLY_BEST = 0.8  # of the highest score on an arm
CLASSIC = {"gain": GAINED.split(), "loss": LOST.split()}


@dataclass(frozen=True)
class Comparison:
    key: str  # the samplesheet's column
    groups: dict[str, np.ndarray]  # two labels, each with its rows of the cohort
    tests: pd.DataFrame


def list_changes(cohort: Cohort, patients: np.ndarray | slice = slice(None)) -> pd.DataFrame:
    """A row for each arm's gain and loss, each oncogene's gain and each suppressor's loss.

    `score` is the mean height over the patients, so it grows with frequency and with amplitude. `column` is the row's
    place in `cohort.drivers` or `cohort.arms`, and `classic` marks the genes best known to act through copy number.
    """
    tables = []
    for level, calls in {"driver": cohort.drivers, "arm": cohort.arms}.items():
        for kind in SIGNS:
            heights = calls.measure_heights(kind)[patients]
            table = calls.places[["name", "arm"]].assign(level=level, type=kind).join(calls.count(kind, patients))
            table = table.assign(score=heights.sum(axis=0) / max(len(heights), 1), column=range(len(table)))
            if level == "driver":
                table["classic"] = calls.places["human"].isin(CLASSIC[kind])
                table = table[calls.places["role"] != IDLE_ROLES[kind]]
            tables.append(table)
    return pd.concat(tables, ignore_index=True)


def choose_leading(changes: pd.DataFrame) -> pd.DataFrame:
    """The oncoprint's rows: drivers by falling score, then arms by falling number of patients.

    An arm's drivers mostly change together, so the classic ones stand for it where they score nearly as well as any.
    """
    seen = changes[changes["n_patients"] > 0]
    drivers = seen[seen["level"] == "driver"].sort_values("score", ascending=False, kind="stable")
    event = [drivers["arm"], drivers["type"]]
    strong = drivers["score"] >= NEARLY_BEST * drivers["score"].groupby(event).transform("max")
    classic = drivers["classic"].astype(bool)
    stands_in = ~drivers.duplicated(["arm", "type"]) & ~(classic & strong).groupby(event).transform("any")
    drivers = drivers[classic | stands_in].drop_duplicates("name").groupby(["arm", "type"]).head(MAX_DRIVERS_PER_ARM)
    arms = seen[seen["level"] == "arm"].sort_values(["n_patients", "score"], ascending=False).drop_duplicates("name")
    return pd.concat([drivers.head(N_LEADING), arms.head(N_LEADING)], ignore_index=True)


def compare_groups(cohort: Cohort, key: str, groups: dict[str, np.ndarray]) -> Comparison:
    """Fisher's exact test of each change that at least two of the groups' patients have, among those assessed."""
    first, second = (list_changes(cohort, rows) for rows in groups.values())
    tests = first[["name", "level", "type"]].copy()
    for number, (label, changes) in enumerate(zip(groups, (first, second), strict=True), 1):
        tests[f"group_{number}"] = label
        tests = tests.join(changes[["n_patients", "n_assessed", "frequency"]].add_suffix(f"_{number}"))
    changed = np.column_stack([first["n_patients"], second["n_patients"]])
    assessed = np.column_stack([first["n_assessed"], second["n_assessed"]])
    tested = (changed.sum(axis=1) >= MIN_PATIENTS) & assessed.all(axis=1)
    p_values = [fisher_exact([has, of - has]).pvalue for has, of in zip(changed[tested], assessed[tested], strict=True)]
    tests = tests[tested].assign(p_value=p_values, fdr=false_discovery_control(p_values) if p_values else [])
    return Comparison(key, groups, tests.sort_values("p_value", kind="stable", ignore_index=True))
