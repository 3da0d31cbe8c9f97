"""`scoiget export`."""

from pathlib import Path

import click

from scoiget.cli.common import outdir_option, result_argument, stage_options


@click.command()
@result_argument
@outdir_option
@stage_options("export")
def export(source: Path, outdir: Path, groups: str | None, report: bool) -> None:
    """Stage 7: write the tables, figures and report.

    H5AD is the file that `scoiget markers` wrote or, with --no-report, `scoiget call`.
    """
    from scoiget.io.result import locate_result, read_result
    from scoiget.stages import export as stage
    from scoiget.stages.summary import describe_result

    adata = read_result(source)
    extras = stage.list_side_writers(adata)
    stage.export(adata, outdir, groups=groups, report=report, inputs=[locate_result(source)], extras=extras)
    click.echo(describe_result(adata, outdir, report=report))
