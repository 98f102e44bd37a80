"""Reporting progress, and cancelling."""

from collections.abc import Callable, Generator, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[float, str], None]
"""Called on the job's own thread with the share done (0 to 1) and the current step. Raise `Cancelled` to stop."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the job."""


def silent(share: float, step: str) -> None:
    """The progress callback that does nothing."""


def part(progress: Progress, start: float, stop: float) -> Progress:
    """Give a sub-task the stretch from `start` to `stop` of a job's progress."""
    return lambda share, step: progress(start + share * (stop - start), step)


def track(items: Iterable[T], total: int, progress: Progress, step: str) -> Iterator[T]:
    """Yield the items, reporting before the first and after each."""
    try:
        progress(0.0, step)
        for done, item in enumerate(items, start=1):
            yield item
            progress(done / total, step)
    finally:
        # After a cancel, this is what stops a threaded map and waits for the calls in flight.
        if isinstance(items, Generator):
            items.close()
