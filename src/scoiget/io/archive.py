"""Tar and zip archives. Only regular files are unpacked, and only inside the folder given."""

import re
import shutil
import stat
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from scoiget.errors import InputError
from scoiget.io.section import reading
from scoiget.io.tables import open_bytes, starts_with

MAX_UNPACKED_BYTES = 50 * 10**9
MAX_MEMBERS = 500_000
ZIP_MAGIC = b"PK\x03\x04"
ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
# Reads, full-size images and viewers' files: most of a run's bytes, and never used here.
UNUSED = re.compile(
    r"\.(bam|bai|cram|cloupe|tiff?|btf|html|fastq\.gz)$|(molecule_info|feature_slice|probe_bc_matrix)\.h5$"
    r"|\.zarr/(images|labels|points)/|__MACOSX/"
)

Member = tuple[str, int, Callable[[], Any] | None]  # name, size, and how to open it if it is a regular file


def is_archive(path: Path) -> bool:
    with open_bytes(path) as stream:
        start = stream.read(262)
    return start.startswith(ZIP_MAGIC) or start[257:] == b"ustar"


def unpack(path: Path, scratch: Path) -> Path:
    """Unpack an archive into a new folder in `scratch`, and return that folder."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    members = _list_zip(path) if starts_with(path, ZIP_MAGIC) else _list_tar(path)
    total = 0
    with reading(path, "a tar or zip archive"):
        for count, (name, size, open_member) in enumerate(members, 1):
            total += size
            _check_limits(path, total, count)
            relative = PurePosixPath(name.replace("\\", "/"))
            if relative.is_absolute() or ".." in relative.parts:
                raise InputError(f"{path} holds {name!r}, a path outside the archive. Pack it with relative paths.")
            if open_member is not None and not UNUSED.search(str(relative)):
                if size > shutil.disk_usage(folder).free:
                    raise InputError(f"There is no room to unpack {path}. Set TMPDIR to a larger disk.")
                _write(open_member(), folder / relative)
    return folder


def _check_limits(path: Path, n_bytes: int, n_members: int) -> None:
    if n_bytes > MAX_UNPACKED_BYTES or n_members > MAX_MEMBERS:
        raise InputError(
            f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**9} GB or {MAX_MEMBERS:,} files. "
            "Unpack it yourself, or pack only the matrix and the spatial folder."
        )


def _write(source: IO[bytes], target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with source, target.open("wb") as stream:
        shutil.copyfileobj(source, stream)


def _list_zip(path: Path) -> Iterator[Member]:
    with zipfile.ZipFile(path) as archive:
        _check_limits(path, sum(member.file_size for member in archive.infolist()), len(archive.infolist()))
        for member in archive.infolist():
            if member.flag_bits & 1 or member.compress_type not in ZIP_METHODS:
                raise InputError(f"{path} has a password or an unusual compression. Unpack it, or pack it as tar.gz.")
            regular = not member.filename.endswith(("/", "\\")) and not stat.S_ISLNK(member.external_attr >> 16)
            yield member.filename, member.file_size, partial(archive.open, member) if regular else None


def _list_tar(path: Path) -> Iterator[Member]:
    with tarfile.open(path) as archive:
        for member in archive:
            yield member.name, member.size, partial(archive.extractfile, member) if member.isfile() else None
        # tarfile stops without a word at a cut or damaged header, and short of the compression's checksum. A whole
        # archive ends in padding of zeros.
        padding = archive.fileobj.read(1 << 24)  # type: ignore[union-attr]
        if not padding or any(padding):
            raise ValueError("it does not end as a tar archive does")
