"""The patients' profiles side by side: at every gene, every arm and the known drivers."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scoiget.cohort.profile import PLACE, Profile, locate, look_up, sort_places
from scoiget.genome.genes import SPECIES, load_drivers, load_genes

SIGNS = {"gain": 1, "loss": -1}
IDLE_ROLES = {"gain": "suppressor", "loss": "oncogene"}  # drivers that such a change would not act through
CLONAL_SHARE = 0.9  # of the tumor's spots; a change in fewer is subclonal
MAX_HEIGHT = 2.0  # log2, so that a few huge amplicons don't outweigh what many patients share


@dataclass(frozen=True)
class Calls:
    """Matrices of patients x `places`."""

    places: pd.DataFrame  # `name`, `chromosome`, `start`, `end` and `arm`
    log2: np.ndarray  # NaN where the place was not assessed
    state: np.ndarray  # -1 loss, 0 neither, 1 gain, 2 amplification
    subclonal: np.ndarray

    @property
    def assessed(self) -> np.ndarray:
        return ~np.isnan(self.log2)

    def has(self, kind: str) -> np.ndarray:
        return self.state * SIGNS[kind] > 0

    def measure_heights(self, kind: str) -> np.ndarray:
        """How far each gain, or each loss, goes in log2; 0 where there is none."""
        return np.where(self.has(kind), np.clip(SIGNS[kind] * self.log2, 0, MAX_HEIGHT), 0)

    def measure_burden(self) -> np.ndarray:
        """The share of each patient's assessed places that are changed."""
        return (self.state != 0).sum(axis=1) / np.maximum(self.assessed.sum(axis=1), 1)

    def count(self, kind: str, patients: np.ndarray | slice = slice(None)) -> pd.DataFrame:
        """A row for each place. The frequency is among the patients in whom it was assessed."""
        has, assessed = self.has(kind)[patients], self.assessed[patients].sum(axis=0)
        counts = {"n_patients": has.sum(axis=0), "n_subclonal": (has & self.subclonal[patients]).sum(axis=0)}
        table = pd.DataFrame(counts | {"n_assessed": assessed})
        return table.assign(frequency=table["n_patients"] / table["n_assessed"].replace(0, np.nan))


@dataclass(frozen=True)
class Cohort:
    """The patients whose verdict is `tumor` or `no_cnv`. They are the rows of every matrix."""

    patients: list[str]
    genome: str
    genes: pd.DataFrame  # `name` and place of every gene in any result
    gene_log2: np.ndarray  # as in each result's genes.tsv
    loci: Calls  # the genes that were assessed in anyone, by the segment in which they lie
    arms: Calls
    drivers: (
        Calls  # likewise by segment, since a deleted gene has no counts of its own; with `role`, and `human` symbol
    )
    segments: list[pd.DataFrame]
    clone_segments: list[pd.DataFrame]


def gather(profiles: Iterable[tuple[str, Profile]], *, genome: str, bundled: bool) -> Cohort:
    """Join profiles as they are read, keeping only numbers of each. `bundled`: genes lie as in our own tables."""
    genes = pd.DataFrame({"gene": "", "chromosome": "", "start": 0, "end": 0}, index=pd.Index([], dtype=str))
    patients, values, arms, segments, clones = [], [], [], [], []
    for name, profile in profiles:
        own = profile.genes.drop_duplicates("gene_id").set_index("gene_id")
        if (new := genes.index.get_indexer(own.index) < 0).any():
            genes = pd.concat([genes, own.loc[new, genes.columns]])
        values.append((genes.index.get_indexer(own.index).astype(np.int32), own["log2"].to_numpy(np.float32)))
        patients.append(name)
        arms.append(profile.arms[["arm", *PLACE, "log2"]])
        segments.append(profile.segments)
        clones.append(profile.clones)
    gene_log2 = np.full((len(patients), len(genes)), np.nan, np.float32)
    for row, (columns, log2) in enumerate(values):
        gene_log2[row, columns] = log2
    genes = sort_places(genes.rename(columns={"gene": "name"}).reset_index(drop=True))
    gene_log2 = gene_log2[:, genes.index]

    extents = _list_arms(arms)
    assessed = genes[~np.isnan(gene_log2).all(axis=0)]
    loci, drivers = (
        _paint(places.assign(arm=np.append(extents["arm"], "")[locate(extents, places)]), segments)
        for places in (assessed, _place_drivers(genes, genome, bundled))
    )
    return Cohort(patients, genome, genes, gene_log2, loci, _call_arms(extents, arms, loci), drivers, segments, clones)


def _list_arms(arms: list[pd.DataFrame]) -> pd.DataFrame:
    stacked = pd.concat(arms) if arms else pd.DataFrame(columns=["arm", *PLACE])
    extents = stacked.groupby("arm").agg({"chromosome": "first", "start": "min", "end": "max"}).reset_index()
    return sort_places(extents.assign(name=extents["arm"])).reset_index(drop=True)


def _place_drivers(genes: pd.DataFrame, genome: str, bundled: bool) -> pd.DataFrame:
    drivers = load_drivers()
    if bundled and genome in SPECIES:
        genes = load_genes(genome).rename(columns={"symbol": "name"}).astype({"chromosome": str})
        human = genes["human_id"].astype(str).map(drivers["symbol"])
    else:
        human = genes["name"].astype(str).str.upper()
    roles = human.map(drivers.set_index("symbol")["role"])
    return genes[["name", *PLACE]].assign(role=roles, human=human)[roles.notna()]


def _paint(places: pd.DataFrame, segments: list[pd.DataFrame]) -> Calls:
    shape = len(segments), len(places)
    log2, state, subclonal = np.empty(shape, np.float32), np.empty(shape, np.int8), np.empty(shape, bool)
    for row, own in enumerate(segments):
        found = locate(own, places)
        log2[row], state[row] = look_up(own, "log2", found, np.nan), look_up(own, "state", found, 0)
        subclonal[row] = (state[row] != 0) & (look_up(own, "share", found, 0) < CLONAL_SHARE - 1e-9)
    return Calls(places.reset_index(drop=True), log2, state, subclonal)


def _call_arms(extents: pd.DataFrame, arms: list[pd.DataFrame], loci: Calls) -> Calls:
    """An arm is gained or lost where more than half of it is; and clonal where more than half of it is so clonally."""
    log2 = np.array([own.set_index("arm")["log2"].reindex(extents["arm"]) for own in arms], np.float32)
    log2 = log2.reshape(len(arms), len(extents))
    state, subclonal = np.zeros(log2.shape, np.int8), np.zeros(log2.shape, bool)
    assessed = loci.assessed
    for column, arm in enumerate(extents["arm"]):
        here = (loci.places["arm"] == arm).to_numpy()
        half = assessed[:, here].sum(axis=1) / 2
        for sign in SIGNS.values():
            has = loci.state[:, here] * sign > 0
            called = (has.sum(axis=1) > half) & ~np.isnan(log2[:, column])
            state[called, column] = sign
            subclonal[called, column] = ((has & ~loci.subclonal[:, here]).sum(axis=1) <= half)[called]
    return Calls(extents, log2, state, subclonal)
