"""`scoiget reference`."""

from pathlib import Path
from typing import Any

import click

from scoiget.cli.common import PATH, input_options, output_option


@click.command()
@click.argument("inputs", metavar="INPUT...", type=PATH, nargs=-1, required=True)
@output_option
@input_options
def reference(inputs: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Build a reference from normal samples, for --reference.

    Each INPUT is a normal section or single cells. To use only some spots, name their labels with --reference-key and
    --reference-cat. It learns the assay's bias and noise by gene, so use samples of the tumors' assay.
    """
    from scoiget.io.normals import write_normals
    from scoiget.io.output import check_file
    from scoiget.stages.reference import build_reference
    from scoiget.stages.run import read_inputs

    files = [path for value in options.values() for path in (value if isinstance(value, tuple) else [value])]
    check_file(output, inputs=[*inputs, *(path for path in files if isinstance(path, Path))])
    write_normals(build_reference(read_inputs(inputs, **options)), output)
