"""Labels, positions and images go only with the section that they belong to."""

import shutil

import pandas as pd
import pytest
from small_inputs import (
    assert_same,
    make_small,
    to_anndata,
    write_h5,
    write_hd,
    write_image,
    write_outs,
    write_positions,
    write_squares,
)

from scoiget.errors import InputError
from scoiget.result import Result
from scoiget.stages.prepare import prepare
from scoiget.stages.run import read_inputs

SLIDE = make_small(spots=100)
SMALL = SLIDE.with_(counts=SLIDE.counts[:70], barcodes=SLIDE.barcodes[:70], xy=SLIDE.xy[:70])


def write_labels(path, barcodes, labels="duct", **columns):
    pd.DataFrame({"Barcode": barcodes, "Region": labels, **columns}).to_csv(path, index=False)
    return path


def test_labels_of_another_section_are_refused_but_not_those_from_before_cropping(tmp_path):
    outs = write_outs(SMALL, tmp_path / "outs")
    with pytest.raises(InputError, match=r"Only 55 of the 70 .*another section"):
        prepare(outs, annotations=write_labels(tmp_path / "l.csv", SLIDE.barcodes[15:85]))
    assert prepare(outs, annotations=write_labels(tmp_path / "l.csv", SLIDE.barcodes)).obs["Region"].notna().all()


def test_positions_of_another_section_are_refused(tmp_path):
    other = write_positions(SLIDE, tmp_path / "p.csv", in_tissue=[0] * 15 + [1] * 85)
    with pytest.raises(InputError, match=r"15 spots of the filtered matrix off the tissue.*another section"):
        prepare(write_outs(SMALL, tmp_path / "outs"), positions=other)


def test_spots_numbered_from_0_and_from_1_do_not_match(tmp_path):
    adata = to_anndata(SMALL.with_(barcodes=list(map(str, range(70)))))
    with pytest.raises(InputError, match="from 0 and from 1"):
        prepare(adata, annotations=write_labels(tmp_path / "l.csv", range(1, 71)))


def test_labels_as_seurat_and_infercnv_keep_them(tmp_path):
    outs, first = write_outs(SMALL, tmp_path / "a"), SMALL.barcodes[:2]
    write_labels(tmp_path / "merged.csv", [f"a_{name}_1" for name in first], ["fat", "duct"])
    write_labels(tmp_path / "all.csv", first * 2, ["x", "y", "fat", "duct"], sample=list("bbaa"))
    (tmp_path / "bare.txt").write_text(f"{first[0]}\tfat\n{first[1]}\tduct\n")
    for name, column in {"merged.csv": "Region", "all.csv": "Region", "bare.txt": "label"}.items():
        labels = prepare(outs, annotations=tmp_path / name).obs[column]
        assert labels.dropna().to_dict() == dict(zip(first, ["fat", "duct"], strict=True))


def test_labels_for_only_one_of_two_sections(tmp_path):
    inputs = [write_outs(SMALL, tmp_path / name) for name in "ab"]
    obs = read_inputs(inputs, annotations=["-", write_labels(tmp_path / "l.csv", SMALL.barcodes)]).obs
    assert obs["Region"].notna().tolist() == [False] * 70 + [True] * 70


def test_outlines_take_labels_by_place_or_number_and_never_by_space_rangers_names(tmp_path):
    outs = write_hd(tmp_path / "outs", (2,))
    outlines = write_squares(tmp_path / "mine.geojson", [({}, 45, 5, 7), ({}, 5, 5, 7)])
    for names in (["s_008um_00000_00000-1", "s_008um_00000_00001-1"], [2, 1]):
        adata = prepare(outs, outlines=outlines, annotations=write_labels(tmp_path / "l.csv", names, ["left", "right"]))
        assert list(adata.obs["Region"]) == ["right", "left"]
    with pytest.raises(InputError, match="match at random"):
        prepare(outs, outlines=outlines, annotations=write_labels(tmp_path / "l.csv", ["cellid_000000001-1"]))


@pytest.mark.parametrize("form", ["file", "folder", "zip"])
def test_loose_positions_bring_their_image(tmp_path, form):
    positions = write_positions(SMALL, tmp_path / "far/spatial/tissue_positions.csv")
    write_image(positions.parent)
    packed = shutil.make_archive(str(tmp_path / "far/packed"), "zip", tmp_path / "far", "spatial")
    matrix = write_h5(SMALL, tmp_path / "m.h5")
    adata = prepare(matrix, positions={"file": positions, "folder": positions.parent, "zip": packed}[form])
    assert_same(adata, SMALL)
    assert Result(adata).images["0"]["image"].shape == (30, 40, 3)
    with pytest.raises(InputError, match="scale factors, not positions"):
        prepare(matrix, positions=positions.with_name("scalefactors_json.json"))
