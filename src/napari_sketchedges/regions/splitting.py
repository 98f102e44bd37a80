"""Parting a region in two, along its best wall."""

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import Array, FloatImage, Mask
from ..core.disjoint_sets import find_root, join
from ..core.threads import kernel
from .basins import FINE_SIGMA
from .graph import WallGraph
from .merging import merge_basins, regions_after
from .walls import Walls

Point = tuple[int, ...]


def split_basins(basins: Array, inside: Mask, a: Point, b: Point, graph: WallGraph, merges: Array) -> Mask:
    """The part of `inside` that goes with `b`, where the two points are in different basins.

    The hierarchy's merges are made again, up to the one that would join the points. What is left goes to either side,
    the weakest wall first.
    """
    is_member = np.zeros(len(graph.sizes) + 1, bool)
    is_member[basins[inside]] = True
    members = np.flatnonzero(is_member[:-1])
    number = np.full(len(is_member), -1)
    number[members] = np.arange(len(members))

    def among_members(pairs: Array) -> Array:
        rows = np.flatnonzero(is_member[pairs[:, 0]])
        return rows[is_member[pairs[rows, 1]]]

    seeds, made = number[[basins[a], basins[b]]], number[merges[among_members(merges)]]
    parts = regions_after(made[: _merges_before_joining(made, len(members), seeds[0], seeds[1])], len(members))
    walls = Walls(*(values[among_members(graph.walls.basins)] for values in graph.walls))
    walls = walls._replace(basins=number[walls.basins]).between(parts)[0]
    rest = merge_basins(walls, np.zeros(len(members)), parts[seeds][None])[0]
    sides = regions_after(rest, len(members))[parts]
    is_member[members] = sides == sides[seeds[1]]
    return is_member[basins] & inside


def split_pixels(probability: FloatImage, inside: Mask, a: Point, b: Point, scale: float) -> Mask:
    """The part of `inside` that goes with `b`, by a watershed from the two points."""
    from skimage.segmentation import watershed  # Slow to import, and most splits follow the basins.

    seeds = np.zeros(inside.shape, np.int32)
    seeds[a], seeds[b] = 1, 2
    return watershed(ndi.gaussian_filter(probability, FINE_SIGMA * scale, axes=(-2, -1)), seeds, mask=inside) == 2


@kernel
def _merges_before_joining(merges: Array, count: int, a: int, b: int) -> int:
    parents = np.arange(count)
    for index in range(len(merges)):
        join(parents, merges[index, 0], merges[index, 1])
        if find_root(parents, a) == find_root(parents, b):
            return index
    return len(merges)
