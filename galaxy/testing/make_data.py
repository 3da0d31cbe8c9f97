"""Write the committed test data into galaxy/test-data: a small simulated patient, and a cohort."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from scoiget.io.tsv import write_table
from scoiget.simulate.design import Design
from scoiget.simulate.folders import write_patient
from scoiget.simulate.patient import simulate_patient

FOLDER = Path(__file__).parents[1] / "test-data"
DESIGN = Design(spots=200, depth=5000, clones=1, sections=2, seed=1)
PLANTED = {("chr2", 3), ("chr5", 1)}  # chromosome and copies, as the tests expect them
N_GENES = 5000  # the most abundant ones, which keeps each file under a megabyte
N_PATIENTS, HAZARD_RATIO = 80, 4


def write_sections(scratch: Path) -> None:
    """Two sections, in each form that the tools take."""
    patient = simulate_patient(DESIGN)
    if missing := PLANTED - set(patient.tree.events[["chromosome", "copies"]].itertuples(index=False, name=None)):
        raise SystemExit(f"The simulation lacks {missing}. Choose another seed, or other events here and in the tests.")
    kept = np.sort(np.argsort(np.ravel(patient.sections[0].counts.sum(axis=0)), kind="stable")[-N_GENES:])
    sections = [replace(section, counts=section.counts[:, kept]) for section in patient.sections]
    folders = write_patient(replace(patient, genes=patient.genes.iloc[kept], sections=sections), scratch)

    for name, packing, outs in zip(("primary", "metastasis"), ("gztar", "zip"), folders, strict=True):
        shutil.make_archive(str(FOLDER / name), packing, outs.parent, outs.name)
        shutil.copy(outs.parent / "regions.csv", FOLDER / f"{name}.csv")
    shutil.copy(folders[0] / "filtered_feature_bc_matrix.h5", FOLDER / "primary.h5")
    with h5py.File(FOLDER / "primary.h5", "a") as file:
        file.attrs["chemistry_description"] = "Spatial 3' v1"  # as Space Ranger marks its matrices
    shutil.copy(folders[0] / "spatial/tissue_positions.csv", FOLDER / "positions.csv")
    shutil.copy(scratch / "truth/dna.seg", FOLDER)


def write_cohort() -> None:
    """A cohort in which high MYC shortens survival. The heading of its times needs quoting in a shell."""
    rng = np.random.default_rng(0)
    patients = [f"P{number}" for number in range(N_PATIENTS)]
    expression = pd.DataFrame(rng.normal(8, 1, (2, N_PATIENTS)), pd.Index(["ACTB", "MYC"], name="gene"), patients)
    high = expression.loc["MYC"] > expression.loc["MYC"].median()
    days = rng.exponential(np.where(high, 1000 / HAZARD_RATIO, 1000)).round() + 1
    write_table(expression.reset_index(), FOLDER / "cohort.tsv")
    write_table(pd.DataFrame({"patient": patients, "patient's $(days)": days, "died": 1}), FOLDER / "outcomes.tsv")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        write_sections(Path(scratch))
    write_cohort()
