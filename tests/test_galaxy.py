"""The Galaxy forms and workflow against the command's options, and the printed report. No Galaxy is needed."""

import json
import re
import runpy
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image
from small_inputs import assert_same, make_small, write_h5, write_image, write_positions

from scoiget import __version__
from scoiget.cli import load_command
from scoiget.io.result import read_result
from scoiget.options import OPTIONS, list_options
from scoiget.result import Result

GALAXY = Path(__file__).parents[1] / "galaxy"
STAGES = ["prepare", "integrate", "infer", "call", "evolve", "markers", "export"]
COMMANDS = ["run", *STAGES, "compare", "survival"]
AUTOMATIC = {"--sample", "--threads"}  # from the dataset's name and the job's slots
TYPES = {"file": {"data"}, "integer": {"integer"}, "number": {"float"}, "switch": {"boolean"}, "choice": {"select"}}
MACROS = [macro for path in GALAXY.glob("macros*.xml") for macro in ElementTree.parse(path).getroot()]
TOKENS = {macro.get("name"): macro.text for macro in MACROS if macro.tag == "token"}
FRAGMENTS = {macro.get("name"): macro for macro in MACROS if macro.tag == "xml"}


def expand(element, tokens=TOKENS):
    """A copy of an element with its macros and tokens filled in."""

    def fill(text):
        return re.sub(r"@[A-Z_]+@", lambda token: fill(tokens[token[0]]), text or "")

    copy = ElementTree.Element(element.tag, {name: fill(value) for name, value in element.items()})
    copy.text = fill(element.text)
    for child in element:
        if child.tag == "expand":
            macro = FRAGMENTS[child.get("macro")]
            given = {f"@{name.removeprefix('token_').upper()}@": value for name, value in macro.items() + child.items()}
            copy.extend(expand(macro, tokens | given))
        else:
            copy.append(expand(child, tokens))
    return copy


def read_tool(command):
    return expand(ElementTree.parse(GALAXY / f"scoiget_{command}.xml").getroot())


def read_default(param):
    match param.get("type"):
        case "integer" | "float":
            return param.get("value") and float(param.get("value"))
        case "boolean":
            return param.get("checked") == "true"
        case "select":
            chosen = param.find("option[@selected='true']")
            if chosen is not None:
                return chosen.get("value")
            return None if param.get("optional") == "true" else param.find("option").get("value")
    return param.get("value")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_form_has_the_options_defaults_and_bounds_of_its_command(command):
    fields = {param.get("argument"): param for param in read_tool(command).findall("inputs//param[@argument]")}
    options = {option.flag: option for option in list_options(command) if option.flag not in AUTOMATIC}
    assert fields.keys() == options.keys()
    for flag, option in options.items():
        param = fields[flag]
        assert param.get("type") in TYPES.get(option.kind, {"text", "select"}), flag
        assert read_default(param) == (None if option.default == () else option.default), flag
        assert [param.get(end) and float(param.get(end)) for end in ("min", "max")] == [option.minimum, option.maximum]
        if option.choices:
            assert tuple(choice.get("value") for choice in param.iter("option")) == option.choices


@pytest.mark.parametrize("command", COMMANDS)
def test_every_field_reaches_the_command_under_its_own_flag(command):
    line = read_tool(command).find("command").text
    assert f"scoiget-{command}" in line
    paired = read_tool(command).findtext("configfiles/configfile", "")
    for option in list_options(command):
        if option.per_input:
            assert "pair_files.py" in line
            assert option.flag in AUTOMATIC or re.search(rf"'{option.name}'\W+describe\W+(\w+\.)?{option.name}", paired)
            continue
        if option.kind == "switch":
            pattern = rf"^\s*\$advanced\.{option.name}$"
        elif option.flag in AUTOMATIC or option.repeated:
            pattern = rf"{option.flag}[' ]"
        else:
            pattern = rf"{option.flag}\W+(\w+\.)?{option.name}\b"
        assert re.search(pattern, line, re.MULTILINE), option.flag


def test_the_tools_name_this_release():
    assert {path.stem for path in GALAXY.glob("scoiget_*.xml")} == {
        f"scoiget_{c}" for c in [*COMMANDS, "cohort", "reference"]
    }
    requirements = read_tool("run").find("requirements")
    assert requirements.find("requirement").get("version") == __version__
    assert requirements.find("container").text == f"scoiget:{__version__}"


def test_the_workflow_chains_the_stages_with_their_defaults():
    steps = json.loads((GALAXY / "workflows/scoiget_stages.ga").read_text())["steps"].values()
    steps = [step for step in steps if step["type"] == "tool"]
    assert [step["tool_id"] for step in steps] == [f"scoiget_{stage}" for stage in STAGES]
    for stage, step in zip(STAGES, steps, strict=True):
        assert step["tool_version"] == read_tool(stage).get("version")
        state = json.loads(step["tool_state"])
        values = state | state.get("reading", {}) | state.get("reference", {}) | state.get("advanced", {})
        for option in list_options(stage):
            if option.flag not in AUTOMATIC and values[option.name] != {"__class__": "ConnectedValue"}:
                assert str(values[option.name]) == str(option.default), option.flag


