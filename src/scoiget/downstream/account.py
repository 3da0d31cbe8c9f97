"""The one account of the findings, which the page, the terminal and summary.json all give.

Whatever it names lies within a sure row of the events table, in that direction, for every clone that it is said of.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scoiget.downstream.events import Finding, Landmarks, find_places, lie_in, rank_findings, spell_copies
from scoiget.downstream.tree import number_runs
from scoiget.model.copies import DIPLOID
from scoiget.result import LOH, SURE

N_MAIN_EVENTS = 5
N_SHARED_NAMED = 4
MIN_PART = 0.5  # of an event's genes; a smaller overlap may be only the error of a breakpoint
CLEAR_FOLD = 1.25  # an event's confidence is that of its direction; closer copies than 5 to 4 are not told apart
UNITS = {"hd_bins": "bins", "hd_cells": "cells", "cells": "cells"}
DIRECTIONS = {"loss": -1, "gain": 1, "amplification": 1, LOH: 2}
VERDICTS = {"tumor": "Tumor", "no_cnv": "No copy-number change detected", "inconclusive": "Inconclusive"}


class Account:
    """`clone_table` has `clone` and `tumor`, `copies` is clones x segments, and `mirrored` is `find_mirrored`'s."""

    def __init__(
        self,
        events: pd.DataFrame,
        clone_table: pd.DataFrame,
        segments: pd.DataFrame,
        copies: np.ndarray,
        landmarks: Landmarks,
        mirrored: np.ndarray | None = None,
    ) -> None:
        self.clones = list(clone_table["clone"])
        self.tumors = {number: list(rows) for number, rows in clone_table.groupby("tumor")["clone"]}
        self.median_copies = dict(zip(clone_table["tumor"], clone_table["median_copies"], strict=True))
        self.drivers = list(landmarks.drivers.index)
        self.events = [
            landmarks.describe(
                [event.clone],
                (event.chromosome, event.start, event.end),
                event.type,
                [event.copies],
                **{key: getattr(event, key) for key in ("log2", "confidence", "n_genes")},
            )
            for event in events.itertuples()
        ]
        if "alleles" in events:
            notes = map(_describe_alleles, events.itertuples())
            self.events = [replace(event, alleles=note) for event, note in zip(self.events, notes, strict=True)]
        self._mirrored = np.zeros((len(copies), *copies.shape), bool) if mirrored is None else mirrored
        self._segments, self._copies, self._landmarks = segments, copies, landmarks
        self._places = find_places(segments)
        self.events = list(map(self._add_gene_copies, self.events))
        # Clones x segments: the event that lies there (-1 for none), its direction, and whether it is sure.
        self._event = np.full((len(self.clones), len(segments)), -1)
        for index, event in enumerate(self.events):
            self._event[self.clones.index(event.clones[0]), self._cover(*event.region)] = index
        self._sign = np.array([*(DIRECTIONS[event.type] for event in self.events), 0])[self._event]
        self._sure = np.array([*(event.confidence >= SURE for event in self.events), False])[self._event]

    def list_events(self, clone: str) -> list[Finding]:
        """All of a clone's events, sure or not, in genome order."""
        return [event for event in self.events if event.clones == (clone,)]

    def list_sure(self, clone: str) -> list[Finding]:
        """A clone's sure events, the most telling first. The first `N_MAIN_EVENTS` are its main ones."""
        return rank_findings(event for event in self.list_events(clone) if event.confidence >= SURE)

    def list_shared(self, clones: Sequence[str]) -> list[Finding]:
        """What every one of these clones surely has."""
        return self._list_parts(clones, np.ones(len(self._segments), bool))

    def list_own(self, clone: str) -> list[Finding]:
        """What no other clone has, even weakly; or, within its tumor, has with clearly fewer copies gained or lost."""
        row = self.clones.index(clone)
        kin = np.isin(self.clones, next(clones for clones in self.tumors.values() if clone in clones))
        own, sign = self._copies[row], self._sign[row]
        others, alike = (
            np.delete(self._copies, row, axis=0),
            np.delete((self._sign == sign) & ~self._mirrored[row], row, axis=0),
        )
        further = np.where(sign > 0, own >= CLEAR_FOLD * others, CLEAR_FOLD * own <= others) & (own != others)
        differs = ~alike | (further & np.delete(kin, row)[:, None] & (others >= 0))
        where = differs.all(axis=0)
        # Where another clone has it too, a finding is one level against one other.
        rival = sign * np.where(alike, sign * others, -np.inf).max(axis=0, initial=-np.inf).clip(-1e9)
        rival = np.where(alike.any(axis=0), rival, -1).astype(int)
        findings = self._list_parts([clone], where & (rival < 0))
        for mine, theirs in np.unique(np.column_stack([own, rival])[where & (rival >= 0)], axis=0):
            found = self._list_parts([clone], where & (own == mine) & (rival == theirs))
            findings += [replace(finding, rival_copies=int(theirs)) for finding in found]
        return rank_findings(findings)

    def list_acquired(self, clones: Sequence[str], changes: pd.DataFrame) -> list[Finding]:
        """Of the changes on a branch of the tree, those that every clone below it surely has."""
        where = np.zeros(len(self._segments), bool)
        for change in changes[changes["type"] != "reversal"].itertuples():
            agrees = self._sign[self.clones.index(clones[0])] == DIRECTIONS[change.type]
            where |= self._cover(change.chromosome, change.start, change.end) & agrees
        return self._list_parts(clones, where)

    def list_undone(self, clones: Sequence[str], changes: pd.DataFrame) -> list[str]:
        """Of a branch's steps back toward neutral, those that the calls of every clone below it bear out."""
        rows, texts = [self.clones.index(clone) for clone in clones], []
        for change in changes[(changes["type"] == "reversal") & (changes["from_state"] != 0)].itertuples():
            here = np.ix_(np.array(rows), self._cover(change.chromosome, change.start, change.end))
            if (self._sign[here] == np.sign(change.to_state)).all() and (self._copies[here] == change.to_copies).all():
                level = spell_copies(change.to_copies, change.to_copies)
                texts.append(f"{self.name_place(change)} back {f'to {level}' if level else 'toward neutral'}")
        return texts

    def name_place(self, row: Any) -> str:
        """The name of a row's `chromosome`, `start` and `end`."""
        return self._landmarks.name_place((row.chromosome, row.start, row.end))

    def describe_trunks(self) -> list[str]:
        """A sentence for each tumor, on what all its clones have."""
        sentences = []
        for number, clones in self.tumors.items():
            shared = self.list_shared(clones)
            if len(self.tumors) > 1:
                subject = f"In tumor {number}, clone{'s' * (len(clones) > 1)} {join_words(clones)}"
            else:
                subject = {1: "The tumor", 2: "Both clones"}.get(len(clones), "All clones")
            listed = spell_findings(shared, N_SHARED_NAMED) or "no sure event"
            sentences.append(f"{subject} {'share' if len(clones) > 1 else 'has'} {listed}.")
            if self.median_copies[number] > DIPLOID:
                sentences.append(
                    f"Gains and losses are counted from the tumor's usual {self.median_copies[number]:.0f} copies."
                )
        return sentences

    def _add_gene_copies(self, finding: Finding) -> Finding:
        """An event can hold several levels, and a named gene need not be at the longest."""
        here = self._cover(*finding.region)
        if finding.copies[0] < 0 or not finding.named_genes or not here.any():
            return finding
        copies = self._copies[[self.clones.index(clone) for clone in finding.clones]][:, here]
        starts = [self._landmarks.drivers.at[gene, "start"] for gene in finding.named_genes]
        columns = np.searchsorted(self._places[1][here], starts, side="right") - 1
        spans = tuple((int(own.min()), int(own.max())) for own in copies[:, columns].T)
        return finding if set(spans) == {finding.copies} else replace(finding, gene_copies=spans)

    def _cover(self, chromosome: str, start: int, end: int) -> np.ndarray:
        return lie_in(self._places, (chromosome, start, end))

    def _list_parts(self, clones: Sequence[str], where: np.ndarray) -> list[Finding]:
        """The runs of segments, among `where`, in which each clone has one sure event, all in one direction."""
        rows = [self.clones.index(clone) for clone in clones]
        where = where & self._sure[rows].all(axis=0) & (np.ptp(self._sign[rows], axis=0) == 0)
        where &= ~self._mirrored[rows][:, rows].any(axis=(0, 1))
        runs = number_runs(self._segments["chromosome"], np.vstack([where, self._event[rows]]))
        findings = []
        for run in np.unique(runs[where]):
            here = runs == run
            part, events = self._segments[here], [self.events[index] for index in self._event[rows, here.argmax()]]
            sizes = part["n_genes"].to_numpy()
            if sizes.sum() < MIN_PART * min(event.n_genes for event in events):
                continue
            kinds = {event.type for event in events}
            region = (part["chromosome"].iloc[0], part["start"].min(), part["end"].max())
            finding = self._landmarks.describe(
                clones,
                region,
                kinds.pop() if len(kinds) == 1 else "gain",
                [
                    event.copies[0] if event.region == region else int(np.bincount(copies + 1, sizes).argmax()) - 1
                    for event, copies in zip(events, self._copies[rows][:, here], strict=True)
                ],
                log2=float(np.mean([event.log2 for event in events])),
                confidence=min(event.confidence for event in events),
                n_genes=sizes.sum(),
            )
            findings.append(self._add_gene_copies(finding))
        return rank_findings(findings)


