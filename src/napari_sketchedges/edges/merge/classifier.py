"""The trained classifier of walls."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.errors import SketchEdgesError
from ...core.image.quantising import to_bytes
from ..edgels.description import logistic
from ..edgels.ensemble import MAX_NODES, add_trees
from ..trees import Trees

EVEN_LEVEL = 0.4
"""The default `merge`. A wall that is as likely real as not is rated this."""
_EVEN_LOG_ODDS = np.float32(np.log(EVEN_LEVEL / (1 - EVEN_LEVEL)))


@dataclass(frozen=True, eq=False)
class WallClassifier:
    """Boosted trees that correct the plain merge's opinion of a wall, which is its mean boundary probability."""

    trees: Trees
    values: FloatImage
    ranges: FloatImage
    """(features, 2): the values of each that are stored as 0 and 255."""
    channels: Array
    """The image channels that the cues come from."""

    def check(self, model: Any) -> None:
        """Refuse arrays that could lead a kernel out of bounds."""
        self.trees.check(len(self.ranges), MAX_NODES)
        if len(self.values) != len(self.trees.feature):
            raise SketchEdgesError("its merge's values do not fit its trees")
        if not len(self.channels) or not np.isin(self.channels, range(model.input.count)).all():
            raise SketchEdgesError("its merge reads channels that do not exist")
        if self.ranges.shape[1] != 2 or not (self.ranges[:, 1] > self.ranges[:, 0]).all():
            raise SketchEdgesError("its merge's features have no ranges")

    def probability(self, features: FloatImage) -> FloatImage:
        """That each wall is real, with even odds moved to `EVEN_LEVEL`. `features` is (features, walls)."""
        if len(features) != len(self.ranges):
            raise SketchEdgesError("This model is damaged: its merge does not fit the features of a wall.")
        return logistic(self.log_odds(features) + _EVEN_LOG_ODDS)

    def log_odds(self, features: FloatImage) -> FloatImage:
        scores = prior_log_odds(features)
        add_trees(scores, as_bytes(features, self.ranges), self.trees, self.values, range(len(self.trees)))
        return scores


def prior_log_odds(features: FloatImage) -> FloatImage:
    """What the plain merge says, at its default."""
    strength = np.clip(features[0], 0.02, 0.98)
    return np.log(strength / (1 - strength)) - _EVEN_LOG_ODDS


def as_bytes(features: FloatImage, ranges: FloatImage) -> ByteImage:
    low, high = ranges.T[..., None]
    return to_bytes((features - low) / (high - low))
