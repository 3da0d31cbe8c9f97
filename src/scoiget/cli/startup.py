"""Shorter imports and exits. These suit a process of our own, so the Python API does without them."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Importing torch makes a million objects, and the collector's default of 700 has it search them over and over.
ALLOCATIONS_PER_COLLECTION = 200_000

atexit.register(gc.freeze)  # nor need they be searched on the way out


@contextmanager
def collect_rarely(allocations: int = ALLOCATIONS_PER_COLLECTION) -> Iterator[None]:
    """Run the garbage collector seldom; with 0, only when it is called."""
    before = gc.get_threshold()
    gc.set_threshold(allocations, 1)
    try:
        yield
    finally:
        gc.freeze()  # and back, which ages all objects without a search
        gc.unfreeze()
        gc.set_threshold(*before)


@contextmanager
def hide_modules(*names: str) -> Iterator[None]:
    """Make modules look uninstalled. igraph loads matplotlib, for parts of it that are not used here."""
    hidden = [name for name in names if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
