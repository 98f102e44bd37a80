"""What users are told when something is wrong."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[str] | None] = ContextVar("advice", default=None)


class SketchEdgesError(ValueError):
    """A problem that the user can mend. The message names the rule, what came instead, and the way out."""


class SketchEdgesWarning(UserWarning):
    """Advice about a job that succeeded."""


def advise(message: str) -> None:
    """Tell the user something about a job that goes on: as a warning, unless the caller collects advice."""
    if (collected := _collected.get()) is None:
        warnings.warn(message, SketchEdgesWarning, stacklevel=3)
    else:
        collected.append(message)


@contextmanager
def collecting_advice() -> Iterator[list[str]]:
    """Gather this thread's advice in a list. `warnings.catch_warnings` would take that of every thread."""
    collected: list[str] = []
    previous = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(previous)
