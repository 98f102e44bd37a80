"""`sketchedges train`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..core.errors import SketchEdgesError
from ..core.progress import part
from ..core.settings.recipe import Recipe
from ..core.settings.training import Kind, TrainSettings
from .flags import ChannelAxis, Channels, flags_of, require_new
from .terminal import running


def train(
    images: Path,
    annotations: Path | None = None,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    kind: Kind | None = None,
    recipe: Path | None = None,
    title: str | None = None,
    axes: str | None = None,
    channel_axis: ChannelAxis = None,
    channels: Channels = None,
    overwrite: bool = False,
    settings: Annotated[TrainSettings, flags_of(TrainSettings)] = TrainSettings(),
) -> None:
    """Train a model from annotated images.

    Parameters
    ----------
    images
        A folder that the Train widget saved, one that holds images/ beside strokes/ or truth/, or a folder of images.
    annotations
        The folder of annotations, named like their images, where it lies elsewhere.
    output
        The model file to write, such as mine.sketchedges.
    kind
        What the annotations are. By default, what they were saved as, or what their values suggest.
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
    from ..io.datasets import read_dataset

    path = output if output.suffix or output.is_dir() else output.with_suffix(SUFFIX)
    require_new(overwrite, path)
    chosen = _read_recipe(recipe) if recipe else None
    with running() as progress:
        dataset = read_dataset(
            images, annotations, kind=kind, axes=axes or "", channel_axis=channel_axis, progress=part(progress, 0, 0.05)
        )
        dataset = replace(
            dataset, channels=channels or dataset.channels, complete=settings.complete or dataset.complete
        )
        from ..edges.training import pipeline as training  # Slow to import, so mistakes are reported first.

        model = training.train(
            dataset.planes(),
            list(dataset.annotations),
            dataset.kind,
            settings=replace(settings, complete=dataset.complete),
            recipe=chosen,
            progress=part(progress, 0.05, 1),
        )
        save_model(replace(model, title=title or path.stem), path)
    count = len(dataset.names)
    print(
        f"Trained on the {'complete ' * dataset.complete}{dataset.kind} of {count} image{'s' * (count != 1)}.", end=" "
    )
    print(f'The model is "{path}".')


def _read_recipe(path: Path) -> Recipe:
    try:
        values = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise SketchEdgesError(f'Could not read the recipe "{path}" as JSON: {error}.') from error
    return Recipe.from_dict(values)
