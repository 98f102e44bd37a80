"""Joining a model's own maps with those of its base, and calibrating the result."""

from collections.abc import Sequence

from ...core.arrays import FloatImage, Mask
from ...core.image.filters import blur, blur_radius
from ...core.thinning.nms import NMS_REACH, find_crests
from ..calibration import Curve
from .prediction import FAINTEST_EDGE

_CREST_SIGMA = 0.7
"""Two maps may put one line a pixel apart, and this much blur gives their blend one crest."""
BLENDING_REACH = blur_radius(_CREST_SIGMA) + NMS_REACH


def blend(base: Sequence[FloatImage], own: Sequence[FloatImage], weight: float, junctions: bool) -> list[FloatImage]:
    """Mix maps that are in the order of `Edges.maps`. `weight` is the share of `own`. What only one has is kept."""
    probability = mix(base[0], own[0], weight)
    maps = [probability, probability * crests_of(probability, junctions)]
    if len(base) > 2 or len(own) > 2:
        maps.append(mix(base[2], own[2], weight) if min(len(base), len(own)) > 2 else max(base, own, key=len)[2])
    if len(base) > 3 or len(own) > 3:
        # The boundaries of a model that has no walls between objects stand in for them.
        maps.append(mix(base[3 if len(base) > 3 else 0], own[3 if len(own) > 3 else 0], weight))
    return maps


def mix(base: FloatImage, own: FloatImage, weight: float) -> FloatImage:
    return (1 - weight) * base + weight * own


def crests_of(probability: FloatImage, junctions: bool) -> Mask:
    return find_crests(blur(probability, _CREST_SIGMA), FAINTEST_EDGE, junctions)[0]


def calibrated(maps: Sequence[FloatImage], curve: Curve) -> list[FloatImage]:
    probability, thin = map(curve.apply, maps[:2])
    return [probability, thin * (thin >= FAINTEST_EDGE), *maps[2:]]
