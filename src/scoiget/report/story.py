"""All that the figures and the page need to know of a result, as plain tables and arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scoiget.downstream.account import Account, name_unit
from scoiget.downstream.lookup import Index
from scoiget.report.axis import GenomeAxis
from scoiget.report.evidence import Evidence
from scoiget.report.style import OTHER_COLORS, color_clones
from scoiget.report.tissue import Panel, lay_out_sections
from scoiget.result import SURE


@dataclass(frozen=True)
class Story:
    """A result, ready to be told. A table that the result lacks is empty."""

    record: dict[str, Any]  # versions, parameters, warnings and genome
    outcome: dict[str, Any]  # the verdict, the baseline and the ploidy
    sections: pd.DataFrame  # with each one's `verdict`
    spots: pd.DataFrame  # names, counts, calls and the user's annotations
    xy: np.ndarray | None
    images: dict[str, dict[str, Any]]  # by section number: `image` and `scale`
    genes: pd.DataFrame  # those assessed, in genome order, with the name of their `arm`
    index: Index
    unassessed: list[str]  # chromosomes, besides Y
    evidence: Evidence | None
    account: Account
    clone_table: pd.DataFrame
    segments: pd.DataFrame
    levels: pd.DataFrame  # each clone's stretches of one level
    bin_log2: np.ndarray  # clones x bins
    allele_fractions: pd.DataFrame  # with the next two, only where there were allele counts
    minor_copies: np.ndarray
    major_share: np.ndarray
    nodes: pd.DataFrame
    branch_events: pd.DataFrame
    paga: pd.DataFrame  # connectivity, groups x groups
    embedding: pd.DataFrame  # `x` and `y`, indexed by the spot's row
    markers: pd.DataFrame
    dots: pd.DataFrame  # `group`, `gene`, `owner`, `by_dosage`, `mean` and `share` for the dot plot
    pathways: pd.DataFrame
    groups: dict[str, Any]
    comparison: dict[str, Any]
    survival: dict[str, Any]

    @property
    def verdict(self) -> str:
        return self.outcome["verdict"]

    @property
    def clones(self) -> list[str]:
        return self.account.clones

    @property
    def unit(self) -> str:
        return name_unit(self.sections["platform"])

    @cached_property
    def is_uncertain(self) -> np.ndarray:
        """The spots that were called, but are neither surely tumor nor surely normal."""
        between = self.spots["tumor_probability"].between(1 - SURE, SURE, inclusive="neither")
        return (between & (self.spots["clone"] != "unassigned")).to_numpy()

    @cached_property
    def counts(self) -> pd.DataFrame:
        """Spots by section (rows) and group: every clone, then `normal` and `unassigned` where they occur."""
        table = self.spots.groupby(["sample", "clone"], observed=False).size().unstack()
        others = [group for group in OTHER_COLORS if group in table and table[group].any()]
        return table.set_axis(table.columns.astype(str), axis=1).reindex(columns=self.clones + others, fill_value=0)

    @cached_property
    def colors(self) -> dict[str, str]:
        palette = color_clones(self.clones)
        return {group: palette[group] for group in self.counts}

    @cached_property
    def axis(self) -> GenomeAxis:
        return GenomeAxis(self.genes)

    @cached_property
    def panels(self) -> list[Panel]:
        if self.xy is None:
            return []
        return lay_out_sections(self.xy, self.spots["sample"].cat.codes.to_numpy(), self.sections, self.images)

    @property
    def blank_stains(self) -> list[str]:
        """The sections whose image shows nothing where their spots lie."""
        given = {self.sections["sample"].iloc[int(number)] for number in self.images}
        return [panel.name for panel in self.panels if panel.name in given and panel.image is None]

    @cached_property
    def outlines(self) -> dict[str, dict[str, list[np.ndarray]]]:
        """By the name of a section, then by clone."""
        masks = {clone: (self.spots["clone"] == clone).to_numpy() for clone in self.clones}
        return {panel.name: {clone: panel.outline(mask) for clone, mask in masks.items()} for panel in self.panels}
