"""`scoiget run`."""

from pathlib import Path
from typing import Any

import click

from scoiget.cli.common import PATH, outdir_option, stage_options
from scoiget.cli.startup import collect_rarely, hide_modules


@click.command()
@click.argument("inputs", metavar="INPUT...", type=PATH, nargs=-1, required=True)
@outdir_option
@stage_options("run")
def run(inputs: tuple[Path, ...], outdir: Path, **options: Any) -> None:
    """Run the whole analysis on the sections of one patient.

    Each INPUT is a Space Ranger folder, archive or matrix, a table of counts, an h5ad, or a SpatialData store.
    """
    from scoiget.stages import run as stage
    from scoiget.stages.summary import describe_result

    draws = options["report"] or options["dna"] or options["survival_expression"]
    with collect_rarely(0), hide_modules(*(() if draws else ("matplotlib",))):
        adata = stage.run(inputs, outdir, **options)
    click.echo(describe_result(adata, outdir, report=options["report"]))
