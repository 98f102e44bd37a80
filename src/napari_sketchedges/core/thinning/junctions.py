"""Closing the small gaps that suppression leaves where a branch meets another edge.

That helps in networks of walls. In photographs it mostly ties texture to real edges, so it is a setting.
"""

import numpy as np

from ..arrays import Array, FloatImage, Mask
from ..threads import kernel

_LONGEST_GAP = 4
"""In pixels."""
_MIN_HEIGHT_RATIO = 0.7
"""A gap is closed only where the map stays within this ratio of the height at the line's end."""
JOINING_REACH = _LONGEST_GAP + 2


def join_junctions(crests: Mask, height: FloatImage, blurred: FloatImage, normals: FloatImage) -> Mask:
    """Extend each line's end to an edge of similar height just ahead. All arrays have a margin of one pixel."""
    joined = crests.copy()
    _join(*np.divmod(np.flatnonzero(crests), crests.shape[1]), crests, height, blurred, normals, joined)
    return joined


@kernel
def _join(
    rows: Array,
    columns: Array,
    crests: Mask,
    height: FloatImage,
    blurred: FloatImage,
    normals: FloatImage,
    joined: Mask,
) -> None:
    path = np.empty((_LONGEST_GAP, 2), np.int64)
    for i in range(len(rows)):
        row, column = rows[i], columns[i]
        around = (blurred[row - 1, column] + blurred[row + 1, column]) + (
            blurred[row, column - 1] + blurred[row, column + 1]
        )
        if around >= 4 * blurred[row, column]:  # A ripple on another edge's flank, not a branch.
            continue
        lowest, highest = _MIN_HEIGHT_RATIO * height[row, column], height[row, column] / _MIN_HEIGHT_RATIO
        for sign in (1.0, -1.0):
            y, x, down, along = row, column, sign * normals[1, row, column], -sign * normals[0, row, column]
            for steps in range(_LONGEST_GAP + 1):
                if _meets_crest(crests, y, x, down, along):
                    for step in range(steps):
                        joined[path[step, 0], path[step, 1]] = True
                    break
                y, x = _step_ahead(height, y, x, down, along)
                is_inside = 0 < y < crests.shape[0] - 1 and 0 < x < crests.shape[1] - 1
                if steps == _LONGEST_GAP or not is_inside or not lowest <= height[y, x] <= highest:
                    break
                path[steps, 0], path[steps, 1] = y, x


@kernel
def _meets_crest(crests: Mask, y: int, x: int, down: float, along: float) -> bool:
    """Whether a neighbour ahead, and not merely to the side, is a crest."""
    is_met = False
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            is_met |= crests[np.uint64(y + dy), np.uint64(x + dx)] & (dy * down + dx * along > 0.1)
    return is_met


@kernel
def _step_ahead(height: FloatImage, y: int, x: int, down: float, along: float) -> tuple[int, int]:
    """The highest neighbour within about 45° of this direction."""
    best_y, best_x, best = y, x, -1.0
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            if dy * down + dx * along > 0.75 and height[y + dy, x + dx] > best:
                best_y, best_x, best = y + dy, x + dx, height[y + dy, x + dx]
    return best_y, best_x
