"""Progress, messages and Ctrl-C. All of it goes to standard error, which leaves standard output to the results."""

import logging
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.progress import Cancelled, Progress

if TYPE_CHECKING:
    from ..batch import BatchReport

SECONDS_BETWEEN_LINES = 10.0


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def show_report(report: "BatchReport", folder: Path) -> int:
    """Print each failure and then the summary, and return the exit code."""
    for path, reason in report.failed.items():
        say(f"Error: {reason}" if f'"{path.absolute()}"' in reason else f"Error: {path}: {reason}")
    where = f' The results are in "{folder}". Open report.html there to check them.'
    print(report.summary + (where if report.done or report.skipped else ""))
    return 1 if report.failed else 0


@contextmanager
def running() -> Iterator[Progress]:
    """Yield a job's progress callback. It shows the progress, and stops the job at a clean point after Ctrl-C."""
    display = _bar() if sys.stderr.isatty() else _lines()
    with _stop_requests() as stop, _quiet_libraries(), _compile_notice(), display as show:

        def report(share: float, step: str) -> None:
            if stop.is_set():
                raise Cancelled
            show(share, step)

        yield report


@contextmanager
def _bar() -> Iterator[Progress]:
    from rich import progress as bars
    from rich.console import Console
    from rich.table import Column

    text = bars.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=48))
    columns = (bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeRemainingColumn(), text)
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=1.0)
        yield lambda share, step: bar.update(task, completed=share, description=step)


@contextmanager
def _lines() -> Iterator[Progress]:
    """A log file gets a line now and then."""
    last = time.monotonic()

    def show(share: float, step: str) -> None:
        nonlocal last
        if time.monotonic() - last >= SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            say(f"{share:4.0%} {step}")

    yield show


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """An exception in the midst of a write would race with the threads that write, so the first signal only asks."""
    stop = threading.Event()

    def request(*details: Any) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    with ExitStack() as restore:
        for number in (signal.SIGINT, signal.SIGTERM):
            restore.callback(signal.signal, number, signal.signal(number, request))
        yield stop


@contextmanager
def _quiet_libraries() -> Iterator[None]:
    """They log tracebacks about a damaged file or a lost connection, of which we have a sentence of our own."""
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


@contextmanager
def _compile_notice() -> Iterator[None]:
    from numba.core import event

    class Notice(event.Listener):
        is_shown = False

        def on_start(self, compiling: event.Event) -> None:
            if not self.is_shown:
                self.is_shown = True
                say("Compiling for this machine. This happens only the first time, and takes some seconds.")

        def on_end(self, compiling: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield
