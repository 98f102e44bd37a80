"""Running a batch on this machine's threads."""

import threading
from collections.abc import Sequence
from contextlib import closing

from ..core.progress import Cancelled, Progress
from ..core.threads import in_threads
from ..io.images import ImageFile
from .plan import Plan
from .processing import SMALL_BYTES, Item, process, step_of
from .report import Outcome


def run_here(plan: Plan, items: Sequence[Item], progress: Progress) -> dict[Item, Outcome]:
    """Do the small images one a thread, which hides their reading and writing, and then the large ones tile by tile."""
    outcomes = _side_by_side(plan, items, progress) if len(items) > 1 else {}
    for item in items:
        if item not in outcomes:
            outcomes[item] = process(plan, item, step_of(progress, item, len(outcomes), len(items)))
    return outcomes


def _side_by_side(plan: Plan, items: Sequence[Item], progress: Progress) -> dict[Item, Outcome]:
    stopped = threading.Event()

    def stop_if_asked(share: float, step: str) -> None:
        if stopped.is_set():
            raise Cancelled

    def process_if_small(item: Item) -> Outcome:
        return process(plan, item, stop_if_asked, lazy_above=SMALL_BYTES, postpone=_is_large)

    outcomes = {}
    with closing(in_threads(process_if_small, items)) as ended:
        try:
            for item, outcome in zip(items, ended, strict=True):
                if outcome.status != "postponed":
                    outcomes[item] = outcome
                step_of(progress, item, len(outcomes), len(items))(0.0, "Detecting")
        finally:
            stopped.set()
    return outcomes


def _is_large(file: ImageFile) -> bool:
    return file.data.size * file.data.dtype.itemsize > SMALL_BYTES
