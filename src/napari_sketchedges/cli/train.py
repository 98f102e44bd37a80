"""`sketchedges train`."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, ArgumentCollection, Parameter

from ..core.errors import SketchEdgesError, advise
from ..core.progress import Progress, part, track
from ..core.settings.recipe import Recipe
from ..core.settings.training import AUTOMATIC, Kind, TrainSettings
from .flags import ChannelAxis, Channels, fill_in_flags, flags_of, require_new
from .terminal import running

if TYPE_CHECKING:
    from ..analysis.training import TrainingSet


def train(
    *inputs: Annotated[Path, Parameter(required=True)],
    output: Annotated[Path, Parameter(alias="-o")],
    kind: Kind | None = None,
    base: str | None = None,
    recipe: Path | None = None,
    title: str | None = None,
    axes: str | None = None,
    channel_axis: ChannelAxis = None,
    channels: Channels = None,
    overwrite: bool = False,
    settings: Annotated[TrainSettings, flags_of(TrainSettings), Parameter(negative=None)] = TrainSettings(),
) -> None:
    """Train a model from annotated images, or from the strokes in saved analyses.

    Parameters
    ----------
    inputs
        Analysis files, or folders of them. Or a folder that the Train widget saved, or one that holds images/ beside
        strokes/ or truth/. Or a folder of images and then a folder of annotations, named like them.
    output
        The model file to write, such as mine.sketchedges.
    kind
        What the annotations are. By default, what they were saved as, or what their values suggest.
    base
        The model to build on: a bundled model's name, a model file, "none", or "auto" for the bundled model that helps.
        By default "auto", or what the analyses were set to.
    recipe
        A JSON file of the model's sizes and switches, in place of those chosen from the amount of annotation.
    title
        The model's name in menus. By default, that of its file.
    axes
        A letter for each axis, such as ZCYX, where the files name none or wrong ones.
    overwrite
        Replace the model file if it exists.
    """
    from ..edges.model_file import SUFFIX, save_model
    from ..edges.summary import summary
    from ..io.datasets import read_dataset

    path = output if output.suffix or output.is_dir() else output.with_suffix(SUFFIX)
    require_new(overwrite, path)
    chosen = _read_recipe(recipe) if recipe else None
    built_on = None if base == "none" else base or AUTOMATIC
    with running() as progress:
        reading, fitting = part(progress, 0, 0.05), part(progress, 0.05, 1)
        if all(map(_holds_analyses, inputs)):
            if axes or channel_axis is not None:
                raise SketchEdgesError("An analysis knows its image's axes, so drop --axes and --channel-axis.")
            painted = _read_analyses(inputs, kind, channels, settings, reading)
            model = replace(painted, base=built_on if base else painted.base).fit(fitting, chosen).model
            kind_learnt, complete = painted.kind, painted.settings.complete
            count = len({id(analysis) for analysis, _ in painted.pairs})
        else:
            if len(inputs) > 2 or any(_holds_analyses(each) and not each.is_dir() for each in inputs):
                other = next(each for each in inputs if not _holds_analyses(each))
                raise SketchEdgesError(
                    f'Training takes analyses alone, or at most two folders, but "{other}" is among {len(inputs)} '
                    "inputs and holds no analysis."
                )
            dataset = read_dataset(*inputs, kind=kind, axes=axes or "", channel_axis=channel_axis, progress=reading)
            kind_learnt, complete, count = dataset.kind, settings.complete or dataset.complete, len(dataset.names)
            from ..edges.training import pipeline as training  # Slow to import, so mistakes are reported first.

            model = training.train(
                replace(dataset, channels=channels or dataset.channels).planes(),
                list(dataset.annotations),
                dataset.kind,
                base=built_on,
                settings=replace(settings, complete=complete),
                recipe=chosen,
                progress=fitting,
            )
        save_model(replace(model, title=title or path.stem), path)
    print(f"Trained on the {'complete ' * complete}{kind_learnt} of {count} image{'s' * (count != 1)}.", end=" ")
    print(*filter(None, [summary(model), f'The model is "{path}".']))


def flags_from_analyses(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """Where no flag says otherwise, train as the analyses were set to, in whatever they agree on."""
    inputs = [Path(token.value) for argument in arguments if argument.is_var_positional() for token in argument.tokens]
    if not inputs or not all(map(_holds_analyses, inputs)):
        return
    from ..analysis.file import find_analyses, read_choices

    saved = [asdict(each.training) for each in map(read_choices, find_analyses(inputs)) if each.strokes]
    agreed = (
        {name: value for name, value in saved[0].items() if all(one[name] == value for one in saved)} if saved else {}
    )
    fill_in_flags(agreed, app, commands, arguments)


def _holds_analyses(path: Path) -> bool:
    """A folder that is laid out as a data set stays one, even if an analysis was saved into it."""
    from ..analysis.archive import is_analysis_file
    from ..analysis.file import SUFFIX

    if path.is_dir():
        return any(path.glob(f"[!.]*{SUFFIX}")) and not (path / "images").is_dir()
    return path.suffix == SUFFIX or is_analysis_file(path)


def _read_analyses(
    inputs: Sequence[Path], kind: str | None, channels: list[int] | None, settings: TrainSettings, progress: Progress
) -> "TrainingSet":
    from ..analysis.file import find_analyses, open_analysis, read_choices
    from ..analysis.training import TrainingSet

    paths, painted, blank = find_analyses(inputs), [], []
    for path in track(paths, len(paths), progress, "Reading"):
        if all(strokes.is_blank for strokes in read_choices(path).strokes):
            blank.append(path)
            continue
        saved = open_analysis(path).results.inputs
        strokes = tuple(replace(each, kind=kind or each.kind) for each in saved.strokes if not each.is_blank)
        painted.append(replace(saved, image=saved.image.choose(channels), strokes=strokes))
    if not painted:
        raise SketchEdgesError(
            f'Training needs strokes, but "{blank[0]}" has none{", nor has any other" * (len(blank) > 1)}. '
            "Paint some in napari, and save the analysis again."
        )
    if blank:
        advise(f'Left out {len(blank)} of the {len(paths)} analyses, such as "{blank[0].name}": no strokes.')
    # A model of one's own is read anew from each file, so the files agree on it if they agree on its title.
    is_agreed = len({getattr(each.base, "title", each.base) for each in painted}) == 1
    return TrainingSet.of(painted, settings, painted[0].base if is_agreed else AUTOMATIC)


def _read_recipe(path: Path) -> Recipe:
    try:
        values = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise SketchEdgesError(f'Could not read the recipe "{path}" as JSON: {error}.') from error
    return Recipe.from_dict(values)
