"""The one job runner: work off the GUI thread, with progress and Cancel, and with stale results dropped.

napari's own workers share one pool, where a batch would hold up a slider, and each of them swaps
`warnings.showwarning` for the whole process. So a runner has a thread of its own, which also keeps its jobs in order.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any, Protocol

from napari.layers import Layer
from qtpy.QtCore import QObject, Qt, Signal

from ...core.errors import SketchEdgesError, collecting_advice
from ...core.progress import Cancelled, Progress

Work = Callable[[Progress], Any]
Done = Callable[[Any], str | None]
PROGRESS_PAUSE = 0.15
"""Seconds between two moves of a bar. Each repaints the window, which takes the interpreter from the job."""


class Reporter(Protocol):
    """Where a job is seen, such as a dock's status line."""

    def say(self, text: str) -> None: ...
    def complain(self, text: str) -> None: ...
    def show_progress(self, share: float, step: str) -> None: ...
    def hide_progress(self) -> None: ...


@dataclass(eq=False)
class _Job:
    done: Done
    inputs: Sequence[Layer]
    is_shown: bool
    failed: Callable[[], object] | None
    cancelled: bool = False
    advice: list[str] = field(default_factory=list)


class JobRunner(QObject):
    """Runs one job at a time. A new job replaces the one before it.

    In a runner that `saves`, a new job waits its turn instead, and only Cancel stops one: not even quitting napari.
    """

    _progressed = Signal(object, float, str)
    _ended = Signal(object, object)

    def __init__(self, reporter: Reporter, saves: bool = False) -> None:
        super().__init__()
        self._reporter, self.saves = reporter, saves
        self._jobs: list[_Job] = []
        self._thread = ThreadPoolExecutor(1, "sketchedges-job")
        self._progressed.connect(self._on_progress, Qt.ConnectionType.QueuedConnection)
        self._ended.connect(self._on_end, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def start(
        self,
        step: str,
        work: Work,
        done: Done,
        inputs: Sequence[Layer] = (),
        failed: Callable[[], object] | None = None,
    ) -> None:
        """Run `work(progress)` in the background, then `done(result)` here, which returns what to tell the user.

        The result is dropped if one of the `inputs` is deleted meanwhile. With no `step`, no progress is shown.
        If the work raises, `failed` is called before the reason is shown.
        """
        if not self.saves:
            self.cancel()
        self._jobs.append(job := _Job(done, inputs, bool(step), failed))
        self._thread.submit(self._run, job, work, step).add_done_callback(lambda ended: self._ended.emit(job, ended))

    def cancel(self, reason: str = "") -> None:
        """Stop the work in hand, if there is any, and drop its result."""
        for job in (jobs := list(self._jobs)):
            job.cancelled = True
            self._finish(job)
        if jobs and reason:
            self._reporter.say(reason)

    def forget(self, layer: Layer) -> None:
        """Stop a job that reads a layer which has gone."""
        if any(layer in job.inputs for job in self._jobs):
            self.cancel(f'Stopped, because layer "{layer.name}" was deleted.')

    def abandon(self) -> None:
        """Say no more, because the window has closed and taken the status line with it."""
        while self._jobs:
            self._jobs.pop().cancelled = not self.saves

    def wait(self) -> None:
        """Return once the thread is idle. A cancelled job runs on until it next reports."""
        self._thread.submit(int).result()

    def _run(self, job: _Job, work: Work, first_step: str) -> Any:
        shown_step, due = first_step, 0.0

        def report(share: float, step: str) -> None:
            nonlocal shown_step, due
            if job.cancelled or not (self.saves or threading.main_thread().is_alive()):
                raise Cancelled
            if job.is_shown and (step not in ("", shown_step) or time.monotonic() >= due):
                shown_step, due = step or shown_step, time.monotonic() + PROGRESS_PAUSE
                self._progressed.emit(job, share, shown_step)

        with collecting_advice() as job.advice:
            report(0.0, first_step)
            return work(report)

    def _on_progress(self, job: _Job, share: float, step: str) -> None:
        if job in self._jobs:
            self._reporter.show_progress(share, step)

    def _on_end(self, job: _Job, ended: Future) -> None:
        if job in self._jobs:
            self._finish(job)
            if job.failed and ended.exception():
                job.failed()
            reporting(self._reporter, lambda: job.done(ended.result()), job.advice)

    def _finish(self, job: _Job) -> None:
        self._jobs.remove(job)
        if job.is_shown:
            self._reporter.hide_progress()


def reporting(reporter: Reporter, action: Callable[[], str | None], earlier_advice: Sequence[str] = ()) -> None:
    """Do something on the GUI thread, and show the sentence that it returns or the reason why it failed."""
    try:
        with collecting_advice() as advice:
            message = action()
    except Cancelled:
        pass
    except Exception as error:
        reporter.complain(plain_sentence(error))
    else:
        if sentences := [each for each in dict.fromkeys([message, *earlier_advice, *advice]) if each]:
            reporter.say(" ".join(sentences))


def plain_sentence(error: BaseException) -> str:
    if isinstance(error, SketchEdgesError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Work on the current view or on a drawn rectangle."
    logging.getLogger(__name__).error("Unexpected failure", exc_info=error)
    return f"Unexpected failure ({type(error).__name__}: {error}). The details are in napari's log."


# numba compiles one function at a time in any case.
_compiler = ThreadPoolExecutor(1, "sketchedges-warm-up")


@cache
def warming_up(compile_kernels: Callable[[], object]) -> Future:
    """Start compiling in the background, once a process."""

    def work() -> None:
        if threading.main_thread().is_alive():
            import_module("pandas")  # napari would import it on the GUI thread, for the first Labels layer.
            compile_kernels()

    return _compiler.submit(work)
