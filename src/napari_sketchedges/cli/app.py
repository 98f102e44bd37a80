"""The subcommands, and how they end."""

import atexit
import gc
import warnings
from collections.abc import Sequence
from pathlib import Path

from cyclopts import App, CycloptsError, Parameter

from ..core.errors import SketchEdgesError
from ..core.progress import Cancelled
from ..core.settings.detection import BUNDLED_MODELS, DEFAULT_MODEL
from .detect import detect
from .evaluate import evaluate
from .terminal import say
from .train import train

FAILED, MISUSED, INTERRUPTED = 1, 2, 130


def _version() -> str:
    from importlib.metadata import version

    return version("napari-sketchedges")


app = App(
    name="sketchedges",
    help="Find boundaries in images, and learn new ones from painted strokes.",
    help_format="plaintext",
    version=_version,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for command in (detect, train, evaluate):
    app.command(command)


@app.command
def view(*images: Path) -> None:
    """Open napari with the Detect dock.

    Parameters
    ----------
    images
        Files to open. Without any, a sample image is shown.
    """
    if missing := [path for path in images if not path.exists()]:
        raise SketchEdgesError(f'There is no image called "{missing[0]}".')
    from ..widgets import launch

    launch.view(list(images))


@app.command
def models(*names: str) -> None:
    """Describe the bundled models, or model files.

    Parameters
    ----------
    names
        Names or files to describe in full. Without any, the bundled models are listed.
    """
    import json

    from ..edges.model_file import describe_model

    for name in names:
        print(json.dumps(describe_model(name), indent=2, ensure_ascii=False))
    for name in () if names else BUNDLED_MODELS:
        header = describe_model(name)
        print(f"{name}{' (the default)' * (name == DEFAULT_MODEL)}: {header['title']}\n    {header['description']}")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit code. What the user can mend is one sentence, with no traceback."""
    if arguments is None:  # The process is ours.
        # Numba makes so many lasting objects that sifting them takes a sixth of a short run, at the start and the end.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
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
    except (Cancelled, KeyboardInterrupt):
        say("Stopped. Finished files are kept, and no other was written.")
        return INTERRUPTED
    return FAILED
