"""From an image to its candidate edgels and their features. Training and prediction both go through here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage, Window
from ...core.image.colour import to_luv, to_opponent
from ...core.image.quantising import to_bytes
from ...core.settings.recipe import BoosterSettings, Recipe
from ...core.threads import together
from ...core.tiling import whole
from ..tokens.forest import Forest
from ..tokens.maps import scale_maps
from .anchors import Anchors
from .appearance import Appearance
from .candidates import Edgels
from .curves import Curves
from .features import layout_features, own_features, project_descriptors
from .projection import Projection
from .pursuit import Pursuit
from .sift import SiftPlanes

MAX_LOG_ODDS = 30
"""Scores are clipped to this before `exp`, which would otherwise overflow float32."""
_PRIOR_SMOOTHING = 0.005
"""Added to the forest's probability and to its complement, so that its log-odds stay within about ±5."""


@dataclass(frozen=True)
class EdgelFeatures:
    """What the booster knows of one image's edgels before any pass."""

    edgels: Edgels
    anchors: Anchors
    prior: FloatImage
    """The forest's log-odds at each anchor, from which boosting starts."""
    detail: FloatImage
    """For every edgel, what its own log-odds have over those of its anchors."""
    groups: tuple[ByteImage, ...]
    """Each is (features, anchors). Joining them for every image of a data set leaves gigabytes of holes in the heap."""
    signals: FloatImage
    """The planes of `Appearance.signals`, which each later pass reads again."""

    def with_directions(self, projected: FloatImage, pursuit: Pursuit | None) -> Self:
        """Add the projected descriptors. Those of a pursuit read the first group of features too."""
        return self.with_features(pursuit.features(projected, self.groups[0]) if pursuit else to_bytes(projected))

    def with_features(self, more: ByteImage) -> Self:
        return replace(self, groups=(*self.groups, more))

    def for_every_edgel(self, scores: FloatImage) -> FloatImage:
        """From the anchors' scores. Only what the booster adds is interpolated, so a curve still fades at its end."""
        return self.anchors.interpolate(scores) + self.detail

    def for_pass(self, index: int, scores: FloatImage, settings: BoosterSettings) -> ByteImage:
        """The features that a pass reads. Each pass after the first adds the layout of the `scores` so far."""
        if not index:
            return np.concatenate(self.groups)
        curves = Curves.rescored(self.edgels, logistic(self.for_every_edgel(scores)), self.anchors)
        return np.concatenate([*self.groups, layout_features(curves, self.signals, settings)])


def describe_edgels(
    pixels: FloatImage,
    is_colour: bool,
    forest: Forest,
    recipe: Recipe,
    channels: Array,
    projection: Projection | None = None,
    pursuit: Pursuit | None = None,
    area: Window | None = None,
    window: Window | None = None,
) -> EdgelFeatures | None:
    """Run the forest, and describe its candidates. Return None if there are none.

    Only the forest reads beyond `area`, in whose coordinates `window` and the edgels are. Each is by default the whole.
    `channels` are those that the booster reads. Training has no `projection` yet, and adds the descriptors later.
    """
    settings, area = recipe.booster, area or whole(pixels.shape[1:])
    assert settings is not None
    block = to_luv(pixels) if is_colour else pixels
    image, maps = np.ascontiguousarray(block[:, *area]), scale_maps(forest, block, is_colour, recipe, area)
    del block  # Each plane is dropped once it is read, since a tile's size is limited by its memory.
    # Steps that need nothing from each other run side by side, since few of them could keep two cores busy alone.
    planes, curves, appearance = together(
        lambda: projection and descriptor_planes(pixels[:, *area], is_colour, channels, settings),
        partial(Curves.find, image, maps, forest, recipe, window or whole(image.shape[1:])),
        partial(Appearance.of, image if len(image) == len(channels) else image[channels], is_colour, settings.context),
    )
    del image
    if not len(curves.edgels):
        return None
    anchors, signals = curves.anchors, appearance.signals.copy()  # A view would keep all the surfaces alive.
    projected, *groups = together(
        lambda: projection and project_descriptors(planes, anchors.edgels, projection),
        partial(own_features, anchors.edgels, maps, appearance, settings),
        *([partial(layout_features, curves, signals, settings)] if settings.context == "full" else []),
    )
    odds = (curves.strength + _PRIOR_SMOOTHING) / (1 - curves.strength + _PRIOR_SMOOTHING)
    log_odds = np.log(odds) if settings.scales else np.zeros_like(odds)
    prior = log_odds[anchors.indices]
    detail = log_odds - anchors.interpolate(prior)
    described = EdgelFeatures(curves.edgels, anchors, prior, detail, tuple(groups), signals)
    return described.with_directions(projected, pursuit) if projection else described


def descriptor_planes(
    pixels: FloatImage, is_colour: bool, channels: Sequence[int] | Array, settings: BoosterSettings
) -> SiftPlanes:
    if not (settings.descriptors and settings.directions):
        return SiftPlanes({})
    return SiftPlanes.of(to_opponent(pixels) if is_colour else pixels[channels], settings.sift_levels)


def logistic(scores: FloatImage) -> FloatImage:
    """Not SciPy's `expit`, which is slow to import."""
    return 1 / (1 + np.exp(-np.clip(scores, -MAX_LOG_ODDS, MAX_LOG_ODDS)))
