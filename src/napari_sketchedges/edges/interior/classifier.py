"""Boosted trees that say of each pixel whether it is inside an object and, for separate objects, how deep inside.

They run in passes, each of which also reads the maps of the one before (Tu and Bai, "Auto-context", TPAMI 2010). So
the later ones see shapes, such as the neck between two objects that touch with no line to show it.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage, Mask, Window
from ...core.errors import SketchEdgesError
from ...core.image.filters import blur, blur_radius, box_mean
from ...core.image.pyramids import double, halve
from ...core.image.quantising import to_bytes
from ...core.settings.recipe import ChannelSettings, InteriorSettings
from ...core.threads import together
from ...core.tiling import halved, strips, whole, with_halo, within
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
_PIXELS_AT_ONCE = 2**13 + 64
"""Their features stay in the cache. With a power of two, they would all contend for one set of it."""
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
        """`Edges.inside`, and perhaps `Edges.walls`, in the part of a block that is `wanted`. It needs a halo."""
        around, scores = whole(image.shape[1:]), None
        for index in range(settings.passes):
            # Each pass needs a narrower halo than the one before.
            area = with_halo(wanted, interior_reach(settings, index), image.shape[1:], 2)
            if scores is not None:
                scores = scores[:, *halved(within(area, around), index <= settings.coarse)]
            scores, around = self.run(image[:, *area], scores, index, settings), area
        assert scores is not None
        inside, *depth = logistic(blur(scores, _FINAL_SIGMA)[:, *within(wanted, around)])
        return [inside, *((1 - each) ** np.float32(_WALL_POWER) for each in depth)]

    def run(self, image: FloatImage, scores: FloatImage | None, index: int, settings: InteriorSettings) -> FloatImage:
        """The log-odds after one more pass, as (maps, rows, columns) at its resolution."""
        image, scores, is_open = before_pass(image, scores, index, settings)
        result = scores.copy()
        for around, rows in strips(is_open.shape, REACH):
            down, along = np.nonzero(is_open[rows])
            if len(down):
                given = Pass.of(image[:, around], self.channels, scores[:, around], index)
                self._decide(given, (down + rows.start - around.start, along), index, settings, result[:, around])
        return result

    def _decide(
        self, given: "Pass", places: tuple[Array, Array], index: int, settings: InteriorSettings, scores: FloatImage
    ) -> None:
        """Add a pass's trees to the `scores` at some places."""

        def decide(start: int) -> None:
            rows, columns = (axis[start : start + _PIXELS_AT_ONCE] for axis in places)
            features = given.features(rows, columns)
            for number, plane in enumerate(scores, start=index * settings.maps):
                sums, first = plane[rows, columns], number * settings.rounds
                add_trees(sums, features, self.trees, self.values, range(first, first + settings.rounds))
                plane[rows, columns] = sums

        together(*(partial(decide, start) for start in range(0, len(places[0]), _PIXELS_AT_ONCE)))


@dataclass(frozen=True)
class Pass:
    """What one pass reads, in training and in prediction alike."""

    channels: ByteImage
    planes: list[Surroundings]

    @classmethod
    def of(cls, image: FloatImage, described: Array, scores: FloatImage, index: int) -> "Pass":
        """The image and the scores are those that `before_pass` gives."""
        planes = [*image[described], *(logistic(scores) if index else ())]
        *surroundings, channels = together(
            *(partial(Surroundings.of, plane) for plane in planes),
            lambda: to_bytes(compute_channels(image, False, _CHANNELS)),
        )
        return cls(channels, surroundings)

    def features(self, rows: Array, columns: Array) -> ByteImage:
        """(features, pixels)."""
        count = len(self.channels)
        features = np.empty((count + FEATURES * len(self.planes), len(rows)), np.uint8)
        features[:count] = self.channels.reshape(count, -1).take(rows * self.channels.shape[2] + columns, axis=1)
        for index, plane in enumerate(self.planes):
            plane.describe(rows, columns, features[count + index * FEATURES :][:FEATURES])
        return features


def before_pass(
    image: FloatImage, scores: FloatImage | None, index: int, settings: InteriorSettings
) -> tuple[FloatImage, FloatImage, Mask]:
    """The image and the scores so far at a pass's resolution, and the pixels that it decides."""
    image = halve(image) if index < settings.coarse else image
    return image, *carried_over(scores, image.shape[1:], settings)


def carried_over(
    scores: FloatImage | None, shape: tuple[int, ...], settings: InteriorSettings
) -> tuple[FloatImage, Mask]:
    """The scores that a pass of this shape starts from, and the pixels that they leave open."""
    if scores is None:
        return np.zeros((settings.maps, *shape), np.float32), np.ones(shape, bool)
    if scores.shape[1:] != shape:
        scores = np.array([double(plane, shape) for plane in scores])
    return scores, box_mean((scores[0] > _SURELY_OUTSIDE).astype(np.float32), 3) > 0


def interior_reach(settings: InteriorSettings, first_pass: int = 0) -> int:
    """How far from a pixel what a pass reads can change the maps."""
    passes, coarse = settings.passes - first_pass, max(settings.coarse - first_pass, 0)
    return (passes + coarse) * (REACH + 1) + blur_radius(_FINAL_SIGMA)
