"""`scoiget check`."""

from pathlib import Path
from typing import Any

import click

from scoiget.cli.common import PATH, input_options


@click.command()
@click.argument("inputs", metavar="[INPUT]...", type=PATH, nargs=-1)
@click.option("--samplesheet", type=PATH, help="Check this sheet of a cohort instead, without opening its data.")
@click.option("--base", metavar="DIR", help="Where the sheet's relative paths start. By default its folder.")
@click.option("--skip-paths", is_flag=True, help="Don't test that the sheet's paths exist, as in a container.")
@click.option("--json", "output", type=PATH, help="Write the checked sheet here, as a list of patients.")
@input_options
def check(
    inputs: tuple[Path, ...],
    samplesheet: Path | None,
    base: str | None,
    skip_paths: bool,
    output: Path | None,
    **options: Any,
) -> None:
    """Say what the inputs hold, and the time and memory that a run will take.

    It reads the sections of one patient as `scoiget run` does, with the same options.
    """
    if bool(inputs) == (samplesheet is not None):
        raise click.UsageError("Give either the inputs to check, or --samplesheet.")
    if inputs and (base or skip_paths or output):
        raise click.UsageError("--base, --skip-paths and --json go with --samplesheet.")
    from scoiget.stages.check import check_samplesheet, describe_inputs

    if samplesheet is not None:
        patients = check_samplesheet(samplesheet, base=base, check_paths=not skip_paths, output=output)
        n_sections = sum(len(patient.sections) for patient in patients)
        click.echo(f"{samplesheet} is valid: {n_sections} section(s) of {len(patients)} patient(s).")
    else:
        from scoiget.stages.run import read_inputs

        click.echo(describe_inputs(read_inputs(inputs, **options)))
