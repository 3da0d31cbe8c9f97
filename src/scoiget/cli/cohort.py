"""`scoiget cohort`."""

from pathlib import Path
from typing import Any

import click

from scoiget.cli.common import PATH, outdir_option


@click.command()
@click.argument("results", metavar="[RESULT]...", type=PATH, nargs=-1)
@click.option("--patients", type=PATH, help="A JSON list instead: each has 'patient', and 'result' or 'error'.")
@click.option("--samplesheet", type=PATH, help="A table with a column 'patient'. Its other columns annotate the plots.")
@click.option("--compare-key", metavar="COLUMN", help="Column of the samplesheet whose two groups are compared.")
@click.option("--compare-cat", metavar="LABEL", multiple=True, help="Give it twice where that column has more groups.")
@outdir_option
def cohort(results: tuple[Path, ...], patients: Path | None, outdir: Path, **options: Any) -> None:
    """Find the gains and losses that patients share, and write tables, figures and a page.

    Each RESULT is a folder that `scoiget run` wrote. Its name is taken as the patient's; for P1/results, that is P1.
    """
    if bool(results) == (patients is not None):
        raise click.UsageError("Give either the result folders, or --patients.")
    from scoiget.stages.cohort import list_outcomes, read_outcomes, write_cohort

    study = write_cohort(read_outcomes(patients) if patients else list_outcomes(results, outdir), outdir, **options)
    counted, recurrent = len(study.cohort.patients), len(study.recurrent)
    click.echo(f"{counted} of {len(study.rows)} patient(s) are counted. Recurrent gains and losses: {recurrent}.")
    click.echo(f"Open {outdir / 'cohort.html'}")
