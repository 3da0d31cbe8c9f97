"""Create HDF5 files so that a full disk is an ordinary error."""

import io
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import h5py


class _SpillingFile:
    """A file for h5py that never fails: once HDF5 has seen a write fail, or reads back less than it wrote, it crashes.

    When the disk is full the file carries on in memory, and the failure is kept for later.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.stream: BinaryIO = io.FileIO(path, "w+")
        self.failure: BaseException | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, data: Any) -> int:
        def write_all() -> None:
            left = memoryview(data).cast("B")
            while left:
                left = left[self.stream.write(left) :]

        self._attempt(write_all)
        return len(data)

    def truncate(self, size: int) -> int:
        self._attempt(lambda: self.stream.truncate(size))
        return size

    def _attempt(self, change: Callable[[], Any]) -> None:
        start = self.stream.tell()
        try:
            change()
        except BaseException as error:  # an interrupt too
            self.failure = self.failure or error
            if isinstance(error, OSError):
                self.stream.close()
                self.stream = io.BytesIO(self.path.read_bytes())
            self.stream.seek(start)
            change()


@contextmanager
def create_hdf5(path: Path) -> Iterator[h5py.File]:
    """Yield a new file. If a write failed, raise its error once HDF5 has let go."""
    stream = _SpillingFile(path)
    try:
        with closing(stream), h5py.File(stream, "w") as file:
            yield file
    finally:
        if stream.failure:
            raise stream.failure
