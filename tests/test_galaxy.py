"""The Galaxy forms and workflow against the command's options, and the printed report. No Galaxy is needed."""

import html
import json
import re
import runpy
import shutil
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from scoiget import __version__
from scoiget.options import list_options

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
        return re.sub(r"@[A-Z_]+@", lambda token: tokens[token[0]], text or "")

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
    for option in list_options(command):
        if option.kind == "switch":
            pattern = rf"^\s*\$advanced\.{option.name}$"
        elif option.flag in AUTOMATIC or option.repeated:
            pattern = rf"{option.flag}[' ]"
        else:
            pattern = rf"{option.flag}\W+(\w+\.)?{option.name}\b"
        assert re.search(pattern, line, re.MULTILINE), option.flag


def test_the_tools_name_this_release():
    assert {path.stem for path in GALAXY.glob("scoiget_*.xml")} == {f"scoiget_{command}" for command in COMMANDS}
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


@pytest.fixture(scope="module")
def printer():
    return runpy.run_path(str(GALAXY / "print_report.py"))


def test_the_pdf_has_every_word_and_figure_of_the_page(printer, result_dir, tmp_path):
    folder = shutil.copytree(result_dir, tmp_path / "result")
    pages = printer["set_pages"](folder)
    strips = [strip for page in pages for strip in page]
    printed = " ".join(line[2] for strip in strips for line in strip.lines)
    source = (folder / "report.html").read_text()
    body = re.sub(r"<nav>.*</nav>", "", source[source.index("<body>") : source.index("<footer>")], flags=re.S)
    shown = html.unescape(re.sub(r"<[^>]*>", " ", body))

    assert "Tumor, with" in printed[:100]
    assert Counter(re.findall(r"\w+", printed)) >= Counter(re.findall(r"\w+", shown))  # table headings repeat
    assert [strip.picture.name for strip in strips if strip.picture] == re.findall(r'src="figures/(.+?)"', source)
    assert max(sum(strip.height for strip in page) for page in pages) < printer["PAGE_HEIGHT"]
    printer["print_report"](folder)
    assert f"/Count {len(pages)}".encode() in (folder / "report.pdf").read_bytes()


def test_odd_names_and_a_row_taller_than_a_page_are_printed_whole(printer, tmp_path):
    name = r"<b>$\frac$ Größe " + "x" * 200
    cells = f"<td>{html.escape(name)}</td><td>{'event ' * 1000}</td>"
    table = f"<table><tr><th>Name</th><th>Changes</th></tr><tr>{cells}</tr></table>"
    (tmp_path / "report.html").write_text(table, encoding="utf-8")
    pages = printer["set_pages"](tmp_path)
    lines = [line for page in pages for strip in page for line in strip.lines]

    assert [page[0].lines[0][2] for page in pages] == ["Name"] * len(pages)
    assert lines[2][2].startswith(r"<b>$\frac$ Größe")
    assert sum(line[2].count("event") for line in lines) == 1000
    assert max(left + printer["measure"](words, style) for left, _, words, style in lines) < printer["TEXT_WIDTH"]
    assert max(sum(strip.height for strip in page) for page in pages) < printer["PAGE_HEIGHT"]
    printer["print_report"](tmp_path)
