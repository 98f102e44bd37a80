"""The range of intensities round each place in a plane, less dust, text, bars and padding.

A range is measured at the middle of every 4 × 4 squares, from the extremes of the squares within `RANGE_REACH`. What
lies far from the rest of those, or far beyond the picture close by, is left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Array, FloatImage, Mask, Window
from ..threads import kernel
from ..tiling import shape_of
from .squares import SQUARE, Squares

_STEP = 4
RANGE_STEP = _STEP * SQUARE
"""Pixels between the places where a range is measured."""
_WIDE, _CLOSE = 24, 12
"""The sides of the two neighbourhoods, in squares: one that the range covers, and one that says what is typical."""
RANGE_REACH = _WIDE * SQUARE // 2

_LEAST_BUSY_SHARE = 0.25
"""With fewer busy squares close by, what is typical is taken from the wide neighbourhood."""
_FEWEST_BUSY = 12
"""With fewer even there, nothing is typical, and what little there is to see is no blemish."""
_GAP = 1.25
"""Going outwards from what is typical, a square this many times further out than the last one is a blemish."""
_FENCE = 3.0
"""And so is one this many times further out than what is typical."""
_TRIMMED_SHARE = 0.05
"""Of the busy squares. This clips about one pixel in a thousand at each end, as the bundled models learnt."""
_HEADROOM = 6.0
"""What lies more than this many ranges beyond the range is a glint even among sparse objects, and would crush them."""


@dataclass(frozen=True)
class Ranges:
    """Both ends, as (channels, rows, columns) of places. One channel or one place stands for all. NaN is no range."""

    low: Array
    high: Array

    @classmethod
    def of(cls, squares: Squares, channels: int, jointly: bool, sparse: bool) -> Self:
        """Measure the first so many `channels` of a survey, each alone or all `jointly`.

        Where `sparse` objects are sought, they are just what lies far from the rest, so a range widens to take them in.
        """
        parts: Sequence[Array] = squares.low[:channels], squares.high[:channels], squares.is_busy[:channels]
        if jointly:
            joins = np.fmin, np.fmax, np.logical_or
            parts = tuple(join.reduce(part, keepdims=True) for join, part in zip(joins, parts, strict=True))
        ends = [_local_ranges(low, high, is_busy, sparse) for low, high, is_busy in zip(*parts, strict=True)]
        return cls(*np.stack(ends, axis=1))

    @classmethod
    def spanning(cls, slices: Sequence[Self], outlying: float) -> Self:
        """One range for each channel that covers those of all `slices`, less the `outlying` share of them."""
        lows = np.column_stack([np.fmin.reduce(one.low, axis=(1, 2)) for one in slices])
        highs = np.column_stack([np.fmax.reduce(one.high, axis=(1, 2)) for one in slices])
        return cls(-_quantile(-lows, 1 - outlying)[:, None, None], _quantile(highs, 1 - outlying)[:, None, None])

    def apply(self, values: Array, wanted: Window) -> FloatImage:
        """Bring a window of the surveyed values to 0..1, blending what the four places round each pixel give."""
        pixels = np.empty((len(values), *shape_of(wanted)), np.float32)
        has_range = self.high > self.low
        gain = has_range / np.where(has_range, self.high - self.low, 1)
        offset = -np.where(has_range, self.low, 0) * gain
        for channel, plane in enumerate(values):
            own = channel % len(gain)
            _blend(plane, gain[own], offset[own], wanted[0].start, wanted[1].start, pixels[channel])
        return pixels


def _local_ranges(low: Array, high: Array, is_busy: Mask, sparse: bool) -> tuple[Array, Array]:
    extremes = np.array([-low, high, *np.where(is_busy, [-low, high], np.nan)])
    wide, close = _neighbourhoods(extremes, _WIDE), _neighbourhoods(extremes[1:], _CLOSE)
    # Negated, the lows are highs, so both ends are found at once.
    ends, busy_ends, close_busy_ends = wide[:2], wide[2:], close[1:]
    busy, (close_known, close_busy) = _count(busy_ends[0]), _count(close[:2])
    is_dense = close_busy >= np.maximum(_LEAST_BUSY_SHARE * close_known, _FEWEST_BUSY)
    typical = _quantile(close_busy_ends, 0.5)
    # The squares that only graze scattered objects outnumber those that show their full height.
    typical[:, ~is_dense] = _quantile(busy_ends[:, ~is_dense], 0.75)
    typical[:, busy < _FEWEST_BUSY] = np.nan
    tops = _top(ends, -typical[::-1], typical, (_TRIMMED_SHARE * busy).astype(int))
    if sparse:
        is_near = ends <= (tops + _HEADROOM * tops.sum(axis=0))[..., None]
        tops = np.fmax(np.fmax.reduce(ends, axis=-1, where=is_near, initial=np.nan), tops)
    depth, top = tops.reshape(2, *(-(-size // _STEP) for size in low.shape))
    return -depth, top


def _top(highs: Array, base: Array, typical: Array, trimmed: Array) -> Array:
    """The highest along the last axis that is no blemish, less a few more. Heights count from `base`."""
    highs = np.sort(highs)
    heights, usual = highs - base[..., None], (typical - base)[..., None]
    before = np.maximum(np.concatenate([usual, heights[..., :-1]], axis=-1), usual)
    is_out = np.isnan(highs) | (heights > _GAP * before) | (heights > _FENCE * usual)
    kept = np.where(is_out.any(axis=-1), is_out.argmax(axis=-1), highs.shape[-1])
    return np.fmax(_pick(highs, np.maximum(kept - 1 - trimmed, 0)), typical)


def _neighbourhoods(planes: Array, side: int) -> Array:
    """For each plane of squares, a row for each place, of the `side` × `side` round it, with NaN beyond the border."""
    margin, (count, rows, columns) = (side - _STEP) // 2, planes.shape
    padded = np.full([count, *(size + -size % _STEP + 2 * margin for size in (rows, columns))], np.nan)
    padded[:, margin : margin + rows, margin : margin + columns] = planes
    return sliding_window_view(padded, (side, side), (1, 2))[:, ::_STEP, ::_STEP].reshape(count, -1, side * side)


def _count(rows: Array) -> Array:
    return np.count_nonzero(~np.isnan(rows), axis=-1)


def _quantile(rows: Array, share: float) -> Array:
    """The quantile along the last axis, less NaN. NumPy's `nanquantile` takes the rows one at a time."""
    count = _count(rows)
    return _pick(np.sort(rows), np.minimum(share * count, count - 1).astype(int))


