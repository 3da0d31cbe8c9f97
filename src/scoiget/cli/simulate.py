"""`scoiget simulate`."""

import shlex
from pathlib import Path
from typing import Any

import click

from scoiget.cli.common import build_option, outdir_option
from scoiget.options import SEED
from scoiget.simulate.design import HD_DEPTH, VISIUM_DEPTH, Design


@click.command()
@outdir_option
@click.option("--spots", default=Design.spots, show_default=True, help="Spots or bins in each section.")
@click.option("--depth", type=int, help=f"Median counts in a spot. By default {VISIUM_DEPTH}, or {HD_DEPTH} with --hd.")
@click.option("--clones", default=Design.clones, show_default=True, help="Number of clones; 0 is healthy tissue.")
@click.option("--sections", default=Design.sections, show_default=True, help="Sections of the patient.")
@click.option("--hd", is_flag=True, help="Visium HD bins of 8 um in place of Visium spots.")
@click.option("--hidden-founder", is_flag=True, help="The clones' common ancestor has no cells left.")
@click.option("--private-clone", is_flag=True, help="The last clone lives only in the last section.")
@click.option("--doubled", is_flag=True, help="The genome doubled, so subclones have 3 or 5 copies against 4.")
@click.option("--x-changes", is_flag=True, help="The tumor also gained Xp and lost Xq.")
@click.option("--second-tumor", is_flag=True, help="An unrelated tumor shares the section, or fills the last one.")
@click.option("--alleles", is_flag=True, help="Also write allele counts, and give the tumor one copy-neutral LOH.")
@click.option("--copy-neutral", is_flag=True, help="With --alleles: every event is copy-neutral LOH.")
@click.option("--invasion", default=0.0, help="Tumor fraction, such as 0.2, in a patch of stroma beside the tumor.")
@click.option("--spill", default=0.0, help="Share of a spot's RNA, such as 0.2, that lands elsewhere on the slide.")
@click.option(
    "--batch-effect",
    default=Design.batch_effect,
    show_default=True,
    help="Standard deviation of each gene's natural log between sections.",
)
@build_option(SEED)
def simulate(outdir: Path, **options: Any) -> None:
    """Make sections with known clones, as Space Ranger folders."""
    from scoiget.io.output import check_folder
    from scoiget.simulate.folders import write_patient
    from scoiget.simulate.patient import simulate_patient

    design = Design(**options)
    check_folder(outdir, command="simulate")
    folders = write_patient(simulate_patient(design), outdir)
    click.echo(f"The true clones, events and tree are in {outdir / 'truth'}. To analyze the sections:")
    alleles = [word for outs in folders if design.alleles for word in ("--alleles", str(outs.with_name("alleles")))]
    click.echo("  " + shlex.join(["scoiget", "run", *map(str, folders), *alleles, "--outdir", "results"]))
