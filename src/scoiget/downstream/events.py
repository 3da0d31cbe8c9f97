"""Naming a change of copy number: its place, its genes, its words, and its rank among others."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from scoiget.genome.cytobands import name_region
from scoiget.reference.learned import COPIES
from scoiget.result import LOH

# Of the bundled drivers, those best known for acting through copy number; they are named first, in this order.
GAINED = (
    "ERBB2 MYC EGFR CCND1 MDM2 CDK4 CCNE1 FGFR1 MYCN AR MET KRAS PIK3CA MDM4 MCL1 TERT AURKA PDGFRA FGFR2 SOX2 CDK6"
)
LOST = "TP53 CDKN2A PTEN RB1 SMAD4 APC BRCA1 BRCA2 VHL CDH1 ATM NF1 STK11 ARID1A BAP1 NF2"
SIGNS = {"gain": "+", "loss": "\N{MINUS SIGN}", "amplification": "++", LOH: "LOH "}
WHOLE_ARM = 0.85  # an event with this share of an arm's genes is named after the arm
FOCAL_GENES = 100  # a longer event holds some cancer gene by chance, so only the best known are named
NAMED_GENES = 2
LOH_LOG2 = 0.6  # Copy-neutral LOH is ranked like a gain of one copy in two.

Region = tuple[str, int, int]  # chromosome, start and end; 1-based and closed


@dataclass(frozen=True)
class Finding:
    """A change that each of `clones` has. `copies` are the fewest and most among them, or -1 where unknown."""

    clones: tuple[str, ...]
    region: Region
    place: str
    type: str
    copies: tuple[int, int]
    log2: float
    confidence: float
    n_genes: int
    cancer_genes: tuple[str, ...]  # the best known first
    n_classic: int  # how many of them are known to act through copy number
    rival_copies: int = -1  # where it is said to be one clone's own for its copies alone: the nearest of another's
    alleles: str = ""  # what allele counts say of it, in words
    gene_copies: tuple[tuple[int, int], ...] = ()  # those of the named genes, if they are not all like the rest of it

    @property
    def named_genes(self) -> tuple[str, ...]:
        return self.cancer_genes[: NAMED_GENES if self.n_genes <= FOCAL_GENES else min(NAMED_GENES, self.n_classic)]

    def __str__(self) -> str:
        """`gain of 8q (MYC; 3 copies)`, or `gain of 8q (MYC at 4 copies; mostly 3 copies)`."""
        copies = "mostly " * bool(self.gene_copies) + spell_copies(*self.copies)
        copies += f" versus {self.rival_copies}" * (self.rival_copies >= 0)
        notes = "; ".join(filter(None, [", ".join(self._spell_genes()), copies]))
        return f"{self.type} of {self.place}" + (f" ({notes})" if notes else "")

    def abbreviate(self, room: int) -> str:
        """`+8q (MYC) 3 copies`, with as much as fits in `room` characters."""
        head, copies = SIGNS[self.type] + self.place, spell_copies(*self.copies)
        copies = "mostly " * bool(self.gene_copies) + copies
        genes = [f"({', '.join(self._spell_genes()[:n])})" * bool(self.named_genes) for n in (2, 1)]
        forms = [(genes[0], copies), (genes[1], copies), (genes[1],), (copies,)]
        texts = (" ".join(filter(None, [head, *form])) for form in forms)
        return next((text for text in texts if len(text) <= room), head)

    def _spell_genes(self) -> list[str]:
        if not self.gene_copies:
            return list(self.named_genes)
        return [f"{gene} at {spell_copies(*own)}" for gene, own in zip(self.named_genes, self.gene_copies, strict=True)]


@dataclass(frozen=True)
class Landmarks:
    """What places are named by. `genes` are those assessed, with their `arm`; `drivers` have a `role`."""

    genome: str
    genes: pd.DataFrame
    drivers: pd.DataFrame

    def annotate(self, events: pd.DataFrame) -> pd.DataFrame:
        """Add `cytoband`, `cancer_genes` and `genes` to a table of `chromosome`, `start`, `end` and `type`."""
        regions = list(zip(events["chromosome"], events["start"], events["end"], strict=True))
        return events.assign(
            cytoband=[name_region(*region, genome=self.genome) for region in regions],
            cancer_genes=[",".join(self.list_drivers(*pair)) for pair in zip(regions, events["type"], strict=True)],
            genes=[",".join(self.genes.index[lie_in(self._gene_places, region)]) for region in regions],
        )

    def list_drivers(self, region: Region, kind: str) -> list[str]:
        """A gain acts through oncogenes and a loss through suppressors. For any other kind, all are listed."""
        idle = {"loss": "oncogene", LOH: "oncogene", "gain": "suppressor", "amplification": "suppressor"}.get(kind)
        return list(self.drivers.index[lie_in(self._driver_places, region) & (self.drivers["role"].to_numpy() != idle)])

    def name_place(self, region: Region) -> str:
        """The shortest fair name: a chromosome, an arm, bands or megabases."""
        chromosome, start, end = region
        here = self._gene_places[0] == chromosome
        arms, inside = self.genes["arm"].to_numpy()[here], lie_in(self._gene_places, region)[here]
        shares = {arm: inside[arms == arm].mean() for arm in pd.unique(arms)}
        covered = [arm for arm, share in shares.items() if share >= WHOLE_ARM]
        if covered and not any(1 - WHOLE_ARM < share < WHOLE_ARM for share in shares.values()):
            return chromosome if len(covered) == len(shares) else covered[0]
        bands = re.sub(r"\.\d+", "", name_region(*region, genome=self.genome))
        megabases = f"{chromosome}:{start // 10**6}-{-(-end // 10**6)}Mb"
        return re.sub(r"([pq]\d+)-\1$", r"\1", bands) or megabases  # 8q24.21-q24.3 is 8q24

    def describe(
        self, clones: Iterable[str], region: Region, kind: str, copies: Iterable[int], **size: float
    ) -> Finding:
        """A finding, given also its `log2`, `confidence` and `n_genes`."""
        genes = {gene.upper().replace("TRP53", "TP53"): gene for gene in self.list_drivers(region, kind)}
        classic = [genes.pop(name) for name in (LOST if kind in ("loss", LOH) else GAINED).split() if name in genes]
        counts = [int(number) for number in copies]
        return Finding(
            clones=tuple(clones),
            region=(str(region[0]), int(region[1]), int(region[2])),
            place=self.name_place(region),
            type=kind,
            copies=(min(counts), max(counts)),
            log2=float(size["log2"]),
            confidence=float(size["confidence"]),
            n_genes=int(size["n_genes"]),
            cancer_genes=(*classic, *genes.values()),
            n_classic=len(classic),
        )

    @cached_property
    def _gene_places(self) -> tuple[np.ndarray, np.ndarray]:
        return find_places(self.genes)

    @cached_property
    def _driver_places(self) -> tuple[np.ndarray, np.ndarray]:
        return find_places(self.drivers)


def rank_findings(findings: Iterable[Finding]) -> list[Finding]:
    """A known driver's amplicon first; then by height times the root of length, so that short and long both count."""

    def weigh(finding: Finding) -> tuple[int, float]:
        if finding.type == "amplification" and finding.named_genes:
            return 1 + bool(finding.n_classic), finding.log2
        return 0, (LOH_LOG2 if finding.type == LOH else abs(finding.log2)) * finding.n_genes**0.5

    return sorted(findings, key=weigh, reverse=True)


def spell_copies(fewest: int, most: int) -> str:
    """`1 copy` or `3-4 copies`; nothing where they are unknown."""
    if fewest < 0:
        return ""
    if most == COPIES[-1]:  # the model counts no further
        return f"{fewest} or more copies"
    return f"{fewest}-{most} copies" if fewest < most else f"{most} {'copy' if most == 1 else 'copies'}"


def find_places(genes: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """A gene lies where it starts, which is also what decides its segment."""
    return genes["chromosome"].to_numpy(str), genes["start"].to_numpy()


def lie_in(places: tuple[np.ndarray, np.ndarray], region: Region) -> np.ndarray:
    """Flag those of `find_places` that start within a region."""
    return (places[0] == region[0]) & (places[1] >= region[1]) & (places[1] <= region[2])
