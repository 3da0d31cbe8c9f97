"""Result folders: which of the given paths are patients, what they are called, and how a page links to them."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, count
from pathlib import Path

from scoiget.io.output import SUMMARY, PathLike, name_files

logger = logging.getLogger(__name__)

FIGURES = "cohort_figures"
NAMELESS = re.compile(r"(scoiget[_.-]?)?(results?|outs?|outputs?)?", re.IGNORECASE)  # says nothing of the patient


def select_folders(paths: Iterable[PathLike], outdir: PathLike) -> list[Path]:
    """Keep each folder once, and pass over what `results/*` catches of an earlier cohort in `results`."""
    folders: dict[Path, Path] = {}
    for path in map(Path, paths):
        beside_page = path.parent.resolve() == Path(outdir).resolve() or (path.parent / "cohort.html").is_file()
        if beside_page and (path.is_file() or path.name == FIGURES):
            continue
        if path.resolve() in folders:
            logger.warning("%s is the same folder as %s, and counts once.", path, folders[path.resolve()])
        folders.setdefault(path.resolve(), path)
    return list(folders.values())


def name_patients(folders: Sequence[Path]) -> list[str]:
    """The folder's name, or its parent's for one such as `results`; with as many parents as tell namesakes apart."""
    trails = []
    for folder in folders:
        parts = Path(os.path.abspath(folder)).parts[1:]  # noqa: PTH100 (a link keeps the name that the user gave it)
        last = max((i for i, part in enumerate(parts) if not NAMELESS.fullmatch(part)), default=len(parts) - 1)
        trails.append((parts[: last + 1], parts))
    names = [short[-1] if short else "patient" for short, _ in trails]
    for name in [name for name, times in Counter(names).items() if times > 1]:
        rows = [row for row, other in enumerate(names) if other == name]
        telling = _trim_start([trails[row][1] for row in rows])
        if len(rows) > len(names) / 2:  # what most folders are called is no patient's name
            telling = [parts[::-1] for parts in _trim_start([parts[::-1] for parts in telling])]
        for row, parts in zip(rows, telling, strict=True):
            names[row] = "_".join(parts) or name
    return _number_repeats(names)


def name_segment_ids(names: Iterable[str]) -> list[str]:
    """Distinct IDs of the letters, digits, points, hyphens and underscores that cBioPortal allows."""
    return name_files(re.sub(r"[^A-Za-z0-9._-]", "_", name) for name in names)


def link_result(folder: PathLike, name: str, outdir: PathLike) -> str:
    """The way from `outdir` to a result's file: relative, so that all can be moved together.

    A browser reads `..` off the address, and the file system off the real folder. Where a symbolic link makes the two
    differ, only the absolute path serves both.
    """
    relative = os.path.relpath(folder, outdir)
    real = Path(os.path.normpath(Path(outdir).resolve() / relative)) / SUMMARY
    leads_there = real.resolve() == (Path(folder) / SUMMARY).resolve()
    return Path(relative if leads_there else Path(folder).resolve(), name).as_posix()


def _trim_start(trails: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Drop the folders with which all paths begin."""
    shared = len(Path(os.path.commonpath([Path(*trail) for trail in trails])).parts)
    return [trail[shared:] for trail in trails]


def _number_repeats(names: list[str]) -> list[str]:
    distinct: list[str] = []
    for name in names:
        candidates = chain([name], (f"{name}_{number}" for number in count(2)))
        distinct.append(next(candidate for candidate in candidates if candidate not in distinct))
    return distinct
