"""The trained booster, and how it scores an image's candidates."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array, FloatImage
from ...core.errors import SketchEdgesError
from ...core.settings.recipe import BoosterSettings, Recipe
from ...core.thinning.nms import NMS_REACH
from ..tokens.maps import fusing_reach
from ..trees import Trees
from .anchors import anchor_reach
from .appearance import APPEARANCE_REACH
from .candidates import SPREAD_REACH
from .description import EdgelFeatures, logistic
from .ensemble import MAX_NODES, add_trees
from .features import LAYOUT_REACH, SCALE_REACH
from .links import LINK_RADIUS, smooth_along
from .projection import Projection
from .pursuit import Pursuit
from .readout import Readout
from .sift import DESCRIPTOR_LENGTH, SIFT_REACH

MAX_BOOSTER_CHANNELS = 3
"""Of an image with more channels, the booster reads those that the forest found most useful."""
_MAX_FEATURES = 1024
"""More than any recipe makes. A file's trees are checked against the real count when they are run."""


@dataclass(frozen=True, eq=False)
class Booster:
    """The trees of every pass in turn, with each node's value."""

    trees: Trees
    values: FloatImage
    calibration: FloatImage
    """The slope and intercept that turn the summed values into log-odds."""
    channels: Array
    projection: Projection
    readout: Readout | None = None
    """How it reads the pretrained network, if the recipe has one."""
    pursuit: Pursuit | None = None
    """The rest of its projection, if that was found by pursuit."""

    def check(self, image_channels: int, settings: BoosterSettings) -> None:
        """Refuse arrays that could lead a kernel out of bounds."""
        self.trees.check(_MAX_FEATURES, MAX_NODES)
        if len(self.trees) != settings.passes * settings.rounds or len(self.values) != len(self.trees.feature):
            raise SketchEdgesError("its booster's values do not fit its trees")
        count = min(image_channels, MAX_BOOSTER_CHANNELS)
        if len(self.channels) != count or not np.isin(self.channels, range(image_channels)).all():
            raise SketchEdgesError("its booster reads channels that do not exist")
        length = settings.descriptors * count * DESCRIPTOR_LENGTH
        if not self.projection.fits(settings.directions, length) or self.calibration.shape != (2,):
            raise SketchEdgesError("its projection does not fit its descriptors")
        if settings.is_pursued and not (self.pursuit and self.pursuit.fits(settings.directions)):
            raise SketchEdgesError("its projection does not fit its recipe")

    def probability(self, described: EdgelFeatures, settings: BoosterSettings) -> FloatImage:
        """The probability that each edgel is a boundary."""
        slope, intercept = self.calibration
        return logistic(slope * final_scores(described, self.trees, self.values, settings) + intercept)


def scores_after(described: EdgelFeatures, trees: Trees, values: FloatImage, settings: BoosterSettings) -> FloatImage:
    """Run every pass that `trees` holds, and return each anchor's summed score."""
    scores, rounds = described.prior.copy(), settings.rounds
    for index, first in enumerate(range(0, len(trees), rounds)):
        add_trees(scores, described.for_pass(index, scores, settings), trees, values, range(first, first + rounds))
    return scores


def final_scores(described: EdgelFeatures, trees: Trees, values: FloatImage, settings: BoosterSettings) -> FloatImage:
    """Each edgel's score after all passes and the smoothing along its edge: what the calibration reads."""
    scores = described.for_every_edgel(scores_after(described, trees, values, settings))
    if not settings.smoothing:
        return scores
    return smooth_along(described.edgels, scores, logistic(scores), settings.smoothing)


def edgel_reach(settings: BoosterSettings) -> int:
    """How far from a pixel an edgel can change the result."""
    return _score_reach(settings) + (settings.context == "full") * LAYOUT_REACH


def feature_area_reach(recipe: Recipe) -> int:
    """How far from a pixel anything but the forest has to read."""
    return booster_reach(recipe, fusing_reach(recipe) + NMS_REACH)


def booster_reach(recipe: Recipe, map_reach: int) -> int:
    """How far from a pixel the image can change the result, given how far it changes the forest's crests."""
    settings = recipe.booster
    assert settings is not None
    maps = map_reach + (LAYOUT_REACH if settings.context == "full" else SCALE_REACH << recipe.forest.octaves - 1)
    sift = max((SIFT_REACH << level for level in settings.sift_levels), default=0)
    return _score_reach(settings) + max(maps, APPEARANCE_REACH[settings.context], sift)


def _score_reach(settings: BoosterSettings) -> int:
    """How far from a pixel a score of the first pass can change the result."""
    passes = settings.passes * anchor_reach(settings.stride) + (settings.passes - 1) * LAYOUT_REACH
    return SPREAD_REACH + settings.smoothing * LINK_RADIUS + passes
