"""A subclone's haplotypes, as changes to its parent's."""

from dataclasses import replace
from typing import Any

import numpy as np

from scoiget.model.copies import AMPLIFICATION, DIPLOID, get_chains, observe_change, to_level, weigh_changes
from scoiget.model.haplotypes import AllelePools, Haplotypes, choose_states, dilute, split_states, to_tilt, weigh_usual
from scoiget.model.hmm import forward_backward
from scoiget.model.imbalance import tabulate
from scoiget.model.pools import Pools
from scoiget.preprocess.bins import Bins
from scoiget.reference.learned import COPIES
from scoiget.result import SURE

NEUTRAL_CHANGES = 0.02  # the share of a subclone's genome that changes its haplotypes and keeps its total
SIDE_EVIDENCE = 8.0  # a log likelihood ratio
# A subclone's states: an index into its options of totals, and how the change is made (see `_share_out`).
CHANGE, WAY = np.array(
    [
        (index, way)
        for index, total in enumerate(COPIES)
        for way in (range(2, 8) if total == DIPLOID else range(3 if total in (0, 4) else 2))
    ]
).T
UNCHANGED = (CHANGE == DIPLOID) & (WAY == 2)


def _share_out(first: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Bins x states of the first haplotype's copies, once the total has gone from `before` to `after`.

    The ways: the first changes; the second does; both do alike; the first replaces the second, or the reverse; one copy
    of the second becomes one of the first, or the reverse; and they become even, which undoes a parent's LOH.
    """
    first, change = first[:, None], after - before[:, None]
    ways = [first + change, first, first + change // 2, after, 0 * after, first + 1, first - 1, after // 2]
    return np.select([way == WAY for way in range(len(ways))], ways).clip(0, after)


def add_subclone(
    reading: Haplotypes, pools: Pools, alleles: AllelePools, bins: Bins, blend: np.ndarray, parent: int, purest: float
) -> Haplotypes:
    """The next clone as changes to its parent. All earlier clones' pools take part, so the haplotypes stay the same."""
    clone, n_clones = len(reading.parent), alleles.shares.shape[1]
    options, by_expression = observe_change(reading, pools, bins, blend, parent)
    known = np.r_[np.arange(clone), np.full(n_clones - clone, parent)]
    levels, purity = reading.levels[known], purest * reading.scale
    parts = alleles.weigh_clones(levels, reading.scale)
    fixed = alleles.find_lean(levels, reading.tilt[known] * (np.arange(n_clones) != clone)[:, None], reading.scale)
    tally = alleles.tally.within((alleles.owner <= clone)[:, None].repeat(len(bins), 1))
    table = tabulate(tally, fixed, parts[:, clone] / dilute(purity, levels[clone]), alleles.noise)

    totals = options[:, CHANGE]
    first = _share_out(reading.first[parent], reading.called[parent], totals)
    by_alleles = table.look_up(to_tilt(first, totals) * dilute(purity, to_level(totals, reading.median)))
    support, chance = _decode(by_expression, by_alleles, bins, reading.called[parent] >= AMPLIFICATION * reading.median)

    by_total, state = choose_states(chance, CHANGE)
    called, minor = (np.arange(len(bins)), state), np.minimum(first, totals - first)
    within = chance * (CHANGE[state, None] == CHANGE) / by_total.max(1)[:, None]
    certainty, sure = ((within * (each == each[called][:, None])).sum(1) for each in (minor, first))
    # Where all earlier clones are even, this one says which haplotype is the first.
    is_free = ~reading.tilt.any(0)
    chosen = np.where(is_free, totals[called] - minor[called], first[called])
    # An odd total forces a side, so one that is not the parent's must also beat even haplotypes.
    run = np.cumsum(np.diff([bins.chromosome, chosen, totals[called]], prepend=-1).any(0))
    uneven = np.bincount(run, np.log(by_alleles[called] / table.even))[run]
    side = np.sign(2 * chosen - totals[called])
    side *= is_free | ((sure > SURE) & ((side == reading.side[parent]) | (uneven > SIDE_EVIDENCE)))
    is_same = (first == reading.first[parent][:, None]) & (totals == reading.called[parent][:, None])
    odds = np.log(by_alleles[called] / weigh_usual(table, reading.median, purity))
    added = {
        "options": options,
        "probability": by_total,
        "parent": parent,
        "support": support,
        "first": chosen,
        "side": side,
        "certainty": certainty * reading.certainty[parent],
        "loh": (chance * np.where(is_same, reading.loh[parent][:, None], minor == 0)).sum(1),
        "against_usual": np.where(is_same[called], reading.against_usual[parent], odds),
    }
    grown: dict[str, Any] = {name: np.concatenate([getattr(reading, name), [row]]) for name, row in added.items()}
    return replace(reading, **grown)


def _decode(
    by_expression: np.ndarray, by_alleles: np.ndarray, bins: Bins, amplicons: np.ndarray
) -> tuple[float, np.ndarray]:
    """The log Bayes factor of a subclone, and bins x states of probabilities.

    The null hypothesis is that of expression alone, with the parent's haplotypes.
    """
    chain = get_chains(len(bins))[1].take([0])
    alone = forward_backward(by_expression, chain, bins, posterior=False)[0]
    null = (
        alone
        - weigh_changes(by_expression, bins, amplicons=amplicons)[0]
        + np.log(by_alleles[:, UNCHANGED]).sum(dtype=float)
    )
    is_neutral = (CHANGE == DIPLOID) & ~UNCHANGED
    chain = split_states(chain, CHANGE, np.where(is_neutral, NEUTRAL_CHANGES / is_neutral.sum(), 1)[None], len(bins))
    total, probability = forward_backward(by_expression.take(CHANGE, axis=3) * by_alleles[:, None], chain, bins)
    return float((total - null)[0]), probability[0]
