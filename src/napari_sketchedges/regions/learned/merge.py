"""A learned merge from end to end: fragments, their statistics, and the rounds that merge them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.image.quantising import to_bytes
from ..graph import RateWalls, WallGraph
from ..merging import merge_basins, regions_after
from .features import wall_features
from .rounds import merge_in_rounds
from .statistics import AMOUNT, CORE, CUES, DRAWN, IN_CORE, MAP, Statistics, gather_statistics

FAINT = 0.1
"""Walls that are lower than this, as erased ones are, go unasked. The regions that remain are the fragments."""
WALL_LIKE = 128
"""The likeness of a pixel that is as bright, or as dark, as a typical wall."""


@dataclass(frozen=True)
class LearnedMerge:
    """A model's classifier of walls, bound to an image.

    Attributes
    ----------
    classify : callable
        Turns `wall_features` into the probability that each wall is real.
    read_cues : callable
        Given the index of a plane of the edge map, returns `find_cues` there, in the map's pixels.
    """

    classify: Callable[[FloatImage], Array]
    read_cues: Callable[[tuple[int, ...]], FloatImage]

    def cues(self, index: tuple[int, ...], shape: tuple[int, ...]) -> FloatImage:
        """The cues of the plane or the volume, of this `shape`, at an index along the leading axes."""
        if len(shape) == 2:
            return self.read_cues(index)
        cues = np.empty((len(first := self.read_cues((*index, 0))), *shape), np.float32)
        for plane in range(shape[0]):
            cues[:, plane] = self.read_cues((*index, plane)) if plane else first
        return cues

    def merge(self, faint: Array, fragments: Statistics, apart: Array) -> tuple[Array, Array, RateWalls]:
        """Return `RegionHierarchy.merges`, `ratings` and `rate_walls`. The `faint` merges made the fragments."""
        merges, ratings = merge_in_rounds(fragments, self._rate, fragments.members[apart])
        return np.concatenate([faint, merges]), np.pad(ratings, (len(faint), 0)), partial(self._rate_walls, fragments)

    def _rate(self, statistics: Statistics, walls: Array) -> Array:
        """The share of a wall that a person drew is real, whatever the classifier makes of it."""
        drawn = statistics.walls[walls, DRAWN] / statistics.walls[walls, AMOUNT]
        return np.minimum(drawn + (1 - drawn) * self.classify(wall_features(statistics, walls)), 1)

    def _rate_walls(self, fragments: Statistics, regions: Array) -> tuple[Array, Array]:
        """As `WallGraph.rate_walls`, for regions that are made of whole fragments."""
        merged = np.empty(len(fragments.regions), regions.dtype)
        merged[fragments.members] = regions
        statistics = fragments.pooled(merged)[0]
        return statistics.basins, self._rate(statistics, np.arange(len(statistics.walls)))


def find_fragments(
    basins: Array, graph: WallGraph, probability: FloatImage, cues: FloatImage, steps: Array
) -> tuple[Array, Statistics]:
    """Return the merges that make the fragments of a plane or a volume, and their statistics."""
    merges = merge_basins(graph.walls, graph.floors, graph.apart, FAINT)[0]
    fragments = regions_after(merges, len(graph.sizes))
    return merges, gather_statistics(basins, fragments, graph.walls.basins, probability, cues, steps)


def likeness_to_walls(brightness: FloatImage, fragments: Statistics) -> ByteImage:
    """0 at the brightness of the regions' cores and `WALL_LIKE` at that of strong walls, if those stand out."""
    walls = fragments.walls[fragments.walls[:, MAP] > fragments.walls[:, AMOUNT] / 2]
    if not len(walls):
        return np.zeros(brightness.shape, np.uint8)
    level, square = fragments.regions[:, IN_CORE : IN_CORE + 2].sum(axis=0) / fragments.regions[:, CORE].sum()
    contrast = walls[:, CUES].sum() / walls[:, AMOUNT].sum() - level
    stands_out = contrast**2 > max(square - level**2, 1e-6)
    return to_bytes((brightness - np.float32(level)) * np.float32(WALL_LIKE / 255 / contrast if stands_out else 0))
