"""`scoiget prepare`."""

from pathlib import Path
from typing import Any

import click

from scoiget.cli.common import PATH, list_paths, output_option, stage_options


@click.command()
@click.argument("source", metavar="INPUT", type=PATH)
@output_option
@stage_options("prepare")
def prepare(source: Path, output: Path, **options: Any) -> None:
    """Stage 1: read one input, filter its spots and place its genes.

    INPUT is a Space Ranger folder, archive or matrix, a table of counts, an h5ad, or a SpatialData store.
    """
    from scoiget.io.output import check_file
    from scoiget.io.result import write_result
    from scoiget.stages import prepare as stage

    check_file(output, inputs=[source, *list_paths(options)])
    write_result(stage.prepare(source, **options), output)
