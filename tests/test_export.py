"""The files of a result, from a small result made by hand."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

from scoiget.errors import InputError
from scoiget.genome.genes import load_genes
from scoiget.io.result import read_result
from scoiget.result import get_record, record_stage
from scoiget.stages.export import export
from scoiget.stages.summary import describe_result

SAMPLES = ["=1+1", "a/b"]
SEGMENTS = pd.DataFrame(
    {
        "chromosome": ["chr2", "chr17", "chr17"],
        "start": [1, 1, 25_000_001],
        "end": [242_000_000, 25_000_000, 83_000_000],
        "n_genes": [1200, 300, 800],
    }
)


def make_result(*, clones=("A", "B"), verdict="tumor"):
    genes = load_genes("GRCh38").query("biotype == 'protein_coding' and chromosome in ['chr2', 'chr17', 'chrX']")
    var = genes.reset_index().set_index("symbol").rename_axis(None)
    var["segment"] = np.select(
        [var["chromosome"] == "chr2", var["chromosome"] == "chr17"], [0, 1 + (var["start"] > 25e6)], -1
    )
    labels = ["normal", *clones, "normal", "normal", "normal"][:4]
    obs = pd.DataFrame(
        {
            "sample": pd.Categorical(np.repeat(SAMPLES, 2), SAMPLES),
            "barcode": ["AAAC-1", "AAAG-1"] * 2,
            "region": pd.Categorical(["007", "@SUM(A1)", None, 'say "hi"\tthere']),
            "is_tumor": [label != "normal" for label in labels],
            "tumor_probability": 0.5,
            "tumor_fraction": np.float32([0, 0.8, 0.6, 0]),
            "clone": pd.Categorical(labels),
            "domain": pd.Categorical(["1", "2", "3", "1"]),
            "cnv_score": 0.1,
        },
        index=list("abcd"),
    )
    adata = AnnData(sparse.csr_matrix((4, len(var)), dtype=np.int32), obs=obs, var=var)
    adata.obsm["spatial"] = np.arange(8.0).reshape(4, 2)
    adata.uns["sections"] = pd.DataFrame(
        {"sample": SAMPLES, "platform": "spots", "n_spots": 2, "median_counts": 9.0, "bin_um": np.nan}
    )
    events = SEGMENTS.iloc[[1, 1, 2]].assign(
        clone=["A", "B", "B"], type=["loss", "loss", "gain"], log2=[-1, -0.9, 0.58], copies=[1, 1, 3], confidence=0.99
    )
    adata.uns["cnv"] = {
        "clones": list(clones),
        "segments": SEGMENTS,
        "log2": np.array([[0, -1, 0], [0, -0.9, 0.58]])[: len(clones)],
        "copies": np.array([[2, 1, 2], [2, 1, 3]])[: len(clones)],
        "clone_table": pd.DataFrame({"clone": pd.Series(clones, dtype=str), "tumor": 1}).assign(
            median_copies=2, stability=0.9
        ),
        "events": events[events["clone"].isin(clones)].reset_index(drop=True),
        "chr_pos": {"chr2": 0, "chr17": 5},
    }
    result = {"verdict": verdict, "reason": "Why.", "baseline": "atlas", "silhouette": np.nan}
    result |= {"ploidy": 2.1, "ploidy_source": "assumed", "other_ploidies": [4.2]}
    get_record(adata).update(genome="GRCh38", species="human", result=result | {"section_verdicts": [verdict] * 2})
    record_stage(adata, "call", 0.0)
    return adata


def read_tsv(path, **options):
    return pd.read_csv(path, sep="\t", **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    outdir = tmp_path_factory.mktemp("export")
    export(make_result(), outdir, report=False)
    return outdir


def test_segments_follow_the_igv_format(folder):
    lines = (folder / "clones.seg").read_text().splitlines()
    assert lines[0] == "ID\tchrom\tloc.start\tloc.end\tnum.mark\tseg.mean"
    assert lines[2] == "A\tchr17\t1\t25000000\t300\t-1"
    assert lines[6] == "B\tchr17\t25000001\t83000000\t800\t0.58"


def test_events_name_the_cancer_genes_that_fit_their_sign(folder):
    events = read_tsv(folder / "events.tsv")
    assert list(events["cytoband"].str[:8]) == ["17p13.3-", "17p13.3-", "17p11.1-"]
    loss, gain = (set(events["cancer_genes"][row].split(",")) for row in (0, 2))
    assert "TP53" in loss
    assert "ERBB2" in gain
    assert "BRCA1" not in gain
    assert list(events["copies"]) == [1, 1, 3]
    assert list(events.columns[-2:]) == ["cancer_genes", "genes"]
    assert "BRCA1" in events["genes"][2].split(",")


def test_arms_and_genes_are_empty_where_not_assessed(folder):
    arms, genes = read_tsv(folder / "arms.tsv", index_col="arm"), read_tsv(folder / "genes.tsv", index_col="gene")
    assert list(arms.index) == ["2p", "2q", "17p", "17q", "Xp", "Xq"]
    np.testing.assert_array_equal(arms["B"], [0, 0, -0.9, 0.58, np.nan, np.nan])
    np.testing.assert_array_equal(genes.loc[["TP53", "ERBB2", "AR"], "A"], [-1, 0, np.nan])


def test_user_text_stays_text(folder):
    spots = read_tsv(folder / "spots.tsv", dtype=str, keep_default_na=False)
    assert list(spots["sample"]) == ["'=1+1", "'=1+1", "a/b", "a/b"]
    assert list(spots["region"]) == ["007", "'@SUM(A1)", "", 'say "hi"\tthere']
    assert list(spots["y"]) == ["1", "3", "5", "7"]


def test_loupe_files_have_the_original_barcodes(folder):
    assert (
        folder / "loupe/a_b.csv"
    ).read_text() == "Barcode,scoiget_clone,scoiget_domain\nAAAC-1,B,3\nAAAG-1,normal,1\n"


def test_summary_is_strict_json_and_lists_the_files(folder):
    summary = json.loads((folder / "summary.json").read_text(), parse_constant=pytest.fail)
    assert (summary["n_clones"], summary["tumor_share"], summary["silhouette"]) == (2, 0.5, None)
    assert [section["clone_shares"] for section in summary["sections"]] == [{"A": 0.5, "B": 0}, {"A": 0, "B": 0.5}]
    assert (summary["ploidy"], summary["ploidy_source"], summary["other_ploidies"]) == (2.1, "assumed", [4.2])
    assert summary["tumors"] == [{"tumor": 1, "clones": ["A", "B"], "shared_events": ["loss of 17p (TP53; 1 copy)"]}]
    assert [(clone["tumor"], clone["stability"], clone["own_events"]) for clone in summary["clones"]] == [
        (1, 0.9, []),
        (1, 0.9, ["gain of 17q (ERBB2; 3 copies)"]),
    ]
    assert set(summary["files"]) == {str(path.relative_to(folder)) for path in folder.rglob("[!.]*.*")}


def test_chromosome_order_survives_the_h5ad(folder):
    assert list(read_result(folder).uns["cnv"]["chr_pos"]) == ["chr2", "chr17"]


def test_large_counts_are_compressed(tmp_path, monkeypatch):
    monkeypatch.setattr("scoiget.stages.export.MAX_PLAIN_NONZEROS", 100)
    adata = make_result()
    adata.X = sparse.csr_matrix(np.random.default_rng(0).poisson(1, adata.shape).astype(np.int32))
    export(adata, tmp_path, report=False)
    with h5py.File(tmp_path / "scoiget.h5ad") as file:
        assert file["X/data"].compression == "gzip"
    assert (read_result(tmp_path).X != adata.X).nnz == 0


@pytest.mark.parametrize("verdict", ["no_cnv", "inconclusive"])
def test_every_table_is_written_without_clones(tmp_path, folder, verdict):
    adata = make_result(clones=(), verdict=verdict)
    export(adata, tmp_path, report=False)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(path.name for path in folder.iterdir())
    assert read_tsv(tmp_path / "events.tsv").empty
    assert read_tsv(tmp_path / "clones.seg").empty
    assert "Clone" not in describe_result(adata, tmp_path, report=False)


def test_calls_made_before_the_last_inference_are_not_exported(tmp_path):
    adata = make_result()
    record_stage(adata, "infer", 0.0)
    with pytest.raises(InputError, match="scoiget call"):
        export(adata, tmp_path, report=False)
