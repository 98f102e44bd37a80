"""Cross-fitting: each half of the annotation is judged by what learnt from the other half."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import numpy as np
from scipy import ndimage as ndi
from scipy.spatial import KDTree

from ...core.arrays import Array, FloatImage, Mask
from ...core.progress import Progress, part
from ...core.settings.recipe import MIN_SAMPLES, Recipe
from ...core.tiling import whole
from ..detection.prediction import predict
from ..examples import Example, augment, split_in_two
from ..model import Model
from ..tokens.forest import Forest
from ..tokens.training import train_forest
from .crops import FOREST_CONTEXT

_TREES_FOR_MERGE = 6
_LONGEST_SHARE = 0.4
"""If one stroke holds more of the boundary than this, whole strokes cannot be dealt evenly."""
_CELL = 8
"""Pixels go to the fold of the nearest stroke in squares of this side."""


def dealt_by_strokes(examples: Sequence[Example]) -> list[Example]:
    """Put whole strokes in each fold where that can be done, since two parts of one stroke are too much alike."""
    labelled = [ndi.label(one.boundaries.any(axis=0) & one.known, np.ones((3, 3)))[0] for one in examples]
    lengths = [np.bincount(labels[labels > 0])[1:] for labels in labelled]
    every = np.concatenate(lengths)
    if every.max() > _LONGEST_SHARE * every.sum():
        return list(examples)
    folds, totals = np.zeros(len(every), bool), [0, 0]
    for stroke in np.argsort(-every, kind="stable"):
        folds[stroke] = is_second = totals[1] < totals[0]
        totals[int(is_second)] += every[stroke]
    own_folds = np.split(folds, np.cumsum([len(own) for own in lengths]))
    return [
        replace(example, fold=_nearest(labels, own) if len(own) else np.full(labels.shape, index % 2 == 1))
        for index, (example, labels, own) in enumerate(zip(examples, labelled, own_folds, strict=False))
    ]


def fold_forests(examples: Sequence[Example], recipe: Recipe, seed: int, progress: Progress) -> list[Forest]:
    """For each half of the annotation, a forest that learnt from the other.

    A forest is overconfident on what it was trained on, and a booster that saw that would trust it too much.
    """
    smaller = replace(recipe.forest, samples=max(recipe.forest.samples // 2, MIN_SAMPLES))
    if recipe.calibrate:
        smaller = replace(recipe.forest, trees=recipe.forest.trees // 2, shapes=max(recipe.forest.shapes // 2, 1))
    elif not recipe.booster:
        # These serve the merge alone, which reads whole walls and so needs less exact maps.
        smaller = replace(
            smaller, trees=min(smaller.trees, _TREES_FOR_MERGE), orientations=min(smaller.orientations, 2)
        )
    half = replace(recipe, forest=smaller, calibrate=False)
    return [
        train_forest(for_forest(other), half, seed, part(progress, index / 2, (index + 1) / 2))
        for index, other in enumerate(split_in_two(examples)[::-1])
    ]


def paired(
    examples: Sequence[Example], forests: Sequence[Forest], orientations: int, also_grey: bool
) -> list[list[tuple[Example, Forest]]]:
    """Each half of the annotation in several orientations, with the forest that has not seen it."""
    halves = zip(split_in_two(examples), forests, strict=True)
    return [[(example, forest) for example in augment(half, orientations, also_grey)] for half, forest in halves]


def held_out_map(models: Sequence[Model], pixels: FloatImage, fold: Mask) -> FloatImage:
    """Each pixel's probability by the one of two models that did not learn from it."""
    probability = np.empty(fold.shape, np.float32)
    for model, half in zip(models, (~fold, fold), strict=True):
        if half.any():
            np.copyto(probability, predict(model, pixels, whole(fold.shape))[0], where=half)
    return probability


def for_forest(examples: Sequence[Example]) -> list[Example]:
    """Drop the wide surroundings that only the booster reads, so that no tree pays for their channels."""
    return [example.trimmed(FOREST_CONTEXT) for example in examples]


def _nearest(strokes: Array, folds: Mask) -> Mask:
    """The fold of the nearest of the labelled strokes, for every pixel."""
    points = np.argwhere(strokes)
    centres = np.moveaxis(np.indices([ceil(side / _CELL) for side in strokes.shape]), 0, -1) * _CELL + _CELL // 2
    coarse = folds[strokes[*points.T] - 1][KDTree(points).query(centres)[1]]
    return coarse.repeat(_CELL, 0).repeat(_CELL, 1)[: strokes.shape[0], : strokes.shape[1]]
