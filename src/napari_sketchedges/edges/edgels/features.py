"""The groups of the booster's features, as bytes shaped (features, edgels)."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np

from ...core.arrays import ByteImage, FloatImage
from ...core.image.pyramids import halve
from ...core.image.quantising import to_bytes
from ...core.settings.recipe import BoosterSettings
from ...core.threads import in_chunks, together
from .appearance import Appearance, ordered
from .candidates import Edgels
from .chains import CHAIN_REACH, chain_features
from .curves import Curves
from .enclosure import ENCLOSURE_REACH, enclosure_features
from .nearby import NEARBY_REACH, nearby_edge_features
from .projection import Projection
from .sift import SiftPlanes

LAYOUT_REACH = max(CHAIN_REACH, ENCLOSURE_REACH, NEARBY_REACH)
SCALE_REACH = 9
"""How far `scale_features` reads, in the pixels of each scale: 8 along the edge, and 1 to interpolate."""
_SQUARINGS = {"none": (1, 3), "near": (1, 3), "wide": (2,), "full": (1, 3)}
"""For each `context`, how weak the walls of each enclosure may be."""
_CHUNK = 1024
"""Edgels described at a time. Each descriptor takes about 1 kB until it is projected."""
_NEIGHBOURS = 12_000
"""Edgels whose other features are read at a time, so that the rows round them stay in the cache."""


def as_bytes(rows: Iterable[FloatImage]) -> ByteImage:
    return np.concatenate([to_bytes(block) for block in rows])


def project_descriptors(planes: SiftPlanes, edgels: Edgels, projection: Projection) -> FloatImage:
    if not planes.words:
        return np.repeat(projection.offset[:, None], len(edgels), axis=1)
    return in_chunks(lambda some: projection.apply(planes.describe(edgels[some])), len(edgels), _CHUNK)


def own_features(
    edgels: Edgels, maps: list[FloatImage], appearance: Appearance, settings: BoosterSettings
) -> ByteImage:
    """What the image, and the forest's `maps` at each scale, say about each edgel."""

    def describe(chunk: slice) -> ByteImage:
        some = edgels[chunk]
        scales = scale_features(maps, some) if settings.scales else ()
        context = appearance.features(some) if settings.context != "none" else ()
        return as_bytes(chain([np.empty((0, len(some)), np.float32)], scales, context))

    return in_chunks(describe, len(edgels), _NEIGHBOURS)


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


def layout_features(curves: Curves, signals: FloatImage, settings: BoosterSettings) -> ByteImage:
    """What the scores of all the edgels say about each anchor."""
    some, thin = curves.anchors.edgels, curves.edgels.draw(curves.strength)
    half = halve(thin)
    groups = [
        chain_features(curves.edgels, curves.following, curves.strength, signals, curves.anchors.indices),
        *(enclosure_features(some, half, signals, squarings) for squarings in _SQUARINGS[settings.context]),
        nearby_edge_features(some, thin, half),
    ]
    return np.concatenate(together(*(partial(as_bytes, group) for group in groups)))
