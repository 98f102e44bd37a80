"""The groups of the booster's features, as bytes shaped (features, edgels)."""

from collections.abc import Iterable, Iterator

import numpy as np

from ...core.arrays import ByteImage, FloatImage
from ...core.image.filters import to_bytes
from ...core.threads import in_threads
from .appearance import ordered
from .candidates import Edgels
from .chains import CHAIN_REACH, chain_features
from .enclosure import ENCLOSURE_REACH, enclosure_features
from .nearby import NEARBY_REACH, nearby_edge_features
from .projection import Projection
from .sift import SiftPlanes

LAYOUT_REACH = max(CHAIN_REACH, ENCLOSURE_REACH, NEARBY_REACH)
SCALE_REACH = 9
"""How far `scale_features` reads, in the pixels of each scale: 8 along the edge, and 1 to interpolate."""
_CHUNK = 1024
"""Edgels described at a time. Each descriptor takes about 1 kB until it is projected."""


def as_bytes(rows: Iterable[FloatImage]) -> ByteImage:
    return np.concatenate([to_bytes(block) for block in rows])


def descriptor_features(planes: SiftPlanes, edgels: Edgels, projection: Projection) -> ByteImage:
    def project(start: int) -> ByteImage:
        return to_bytes(projection.apply(planes.describe(edgels[start : start + _CHUNK])))

    return np.concatenate(list(in_threads(project, range(0, len(edgels), _CHUNK))), axis=1)


def scale_features(maps: list[FloatImage], edgels: Edgels) -> Iterator[FloatImage]:
    """The forest's output at each scale: on the edgel, beside it and further along it."""
    for level, boundary in enumerate(maps):
        pixel = 2**level
        centre = edgels.sample(boundary, level)
        yield np.sqrt(2 * centre)
        for across in (1.5 * pixel, 3 * pixel):
            yield np.sqrt(2 * ordered(*edgels.sides(boundary, level, across)))
        beside = np.add(*edgels.sides(boundary, level, 2 * pixel))
        yield centre / (centre + beside / 2 + 1e-4)
        for along in (3 * pixel, 8 * pixel):
            yield np.sqrt(2 * ordered(*(edgels.sample(boundary, level, along=sign * along) for sign in (1, -1))))


def layout_features(edgels: Edgels, scores: FloatImage, signals: FloatImage) -> ByteImage:
    """What the scores of the other edgels say about each one."""
    groups = [
        chain_features(edgels, scores, signals),
        enclosure_features(edgels, scores, signals, 1),
        enclosure_features(edgels, scores, signals, 3),
        nearby_edge_features(edgels, scores),
    ]
    return np.concatenate(list(in_threads(as_bytes, groups)))
