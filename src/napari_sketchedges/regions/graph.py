"""The basins of an image as a graph, whose edges are the walls between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.arrays import Array, FloatImage, Mask
from ..core.progress import Progress, silent
from .basins import basins_within, find_basins, floors_of_pieces
from .merging import heights
from .painted import read_strokes
from .walls import Walls, find_walls

RateWalls = Callable[[Array], tuple[Array, Array]]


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


def find_graph(
    probability: FloatImage,
    mask: Mask | None,
    painted: Mask | None,
    size: Array,
    scale: float,
    progress: Progress = silent,
) -> tuple[Array, WallGraph]:
    """The basins of a plane or a volume, and their graph."""
    progress(0.0, "Finding basins")
    basins, floors = find_basins(probability, size, scale)
    if mask is not None:
        basins, floors = basins_within(mask, basins, floors)
    apart = np.empty((0, 2), np.int64)
    if painted is not None and painted.any():
        whole_basins = basins
        basins, apart = read_strokes(painted, basins, probability, scale)
        floors = floors_of_pieces(basins, whole_basins, floors)
    progress(0.6, "Measuring walls")
    sizes = np.bincount(basins.ravel() if mask is None else basins[mask])
    return basins, WallGraph(sizes, floors, find_walls(basins, len(floors), probability, size), apart)
