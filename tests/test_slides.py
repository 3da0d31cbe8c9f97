"""What changes for a whole HD slide, with the limits lowered so that small inputs reach them."""

import numpy as np
import pandas as pd
import pytest
from analyses import simulate, to_anndata
from hypothesis import given, settings
from hypothesis import strategies as st

from scoiget.calling import matrices, refine
from scoiget.downstream import spacing
from scoiget.io import tsv
from scoiget.io.result import read_result, write_result
from scoiget.model.copies import to_log2
from scoiget.preprocess import tiles
from scoiget.preprocess.bins import pooling_matrix
from scoiget.result import Result
from scoiget.stages.call import call_clones
from scoiget.stages.check import count_unpooled, estimate_cost
from scoiget.stages.infer import infer
from scoiget.stages.report import plot, tell_story
from scoiget.stages.run import read_inputs

generators = st.integers(0, 10**6).map(np.random.default_rng)
GRID = np.indices((300, 300)).reshape(2, -1).T.astype(float)


@pytest.fixture(scope="module")
def inferred():
    return infer(read_inputs(to_anndata(simulate(hd=True, spots=6000, depth=150, clones=2))))


@pytest.fixture(scope="module")
def usual(inferred):
    return Result(call_clones(inferred.copy()))


@pytest.mark.parametrize("by_arm", [False, True])
def test_wider_columns_change_no_call_and_no_evidence(inferred, usual, monkeypatch, by_arm):
    monkeypatch.setattr(matrices, "MAX_CELLS", 1)
    if by_arm:
        monkeypatch.setattr("scoiget.stages.call.choose_grid", lambda segments, arms, *_: arms)
    wide = Result(call_clones(inferred.copy()))
    assert len(wide.bins) < len(usual.bins) / 5
    assert wide.adata.obsm["X_cnv"].shape[1] == wide.bin_log2.shape[1] == len(wide.bins)
    pd.testing.assert_frame_equal(wide.events, usual.events)
    pd.testing.assert_frame_equal(tell_story(wide.adata).evidence.bins, usual.bins)
    np.testing.assert_array_equal(wide.ratio, usual.ratio)
    scores = [one.adata.obs["cnv_score"].mean() for one in (wide, usual)]
    assert scores[0] == pytest.approx(scores[1], rel=0.25 if by_arm else 0.02)
    assert plot(wide.adata, "profiles").axes


def test_columns_become_arms_only_where_that_saves_memory(monkeypatch):
    segments, arms, clone, changed = np.arange(0, 60, 2), np.array([0, 30]), np.zeros(100, int), np.ones((1, 60), bool)

    def choose(limit, arms=arms):
        monkeypatch.setattr(matrices, "MAX_CHANGED_CELLS", limit)
        return matrices.choose_grid(segments, arms, changed, clone, np.arange(100) % 2)

    monkeypatch.setattr(matrices, "MAX_CELLS", 1)
    assert [len(choose(limit)) for limit in (50 * 30, 50 * 30 - 1)] == [30, 2]
    assert len(choose(0, arms=np.arange(60))) == 30


def test_a_wide_column_has_the_state_of_most_of_its_genes():
    levels, state = np.array([[0.4, 0.2, -0.4, 0, 2.0]]), np.array([[1, 1, -1, 0, 2]])
    found = matrices.widen_calls(levels, state, np.array([1, 3, 3, 9, 1]), np.array([0, 3]))
    np.testing.assert_allclose(found, [[[0.25, 0]], [[1, 0]]])


@settings(max_examples=20)
@given(rng=generators)
def test_spots_are_painted_alike_in_any_blocks(rng):
    state = rng.integers(-1, 2, (3, 7))
    levels, clone, fraction = 0.4 * state, rng.integers(3, size=50), rng.uniform(-0.5, 1, 50).clip(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matrices, "ROWS_AT_ONCE", int(rng.integers(1, 60)))
        log2, states = matrices.paint_spots(levels, state, clone, fraction, fraction > 0.5)
        scores = matrices.score_spots(log2, np.full(7, 3))
    np.testing.assert_allclose(log2.toarray(), to_log2(levels[clone] * fraction[:, None]), atol=1e-6)
    np.testing.assert_array_equal(states.toarray(), state[clone] * (fraction > 0.5)[:, None])
    np.testing.assert_allclose(scores, np.abs(log2.toarray()).mean(1), atol=1e-6)


