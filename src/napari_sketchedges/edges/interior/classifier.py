"""Boosted trees that say of each pixel whether it is inside an object and, for separate objects, how deep inside.

They run in passes, each of which also reads the maps of the one before (Tu and Bai, "Auto-context", TPAMI 2010). So
the later ones see shapes, such as the neck between two objects that touch with no line to show it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage, Mask, Window
from ...core.errors import SketchEdgesError
from ...core.image.filters import blur, blur_radius, box_mean, double, halve, to_bytes
from ...core.settings.recipe import ChannelSettings, InteriorSettings
from ...core.tiling import with_halo, within
from ..edgels.description import logistic
from ..edgels.ensemble import MAX_NODES, add_trees
from ..tokens.channels import channel_count, compute_channels
from ..trees import Trees
from .features import FEATURES, REACH, Surroundings

MAX_DESCRIBED_CHANNELS = 3
_CHANNELS = ChannelSettings(shrink=1)
_SURELY_OUTSIDE = -2.5
"""Log-odds. A pass leaves alone what the one before put below this, which in most images is most pixels."""
_FINAL_SIGMA = 0.8
_PIXELS_AT_ONCE = 2**15
_WALL_POWER = 2.3
"""Makes the default of `merge` part two objects where the depth between them falls below a third."""


@dataclass(frozen=True, eq=False)
class Interior:
    """The trees of each map of each pass in turn, with each node's value in log-odds."""

    trees: Trees
    values: FloatImage
    channels: Array
    """The image channels whose surroundings are described. The others count only by their value and gradient."""

    def check(self, model: Any) -> None:
        """Refuse arrays that could lead a kernel out of bounds."""
        settings, count = model.recipe.interior, model.input.count
        if settings is None or len(self.trees) != settings.passes * settings.maps * settings.rounds:
            raise SketchEdgesError("its interior does not fit its recipe")
        if len(self.channels) != min(count, MAX_DESCRIBED_CHANNELS) or not np.isin(self.channels, range(count)).all():
            raise SketchEdgesError("its interior reads channels that do not exist")
        self.trees.check(channel_count(count, _CHANNELS) + (len(self.channels) + settings.maps) * FEATURES, MAX_NODES)
        if len(self.values) != len(self.trees.feature):
            raise SketchEdgesError("its interior's values do not fit its trees")

    def predict(self, image: FloatImage, settings: InteriorSettings, wanted: Window) -> list[FloatImage]:
        """`Edges.inside`, and perhaps `Edges.walls`, of a block. They are right inside `wanted`, given a halo."""
        around = with_halo(wanted, interior_reach(settings), image.shape[1:], 2)
        inside, *depth = logistic(blur(self.scores(image[:, *around], settings, settings.passes), _FINAL_SIGMA))
        maps = np.zeros((settings.maps, *image.shape[1:]), np.float32)
        for result, values in zip(
            maps, [inside, *((1 - each) ** np.float32(_WALL_POWER) for each in depth)], strict=True
        ):
            result[wanted] = values[within(wanted, around)]
        return list(maps)

    def scores(self, image: FloatImage, settings: InteriorSettings, passes: int) -> FloatImage:
        """The log-odds after so many passes, as (maps, rows, columns) at the resolution of the last."""
        scores = None
        for index in range(passes):
            scores = self.run(Pass.of(image, self.channels, scores, index, settings), index, settings)
        assert scores is not None
        return scores

    def run(self, given: "Pass", index: int, settings: InteriorSettings) -> FloatImage:
        """The scores after one more pass."""
        scores, places = given.scores.copy(), np.nonzero(given.is_open)
        for start in range(0, len(places[0]), _PIXELS_AT_ONCE):
            rows, columns = (axis[start : start + _PIXELS_AT_ONCE] for axis in places)
            features = given.features(rows, columns)
            for number, plane in enumerate(scores, start=index * settings.maps):
                sums, first = plane[rows, columns], number * settings.rounds
                add_trees(sums, features, self.trees, self.values, range(first, first + settings.rounds))
                plane[rows, columns] = sums
        return scores


@dataclass(frozen=True)
class Pass:
    """What one pass reads, in training and in prediction alike."""

    channels: ByteImage
    planes: list[Surroundings]
    scores: FloatImage
    """Those so far, which the pass adds to."""
    is_open: Mask
    """The pixels that it decides."""

    @classmethod
    def of(
        cls, image: FloatImage, described: Array, scores: FloatImage | None, index: int, settings: InteriorSettings
    ) -> "Pass":
        """`scores` are those of the pass before, if there was one."""
        image = halve(image) if index < settings.coarse else image
        scores, is_open = carried_over(scores, image.shape[1:], settings)
        planes = [*image[described], *(logistic(scores) if index else ())]
        channels = to_bytes(compute_channels(image, False, _CHANNELS))
        return cls(channels, [Surroundings.of(plane) for plane in planes], scores, is_open)

    def features(self, rows: Array, columns: Array) -> ByteImage:
        """(features, pixels)."""
        count = len(self.channels)
        features = np.empty((count + FEATURES * len(self.planes), len(rows)), np.uint8)
        features[:count] = self.channels[:, rows, columns]
        for index, plane in enumerate(self.planes):
            plane.describe(rows, columns, features[count + index * FEATURES :][:FEATURES])
        return features


def carried_over(
    scores: FloatImage | None, shape: tuple[int, ...], settings: InteriorSettings
) -> tuple[FloatImage, Mask]:
    """The scores that a pass of this shape starts from, and the pixels that they leave open."""
    if scores is None:
        return np.zeros((settings.maps, *shape), np.float32), np.ones(shape, bool)
    if scores.shape[1:] != shape:
        scores = np.array([double(plane, shape) for plane in scores])
    return scores, box_mean((scores[0] > _SURELY_OUTSIDE).astype(np.float32), 3) > 0


def interior_reach(settings: InteriorSettings) -> int:
    """How far from a pixel the image can change its maps."""
    return (settings.passes + settings.coarse) * (REACH + 1) + blur_radius(_FINAL_SIGMA)
