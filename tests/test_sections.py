"""QC, labels, references, and joining several sections."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from small_inputs import assert_same, get_warnings, make_small, save, to_anndata, write_image, write_outs

from scoiget.errors import InputError
from scoiget.genome.genes import load_genes
from scoiget.io.result import read_result, write_result
from scoiget.preprocess.expression import expression_pcs, harmonize
from scoiget.preprocess.qc import detect_probe_panels
from scoiget.stages.integrate import integrate
from scoiget.stages.prepare import prepare

SMALL = make_small()


def write_labels(path, rows, header="Barcode,Region"):
    path.write_text("\ufeff" + "\n".join([header, *(",".join(row) for row in rows)]), encoding="utf-8")
    return path


def test_qc_by_hand(tmp_path):
    names = ["TP53", "MT-CO1", "MYC"]
    small = make_small(spots=3).with_(counts=np.array([[6, 2, 2], [9, 0, 0], [0, 0, 30]]), ids=names, names=names)
    adata = prepare(write_outs(small, tmp_path))
    assert list(adata.var_names) == ["MYC", "TP53", "MT-CO1"]
    np.testing.assert_allclose(adata.obs[["total_counts", "n_genes", "mito_share"]], [[10, 3, 0.2], [30, 1, 0]])
    assert adata.uns["sections"].loc[0, ["n_input", "n_spots", "median_counts"]].tolist() == [3, 2, 20]
    with pytest.raises(InputError, match=r"the most is 30. Lower --min-counts"):
        prepare(tmp_path, min_counts=31)


def test_hardly_any_counts_is_left_to_the_verdict(tmp_path):
    adata = prepare(write_outs(SMALL.with_(counts=np.eye(24, 60, dtype=int)), tmp_path))
    assert adata.n_obs == 24
    assert "No spot" in get_warnings(adata)


def test_probe_panels_are_told_from_filtered_lists():
    symbols = load_genes("GRCh38").query("biotype == 'protein_coding'")["symbol"]
    symbols = symbols[symbols.str.match(r"M?RP[LS]|H1-") | (np.arange(len(symbols)) % 2 == 0)]
    ribosomal, untailed = symbols.str.match(r"M?RP[LS]"), symbols.str.match("H1-")
    totals = np.column_stack([np.ones(len(symbols)), ~ribosomal & ~untailed, ~ribosomal])
    assert list(detect_probe_panels(totals, symbols)) == [False, False, True]


@pytest.mark.parametrize("ending", ["-1", ".1", ""])
def test_labels_stay_text_and_join_by_barcode(tmp_path, caplog, ending):
    counts = SMALL.counts.copy()
    counts[0] = 0
    rows = [(SMALL.barcodes[n][:-2] + ending, label) for n, label in [(5, "NA"), (0, "007"), (2, "007"), (3, "1")]]
    with caplog.at_level("INFO", "scoiget"):
        adata = prepare(
            write_outs(SMALL.with_(counts=counts), tmp_path), annotations=write_labels(tmp_path / "l", rows)
        )
    assert "4 of the 4 barcodes" in caplog.text
    assert adata.obs["Region"].dropna().to_dict() == {
        SMALL.barcodes[n]: x for n, x in [(2, "007"), (3, "1"), (5, "NA")]
    }
    adata = integrate([adata], reference_key="Region", reference_cat=["007", "NA"])
    assert list(adata.obs["barcode"][adata.obs["is_reference"]]) == [SMALL.barcodes[2], SMALL.barcodes[5]]
    with pytest.raises(InputError, match=r"'7' is not among.*'007', '1', 'NA'"):
        integrate([adata], reference_key="Region", reference_cat=["007", "7"])
    with pytest.raises(InputError, match=r"'zone' is not a column.*'Region'"):
        integrate([adata], reference_key="zone", reference_cat=["1"])


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("Barcode,Region", [("TTTT-1", "a")], "None of the 1 barcodes"),
        ("Barcode,Region", [(SMALL.barcodes[0], "a"), (SMALL.barcodes[0], "b")], "line 3.*labeled otherwise"),
        (f"{SMALL.barcodes[1]},a,c", [(SMALL.barcodes[0], "b", "c")], "not a header"),
        ("Barcode", [(SMALL.barcodes[0],)], "has no labels"),
    ],
)
def test_bad_labels(tmp_path, header, rows, message):
    with pytest.raises(InputError, match=message):
        prepare(write_outs(SMALL, tmp_path), annotations=write_labels(tmp_path / "l.csv", rows, header))


def test_own_columns_never_collide_with_ours(tmp_path):
    columns = {"clone": [1.0, 2.0] * 12, "a b": [True, False] * 12, "score": np.linspace(0, 1, 24)}
    labels = write_labels(tmp_path / "l.csv", [(SMALL.barcodes[0], "duct")], "Barcode,in/out")
    adata = prepare(save(to_anndata(SMALL, **columns), tmp_path / "a.h5ad"), annotations=labels)
    assert adata.uns["scoiget"]["annotations"] == ["input_clone", "a b", "in_out"]
    np.testing.assert_allclose(adata.obs["score"], columns["score"])
    assert integrate([adata], reference_key="clone", reference_cat=["2"]).obs["is_reference"].tolist() == [0, 1] * 12


def test_sections_that_share_barcodes_and_differ_in_genes(tmp_path):
    part = SMALL.with_(counts=SMALL.counts[:, 20:] + 1, ids=SMALL.ids[20:], names=SMALL.names[20:])
    outs = write_outs(SMALL, tmp_path / "a")
    write_image(outs / "spatial")
    labels = write_labels(tmp_path / "l.csv", [(SMALL.barcodes[0], "duct")])
    sections = [prepare(write_outs(part, tmp_path / "z"), sample="z/1"), prepare(outs, annotations=labels)]
    for number, section in enumerate(sections):
        write_result(section, tmp_path / f"{number}.h5ad")
    stored = [read_result(tmp_path / f"{number}.h5ad") for number in range(2)]
    adata, again = (integrate(parts, reference_key="sample", reference_cat=["z/1"]) for parts in (sections, stored))
    pd.testing.assert_frame_equal(adata.obs, again.obs)
    pd.testing.assert_frame_equal(adata.var, again.var)
    assert adata.obs_names.is_unique
    assert list(adata.obs["sample"].cat.categories) == ["z/1", "a"]
    assert adata.obs["is_reference"].tolist() == [True] * 24 + [False] * 24
    assert adata.obs["Region"].dropna().tolist() == ["duct"]
    assert_same(adata[24:], SMALL)
    np.testing.assert_array_equal(adata.X[:24, 20:].toarray(), part.counts)
    np.testing.assert_array_equal(adata.varm["on_panel"].T, [np.arange(60) >= 20, np.ones(60)])
    assert list(adata.uns["images"]) == ["1"]
    assert adata.obsm["X_harmony"].shape == (48, 30)


@pytest.mark.filterwarnings("ignore:Observation names are not unique")
def test_one_h5ad_of_sections_joined_on_all_genes(tmp_path):
    parts = {"b": to_anndata(SMALL), "a": to_anndata(SMALL)[:, 20:]}
    path = save(anndata.concat(parts, join="outer", label="glass"), tmp_path / "a.h5ad")
    with pytest.raises(InputError, match=r"on top of each other.*'glass'.*--sample-key"):
        prepare(path)
    with pytest.raises(InputError, match=r"no column 'slice'.*glass"):
        prepare(path, sample_key="slice")
    with pytest.raises(InputError, match="needs a column 'sample'"):
        prepare(path, sample_key="glass", annotations=write_labels(tmp_path / "l", [(SMALL.barcodes[1], "duct")]))
    labels = write_labels(tmp_path / "l", [(SMALL.barcodes[1], "a", "duct")], "Barcode,Sample,Region")
    adata = prepare(path, sample_key="glass", annotations=labels)
    assert_same(adata[:24], SMALL)
    assert list(adata.varm["on_panel"].sum(axis=0)) == [60, 40]
    assert list(np.flatnonzero(adata.obs["Region"].notna())) == [25]


def test_sections_that_cannot_be_joined(tmp_path):
    human = prepare(write_outs(SMALL, tmp_path / "a"))
    cells = to_anndata(SMALL)
    del cells.obsm["spatial"]
    for other, message in [
        (human, "named 'a'.*--sample"),
        (prepare(write_outs(make_small(genome="GRCm38"), tmp_path / "b")), "a is GRCh38, b is GRCm38"),
        (prepare(save(cells, tmp_path / "c.h5ad")), "Section c has no positions"),
    ]:
        with pytest.raises(InputError, match=message):
            integrate([human, other])


@pytest.mark.parametrize("n_spots", [300, 6000])
def test_harmony_removes_the_batch_and_keeps_the_tissue(n_spots):
    rng = np.random.default_rng(0)
    tissue, batch = rng.integers(2, size=(2, n_spots))
    effects = rng.normal(0, [[0.8], [0.2]], (2, 200))
    counts = sp.csr_matrix(rng.poisson(3 * np.exp(np.column_stack([tissue, batch]) @ effects)))
    pcs = expression_pcs(counts, n_components=10, seed=0)
    mixed = harmonize(pcs, batch, seed=0)

    def gap(values, groups):
        return np.linalg.norm(values[groups == 0].mean(axis=0) - values[groups == 1].mean(axis=0))

    assert abs(np.corrcoef(pcs[:, 0], tissue)[0, 1]) > 0.95
    assert gap(mixed[tissue == 0], batch[tissue == 0]) < 0.25 * gap(pcs[tissue == 0], batch[tissue == 0])
    assert gap(mixed, tissue) > 0.9 * gap(pcs, tissue)
    np.testing.assert_array_equal(mixed, harmonize(expression_pcs(counts, n_components=10, seed=0), batch, seed=0))


@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (50, 2), (70, 50)])
def test_components_of_next_to_no_data_are_finite(shape):
    for counts in (np.ones(shape), np.random.default_rng(0).poisson(1, shape)):
        mixed = harmonize(expression_pcs(sp.csr_matrix(counts)), np.arange(shape[0]) % 2)
        assert len(mixed) == shape[0] and np.isfinite(mixed).all()
