"""Projection pursuit (Friedman and Stuetzle, 1981): directions chosen so that a sum of hinges on them fits the truth.

A tree asks about one feature at a time. Each direction mixes an edgel's descriptors with its other features, so that
one question reads them all, and a hundred trees do the work of several hundred.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from ...core.arrays import ByteImage, FloatImage
from ...core.errors import SketchEdgesError
from ...core.image.quantising import to_bytes
from ...core.threads import in_chunks, thread_count
from .projection import Projection

HINGE = 128
"""The byte at which every hinge bends."""
_CHUNK = 8192
"""Edgels projected at a time, so that their features are transposed within the cache."""


@dataclass(frozen=True, eq=False)
class Pursuit:
    """What the booster needs beside the projection of its descriptors."""

    context: Projection
    """The part of each direction that reads the other features."""
    total: Projection
    """The sum of the hinges."""

    def fits(self, directions: int) -> bool:
        return self.context.fits(directions, self.context.weights.shape[1]) and self.total.fits(1, directions)

    def features(self, projected: FloatImage, context: ByteImage) -> ByteImage:
        """The sum of the hinges, and then each direction. `projected` is the descriptors' part of those."""
        if len(context) != self.context.weights.shape[1]:
            raise SketchEdgesError("This model is damaged: its projection does not fit its features.")

        def describe(some: slice) -> ByteImage:
            directions = to_bytes(projected[:, some] + self.context.apply(context[:, some].T.copy()))
            return np.concatenate([to_bytes(self.total.apply(np.maximum(directions, HINGE).T.copy())), directions])

        count = context.shape[1]
        return in_chunks(describe, count, min(ceil(count / thread_count()), _CHUNK))
