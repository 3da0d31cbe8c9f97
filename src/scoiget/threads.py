"""One thread count for every library."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

from threadpoolctl import threadpool_limits

# Libraries read these as they load; torch and Arrow follow the first.
VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS", "NUMEXPR_NUM_THREADS")
# Threads that spin while they wait make a run five times slower where the cores are shared, and gain little where not.
SLEEP_WHEN_IDLE = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}
MAX_DEFAULT_THREADS = 8  # a run on a shared server should not take all of it unasked


def count_threads(threads: int | None = None) -> int:
    """The count asked for, else OMP_NUM_THREADS; never more than the cores that this process may use."""
    inherited = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wanted = threads or (int(inherited) if inherited.isdecimal() else 0) or MAX_DEFAULT_THREADS
    return min(wanted, cores)


def map_threads[T, R](work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Share out work that numpy, scipy or Arrow does without Python's lock."""
    items, count = list(items), count_threads()
    with ThreadPoolExecutor(max(count - 1, 1)) as pool:
        # This thread takes a share too: it can reuse the memory that it has freed, and a new one can't.
        jobs = [pool.submit(work, item) if index % count else None for index, item in enumerate(items)]
        own = [work(item) for item in items[::count]]
        return [job.result() if job else own[index // count] for index, job in enumerate(jobs)]


def load_ahead(module: str) -> None:
    """Begin a slow import on a spare core. The import that needs it then waits for it, and meets any error itself."""
    if count_threads() > 1 and module not in sys.modules:
        spare = ThreadPoolExecutor(1)
        spare.submit(import_module, module)
        spare.shutdown(wait=False)


@contextmanager
def meanwhile(work: Callable[[], object]) -> Iterator[None]:
    """Do some work beside the block; or before it, if there is only one thread."""
    with ThreadPoolExecutor(1) as spare:
        job = spare.submit(work)
        if count_threads() == 1:
            job.result()
        yield
        job.result()


@contextmanager
def limit_threads(threads: int | None) -> Iterator[int]:
    """Bind the libraries that are loaded, and those that load inside the block."""
    count = count_threads(threads)
    # numba refuses a change to its variable once it has loaded.
    names = [name for name in VARIABLES if name != "NUMBA_NUM_THREADS" or "numba" not in sys.modules]
    settings = {name: os.environ.get(name, value) for name, value in SLEEP_WHEN_IDLE.items()}
    settings |= dict.fromkeys(names, str(count))
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    if "pyarrow" in sys.modules:
        sys.modules["pyarrow"].set_cpu_count(count)
    try:
        with threadpool_limits(count):
            yield count
    finally:
        if "numba" in sys.modules:
            before.pop("NUMBA_NUM_THREADS", None)
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
