"""All that is known of a cohort, as its tables and its page need it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scoiget.cohort.calls import SIGNS, Calls, Cohort
from scoiget.cohort.changes import Comparison, choose_leading


@dataclass(frozen=True)
class Study:
    rows: dict[str, dict[str, Any]]  # each patient's row of cohort.tsv, with the `clones` of its summary
    traits: pd.DataFrame  # the samplesheet's own columns by patient; "" where unknown
    cohort: Cohort
    changes: pd.DataFrame
    recurrent: pd.DataFrame
    quality: pd.DataFrame
    comparison: Comparison | None

    @cached_property
    def leading(self) -> Calls:
        """The calls at the oncoprint's rows, with their counts in `places`."""
        rows, drivers, arms = choose_leading(self.changes), self.cohort.drivers, self.cohort.arms
        columns = (rows["column"] + (rows["level"] == "arm") * len(drivers.places)).to_numpy(int)
        fields = ("log2", "state", "subclonal")
        return Calls(rows, *(np.hstack([getattr(drivers, name), getattr(arms, name)])[:, columns] for name in fields))

    @cached_property
    def order(self) -> np.ndarray:
        """The cohort's rows as the figures show them: by compared group, then by the leading changes."""
        group = np.full(len(self.cohort.patients), 2)
        for number, rows in enumerate(self.comparison.groups.values() if self.comparison else ()):
            group[rows] = number
        strength = self.leading.state * self.leading.places["type"].map(SIGNS).to_numpy(int)
        return np.lexsort([*(-np.maximum(strength, 0).T[::-1]), group])
