"""Progress bars on a terminal; elsewhere the log lines alone."""

from collections.abc import Iterable

from tqdm import tqdm


def track[T](steps: Iterable[T], description: str) -> Iterable[T]:
    """Show a bar while iterating, if standard error is a terminal."""
    return tqdm(steps, desc=description, leave=False, disable=None)
