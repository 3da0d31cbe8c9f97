"""Whole analyses and mistakes, as a user makes them."""

import json
import os
import subprocess
import tarfile
from pathlib import Path

import h5py
import pytest
from history import TEST_DATA, History, parse_table
from server import SCOIGET_BIN, WORKFLOW

# A shell or a template that ran these would change them.
NAMES = ['it\'s a "tumor" $(echo x)', "-b; `echo y` ${GALAXY_SLOTS} #é"]


def run_command(outdir: Path, *arguments: str | Path) -> Path:
    """Galaxy's local runner gives each job one core, and none of the variables that choose a library's kernels."""
    environment = {name: os.environ[name] for name in ("PATH", "HOME")}
    command = [SCOIGET_BIN / "scoiget", "run", *arguments, "--threads", "1", "--outdir", outdir]
    subprocess.run(command, env=environment, check=True)
    return outdir


def test_an_upload_gives_the_result_of_the_command(
    history: History, tmp_path: Path, pytestconfig: pytest.Config
) -> None:
    section = pytestconfig.getoption("section").absolute()
    outputs = history.run("scoiget_run", inputs=history.upload(section, f"{NAMES[0]}.tar.gz"))
    expected = run_command(tmp_path, section, "--sample", NAMES[0])

    assert {spot["sample"] for spot in parse_table(history.read(outputs["spots"]))} == {NAMES[0]}
    for output, file in {"spots": "spots.tsv", "events": "events.tsv", "tree": "tree.nwk"}.items():
        assert history.read(outputs[output]) == (expected / file).read_text(), file
    # The history shows the verdict, and the report opens without an administrator's leave.
    assert (
        json.loads((expected / "summary.json").read_text())["reason"][:40]
        in history.show(outputs["report_pdf"])["misc_info"]
    )
    shown = history.galaxy.make_get_request(f"{history.galaxy.url}/datasets/{outputs['report_pdf']['id']}/display")
    assert (shown.headers["content-type"], shown.content[:4]) == ("application/pdf", b"%PDF")


def test_the_workflow_gives_the_result_of_the_command(history: History, tmp_path: Path) -> None:
    sections = dict(zip(NAMES, ["primary.tar.gz", "metastasis.zip"], strict=True))
    labels = dict(zip(NAMES, ["primary.csv", "metastasis.csv"], strict=True))
    inputs = {
        "Sections": history.collect(sections),
        "Labels from Loupe Browser": history.collect(dict(reversed(labels.items()))),
        "Column of labels": "region",
        "Labels that mean normal": "stroma|benign",
    }
    outputs = history.run_workflow(WORKFLOW, inputs)
    arguments: list[str | Path] = ["--reference-key", "region", "--reference-cat=stroma", "--reference-cat=benign"]
    for name in NAMES:
        arguments += [TEST_DATA / sections[name], "--sample", name, "--annotations", TEST_DATA / labels[name]]
    expected = run_command(tmp_path, *arguments)

    for output, file in {"Clone of each spot": "spots.tsv", "Gains and losses": "events.tsv"}.items():
        assert history.read(outputs[output]) == (expected / file).read_text(), file
    found = json.loads(history.read(outputs["Summary"]))["sections"]
    assert {section["sample"]: section["verdict"] for section in found} == dict.fromkeys(NAMES, "tumor")
    events = parse_table(history.read(outputs["Gains and losses"]))
    assert {(event["chromosome"], event["type"]) for event in events} >= {("chr2", "gain"), ("chr5", "loss")}
    assert history.show(outputs["Report"])["state"] == "ok"


def test_bad_input_turns_red_with_the_message_in_view(history: History, tmp_path: Path) -> None:
    cut = tmp_path / "cut.h5"
    cut.write_bytes((TEST_DATA / "primary.h5").read_bytes()[:100_000])
    refusal = subprocess.run([SCOIGET_BIN / "scoiget", "check", cut.name], cwd=tmp_path, capture_output=True, text=True)
    shown = history.show(history.run("scoiget_run", inputs=history.upload(cut))["report_pdf"])
    assert shown["state"] == "error"
    assert refusal.stderr.startswith("Error: cut.h5 ")
    assert shown["misc_info"].strip() == refusal.stderr.strip()


def test_labels_go_to_their_own_section_in_every_mode(history: History) -> None:
    files = dict(zip(NAMES, ["primary.tar.gz", "metastasis.zip"], strict=True))
    labels = history.upload("primary.csv", NAMES[0])
    quick = {"advanced|report": False, "advanced|smoother": "neighbors"}
    outputs = history.run("scoiget_run", inputs=history.collect(files), annotations=labels, **quick)
    assert {spot["sample"] for spot in parse_table(history.read(outputs["spots"])) if spot["region"]} == {NAMES[0]}

    # On "multiple datasets" each section is a job like this one.
    prepared = history.run("scoiget_prepare", input=history.upload(files[NAMES[1]], NAMES[1]), annotations=labels)
    assert "so it got none" in history.show(prepared["output"])["misc_info"]

    again = history.show(history.run("scoiget_run", inputs=outputs["h5ad"], **quick)["spots"])
    assert (again["state"], "not a section" in again["misc_info"]) == ("error", True)


def test_loose_files_give_the_maps_on_the_image(history: History, tmp_path: Path) -> None:
    with tarfile.open(TEST_DATA / "primary.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    matrix, spatial = history.upload("primary.h5"), tmp_path / "outs/spatial"
    bare = history.show(history.run("scoiget_prepare", input=matrix)["output"])
    assert bare["state"] == "error"
    assert 'under "Spot positions"' in bare["misc_info"]

    images = [history.upload(spatial / name) for name in ("tissue_hires_image.png", "scalefactors_json.json")]
    history.wait(*images)
    files = {"positions": history.upload("positions.csv"), "annotations": history.upload("primary.csv")}
    outputs = history.run("scoiget_run", inputs=matrix, images={"values": images}, **files)
    result = tmp_path / "result.h5ad"
    history.wait(outputs["h5ad"])
    result.write_bytes(history.galaxy.datasets.download_dataset(outputs["h5ad"]["id"]))
    with h5py.File(result) as file:
        assert "uns/images/0/image" in file
    figures = history.galaxy.dataset_collections.show_dataset_collection(outputs["figures"]["id"])["elements"]
    assert "labels_region_map" in {figure["element_identifier"] for figure in figures}
