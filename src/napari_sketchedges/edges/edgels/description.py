"""From an image to its candidate edgels and their features. Training and prediction both go through here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage, Window
from ...core.image.colour import to_luv, to_opponent
from ...core.settings.recipe import BoosterSettings, Recipe
from ...core.threads import in_bands, together
from ..tokens.forest import Forest
from ..tokens.maps import fuse_maps, scale_maps
from .appearance import Appearance
from .candidates import Edgels, find_candidates
from .features import as_bytes, descriptor_features, layout_features, scale_features
from .projection import Projection
from .sift import SiftPlanes

MAX_LOG_ODDS = 30
"""Scores are clipped to this before `exp`, which would otherwise overflow float32."""
_PRIOR_SMOOTHING = 0.005
"""Added to the forest's probability and to its complement, so that its log-odds stay within about ±5."""


@dataclass(frozen=True)
class EdgelFeatures:
    """What the booster knows of one image's edgels before any pass."""

    edgels: Edgels
    prior: FloatImage
    """The forest's log-odds, from which boosting starts."""
    groups: tuple[ByteImage, ...]
    """Each is (features, edgels). Joining them for every image of a data set leaves gigabytes of holes in the heap."""
    signals: FloatImage
    """The planes of `Appearance.signals`, which each later pass reads again."""

    def with_descriptors(self, planes: SiftPlanes, projection: Projection) -> Self:
        return self.with_features(descriptor_features(planes, self.edgels, projection))

    def with_features(self, more: ByteImage) -> Self:
        return replace(self, groups=(*self.groups, more))

    def for_pass(self, index: int, scores: FloatImage) -> ByteImage:
        """The features that a pass reads. Each pass after the first adds the layout of the `scores` so far."""
        layout = [layout_features(self.edgels, logistic(scores), self.signals)] if index else []
        return np.concatenate([*self.groups, *layout])


def describe_edgels(
    pixels: FloatImage,
    is_colour: bool,
    forest: Forest,
    recipe: Recipe,
    channels: Array,
    projection: Projection | None = None,
    window: Window | None = None,
) -> EdgelFeatures | None:
    """Run the forest, and describe its candidates in `window`, or everywhere. Return None if there are none.

    `channels` are those that the booster reads. Training has no `projection` yet, and adds the descriptors later.
    """
    settings = recipe.booster
    assert settings is not None
    image = to_luv(pixels) if is_colour else pixels
    maps = scale_maps(forest, image, is_colour, recipe)

    def candidates() -> tuple[Edgels, FloatImage]:
        probability = forest.probability(fuse_maps(maps, image, recipe))
        found = find_candidates(probability, image, settings.floor, recipe.forest.junctions)
        found = found if window is None else found[found.inside(window)]
        return found, found.read(probability)

    planes, (edgels, strength), appearance = together(
        lambda: descriptor_planes(pixels, is_colour, channels) if projection and settings.directions else None,
        candidates,
        lambda: Appearance.of(image[channels], is_colour, settings.context),
    )
    if not len(edgels):
        return None
    odds = (strength + _PRIOR_SMOOTHING) / (1 - strength + _PRIOR_SMOOTHING)
    prior = np.log(odds) if settings.scales else np.zeros_like(odds)
    features = _context_features(edgels, strength, maps, appearance, settings)
    described = EdgelFeatures(edgels, prior, (features,), appearance.signals)
    return described.with_descriptors(planes, projection) if planes and projection else described


def descriptor_planes(pixels: FloatImage, is_colour: bool, channels: Sequence[int] | Array) -> SiftPlanes:
    return SiftPlanes.of(to_opponent(pixels) if is_colour else pixels[channels])


def logistic(scores: FloatImage) -> FloatImage:
    """Not SciPy's `expit`, which is slow to import."""
    return 1 / (1 + np.exp(-np.clip(scores, -MAX_LOG_ODDS, MAX_LOG_ODDS)))


def _context_features(
    edgels: Edgels, strength: FloatImage, maps: list[FloatImage], appearance: Appearance, settings: BoosterSettings
) -> ByteImage:
    """`strength` is the forest's probability of each edgel, and `maps` its output at each scale."""

    def own_features(start: int, stop: int) -> ByteImage:
        some = edgels[start:stop]
        scales = scale_features(maps, some) if settings.scales else ()
        return as_bytes(chain(scales, appearance.features(some) if settings.context != "none" else ()))

    groups = [np.empty((0, len(edgels)), np.uint8)]
    if settings.scales or settings.context != "none":
        groups.append(np.concatenate(in_bands(own_features, len(edgels)), axis=1))
    if settings.context == "full":
        groups.append(layout_features(edgels, strength, appearance.signals))
    return np.concatenate(groups)
