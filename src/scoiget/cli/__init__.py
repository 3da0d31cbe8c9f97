"""The command line. Module NAME holds the click command NAME, and imports its stage only when it runs."""

import importlib

import click

from scoiget import __version__
from scoiget.cli.common import CONTEXT_SETTINGS, guard

COMMANDS = (
    "run",
    "check",
    "simulate",
    "compare",
    "survival",
    "cohort",
    "reference",
    "prepare",
    "integrate",
    "infer",
    "call",
    "evolve",
    "markers",
    "export",
)


def load_command(name: str) -> click.Command:
    """A subcommand with logging, the thread limit and short error messages, as `scoiget` and bin/ run it."""
    plain = getattr(importlib.import_module(f"scoiget.cli.{name}"), name)
    command = click.Command(
        name, CONTEXT_SETTINGS, guard(plain.callback), list(plain.params), plain.help, plain.epilog, plain.short_help
    )
    return click.version_option(__version__, prog_name="scoiget", message="%(prog)s %(version)s")(command)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load_command(cmd_name) if cmd_name in COMMANDS else None


@click.group(cls=_Commands, context_settings=CONTEXT_SETTINGS)
@click.version_option(__version__, prog_name="scoiget", message="%(prog)s %(version)s")
def main() -> None:
    """Copy number, tumor extent, clones and their tree from Visium and Visium HD gene counts.

    \b
    Start with:  scoiget run section/outs --outdir results
    The commands from prepare to export are its stages, for use in pipelines.
    """
