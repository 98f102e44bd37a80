"""The one job runner: work off the GUI thread, with progress and Cancel, and with stale results dropped."""

import logging
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from napari.layers import Image, Layer
from qtpy.QtCore import QTimer

from ...core.errors import SketchEdgesError, SketchEdgesWarning
from ...core.progress import Cancelled, Progress
from .status import Status

Work = Callable[[Progress], Any]

POLL_MS = 10


class Job(threading.Thread):
    """Work on a thread of its own. It touches no Qt object: the GUI thread reads its state."""

    def __init__(self, work: Work, step: str = "", after: "Job | None" = None) -> None:
        super().__init__(name="sketchedges-job")
        self.state = (0.0, step)
        self.cancelled = False
        self.result: Any = None
        self.error: Exception | None = None
        self.advice: list[str] = []
        self._work, self._after = work, after
        self.start()

    def run(self) -> None:
        try:
            # Waiting for the cancelled job before it means that jobs of one runner can share caches without locks.
            if self._after is not None:
                self._after.join()
            self._report(*self.state)
            self.result = self._work(self._report)
        except Cancelled:
            self.cancelled = True
        except Exception as error:
            self.error = error
        finally:
            del self._work, self._after

    def _report(self, share: float, step: str) -> None:
        if self.cancelled or not threading.main_thread().is_alive():
            raise Cancelled
        self.state = (share, step or self.state[1])


class JobRunner:
    """Runs one job at a time and shows it in a `Status`. A new job replaces the one before it."""

    def __init__(self, status: Status) -> None:
        self._status = status
        self._job: Job | None = None
        self._done: Callable[[Any], str | None] | None = None
        self._inputs: Sequence[Layer] = ()
        self._shown = False
        self._timer = QTimer(status.native)
        self._timer.setInterval(POLL_MS)
        self._timer.timeout.connect(self._poll)
        status.cancel.changed.connect(self._on_cancel_pressed)
        status.native.destroyed.connect(self._abandon)

    @property
    def busy(self) -> bool:
        return self._done is not None

    def start(self, step: str, work: Work, done: Callable[[Any], str | None], inputs: Sequence[Layer] = ()) -> None:
        """Run `work(progress)` in the background, then `done(result)` here, which returns what to tell the user.

        The result is dropped if one of the `inputs` is deleted, or given new pixels, meanwhile.
        With no `step`, no progress is shown.
        """
        self.cancel()
        _route_advice_to_jobs()
        self._job, self._done, self._inputs = Job(work, step, after=self._job), done, inputs
        self._shown = bool(step)
        for layer in inputs:
            if isinstance(layer, Image):
                layer.events.data.connect(self._on_new_pixels)
        self._timer.start()

    def cancel(self, reason: str = "") -> None:
        """Stop the running job, if there is one, and drop its result."""
        if self._job is not None and self.busy:
            self._job.cancelled = True
            self._finish()
            if reason:
                self._status.say(reason)

    def forget(self, layer: Layer) -> None:
        """Stop a job that reads a layer which has gone."""
        if layer in self._inputs:
            self.cancel(f'Stopped, because layer "{layer.name}" was deleted.')

    def _abandon(self) -> None:
        """The window has closed, and taken the timer and the status line with it."""
        if self._job is not None:
            self._job.cancelled = True
        self._done, self._inputs = None, ()

    def _on_new_pixels(self, event: Any) -> None:
        if event.source in self._inputs:
            self.cancel(f'Stopped, because layer "{event.source.name}" changed. Run it again.')

    def _on_cancel_pressed(self) -> None:
        self.cancel("Cancelled.")

    def _finish(self) -> None:
        self._timer.stop()
        self._done, self._inputs = None, ()
        if self._shown:
            self._status.hide_progress()

    def _poll(self) -> None:
        job, done = self._job, self._done
        if job is None or done is None:
            return
        if job.is_alive():
            if self._shown:
                self._status.show_progress(*job.state)
            return
        self._finish()
        self._job = None
        if job.error is not None:
            self._status.complain(plain_sentence(job.error))
        elif not job.cancelled:
            attempt(self._status, lambda: done(job.result), job.advice)


def attempt(status: Status, action: Callable[[], str | None], advice: Sequence[str] = ()) -> None:
    """Do something on the GUI thread, and show the sentence that it returns or the reason why it failed."""
    try:
        message = action()
    except Exception as error:
        status.complain(plain_sentence(error))
    else:
        if message:
            status.say(" ".join([message, *dict.fromkeys(advice)]))


def plain_sentence(error: Exception) -> str:
    if isinstance(error, SketchEdgesError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Work on the current view or on a drawn rectangle."
    logging.getLogger(__name__).error("Unexpected failure", exc_info=error)
    return f"Unexpected failure ({type(error).__name__}: {error}). The details are in napari's log."


@cache
def warm_up_job(compile_kernels: Callable[[], object]) -> Job:
    """Start compiling in the background, once a process."""
    _route_advice_to_jobs()
    # napari would import pandas, on the GUI thread, for the first Labels layer.
    return Job(lambda progress: (import_module("pandas"), compile_kernels()))


class _AdviceRouter:
    """Hands each `SketchEdgesWarning` to the job that gave it. `warnings.catch_warnings` is not thread-safe."""

    def __init__(self, show_others: Callable[..., None]) -> None:
        self._show_others = show_others

    def __call__(self, message: Warning | str, category: type[Warning], *details: Any, **more: Any) -> None:
        thread = threading.current_thread()
        if isinstance(thread, Job) and issubclass(category, SketchEdgesWarning):
            thread.advice.append(str(message))
        else:
            self._show_others(message, category, *details, **more)


def _route_advice_to_jobs() -> None:
    if not isinstance(warnings.showwarning, _AdviceRouter):
        warnings.simplefilter("always", SketchEdgesWarning)
        warnings.showwarning = _AdviceRouter(warnings.showwarning)
