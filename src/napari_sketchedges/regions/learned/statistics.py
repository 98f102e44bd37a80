"""Sums over the pixels of regions and the faces of walls. They add up when regions merge, so pixels are read once."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Array, FloatImage
from ...core.threads import kernel
from ..walls import group_pairs

LEVELS = (0.1, 0.3, 0.5, 0.7, 1.0)
"""A wall keeps the extent that reaches each of these probabilities. Only a drawn edge reaches the last."""

_CORE_FALL, _LEAST_CORE = 5, 0.01
"""A pixel counts less for its region's core as its probability rises to 1/5. It always counts a little, so that no core
is empty."""

# The columns of both tables. Lengths are in pixels at a scale of 1.
AMOUNT = 0
"""A region's area or volume, and a wall's length or area. The other columns are sums weighted by it."""
PLACE, SPREAD = 1, 4
"""The three coordinates, and their six products: 00, 11, 22, 01, 02 and 12."""
MAP = 10
"""The boundary probability, and its square."""
REACHED = 12
"""Of a wall: see `LEVELS`."""
DRAWN = REACHED + len(LEVELS) - 1
BORDER, CORE, IN_CORE = 12, 13, 14
"""Of a region: its extent along the border or mask; its amount away from walls; the first cue and its square there."""
CUES = 17
"""Each cue, and its square."""


class Statistics(NamedTuple):
    """A row for each region, and one for each two that touch."""

    regions: Array
    walls: Array
    sides: Array
    """(walls, 2): the regions, the lower number first."""
    basins: Array
    """(walls, 2): two basins that face each other across each."""
    members: Array
    """The region of each basin."""
    axes: int

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The planes of a stack as one, with each plane's regions and basins numbered on from the last's."""
        starts = np.cumsum([0] + [len(one.regions) for one in parts])
        basin_starts = np.cumsum([0] + [len(one.members) for one in parts])
        moved = [
            (one.regions, one.walls, one.sides + start, one.basins + basin_start, one.members + start)
            for one, start, basin_start in zip(parts, starts, basin_starts, strict=False)
        ]
        regions, walls, sides, basins, members = map(np.concatenate, zip(*moved, strict=True))
        return cls(regions, walls, sides, basins, members, parts[0].axes)

    def pooled(self, merged: Array) -> tuple["Statistics", Array]:
        """The statistics once each region has become the one that `merged` says, and each new wall's first old one."""
        sides, first, group = group_pairs(merged[self.sides])
        regions, walls = (
            _sum_rows(self.regions, merged, merged.max(initial=-1) + 1),
            _sum_rows(self.walls, group, len(sides)),
        )
        return Statistics(regions, walls, sides, self.basins[first], merged[self.members], self.axes), first


def gather_statistics(
    basins: Array, regions: Array, pairs: Array, probability: FloatImage, cues: FloatImage, steps: Array
) -> Statistics:
    """Measure a plane or a volume.

    `regions` holds each basin's region, and `pairs` every two basins that touch. `cues` is (cues, *shape), and `steps`
    is the size of a pixel along each axis.
    """
    sides, first, _ = group_pairs(regions[pairs])
    count, width = regions.max(initial=-1) + 1, CUES + 2 * len(cues)
    starts = np.searchsorted(sides[:, 0], np.arange(count + 1))
    found = Statistics(
        np.zeros((count, width)), np.zeros((len(sides), width)), sides, pairs[first], regions, basins.ndim
    )
    shape = (1,) * (3 - basins.ndim) + basins.shape
    labels = np.append(regions, -1).astype(np.int32)[basins].reshape(shape)
    planes = np.ascontiguousarray(probability).reshape(shape), np.ascontiguousarray(cues).reshape(-1, *shape)
    steps = np.r_[np.ones(3 - basins.ndim), steps]
    _sum_regions(labels, *planes, steps, found.regions)
    _sum_walls(labels, *planes, steps, 3 - basins.ndim, starts, sides[:, 1].copy(), found.walls, found.regions)
    return found


@kernel
def _sum_rows(rows: Array, group: Array, count: int) -> Array:
    """Add up the rows of each of `count` groups. Those of group −1 are dropped."""
    sums = np.zeros((count, rows.shape[1]))
    for row in range(len(rows)):
        if group[row] >= 0:
            for column in range(rows.shape[1]):
                sums[group[row], column] += rows[row, column]
    return sums


@kernel
def _moments(z: float, y: float, x: float) -> tuple:
    """The columns from `AMOUNT` to the last of `SPREAD`, for a point."""
    return 1.0, z, y, x, z * z, y * y, x * x, z * y, z * x, y * x


