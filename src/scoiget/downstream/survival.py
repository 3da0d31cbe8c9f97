"""Kaplan-Meier curves, log-rank tests and hazard ratios for a cohort split at a gene's median."""

import warnings

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.exceptions import ConvergenceError, ConvergenceWarning
from lifelines.statistics import logrank_test
from scipy.stats import false_discovery_control

TEST_COLUMNS = [
    *("gene", "n_high", "n_low", "events_high", "events_low", "cutoff"),
    *("hazard_ratio", "hazard_ratio_low", "hazard_ratio_high", "chi_square", "p_value", "fdr"),
]
CURVE_COLUMNS = ["gene", "group", "time", "at_risk", "events", "censored", "survival", "survival_low", "survival_high"]


def is_raw_counts(values: np.ndarray) -> bool:
    """Counts are never negative, and mostly whole even where a tool such as RSEM shares reads between genes."""
    positive = values[values > 0]
    return bool(len(positive) and not (values < 0).any() and np.mean(positive == np.round(positive)) > 0.5)


def split_at_median(expression: pd.DataFrame, outcomes: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Test each row of genes x patients; return the tests and the curves. Patients at the median count as low."""
    tests, curves = [], []
    for gene, values in expression.iterrows():
        cutoff = values.dropna().median()
        patients = outcomes.assign(high=values > cutoff)[values.notna()]
        groups = {"high": patients[patients["high"]], "low": patients[~patients["high"]]}
        test = {"gene": gene, "cutoff": cutoff}
        for name, group in groups.items():
            test |= {f"n_{name}": len(group), f"events_{name}": int(group["event"].sum())}
        high, low = groups.values()
        if len(high) and len(low) and patients["event"].any():
            logrank = logrank_test(high["time"], low["time"], high["event"], low["event"])
            test |= {"chi_square": logrank.test_statistic, "p_value": logrank.p_value, **_fit_hazard(patients)}
            curves += [_fit_curve(group).assign(gene=gene, group=name) for name, group in groups.items()]
        tests.append(test)
    table = pd.DataFrame(tests).reindex(columns=TEST_COLUMNS)
    tested = table["p_value"].notna()
    if tested.any():
        table.loc[tested, "fdr"] = false_discovery_control(table.loc[tested, "p_value"])
    steps = pd.concat(curves, ignore_index=True) if curves else pd.DataFrame()
    return table.sort_values("p_value", kind="stable", ignore_index=True), steps.reindex(columns=CURVE_COLUMNS)


def _fit_hazard(patients: pd.DataFrame) -> dict[str, float]:
    """Cox's ratio of high to low; nothing where it has no finite estimate, as when a group has no event."""
    if not patients.groupby("high")["event"].any().all():
        return {}
    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)
        try:
            model = CoxPHFitter().fit(patients.astype(float), "time", "event")
        except ConvergenceError, ConvergenceWarning:
            return {}
    low, high = np.exp(model.confidence_intervals_.loc["high"])
    return {"hazard_ratio": model.hazard_ratios_["high"], "hazard_ratio_low": low, "hazard_ratio_high": high}


def _fit_curve(patients: pd.DataFrame) -> pd.DataFrame:
    model = KaplanMeierFitter().fit(patients["time"], patients["event"])
    steps = model.event_table.rename(columns={"observed": "events"}).rename_axis("time").reset_index()
    low, high = model.confidence_interval_.to_numpy().T
    return steps.assign(survival=model.survival_function_.to_numpy()[:, 0], survival_low=low, survival_high=high)
