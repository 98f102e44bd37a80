"""Thinning a mask to lines one pixel wide (Guo and Hall, 1989), at a cost that follows its set pixels."""

import numpy as np

from ..arrays import Array, ByteImage, Mask
from ..threads import kernel


def skeleton(mask: Mask) -> Mask:
    """Thin a plane to its centre lines. The result is that of `skimage.morphology.thin`."""
    points = np.flatnonzero(np.pad(mask, 1))
    canvas = np.zeros(np.add(mask.shape, 2), np.uint8)
    thin_points(canvas, points)
    return canvas[1:-1, 1:-1].astype(bool)


def thin_points(canvas: ByteImage, points: Array) -> Mask:
    """Draw flat indices on a blank canvas, thin them there, and say which remain. None may lie on its border."""
    flat = canvas.reshape(-1)
    flat[points] = 1
    _thin(flat, canvas.shape[1], points.astype(np.int64), _REMOVABLE)
    return flat[points].view(bool)


def _removable() -> Mask:
    """For each of the two alternating passes, the neighbourhoods whose centre is removed."""
    # Bit i is neighbour i, anticlockwise from the east.
    x = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(bool)
    sides, corners, next_sides = x[0::2], x[1::2], np.roll(x[0::2], -1, axis=0)
    one_component = (~sides & (corners | next_sides)).sum(axis=0) == 1
    neighbours = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    is_simple = one_component & (neighbours >= 2) & (neighbours <= 3)
    return np.stack([is_simple & ~((x[1] | x[2] | ~x[7]) & x[0]), is_simple & ~((x[5] | x[6] | ~x[3]) & x[4])])


_REMOVABLE = _removable()


@kernel
def _thin(flat: Array, width: int, points: Array, removable: Mask) -> None:
    to_remove = np.empty(len(points), np.int64)
    count, subpass, idle_passes = len(points), 0, 0
    while idle_passes < 2:
        kept = removed = 0
        for index in range(count):
            at = points[index]
            above, below = at - width, at + width
            code = flat[at + 1] | flat[above + 1] << 1 | flat[above] << 2 | flat[above - 1] << 3
            code |= flat[at - 1] << 4 | flat[below - 1] << 5 | flat[below] << 6 | flat[below + 1] << 7
            is_removed = removable[subpass, code]
            to_remove[removed] = points[kept] = at
            removed += is_removed
            kept += not is_removed
        for index in range(removed):
            flat[to_remove[index]] = 0
        count, subpass = kept, 1 - subpass
        idle_passes = 0 if removed else idle_passes + 1