@kernel
def _sum_regions(labels: Array, probability: FloatImage, cues: FloatImage, steps: Array, sums: Array) -> None:
    """Go by runs of one label along a row, so that each sum stays in a register."""
    pixel, width = steps.prod(), labels.shape[2]
    for z in range(labels.shape[0]):
        for y in range(labels.shape[1]):
            start = 0
            for stop in range(1, width + 1):
                region = labels[z, y, start]
                if stop < width and labels[z, y, stop] == region:
                    continue
                if region >= 0:
                    length = stop - start
                    middle = (start + stop - 1) / 2
                    for column, value in enumerate(_moments(z * steps[0], y * steps[1], middle * steps[2])):
                        sums[region, column] += pixel * length * value
                    # A run is no point: it has a variance along the row.
                    sums[region, SPREAD + 2] += pixel * length * (length**2 - 1) / 12 * steps[2] ** 2
                    total = squares = core = in_core = squares_in_core = 0.0
                    for x in range(start, stop):
                        value, cue = probability[z, y, x], cues[0, z, y, x]
                        weight = max(1 - _CORE_FALL * value, _LEAST_CORE)
                        total, squares, core = total + value, squares + value * value, core + weight
                        in_core, squares_in_core = in_core + weight * cue, squares_in_core + weight * cue * cue
                    # The 0 steps over `BORDER`, which is summed with the walls.
                    for column, value in enumerate((total, squares, 0.0, core, in_core, squares_in_core)):
                        sums[region, MAP + column] += pixel * value
                    for cue in range(len(cues)):
                        total = squares = 0.0
                        for x in range(start, stop):
                            total, squares = total + cues[cue, z, y, x], squares + cues[cue, z, y, x] ** 2
                        sums[region, CUES + 2 * cue] += pixel * total
                        sums[region, CUES + 2 * cue + 1] += pixel * squares
                start = stop


@kernel
def _sum_walls(
    labels: Array,
    probability: FloatImage,
    cues: FloatImage,
    steps: Array,
    first_axis: int,
    starts: Array,
    partners: Array,
    sums: Array,
    regions: Array,
) -> None:
    """The walls of region `a` with higher ones are the rows from `starts[a]`, whose `partners` are in order.

    A face with a region on one side alone is added to that region's `BORDER`.
    """
    depth, height, width = labels.shape
    outside, crossings = np.full(width, -1, labels.dtype), np.empty(width + 1, np.int64)
    for axis in range(first_axis, 3):
        dz, dy, dx, face = int(axis == 0), int(axis == 1), int(axis == 2), steps.prod() / steps[axis]
        for z in range(-dz, depth):
            for y in range(-dy, height):
                row = labels[z, y] if min(z, y) >= 0 else outside
                beside = labels[z + dz, y + dy] if z + dz < depth and y + dy < height else outside
                for x in crossings[: _find_crossings(row, beside, dx, crossings)]:
                    a, b = row[x] if x >= 0 else -1, beside[x + dx] if x + dx < width else -1
                    if min(a, b) < 0:
                        regions[max(a, b), BORDER] += face
                        continue
                    wall, end = starts[min(a, b)], starts[min(a, b) + 1] - 1
                    while wall < end:
                        middle = (wall + end) // 2
                        wall, end = (middle + 1, end) if partners[middle] < max(a, b) else (wall, middle)
                    place = (z + dz / 2) * steps[0], (y + dy / 2) * steps[1], (x + dx / 2) * steps[2]
                    for column, moment in enumerate(_moments(*place)):
                        sums[wall, column] += face * moment
                    value = max(probability[z, y, x], probability[z + dz, y + dy, x + dx])
                    sums[wall, MAP] += face * value
                    sums[wall, MAP + 1] += face * value * value
                    for index in range(len(LEVELS)):
                        sums[wall, REACHED + index] += face * (value >= LEVELS[index])
                    for cue in range(len(cues)):
                        mean = (cues[cue, z, y, x] + cues[cue, z + dz, y + dy, x + dx]) / 2
                        sums[wall, CUES + 2 * cue] += face * mean
                        sums[wall, CUES + 2 * cue + 1] += face * mean * mean


@kernel
def _find_crossings(row: Array, beside: Array, shift: int, found: Array) -> int:
    """List each x where `row[x]` differs from `beside[x + shift]`, with −1 beyond their ends. Return how many."""
    found[0], count, ahead = -1, shift * (beside[0] >= 0), beside[shift:]
    for x in range(len(ahead)):
        found[count] = x
        count += row[x] != ahead[x]
    found[count] = len(row) - 1
    return count + shift * (row[-1] >= 0)
