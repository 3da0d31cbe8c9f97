"""What a map can show: a value for each spot, and the colors that the figures and the page give it alike."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from matplotlib.colors import Colormap, to_rgba_array

from scoiget.downstream.events import Region
from scoiget.downstream.lookup import overlap
from scoiget.report.story import Story
from scoiget.report.style import AMOUNT_COLORS, RATIO_COLORS, UNCERTAIN, Span, color_labels, name_group

STEPS = 100  # of color, between a number's limits
MAX_ANNOTATIONS = 12
MIN_ARM_GENES = 30


@dataclass(frozen=True)
class Layer:
    """`values` index `labels` (label to color), with -1 for none; or are numbers, on a `scale` within `limits`."""

    name: str
    values: np.ndarray
    labels: dict[str, str] = field(default_factory=dict)
    scale: Colormap = field(default_factory=lambda: AMOUNT_COLORS)
    limits: Span = (0, 1)
    key: str = ""  # its column of the spots
    tile: np.ndarray | None = None  # each spot's row of `values`, if not its own

    @property
    def palette(self) -> np.ndarray:
        """The RGBA color of each code."""
        return to_rgba_array(list(self.labels.values())) if self.labels else self.scale(np.linspace(0, 1, STEPS + 1))

    def encode(self, rows: np.ndarray) -> np.ndarray:
        """These spots' rows of the palette. It is -1 for a missing value, and for the row -1, which is no spot."""
        values = self.values[rows if self.tile is None else self.tile[rows]]
        if not self.labels:
            steps = np.round(STEPS * np.clip((values - self.limits[0]) / np.ptp(self.limits), 0, 1))
            values = np.nan_to_num(steps, nan=-1).astype(int)
        return np.where(rows < 0, -1, values)


def list_layers(story: Story) -> dict[str, Layer]:
    """The calls, the depth and the user's annotations, by column of `spots`. The clones come first."""
    spots = story.spots
    codes = spots["clone"].cat.set_categories(list(story.colors)).cat.codes.to_numpy()
    labels = {name_group(group): color for group, color in story.colors.items()}
    if story.is_uncertain.any():
        codes, labels = np.where(story.is_uncertain, len(labels), codes), labels | {"Uncertain": UNCERTAIN}
    layers = [Layer("Clone", codes, labels, key="clone")]
    if story.verdict != "inconclusive":
        layers += [
            _show_numbers("Tumor fraction", spots["tumor_fraction"], 1),
            _show_numbers("Tumor probability", spots["tumor_probability"], 1),
            # A floor on the range keeps the noise of a quiet section from looking like a signal.
            _show_numbers("CNV score", spots["cnv_score"], _find_top(spots["cnv_score"], 0.05)),
            _show_labels("Domain", spots["domain"]),
        ]
    layers.append(_show_numbers("Counts", spots["total_counts"], _find_top(spots["total_counts"], 1)))
    if "piece" in spots and (spots.groupby("sample", observed=True)["piece"].nunique() > 1).any():
        layers.append(_show_labels("Piece", spots["piece"]))
    layers += [_show_labels(name, spots[name]) for name in list_annotations(story)]
    return {layer.key: layer for layer in layers}


def list_annotations(story: Story) -> list[str]:
    """The user's columns that tell some spots from others. That of `--groups` is the first."""
    names = [name for name in story.record["annotations"] if story.spots[name].nunique(dropna=False) > 1]
    return sorted(names, key=lambda name: name != story.groups.get("column"))[:MAX_ANNOTATIONS]


def list_arms(story: Story) -> dict[str, Region]:
    """The arms with enough genes for a map."""
    arms = story.genes.groupby("arm", sort=False)["start"].agg(["size", "min", "max"])
    chromosomes = story.genes.groupby("arm")["chromosome"].first()
    return {arm: (chromosomes[arm], start, end) for arm, size, start, end in arms.itertuples() if size >= MIN_ARM_GENES}


def show_regions(story: Story, regions: dict[str, Region]) -> dict[str, Layer]:
    """The log2 ratio of the bins that touch each region. A region that no bin touches is left out."""
    if (evidence := story.evidence) is None:
        return {}
    members = {name: here for name, region in regions.items() if (here := overlap(evidence.bins, region)).any()}
    if not members:
        return {}
    layers = {}
    for name, log2 in zip(members, evidence.map_regions(np.column_stack(list(members.values()))).T, strict=True):
        genes = evidence.bins["n_genes"][members[name]].sum()
        title = f"{name}: {'called ' * evidence.is_called}log2 ratio of {genes:,} genes"
        limit = max(1, round(float(np.quantile(log2, 0.98))))  # else spill from an amplicon saturates all
        layers[name] = Layer(title, log2, scale=RATIO_COLORS, limits=(-limit, limit), tile=evidence.tile)
    return layers


def _show_numbers(name: str, column: pd.Series, top: float) -> Layer:
    return Layer(name, column.to_numpy(np.float32), limits=(0, top), key=str(column.name))


def _show_labels(name: str, column: pd.Series) -> Layer:
    values = column.astype("category").cat.remove_unused_categories().cat
    return Layer(name, values.codes.to_numpy(), color_labels(list(map(str, values.categories))), key=str(column.name))


def _find_top(values: pd.Series, floor: float) -> float:
    """The 99th percentile, to two digits."""
    return float(f"{np.fmax(values.quantile(0.99), floor):.2g}")
