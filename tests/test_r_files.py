"""AnnData as R's converters write it, with sections and positions where users leave them."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import shapely
import zarr
from small_inputs import assert_same, get_warnings, make_small, save, to_anndata, write_h5

from scoiget.errors import InputError
from scoiget.io.result import read_result, write_result
from scoiget.result import Result
from scoiget.stages.prepare import prepare
from scoiget.stages.run import read_inputs

SMALL = make_small()
TOTALS = SMALL.counts.sum(axis=1)
LOGGED = np.log1p(SMALL.counts / TOTALS[:, None] * 1e4)
R_MISSING = np.iinfo(np.int32).min


def write_seuratdisk(path, x, raw):
    """As SeuratDisk's Convert: no encodings on columns or on raw/var, and factors not linked to their levels."""

    def write_table(name, index, **columns):
        group = file.create_group(name)
        for key, values in {"_index": index, **columns}.items():
            group[key] = np.array(values, object) if isinstance(values[0], str) else values
        group.attrs["_index"] = "_index"
        if columns:
            group.attrs.update({"column-order": list(columns), "encoding-type": "dataframe"})
        return group

    with h5py.File(path, "w") as file:
        matrix = sp.csr_matrix(raw, dtype=float)
        for name in ("data", "indices", "indptr"):
            file[f"raw/X/{name}"] = getattr(matrix, name)
        file["raw/X"].attrs.update({"shape": raw.shape, "encoding-type": np.array([b"csr_matrix"])})
        file["X"] = x
        write_table("var", SMALL.names[: x.shape[1]], features=SMALL.names[: x.shape[1]])
        write_table("raw/var", SMALL.names)
        codes = np.array([1, 0, R_MISSING] * 8, np.int32)
        columns = {
            "nCount_Spatial": TOTALS * 1.0,
            "zone": codes,
            "imagerow": SMALL.xy[:, 1],
            "imagecol": SMALL.xy[:, 0],
        }
        write_table("obs", SMALL.barcodes, **columns)["__categories/zone"] = np.array(["duct", "fat"], object)
    return path


@pytest.mark.parametrize("scaled", [False, True])
def test_seuratdisk(tmp_path, scaled):
    """After ScaleData it writes no counts at all: the scaled variable genes as X, and the normalized data as raw."""
    x, raw = ((LOGGED - LOGGED.mean(axis=0))[:, :40], LOGGED) if scaled else (LOGGED, SMALL.counts)
    adata = prepare(write_seuratdisk(tmp_path / "a.h5ad", x, raw))
    assert_same(adata, SMALL)
    assert adata.obs["zone"].cat.add_categories("").fillna("").tolist() == ["fat", "duct", ""] * 8
    assert not get_warnings(adata)


def test_sceasy_writes_only_normalized_data(tmp_path):
    adata = to_anndata(SMALL, nCount_RNA=TOTALS * 1.0)
    adata.X, adata.obsm = sp.csr_matrix(LOGGED, dtype=np.float32), {"X_spatial": SMALL.xy}
    assert_same(prepare(save(adata, tmp_path / "a.h5ad")), SMALL)
    adata.obs["nCount_RNA"] += 7
    with pytest.raises(InputError, match="normalized or logged"):
        prepare(adata)


def test_anndatar_writes_layers_and_no_x(tmp_path):
    adata = to_anndata(SMALL)
    adata.layers = {None: None, "data": LOGGED, "counts": sp.csc_matrix(SMALL.counts * 1.0)}
    assert_same(prepare(save(adata, tmp_path / "a.h5ad")), SMALL)


@pytest.mark.parametrize(
    "columns",
    [("pxl_row_in_fullres", "pxl_col_in_fullres"), ("imagerow", "imagecol"), ("y", "x"), ("Y.centroid", "X.centroid")],
)
@pytest.mark.parametrize("place", ["obs", "spatial", "spatialCoords"])
def test_positions_under_their_usual_names(tmp_path, columns, place):
    """zellkonverter keeps a matrix with column names as a table, and Seurat adds the barcodes to its coordinates."""
    table = pd.DataFrame(SMALL.xy[:, ::-1], SMALL.barcodes, columns).assign(cell=SMALL.barcodes)
    adata = to_anndata(SMALL)
    adata.obs, adata.obsm = (table, {}) if place == "obs" else (adata.obs, {place: table})
    assert_same(prepare(save(adata, tmp_path / "a.h5ad")), SMALL)


def test_coordinates_that_as_matrix_turned_into_text(tmp_path):
    adata = to_anndata(SMALL)
    adata.obsm["spatial"] = np.column_stack([SMALL.xy.astype(str), SMALL.barcodes]).astype(object)
    assert_same(prepare(save(adata, tmp_path / "a.h5ad")), SMALL)


def test_rows_and_columns_of_a_visium_slide_are_100_um_apart():
    row, column = np.divmod(np.arange(24), 6)
    adata = to_anndata(SMALL, array_row=row, array_col=2 * column + row % 2)
    del adata.obsm["spatial"]
    xy = prepare(adata).obsm["spatial"]
    np.testing.assert_allclose(np.linalg.norm(xy[[1, 6]] - xy[0], axis=1), 100)


