"""The pipeline's parameters, as Nextflow reads them and as the commands receive them."""

import json
import subprocess

import yaml

from scoiget import __version__
from scoiget.cli import main
from scoiget.options import OPTIONS, list_options

STAGES = ("prepare", "integrate", "infer", "call", "evolve", "markers", "compare", "survival", "export")
# In place of a stage: notes its arguments, and leaves an empty output.
RECORDER = """
[ "$1" = --version ] && exit
printf '%s\\n' "$@" > arguments
while [ $# -gt 0 ]; do
    [ "$1" = --output ] && touch "$2"
    [ "$1" = --outdir ] && mkdir -p "$2" && touch "$2/summary.json" "$2/compare.tsv" "$2/survival.tsv"
    [ "$1" = --outdir ] && echo '{"data": {}}' > "$2/scoiget_mqc.json"
    shift
done
"""


def choose_value(option):
    """One that is not the default."""
    if option.kind in ("integer", "number"):
        return (option.default or option.minimum) + 1
    if option.kind == "choice":
        return next(choice for choice in option.choices if choice != option.default)
    return True if option.kind == "switch" else f"my_{option.name}"


def record(site, *arguments):
    for stage in STAGES:
        site.add_program(f"scoiget-{stage}", RECORDER)
        (site.folder / f"scoiget/bin/scoiget-{stage}").unlink()
    return site.run(*arguments, config="process { withName: SCOIGET_COHORT { ext.when = false } }")


def read_arguments(launch, name):
    (task,) = launch.find(name)
    stage = name.split()[0]
    return main.get_command(None, stage).make_context(stage, task.read("arguments").splitlines()).params


def test_the_config_has_the_schemas_parameters_and_defaults(site):
    command = ["nextflow", "config", "-flat", "scoiget"]
    lines = subprocess.run(command, cwd=site.folder, capture_output=True, text=True, check=True).stdout.splitlines()
    config = dict(line.split(" = ", 1) for line in lines if " = " in line)
    defaults = {key.removeprefix("params."): yaml.safe_load(config[key]) for key in config if key.startswith("params.")}
    groups = json.loads((site.folder / "scoiget/nextflow_schema.json").read_bytes())["$defs"].values()
    assert defaults == {
        name: rule.get("default", False if rule["type"] == "boolean" else None)
        for group in groups
        for name, rule in group["properties"].items()
    }
    assert config["manifest.version"] == f"'{__version__}'"


def test_each_command_receives_all_its_options(site):
    values = {name: choose_value(option) for name, option in OPTIONS.items()} | {"threads": 1}
    for name in (name for name, option in OPTIONS.items() if option.kind == "file"):
        (site.folder / values[name]).touch()
    words = [word for name, value in values.items() for word in (f"--{name}", value)]
    launch = record(site, "--input", site.write_stub_sheet(1), *words)
    assert launch.status == 0
    for stage in STAGES:
        received = read_arguments(launch, "prepare P1.1" if stage == "prepare" else f"{stage} P1")
        for option in list_options(stage):
            value, expected = received[option.name], values[option.name]
            assert (value.name if option.kind == "file" else value) == ((expected,) if option.repeated else expected)


def test_the_sheets_ploidy_outranks_the_parameter(site):
    sheet = site.write_sheet(
        [{"sample": "P1", "input": "programs", "ploidy": 3.4}, {"sample": "P2", "input": "programs"}]
    )
    launch = record(site, "--input", sheet, "--ploidy", 2, "--report", "false")
    assert [read_arguments(launch, f"infer {patient}")["ploidy"] for patient in ("P1", "P2")] == [3.4, 2]


def test_each_section_gets_the_alleles_of_its_own_row(site):
    (site.folder / "left alleles").mkdir()
    rows = [{"sample": "a", "input": "programs", "alleles": "left alleles"}, {"sample": "b", "input": "scoiget/bin"}]
    launch = record(site, "--input", site.write_sheet([row | {"patient": "P"} for row in rows]), "--report", "false")
    first, second = (read_arguments(launch, f"prepare P.{number}")["alleles"] for number in (1, 2))
    assert (first.name, second) == ("left alleles", None)
