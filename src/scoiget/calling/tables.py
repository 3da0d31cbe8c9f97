"""The clones as the tables that users see."""

import numpy as np
import pandas as pd

from scoiget.preprocess.bins import find_runs
from scoiget.result import LOH

LOH_STATE = 3  # only within `list_events`: the stored state of copy-neutral LOH is 0
EVENT_TYPES = {-1: "loss", 1: "gain", 2: "amplification", LOH_STATE: LOH}
EVENT_COLUMNS = {"clone": str, "chromosome": str, "start": int, "end": int, "type": str}
EVENT_COLUMNS |= {"log2": float, "copies": int, "confidence": float, "n_genes": int}


def locate_runs(genes: pd.DataFrame, first_gene: np.ndarray) -> pd.DataFrame:
    """Positions (1-based, closed, never overlapping) of the runs of genes that begin at `first_gene`."""
    chromosome = genes["chromosome"].to_numpy(str)[first_gene]
    start = genes["start"].to_numpy(np.int64)[first_gene]
    end = np.maximum.reduceat(genes["end"].to_numpy(np.int64), first_gene)
    following = np.where(chromosome[1:] == chromosome[:-1], start[1:] - 1, end[:-1])
    end[:-1] = np.maximum(np.minimum(end[:-1], following), start[:-1])
    n_genes = np.diff(first_gene, append=len(genes))
    return pd.DataFrame({"chromosome": chromosome, "start": start, "end": end, "n_genes": n_genes})


def average_runs(values: np.ndarray, weights: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Weighted means of the last axis, over the runs that begin at `starts`."""
    return np.add.reduceat(values * weights, starts, axis=-1) / np.add.reduceat(weights, starts, axis=-1)


def list_events(
    segments: pd.DataFrame,
    names: list[str],
    *,
    state: np.ndarray,
    log2: np.ndarray,
    copies: np.ndarray,
    confidence: np.ndarray,
) -> pd.DataFrame:
    """A row for each clone and each run of segments in one state. The arrays are clones x segments."""
    chromosome, size = pd.factorize(segments["chromosome"])[0], segments["n_genes"].to_numpy()
    rows = []
    for clone, name in enumerate(names):
        for run in find_runs(5 * chromosome + state[clone]):
            if kind := EVENT_TYPES.get(state[clone, run.start]):
                first, last = segments.iloc[run.start], segments.iloc[run.stop - 1]
                height, sure = (np.average(values[clone, run], weights=size[run]) for values in (log2, confidence))
                usual = np.bincount(copies[clone, run] + 1, size[run]).argmax() - 1
                rows.append(
                    (name, first["chromosome"], first["start"], last["end"], kind, height, usual, sure, size[run].sum())
                )
    return pd.DataFrame(rows, columns=list(EVENT_COLUMNS)).astype(EVENT_COLUMNS)
