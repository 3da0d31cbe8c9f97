"""The whole analysis, as users run it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from sklearn.metrics import adjusted_rand_score

from scoiget.errors import InputError
from scoiget.io.result import read_result
from scoiget.result import Result
from scoiget.simulate.design import Design
from scoiget.simulate.folders import write_patient
from scoiget.simulate.patient import simulate_patient
from scoiget.stages.export import REPORT_FILES, TABLES, export
from scoiget.stages.run import run
from scoiget.threads import count_threads

CHECKOUT = Path(__file__).parents[1]
SLOW_IMPORTS = {"scanpy", "sklearn", "numba", "matplotlib", "scipy.stats", "lifelines", "shapely"}


def execute(name, *arguments):
    """Run an executable of bin/, and return what it printed and the modules that it imported."""
    command = [sys.executable, "-X", "importtime", CHECKOUT / "bin" / f"scoiget-{name}", *arguments]
    outcome = subprocess.run(command, capture_output=True, text=True, check=False)
    timed = [line for line in outcome.stderr.splitlines() if line.startswith("import time:")]
    log = "\n".join(line for line in outcome.stderr.splitlines() if not line.startswith("import time:"))
    assert outcome.returncode == 0, log
    assert ".py:" not in log  # a library's warning
    # A package that was only looked for is listed too, but none of its parts.
    return outcome.stdout, {line.rsplit("|", 1)[1].strip().rpartition(".")[0] for line in timed}


def read_summary(outdir):
    return json.loads((outdir / "summary.json").read_text())


def list_visible(outdir):
    return {path.relative_to(outdir).as_posix() for path in outdir.rglob("[!.]*") if path.is_file()}


def assert_same_files(first, second, names):
    for name in names:
        assert (first / name).read_text().splitlines() == (second / name).read_text().splitlines(), name


def test_the_planted_clones_and_events_are_found(patient, result_dir):
    summary, truth = read_summary(result_dir), patient.tabulate_spots()
    assert (summary["verdict"], summary["n_clones"]) == ("tumor", 2)
    spots = pd.read_csv(result_dir / "spots.tsv", sep="\t").merge(truth, on="barcode", suffixes=("", "_true"))
    assert adjusted_rand_score(spots["clone"], spots["clone_true"]) > 0.85
    assert np.corrcoef(spots["tumor_fraction"], spots["tumor_fraction_true"])[0, 1] > 0.9
    genes = pd.read_csv(result_dir / "genes.tsv", sep="\t", index_col="gene_id").query("assessed")
    for clone in "AB":
        planted = spots["clone_true"][spots["clone"] == clone].mode()[0]
        copies = patient.tree.count_copies(planted, patient.genes.loc[genes.index])
        assert np.corrcoef(genes[clone], np.log2(copies / 2))[0, 1] > 0.85


def test_every_file_and_column_is_in_the_manual(result_dir):
    manual = (CHECKOUT / "docs/output.md").read_text()
    summary = read_summary(result_dir)
    assert set(summary["files"]) == list_visible(result_dir)
    names = {*summary, *summary["sections"][0], *summary["clones"][0]}
    names |= {name for name in summary["files"] if "/" not in name}
    for path in result_dir.glob("*.tsv"):
        names |= set(pd.read_csv(path, sep="\t", nrows=0))
    assert not {name for name in names if f"`{name}`" not in manual}


def test_stage_by_stage_gives_what_run_gives_and_only_infer_imports_torch(section_dir, result_dir, tmp_path):
    source = section_dir
    for stage in ["prepare", "integrate", "infer", "call", "evolve", "markers", "export"]:
        _, modules = execute(stage, source, "-o", tmp_path / stage)
        assert ("torch" in modules) == (stage == "infer"), stage
        source = tmp_path / stage
    assert list_visible(source) == list_visible(result_dir)
    tables = {name for name in list_visible(source) if name.endswith((".tsv", ".csv", ".seg", ".nwk", "mqc.json"))}
    assert_same_files(source, result_dir, tables)
    assert read_summary(source) | {"timings": 0} == read_summary(result_dir) | {"timings": 0}


def test_a_second_run_gives_identical_tables_and_leaves_no_stale_file(section_dir, result_dir, tmp_path):
    outdir = shutil.copytree(result_dir, tmp_path / "again")
    (outdir / "notes.txt").write_text("mine")
    printed, modules = execute("run", section_dir, "--outdir", outdir, "--no-report")
    assert_same_files(outdir, result_dir, TABLES)
    assert list_visible(outdir) == {*read_summary(outdir)["files"], "notes.txt"}
    assert not any((outdir / name).exists() for name in [*REPORT_FILES, "figures"])
    assert not modules & SLOW_IMPORTS
    assert printed.startswith("Tumor.")
    assert len(printed.splitlines()) < 10


def test_another_spot_order_and_thread_count_give_the_same_clones(patient, result, tmp_path):
    section = patient.sections[0]
    spots = section.tissue.spots
    adata = AnnData(section.counts, obs=pd.DataFrame(index=list(spots["barcode"])), var=patient.genes[[]])
    adata.obsm["spatial"] = spots[["pxl_col_in_fullres", "pxl_row_in_fullres"]].to_numpy()
    adata[np.random.default_rng(0).permutation(adata.n_obs)].copy().write_h5ad(tmp_path / "shuffled.h5ad")
    threads = 2 if count_threads() == 1 else 1
    other = run(tmp_path / "shuffled.h5ad", tmp_path / "out", report=False, threads=threads)
    assert list(other.obs["barcode"]) == list(result.obs["barcode"])
    assert np.mean(other.obs["clone"].to_numpy(str) == result.obs["clone"].to_numpy(str)) > 0.99


def test_a_result_is_not_its_own_output(result_dir):
    with pytest.raises(InputError, match="is an input"):
        run(result_dir / "scoiget.h5ad", result_dir)


@pytest.mark.parametrize(
    ("design", "verdict"), [(Design(spots=400, clones=0), "no_cnv"), (Design(spots=8, depth=300), "inconclusive")]
)
def test_every_file_is_written_whatever_the_verdict(result_dir, tmp_path, design, verdict):
    run(write_patient(simulate_patient(design), tmp_path), tmp_path / "out")
    summary = read_summary(tmp_path / "out")
    assert (summary["verdict"], summary["n_clones"], summary["tumor_share"]) == (verdict, 0, 0)
    assert {name for name in list_visible(result_dir) if "figures/" not in name} <= list_visible(tmp_path / "out")


def test_sections_share_clones_and_a_private_one_survives(tmp_path):
    patient = simulate_patient(Design(spots=500, clones=2, sections=2, private_clone=True, seed=2))
    dna = {"dna": tmp_path / "truth/dna.seg", "dna_genome": "hg38"}
    run(write_patient(patient, tmp_path), tmp_path / "out", sample=["<b>/1", "Größe"], report=False, **dna)
    first, second = (section["clone_shares"] for section in read_summary(tmp_path / "out")["sections"])
    assert min(first["A"], second["A"], second["B"]) > 0.1
    assert first["B"] < 0.02
    assert {"loupe/_b__1.csv", "loupe/Größe.csv"} <= list_visible(tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/compare.tsv", sep="\t")["pearson_r"][0] > 0.85


@pytest.mark.parametrize("path", sorted((CHECKOUT / "tests/data").glob("format_*.h5ad")), ids=lambda path: path.stem)
def test_stored_results_of_every_format_still_open(path, tmp_path):
    adata = read_result(path)
    export(adata, tmp_path, report=False)
    summary = read_summary(tmp_path)
    assert summary["verdict"] == "tumor"
    assert set(pd.read_csv(tmp_path / "events.tsv", sep="\t")["clone"]) == set(adata.obs["clone"]) - {"normal"}
    assert adata.obsm["X_cnv"].shape == (adata.n_obs, len(Result(adata).bins))
