"""Allele-specific events as characters of the tree.

The tree reads one level for each clone and segment. So what alleles tell apart gets a lane of its own, as if it lay on
another chromosome: a change of the second haplotype where another clone has it on the first, and LOH of either.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from scoiget.downstream.tree import Profiles
from scoiget.result import LOH

MARK = "\t"  # between a chromosome and its lane; no name holds one
MIRRORED, LOH_LANES = "mirrored", {"first": 1, "second": -1}
LOH_ERROR = 0.05  # of the stand-in log2 of -1, so that only its confidence prices the call


def add_lanes(profiles: Profiles, minor: np.ndarray, haplotype: np.ndarray, mirrored: np.ndarray) -> Profiles:
    """All three are clones x segments. `mirrored` flags the changes that another clone has on the other haplotype."""
    moved, median = mirrored & (haplotype < 0), profiles.median_copies[:, None].astype(int)

    def keep(own: np.ndarray) -> Profiles:
        copies = np.where(own, profiles.copies, median)
        return replace(profiles, state=profiles.state * own, copies=copies, log2_raw=profiles.log2_raw * own)

    lanes = {"": (keep(~moved), np.ones(moved.shape[1], bool)), MIRRORED: (keep(moved), moved.any(0))}
    for name, side in LOH_LANES.items():
        # A clone that went on to gain or lose copies there still has the LOH.
        has = (minor == 0) & (haplotype == side)
        arrays = {"state": -has.astype(int), "copies": np.full(has.shape, -1), "log2_raw": -has.astype(float)}
        lane = replace(profiles, se=np.where(minor < 0, np.inf, LOH_ERROR), **arrays)
        lanes[name] = lane, (has & (profiles.state == 0)).any(0)
    tables = []
    for name, (_, used) in lanes.items():
        stretch = np.cumsum(~used).astype(str)  # Segments that were not neighbors must not become so.
        place = profiles.segments["chromosome"].astype(str) + MARK + name + MARK + stretch
        tables.append(profiles.segments.assign(chromosome=place)[used])
    joined = {
        field: np.hstack([getattr(lane, field)[:, used] for lane, used in lanes.values()])
        for field in ("state", "copies", "log2_raw", "se", "confidence")
    }
    return replace(profiles, segments=pd.concat(tables, ignore_index=True), **joined)


def remove_lanes(steps: pd.DataFrame) -> pd.DataFrame:
    """Put the steps of the tree back on their chromosomes. LOH changes neither state nor copies."""
    parts = steps["chromosome"].astype(str).str.split(MARK)
    steps, is_loh = steps.assign(chromosome=parts.str[0]), parts.str[1].isin(LOH_LANES)
    steps.loc[is_loh & (steps["type"] != "reversal"), "type"] = LOH
    steps.loc[is_loh, ["from_state", "to_state", "from_copies", "to_copies", "log2"]] = 0, 0, -1, -1, 0.0
    return steps