def _describe_alleles(event: Any) -> str:
    """`confirmed; 2 + 1 copies`, from a row of the events."""
    split = f"{event.copies - event.minor_copies} + {event.minor_copies} copies" * (event.minor_copies >= 0)
    mirror = f"the other haplotype in {event.mirrored_in.replace(',', ', ')}" * bool(event.mirrored_in)
    return "; ".join(filter(None, [event.alleles, split, mirror]))


def spell_findings(findings: Sequence[Finding], limit: int) -> str:
    """The first few in words, and a count of the rest."""
    rest = [f"{len(findings) - limit} more"] * (len(findings) > limit)
    return join_words([*map(str, findings[:limit]), *rest])


def describe_ploidy(outcome: dict) -> str:
    """What whole copies rest on, in a sentence."""
    if not np.isfinite(outcome["ploidy"]):
        return "The ploidy is unknown, so changes are given without whole copies."
    if outcome["ploidy_source"] == "given":
        return f"Copies rest on the ploidy that was given; the calls average {outcome['ploidy']:.1f} copies."
    if outcome["ploidy_source"] == "measured":
        chance = min(0.5 + abs(outcome["doubling_probability"] - 0.5), 0.99)
        return (
            f"The alleles give a ploidy of {outcome['ploidy']:.1f}, and the genome has "
            f"{'doubled' if outcome['doubled'] else 'not doubled'} (probability {chance:.2f})."
        )
    others = [f"{ploidy:.1f}" for ploidy in outcome["other_ploidies"]]
    rival = f" A ploidy of {' or '.join(others)} also fits." * bool(others)
    why = "the alleles do not settle" if "allele_genes" in outcome else "RNA does not measure"
    return f"Copies assume a ploidy of {outcome['ploidy']:.1f}, which {why}.{rival}"


def name_unit(platforms: Iterable[str]) -> str:
    """What the rows of sections of these platforms are called: spots, bins or cells."""
    units = {UNITS.get(platform, "spots") for platform in platforms}
    return units.pop() if len(units) == 1 else "spots"


def join_words(words: Iterable[str]) -> str:
    """`a, b and c`."""
    *first, last = [*words] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def count(number: int, noun: str) -> str:
    """`1 clone`, `2 clones`."""
    return f"{number:,} {noun}{'s' * int(number != 1)}"
