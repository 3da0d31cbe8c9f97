"""Which tasks run, and how they are submitted. The stages are stubs."""

import json
import os
import re

import pytest

from scoiget import __version__

STAGES = ("integrate", "infer", "call", "evolve", "markers", "export")
# These stand in for the programs: they run the job at once, on this machine.
APPTAINER = 'printenv APPTAINERENV_CUDA_VISIBLE_DEVICES > gpu; while [[ $1 != *.sif ]]; do shift; done; exec "${@:2}"'
DOCKER = '[ "$1" = run ] || exit 0; while [[ $1 != scoiget:* ]]; do shift; done; exec "${@:2}"'


def list_tasks(patient):
    return {f"prepare {patient}.1", *(f"{stage} {patient}" for stage in STAGES)}


def test_a_large_cohort_finishes(site):
    patients = int(os.environ.get("SCOIGET_TEST_PATIENTS", "20"))
    launch = site.run("-stub", "--input", site.write_stub_sheet(patients), "--threads", 1)
    assert launch.status == 0
    assert launch.ran == {"check", "cohort"}.union(*(list_tasks(f"P{n + 1}") for n in range(patients)))
    assert len(list(site.outdir.glob("patients/*/summary.json"))) == patients


def test_resume_runs_only_a_new_patient_and_one_whose_folder_changed(site):
    matrix = site.folder / "other/deep/matrix.h5"
    matrix.parent.mkdir(parents=True)
    matrix.write_text("first")
    (site.folder / "outs").mkdir()
    rows = [{"sample": "P1", "input": "outs"}, {"sample": "P2", "input": "other"}]
    assert site.run("-stub", "--input", site.write_sheet(rows)).status == 0
    matrix.write_text("second")
    launch = site.run("-stub", "-resume", "--input", site.write_sheet([{"sample": "P0", "input": "outs"}, *rows]))
    assert (launch.status, launch.ran) == (0, {"check", "cohort"} | list_tasks("P0") | list_tasks("P2"))


def test_slurm_asks_for_resources_and_a_gpu_and_doubles_them_after_a_kill(site):
    site.add_slurm()
    site.add_program("docker", DOCKER)
    config = """
        executor.pollInterval = '100ms'
        process {
            withName: SCOIGET_CALL {
                beforeScript = { meta.id == 'P2' || task.attempt == 1 ? 'exit 137' : 'true' }
            }
        }
    """
    launch = site.run("-stub", "-profile", "slurm,gpu,docker", "--input", site.write_stub_sheet(2), config=config)

    def read_requests(name):
        return [
            re.findall(r"#SBATCH (-c .*|-t .*|--mem .*|--gres.*)", job.read(".command.run"))
            for job in launch.find(name)
        ]

    assert read_requests("infer P1") == [["-c 4", "-t 01:00:00", "--mem 4096M", "--gres=gpu:1"]]
    assert read_requests("call P1") == [["-c 2", "-t 01:00:00", "--mem 2048M"], ["-c 2", "-t 02:00:00", "--mem 4096M"]]
    assert (len(launch.find("call P2")), launch.status) == (4, 1)
    assert "Patient P2 failed in call: Killed at every attempt" in launch.text
    assert [path.name for path in (site.outdir / "patients").iterdir()] == ["P1"]

    for task in launch.tasks:
        (line,) = re.findall(r"docker run .*", task.read(".command.run"))
        assert f" scoiget:{__version__}-cuda " in line
        assert " -u $(id -u):$(id -g) " in line
        assert ('--gpus "device=$SLURM_JOB_GPUS"' in line) == task.name.startswith("infer")


@pytest.mark.parametrize("account", ["'--account=lab1'", '{ "--account=lab${task.attempt}" }'])
def test_the_gpu_task_keeps_the_sites_options_and_sees_the_card_that_slurm_gave(site, account):
    site.add_slurm()
    site.add_program("apptainer", APPTAINER)
    (site.folder / "image.sif").touch()
    config = (
        f"executor.pollInterval = '100ms'\nprocess.clusterOptions = {account}\nprocess.containerOptions = '-B /tmp'"
    )
    options = ["--container", "image.sif", "--report", "false", "--input", site.write_stub_sheet(1)]
    launch = site.run("-stub", "-profile", "slurm,apptainer,gpu", *options, config=config)
    assert launch.status == 0
    (infer,) = launch.find("infer P1")
    assert "#SBATCH --account=lab1 --gres=gpu:1\n" in infer.read(".command.run")
    assert " -B /tmp --nv " in infer.read(".command.run")
    assert infer.read("gpu") == "3\n"
    assert "#SBATCH --account=lab1\n" in launch.find("call P1")[0].read(".command.run")


