"""Counts as tables of text, the files of the older ST arrays, and sound files that are no section."""

import csv
import gzip
import tempfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_inputs import assert_same, get_warnings, make_small, save, to_anndata, write_positions

from scoiget.errors import InputError
from scoiget.io.count_table import MAX_SIDE
from scoiget.result import Result
from scoiget.stages.prepare import prepare

SMALL = make_small()
TABLE = pd.DataFrame(SMALL.counts, SMALL.barcodes, SMALL.names)
PLACES = np.column_stack(np.divmod(np.arange(24), 6)) + 10
ARRAY = SMALL.with_(barcodes=[f"{x}x{y}" for x, y in PLACES])


@settings(max_examples=25)
@given(
    by_gene=st.booleans(),
    options=st.fixed_dictionaries(
        {
            "sep": st.sampled_from("\t,; "),
            "index_label": st.sampled_from([False, None, "gene"]),
            "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]),
            "lineterminator": st.sampled_from(["\n", "\r\n"]),
            "encoding": st.sampled_from(["utf-8", "utf-8-sig"]),
            "compression": st.sampled_from([None, "gzip", "xz"]),
        }
    ),
    kind=st.sampled_from([int, float]),
    seed=st.integers(0, 99),
)
def test_any_layout_gives_the_same_counts(by_gene, options, kind, seed):
    table = TABLE.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed).astype(kind)
    with tempfile.TemporaryDirectory() as folder:
        (table.T if by_gene else table).to_csv(Path(folder, "1.dat"), **options)
        assert_same(prepare(Path(folder, "1.dat"), positions=write_positions(SMALL, Path(folder, "2.dat"))), SMALL)


def test_a_title_a_total_two_columns_of_names_and_rs_barcodes(tmp_path):
    table = TABLE.T.rename(columns=lambda name: name.replace("-", ".")).reset_index().set_axis(SMALL.ids)
    (tmp_path / "a.csv").write_text("Counts of P1\n\n" + table.assign(Total=99).to_csv())
    adata = prepare(tmp_path / "a.csv", positions=write_positions(SMALL, tmp_path / "p.csv"))
    assert_same(adata, SMALL.with_(barcodes=list(table.columns[1:])))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-9], r"line 61: \d+ counts for 24 columns"),
        (lambda text: text[:-2] + "NA\n", "line 61: 'NA' is not a count"),
        (lambda text: text[:-2] + "1,234\n", "line 61: '1,234' is not a count"),
        (lambda text: text[:-2] + "-1\n", "negative"),
        (lambda text: text.partition("\n")[2], "not a header"),
        (lambda text: text + "a\t1\t1\n" * MAX_SIDE, "more than 100,000 rows"),
        (lambda text: "a\t" * MAX_SIDE + text, "more than 100,000 columns"),
    ],
)
def test_bad_tables(tmp_path, spoil, message):
    (tmp_path / "a.tsv").write_text(spoil(TABLE.T.to_csv(sep="\t")))
    with pytest.raises(InputError, match=message):
        prepare(tmp_path / "a.tsv")


def test_an_st_array_with_its_spot_file_and_labels(tmp_path):
    TABLE.set_axis(ARRAY.barcodes).to_csv(tmp_path / "B1.tsv.gz", sep="\t")
    assert_same(prepare(tmp_path / "B1.tsv.gz"), ARRAY.with_(xy=PLACES))

    spots = pd.DataFrame(
        np.hstack([PLACES, PLACES - 0.2, ARRAY.xy]), columns=["x", "y", "new_x", "new_y", "pixel_x", "pixel_y"]
    )
    spots[:20].assign(selected=1)[::-1].to_csv(tmp_path / "B1_selection.tsv", sep="\t", index=False)
    labels = pd.DataFrame({"Row.names": "1000x1015", "x": spots["new_x"], "y": spots["new_y"], "pixel_x": 1.5})
    labels.assign(label=["fat", "duct"] * 12)[:20].to_csv(tmp_path / "B1_labels.tsv", sep="\t", index=False)
    adata = prepare(tmp_path, annotations=tmp_path / "B1_labels.tsv")
    assert_same(adata, ARRAY, rows=slice(20))
    assert list(adata.obs["label"]) == ["fat", "duct"] * 10
    assert Result(adata).record["annotations"] == ["label"]
    assert Result(adata).sections.loc[0, ["off_tissue_counts"]].tolist() == [
        SMALL.counts[20:].sum() / 4,
    ]
    assert "no position for 4 of 24" in get_warnings(adata)


def test_sound_files_are_never_called_damaged(tmp_path):
    files = {
        "an R object": gzip.compress(b"X\n\0\0\0\3"),
        "an image": b"\x89PNG\r\n",
        "unknown kind": b"\1\2\0",
        "not a count matrix: it starts with 'Barcode,Region'": gzip.compress(b"Barcode,Region\nA,b\n"),
    }
    paths = {cause: tmp_path / f"{number}.dat" for number, cause in enumerate(files)}
    for cause, content in files.items():
        paths[cause].write_bytes(content)
    with zipfile.ZipFile(paths.setdefault("Excel", tmp_path / "a.xlsx"), "w") as workbook:
        workbook.writestr("xl/workbook.xml", "")
    for cause, group in {"h5Seurat": "assays", "loom": "col_attrs", "no count matrix; it has other": "other"}.items():
        with h5py.File(paths.setdefault(cause, tmp_path / f"{group}.h5"), "w") as file:
            file.create_group(group)
    with h5py.File(
        paths.setdefault("not laid out as an h5ad", save(to_anndata(SMALL), tmp_path / "a.h5ad")), "a"
    ) as file:
        file["X"].attrs["encoding-type"] = "coo_matrix"
    for cause, path in paths.items():
        with pytest.raises(InputError, match=cause) as refusal:
            prepare(path)
        assert "damaged" not in str(refusal.value).replace(str(tmp_path), "")
