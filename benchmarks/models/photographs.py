"""The recipes of `fast`, `accurate` and `deep`, and their training images."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array, Mask
from napari_sketchedges.core.thinning.skeleton import skeleton

from ..common import load_bsds

_FOREST = se.ForestSettings(leaf=8, features=500, tries=20, sharpen=0.7, shapes=1024)
_BOOSTER = se.BoosterSettings(projection="pursuit", floor=0.15, stride=4, rows=120_000, tries=32, tolerance=2.0)
FAST = se.Recipe(
    forest=replace(_FOREST, patch=28, cell=10, stride=4, trees=4, samples=250_000, leaf=10),
    booster=replace(_BOOSTER, descriptors=0, directions=24, context="near", floor=0.28, stride=8, passes=1, rounds=90),
    also_grey=True,
)
ACCURATE = se.Recipe(
    forest=replace(_FOREST, tokens=12, stride=4, alternate=False, samples=300_000, octaves=2, coarse_share=0.2),
    booster=replace(_BOOSTER, directions=32, context="wide", rounds=220, shrinkage=0.08),
    also_grey=True,
)
DEEP = se.Recipe(
    forest=replace(_FOREST, tokens=12, samples=300_000, leaf=6, octaves=3, coarse_share=0.2),
    booster=se.BoosterSettings(
        directions=0, floor=0.1, rounds=250, depth=7, shrinkage=0.08, rows=40_000, tries=32, tolerance=2.0
    ),
    pretrained=se.PretrainedSettings(last_layer=12),
    also_grey=True,
)
"""Beside the network, SIFT adds nothing."""
RECIPES = {"fast": FAST, "accurate": ACCURATE, "deep": DEEP}

ZOOMS = (0.7, 0.8, 1.25)


def training_set(splits: Sequence[str], every_zoom: bool) -> tuple[list[Array], list[list[Mask]]]:
    """The photographs, then a zoomed mirror image of each, or one at `every_zoom`, of which two are mirrored.

    Their number is even, so cross-fitting, which takes every other image with all of its crops, keeps each copy in
    its original's fold.
    """
    loaded = [load_bsds(split) for split in splits]
    pairs = [pair for images, truths in loaded for pair in zip(images, truths, strict=True)]
    assert len(pairs) % 2 == 0
    pairs += [
        _zoomed(image, people, ZOOMS[(index + turn) % len(ZOOMS)], mirror=turn % 2 == 0)
        for turn in range(len(ZOOMS) if every_zoom else 1)
        for index, (image, people) in enumerate(pairs)
    ]
    return [image for image, _ in pairs], [people for _, people in pairs]


def _zoomed(image: Array, people: list[Mask], zoom: float, mirror: bool) -> tuple[Array, list[Mask]]:
    size = round(image.shape[1] * zoom), round(image.shape[0] * zoom)

    def resized(values: Array, how: Image.Resampling) -> Array:
        return np.asarray(Image.fromarray(values).resize(size, how))[:, :: -1 if mirror else 1]

    lines = [resized(person.astype(np.float32), Image.Resampling.BILINEAR) > 0.2 * min(zoom, 1) for person in people]
    return resized(image, Image.Resampling.LANCZOS), [skeleton(line) for line in lines]
