"""Context features from the other edges near each edgel. All lie in 0..1."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import FloatImage
from ...core.image.filters import blur, halve
from .appearance import ordered
from .candidates import Edgels

RIVAL_REACH = 84
_RAYS = ((3, 4), (5, 7, 9), (11, 13, 15, 17), (20, 23, 26, 29, 32))


def rival_features(edgels: Edgels, scores: FloatImage) -> Iterator[FloatImage]:
    thin = edgels.draw(scores)
    half = halve(thin)
    yield np.sqrt(scores[np.newaxis])

    # The strongest edge met on the way out to each side.
    for distances in _RAYS:
        plane, level, gain = (thin, 0, 1) if distances[0] < 5 else (half, 1, 2)
        met = gain * np.max([edgels.sides(plane, level, distance) for distance in distances], axis=0)
        yield np.sqrt(ordered(*met))
        yield scores / (scores + met.max(axis=0) + 0.01)

    # How crowded it is around and on each side, and how strong the crowd is.
    crowd = np.array([half, halve(thin * thin)])
    for level in (2, 3, 4):
        crowd = halve(crowd)
        smooth = blur(crowd, 1.0)
        around, (bright, dark) = edgels.sample(smooth, level), edgels.sides(smooth, level, 1.75 * 2**level)
        typical = around[1:] / (around[:1] + 1e-5)
        yield np.sqrt(6 * np.concatenate([around[:1], ordered(bright[:1], dark[:1])]))
        yield np.sqrt(typical)
        yield scores / (scores + typical + 0.01)
