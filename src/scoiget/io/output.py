"""Safe output: write aside, then move into place.

A hidden manifest in the output folder lists what scoiget wrote there. Only those files are ever replaced or removed.
"""

import json
import os
import re
import shutil
import unicodedata
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from scoiget.errors import InputError

SUMMARY = "summary.json"  # marks a complete result, so it is removed first and moved in last
MANIFEST = ".scoiget-files.json"
STAGING = ".scoiget-staging"
LOCK = ".scoiget-lock"
RESULT = "result"  # the manifest's entry for `run` and `export`
DERIVED = ("compare", "survival")  # what they wrote beside a result is stale once it is replaced
MAX_NAME_BYTES = 120  # leaves room for prefixes and suffixes under the usual limit of 255

PathLike = str | os.PathLike[str]


def name_files(samples: Iterable[str]) -> list[str]:
    """A file stem for each sample name: legal on every system, and distinct even where letter case is ignored."""
    stems: dict[str, str] = {}
    for sample in samples:
        legal = re.sub(r"[^\w .,+='()-]|^[ .-]|[ .]$", "_", unicodedata.normalize("NFC", sample)) or "section"
        stem = legal = legal.encode()[:MAX_NAME_BYTES].decode(errors="ignore")
        copy = 1
        while stem.casefold() in stems:
            copy += 1
            stem = f"{legal}_{copy}"
        stems[stem.casefold()] = stem
    return list(stems.values())


def check_file(path: PathLike, *, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse an output file that cannot be written, or that is one of the inputs."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file. Give the name of a file to write.")
    _check_writable(path.parent)
    _check_not_input([path], inputs)


def check_folder(
    outdir: PathLike, *, names: Iterable[str] = (), inputs: Iterable[PathLike | None] = (), command: str = RESULT
) -> None:
    """Refuse a folder where writing the files `names` would fail, or would cost an input or a file of the user's."""
    outdir, names = Path(outdir), set(names)
    _check_writable(outdir)
    manifest = _read_manifest(outdir)
    _check_not_input([outdir / name for name in names | _list_replaced(manifest, command)], inputs)
    ours = set().union(*manifest.values())
    for name in sorted(names):
        path = outdir / name
        _check_writable(path.parent)
        if path.is_dir() or (os.path.lexists(path) and name not in ours):
            raise InputError(f"{path} exists, and scoiget did not write it. Move it away, or choose another --outdir.")


@contextmanager
def write_file(path: PathLike, *, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """Yield a path to write to. It replaces `path` if the block ends well, and is removed otherwise."""
    path = Path(path)
    check_file(path, inputs=inputs)
    aside = path.with_name(f".scoiget-{uuid.uuid4().hex[:12]}{path.suffix}")
    with _make_folder(path.parent):
        try:
            yield aside
            aside.replace(path)
        finally:
            aside.unlink(missing_ok=True)


@contextmanager
def write_folder(outdir: PathLike, *, inputs: Iterable[PathLike | None] = (), command: str = RESULT) -> Iterator[Path]:
    """Yield an empty folder to write to. If the block ends well, its files replace those of the last time.

    Each `command` retires only its own files, so "compare" can write beside a result. A new result also retires the
    files that were derived from the old one.
    """
    outdir, inputs = Path(outdir), list(inputs)
    check_folder(outdir, inputs=inputs, command=command)
    staging = outdir / STAGING
    with _make_folder(outdir), FileLock(outdir / LOCK):
        shutil.rmtree(staging, ignore_errors=True)  # left by a run that was killed
        try:
            staging.mkdir()
            yield staging
            check_folder(outdir, names=list_files(staging), inputs=inputs, command=command)
            _move_in(staging, outdir, command)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            if not (outdir / MANIFEST).exists():  # nothing was ever written here
                (outdir / LOCK).unlink(missing_ok=True)


def list_files(folder: Path) -> list[str]:
    """Every file under a folder, relative to it."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _move_in(staging: Path, outdir: Path, command: str) -> None:
    names = set(list_files(staging))
    manifest = _read_manifest(outdir)
    stale = _list_replaced(manifest, command) - names
    kept = {key: files for key, files in manifest.items() if key not in _list_retired(command)}
    # All that needs disk space comes first, so that a full disk leaves the earlier result whole.
    for name in names:
        (outdir / name).parent.mkdir(parents=True, exist_ok=True)
    for name, files in (("after", names), ("during", names | stale)):
        entries = {key: sorted(value) for key, value in (kept | {command: files}).items()}
        (staging / f".{name}").write_text(json.dumps(entries, indent=1), encoding="utf-8")
    (staging / ".during").replace(outdir / MANIFEST)

    if SUMMARY in names | stale:
        (outdir / SUMMARY).unlink(missing_ok=True)
    for name in stale:
        if not (outdir / name).is_dir():
            (outdir / name).unlink(missing_ok=True)
    for name in sorted(names, key=lambda name: name == SUMMARY):
        shutil.move(staging / name, outdir / name)
    (staging / ".after").replace(outdir / MANIFEST)
    for folder in sorted({parent for name in stale for parent in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):  # it still holds other files
            (outdir / folder).rmdir()


def _read_manifest(outdir: Path) -> dict[str, set[str]]:
    """The files that each command wrote. The summary lists a result's too, for copies made without hidden files."""
    manifest: dict[str, set[str]] = {}
    unreadable = (OSError, ValueError, LookupError, TypeError, AttributeError)  # then no file counts as ours
    with suppress(*unreadable):
        entries = json.loads((outdir / MANIFEST).read_bytes())
        manifest = {command: set(map(str, names)) for command, names in entries.items()}
    with suppress(*unreadable):
        summary = json.loads((outdir / SUMMARY).read_bytes())
        if "scoiget" in summary["versions"]:
            manifest.setdefault(RESULT, set()).update(map(str, summary["files"]))
    return {
        command: {name for name in names if not Path(name).is_absolute() and ".." not in Path(name).parts}
        for command, names in manifest.items()
    }


def _list_retired(command: str) -> tuple[str, ...]:
    return (RESULT, *DERIVED) if command == RESULT else (command,)


def _list_replaced(manifest: dict[str, set[str]], command: str) -> set[str]:
    return {name for key in _list_retired(command) for name in manifest.get(key, ())}


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder, so nothing can be written under it. Choose another place.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} is not writable. Choose another place for the output.")


def _check_not_input(outputs: list[Path], inputs: Iterable[PathLike | None]) -> None:
    present = [path for path in outputs if path.exists()]
    for given in inputs:
        if given is not None and Path(given).exists() and any(path.samefile(given) for path in present):
            raise InputError(f"{given} is an input, and the output would replace it. Write the output elsewhere.")


@contextmanager
def _make_folder(folder: Path) -> Iterator[None]:
    """Make a folder, and take it back if the block fails."""
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        with suppress(OSError):
            for path in made:
                (path / LOCK).unlink(missing_ok=True)
                path.rmdir()
        raise
