"""Where the tumor is, how much of each spot it makes up, and how many tumors there are."""

import numpy as np
import pandas as pd
import pytest
from analyses import agree_on_clones, analyze, known_fault, score_copies, simulate, to_anndata
from anndata import concat
from scipy import sparse

from scoiget.result import SURE, Result
from scoiget.simulate.folders import write_patient


def add_truth(result, patient):
    truth = patient.tabulate_spots()[["barcode", "region", "clone", "tumor_fraction"]]
    return result.adata.obs.merge(truth.set_axis(["barcode", "region", "planted", "planted_fraction"], axis=1))


def average_regions(obs):
    return obs.groupby("region", observed=True)[["is_tumor", "tumor_fraction", "planted_fraction"]].mean()


def assert_sure_calls_are_right(obs):
    sure = obs[~obs["tumor_probability"].between(1 - SURE, SURE)]
    assert len(sure) > 0.7 * len(obs)
    assert np.mean(sure["is_tumor"] == (sure["planted_fraction"] > 0)) > 0.97


def test_the_tumor_fraction_is_the_share_of_rna_that_was_planted(patient, result):
    obs = add_truth(Result(result), patient)
    error = obs["tumor_fraction"] - obs["planted_fraction"]
    assert error[obs["region"] == "tumor"].abs().mean() < 0.1
    assert error[obs["region"] != "tumor"].abs().mean() < 0.02
    assert_sure_calls_are_right(obs)


@known_fault("it reads about a tenth too low")
def test_the_tumor_fraction_is_unbiased(patient, result):
    tumor = average_regions(add_truth(Result(result), patient)).loc["tumor"]
    assert tumor["tumor_fraction"] == pytest.approx(tumor["planted_fraction"], abs=0.04)


@pytest.fixture(scope="module")
def spilled(tmp_path_factory):
    """A section with spill, and its result."""
    patient = simulate(spill=0.25)
    (outs,) = write_patient(patient, tmp_path_factory.mktemp("spill"))
    return patient, analyze(outs)


def test_spilled_rna_is_no_tumor_and_leaves_the_copies_whole(spilled):
    patient, result = spilled
    obs = add_truth(result, patient)
    on_glass = patient.sections[0].glass_counts.sum(axis=1).mean()
    assert result.sections["off_tissue_counts"].item() == pytest.approx(on_glass, rel=0.02)
    regions = average_regions(obs)
    np.testing.assert_allclose(regions["is_tumor"][["benign", "stroma", "tumor"]], [0, 0, 1], atol=0.06)
    assert regions["tumor_fraction"][["benign", "stroma"]].max() < 0.03
    assert regions["tumor_fraction"]["tumor"] == pytest.approx(regions["planted_fraction"]["tumor"], abs=0.12)
    assert_sure_calls_are_right(obs)
    result.adata.obs["planted"] = obs["planted"].to_numpy()
    assert score_copies(patient, result)["clone1"][[1, 2, 3]].min() > 0.95


@pytest.fixture(scope="module")
def unflagged(spilled, tmp_path_factory):
    """The spots of that section's raw matrix, all passed off as tissue, with their earlier calls in `before`."""
    (outs,) = write_patient(spilled[0], tmp_path_factory.mktemp("raw"))
    (outs / "raw_feature_bc_matrix.h5").replace(outs / "filtered_feature_bc_matrix.h5")
    positions = outs / "spatial/tissue_positions.csv"
    pd.read_csv(positions).assign(in_tissue=1).to_csv(positions, index=False)
    obs, before = (one.adata.obs.set_index("barcode") for one in (analyze(outs), spilled[1]))
    return obs.assign(before=before["is_tumor"])


def test_unflagged_spots_off_the_tissue_move_no_call(unflagged):
    on_tissue = unflagged.dropna(subset="before")
    assert len(unflagged) > 1.3 * len(on_tissue)
    assert np.mean(on_tissue["is_tumor"] == on_tissue["before"]) > 0.95


@known_fault("a quarter of them are called tumor")
def test_unflagged_spots_off_the_tissue_are_no_tumor(unflagged):
    assert unflagged["is_tumor"][unflagged["before"].isna()].mean() < 0.1


