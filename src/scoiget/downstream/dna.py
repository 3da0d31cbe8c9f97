"""Score inferred copy number against DNA, gene by gene."""

import numpy as np
import pandas as pd

MIN_LOG2 = -3.0  # a homozygous deletion has no finite ratio
ARM_CHANGE_LOG2 = 0.2  # an arm counts as changed beyond this mean: about a third of it at one copy more
MIN_ARM_GENES = 20
SCORES = ("pearson_r", "mse", "cosine", "euclidean", "manhattan", "mse_log2", "cosine_log2")


def look_up_dna(genes: pd.DataFrame, segments: pd.DataFrame) -> np.ndarray:
    """Return the DNA's log2 ratio at the middle of each gene; NaN where no segment covers it.

    Expression shows only relative copy number, so the values are set against the genes' median. Where the file covers
    under half of them, and so may list only the changes, they are set against 2 copies.
    """
    column = "copies" if "copies" in segments else "log2"
    values = np.full(len(genes), np.nan)
    middles = ((genes["start"] + genes["end"]) / 2).to_numpy()
    # Where segments overlap, the shorter is the more specific, so it comes last.
    by_length = segments.iloc[np.argsort(segments["start"] - segments["end"], kind="stable")]
    for chromosome, here in by_length.groupby("chromosome"):
        rows = np.flatnonzero(genes["chromosome"] == chromosome)
        for start, end, value in here[["start", "end", column]].to_numpy():
            values[rows[(start <= middles[rows]) & (middles[rows] <= end)]] = value
    covered = 2 * np.isfinite(values).sum() > len(values)
    if column == "log2":
        return np.maximum(values - (np.nanmedian(values) if covered else 0), MIN_LOG2)
    ploidy = max(np.nanmedian(values), 1) if covered else 2
    return np.log2(np.maximum(values / ploidy, 2**MIN_LOG2))


def score_profile(inferred: np.ndarray, dna: np.ndarray) -> dict[str, float]:
    """Compare two log2 profiles. The paper's four distances are on copies, with 2 as neutral."""
    ours, theirs = 2 * np.exp2(inferred), 2 * np.exp2(dna)
    varies = np.ptp(inferred) > 0 and np.ptp(dna) > 0
    return {
        "pearson_r": _cosine(inferred - inferred.mean(), dna - dna.mean()) if varies else np.nan,
        "mse": float(np.mean((ours - theirs) ** 2)),
        "cosine": _cosine(ours, theirs),
        "euclidean": float(np.linalg.norm(ours - theirs)),
        "manhattan": float(np.abs(ours - theirs).sum()),
        "mse_log2": float(np.mean((inferred - dna) ** 2)),
        "cosine_log2": _cosine(inferred, dna),
    }


def compare_arms(inferred: np.ndarray, dna: np.ndarray, arms: np.ndarray) -> pd.DataFrame:
    """Call each arm's mean in both profiles, and say whether the calls agree."""
    grouped = pd.DataFrame({"arm": arms, "dna_log2": dna, "log2": inferred}).groupby("arm", sort=False)
    table = grouped.mean().assign(n_genes=grouped.size()).reset_index()
    for call, column in (("dna_call", "dna_log2"), ("call", "log2")):
        means = table[column]
        table[call] = np.select([means > ARM_CHANGE_LOG2, means < -ARM_CHANGE_LOG2], ["gain", "loss"], "neutral")
    table["agrees"] = table["call"] == table["dna_call"]
    return table[table["n_genes"] >= MIN_ARM_GENES]


def _cosine(first: np.ndarray, second: np.ndarray) -> float:
    norm = np.linalg.norm(first) * np.linalg.norm(second)
    return float(first @ second / norm) if norm else np.nan
