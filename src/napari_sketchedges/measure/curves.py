"""Many curves at once: freeing them of the pixel grid's steps, and measuring them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from ..core.arrays import Array, Mask, Table
from ..core.polylines import Polyline, find_corners, step_lengths
from ..core.threads import kernel
from .fields import Field, mean_by, ratio

SMOOTHING_PASSES = 8
"""Each adds half a step squared to the variance of the smoothing."""
STEPS_A_PASS = 4
"""A shorter curve gets fewer passes, or a small loop would shrink to a point."""
TOLERANCE = 0.8
"""Pixels. A straight line and the ends of its chord each stray up to half a pixel from the grid."""
BULGE = 0.04
"""An arc that rises by this share of its chord is 0.4% longer than the chord."""


@dataclass(frozen=True)
class Curves:
    """Curves in one plane, end to end. A loop ends on its first point."""

    points: Array
    """(n, 2) rows and columns."""
    is_last: Mask

    @cached_property
    def lasts(self) -> Array:
        return np.flatnonzero(self.is_last)

    @cached_property
    def firsts(self) -> Array:
        return np.append(0, self.lasts + 1)[:-1]

    @cached_property
    def owners(self) -> Array:
        """The curve of each point."""
        return np.arange(len(self)).repeat(self.lasts + 1 - self.firsts)

    def __len__(self) -> int:
        return len(self.lasts)

    def chosen(self, is_chosen: Mask) -> Self:
        """Some of the curves."""
        points = is_chosen[self.owners]
        return type(self)(self.points[points], self.is_last[points])

    def smoothed(self, is_fixed: Mask | None = None) -> Self:
        """Smooth along each curve, without shrinking its bends. Its ends stay, as do the points that are fixed."""
        moves = ~(self.is_last | np.roll(self.is_last, 1) | (False if is_fixed is None else is_fixed))
        passes = np.minimum((self.lasts - self.firsts) // STEPS_A_PASS + 1, SMOOTHING_PASSES)[self.owners] * moves
        smooth = _blurred(self.points.astype(float), passes)
        # Adding the smoothed residual ("twicing") gives back what the first smoothing took from a bend.
        return type(self)(smooth + _blurred(self.points - smooth, passes), self.is_last)

    def simplified(self) -> Self:
        """Keep few points. This takes out the long steps of a nearly level line, which smoothing leaves."""
        kept = find_corners(self.points, self.is_last, TOLERANCE, BULGE)
        return type(self)(self.points[kept], self.is_last[kept])

    def steps(self, basis: Array) -> Array:
        """The true length from each point to the next, which is 0 from a curve's last."""
        return np.append(step_lengths(self.points @ basis.T), 0)[: len(self.points)] * ~self.is_last

    def lengths(self, basis: Array) -> Array:
        return np.bincount(self.owners, self.steps(basis), len(self)).astype(float)

    def polylines(self, field: Field) -> list[Polyline]:
        """In the pixels of the whole image."""
        points, plane = self.points + field.origin[-2:], field.plane
        loops = (points[self.firsts] == points[self.lasts]).all(axis=1).tolist()
        spans = pairwise([0, *(self.lasts + 1).tolist()])
        return [
            Polyline(points=points[start : stop - closed], closed=closed, plane=plane)
            for (start, stop), closed in zip(spans, loops, strict=True)
        ]


def curve_columns(smooth: Curves, simple: Curves, field: Field) -> Table:
    """The length, orientation, straightness and centroid of curves that are given both smoothed and simplified."""
    owners, count, steps = smooth.owners, len(smooth), smooth.steps(field.basis)
    weights = steps + np.roll(steps, 1)
    centroids = np.column_stack([mean_by(owners, axis, count, weights) for axis in smooth.points.T])
    down, right = field.basis @ (smooth.points - centroids[owners]).T
    moments = (np.bincount(owners, weights * product, count) for product in (down * down, down * right, right * right))
    lengths = simple.lengths(field.basis)
    chords = (simple.points[simple.lasts] - simple.points[simple.firsts]) @ field.basis.T
    return {
        "length": lengths,
        "orientation": orientation(*moments),
        "straightness": np.minimum(ratio(np.hypot(*chords.T), lengths), 1),
        **field.centroid_columns(centroids),
    }


def orientation(down_down: Array, down_right: Array, right_right: Array) -> Array:
    """The long axis of second moments, in degrees from 0 to 180, anticlockwise from the x axis as an image is shown."""
    # Rounded, so that a level line is at 0° and never at 179.999...°.
    return np.degrees(np.arctan2(-2 * down_right, right_right - down_down) / 2).round(9) % 180


@kernel
def _blurred(points: Array, passes: Array) -> Array:
    """Average each point with its two neighbours, as many times as it has passes. The first and last have none."""
    for done in range(SMOOTHING_PASSES):
        row = column = 0.0
        for at in range(len(points)):
            previous_row, previous_column, row, column = row, column, points[at, 0], points[at, 1]
            if passes[at] > done:
                points[at, 0] = (previous_row + 2 * row + points[at + 1, 0]) / 4
                points[at, 1] = (previous_column + 2 * column + points[at + 1, 1]) / 4
    return points
