"""What the inputs tell the model beside their counts: RNA off the tissue, and single cells as the reference."""

import numpy as np
import pytest
from small_inputs import get_warnings, make_small, save, to_anndata, write_h5, write_mtx, write_outs, write_positions

from scoiget.errors import InputError
from scoiget.result import Result
from scoiget.stages.integrate import integrate
from scoiget.stages.prepare import prepare
from scoiget.stages.run import run

SMALL = make_small()
TISSUE = SMALL.with_(counts=SMALL.counts[:20], barcodes=SMALL.barcodes[:20], xy=SMALL.xy[:20])


@pytest.mark.parametrize("form", ["raw", "h5ad", "raw h5 beside", "raw folder beside", "filtered"])
def test_counts_off_the_tissue(tmp_path, form):
    path, on = tmp_path, (np.arange(24) < 20).astype(int)
    if form == "h5ad":
        path = save(to_anndata(SMALL, in_tissue=on), tmp_path / "a.h5ad")
    elif form != "raw":
        write_outs(TISSUE, tmp_path)
    if form in ("raw", "raw h5 beside"):
        write_h5(SMALL, tmp_path / "raw_feature_bc_matrix.h5")
    if form == "raw folder beside":
        write_mtx(SMALL, tmp_path / "raw_feature_bc_matrix")
    write_positions(SMALL, tmp_path / "spatial" / "tissue_positions.csv", in_tissue=on)
    adata = prepare(path)
    expected = np.nan if form == "filtered" else SMALL.counts[20:].sum() / 4
    assert adata.n_obs == 20
    assert Result(adata).sections["off_tissue_counts"][0] == pytest.approx(expected, nan_ok=True)


def test_cells_join_sections_only_as_the_reference(tmp_path):
    cells = to_anndata(SMALL, kind=["T", "B"] * 12)
    del cells.obsm["spatial"]
    parts = [prepare(save(cells, tmp_path / "cells.h5ad")), prepare(write_outs(SMALL, tmp_path / "a"))]
    with pytest.raises(InputError, match="Section cells has no positions"):
        integrate(parts, reference_key="kind", reference_cat=["T"])
    adata = integrate(parts, reference_key="sample", reference_cat=["cells"])
    np.testing.assert_array_equal(adata.obsm["spatial"], np.vstack([SMALL.xy * np.nan, SMALL.xy]))
    assert list(Result(adata).sections["platform"]) == ["cells", "visium"]
    assert not get_warnings(adata)


def test_a_mistyped_column_or_label_is_refused_before_the_analysis(tmp_path):
    path = save(to_anndata(SMALL, zone=["duct", "fat", "vein"] * 8), tmp_path / "a.h5ad")
    for options, message in [
        ({"groups": "zones"}, r"--groups 'zones' is not a column.*'zone'"),
        ({"reference_key": "zone", "reference_cat": "fatt"}, "'duct', 'fat', 'vein'. Check the spelling"),
        ({"reference_key": "zone", "reference_cat": "fat, vein"}, "each label on its own"),
    ]:
        with pytest.raises(InputError, match=message):
            run(path, tmp_path / "results", **options)
    assert not (tmp_path / "results").exists()


def test_run_takes_an_anndata_and_compares_its_labels(tmp_path):
    adata = run(to_anndata(SMALL, zone=["duct", "fat"] * 12), tmp_path, groups="zone", report=False)
    assert Result(adata).record["parameters"]["groups"] == "zone"
    assert [line.split("\t")[:2] for line in (tmp_path / "group_clones.tsv").read_text().splitlines()[1:]] == [
        ["duct", "12"],
        ["fat", "12"],
    ]
