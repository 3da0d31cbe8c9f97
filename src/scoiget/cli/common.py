"""What the commands share: options from the table, logging, and errors as short messages."""

import errno
import functools
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from scoiget.cli.startup import collect_rarely
from scoiget.errors import InputError
from scoiget.options import OPTIONS, Option, check_options, list_options

CONTEXT_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 110}
PATH = click.Path(path_type=Path)  # the readers say what is wrong with a path, with the remedy

Callback = Callable[..., Any]

result_argument = click.argument("source", metavar="H5AD", type=PATH)
output_option = click.option("--output", "-o", type=PATH, metavar="H5AD", required=True, help="File to write.")
keep_option = click.option(
    "--output", type=PATH, metavar="H5AD", help="Also write the result with this added, for `scoiget export` to report."
)
outdir_option = click.option("--outdir", "-o", type=PATH, metavar="DIR", required=True, help="Folder to write to.")


def stage_options(stage: str) -> Callable[[Callback], Callback]:
    """Give a command the options that the table lists for it."""

    def decorate(callback: Callback) -> Callback:
        for option in reversed(list_options(stage)):
            callback = build_option(option, per_input=stage == "run")(callback)
        return callback

    return decorate


def input_options(callback: Callback) -> Callback:
    """Give a command the options with which `run` reads its inputs."""
    for option in reversed(OPTIONS.values()):
        if "prepare" in option.stages or option.name.startswith("reference_"):
            callback = build_option(option, per_input=True)(callback)
    return callback


def build_option(option: Option, *, per_input: bool = False) -> Callable[[Callback], Callback]:
    """One option as a click decorator. With `per_input`, one that describes an input is taken once for each."""
    if option.kind == "switch":
        flags = f"{option.flag}/--no-{option.flag[2:]}"
        return click.option(flags, default=option.default, show_default=True, help=option.help)
    each = per_input and option.per_input
    types = {"text": str, "file": PATH, "integer": int, "number": float}
    return click.option(
        option.flag,
        type=click.Choice(option.choices, case_sensitive=False) if option.kind == "choice" else types[option.kind],
        default=() if each else option.default,
        multiple=each or option.repeated,
        show_default=option.default not in (None, ()),
        help=option.help + (" Give it once for each input, with - for none." if each else ""),
    )


def guard(callback: Callback) -> Callback:
    """Run a command with its options checked and its threads bound; a user's error becomes a message and status 1."""

    @functools.wraps(callback)
    def guarded(**values: Any) -> None:
        from scoiget.threads import limit_threads

        try:
            _check_text(values)
            check_options(**{name: value for name, value in values.items() if name in OPTIONS})
            threads = values.pop("threads", None)
            with _log_to_stderr(), _exit_on_terminate(), collect_rarely(), limit_threads(threads):
                callback(**values)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            raise click.ClickException(_describe(error)) from error
        except MemoryError as error:
            raise click.ClickException("Out of memory. `scoiget check` says how much an input needs.") from error

    return guarded


def run_stage(stage: Callback, source: Path, output: Path, **options: Any) -> None:
    """Read an h5ad, apply one stage and write the next."""
    from scoiget.io.output import check_file
    from scoiget.io.result import locate_result, read_result, write_result

    check_file(output, inputs=[locate_result(source), *list_paths(options)])
    write_result(stage(read_result(source), **options), output)


def list_paths(options: dict[str, Any]) -> list[Path]:
    """The files among a command's options."""
    return [value for value in options.values() if isinstance(value, Path)]


def _check_text(values: dict[str, Any]) -> None:
    """Names and paths go into the result, which holds only UTF-8."""
    for value in values.values():
        for text in map(str, value if isinstance(value, tuple) else [value]):
            if (legible := text.encode(errors="replace").decode()) != text:
                raise InputError(f"{legible} has a character that is not UTF-8, shown as ?. Rename it.")


def _describe(error: OSError) -> str:
    cause = os.strerror(error.errno) if error.errno else str(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"{cause}: the output was not written. Free some space, or write to another disk."
    return f"{error.filename}: {cause}." if error.filename else cause


@contextmanager
def _log_to_stderr() -> Iterator[None]:
    def mark_warning(record: logging.LogRecord) -> bool:
        record.mark = "Warning: " if record.levelno >= logging.WARNING else ""
        return True

    handler = logging.StreamHandler(sys.stderr)
    handler.addFilter(mark_warning)
    handler.setFormatter(logging.Formatter("%(asctime)s  %(mark)s%(message)s", "%H:%M:%S"))
    logger = logging.getLogger("scoiget")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def _exit_on_terminate() -> Iterator[None]:
    """Unwind when a scheduler ends the job, so that files written aside are removed."""
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
