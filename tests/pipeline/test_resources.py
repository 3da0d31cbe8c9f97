"""The memory and time that tasks ask for. The stages are stubs, and the large files are sparse."""

import os

import pytest

MB = 2**20
MATRIX = "filtered_feature_bc_matrix.h5"
MEGABYTES = {
    f"visium/{MATRIX}": 20,
    "visium/possorted_genome_bam.bam": 9000,
    f"hd/binned_outputs/square_002um/{MATRIX}": 512,
    "hd/binned_outputs/square_002um/filtered_feature_bc_matrix/matrix.mtx.gz": 900,
    "hd/binned_outputs/square_002um/raw_probe_bc_matrix.h5": 900,
    f"hd/binned_outputs/square_008um/{MATRIX}": 256,
    "hd/segmented_outputs/filtered_feature_cell_matrix.h5": 128,
    "store.zarr/X/data/0": 64,
    "store.zarr/X/indices/0": 64,
    "slide.h5ad": 256,
    "slide.tar.gz": 9000,
}
QUICK = "executor.pollInterval = '100ms'\nexecutor.submitRateLimit = '100/1s'\n"


@pytest.fixture
def cluster(site):
    """On one machine, requests would be cut to what it has."""
    site.add_slurm()
    for name, megabytes in MEGABYTES.items():
        (site.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (site.folder / name).touch()
        os.truncate(site.folder / name, megabytes * MB)
    return site


def launch_patient(site, inputs, *arguments, config=""):
    sheet = site.write_sheet([{"sample": n, "patient": "P", "input": path} for n, path in enumerate(inputs)])
    launch = site.run("-stub", "-profile", "slurm", "--input", sheet, *arguments, config=QUICK + config)
    assert launch.status == 0
    return launch


def list_memory(launch, name):
    return [int(task.memory.removesuffix(" GB")) for task in launch.find(name)]


def test_prepare_asks_by_the_size_of_the_counts_in_any_form(cluster):
    expected = {
        "visium": 2,
        "hd": 6,
        "hd/binned_outputs/square_002um": 10,
        f"hd/binned_outputs/square_002um/{MATRIX}": 10,
        "store.zarr": 4,
        "slide.h5ad": 6,
        "slide.tar.gz": 18,
    }
    launch = launch_patient(cluster, expected, "--report", "false")
    assert {path: list_memory(launch, f"prepare P.{n}")[0] for n, path in enumerate(expected, 1)} == expected


@pytest.mark.parametrize(("hd_bin", "prepare", "reference"), [("2", 10, 28), ("cells", 4, 10)])
def test_only_the_chosen_bins_count(cluster, hd_bin, prepare, reference):
    launch = launch_patient(cluster, ["hd"], "--report", "false", "--hd_bin", hd_bin, "--normals", "hd|hd")
    assert list_memory(launch, "prepare P.1") == [prepare]
    assert list_memory(launch, "reference reference") == [reference]


def test_later_stages_ask_by_their_inputs_size_double_after_a_kill_and_obey_the_site(cluster):
    config = """
        process {
            withName: 'SCOIGET_(PREPARE|INTEGRATE|INFER)' {
                afterScript = 'find . -type f -name "*.h5ad" | xargs truncate -s 2G'
            }
            withName: SCOIGET_CALL { beforeScript = { task.attempt == 1 ? 'exit 137' : 'true' } }
            withLabel: process_medium { time = 9.h }
        }
    """
    launch = launch_patient(cluster, ["visium", "hd"], "--report", "false", config=config)
    asked = {stage: list_memory(launch, f"{stage} P") for stage in ("integrate", "infer", "call", "export")}
    assert asked == {"integrate": [14], "infer": [8], "call": [6, 12], "export": [2]}
    assert [task.time for task in launch.find("call P") + launch.find("infer P")] == ["1h 20m", "2h 40m", "9h"]
