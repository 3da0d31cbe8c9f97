"""The parameters that `scripts/fit_genes.py` and `scripts/fit_karyotypes.py` learn from public tumors."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

DATA = Path(__file__).parent / "data"
# The HMM's states: every whole number up to 8, then the steps that expression can still tell apart.
COPIES = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 40])


@dataclass(frozen=True)
class GeneParameters:
    """A row for each gene of the atlas.

    `programs` are the ways in which tumors' log expression departs from the atlas once their DNA is taken off.
    `variance` is what is left after those, and `response` is how closely the gene follows its dosage, 1 on average.
    """

    programs: np.ndarray
    variance: np.ndarray
    response: np.ndarray


@dataclass(frozen=True)
class Karyotypes:
    """Kinds of real karyotypes, by their median copy number and how broken up they are. A row for each kind.

    `shares` is the share of the genome in each state of `COPIES`. `rates` (from x to) counts the changes of state along
    a whole genome spent in one state, and `centromere` gives the probabilities of those between two arms.
    """

    median_copies: np.ndarray
    frequency: np.ndarray
    shares: np.ndarray
    rates: np.ndarray
    centromere: np.ndarray


@cache
def load_gene_parameters() -> GeneParameters:
    with np.load(DATA / "genes.npz") as stored:
        programs = stored["program_steps"] * stored["step_sizes"].astype(np.float32)
        return GeneParameters(programs, stored["variance"].astype(float), stored["response"].astype(float))


@cache
def load_karyotypes() -> Karyotypes:
    with np.load(DATA / "karyotypes.npz") as stored:
        return Karyotypes(**stored)
