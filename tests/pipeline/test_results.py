"""The pipeline on simulated data, with nothing stubbed. One cohort is analyzed once, and then resumed."""

import json
import shutil

import pandas as pd
import pytest
from launch import Site

from scoiget.simulate.design import Design
from scoiget.simulate.folders import write_patient
from scoiget.simulate.patient import simulate_patient
from scoiget.stages.cohort import Outcome, write_cohort
from scoiget.stages.run import run

ODD = """it's "odd" $(touch hit) `touch hit` é"""
OUTCOMES = "patient\ttime\tevent\na\t1\t1\nb\t3\t1\nc\t5\t0\nd\t2\t1\ne\t4\t0\nf\t6\t1\n"
EXPRESSION = "gene\ta\tb\tc\td\te\tf\nERBB2\t9.5\t8.5\t7.5\t1.5\t2.5\t3.5\nMYC\t1.5\t8.5\t2.5\t7.5\t3.5\t9.5\n"
SHARED = {"seed": 0, "epochs": 3, "bootstraps": 0, "threads": 1, "survival_gene": ["ERBB2", "MYC"]}


class Cohort:
    """P1 has two sections. The other has labels and DNA, and a shell's special characters wherever they fit."""

    def __init__(self, folder):
        self.site = Site(folder)
        self.pair = write_patient(simulate_patient(Design(spots=400, clones=2, sections=2, seed=1)), folder / "P1")
        (self.single,) = write_patient(simulate_patient(Design(spots=500, clones=2, seed=2)), folder / ODD)
        self.labels, self.dna = folder / f"{ODD}.csv", folder / ODD / "truth/dna.seg"
        labels = pd.read_csv(self.single.parent / "regions.csv")
        labels.replace({"stroma": ODD}).to_csv(self.labels, index=False)
        self.rows = [
            {"sample": "z", "patient": "P1", "input": "P1/section1/outs", "response": "yes"},
            {"sample": "a", "patient": "P1", "input": self.pair[1] / "filtered_feature_bc_matrix.h5"},
            {"sample": ODD, "input": self.single, "annotations": self.labels.name, "dna": self.dna}
            | {"reference_key": "region", "reference_cat": f"{ODD}|benign", "response": ODD},
        ]
        self.options = SHARED | {"survival_expression": folder / "x.tsv", "survival_outcomes": folder / "y.tsv"}
        self.options["survival_expression"].write_text(EXPRESSION)
        self.options["survival_outcomes"].write_text(OUTCOMES)
        shutil.copy(self.site.write_sheet(self.rows), folder / "first sheet.csv")
        self.first = self.launch("--compare_key", "response")
        assert self.first.status == 0
        self.published = shutil.copytree(self.site.outdir, folder / "first results")

    def launch(self, *arguments):
        options = self.options | {"survival_gene": "ERBB2|MYC", "dna_genome": "GRCh38", "input": "samplesheet.csv"}
        words = [word for name, value in options.items() for word in (f"--{name}", value)]
        # Copied, as from a bucket: the section that is named by its matrix must still get its positions.
        return self.site.run(
            *words, *arguments, config="process { withName: SCOIGET_PREPARE { stageInMode = 'copy' } }"
        )


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return Cohort(tmp_path_factory.mktemp("cohort") / "my site")


def read_rows(outdir):
    return pd.read_csv(outdir / "cohort.tsv", sep="\t", index_col="patient")


def read_tables(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix in (".tsv", ".seg", ".nwk")}


def read_summary(folder):
    return json.loads((folder / "summary.json").read_bytes())


def test_each_patient_gets_what_scoiget_run_gives(cohort, tmp_path):
    run(cohort.pair, tmp_path / "P1", sample=["z", "a"], **cohort.options)
    known = {"annotations": [cohort.labels], "reference_key": "region", "reference_cat": ["benign", ODD]}
    run(cohort.single, tmp_path / ODD, sample=[ODD], dna=cohort.dna, dna_genome="GRCh38", **known, **cohort.options)
    rows = read_rows(cohort.published)
    assert rows["verdict"].to_dict() == {"P1": "tumor", ODD: "tumor"}
    for patient, link in rows["link"].items():
        ours, theirs = (cohort.published / link).parent, tmp_path / patient
        assert {"spots.tsv", "clones.seg", "survival.tsv"} <= read_tables(ours).keys()
        assert read_tables(ours) == read_tables(theirs)
        assert read_summary(ours)["files"] == read_summary(theirs)["files"]
        assert all((ours / name).is_file() for name in read_summary(ours)["files"])


