"""Making cells touch that another tool has parted by a line of 0."""

from numbers import Integral

import numpy as np

from ..core.arrays import Array, Mask, Window
from ..core.errors import SketchEdgesError
from ..core.tiling import whole
from .numbering import runs

THIN = 2
"""Pixels. A watershed's line is no wider than this along a row or a column."""
WIDEST_SHARE = 0.35
"""Of the mean chord through a cell. Gaps that are typically wider are the space between separate objects."""
UNEVENNESS = 3
"""A painted or thresholded line is in places this many times as wide as it typically is."""
MOST_TOUCHING = 0.25
"""Cells that are parted by lines touch at fewer places than this for each place where a line parts them."""
SAMPLED_LINES = 1024


def without_lines(index: Array, kept: Mask | None, gap: int | None) -> Array:
    """Give the 0s of each line to the nearest region. Wider space, and all that is not `kept`, stays 0.

    `gap` is the widest line in pixels, or None to tell it from the labels. With no line, this returns `index` itself.
    """
    if gap is not None and (not isinstance(gap, Integral) or gap < 0):
        raise SketchEdgesError(f"gap must be a whole number of pixels from 0 up, or None, but it is {gap!r}.")
    if index.all() or not (gap := widest_line(index) if gap is None else int(gap)):
        return index
    is_empty = index == 0
    is_line = is_empty & ~_holding_boxes(is_empty, gap + 1)
    closed = np.pad(index, 1)
    flat, points = closed.ravel(), np.flatnonzero(np.pad(is_line if kept is None else is_line & kept, 1))
    strides = np.array(closed.strides) // closed.itemsize
    for _ in range(gap):
        # The higher number always wins a tie, so that a wall keeps to one side of its line.
        found = np.maximum.reduce([flat[points + offset] for offset in (*strides, *-strides)])
        flat[points], points = found, points[found == 0]
    return np.ascontiguousarray(closed[(slice(1, -1),) * index.ndim])


def inside_frame(index: Array) -> Window:
    """Leave out a thin frame of 0 that cells line for most of its length. Tools that draw walls draw one there too."""
    for width in range(min(THIN + 1, (min(index.shape) + 1) // 2)):
        inner = tuple(slice(width, size - width) for size in index.shape)
        rim = np.concatenate([index[inner].take([0, -1], axis).ravel() for axis in range(index.ndim)])
        if rim.any():
            is_tissue = np.count_nonzero(rim) > rim.size / 2 and np.ptp(rim[rim > 0]) > 0
            return inner if is_tissue else whole(index.shape)
    return whole(index.shape)


def widest_line(index: Array) -> int:
    """How wide a stretch of 0 may be and still be a wall, judged by what rows and columns meet on leaving a cell."""
    touching, gaps, chords = 0, [], []
    for axis, size in enumerate(index.shape):
        stride = 1 + int((index.size / size / SAMPLED_LINES) ** (1 / (index.ndim - 1)))
        lines = np.moveaxis(index, axis, -1)[(slice(None, None, stride),) * (index.ndim - 1)]
        starts, lengths = runs(lines)
        # The end of a line is a run of −1, so that no gap reaches from one line into the next.
        ends = np.flatnonzero((starts + lengths) % size == 0) + 1
        owners, lengths = np.insert(lines.ravel()[starts], ends, -1), np.insert(lengths, ends, 0)
        before, after = np.roll(owners, 1), np.roll(owners, -1)
        touching += int(np.count_nonzero((owners > 0) & (after > 0)))
        is_between = (owners == 0) & (before > 0) & (after > 0) & (before != after)
        open_sides = sum(np.count_nonzero((owners == 0) & ~is_between & (side > 0)) for side in (before, after))
        gaps += [lengths[is_between], np.full(open_sides // 2, np.inf)]
        chords.append(lengths[owners > 0])
    if not (widths := np.concatenate(gaps)).size:
        return 0
    typical = np.quantile(widths, 0.5, method="lower")
    is_tissue = typical <= THIN or typical < WIDEST_SHARE * np.concatenate(chords).mean()
    widest = int(UNEVENNESS * typical) if is_tissue else THIN
    return widest if touching < MOST_TOUCHING * np.count_nonzero(widths <= widest) else 0


def _holding_boxes(where: Mask, side: int) -> Mask:
    """A morphological opening by a box. Shifted slices do it several times as fast as SciPy's filters."""
    result = where.copy()
    sides = [min(side, size) for size in where.shape]
    for axis, length in enumerate(sides):
        lines = np.moveaxis(result, axis, 0)
        for _ in range(length - 1):
            lines[:-1] &= lines[1:]
            lines[-1] = False
    for axis, length in enumerate(sides):
        lines = np.moveaxis(result, axis, 0)
        for _ in range(length - 1):
            lines[1:] |= lines[:-1]
    return result