def test_a_copied_matrix_brings_its_own_companions_and_no_others(site):
    staged = {
        "outs/filtered_feature_bc_matrix.h5": ["spatial/tissue_positions.csv", "raw_feature_bc_matrix.h5"],
        "outs/raw_feature_bc_matrix/matrix.mtx.gz": ["spatial/tissue_positions.csv", "features.tsv.gz"],
        "geo/A_matrix.mtx.gz": ["A_barcodes.tsv.gz", "A_features.tsv.gz", "A_tissue_positions_list.csv.gz"],
        "geo/A_2_filtered_feature_bc_matrix.h5": ["A_2_spatial.tar.gz"],
        "geo/B_filtered_feature_bc_matrix.h5": [],
        "hd/binned_outputs/square_008um/filtered_feature_bc_matrix.h5": ["tissue_hires_image.png"],
        "geo/C.tsv.gz": ["C_selection.tsv"],
        "outs/section.h5ad": [],
    }
    present = [*staged, "outs/spatial/tissue_positions.csv", "outs/raw_feature_bc_matrix/features.tsv.gz"]
    present += [
        "outs/reads.bam",
        "outs/raw_feature_bc_matrix.h5",
        "geo/tissue_positions.csv",
        "hd/spatial/tissue_hires_image.png",
    ]
    present += [f"geo/{name}" for matrix, names in staged.items() if "geo" in matrix for name in names]
    for name in present:
        (site.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (site.folder / name).touch()
    sheet = site.write_sheet([{"sample": n, "patient": "P", "input": matrix} for n, matrix in enumerate(staged)])
    config = "process { withName: SCOIGET_PREPARE { stageInMode = 'copy' } }"
    launch = site.run("-stub", "--input", sheet, "--report", "false", "--threads", 1, config=config)
    for number, (matrix, names) in enumerate(staged.items(), 1):
        files = (launch.find(f"prepare P.{number}")[0].folder / "section").rglob("*.*")
        assert sorted(path.name for path in files) == sorted(name.split("/")[-1] for name in [matrix, *names])


def test_a_job_that_slurm_refuses_ends_the_run_with_the_reason(site):
    site.add_program("sbatch", "echo sbatch: error: invalid partition; exit 1")
    config = "process { withName: SCOIGET_PREPARE { executor = 'slurm' } }"
    launch = site.run("-stub", "--input", site.write_stub_sheet(1), config=config)
    assert launch.status == 1
    assert "invalid partition" in launch.text
    assert "cohort.html" not in launch.text


def test_the_test_profile_makes_its_own_cohort(site):
    launch = site.run("-stub", "-profile", "test", "--report", "false", "--groups", "sample")
    assert launch.status == 0
    assert (site.outdir / "patients/P1/group_differences.tsv").exists()
    assert (site.outdir / "recurrent.tsv").exists()
    assert {"simulate P1", "prepare P1.2", "compare P2", "export P1", "export P2"} <= launch.ran
    assert not {"compare P1", "evolve P1", "markers P1"} & launch.ran
    patients = json.loads(launch.find("check")[0].read("patients.json"))
    assert [len(patient["sections"]) for patient in patients] == [2, 1]


def test_normals_make_one_reference_for_all_patients(site):
    for name in ("a/outs", "b/outs"):
        (site.folder / name).mkdir(parents=True)
    normals = f"{site.folder}/a/outs|{site.folder}/b/outs"
    launch = site.run("-stub", "--input", site.write_stub_sheet(2), "--normals", normals)
    assert (launch.status, launch.ran) == (
        0,
        {"check", "cohort", "reference reference"} | list_tasks("P1") | list_tasks("P2"),
    )
    assert (site.outdir / "reference.h5ad").is_file()
