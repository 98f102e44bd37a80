"""From annotated crops to examples: snapped, at the working scale, and beside the map of the model to build on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...annotations.cues import Cue
from ...core.errors import SketchEdgesError
from ...core.progress import Progress, part, track
from ...core.settings.recipe import InteriorSettings, Recipe
from ...core.settings.training import AUTOMATIC, TrainSettings
from ...core.threads import in_threads
from ..examples import Example
from ..familiarity import familiar_looks
from ..model import Base, Model, ModelInput
from ..model_file import load_model
from ..sizes import measure_sizes
from .bases import bundled_for, choose_base
from .crops import Crop, to_judge_on, within_memory_budget
from .folds import dealt_by_strokes, for_forest
from .recipes import boundary_pixels, choose_interior
from .strokes import PaintedCrops, Stroke


@dataclass(frozen=True)
class Prepared:
    """All that is learnt from."""

    examples: list[Example]
    crops: list[Crop]
    """The one that each example was read from."""
    judged: list[int]
    """The examples on which maps are judged."""
    strokes: list[Stroke]
    interior: InteriorSettings | None
    base: Base | None
    """The model that was judged best, whose map the judged examples hold."""
    may_blend: bool
    """The new model may be built on it."""
    are_corrections: bool
    """The strokes lie where that model is wrong, and it is right elsewhere."""
    scale: float


def prepare(
    crops: Sequence[Crop],
    expected: ModelInput,
    base: Model | str | Path | None,
    settings: TrainSettings,
    recipe: Recipe | None,
    progress: Progress,
) -> Prepared:
    """Snap the strokes, and choose a base and a scale. With a recipe, only a base that is named is judged."""
    named = None if base is None or base == AUTOMATIC else load_model(base)
    interior = recipe.interior if recipe else choose_interior(settings.quality, crops[0].kind, crops)
    is_judging = named is not None or recipe is None
    widened = to_judge_on(crops) if is_judging or (recipe and recipe.calibrate) else {}
    crops = [widened.get(index, crop) for index, crop in enumerate(crops)]
    chosen, are_corrections = None, False
    images = list({crop.image_index: crop.image for crop in crops}.values())
    is_drawn = settings.snap and crops[0].kind != "regions" and all(len(crop.truth.boundaries) == 1 for crop in crops)
    if is_judging:
        judged, cue = list(widened.values()), Cue("model")
        if is_drawn:  # To the image alone, which favours no model.
            judged, _, cue = PaintedCrops.of(judged, expected.colour).snapped()
        else:
            cue = PaintedCrops.of(judged, expected.colour).snapped()[2]
        models = {named: 0.0} if named else bundled_for(settings.quality, judged, cue, interior is not None)
        chosen, are_corrections = choose_base(models, judged, cue, measure_sizes(images), part(progress, 0, 0.8))
    scale = chosen.scale if chosen else 1.0
    indices = range(len(crops)) if recipe else within_memory_budget(crops, expected.count, settings, scale)
    is_judged, crops = [index in widened for index in indices], [crops[index] for index in indices]

    strokes: list[Stroke] = []
    if is_drawn:
        painted = PaintedCrops.of(crops, expected.colour)
        maps = None
        if chosen:
            found = in_threads(lambda index: chosen.maps(crops[index])[0], painted.painted)
            maps = dict(zip(painted.painted, track(found, len(crops), part(progress, 0.8, 1), "Snapping"), strict=True))
        crops, strokes, _ = painted.snapped(maps, scale)

    def read(index: int) -> tuple[Crop, Example]:
        crop = crops[index].at_scale(chosen.scale_of(crops[index].image)) if chosen else crops[index]
        example = crop.read(expected.colour, sparse=interior is not None and interior.separate)
        if chosen and is_judged[index]:
            example = replace(example, base=chosen.map_on_grid(crops[index], crop))
        return crop, example

    kept = [
        (*pair, flag)
        for pair, flag in zip(in_threads(read, range(len(crops))), is_judged, strict=True)
        if pair[1].known.any()
    ]
    examples = [example for _, example, _ in kept]
    _check(examples)
    return Prepared(
        dealt_by_strokes(examples) if widened else examples,
        [crop for crop, _, _ in kept],
        [index for index, (_, _, flag) in enumerate(kept) if flag],
        strokes,
        interior,
        replace(chosen.base, familiar=familiar_looks(chosen.base.model, images)) if chosen else None,
        chosen is not None and base is not None and _draws_lines(chosen.base, examples),
        are_corrections and base is not None,
        scale,
    )


def _draws_lines(base: Base, examples: Sequence[Example]) -> bool:
    """A base that draws less than was painted is no help, however few the strokes are."""
    judged = [example for example in examples if example.base is not None]
    return sum(
        int(np.count_nonzero(one.base > base.model.threshold)) for one in judged if one.base is not None
    ) >= boundary_pixels(judged)


def _check(examples: Sequence[Example]) -> None:
    if not any(np.ptp(example.pixels, axis=(1, 2)).any() for example in for_forest(examples)):
        raise SketchEdgesError("The image is blank or missing wherever it is annotated. Check the layer and channels.")
    if not boundary_pixels(examples):
        raise SketchEdgesError(
            "The annotated boundaries all lie where the image is masked or missing (NaN). Annotate elsewhere."
        )
