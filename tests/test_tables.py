"""Tables as people save them, the samplesheet, and `scoiget check`."""

import csv
import io
import json

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from small_inputs import make_small, write_outs

from scoiget.cli import main
from scoiget.errors import InputError
from scoiget.io.samplesheet import read_samplesheet
from scoiget.io.tables import find_column, parse_numbers, read_table

CELLS = st.sampled_from(["007", "NA", "1.5", "a b", "x,y", "x;y", "Größe", 'say "hi"', "=1+1", ""])


def write(folder, text, name="table.csv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@given(
    rows=st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    mark=st.sampled_from(["", "\ufeff"]),
    title=st.sampled_from([[], [["My table"]], [["Saved on 1 May, 2024", "", ""], []]]),
    gap=st.sampled_from([[], [[]], [["", "", ""]]]),
)
def test_any_way_of_saving_gives_the_same_table(tmp_path_factory, rows, separator, newline, mark, title, gap):
    rows = [[f"id{number}", *row] for number, row in enumerate(rows)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=newline).writerows(
        [*title, ["ID", "a", "b"], *gap, *rows, *gap]
    )
    table = read_table(write(tmp_path_factory.getbasetemp(), mark + text.getvalue()), names=["id"])
    assert find_column(table, "id") == "ID"
    assert table.to_numpy().tolist() == rows


def test_row_names_comments_and_line_numbers(tmp_path):
    table = read_table(write(tmp_path, '@HD\tVN:1\n"a" "b"\n\n"r1" 1 2\n"r2" 3 4\n'), comment="@")
    assert table.to_dict("index") == {4: {"": "r1", "a": "1", "b": "2"}, 5: {"": "r2", "a": "3", "b": "4"}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n\n", "is empty"),
        ("a,b\nä,2\n".encode("cp1252"), "not UTF-8"),
        (b"a,b\n1,2\n1,2,3\n4,5\n", "line 3: 3 values for 2 columns"),
        (b"a,a\n1,2\n", "two columns are named 'a'"),
    ],
)
def test_unreadable_tables(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "-2e3", "NA"], [1.5, -2000, np.nan]),
        (["1,5", "1,234"], [1.5, 1.234]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["12", "1,234"], "line 3: '1,234' .* decimal comma or a thousands separator"),
        (["1,5", "2.5"], "line 3: '2.5'"),
        (["1", "two"], "line 3: 'two' in column 'n' is not a number"),
    ],
)
def test_numbers(tmp_path, cells, expected):
    table = read_table(write(tmp_path, "id;n\n" + "".join(f"x;{cell}\n" for cell in cells)))
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            parse_numbers(table, "n", allow_missing=True)
    else:
        np.testing.assert_array_equal(parse_numbers(table, "n", allow_missing=True), expected)


def test_samplesheet_becomes_patients_without_opening_data(tmp_path):
    for name in ("a", "b $(x)", "c", "labels.csv"):
        write(tmp_path, "not data", name)
    sheet = write(
        tmp_path,
        "Sample;Patient;Spaceranger dir;annotations;reference_key;reference_cat;notes\n"
        "007;P1;a;labels.csv;Region;stroma | fat;x\nalone;;c;;;;\nNA;P1;b $(x);;;;\n",
    )
    result = CliRunner().invoke(main, ["check", "--samplesheet", str(sheet), "--json", str(tmp_path / "out.json")])
    assert "3 section(s) of 2 patient(s)" in result.output
    first, second = json.loads((tmp_path / "out.json").read_text())
    unset = {"positions": None, "outlines": None, "alleles": None}
    assert first == {
        "patient": "P1",
        "sections": [
            {"sample": "007", "input": str(tmp_path / "a"), "annotations": str(tmp_path / "labels.csv")} | unset,
            {"sample": "NA", "input": str(tmp_path / "b $(x)"), "annotations": None} | unset,
        ],
        "reference_key": "Region",
        "reference_cat": ["fat", "stroma"],
        "ploidy": None,
        "dna": None,
        "dna_sample": None,
        "traits": {"notes": "x"},
    }
    assert (second["patient"], second["reference_cat"]) == ("alone", [])


def test_samplesheet_names_every_problem_at_once(tmp_path):
    write(tmp_path, "", "a")
    rows = ["sample,patient,input,reference_key,anotations", "s,P,a,k1,", "s,P,gone,k2,", ",Q,,,", "P,,a,,"]
    with pytest.raises(InputError) as caught:
        read_samplesheet(write(tmp_path, "\n".join(rows)))
    for problem in [
        "did you mean 'annotations'",
        "line 2, reference_cat: is empty",
        "line 3, sample: 's' is also on line 2",
        f"line 3, input: {tmp_path / 'gone'} does not exist",
        "line 3, reference_key: differs from line 2",
        "line 4, sample: is empty",
        "line 4, input: is empty",
        "line 5, patient: is empty",
    ]:
        assert problem in str(caught.value)
    (patient,) = read_samplesheet(write(tmp_path, "sample,input\ns,gone\n"), base=tmp_path / "b", check_paths=False)
    assert patient.sections[0].input == str(tmp_path / "b" / "gone")
    with pytest.raises(InputError, match="column 'input' is missing"):
        read_samplesheet(write(tmp_path, "sample,folder\ns,a\n"))


def test_check_says_what_it_found(tmp_path):
    small = make_small()
    result = CliRunner().invoke(main, ["check", str(write_outs(small, tmp_path / "S1"))])
    assert result.exit_code == 0
    depth = f"median {np.median(small.counts.sum(axis=1)):.0f} counts"
    for fact in ("S1", "Visium", "24 of 24", depth, "GRCh38 (human)", "100.0%", "seconds", "GB"):
        assert fact in result.stdout
    assert CliRunner().invoke(main, ["check", str(tmp_path / "absent")]).exit_code == 1
    assert CliRunner().invoke(main, ["check"]).exit_code == 2