def test_the_cohort_gets_what_scoiget_cohort_gives(cohort, tmp_path):
    rows = read_rows(cohort.published)
    outcomes = [Outcome(patient, (cohort.published / link).parent) for patient, link in rows["link"].items()]
    write_cohort(outcomes, tmp_path, samplesheet=cohort.site.folder / "first sheet.csv", compare_key="response")
    ours, theirs = ({**read_tables(folder), "cohort.tsv": None} for folder in (cohort.published, tmp_path))
    assert {"cohort.seg", "cohort_arms.tsv", "cohort_genes.tsv", "recurrent.tsv", "cohort_comparison.tsv"} <= set(ours)
    assert ours == theirs
    assert list(rows["response"]) == ["yes", ODD]
    assert {path.name for path in (cohort.published / "cohort_figures").iterdir()} == {
        path.name for path in (tmp_path / "cohort_figures").iterdir()
    }


def test_multiqcs_rows_are_named_by_patient_and_section(cohort):
    table = json.loads((cohort.published / "patients/P1/scoiget_mqc.json").read_bytes())
    assert list(table["data"]) == ["P1: z", "P1: a"]


def test_names_stay_text(cohort):
    summary = read_summary((cohort.published / read_rows(cohort.published).loc[ODD, "link"]).parent)
    assert summary["sections"][0]["sample"] == ODD
    assert ODD in summary["parameters"]["reference_cat"]
    assert not list(cohort.site.folder.rglob("hit"))


def test_the_run_ends_with_versions_and_nextflows_reports(cohort):
    info = cohort.published / "pipeline_info"
    version = read_summary(cohort.published / "patients/P1")["versions"]["scoiget"]
    assert f'SCOIGET_INFER":\n    scoiget: {version}\n' in (info / "software_versions.yml").read_text()
    assert all((info / name).stat().st_size for name in ("report.html", "timeline.html", "dag.html", "trace.tsv"))


def test_resume_caches_every_task(cohort):
    again = cohort.launch("-resume", "--compare_key", "response")
    assert (again.status, again.ran, len(again.tasks)) == (0, set(), len(cohort.first.tasks))


def test_a_corrupt_matrix_fails_only_its_patient(cohort):
    broken = shutil.copytree(cohort.pair[0], cohort.site.folder / "broken")
    matrix = broken / "filtered_feature_bc_matrix.h5"
    matrix.write_bytes(matrix.read_bytes()[:5000])
    cohort.site.write_sheet([*cohort.rows, {"sample": "cut", "patient": "P3", "input": broken}])
    launch = cohort.launch("-resume")
    assert (launch.status, launch.ran) == (1, {"check", "prepare P3.1", "cohort"})
    rows = read_rows(cohort.site.outdir)
    assert list(rows["verdict"]) == ["tumor", "tumor", "failed"]
    assert matrix.name in rows.loc["P3", "reason"]
    assert f"Patient P3 failed in {rows.loc['P3', 'reason']}" in launch.text
    assert read_tables(cohort.site.outdir / "patients/P1") == read_tables(cohort.published / "patients/P1")
    assert not (cohort.site.outdir / "patients/P3").exists()
    assert not (cohort.site.outdir / "cohort_comparison.tsv").exists()  # this run asked for none


def test_report_false_retires_the_old_report_and_keeps_the_users_files(cohort):
    folder = cohort.site.outdir / "patients/P1"
    (folder / "notes.txt").write_text("mine")
    cohort.site.write_sheet(cohort.rows[:2])
    launch = cohort.launch("-resume", "--report", "false")
    assert (launch.status, launch.ran) == (0, {"check", "survival P1", "export P1", "cohort"})
    present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    assert present == {*read_summary(folder)["files"], "notes.txt"}
    assert "report.html" not in present
