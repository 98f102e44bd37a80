"""A line in one plane of an image: its geometry, its measurements and its pixels."""

from dataclasses import dataclass, replace
from math import inf, nan, sqrt
from typing import Self

import numpy as np

from .arrays import Array, Mask
from .image.measuring import Spacing, pixel_basis
from .threads import kernel


@dataclass(frozen=True, eq=False, kw_only=True)
class Polyline:
    """An open or closed run of points.

    Attributes
    ----------
    points : (n, 2) float array
        Row and column in pixels. Whole numbers are the centres of pixels.
    closed : bool
        The last point leads back to the first, which is not repeated.
    plane : tuple of int
        Its place along the leading axes of a stack.
    """

    points: Array
    closed: bool
    plane: tuple[int, ...] = ()

    @property
    def path(self) -> Array:
        """The points, with the first repeated at the end if the line is closed."""
        return np.concatenate([self.points, self.points[:1]]) if self.closed else self.points

    def moved(self, offset: Array) -> Self:
        """Shift the line by a number of pixels along every axis, those of the stack included."""
        plane = tuple((np.array(self.plane, int) + offset[:-2]).tolist())
        return replace(self, points=self.points + offset[-2:], plane=plane)

    def length_and_area(self, spacing: Spacing = None) -> tuple[float, float]:
        """Measure the line in the units of the spacing. An open line has an area of NaN."""
        path = self.path @ pixel_basis(spacing).T
        return float(step_lengths(path).sum()), enclosed_area(path) if self.closed else nan

    def samples(self) -> Array:
        """Points along the line, just under a pixel apart along the longer axis, which leaves no hole in its pixels."""
        path = self.path
        steps, travelled = np.abs(path[1:] - path[:-1]), np.zeros(len(path))
        np.maximum(steps[:, 0], steps[:, 1]).cumsum(out=travelled[1:])
        samples = np.empty((int(travelled[-1]) + 2, 2))
        stops = np.arange(len(samples)) * (travelled[-1] / (len(samples) - 1))
        stops[-1] = travelled[-1]
        for axis in (0, 1):
            samples[:, axis] = np.interp(stops, travelled, path[:, axis])
        return samples

    def pixels(self, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """The rows and columns of an 8-connected line, less those outside the last two axes of `shape`."""
        return nearest_pixels(self.samples(), shape)


def nearest_pixels(points: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The row and column of each point that lies within the last two axes of `shape`."""
    rows, columns = np.floor(points + 0.5).astype(int).T
    is_inside = (rows >= 0) & (rows < shape[-2]) & (columns >= 0) & (columns < shape[-1])
    return rows[is_inside], columns[is_inside]


def step_lengths(path: Array) -> Array:
    return np.hypot(*(path[1:] - path[:-1]).T)


def signed_area(ring: Array) -> float:
    """The shoelace formula: positive if a path that ends where it starts turns from the first axis to the second."""
    u, v = (ring - ring[0]).T
    return float((u[:-1] * v[1:] - u[1:] * v[:-1]).sum()) / 2


def enclosed_area(ring: Array) -> float:
    """The area within a path that ends where it starts. Each lobe of a figure of eight counts."""
    first, second = first_crossing(ring)
    if first < 0:
        return abs(signed_area(ring))
    lobe = np.concatenate([ring[first + 1 : second + 1], ring[first + 1 : first + 2]])
    return enclosed_area(lobe) + enclosed_area(np.concatenate([ring[: first + 1], ring[second + 1 :]]))


def first_crossing(ring: Array) -> tuple[int, int]:
    """The first two steps of a closed path that cross or touch without being neighbours, or (−1, −1)."""
    return _first_crossing(np.ascontiguousarray(ring, float), float(step_lengths(ring).max(initial=1.0)))


@kernel
def _first_crossing(ring: Array, longest_step: float) -> tuple[int, int]:
    steps = len(ring) - 1
    for a in range(steps):
        b = a + 2
        while b < steps - (a == 0):
            down, right = ring[b, 0] - ring[a, 0], ring[b, 1] - ring[a, 1]
            a_down, a_right = ring[a + 1, 0] - ring[a, 0], ring[a + 1, 1] - ring[a, 1]
            b_down, b_right = ring[b + 1, 0] - ring[b, 0], ring[b + 1, 1] - ring[b, 1]
            turn = a_down * b_right - a_right * b_down
            if abs(turn) > 1e-9:
                along_a, along_b = (down * b_right - right * b_down) / turn, (down * a_right - right * a_down) / turn
                if 0 <= along_a <= 1 and 0 <= along_b <= 1:
                    return a, b
            # From far away, the path needs many steps to come back.
            b += max(1, int(sqrt(down * down + right * right) / longest_step) - 2)
    return -1, -1


def find_corners(points: Array, is_last: Mask, tolerance: float, share: float = inf) -> Mask:
    """Choose the points to keep of lines that lie end to end (Douglas and Peucker).

    No other point is further from its segment than `tolerance`, or than a `share` of the segment's length.
    """
    is_corner = is_last | np.roll(is_last, 1)
    _mark_corners(points, is_corner, tolerance, share)
    return is_corner


@kernel
def _mark_corners(points: Array, is_corner: Mask, tolerance: float, share: float) -> None:
    # scikit-image's `approximate_polygon` does this a chain at a time, and a large image has 100,000 chains.
    first = 0
    while first < len(points) - 1:
        last = first + 1
        while not is_corner[last]:
            last += 1
        down, right = points[last, 0] - points[first, 0], points[last, 1] - points[first, 1]
        chord_squared = max(down * down + right * right, 1e-12)
        worst, furthest = min(tolerance * tolerance, share * share * chord_squared), first
        for index in range(first + 1, last):
            row, column = points[index, 0] - points[first, 0], points[index, 1] - points[first, 1]
            along = min(max((row * down + column * right) / chord_squared, 0.0), 1.0)
            distance_squared = (row - along * down) ** 2 + (column - along * right) ** 2
            if distance_squared > worst:
                worst, furthest = distance_squared, index
        if furthest == first:
            first = last
        else:
            is_corner[furthest] = True
