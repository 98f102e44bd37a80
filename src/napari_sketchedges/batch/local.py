"""Running a batch on this machine's threads."""

import threading
from collections.abc import Sequence
from contextlib import closing

from ..core.progress import Cancelled, Progress
from ..core.threads import in_threads
from ..io.images import ImageFile
from .attempts import SMALL_BYTES, Item, Outcome, attempt, step_of
from .job import Job


def run_here(job: Job, items: Sequence[Item], progress: Progress) -> list[Outcome]:
    """Do the small images one a thread, which hides their reading and writing, and then the large ones tile by tile."""
    outcomes = _side_by_side(job, items, progress) if len(items) > 1 else []
    finished = {outcome.item for outcome in outcomes}
    for item in items:
        if item not in finished:
            outcomes.append(attempt(job, item, step_of(progress, item, len(outcomes), len(items))))
    return outcomes


def _side_by_side(job: Job, items: Sequence[Item], progress: Progress) -> list[Outcome]:
    stopped = threading.Event()

    def stop_if_asked(share: float, step: str) -> None:
        if stopped.is_set():
            raise Cancelled

    def attempt_small(item: Item) -> Outcome:
        return attempt(job, item, stop_if_asked, lazy_above=SMALL_BYTES, postpone=_is_large)

    outcomes = []
    with closing(in_threads(attempt_small, items)) as attempts:
        try:
            for outcome in attempts:
                if outcome.status != "postponed":
                    outcomes.append(outcome)
                step_of(progress, outcome.item, len(outcomes), len(items))(0.0, "Detecting")
        finally:
            stopped.set()
    return outcomes


def _is_large(file: ImageFile) -> bool:
    return file.data.size * file.data.dtype.itemsize > SMALL_BYTES
