"""Choosing a recipe to suit the amount of annotation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import ceil, log
from typing import Literal

import numpy as np
from scipy import ndimage as ndi

from ...core.errors import advise
from ...core.settings.recipe import (
    BoosterSettings,
    ChannelSettings,
    ForestSettings,
    InteriorSettings,
    PretrainedSettings,
    Recipe,
)
from ..examples import Example, split_in_two
from .crops import Crop

BOOSTED = ("accurate", "deep")
"""The qualities that have a booster."""
_SMALL_ANNOTATION, _LARGE_ANNOTATION = 2_000, 200_000
"""Pixels of boundary in a few minutes' strokes, and in a data set of fully outlined images."""
_MIN_BOUNDARY_IN_FOLD = 40
"""Pixels of boundary in each fold. With fewer, there is no booster and no calibration."""
_MIN_BOUNDARY_TO_MERGE = 200
"""The same for a learned merge. Fewer never settle enough walls."""
_PREVIEW_AREA, _FULL_AREA = 600_000, 5_000_000
"""Pixels of image, over all orientations, for which channels are computed. This bounds the time to train."""

_WIDEST_WALL = 13
"""In pixels. A narrower band of 0 between labels may be a wall, and does not show that there is background."""
_CROPS_JUDGED, _FLANK = 16, (4, 8)
"""In so many crops, the two sides of a boundary are compared this far from it, in pixels."""
_LEAST_BACKGROUND_SHARE = 0.02
_SEPARATE_SHARE = 0.4
"""Objects count as separate if this share of their boundaries lies beside the background."""

_CHANNELS = ChannelSettings(shrink=1, ridges=True)
"""Strokes are mostly painted on thin lines, which need full resolution and the ridge channels."""


def choose_recipe(
    quality: str, examples: Sequence[Example], interior: InteriorSettings | None = None, complete: bool = False
) -> Recipe:
    """Choose every size and switch of a model.

    Patch size, samples and tree depth grow with the annotated length, log-linearly between a recipe for a few strokes
    and one for a data set. Few strokes call for small patches, since a tree with few samples is misled by far pixels.
    """
    in_each_fold = min(map(boundary_pixels, split_in_two(examples)))
    can_hold_out = in_each_fold >= _MIN_BOUNDARY_IN_FOLD
    if quality == "preview":
        return replace(_preview_recipe(examples), interior=interior, calibrate=can_hold_out)
    annotation_share = _annotation_share(boundary_pixels(examples))
    interpolate = partial(_between, share=annotation_share)

    can_boost = quality in BOOSTED and can_hold_out
    if quality == "deep" and not can_boost:
        advise("There is too little annotation to judge the pretrained network by, so the model does without it.")
    cell, is_data_set = interpolate(3, 8), annotation_share >= 0.7
    forest = ForestSettings(
        patch=3 * cell,
        cells=3 if cell < 5 else 5,
        cell=cell,
        tokens=12,
        output=8 if cell < 5 else 12,
        focus=1.0,
        # A small forest keeps every leaf's own patch, which spares it the clustering.
        shapes=16384 if annotation_share < 0.2 else 2048,
        trees=4 * interpolate(4, 2),  # Each half of the annotation gets pairs of trees, which alternate.
        samples=interpolate(4_000, 200_000),
        features=interpolate(160, 500),
        tries=interpolate(14, 22),
        leaf=interpolate(3, 8),
        # With few strokes the booster supplies the wider view, so one scale is enough.
        octaves=1 if can_boost and annotation_share < 0.5 else 2,
        coarse_share=0.25,
        junctions=True,
        orientations=_orientations(examples, interpolate(_FULL_AREA, 10 * _FULL_AREA)),
    )
    booster = BoosterSettings(
        directions=interpolate(8, 24),
        # SAVE learns a few strokes by heart. Both halves share the projection, so their held-out maps would flatter.
        projection="pca" if annotation_share < 0.5 else "save",
        # A data set has edgels to spare, and a second pass sees their layout.
        context="wide" if is_data_set else "full",
        stride=4 if is_data_set else 1,
        passes=2 if is_data_set else 1,
        rounds=interpolate(20, 200),
        depth=interpolate(3, 6),
        shrinkage=0.1,
        rows=interpolate(3_000, 30_000),
        smoothing=3,
        orientations=2 if annotation_share < 0.5 else 1,
        tolerance=2.5,
    )
    return Recipe(
        channels=_CHANNELS,
        forest=forest,
        booster=booster if can_boost else None,
        interior=interior,
        pretrained=_pretrained(examples, complete) if can_boost and quality == "deep" else None,
        learn_merge=in_each_fold >= _MIN_BOUNDARY_TO_MERGE and not (interior and interior.separate),
        calibrate=can_hold_out,
    )


