"""Learning a model's merge, from maps of the training images as good as those of new images and no better."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from math import sqrt

import numpy as np

from ...core.arrays import FloatImage, Mask
from ...core.progress import Progress, part, track
from ...core.threads import in_threads
from ...regions.learned.cues import find_cues
from ..detection.blending import mix
from ..detection.cues import merging_detector
from ..edgels.training import useful_channels
from ..examples import Example, second_fold, turn
from ..merge.targets import LabelledWalls, label_walls
from ..merge.training import fit_classifier, held_out_mistakes, refine_classifier
from ..model import Model
from .bases import base_detector
from .crops import Crop
from .folds import held_out_map

_AREA = 2_200_000
"""Pixels of map, over all orientations, whose walls are learnt from. This bounds the time that it takes."""
_MAX_ORIENTATIONS = 4
_LEAST_WALLS = 60
"""Real ones, and false ones. With fewer, there is no telling whether a classifier helps."""
_MARGIN = 0.15
"""The share by which two counts of mistakes may differ and still tie."""
_DEVIATIONS = 2.0


def with_learned_merge(
    model: Model,
    halves: Sequence[Model],
    examples: Sequence[Example],
    crops: Sequence[Crop],
    seed: int,
    progress: Progress,
) -> Model:
    """Learn a merge, or adjust that of the base, if that helps on held-out walls.

    `halves[i]` has not seen fold `i`, and `examples[i]` was read from `crops[i]`.
    """
    folds = second_fold(examples)
    inherited = model.merge_in_use
    channels = inherited.channels if inherited else useful_channels(model.forest, model.input.count, model.recipe)
    areas = np.array([example.known.size for example in examples])
    usable = [index for index, example in enumerate(examples) if example.base is not None or not model.base]
    order = np.random.default_rng(seed).permutation(usable)
    chosen = np.sort(order[np.cumsum(areas[order]) - areas[order] < _AREA]).tolist()
    orientations = int(np.clip(_AREA // areas[chosen].sum(), 1, _MAX_ORIENTATIONS))

    def walls_of(task: tuple[int, int]) -> LabelledWalls:
        index, orientation = task
        example, shape = examples[index].turned(orientation), examples[index].known.shape
        places = np.broadcast_to(index + np.linspace(0, 1, shape[0])[:, None], shape)
        places, fold = (turn(values, orientation) for values in (places, folds[index]))
        boundaries = example.boundaries[(index + orientation) % len(example.boundaries)]
        cues = find_cues(turn(_as_merge_reads(model, crops[index], examples[index]), orientation)[channels])
        return label_walls(
            _finished_map(model, halves, example, fold), cues, boundaries, example.known, places, inherited
        )

    def collect(turns: range, progress: Progress) -> list[LabelledWalls]:
        tasks = list(product(chosen, turns))
        return list(track(in_threads(walls_of, tasks), len(tasks), progress, "Finding walls"))

    # One orientation decides, so that little time is lost where a classifier does not help.
    walls = LabelledWalls.join(collect(range(1), part(progress, 0, 0.15)))
    if np.bincount(walls.is_real, minlength=2).min() < _LEAST_WALLS:
        return model
    before, after = held_out_mistakes(walls, inherited, seed, part(progress, 0.15, 0.3))
    if not is_worth_keeping(before, after, is_adjusted=bool(inherited)):
        return model
    walls = LabelledWalls.join([walls, *collect(range(1, orientations), part(progress, 0.3, 0.75))])
    if inherited:
        return with_refined_merge(model, walls, seed)
    return replace(model, merge=fit_classifier(walls, channels, seed, part(progress, 0.75, 1)))


def is_worth_keeping(before: int, after: int, *, is_adjusted: bool) -> bool:
    """Judge a classifier by the held-out mistakes without it and with it.

    Against the plain merge a tie is enough, since a classifier that ties on walls still finds more whole regions. One
    that replaces another must beat it by more than chance, which a few strokes' walls seldom show.
    """
    if not is_adjusted:
        return after < (1 + _MARGIN) * before
    return before - after > max(_MARGIN * before, _DEVIATIONS * sqrt(before + after))


def with_refined_merge(model: Model, walls: LabelledWalls, seed: int) -> Model:
    """Adjust the learned merge that a model uses, which may be that of its base, to some more walls."""
    if model.merge:
        return replace(model, merge=refine_classifier(model.merge, walls, seed))
    assert model.base is not None
    return replace(model, base=replace(model.base, model=with_refined_merge(model.base.model, walls, seed)))


def _finished_map(model: Model, halves: Sequence[Model], example: Example, fold: Mask) -> FloatImage:
    """The map that the model would give, had it not seen the example."""
    if model.base is None or example.base is None:
        probability = held_out_map(halves, np.ascontiguousarray(example.pixels), fold)
    elif model.base.weight == 1:
        probability = np.ascontiguousarray(example.base)
    else:
        own = held_out_map(halves, np.ascontiguousarray(example.pixels), fold)
        probability = mix(example.base, own, 1 - model.base.weight)
    return model.curve.apply(probability) if model.curve else probability


def _as_merge_reads(model: Model, crop: Crop, example: Example) -> FloatImage:
    """The pixels of an example, as they are seen by the model whose merge is learnt: itself, or a base that has one."""
    if not (model.base and model.merge_in_use):
        return example.pixels
    return merging_detector(base_detector(model.base, crop.image, crop.scale)).grid.view(crop.window).pixels