@pytest.fixture(scope="module")
def invaded():
    return analyze(to_anndata(simulate(invasion=0.2, spots=600))).adata.obs


def test_sparse_invasion_has_its_fraction_and_is_not_surely_normal(invaded):
    regions = average_regions(invaded)
    assert regions["tumor_fraction"]["invasion"] == pytest.approx(0.2, abs=0.05)
    assert regions["is_tumor"][["benign", "stroma"]].max() < 0.03
    assert np.mean(invaded.query("region == 'invasion'")["tumor_probability"] < 1 - SURE) < 0.1


def test_sparse_invasion_is_tumor(invaded):
    assert average_regions(invaded)["is_tumor"]["invasion"] > 0.8


@pytest.mark.parametrize("design", [{"spots": 600}, {"sections": 2}], ids=["one slide", "two sections"])
def test_unrelated_tumors_each_get_their_own_trunk(design):
    patient = simulate(second_tumor=True, **design)
    result = analyze(to_anndata(patient))
    obs = result.adata.obs
    assert result.clone_table[["tumor", "median_copies"]].to_numpy().tolist() == [[1, 2], [2, 2]]
    assert agree_on_clones(obs) > 0.95
    assert score_copies(patient, result).unstack()[[1, 2, 3]].min(axis=None) > 0.75
    error = (obs["tumor_fraction"] - obs["planted_fraction"]).groupby(obs["planted"], observed=True).mean()
    assert error.abs().max() < 0.12


def test_a_second_tumor_is_not_taken_for_the_normal_tissue():
    obs = analyze(to_anndata(simulate(second_tumor=True, clones=2, spots=700, seed=2))).adata.obs
    assert np.mean(obs["is_tumor"] == (obs["region"] == "tumor")) > 0.95


@pytest.fixture(scope="module")
def alone():
    return analyze(to_anndata(simulate()))


@pytest.mark.parametrize(
    ("clones", "sample", "verdicts"),
    [(0, "section2", ["tumor", "no_cnv"]), (0, "section1", ["tumor"]), (1, "section1", ["tumor"])],
    ids=["healthy section", "healthy core", "unrelated core"],
)
def test_a_companion_changes_nobodys_calls(alone, clones, sample, verdicts):
    other = to_anndata(simulate(spots=300, clones=clones, seed=4))
    other.obs["sample"], other.obs_names = sample, "other" + other.obs_names
    other.obsm["spatial"] += 10_000
    result = analyze(concat([to_anndata(simulate()), other]))
    obs, before = result.adata.obs.set_index("barcode"), alone.adata.obs.set_index("barcode")
    ours, theirs = obs.loc[before.index], obs.drop(before.index)
    assert result.outcome["section_verdicts"] == verdicts
    assert (set(ours["piece"]), set(theirs["piece"])) == ({"1"}, {"2"})
    assert result.clone_table["tumor"].tolist() == [1, 2][: 1 + clones]
    assert np.mean(ours["is_tumor"] == before["is_tumor"]) > 0.99
    assert (ours["tumor_fraction"] - before["tumor_fraction"]).abs().mean() < 0.02
    assert np.mean(theirs["is_tumor"] == (theirs["region"] == "tumor")) > 0.98


@pytest.fixture(scope="module")
def hd_bins(tmp_path_factory):
    patient = simulate(spots=12_000, depth=150, hd=True, clones=2)
    result = analyze(write_patient(patient, tmp_path_factory.mktemp("hd")))
    return result, add_truth(result, patient)


def test_hd_bins_get_their_clones_and_a_sparse_matrix(hd_bins):
    result, obs = hd_bins
    assert sparse.issparse(result.adata.obsm["X_cnv"])
    assert agree_on_clones(obs) > 0.85


@known_fault("they only match the best calls by tile")
def test_hd_bins_get_calls_sharper_than_their_tiles(hd_bins):
    obs = hd_bins[1]
    is_tumor = obs["region"] == "tumor"
    best_by_tile = is_tumor.groupby(obs["tile"]).transform("mean") > 0.5
    assert np.mean(obs["is_tumor"] != is_tumor) < np.mean(best_by_tile != is_tumor)
