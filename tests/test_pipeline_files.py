"""The pipeline's files agree with the package. tests/pipeline has the tests that need Nextflow."""

import json
import runpy
from pathlib import Path

import pytest
import yaml

from scoiget.cli import COMMANDS
from scoiget.cohort.recurrence import COLUMNS as RECURRENT_COLUMNS
from scoiget.cohort.tables import COLUMNS as COHORT_COLUMNS
from scoiget.io.samplesheet import COLUMNS
from scoiget.options import OPTIONS

CHECKOUT = Path(__file__).parents[1]
TYPES = {"integer": "integer", "number": "number", "switch": "boolean"}  # any other kind is a string


def read(name):
    return (CHECKOUT / name).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def rules():
    groups = json.loads(read("nextflow_schema.json"))["$defs"].values()
    return {name: rule for group in groups for name, rule in group["properties"].items()}


@pytest.mark.parametrize("option", OPTIONS.values(), ids=OPTIONS)
def test_the_schema_describes_each_option(rules, option):
    expected = {
        "type": TYPES.get(option.kind, "string"),
        "format": "path" if option.name == "alleles" else "file-path" if option.kind == "file" else None,
        "default": None if option.repeated else option.default,
        "enum": list(option.choices) or None,
        "minimum": option.minimum,
        "maximum": option.maximum,
    }
    assert {key: rules[option.name].get(key) for key in expected} == expected


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"run"}))
def test_each_stage_has_a_module_with_the_locked_environment(name):
    folder = f"modules/local/scoiget/{name}"
    assert yaml.safe_load(read(f"{folder}/meta.yml"))["name"] == f"scoiget_{name}"
    assert read(f"{folder}/environment.yml") == read("locks/conda.yml")
    assert (CHECKOUT / folder / "tests/main.nf.test").is_file()


def test_the_sheets_schema_has_the_columns_that_check_reads():
    assert set(json.loads(read("assets/schema_input.json"))["items"]["properties"]) == set(COLUMNS)


def test_the_conda_lock_follows_the_runtime_lock(capsys):
    runpy.run_path(str(CHECKOUT / "scripts/lock_conda.py"))
    assert capsys.readouterr().out == read("locks/conda.yml"), "Run `make lock`."


def test_the_manual_explains_each_column_of_the_cohorts_tables():
    assert [name for name in (*COHORT_COLUMNS, *RECURRENT_COLUMNS) if f"`{name}`" not in read("docs/cohorts.md")] == []
