"""Running a command line, and how it ends. Ctrl-C is heeded before anything slow is imported."""

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence

FAILED, MISUSED, INTERRUPTED = 1, 2, 130
STOPPED = "Stopped. Finished files are kept, and no other was written."


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line. What the user can mend is one sentence, with no traceback.

    Parameters
    ----------
    arguments : sequence of str, optional
        The words after `sketchedges`. By default they are those of this process.

    Returns
    -------
    int
        The exit code: 0, or 1 if anything failed, 2 if the words cannot be parsed, and 130 after Ctrl-C.

    Examples
    --------
    >>> main(["models"])
    accurate (the default): ...
    0
    """
    if arguments is None:
        _set_up_process()
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        print(STOPPED, file=sys.stderr)
        return INTERRUPTED


def _set_up_process() -> None:
    signal.signal(signal.SIGINT, _stop_at_once)
    # Numba makes so many lasting objects that sifting them takes a sixth of a short run, at the start and the end.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # A file's name may be any bytes.


def _stop_at_once(*details: object) -> None:
    """Outside `terminal.running` nothing is written. An exception amid an import may be lost, or become another."""
    os.write(2, f"{STOPPED}\n".encode())
    os._exit(INTERRUPTED)


def _run(arguments: Sequence[str] | None) -> int:
    from cyclopts import CycloptsError

    from ..core.errors import SketchEdgesError
    from ..core.progress import Cancelled
    from .commands import app
    from .terminal import say

    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *details, **more: say(f"Note: {message}")
            return app(arguments, exit_on_error=False, print_error=False) or 0
    except CycloptsError as error:
        say(f"Error: {error} See --help.")
        return MISUSED
    except (SketchEdgesError, OSError) as error:
        say(f"Error: {error}")
    except MemoryError:
        say("Error: The memory ran out. Use fewer or smaller images.")
    except Cancelled:
        say(STOPPED)
        return INTERRUPTED
    return FAILED
