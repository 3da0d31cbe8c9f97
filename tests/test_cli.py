"""The command line: its options, its executables, and how it fails."""

import inspect
import os
import re
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import h5py
import numpy as np
import pytest
from anndata import AnnData
from click.testing import CliRunner
from threadpoolctl import threadpool_info

from scoiget import __version__
from scoiget.cli import COMMANDS, executables, main
from scoiget.errors import InputError
from scoiget.io.result import write_result
from scoiget.options import OPTIONS, list_options
from scoiget.result import FORMAT_VERSION, get_record
from scoiget.stages.run import run
from scoiget.threads import count_threads, limit_threads

CHECKOUT = Path(__file__).parents[1]
FUNCTIONS = {"call": "call_clones", "markers": "find_markers"}
STAGES = ["prepare", "integrate", "infer", "call", "evolve", "markers", "export"]


def refuse(*arguments, status=1):
    """Run a command that must fail with a message and no traceback, and return the message."""
    outcome = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome.stderr[outcome.stderr.index("Error: ") :]


def test_help_imports_nothing_heavy():
    script = "import sys; from scoiget.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert set(COMMANDS) <= set(words)
    assert not {"numpy", "pandas", "anndata", "torch"} & set(words)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_an_executable_in_the_checkout_and_the_wheel(name):
    path = CHECKOUT / "bin" / f"scoiget-{name}"
    assert os.access(path, os.X_OK)
    assert f'load_command("{name}")' in path.read_text()
    scripts = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["scripts"]
    assert scripts[path.name] == f"scoiget.cli.executables:{name}"
    assert CliRunner().invoke(getattr(executables, name), ["--version"]).output == f"scoiget {__version__}\n"


@pytest.mark.parametrize("stage", STAGES)
def test_stage_functions_have_the_defaults_of_the_option_table(stage):
    function = getattr(import_module(f"scoiget.stages.{stage}"), FUNCTIONS.get(stage, stage))
    parameters = inspect.signature(function).parameters
    expected = {option.name: option.default for option in list_options(stage) if option.name != "threads"}
    assert {name: parameters[name].default for name in expected} == expected


def test_the_manual_lists_every_option_with_its_default():
    section = (CHECKOUT / "docs/usage.md").read_text().split("## Options of `run`")[1].split("\n## ")[0]
    listed = dict(re.findall(r"^\| `(--[a-z-]+)`[^|]*\| ?([^|]*?) \|", section, re.MULTILINE))
    words = {"None": "", "()": "", "True": "on"}
    assert listed == {option.flag: words.get(str(option.default), str(option.default)) for option in OPTIONS.values()}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--seed -1", "--seed is -1"),
        ("--threads 0", "--threads is 0"),
        ("--resolution nan", "--resolution is nan"),
        ("--sample a --sample b", "once for each input"),
        pytest.param("--sample Gr\udcf6sse", "Gr?sse has a character that is not UTF-8", id="latin-1"),
        ("--reference-key region", "needs --reference-cat"),
        ("--dna x.seg", "needs --dna-genome"),
        ("--dna absent.seg --dna-genome hg38", "absent.seg"),
        ("--gene-sets absent.gmt", "absent.gmt"),
        ("--survival-expression absent.tsv --survival-outcomes absent.tsv", "absent.tsv"),
    ],
)
def test_bad_options_and_side_inputs_are_refused_before_the_input_is_opened(tmp_path, options, message):
    assert message in refuse("run", tmp_path / "never-opened", "--outdir", tmp_path / "out", *options.split())
    assert not list(tmp_path.iterdir())


def test_cuda_without_a_gpu_is_refused_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert "--device" in refuse("run", tmp_path / "never-opened", "--outdir", tmp_path / "out", "--device", "cuda")


def test_a_bad_outdir_is_refused_before_the_input_is_opened(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    assert "not a folder" in refuse("run", "never-opened", "--outdir", tmp_path / "report.html/out")
    assert "did not write it" in refuse("run", "never-opened", "--outdir", tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_python_refuses_an_unknown_option(tmp_path):
    with pytest.raises(InputError, match="no option 'sed'"):
        run("never-opened", tmp_path, sed=1)


@pytest.mark.parametrize(
    ("kind", "counts", "message"),
    [("normalized", 0.37, "count"), ("unmatched", 20, "match")],
)
def test_bad_counts_and_genes_leave_no_output(tmp_path, patient, kind, counts, message):
    adata = AnnData(np.full((5, 500), counts, dtype=np.float32) * np.arange(1, 501, dtype=np.float32))
    if kind == "normalized":
        adata.var_names = list(patient.genes["symbol"][:500])
    adata.write_h5ad(tmp_path / "in.h5ad")
    text = refuse("run", tmp_path / "in.h5ad", "--outdir", tmp_path / "out")
    assert message in text
    assert "in.h5ad" in text
    assert not (tmp_path / "out").exists()


def test_a_missing_input_and_an_unknown_reference_leave_no_output(tmp_path, section_dir):
    assert "absent" in refuse("run", tmp_path / "absent", "--outdir", tmp_path / "out")
    labels = ["--annotations", section_dir.parent / "regions.csv", "--reference-key", "region"]
    assert "'stroma'" in refuse("run", section_dir, "--outdir", tmp_path / "out", *labels, "--reference-cat", "fat")
    assert not (tmp_path / "out").exists()


@pytest.fixture
def staged(tmp_path):
    adata = AnnData(np.ones((20, 500)))
    get_record(adata)
    write_result(adata, tmp_path / "scoiget.h5ad")
    return tmp_path / "scoiget.h5ad"


def test_a_stage_refuses_what_it_cannot_use(tmp_path, staged):
    output = ["--output", tmp_path / "out.h5ad"]
    assert "Run `scoiget call` first" in refuse("evolve", staged, *output)
    assert "is an input" in refuse("evolve", staged, "--output", staged)
    with h5py.File(staged, "r+") as file:
        file["uns/scoiget/format_version"][()] = FORMAT_VERSION + 1
    assert "Upgrade scoiget" in refuse("evolve", staged, *output)
    staged.write_bytes(staged.read_bytes()[:5000])
    assert "damaged" in refuse("evolve", staged, *output)
    AnnData(np.ones((1, 1))).write_h5ad(staged)
    assert "not written by scoiget" in refuse("evolve", staged, *output)
    assert list(tmp_path.iterdir()) == [staged]


@pytest.mark.parametrize("limit", [3_000, 5_000_000])
def test_a_full_disk_gives_a_message_and_keeps_the_earlier_file(tmp_path, section_dir, limit):
    output = tmp_path / "prepared.h5ad"
    output.write_text("earlier")
    script = f"import resource as r; r.setrlimit(r.RLIMIT_FSIZE, ({limit}, {limit})); import scoiget.__main__"
    command = [sys.executable, "-B", "-c", script, "prepare", section_dir, "--output", output]
    outcome = subprocess.run(command, capture_output=True, text=True, check=False)
    assert outcome.returncode == 1
    assert outcome.stderr.splitlines()[-1].endswith("Free some space, or write to another disk.")
    assert "Traceback" not in outcome.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_threads_bind_the_libraries_and_are_given_back(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    with limit_threads(1):
        assert os.environ["OMP_NUM_THREADS"] == "1"
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}
    assert os.environ["OMP_NUM_THREADS"] == "3"
    assert count_threads(1000) <= os.cpu_count()
