"""`scoiget infer`."""

from pathlib import Path
from typing import Any

import click

from scoiget.cli.common import output_option, result_argument, run_stage, stage_options


@click.command()
@result_argument
@output_option
@stage_options("infer")
def infer(source: Path, output: Path, **options: Any) -> None:
    """Stage 3: fit the tumors, their clones and their copies.

    H5AD is the file that `scoiget integrate` wrote.
    """
    from scoiget.stages import infer as stage

    run_stage(stage.infer, source, output, **options)
