"""Handing freed memory back. Allocators keep it for small blocks, which a slide's large arrays can't reuse."""

import ctypes

import pyarrow as pa

MIN_ROWS = 200_000  # With fewer, the next step does reuse it, and taking it again would cost time.


def release_memory(n_rows: int) -> None:
    """After a step on so many spots or bins."""
    if n_rows >= MIN_ROWS:
        pa.default_memory_pool().release_unused()
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # only glibc has it
            trim(0)
