"""The curve that puts a trained model's map on the scale that every default expects."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import FloatImage
from ..core.errors import SketchEdgesError
from ..core.threads import kernel


@dataclass(frozen=True, eq=False)
class Curve:
    """A rising curve from 0..1 to 0..1."""

    knots: FloatImage
    """Its values at evenly spaced points, between which it is straight."""

    def check(self, model: Any) -> None:
        """Refuse knots that could lead the kernel out of bounds, or give no probability."""
        knots = self.knots
        if len(knots) < 2 or knots[0] != 0 or knots[-1] > 1 or (np.diff(knots) < 0).any():
            raise SketchEdgesError("its calibration does not rise from 0 to at most 1")

    def apply(self, values: FloatImage) -> FloatImage:
        result = np.empty(values.shape, np.float32)
        _interpolate(self.knots, values.ravel(), result.ravel())
        return result


@kernel
def _interpolate(knots: FloatImage, values: FloatImage, result: FloatImage) -> None:
    steps = len(knots) - 1
    for i in range(len(values)):
        place = min(values[i], 1.0) * steps if values[i] > 0 else 0.0
        knot = min(int(place), steps - 1)
        result[i] = knots[knot] + (place - knot) * (knots[knot + 1] - knots[knot])
