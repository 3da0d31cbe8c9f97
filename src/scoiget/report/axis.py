"""The genome as an axis on which each assessed gene takes equal room, so that a focal event stays visible."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from scoiget.report.style import RULE

MIN_LABEL_GAP = 0.019  # of the axis, between two chromosomes' labels


class GenomeAxis:
    """Built from genes in genome order, with `chromosome`, `start` and `end`."""

    def __init__(self, genes: pd.DataFrame) -> None:
        self.size = len(genes)
        by_chromosome = _find_middles(genes).groupby(genes["chromosome"].astype(str).to_numpy(), sort=False)
        self._middles = {str(name): np.sort(middles.to_numpy()) for name, middles in by_chromosome}
        self._edges = np.cumsum([0, *map(len, self._middles.values())])

    def locate(self, regions: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Where each region begins and ends on the axis."""
        left, right = np.zeros((2, len(regions)), dtype=int)
        chromosomes = regions["chromosome"].astype(str).to_numpy()
        for offset, (name, middles) in zip(self._edges, self._middles.items(), strict=False):
            here = chromosomes == name
            left[here] = offset + np.searchsorted(middles, regions["start"].to_numpy()[here])
            right[here] = offset + np.searchsorted(middles, regions["end"].to_numpy()[here], side="right")
        return left, right

    def index(self, regions: pd.DataFrame) -> np.ndarray:
        """For each place on the axis, the row of the last of the ordered `regions` that begins at or before it."""
        left = np.maximum.accumulate(self.locate(regions)[0])
        return np.maximum(np.searchsorted(left, np.arange(self.size), side="right") - 1, 0)

    def draw(self, axes: Axes, *, labels: bool = True, color: str = RULE) -> None:
        """Part the chromosomes with lines, and name as many as fit."""
        axes.vlines(self._edges[1:-1], 0, 1, transform=axes.get_xaxis_transform(), color=color, linewidth=0.5)
        axes.set(xlim=(0, self.size), xticks=[])
        below, last = axes.get_xaxis_transform() + ScaledTranslation(0, -0.05, axes.figure.dpi_scale_trans), -np.inf
        for name, center in zip(self._middles, (self._edges[1:] + self._edges[:-1]) / 2, strict=True):
            if labels and center - last >= MIN_LABEL_GAP * self.size:
                axes.text(center, 0, name.removeprefix("chr"), ha="center", va="top", size=8, transform=below)
                last = center


def _find_middles(regions: pd.DataFrame) -> pd.Series:
    return (regions["start"].astype(float) + regions["end"]) / 2
