"""Merging basins, the weakest wall first.

After a merge, the two walls with a common neighbour become one, of their mean strength. So a gap counts only for its
share of a wall, where a plain watershed would leak through it.
"""

import heapq

import numpy as np

from ..core.arrays import Array, Mask
from ..core.disjoint_sets import join, number_sets
from ..core.threads import kernel
from .walls import Walls

NONE = -1


def merge_basins(walls: Walls, floors: Array, apart: Array, up_to: float = np.inf) -> tuple[Array, Array]:
    """Return, in order, the two touching basins that each merge joins, and the height of the wall that it removes.

    No merge brings together a pair of basins that is listed in `apart`. They end where the walls pass `up_to`.
    """
    walls, is_bound = with_bonds(walls, apart)
    merged, levels = np.empty(len(floors), np.int64), np.empty(len(floors))
    sides, extent, strength = (values.copy() for values in walls)
    done = _merge(sides, extent, strength, is_bound, floors.astype(float), up_to, merged, levels)
    return walls.basins[merged[:done]], levels[:done]


def with_bonds(walls: Walls, apart: Array) -> tuple[Walls, Mask]:
    """Say which walls bind. Two basins that must stay apart, and do not touch, get a wall of next to no extent."""
    if not len(apart):
        return walls, np.zeros(len(walls.extent), bool)
    bonds = Walls(apart, np.full(len(apart), 1e-9), np.ones(len(apart)))
    both = Walls(*map(np.concatenate, zip(bonds, walls, strict=True)))
    walls, first = both.between(np.arange(both.basins.max() + 1))
    return walls, first < len(apart)


def regions_after(merges: Array, count: int) -> Array:
    """The region of each of `count` basins after some merges, numbered from 0 in the order of their first basins."""
    regions = np.arange(count, dtype=np.int32)
    _join_all(regions, merges)
    return regions


def heights(walls: Walls, floors: Array) -> Array:
    """The level at which `merge_basins` would remove each wall, if it came to it now."""
    result = np.empty(len(walls.strength))
    _heights(walls.basins, walls.strength, floors, result)
    return result


@kernel
def _join_all(regions: Array, merges: Array) -> None:
    for index in range(len(merges)):
        join(regions, merges[index, 0], merges[index, 1])
    number_sets(regions)


@kernel
def _heights(sides: Array, strength: Array, floors: Array, result: Array) -> None:
    for wall in range(len(sides)):
        result[wall] = _height(wall, sides, strength, floors)


@kernel
def _merge(
    sides: Array,
    extent: Array,
    strength: Array,
    is_bound: Mask,
    floors: Array,
    up_to: float,
    merged: Array,
    levels: Array,
) -> int:
    """Return the number of merges. Where a mask or paint parts the image, they end before all is one region."""
    count = len(floors)
    # Each region has a linked list of half-walls: 2 × wall + the side that the region is on.
    first, following, degree = np.full(count, NONE), np.full(sides.size, NONE), np.full(count, 0)
    # A wall of several stretches is recorded as its weakest, since a small region should leave by that one.
    weakest = np.arange(len(sides))
    between = {}
    queue = [(0.0, 0)][:0]  # Empty, but of a type that numba can tell.
    for wall in range(len(sides)):
        between[sides[wall, 0] * count + sides[wall, 1]] = wall
        heapq.heappush(queue, (_height(wall, sides, strength, floors), wall))
        for side in range(2):
            region = sides[wall, side]
            following[2 * wall + side], first[region] = first[region], 2 * wall + side
            degree[region] += 1

    done = 0
    while len(queue) > 0 and done < count - 1 and queue[0][0] <= up_to:
        level, wall = heapq.heappop(queue)
        if not extent[wall] or is_bound[wall]:
            continue
        # The entry is stale if the wall has since been averaged with a stronger one, or a floor has dropped.
        height = _height(wall, sides, strength, floors)
        if height > level:
            heapq.heappush(queue, (height, wall))
            continue
        merged[done], levels[done], extent[wall] = weakest[wall], level, 0
        done += 1

        # The region with fewer walls hands them over, so that no wall moves often.
        kept, gone = sides[wall, 0], sides[wall, 1]
        if degree[kept] < degree[gone]:
            kept, gone = gone, kept
        degree[kept] += degree[gone]
        floors[kept] = min(floors[kept], floors[gone])
        while first[gone] != NONE:
            half = first[gone]
            first[gone], wall = following[half], half >> 1
            if not extent[wall]:
                continue
            other = sides[wall, 1 - (half & 1)]
            key = min(kept, other) * count + max(kept, other)
            if key not in between:
                between[key], sides[wall, half & 1] = wall, kept
                following[half], first[kept] = first[kept], half
                continue
            twin = between[key]
            if strength[wall] < strength[twin]:
                weakest[twin] = weakest[wall]
            is_bound[twin] |= is_bound[wall]
            extent[twin] += extent[wall]
            strength[twin] += (strength[wall] - strength[twin]) * extent[wall] / extent[twin]
            extent[wall] = 0
            heapq.heappush(queue, (_height(twin, sides, strength, floors), twin))
    return done


@kernel
def _height(wall: int, sides: Array, strength: Array, floors: Array) -> float:
    """A wall's strength, or less if it hardly rises above a region's floor, as round a dip within a thick wall."""
    return min(strength[wall], 2 * (strength[wall] - max(floors[sides[wall, 0]], floors[sides[wall, 1]])))
