"""Whole copies of each haplotype: the chains of `copies`, with each state split by how its copies are shared out.

The likelihood of a state is that of expression for its total times that of the alleles for its lean.
"""

from dataclasses import dataclass

import numpy as np

from scoiget.model.copies import LEAST_ODD_SHARE, Copies
from scoiget.model.hmm import Chain
from scoiget.model.imbalance import Noise, Table, Tally
from scoiget.reference.learned import COPIES

REDRAWS, CENTROMERE_REDRAW = 30, 0.3  # how often along a genome the copies are shared out anew while their total stays


@dataclass(frozen=True)
class Haplotypes(Copies):
    """All clones x bins. `first` is the copies of the first haplotype, which is one and the same in all clones.

    `side` is 1 where that haplotype is surely in excess, and -1 where the other is. `certainty` is the probability of
    the minor copies given the total, and `loh` that of a lost haplotype. `against_usual` is the alleles' log
    likelihood ratio of these copies to the median copy number, shared out as evenly as can be.
    """

    first: np.ndarray
    side: np.ndarray
    certainty: np.ndarray
    loh: np.ndarray
    against_usual: np.ndarray
    noise: Noise

    @property
    def minor(self) -> np.ndarray:
        return np.minimum(self.first, self.called - self.first)

    @property
    def is_even(self) -> bool:
        """Whether the first clone has next to no odd copies of either haplotype, so that it might be halved."""
        total = self.called[0]
        return bool(np.mean(((total | self.first[0]) % 2 == 1) & (total < 6)) < LEAST_ODD_SHARE)

    @property
    def tilt(self) -> np.ndarray:
        return to_tilt(self.first, self.called)


@dataclass(frozen=True)
class AllelePools:
    """Pools of spots, with their `shares` (pools x clones), and `owner`: the clone that each speaks for, or -1."""

    tally: Tally
    shares: np.ndarray
    owner: np.ndarray
    noise: Noise

    def weigh_clones(self, levels: np.ndarray, scale: float = 1.0) -> np.ndarray:
        """Pools x clones x bins: each clone's share of the RNA."""
        shares = self.shares * scale / np.maximum(scale * self.shares.sum(1, keepdims=True), 1)
        return shares[..., None] * (1 + levels) / np.maximum(1 + shares @ levels, 0.05)[:, None]

    def find_lean(self, levels: np.ndarray, tilt: np.ndarray, scale: float = 1.0) -> np.ndarray:
        """Pools x bins."""
        return np.einsum("pcb,cb->pb", self.weigh_clones(levels, scale), tilt)


def to_tilt(first: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The first haplotype's share of the copies, less 1/2."""
    return (first - total / 2) / np.maximum(total, 1)


def dilute(purity: np.ndarray | float, levels: np.ndarray) -> np.ndarray:
    """The tumor's share of a locus's RNA: purity x dosage / (purity x dosage + 1 - purity)."""
    purity = np.minimum(purity, 1)
    return purity * (1 + levels) / (1 + purity * levels)


def split_states(chain: Chain, state: np.ndarray, share: np.ndarray, n_bins: int) -> Chain:
    """Split each state of a chain. `state` names each new one's origin; `share` is hypotheses x new states."""
    same = state[:, None] == state
    share = share / (share @ same)

    def split(moves: np.ndarray, redraw: float) -> np.ndarray:
        kept = (1 - redraw) * (np.eye(len(state)) - same * share[:, None])
        return (moves[:, state][:, :, state] * (share[:, None] + kept)).astype(np.float32)

    start = (chain.start[:, state] * share).astype(np.float32)
    return Chain(start, split(chain.step, min(REDRAWS / n_bins, 0.5)), split(chain.centromere, CENTROMERE_REDRAW))


def choose_states(chance: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From bins x split states: the totals' probabilities, and the likeliest total's likeliest state."""
    by_total = chance @ (origin[:, None] == np.arange(len(COPIES)))
    return by_total, (chance * (origin == by_total.argmax(1)[:, None])).argmax(1)


def weigh_usual(table: Table, median: int, purity: float) -> np.ndarray:
    """Each bin's density at the median copy number, with whichever haplotype in excess fits better if that is odd."""
    return table.look_up(np.array([[-1, 1]]) * (median % 2) / (2 * median) * min(purity, 1)).max(1)
