"""Which spots hold tumor cells: those with more tumor RNA than spill alone would put there."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import expit

from scoiget.model.graph import RING, Graph
from scoiget.model.mixture import Spots
from scoiget.preprocess.neighbors import averaging_matrix

LOCAL_SPILL = 0.05  # of a spot's tumor RNA lands on the spots around it
# Spill is a larger share of a spot that is shallow, and of one that is rich in stromal genes: to these powers.
DEPTH_POWER, STROMA_POWER = 0.35, 0.4
LOW_SHARE = 0.22  # The spill that reaches everywhere is read off these spots, the poorest in tumor RNA.
AMBIENT = 0.06  # of the usual spot's counts land on a spot off the tissue, unless the raw matrix tells
STROMAL_FOLD = 1.3  # They must be so much richer in stromal genes than the tumor, or they may be tumor too.
SPILL_MARGIN, SPILL_SD = 1.0, 0.21  # Tumor cells add this much to the spill, which itself varies by this much.
PURE_SHARE, PURE_SD = 0.87, 0.05  # of the purest spots' fraction: more than spill can give
LEAST_FRACTION = 0.15  # of the purest spots': the least that can be told from none


@dataclass(frozen=True)
class Calls:
    """By spot: the tumor's share of its own RNA, the log odds that it holds tumor cells, and each clone's chance."""

    fraction: np.ndarray
    odds: np.ndarray
    membership: np.ndarray

    @property
    def probability(self) -> np.ndarray:
        return expit(self.odds)

    def take(self, rows: np.ndarray) -> Calls:
        return Calls(*(getattr(self, field.name)[rows] for field in fields(self)))

    def put(self, rows: np.ndarray, calls: Calls) -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(calls, field.name)


def find_extent(
    spots: Spots, graph: Graph, counts: np.ndarray, section: np.ndarray, empty: np.ndarray, is_placed: np.ndarray
) -> tuple[Calls, bool]:
    """`counts` is spots x (stromal, all). `empty` is what a spot off the tissue gets of those, or NaN.

    Returns the calls, and whether some section has stroma: spots that are poor in tumor RNA and rich in stromal genes.

    tumor RNA in a normal spot = local spill + level x (depth / usual)^-0.35 x (stromal share / usual)^0.4
    """
    fraction, error, depth = spots.estimate.fraction, spots.estimate.error, counts[:, 1] + 1.0
    ring, rings = (averaging_matrix(part, np.ones(len(depth))) for part in (graph.nearest[:, :RING], graph.nearest))
    reach = LOCAL_SPILL * is_placed / np.maximum(depth, 0.3 * (rings @ depth))
    local, local_share = (reach * (rings @ (rings @ values)) for values in (fraction * depth, depth))
    stroma = np.log((counts[:, 0] + ring @ counts[:, 0] + 1) / (depth + ring @ depth + 50))
    (odds, own), has_stroma = np.empty((2, len(depth))), False
    for code in np.unique(section):
        inside = section == code
        # Spots that are all but empty, as those off the tissue are, say nothing of the stroma.
        weights = inside * np.minimum(depth / (0.15 * np.average(depth, weights=depth * inside)), 1)
        scale = (depth / np.average(depth, weights=weights)) ** (DEPTH_POWER * is_placed)
        scale *= np.exp(-STROMA_POWER * (stroma - np.average(stroma, weights=weights)))
        amount = (fraction - local) * scale
        # Neighbors steady a spot, but by no more than spill and counting could have moved it.
        leeway = 2 * (SPILL_SD * np.minimum(amount, ring @ amount).clip(0) + error * scale)
        amount += (ring @ amount - amount).clip(-leeway, leeway) / 2
        is_stromal = _find_stroma(spots.readings.expected, stroma, weights)
        level, border = _measure_spill(amount, weights, LEAST_FRACTION * spots.purest, is_stromal=is_stromal)
        has_stroma |= is_stromal
        usual = np.average(fraction, weights=depth * inside).clip(0.01)
        # What an empty spot gets bounds the spill from below. Where the fit set the floor to 0, it took off the usual.
        spilled = np.where(np.isnan(empty), AMBIENT * np.average(depth, weights=weights) * is_placed, empty) / depth
        least = usual * (spilled.clip(max=1.2) - (spots.floor.max() == 0) * np.median(spilled[inside]).clip(max=0.2))
        noise = np.sqrt((SPILL_SD * level) ** 2 + (0.5 * error * scale) ** 2 + (0.03 * spots.purest) ** 2)
        odds[inside] = ((amount - np.maximum(border, least * scale)) / noise)[inside]
        # However shallow, a spot as pure as the tumor itself is not stroma with spill in it.
        purity = ((fraction + ring @ fraction) / 2 - PURE_SHARE * spots.purest) / np.hypot(
            PURE_SD * spots.purest, error
        )
        odds[inside] = np.maximum(odds, purity)[inside]
        spread = np.maximum(level / scale, least)
        share = (local_share + spread / usual).clip(max=0.6)
        own[inside] = (
            (fraction - (local + spread).clip(max=share * np.maximum(usual, rings @ fraction))) / (1 - share)
        )[inside]
    return Calls(own.clip(0, 1), odds, spots.estimate.membership), has_stroma


def _find_ends(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.quantile(values, [LOW_SHARE, 0.9], weights=weights, method="inverted_cdf")


def _find_stroma(fraction: np.ndarray, stroma: np.ndarray, weights: np.ndarray) -> bool:
    low, high = _find_ends(fraction, weights)
    poor, rich = (np.average(stroma, weights=weights * side + 1e-12) for side in (fraction <= low, fraction >= high))
    return bool(poor - rich > np.log(STROMAL_FOLD))


def _measure_spill(amount: np.ndarray, weights: np.ndarray, least: float, *, is_stromal: bool) -> tuple[float, float]:
    """The amount of tumor RNA in a section's normal spots, and that from which a spot is likelier to be tumor."""
    level, high = _find_ends(amount, weights)
    level = np.clip(level, 0, np.inf if is_stromal else least)
    margin = min(SPILL_MARGIN * level, 0.3 * (high - level))
    return level, level + max(margin, least - level / 2)