def choose_interior(quality: str, kind: str, crops: Sequence[Crop]) -> InteriorSettings | None:
    """Choose how to learn inside from outside, if the annotation shows both."""
    totals = np.zeros(5)
    for truth in (crop.truth for crop in crops):
        if truth.sides is not None:
            space = beside = truth.sides < 0
            if kind == "regions":
                space = ndi.minimum_filter(space, _WIDEST_WALL)
                beside = ndi.maximum_filter(space, _WIDEST_WALL + 6)
            lines = truth.boundaries.any(axis=0)
            totals += [
                np.count_nonzero(truth.known & each) for each in (True, truth.sides > 0, space, lines, lines & beside)
            ]
    known, inside, outside, length, length_beside = totals
    if outside and not inside and kind == "strokes":
        advise(
            "Background is painted, but no object's inside, so the model cannot tell them apart. Paint label 2 there."
        )
    if not inside or outside <= _LEAST_BACKGROUND_SHARE * known * (kind == "regions"):
        return None
    if kind != "regions" or length_beside < _SEPARATE_SHARE * length or _are_hollow(crops):
        return (
            InteriorSettings(rounds=10, samples=10_000, shrinkage=0.5) if quality == "preview" else InteriorSettings()
        )
    if quality == "preview":
        return InteriorSettings(separate=True, passes=2, coarse=1, rounds=10, samples=20_000, shrinkage=0.5)
    share = _annotation_share(length)
    return InteriorSettings(
        separate=True,
        passes=2 if quality == "fast" else 3,
        coarse=1,
        rounds=_between(30, 100, share),
        depth=_between(5, 7, share),
        samples=_between(100_000, 800_000, share),
        rows=_between(5_000, 20_000, share),
    )


def boundary_pixels(examples: Sequence[Example]) -> int:
    """The length of annotated boundary, as one person drew it."""
    return round(sum(np.count_nonzero(one.boundaries & one.known) / len(one.boundaries) for one in examples))


def _are_hollow(crops: Sequence[Crop]) -> bool:
    """Whether objects show by their walls, and hardly differ from the background within. Boundaries find those best."""
    sums, counts = np.zeros((3, 1)), np.zeros(3)
    for crop in crops[:: ceil(len(crops) / _CROPS_JUDGED)]:
        example = crop.read(is_colour=False)
        if example.sides is not None:
            walls = example.boundaries.max(axis=0)
            distance = ndi.distance_transform_edt(~walls)
            flanks = (distance >= _FLANK[0]) & (distance <= _FLANK[1])
            parts = np.array([walls, flanks & (example.sides > 0), flanks & (example.sides < 0)]) & example.known
            sums = sums + np.tensordot(parts, example.pixels, ((1, 2), (1, 2)))
            counts += parts.sum(axis=(1, 2))
    if not counts.all():
        return False
    wall, inside, outside = sums / counts[:, None]
    return bool(2 * np.linalg.norm(inside - outside) < np.linalg.norm(wall - outside))


def _annotation_share(length: float) -> float:
    """0 for a few strokes, and 1 for a data set."""
    return float(np.clip(log(max(length, 1) / _SMALL_ANNOTATION) / log(_LARGE_ANNOTATION / _SMALL_ANNOTATION), 0, 1))


def _between(small: float, large: float, share: float) -> int:
    return round(small * (large / small) ** share)


def _pretrained(examples: Sequence[Example], complete: bool) -> PretrainedSettings:
    """Lines are finer than the network's patches, so it sees the image enlarged, unless that would take too long.

    A few strokes are told apart by the forest alone, which leaves boosting no reason to heed the probe. So the probe
    gets a head start.
    """
    stride: Literal[7, 14] = 7 if sum(example.known.size for example in examples) <= _FULL_AREA else 14
    return PretrainedSettings(layer_step=2, stride=stride, head_start=0.0 if complete else 10.0, paints=complete)


def _preview_recipe(examples: Sequence[Example]) -> Recipe:
    """A small forest, which trains while the next stroke is painted."""
    forest = ForestSettings(
        patch=9,
        cells=3,
        cell=3,
        tokens=1,
        output=8,
        focus=1.0,
        shapes=16384,
        trees=8,
        samples=1500,
        features=80,
        tries=10,
        leaf=3,
        octaves=2,
        coarse_share=0.3,
        junctions=True,
        orientations=_orientations(examples, _PREVIEW_AREA),
    )
    return Recipe(channels=_CHANNELS, forest=forest)


def _orientations(examples: Sequence[Example], area: int) -> int:
    """As many of the 8 flips and turns as fit in `area` pixels, and at least the mirror image."""
    return int(np.clip(area // sum(example.known.size for example in examples), 2, 8))
