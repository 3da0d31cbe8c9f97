"""Copy number by the user's labels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import plant_result

from scoiget.errors import InputError
from scoiget.io.result import read_result
from scoiget.result import Result
from scoiget.stages.export import export
from scoiget.stages.groups import compare_groups


@pytest.fixture(scope="module")
def planted():
    return plant_result(clones=2, spots=600)[0]


def label(planted, values):
    """A copy with the column `kind`; the calls of the clones, which must not be leaned on, are wiped."""
    adata = planted.copy()
    adata.obs["kind"] = pd.Categorical(values)
    Result(adata).log2 = Result(adata).log2 * 0
    return adata


def spread(table, column, bins):
    """A value of `table` for each bin, or 0."""
    values = np.zeros(len(bins))
    for row in table.itertuples():
        values[(bins["chromosome"] == row.chromosome) & bins["start"].between(row.start, row.end)] = getattr(
            row, column
        )
    return values


@pytest.mark.parametrize("spill", [0, 1])
def test_planted_differences_are_found_at_their_height(planted, spill):
    result = Result(planted)
    truth = [spread(result.segments.assign(log2=row), "log2", result.bins) for row in result.log2]
    adata = label(planted, planted.obs["clone"].map({"A": "in situ", "B": "invasive", "normal": "stroma"}).astype(str))
    ratio = result.ratio.astype(float)
    Result(adata).ratio = ratio + spill * np.outer(1 - adata.obs["tumor_fraction"], ratio.mean(axis=0) - 1)
    groups = Result(compare_groups(adata, "kind")).groups
    found = spread(groups["differences"], "confidence", result.bins)
    assert np.mean(found[truth[0] != truth[1]] >= 0.9) > 0.9
    assert np.mean(found[truth[0] == truth[1]] > 0) < 0.01
    assert groups["clones"]["profiled"].tolist() == [True, True, False]
    for name, own in zip(("in situ", "invasive"), truth, strict=True):
        measured = spread(groups["segments"].groupby("group").get_group(name), "log2", result.bins)
        assert np.abs(measured - own)[own != 0].mean() < 0.12


def test_a_difference_that_no_clone_has_is_found(planted):
    here = (planted.obs["clone"] == "A").to_numpy()
    left = planted.obsm["spatial"][:, 0] < np.median(planted.obsm["spatial"][here, 0])
    adata = label(planted, np.where(here, np.where(left, "left", "right"), None))
    result = Result(adata)
    quiet = result.bins[~result.bins["chromosome"].isin(result.events["chromosome"])]
    columns = quiet.index[quiet["chromosome"] == quiet["chromosome"].iloc[0]][4:12]
    result.ratio[np.ix_(left, columns)] += 0.6 * adata.obs[["tumor_fraction"]].to_numpy()[left]
    (found,) = Result(compare_groups(adata, "kind")).groups["differences"].itertuples()
    assert (found.group, found.type, found.confidence >= 0.9) == ("left", "higher", True)
    assert found.n_genes == pytest.approx(result.bins["n_genes"][columns].sum(), abs=50)


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.sampled_from([1.0, 0.75]))
def test_halves_of_one_clone_do_not_differ_even_if_one_fraction_is_off(planted, seed, scale):
    half = np.random.default_rng(seed).random(planted.n_obs) < 0.5
    adata = label(planted, np.where(planted.obs["clone"] == "A", np.where(half, "one", "other"), None))
    adata.obs["tumor_fraction"] *= np.where(half, scale, 1)
    groups = Result(compare_groups(adata, "kind")).groups
    assert groups["clones"]["profiled"].all()
    assert groups["differences"].empty


def test_a_label_that_only_holds_spilled_rna_gets_no_profile(planted):
    adata = label(planted, np.where(planted.obs["is_tumor"], "cancer", "healthy"))
    adata.obs["tumor_fraction"] = adata.obs["tumor_fraction"].clip(lower=0.3)
    assert Result(compare_groups(adata, "kind")).groups["clones"]["profiled"].tolist() == [True, False]


def test_the_files_are_written_and_go_with_the_option(planted, tmp_path):
    adata = label(planted, planted.obs["clone"].map({"A": "=1+1", "B": "007", "normal": ""}))
    export(adata, tmp_path, groups="kind", report=False)
    clones = pd.read_csv(tmp_path / "group_clones.tsv", sep="\t", dtype={"group": str}, index_col="group")
    assert len(clones) == 2
    assert clones.loc["007", "B"] == clones.loc["007", "n_spots"] == (adata.obs["clone"] == "B").sum()
    assert set(pd.read_csv(tmp_path / "groups.seg", sep="\t")["ID"]) == {"'=1+1", "007"}
    export(read_result(tmp_path), tmp_path / "again", report=False)
    assert not list(tmp_path.glob("again/group*"))


@pytest.mark.parametrize(("column", "message"), [("regoin", "region"), ("total_counts", "labels"), ("many", "has 600")])
def test_a_bad_column_is_refused_before_anything_is_written(planted, tmp_path, column, message):
    adata = planted.copy()
    adata.obs["many"] = adata.obs["barcode"].astype("category")
    with pytest.raises(InputError, match=message):
        export(adata, tmp_path / "out", groups=column, report=False)
    assert not (tmp_path / "out").exists()


def test_without_a_tumor_the_tables_hold_no_profile(tmp_path):
    export(plant_result(clones=0)[0], tmp_path, groups="region", report=False)
    assert pd.read_csv(tmp_path / "groups.seg", sep="\t").empty
    assert pd.read_csv(tmp_path / "group_differences.tsv", sep="\t").empty
    assert pd.read_csv(tmp_path / "group_clones.tsv", sep="\t")["normal"].sum() == 400
