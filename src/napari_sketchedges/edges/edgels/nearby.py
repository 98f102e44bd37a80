"""Context features from the other edges near each edgel. All lie in 0..1."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import FloatImage
from ...core.image.filters import blur
from ...core.image.pyramids import halve
from .appearance import SIDE_DISTANCE, ordered
from .candidates import Edgels

NEARBY_REACH = 84
"""How far from an edgel another can change these features: the coarsest level's offset and blur."""
_DISTANCE_BANDS = ((3, 4), (5, 7, 9), (11, 13, 15, 17), (20, 23, 26, 29, 32))
"""Distances along the normal, in pixels. The first band is read at full size, and the rest at half size."""


def nearby_edge_features(edgels: Edgels, thin: FloatImage, half: FloatImage) -> Iterator[FloatImage]:
    """`thin` is the map of every edgel's score, and `half` is that at half size."""
    scores = edgels.read(thin)
    yield np.sqrt(scores[np.newaxis])

    # The strongest edge on each side, in each band. Halving a line halves its height, which the gain undoes.
    for distances in _DISTANCE_BANDS:
        plane, level, gain = (thin, 0, 1) if distances[0] < 5 else (half, 1, 2)
        strongest = gain * np.max([edgels.sides(plane, level, distance) for distance in distances], axis=0)
        yield np.sqrt(ordered(*strongest))
        yield scores / (scores + strongest.max(axis=0) + 0.01)

    # The density of edges around and on each side, and their mean score.
    density = np.array([half, halve(thin * thin)])
    for level in (2, 3, 4):
        density = halve(density)
        smooth = blur(density, 1.0)
        around, (bright, dark) = edgels.sample(smooth, level), edgels.sides(smooth, level, SIDE_DISTANCE * 2**level)
        mean_score = around[1:] / (around[:1] + 1e-5)
        yield np.sqrt(6 * np.concatenate([around[:1], ordered(bright[:1], dark[:1])]))
        yield np.sqrt(mean_score)
        yield scores / (scores + mean_score + 0.01)
