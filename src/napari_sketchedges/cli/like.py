"""`detect --like`: a saved analysis gives whatever the command line leaves out."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from cyclopts import App, ArgumentCollection

from ..core.errors import SketchEdgesError
from .flags import fill_in_flags


def flags_from_analysis(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """Take the settings of every step from the analysis, as from a configuration file."""
    given = {argument.name: argument.tokens[-1].value for argument in arguments if argument.tokens}
    if "--like" not in given:
        return
    from ..analysis.file import read_choices

    settings = read_choices(Path(given["--like"])).settings
    groups = settings.detect, settings.group, settings.contour_filter, settings.region
    options = {name: value for group in groups for name, value in asdict(group).items()}
    if "--diameter" in given:
        del options["scale"]  # It would overrule the diameter.
    fill_in_flags(options, app, commands, arguments)


def choices_of(path: Path, *, model: bool, spacing: bool, mask: bool) -> dict[str, Any]:
    """The keywords of `run_batch` that no flag can spell: the channels, and the other three if they are asked for."""
    from ..analysis.file import read_choices

    inputs = read_choices(path)
    choices: dict[str, Any] = {"channels": inputs.image.chosen_channels}
    if model:
        if inputs.model is None:
            raise SketchEdgesError(f'"{path.name}" is the analysis of an edge map, and has no model. Set --model.')
        choices |= {"model": inputs.model, "threshold": inputs.settings.threshold}
    if spacing:
        calibration = inputs.calibration
        sizes = calibration.geometry.sizes
        if "X" not in sizes:
            raise SketchEdgesError(f'"{path.name}" has no pixel size. Drop --like-spacing, or set --spacing.')
        steps = calibration.spacing(volume=not sizes.keys().isdisjoint("ZQ"))
        choices |= {"spacing": steps, "unit": calibration.geometry.unit}
    if mask:
        if inputs.mask is None:
            raise SketchEdgesError(f'"{path.name}" has no mask. Drop --like-mask, or set --mask.')
        choices["mask"] = inputs.mask
    return choices