def test_the_cohort_form_has_the_options_of_its_command():
    flags = {param.opts[0] for param in load_command("cohort").params if param.opts[0].startswith("--")}
    fields = {param.get("argument") for param in read_tool("cohort").findall("inputs//param[@argument]")}
    assert fields == flags - {"--patients", "--outdir", "--version"}


def load(script):
    return runpy.run_path(str(GALAXY / f"{script}.py"))


def pair(sections, *, all_sections=True, **fields):
    """The arguments for datasets of these names, or of these names and files."""
    fields = {
        "positions": [],
        "images": [],
        "annotations": [],
        "outlines": [],
        "alleles": [],
        "sections": sections,
    } | fields
    listed = {
        field: [[item, item] if isinstance(item, str) else [item[0], str(item[1])] for item in items]
        for field, items in fields.items()
    }
    return load("pair_files")["list_arguments"](listed | {"all_sections": all_sections})


@pytest.fixture
def job(tmp_path, monkeypatch):
    (tmp_path / "job").mkdir()
    monkeypatch.chdir(tmp_path / "job")


def test_labels_go_only_to_the_section_that_they_are_named_for(job):
    arguments = pair(["P1.zip", "P1_b_outs.tar.gz"], annotations=["p1_B_labels.csv"])
    assert arguments[1:3] == ["--sample=P1", "--annotations=-"]
    assert arguments[4:] == ["--sample=P1_b", "--annotations=input_annotations1/p1_B_labels.csv"]


@pytest.mark.parametrize(("section", "labels"), [("P2.zip", "P1.csv"), ("outs.zip", "labels.csv")])
def test_one_job_of_several_takes_no_file_of_another_name(job, capsys, section, labels):
    assert len(pair([section], annotations=[labels], all_sections=False)) == 2
    assert f"is named like {section}, so it got none" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("sections", "fields", "message"),
    [
        ([], {}, "No section was chosen"),
        (["outs.zip", "outs.zip"], {}, "Two sections are named outs.*pencil"),
        (["a.zip", "b.zip"], {"annotations": ["Pathology.csv"]}, "named for none of the sections.*a.zip, b.zip"),
        (["a.zip"], {"annotations": ["x.csv", "y.csv"]}, "2 files for a.zip"),
    ],
)
def test_files_that_cannot_be_paired(job, sections, fields, message):
    with pytest.raises(SystemExit, match=message):
        pair(sections, **fields)


def test_loose_files_bring_their_image(job, tmp_path):
    small = make_small()
    write_image(tmp_path, size=(700, 30))
    arguments = pair(
        [("filtered_feature_bc_matrix.h5", write_h5(small, tmp_path / "1.dat"))],
        positions=[("places.csv", write_positions(small, tmp_path / "2.dat"))],
        images=[("stain", tmp_path / "tissue_hires_image.png"), ("scales", tmp_path / "scalefactors_json.json")],
    )
    load_command("prepare").main([*arguments, "--output", "a.h5ad"], standalone_mode=False)
    assert_same(adata := read_result("a.h5ad"), small)
    assert Result(adata).images["0"]["image"].shape == (30, 700, 3)


def test_messages_name_fields_and_no_flags():
    reword = load("explain")["reword"]
    assert "--" not in reword(" ".join(option.flag for option in OPTIONS.values() if option.name != "threads"))
    assert reword("input_section0/a.h5 is bare. Give them with --positions.") == (
        'a.h5 is bare. Give them under "Spot positions".'
    )


def test_the_pdf_has_the_findings_and_every_figure(result_dir, tmp_path):
    folder = shutil.copytree(result_dir, tmp_path / "result")
    summary = json.loads((folder / "summary.json").read_text())
    summary["warnings"] = [r"<b>$\frac$ Größe " + "word " * 2000]
    (folder / "summary.json").write_text(json.dumps(summary))
    Image.new("RGB", (10, 900)).save(folder / "figures/labels_tall_map.png")
    printer = load("print_report")
    pages = printer["set_pages"](folder)
    printed = " ".join(text.get_text() for page in pages for text in page.texts)

    assert printed.startswith(f"Tumor {summary['reason']}")
    assert r"<b>$\frac$ Größe" in printed and printed.count("word") == 2000
    assert all(event in printed for clone in summary["clones"] for event in clone["main_events"])
    assert sum(len(page.axes) for page in pages) == len(list(folder.glob("figures/*.png")))
    assert min(axes.get_position(original=True).y0 for page in pages for axes in page.axes) > 0
    printer["print_report"](folder)
    assert f"/Count {len(pages)}".encode() in (folder / "report.pdf").read_bytes()
