"""Output is whole or absent, and never costs the user a file."""

import errno
import io
import json
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoiget.errors import InputError
from scoiget.io.hdf5 import create_hdf5
from scoiget.io.output import MANIFEST, name_files, write_file, write_folder
from scoiget.io.tsv import write_table

OLD = {"summary.json": "old", "spots.tsv": "old", "figures/map.png": "old"}
NEW = {"summary.json": "new", "spots.tsv": "new", "loupe/a.csv": "new"}

# Writes NEW, and is killed just before the file operation whose number it is given.
KILLED_WRITER = f"""
import os, signal, sys
from scoiget.io.output import write_folder
left = int(sys.argv[2])
def count(event, _):
    global left
    if event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir"):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(count)
with write_folder(sys.argv[1]) as folder:
    (folder / "loupe").mkdir()
    for name, text in {NEW}.items():
        (folder / name).write_text(text)
"""


def write(outdir, files, **options):
    with write_folder(outdir, **options) as folder:
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)


def read(outdir):
    names = (path.relative_to(outdir).as_posix() for path in outdir.rglob("*") if path.is_file())
    return {name: (outdir / name).read_text() for name in names if not name.startswith(".")}


def test_a_second_result_removes_stale_files_and_no_others(tmp_path):
    write(tmp_path, OLD)
    write(tmp_path, {"compare.tsv": "derived"}, command="compare")
    write(tmp_path, {"section/matrix.h5": "input"}, command="simulate")
    (tmp_path / "figures/mine.png").write_text("mine")
    assert len(read(tmp_path)) == 6
    write(tmp_path, NEW)
    assert read(tmp_path) == NEW | {"figures/mine.png": "mine", "section/matrix.h5": "input"}


def test_a_copy_without_hidden_files_is_still_recognized(tmp_path):
    write(tmp_path, OLD | {"summary.json": json.dumps({"versions": {"scoiget": "0"}, "files": list(OLD)})})
    (tmp_path / MANIFEST).unlink()
    write(tmp_path, NEW)
    assert read(tmp_path) == NEW
    assert not (tmp_path / "figures").exists()


def test_a_file_of_the_users_is_not_replaced(tmp_path):
    (tmp_path / "spots.tsv").write_text("mine")
    with pytest.raises(InputError, match=r"spots\.tsv exists, and scoiget did not write it"):
        write(tmp_path, NEW)
    assert read(tmp_path) == {"spots.tsv": "mine"}


@pytest.mark.parametrize("name", ["spots.tsv", "figures/map.png"])
def test_an_input_is_neither_replaced_nor_removed(tmp_path, name):
    write(tmp_path / "out", OLD)
    (tmp_path / "link").symlink_to(tmp_path / "out" / name)
    with pytest.raises(InputError, match="is an input"):
        write(tmp_path / "out", NEW, inputs=[tmp_path / "link"])
    assert read(tmp_path / "out") == OLD


def test_a_manifest_reaches_no_file_outside_its_folder(tmp_path):
    write(tmp_path / "out", OLD)
    (tmp_path / "mine").write_text("mine")
    (tmp_path / "out" / MANIFEST).write_text(json.dumps({"result": [*OLD, "../mine", str(tmp_path / "mine")]}))
    write(tmp_path / "out", NEW)
    assert (tmp_path / "mine").exists()


@pytest.mark.parametrize("writer", [write_folder, write_file])
def test_a_failure_leaves_nothing(tmp_path, writer):
    with pytest.raises(KeyboardInterrupt), writer(tmp_path / "new/out") as aside:
        (aside / "half" if aside.is_dir() else aside).write_text("half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_kill_at_any_step_leaves_a_whole_result_or_no_summary(tmp_path):
    seen = set()
    for step in range(100):
        outdir = tmp_path / str(step)
        write(outdir, OLD)
        status = subprocess.run([sys.executable, "-c", KILLED_WRITER, outdir, str(step)], check=False).returncode
        found = read(outdir)
        assert found in (OLD, NEW) or "summary.json" not in found
        seen.add(found.get("summary.json"))
        write(outdir, {"summary.json": "next"})
        assert read(outdir) == {"summary.json": "next"}
        if status != -signal.SIGKILL:
            break
    assert (status, seen) == (0, {"old", None, "new"})


@given(st.lists(st.text(max_size=200) | st.sampled_from(["a", "A", "a_2", "..", "a/b", "a_b"]), max_size=6))
def test_file_names_are_legal_and_distinct(samples):
    stems = name_files(samples)
    assert len({stem.casefold() for stem in stems}) == len(samples)
    assert all(stem[0] not in ".-" and not set(stem) & set('/\\<>:"|?*\0') for stem in stems)
    assert all(len(stem.encode()) < 200 for stem in stems)


def test_readable_names_are_kept():
    assert name_files(["Größe", "it's", "P1 left-2"]) == ["Größe", "it's", "P1 left-2"]


@given(
    rows=st.lists(
        st.tuples(st.text('=+-@\t\n", aß1', min_size=1, max_size=5), st.floats(-1e30, 1e30)), min_size=1, max_size=5
    )
)
def test_tables_read_back_and_hold_no_formula(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "table.tsv"
    table = pd.DataFrame(rows, columns=["text", "value"])
    write_table(table, path)
    back = pd.read_csv(path, sep="\t", dtype={"text": str}, keep_default_na=False)
    assert list(back["text"].str.removeprefix("'")) == list(table["text"])
    assert not back["text"].str.match(r"[=@].|[+-][^1]|\t").any()
    np.testing.assert_allclose(back["value"].astype(float), table["value"], rtol=1e-5, atol=1e-300)


@pytest.mark.parametrize("room", [0, 2000, 50_000, 300_000, 700_000])
def test_a_disk_that_fills_at_any_byte_leaves_nothing(tmp_path, monkeypatch, room):
    """HDF5 reads back the heaps of text that it wrote, so there is more text than its cache holds."""

    class SmallDisk(io.FileIO):
        def write(self, data):
            if self.tell() >= room:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data[: room - self.tell()])

    monkeypatch.setattr(io, "FileIO", SmallDisk)
    names = np.array([f"spot {number:0100}" for number in range(30_000)], object)
    with pytest.raises(OSError, match="No space"), write_folder(tmp_path) as folder, create_hdf5(folder / "a") as file:
        file["names"] = names
        file.flush()
        read_back = list(file["names"].asstr()[:])
    assert read_back == list(names)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("log2", "written"), [([0.5, 0, 0], [0.5, -1e-6, 0]), ([0.5, 0, -1], [0.5, 0, -1])])
def test_segments_have_a_negative_value_so_that_igv_reads_them_as_log2(tmp_path, log2, written):
    write_table(pd.DataFrame({"ID": "A", "seg.mean": log2}), tmp_path / "clones.seg")
    assert pd.read_csv(tmp_path / "clones.seg", sep="\t")["seg.mean"].tolist() == written