def test_bins_that_share_a_call_keep_their_clones(inferred, usual, monkeypatch):
    monkeypatch.setattr(refine, "MAX_UNITS", 3000)
    monkeypatch.setattr(refine, "ROWS_AT_ONCE", 700)
    obs = call_clones(inferred.copy()).obs
    assert obs["tumor_probability"].nunique() < 2000
    assert (obs["clone"].to_numpy() == usual.adata.obs["clone"].to_numpy()).mean() > 0.9


def test_more_squares_can_be_had_than_points_are_usually_sampled(monkeypatch):
    monkeypatch.setattr(tiles, "SAMPLE", 2000)
    assert tiles.tile_section(GRID, np.ones(len(GRID)), 5000).max() == pytest.approx(5000, rel=0.2)


def test_the_pitch_of_a_strip_is_that_of_the_slide(monkeypatch):
    monkeypatch.setattr(spacing, "MAX_POINTS", 5000)
    assert spacing.measure_pitch(3 * GRID) == 3


def test_a_table_is_the_same_in_any_blocks(tmp_path, monkeypatch):
    names = [f"spot{number}" for number in range(299)] + ['=a\t"b"']
    table = pd.DataFrame({"name": names, "label": pd.Categorical(["-x", None, "y"] * 100), "value": np.arange(300) / 7})
    table = table.assign(some=table["name"].where(table.index % 2 == 1), whole=pd.array([1, None] * 150, "Int64"))
    tsv.write_table(table, tmp_path / "whole.tsv")
    monkeypatch.setattr(tsv, "ROWS_AT_ONCE", 7)
    tsv.write_table(table, tmp_path / "blocks.tsv")
    assert (tmp_path / "blocks.tsv").read_text() == (tmp_path / "whole.tsv").read_text()
    back = pd.read_csv(tmp_path / "blocks.tsv", sep="\t")
    assert back["name"].tolist() == [*names[:-1], "'" + names[-1]]
    pd.testing.assert_frame_equal(back.isna(), table.isna())


@pytest.mark.parametrize("label", [-1, 3])
def test_a_label_out_of_range_is_never_pooled(label):
    with pytest.raises(ValueError, match="ind"):
        pooling_matrix(np.array([0, label]), 3)


def test_a_result_with_one_grid_opens_with_both(usual, tmp_path):
    earlier = Result(usual.adata.copy())
    earlier.tile_bins = earlier.measured_log2 = None
    write_result(earlier.adata, tmp_path / "earlier.h5ad")
    opened = Result(read_result(tmp_path / "earlier.h5ad"))
    pd.testing.assert_frame_equal(opened.tile_bins, opened.bins)
    np.testing.assert_array_equal(opened.measured_log2, usual.measured_log2)


@pytest.mark.parametrize(
    ("rows", "nonzeros", "is_pooled", "peak_gb"),
    [
        (800, 1.4e6, False, 1.18),
        (14_000, 27e6, False, 2.27),
        (38_000, 152e6, False, 6.02),
        (400_000, 48e6, True, 2.30),
        (3_300_000, 9e6, True, 2.48),
        (11_200_000, 273e6, True, 7.17),
    ],
)
def test_the_estimate_is_near_the_peaks_that_were_measured(rows, nonzeros, is_pooled, peak_gb):
    assert estimate_cost(rows, nonzeros, 0 if is_pooled else nonzeros)[1] == pytest.approx(peak_gb, rel=0.2)


def test_the_estimate_knows_which_sections_are_pooled(inferred, result):
    assert count_unpooled(inferred) == 0
    assert count_unpooled(result) == result.X.nnz
    del result.obsm["spatial"]
    result.obs["total_counts"] = 100
    assert count_unpooled(result) == result.X.nnz
