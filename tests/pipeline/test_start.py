"""What the pipeline says before any heavy work."""

import subprocess

import pytest

from scoiget.options import OPTIONS


def test_help_lists_every_option_and_writes_nothing(site):
    launch = site.run("--help")
    assert launch.status == 0
    assert [name for name in OPTIONS if f"  --{name} " not in launch.text] == []
    assert not site.outdir.exists()


def test_every_bad_parameter_is_named_at_once(site):
    launch = site.run(*"--seed -1 --smoother none --report maybe --min-counts 5 --gtf absent.gtf".split())  # noqa: SIM905
    assert (launch.status, launch.tasks) == (1, [])
    for words in ("--seed is '-1'", "network, neighbors", "true, false", "--min_counts", "absent.gtf", "with --input"):
        assert words in launch.text


def test_every_bad_row_is_named_at_once(site):
    rows = [{"sample": "", "input": "."}, {"sample": "b", "input": "absent", "reference_key": "region"}]
    launch = site.run("--input", site.write_sheet(rows))
    assert (launch.status, launch.ran) == (1, {"check"})
    for words in ("line 2, sample", "line 3, input", "line 3, reference_cat"):
        assert words in launch.text


def test_parameters_that_dont_suit_the_sheet_are_named_before_any_patient_runs(site):
    sheet = site.write_sheet([{"sample": name, "input": ".", "arm": name} for name in "abc"])
    launch = site.run("--input", sheet, "--compare_key", "arm", "--sample", "x")
    assert (launch.status, launch.ran) == (1, {"check"})
    assert "a, b, c. Name two with --compare_cat" in launch.text
    assert "--sample describes one section" in launch.text


def test_a_forgotten_profile_is_explained(site):
    site.add_program("python3", "exit 1")
    launch = site.run("--input", site.write_stub_sheet(1))
    assert launch.status == 1
    assert "Choose a -profile" in launch.find("check")[0].read(".command.err")


@pytest.mark.parametrize(("profile", "target"), [("docker", "image"), ("apptainer,gpu", "sif VARIANT=cuda")])
def test_a_missing_image_names_the_command_that_builds_it(site, profile, target):
    site.add_program("docker", "echo No such image >&2; exit 1")
    launch = site.run("-profile", f"test,{profile}")
    assert (launch.status, launch.tasks) == (1, [])
    assert f"make -C {site.folder / 'scoiget'} {target}\n" in launch.text


def test_nextflow_lint_finds_nothing(site):
    if " lint " not in subprocess.run(["nextflow", "-h"], capture_output=True, text=True, check=True).stdout:
        pytest.skip("`nextflow lint` needs Nextflow 25.04 or later")
    done = subprocess.run(["nextflow", "lint", "."], cwd=site.folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert "warning" not in done.stdout.lower()
