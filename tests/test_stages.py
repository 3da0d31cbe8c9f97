"""Running a stage again, and results that earlier releases stored."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from analyses import simulate, to_anndata

from scoiget.io.result import read_result
from scoiget.result import FORMAT_VERSION, Result
from scoiget.stages.call import call_clones
from scoiget.stages.compare import compare
from scoiget.stages.export import export
from scoiget.stages.infer import infer
from scoiget.stages.run import read_inputs

FORMAT_1 = Path(__file__).parent / "data/format_1.h5ad"


def test_the_resolution_moves_the_domains_and_nothing_else():
    inferred = infer(read_inputs(to_anndata(simulate(clones=2))))
    coarse, fine = (call_clones(inferred.copy(), resolution=resolution) for resolution in (0.2, 2))
    assert coarse.obs["domain"].nunique() < fine.obs["domain"].nunique()
    pd.testing.assert_frame_equal(coarse.obs.drop(columns="domain"), fine.obs.drop(columns="domain"))
    pd.testing.assert_frame_equal(Result(coarse).events, Result(fine).events)
    np.testing.assert_array_equal(Result(coarse).log2, Result(fine).log2)


def test_a_new_fit_drops_all_that_was_built_on_the_old_one(result, section_dir, tmp_path):
    compare(result, dna=section_dir.parents[1] / "truth/dna.seg", dna_genome="hg38")
    built = ("comparison", "tree", "markers")
    assert all(getattr(Result(result), name) is not None for name in built)
    refitted = call_clones(infer(result, smoother="neighbors"))
    assert all(getattr(Result(refitted), name) is None for name in built)
    export(refitted, tmp_path, report=False)
    assert not list(tmp_path.rglob("compare*"))


def assert_holds(new, old, path):
    """Everything in `old` is in `new`, unchanged."""
    if isinstance(old, dict):
        for key in old.keys() - {"format_version"}:
            assert_holds(new[key], old[key], f"{path}/{key}")
    elif isinstance(old, pd.DataFrame):
        pd.testing.assert_frame_equal(new[old.columns], old, obj=path)
    else:
        np.testing.assert_array_equal(new, old, err_msg=path)


def test_format_1_opens_whole_with_what_it_lacks_unknown(tmp_path):
    stored, opened = anndata.read_h5ad(FORMAT_1), read_result(FORMAT_1)
    assert stored.uns["scoiget"]["format_version"] == 1
    for part in ("uns", "obsm"):
        assert_holds(dict(getattr(opened, part)), dict(getattr(stored, part)), part)
    assert_holds(opened.obs, stored.obs, "obs")
    assert (opened.X != stored.X).nnz == 0

    export(opened, tmp_path, report=False)
    for result in (Result(opened), Result(read_result(tmp_path))):
        assert result.record["format_version"] == FORMAT_VERSION
        assert {"prepare", "integrate", "infer", "call"} <= set(result.record["stages"])
        assert result.copies.shape == result.state.shape
        assert set(result.copies.ravel()) == set(result.events["copies"]) == {-1}
        assert result.clone_table["clone"].tolist() == result.clones
        assert result.clone_table[["ploidy", "stability"]].isna().all(axis=None)
        assert (result.outcome["ploidy_source"], result.ratio) == ("unknown", None)
    assert pd.read_table(tmp_path / "events.tsv")["copies"].isna().all()
