"""The subcommands."""

from pathlib import Path

from cyclopts import App, Parameter

from ..core.errors import SketchEdgesError
from ..core.settings.detection import BUNDLED_MODELS, DEFAULT_MODEL
from ..core.version import installed_version
from .detect import detect
from .evaluate import evaluate
from .export import export
from .like import flags_from_analysis
from .measure import measure
from .terminal import running
from .train import flags_from_analyses, train

app = App(
    name="sketchedges",
    help="Find boundaries in images, and learn new ones from painted strokes.",
    help_format="plaintext",
    version=installed_version,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.command(detect, config=flags_from_analysis)
app.command(measure)
app.command(export)
app.command(train, config=flags_from_analyses)
app.command(evaluate)


@app.command
def view(*files: Path) -> None:
    """Open napari with the plugin's dock.

    Parameters
    ----------
    files
        Images, analyses, models or annotation folders to open. Without any, a sample image is shown.
    """
    if missing := [path for path in files if not path.exists()]:
        raise SketchEdgesError(f'There is no file or folder called "{missing[0]}".')
    try:
        from ..widgets import launch
    except ImportError as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise SketchEdgesError(
            f'The window needs napari and Qt ({reason}), so run: pip install "napari-sketchedges[all]"'
        ) from error

    launch.view(list(files))


@app.command
def weights(*, folder: Path | None = None) -> None:
    """Download the pretrained network of the deep model (88 MB) ahead of its first use, and print where it is.

    Parameters
    ----------
    folder
        Download nothing, and copy model.safetensors of facebook/dinov2-small from this folder.
    """
    from ..edges.pretrained.weights import fetch_weights

    with running() as progress:
        print(fetch_weights(folder, progress=progress))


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