def join_two(column, *, shift, suffix="_"):
    parts = {"a": to_anndata(SMALL), "b": to_anndata(SMALL.with_(xy=SMALL.xy + shift))}
    return anndata.concat(parts, label=column, index_unique=suffix, merge="same")


@pytest.mark.parametrize("column", ["library_id", "Sample", "sample_id", "orig.ident", "batch", "slice", None])
@pytest.mark.parametrize("shift", [0, 31])
def test_sections_under_their_usual_names_or_in_the_barcodes(column, shift):
    adata = prepare(join_two(column, shift=shift))
    assert adata.obs["sample"].value_counts().to_dict() == {"a": 24, "b": 24}


def test_a_column_that_may_name_parts_of_one_section_does_not_split_it():
    assert prepare(join_two("batch", shift=1000)).obs["sample"].nunique() == 1
    assert prepare(join_two("library_id", shift=1000)).obs["sample"].nunique() == 2
    patient = join_two("slice", shift=0)
    patient.obs["sample"] = "P1"
    assert prepare(patient).obs["sample"].nunique() == 2


def test_sections_that_nothing_tells_apart_are_refused():
    adata = join_two(None, shift=0)
    adata.obs_names = [f"spot{number}" for number in range(48)]
    with pytest.raises(InputError, match=r"lie exactly on others.*--sample-key"):
        prepare(adata)


@pytest.mark.filterwarnings("ignore::UserWarning")  # anndata's notice on the zarr version that it writes
def test_spatialdata_cells_lie_at_their_shapes(tmp_path):
    cells = SMALL.with_(barcodes=[f"cellid_{n:09d}-1" for n in range(24)])
    adata = to_anndata(cells, region="slide_cells", cell_id=cells.barcodes)
    adata.obsm, adata.uns["spatialdata_attrs"] = {}, {"region_key": "region", "instance_key": "cell_id"}
    store = tmp_path / "slide.zarr"
    anndata.io.write_elem(zarr.open_group(store, mode="w").create_group("tables"), "cell_segmentations", adata)
    with pytest.raises(InputError, match=r"no positions.*cell_segmentations\.geojson"):
        prepare(store)
    (store / "shapes/slide_cells").mkdir(parents=True)
    squares = shapely.to_wkb(shapely.box(*(cells.xy - 2).T, *(cells.xy + 2).T))
    pd.DataFrame({"geometry": squares}, cells.barcodes)[::-1].to_parquet(store / "shapes/slide_cells/shapes.parquet")
    assert_same(prepare(store), cells)


def test_python_takes_an_anndata_and_leaves_it_as_it_was():
    given = to_anndata(SMALL, in_tissue=[0] + [1] * 23)[:, ::-1].copy()
    given.X = given.X.astype(np.int32)
    given.uns["spatial"] = {"a": {"images": {"hires": np.ones((4, 5, 3))}, "scalefactors": {"tissue_hires_scalef": 1}}}
    before = given.copy()
    adata = prepare(given)
    assert_same(adata, SMALL, rows=slice(1, None))
    assert Result(adata).images["0"]["image"].shape == (4, 5, 3)
    assert (given.X != before.X).nnz == 0 and given.obs.equals(before.obs) and list(given.uns) == ["spatial"]
    assert list(read_inputs([given, given[:12]]).obs["sample"].cat.categories) == ["section1", "section2"]


def test_a_result_is_no_section(tmp_path):
    write_result(prepare(to_anndata(SMALL)), tmp_path / "scoiget.h5ad")
    for source in (tmp_path, read_result(anndata.read_h5ad(tmp_path / "scoiget.h5ad"))):
        with pytest.raises(InputError, match=r"written by SCOIGET.*Give the section"):
            prepare(source)


def design_barcodes(n, *, chromium):
    """As 10x designs them: no base four times in a row; Chromium's are made of fewer halves, with 5 to 11 G and C."""
    rng = np.random.default_rng(0)
    halves = np.array(["".join(row) for row in rng.choice(list("ACGT"), (1500 if chromium else 60_000, 8))], object)
    names = pd.Series(rng.choice(halves, 3 * n) + rng.choice(halves, 3 * n) + "-1").drop_duplicates()
    fair = names.str.count("[GC]").between(4 + chromium, 12 - chromium) & ~names.str.contains("AAAA|CCCC|GGGG|TTTT")
    return list(names[fair][:n])


def test_a_visium_matrix_is_not_run_without_positions(tmp_path):
    slide, cells = (make_small(spots=300).with_(barcodes=design_barcodes(300, chromium=kind)) for kind in (False, True))
    assert Result(prepare(write_h5(cells, tmp_path / "cells.h5"))).sections["platform"][0] == "cells"
    with h5py.File(write_h5(SMALL, tmp_path / "stated.h5"), "a") as file:
        file.attrs["chemistry_description"] = "Visium V4 Slide"
    seurat = to_anndata(SMALL, nCount_Spatial=TOTALS)
    del seurat.obsm["spatial"]
    for source in (write_h5(slide, tmp_path / "slide.h5"), tmp_path / "stated.h5", seurat):
        with pytest.raises(InputError, match=r"has no positions.*tissue_positions.*--positions"):
            prepare(source)
