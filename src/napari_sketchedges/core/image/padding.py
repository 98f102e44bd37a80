"""Padding: the one flat value that registration, rotation or a field stop leaves round a picture.

It is told from a background that is clipped or saturated by its rim, which is convex, and cuts through the picture's
grain at once.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from math import pi, prod, sqrt
from typing import Self

import numpy as np

from ..arrays import Array, FloatImage, Mask, Window
from ..tiling import whole, with_halo, within
from .filters import blur, blur_radius

_MOST_PIXELS = 2**23
"""Padding is traced in planes up to this size. In a larger one few cells touch it, and ranges still leave it out."""
_CORNER = 16
"""Padding runs at least this far from a corner of the plane, along one side."""
_LEAST_SIDE = 32
_LEAST_CONVEX_SHARE = 0.9
_LEAST_RIM_SHARE = 0.75
"""Of the picture's shorter side."""
_LEAST_CUT_SHARE, _LEAST_GRAINY_SHARE = 0.75, 0.25
"""Of the rim: where the picture differs from the padding, and where it is neither flat nor an even slope."""
_JUMP = 2.0
"""The step at the rim is at least this many times that between neighbouring pixels of the picture."""
_RIM_SLACK = 2
"""In pixels. Interpolation softens a turned rim by this much."""
_DEPTHS = np.array([_RIM_SLACK, _RIM_SLACK + 1, 10, 11, 12])
"""Pixels inwards from the rim: two for the step there, and three beyond any blur, for the picture's grain."""


@dataclass(frozen=True)
class Padding:
    """Where the picture lies in a padded plane."""

    starts: Array
    stops: Array
    """For each row, the picture's first column and the one after its last."""

    @classmethod
    def find(cls, read: Callable[[Window], Array], size: Sequence[int], grey_level: float) -> Self | None:
        """Look for padding in a plane, whose windows `read` gives as (channels, rows, columns).

        Only its corners are read, unless one of them is flat.
        """
        if prod(size) > _MOST_PIXELS or min(size) < _LEAST_SIDE or not (fills := _corner_fills(read, size)):
            return None
        values = read(whole(size))
        return next(filter(None, (cls._of_value(values, np.array(fill), grey_level) for fill in fills)), None)

    @classmethod
    def _of_value(cls, values: Array, fill: Array, grey_level: float) -> Self | None:
        is_picture = np.asarray((values != fill[:, None, None]).any(axis=0))
        # A picture may hold the padding's value too, so each row counts from its first other value to its last.
        across, down = _spans(is_picture), _spans(is_picture.T)
        rims = []
        for plane, (starts, stops) in ((values, across), (values.swapaxes(1, 2), down)):
            (rows,) = np.nonzero(stops - starts >= _LEAST_SIDE)
            if len(rows) < _LEAST_SIDE or not (_is_convex(starts[rows]) and _is_convex(-stops[rows])):
                return None
            for ends, border, inwards in ((starts, 0, 1), (stops - 1, plane.shape[2] - 1, -1)):
                padded = rows[ends[rows] != border]
                rims.append(plane[:, padded[:, None], ends[padded, None] + inwards * _DEPTHS])
        rim = np.concatenate(rims, axis=1, dtype=np.float64)
        side = min(np.count_nonzero(stops) for _, stops in (across, down))
        if rim.shape[1] < _LEAST_RIM_SHARE * side or not _cuts_a_picture(rim, fill, grey_level):
            return None
        columns, rows = np.arange(values.shape[2]), np.arange(values.shape[1])[:, None]
        inside = (across[0][:, None] <= columns) & (columns < across[1][:, None])
        return cls(*_spans(inside | ((down[0] <= rows) & (rows < down[1]))))

    def covers(self, window: Window) -> Mask:
        """Where rows and columns of the plane are padding."""
        rows, columns = window[0], np.arange(window[1].start, window[1].stop)
        return (columns < self.starts[rows, None]) | (columns >= self.stops[rows, None])

    def rim(self, area: Window, size: Sequence[int], sigma: float) -> FloatImage:
        """A sure edge along the padding's inner side, in an area of the plane: as a ridge of `sigma`, and as a line."""
        block = with_halo(area, blur_radius(sigma) + 1, size)
        covered = self.covers(block)
        inside = np.pad(~covered, 1)
        touches = inside[2:, 1:-1] | inside[:-2, 1:-1] | inside[1:-1, 2:] | inside[1:-1, :-2]
        line = (covered & touches).astype(np.float32)
        ridge = np.clip(blur(line, sigma) * np.float32(sigma * sqrt(2 * pi)), line, 1)
        return np.array([ridge[within(area, block)], line[within(area, block)]])


def _corner_fills(read: Callable[[Window], Array], size: Sequence[int]) -> list[tuple[float, ...]]:
    """The values, one for each channel, that run along a side of the plane from one of its corners."""
    fills = set()
    for down, along in product((1, -1), repeat=2):
        ends = zip((down, along), size, strict=True)
        corner = read(tuple(slice(0, _CORNER) if way > 0 else slice(side - _CORNER, side) for way, side in ends))
        corner = corner[:, ::down, ::along]
        is_same = (corner == corner[:, :1, :1]).all(axis=0)
        if is_same[0].all() or is_same[:, 0].all():
            fills.add(tuple(corner[:, 0, 0]))
    return sorted(fills)


def _spans(mask: Mask) -> tuple[Array, Array]:
    """The first true column of each row, and the one after its last. An empty row has 0 and 0."""
    return mask.argmax(axis=1), (mask.shape[1] - mask[:, ::-1].argmax(axis=1)) * mask.any(axis=1)


def _is_convex(starts: Array) -> bool:
    """Whether hardly any start lies inside the chord between those before and after it, near or far."""
    lags = 4 ** np.arange(1, int(np.log(len(starts) / 3) / np.log(4)) + 1)
    dents = (starts[lag:-lag] - (starts[: -2 * lag] + starts[2 * lag :]) / 2 for lag in lags)
    return all(np.mean(dent <= _RIM_SLACK) >= _LEAST_CONVEX_SHARE for dent in dents)


def _cuts_a_picture(rim: Array, fill: Array, grey_level: float) -> bool:
    """Judge (channels, places, `_DEPTHS`) of values along the rim."""
    jump, step = (np.abs(rim[..., 0] - other).max(axis=0) for other in (fill[:, None], rim[..., 1]))
    grain = np.abs(np.diff(rim[..., 2:], 2)[..., 0]).max(axis=0)
    return bool(
        np.mean(jump > 0) >= _LEAST_CUT_SHARE
        and np.mean(grain > grey_level) >= _LEAST_GRAINY_SHARE
        and np.nanmedian(jump) > _JUMP * max(np.nanmedian(step), 2 * grey_level)
    )
