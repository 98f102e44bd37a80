"""From annotated crops to examples: snapped, at the working scale, and beside the map of the model to build on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from ...annotations.cues import Cue
from ...core.errors import SketchEdgesError, advise
from ...core.image.intensity import ScaledImage
from ...core.progress import Progress, part, track
from ...core.settings.recipe import InteriorSettings, Recipe
from ...core.settings.training import AUTOMATIC, TrainSettings
from ...core.threads import in_threads
from ..detection.prediction import load_networks
from ..examples import Example
from ..familiarity import familiar_looks
from ..model import Base, Model, ModelInput
from ..model_file import load_model
from ..sizes import measure_sizes
from .bases import FEW_OBSERVATIONS, Candidate, Judge, bundled_for, choose_base
from .crops import Crop, images_of
from .folds import dealt_by_strokes, for_forest
from .recipes import boundary_pixels, choose_interior
from .selection import to_judge_on, within_memory_budget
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
    named = None if base is None or base == AUTOMATIC else _load_base(base)
    if named and recipe and not recipe.calibrate:
        raise SketchEdgesError(
            "A base needs a recipe with calibrate, which gives the new trees their share of the map, but this one has "
            "it off. Turn it on, or build on no base."
        )
    if named:
        load_networks(named, progress)
    interior = recipe.interior if recipe else choose_interior(settings.quality, crops[0].kind, crops)
    images = images_of(crops)
    widened = to_judge_on(crops) if not recipe or recipe.calibrate else {}
    is_rough = settings.snap and crops[0].kind != "regions" and all(len(crop.truth.boundaries) == 1 for crop in crops)
    chosen, cue, may_blend = None, Cue("model"), False
    if named or not recipe:
        snapped, cue = PaintedCrops.of(list(widened.values()), expected.colour).roughly_snapped()
        judge = Judge(snapped if is_rough else list(widened.values()), cue)
        chosen = _choose(named, judge, settings.quality, interior is not None, images, part(progress, 0, 0.8))
        may_blend = chosen.base.model is named if named else base is not None and judge.draws_lines(chosen)
        widened = to_judge_on(crops, min(chosen.scale, 1))
    scale = chosen.scale if chosen else 1.0
    crops = [widened.get(index, crop) for index, crop in enumerate(crops)]
    kept = range(len(crops)) if recipe else within_memory_budget(crops, expected.count, settings, scale)
    crops, is_judged = [crops[index] for index in kept], [index in widened for index in kept]
    strokes: list[Stroke] = []
    if is_rough:
        crops, strokes = _snapped(crops, expected.colour, chosen, part(progress, 0.8, 1))
    judged = list(compress(crops, is_judged))
    are_corrections = bool(chosen and may_blend and judged and Judge(judged, cue).is_corrected(chosen))

    def read(index: int) -> tuple[Crop, Example]:
        crop = crops[index].at_scale(chosen.scale_of(crops[index].image)) if chosen else crops[index]
        example = crop.read(expected.colour, sparse=interior is not None and interior.separate)
        base_map = chosen.map_on_grid(crops[index], crop) if chosen and is_judged[index] else None
        return crop, replace(example, base=base_map)

    pairs = list(in_threads(read, range(len(crops))))
    is_usable = [example.known.any() for _, example in pairs]
    examples = [example for _, example in compress(pairs, is_usable)]
    _check(examples)
    return Prepared(
        examples=dealt_by_strokes(examples) if widened else examples,
        crops=[crop for crop, _ in compress(pairs, is_usable)],
        judged=np.flatnonzero(list(compress(is_judged, is_usable))).tolist(),
        strokes=strokes,
        interior=interior,
        base=replace(chosen.base, familiar=familiar_looks(chosen.base.model, images)) if chosen else None,
        may_blend=may_blend,
        are_corrections=are_corrections,
        scale=scale,
    )


def _load_base(base: Model | str | Path) -> Model:
    try:
        return load_model(base)
    except SketchEdgesError as error:
        raise SketchEdgesError(f'{error} A base may also be "{AUTOMATIC}", or none.') from error


def _choose(
    named: Model | None, judge: Judge, quality: str, has_background: bool, images: list[ScaledImage], progress: Progress
) -> Candidate:
    """The model that was named or, if there is none or it sees nothing of what was painted, the best bundled one."""
    if named:
        chosen = choose_base({named: 0.0}, judge, measure_sizes(images), part(progress, 0, 0.5))
        if judge.observations < FEW_OBSERVATIONS or judge.merit(chosen) > 0:
            return chosen
        advise(f'"{named.title}" finds the annotated boundaries no better than chance, so it was not built on.')
        progress = part(progress, 0.5, 1)
    return choose_base(bundled_for(quality, judge, has_background), judge, measure_sizes(images), progress)


def _snapped(
    crops: Sequence[Crop], is_colour: bool, chosen: Candidate | None, progress: Progress
) -> tuple[list[Crop], list[Stroke]]:
    """Snap to the image, and to the map of the model that was judged best."""
    painted = PaintedCrops.of(crops, is_colour)
    if chosen is None:
        return painted.snapped()
    found = in_threads(lambda index: chosen.maps(crops[index])[0], painted.painted)
    maps = track(found, len(painted.painted), progress, "Snapping")
    return painted.snapped(dict(zip(painted.painted, maps, strict=True)), chosen.scale)


def _check(examples: Sequence[Example]) -> None:
    if not any(np.ptp(example.pixels, axis=(1, 2)).any() for example in for_forest(examples)):
        raise SketchEdgesError("The image is blank or missing wherever it is annotated. Check the layer and channels.")
    if not boundary_pixels(examples):
        raise SketchEdgesError(
            "The annotated boundaries all lie where the image is masked or missing (NaN). Annotate elsewhere."
        )
