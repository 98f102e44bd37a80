"""Learning a model's merge, from maps of the training images as good as those of new images and no better."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from ...core.arrays import Array, FloatImage
from ...core.progress import Progress, part, track
from ...core.threads import in_threads
from ...core.tiling import whole
from ...regions.learned.cues import find_cues
from ..detection.prediction import predict
from ..edgels.training import useful_channels
from ..examples import Example, second_fold, turn
from ..merge.classifier import WallClassifier
from ..merge.targets import LabelledWalls, label_walls
from ..merge.training import fit_classifier, held_out_mistakes
from ..model import Model
from ..tokens.forest import Forest

_AREA = 2_200_000
"""Pixels of map, over all orientations, whose walls are learnt from. This bounds the time that it takes."""
_MAX_ORIENTATIONS = 4
_LEAST_WALLS = 60
"""Real ones, and false ones. With fewer, there is no telling whether a classifier helps."""
_LEAST_GAIN = 0.15
"""The share of the plain merge's mistakes that a classifier must avoid on held-out walls, to be kept."""


def learn_merge(
    model: Model, examples: Sequence[Example], forests: Sequence[Forest], seed: int, progress: Progress
) -> WallClassifier | None:
    """Return a classifier if it beats the plain merge. `forests[i]` has not seen half `i` of `split_in_two`."""
    channels, folds = useful_channels(model.forest, model.input.count, model.recipe), second_fold(examples)
    areas = np.array([example.known.size for example in examples])
    order = np.random.default_rng(seed).permutation(len(examples))
    chosen = np.sort(order[np.cumsum(areas[order]) - areas[order] < _AREA]).tolist()
    orientations = int(np.clip(_AREA // areas[chosen].sum(), 1, _MAX_ORIENTATIONS))

    def walls_of(task: tuple[int, int]) -> LabelledWalls:
        index, orientation = task
        example, shape = examples[index].turned(orientation), examples[index].known.shape
        places = np.broadcast_to(index + np.linspace(0, 1, shape[0])[:, None], shape)
        places, fold = (turn(values, orientation) for values in (places, folds[index]))
        probability = _held_out_map(model, forests, np.ascontiguousarray(example.pixels), fold)
        boundaries = example.boundaries[(index + orientation) % len(example.boundaries)]
        return label_walls(probability, find_cues(example.pixels[channels]), boundaries, example.known, places)

    def collect(turns: range, progress: Progress) -> list[LabelledWalls]:
        tasks = list(product(chosen, turns))
        return list(track(in_threads(walls_of, tasks), len(tasks), progress, "Finding walls"))

    # One orientation decides, so that little time is lost where a classifier does not help.
    walls = LabelledWalls.join(collect(range(1), part(progress, 0, 0.15)))
    if np.bincount(walls.is_real, minlength=2).min() < _LEAST_WALLS:
        return None
    plain, learned = held_out_mistakes(walls, seed, part(progress, 0.15, 0.3))
    if learned >= (1 - _LEAST_GAIN) * plain:
        return None
    walls = LabelledWalls.join([walls, *collect(range(1, orientations), part(progress, 0.3, 0.75))])
    return fit_classifier(walls, channels, seed, part(progress, 0.75, 1))


def _held_out_map(model: Model, forests: Sequence[Forest], pixels: FloatImage, fold: Array) -> FloatImage:
    """Each pixel's probability by the forest that did not learn from it."""
    probability = np.empty(fold.shape, np.float32)
    for forest, half in zip(forests, (~fold, fold), strict=True):
        if half.any():
            np.copyto(
                probability,
                predict(replace(model, forest=forest, interior=None), pixels, whole(fold.shape))[0],
                where=half,
            )
    return probability
