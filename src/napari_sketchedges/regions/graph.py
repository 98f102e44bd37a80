"""The basins of an image as a graph, whose edges are the walls between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.arrays import Array
from .merging import heights
from .walls import Walls


@dataclass(frozen=True, eq=False)
class WallGraph:
    """What merging needs to know of the basins, so that it never reads a pixel.

    Attributes
    ----------
    sizes : (basins,) int array
        Their pixels.
    floors : (basins,) float array
        The lowest boundary probability in each.
    walls : Walls
    apart : (n, 2) int array
        Pairs of basins that a painted boundary keeps out of one region. They need not touch.
    """

    sizes: Array
    floors: Array
    walls: Walls
    apart: Array

    @classmethod
    def join(cls, graphs: Sequence[Self]) -> Self:
        """One graph of the planes of a stack, with each plane's basins numbered on from the last's."""
        starts = np.cumsum([0] + [len(graph.sizes) for graph in graphs])
        parts = [
            (one.sizes, one.floors, one.apart + start, one.walls.basins + start, *one.walls[1:])
            for one, start in zip(graphs, starts, strict=False)
        ]
        sizes, floors, apart, *walls = map(np.concatenate, zip(*parts, strict=True))
        return cls(sizes, floors, Walls(*walls), apart)

    def rate_walls(self, regions: Array) -> tuple[Array, Array]:
        """Given each basin's region, return two basins that face each other across each wall, and its probability."""
        walls, first = self.walls.between(regions)
        floors = np.ones(len(regions))
        np.minimum.at(floors, regions, self.floors)
        return self.walls.basins[first], heights(walls, floors)
