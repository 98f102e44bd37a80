"""The trained booster, and how it scores an image's candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.errors import SketchEdgesError
from ...core.image.colour import to_opponent
from ...core.settings.recipe import BoosterSettings
from ...core.threads import in_bands
from ..trees import Trees
from .appearance import APPEARANCE_REACH, Appearance
from .candidates import SPREAD_REACH, Edgels
from .chains import LINK_RADIUS, smooth_along
from .ensemble import MOST_NODES, add_trees
from .features import LAYOUT_REACH, SCALE_REACH, as_bytes, descriptor_features, layout_features, scale_features
from .projection import Projection
from .sift import LENGTH, SCALES, SIFT_REACH, SiftPlanes

MOST_CHANNELS = 3
"""Of an image with more channels, the booster reads those that the forest found most useful."""
_MOST_FEATURES = 1024
_PRIOR_DOUBT = 0.005


@dataclass(frozen=True)
class Scene:
    """What the booster knows of one image before any pass."""

    edgels: Edgels
    prior: FloatImage
    """The forest's log-odds, from which boosting starts."""
    features: ByteImage
    signals: FloatImage

    @classmethod
    def of(
        cls,
        edgels: Edgels,
        strength: FloatImage,
        maps: list[FloatImage],
        appearance: Appearance,
        settings: BoosterSettings,
    ) -> Self:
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
        odds = (strength + _PRIOR_DOUBT) / (1 - strength + _PRIOR_DOUBT)
        prior = np.log(odds) if settings.scales else np.zeros_like(odds)
        return cls(edgels, prior, np.concatenate(groups), appearance.signals)

    def with_descriptors(self, planes: SiftPlanes, projection: Projection) -> Self:
        projected = descriptor_features(planes, self.edgels, projection)
        return replace(self, features=np.concatenate([self.features, projected]))

    def features_after(self, scores: FloatImage) -> ByteImage:
        """The features of a later pass: they add the layout of the scores so far."""
        return np.concatenate([self.features, layout_features(self.edgels, _logistic(scores), self.signals)])


@dataclass(frozen=True, eq=False)
class Booster:
    """The trees of every pass in turn, with each node's value."""

    trees: Trees
    values: FloatImage
    calibration: FloatImage
    """The slope and intercept that turn the summed values into log-odds."""
    channels: Array
    projection: Projection

    def check(self, image_channels: int, settings: BoosterSettings) -> None:
        """Refuse arrays that could lead a kernel out of bounds."""
        self.trees.check(_MOST_FEATURES, MOST_NODES)
        if len(self.trees) != settings.passes * settings.rounds or len(self.values) != len(self.trees.feature):
            raise SketchEdgesError("its booster's values do not fit its trees")
        count = min(image_channels, MOST_CHANNELS)
        if len(self.channels) != count or not np.isin(self.channels, range(image_channels)).all():
            raise SketchEdgesError("its booster reads channels that do not exist")
        projection, directions = self.projection, settings.directions
        shapes = projection.weights.shape, projection.scale.shape, projection.offset.shape, self.calibration.shape
        if shapes != ((directions, SCALES * count * LENGTH), (directions,), (directions,), (2,)):
            raise SketchEdgesError("its projection does not fit its descriptors")

    def score(self, scene: Scene, settings: BoosterSettings) -> FloatImage:
        """The probability that each of the scene's edgels is a boundary."""
        scores = scene.prior.copy()
        for done in range(settings.passes):
            features = scene.features_after(scores) if done else scene.features
            chosen = range(done * settings.rounds, (done + 1) * settings.rounds)
            add_trees(scores, features, self.trees, self.values, chosen)
        if settings.smoothing:
            scores = smooth_along(scene.edgels, scores, _logistic(scores), settings.smoothing)
        slope, intercept = self.calibration
        return _logistic(slope * scores + intercept)


def descriptor_planes(pixels: FloatImage, is_colour: bool, channels: Sequence[int] | Array) -> SiftPlanes:
    return SiftPlanes.of(to_opponent(pixels) if is_colour else pixels[channels])


def edgel_reach(settings: BoosterSettings) -> int:
    """How far from a pixel an edgel can change the result."""
    return _score_reach(settings) + (settings.context == "full") * LAYOUT_REACH


def booster_reach(settings: BoosterSettings, map_reach: int, octaves: int) -> int:
    """How far from a pixel the image can change the result, given how far it changes the forest's crests."""
    maps = map_reach + (LAYOUT_REACH if settings.context == "full" else SCALE_REACH << octaves - 1)
    return _score_reach(settings) + max(maps, APPEARANCE_REACH[settings.context], SIFT_REACH)


def _score_reach(settings: BoosterSettings) -> int:
    """How far from a pixel a score of the first pass can change the result."""
    return SPREAD_REACH + settings.smoothing * LINK_RADIUS + (settings.passes - 1) * LAYOUT_REACH


def _logistic(scores: FloatImage) -> FloatImage:
    return 1 / (1 + np.exp(-np.clip(scores, -30, 30)))