def _pick(rows: Array, indices: Array) -> Array:
    return np.take_along_axis(rows, indices[..., None], -1)[..., 0]


@kernel
def _blend(plane: Array, gain: Array, offset: Array, top: int, left: int, result: FloatImage) -> None:
    """Write gain × plane + offset from (top, left) on, clipped to 0..1. Both are given at the places."""
    (rows, columns), step = gain.shape, RANGE_STEP
    line = np.empty((2, columns))
    for y in range(result.shape[0]):
        row, down = divmod(top + y + step // 2, step)
        above, below, share = min(max(row - 1, 0), rows - 1), min(row, rows - 1), (down + 0.5) / step
        for column in range(columns):
            line[0, column] = gain[above, column] + share * (gain[below, column] - gain[above, column])
            line[1, column] = offset[above, column] + share * (offset[below, column] - offset[above, column])
        x = 0
        while x < result.shape[1]:
            column, along = divmod(left + x + step // 2, step)
            before, after = min(max(column - 1, 0), columns - 1), min(column, columns - 1)
            first_gain, gain_slope = line[0, before], (line[0, after] - line[0, before]) / step
            first_offset, offset_slope = line[1, before], (line[1, after] - line[1, before]) / step
            run = min(step - along, result.shape[1] - x)
            source, target = plane[top + y, left + x : left + x + run], result[y, x : x + run]
            for i in range(run):
                place = along + i + 0.5
                value = source[i] * (first_gain + place * gain_slope) + (first_offset + place * offset_slope)
                target[i] = 0.0 if value < 0 else 1.0 if value > 1 else value
            x += run
