"""The recipes of `fast`, `accurate` and `deep`, and their training images."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array, Mask
from napari_sketchedges.core.thinning.skeleton import skeleton

from ..common import load_bsds

_FOREST = se.ForestSettings(
    patch=28, cell=10, leaf=6, features=500, tries=20, sharpen=0.7, coarse_share=0.0, shapes=1024
)
FAST = se.Recipe(
    forest=replace(_FOREST, trees=4, samples=250_000, leaf=10),
    booster=se.BoosterSettings(
        directions=0, context="near", floor=0.12, passes=1, rounds=120, shrinkage=0.2, tries=16, tolerance=2.0
    ),
    also_grey=True,
)
ACCURATE = se.Recipe(
    forest=replace(_FOREST, trees=8, samples=300_000, octaves=3, coarse_share=0.2, patch=32, cell=12, tokens=12),
    booster=se.BoosterSettings(
        directions=24, passes=2, rounds=400, depth=7, shrinkage=0.08, floor=0.1, rows=40_000, tolerance=2.0
    ),
    also_grey=True,
)
DEEP = replace(
    ACCURATE,
    booster=replace(ACCURATE.booster, directions=0, rounds=250, tries=32),
    pretrained=se.PretrainedSettings(last_layer=12),
)
"""Beside the network, SIFT adds nothing and fewer trees do."""
RECIPES = {"fast": FAST, "accurate": ACCURATE, "deep": DEEP}

ZOOMS = (0.7, 0.8, 1.25)


def training_set(splits: Sequence[str]) -> tuple[list[Array], list[list[Mask]]]:
    """The photographs, then a zoomed mirror image of each.

    Their number is even, so cross-fitting, which takes every other image with all of its crops, keeps each copy in
    its original's fold.
    """
    loaded = [load_bsds(split) for split in splits]
    pairs = [pair for images, truths in loaded for pair in zip(images, truths, strict=True)]
    assert len(pairs) % 2 == 0
    pairs += [_zoomed(image, people, ZOOMS[index % len(ZOOMS)]) for index, (image, people) in enumerate(pairs)]
    return [image for image, _ in pairs], [people for _, people in pairs]


def _zoomed(image: Array, people: list[Mask], zoom: float) -> tuple[Array, list[Mask]]:
    size = round(image.shape[1] * zoom), round(image.shape[0] * zoom)

    def resized(values: Array, how: Image.Resampling) -> Array:
        return np.asarray(Image.fromarray(values).resize(size, how))[:, ::-1]

    lines = [resized(person.astype(np.float32), Image.Resampling.BILINEAR) > 0.2 * min(zoom, 1) for person in people]
    return resized(image, Image.Resampling.LANCZOS), [skeleton(line) for line in lines]
