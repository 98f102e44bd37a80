"""The range of intensities round each place in a plane, less dust, text, bars and padding.

A range is measured at the middle of every 4 × 4 squares, from the extremes of the squares within `RANGE_REACH`. What
lies far from the rest of those, or far beyond the picture close by, is left out.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Array, Mask
from .squares import SQUARE

_STEP = 4
RANGE_STEP = _STEP * SQUARE
"""Pixels between the places where a range is measured."""
_WIDE, _CLOSE = 24, 12
"""The sides of the two neighbourhoods, in squares: one that the range covers, and one that says what is typical."""
RANGE_REACH = _WIDE * SQUARE // 2

_LEAST_BUSY_SHARE = 0.25
"""With fewer busy squares close by, what is typical is taken from the wide neighbourhood."""
_FEWEST_BUSY = 12
_GAP = 1.25
"""Going outwards from what is typical, a square this many times further out than the last one is a blemish."""
_FENCE = 2.0
"""And so is one this many times further out than what is typical."""
_TRIMMED_SHARE = 0.05
"""Of the busy squares. This clips about one pixel in a thousand at each end, as the bundled models learnt."""
_HEADROOM = 8.0
"""A range widens by at most this many times itself at each end, so that no glint can crush the picture."""


def local_ranges(low: Array, high: Array, is_busy: Mask, sparse: bool = False) -> tuple[Array, Array]:
    """From the squares of one plane, return both ends of the range at each place. They are NaN far from any pixel.

    Where `sparse` objects are sought, they are just what lies far from the rest, so the range widens to take them in.
    """
    busy_low, busy_high = (np.where(is_busy, extremes, np.nan) for extremes in (low, high))
    busy, close_busy = (_count(_neighbourhoods(busy_low, side)) for side in (_WIDE, _CLOSE))
    is_dense = close_busy >= np.maximum(_LEAST_BUSY_SHARE * _count(_neighbourhoods(low, _CLOSE)), _FEWEST_BUSY)

    def typical(extremes: Array) -> Array:
        level = quantile_of_rows(_neighbourhoods(extremes, _CLOSE), 0.5)
        # The squares that only graze scattered objects outnumber those that show their full height.
        level[~is_dense] = quantile_of_rows(_neighbourhoods(extremes, _WIDE)[~is_dense], 0.75)
        return np.where(busy >= _FEWEST_BUSY, level, np.nan)

    typical_low, typical_high = -typical(-busy_low), typical(busy_high)
    trimmed = (_TRIMMED_SHARE * busy).astype(int)
    bottom = -_top(_neighbourhoods(-low, _WIDE), -typical_high, -typical_low, trimmed)
    top = _top(_neighbourhoods(high, _WIDE), typical_low, typical_high, trimmed)
    if sparse:
        room = _HEADROOM * (top - bottom)
        bottom = np.fmax(np.fmin.reduce(_neighbourhoods(low, _WIDE), axis=1), bottom - room)
        top = np.fmin(np.fmax.reduce(_neighbourhoods(high, _WIDE), axis=1), top + room)
    shape = [-(-size // _STEP) for size in low.shape]
    return bottom.reshape(shape), top.reshape(shape)


def _top(highs: Array, base: Array, typical: Array, trimmed: Array) -> Array:
    """The highest of each row that is no blemish, less a few more. Heights count from `base`."""
    highs = np.sort(highs)
    heights, usual = highs - base[:, None], (typical - base)[:, None]
    before = np.maximum(np.column_stack([usual, heights[:, :-1]]), usual)
    is_out = np.isnan(highs) | (heights > _GAP * before) | (heights > _FENCE * usual)
    kept = np.where(is_out.any(axis=1), is_out.argmax(axis=1), highs.shape[1])
    return np.fmax(highs[np.arange(len(highs)), np.maximum(kept - 1 - trimmed, 0)], typical)


def _neighbourhoods(squares: Array, side: int) -> Array:
    """A row for each place, of the `side` × `side` squares round it, with NaN beyond the border."""
    margin = (side - _STEP) // 2
    rows, columns = squares.shape
    padded = np.full([size + -size % _STEP + 2 * margin for size in squares.shape], np.nan)
    padded[margin : margin + rows, margin : margin + columns] = squares
    return sliding_window_view(padded, (side, side))[::_STEP, ::_STEP].reshape(-1, side * side)


def _count(rows: Array) -> Array:
    return np.count_nonzero(~np.isnan(rows), axis=1)


def quantile_of_rows(rows: Array, share: float) -> Array:
    """The quantile of each row, less NaN. NumPy's `nanquantile` takes the rows one at a time."""
    count = _count(rows)
    return np.sort(rows)[np.arange(len(rows)), np.minimum(share * count, count - 1).astype(int)]
