"""Merging basins, the weakest wall first.

After a merge, the two walls with a common neighbour become one, of their mean strength. So a gap counts only for its
share of a wall, where a plain watershed would leak through it.
"""

import heapq

import numpy as np

from ..core.arrays import Array
from ..core.threads import kernel
from .walls import Walls

NONE = -1


def merge_basins(walls: Walls, floors: Array) -> tuple[Array, Array]:
    """Return, in order, the two touching basins that each merge joins, and the level at which it happens."""
    merged, levels = np.empty(len(floors), np.int64), np.empty(len(floors))
    done = _merge(walls.basins.copy(), walls.extent.copy(), walls.strength.copy(), floors.astype(float), merged, levels)
    return walls.basins[merged[:done]], np.maximum.accumulate(levels[:done])


@kernel
def _merge(sides: Array, extent: Array, strength: Array, floors: Array, merged: Array, levels: Array) -> int:
    """Return the number of merges. Where a mask parts the image, the walls run out before all is one region."""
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
    while len(queue) > 0 and done < count - 1:
        level, wall = heapq.heappop(queue)
        if not extent[wall]:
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
            extent[twin] += extent[wall]
            strength[twin] += (strength[wall] - strength[twin]) * extent[wall] / extent[twin]
            extent[wall] = 0
            heapq.heappush(queue, (_height(twin, sides, strength, floors), twin))
    return done


@kernel
def _height(wall: int, sides: Array, strength: Array, floors: Array) -> float:
    """A wall's strength, or less if it hardly rises above a region's floor, as round a dip within a thick wall."""
    return min(strength[wall], 2 * (strength[wall] - max(floors[sides[wall, 0]], floors[sides[wall, 1]])))
