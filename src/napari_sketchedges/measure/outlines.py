"""The outlines of the regions of a plane, in pieces from each junction to the next."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.arrays import Array
from ..core.thinning.links import follow_links
from .curves import Curves

SIDE = 3
"""Pixels. Two straight sides this long meet in a true corner. On a slant or a curve, one of them is shorter."""


@dataclass(frozen=True)
class Outlines:
    """Each piece runs between pixels, and has one region on either side."""

    corners: Curves
    """Its points are the corners of pixels, where (r, c) is the top left one of pixel (r, c)."""
    sides: Array
    """(2, pieces): the number on the left and on the right. Beyond the border it is −1."""

    @classmethod
    def of(cls, index: Array) -> Self:
        padded = np.pad(index, 1, constant_values=-1)
        level = (padded[:-1, 1:-1] != padded[1:, 1:-1]).view(np.uint8)
        upright = (padded[1:-1, :-1] != padded[1:-1, 1:]).view(np.uint8)
        links = np.zeros(np.add(index.shape, 1), np.uint8)
        # The bits of east, south, west and north.
        links[:, :-1] = level
        links[:-1] |= upright * np.uint8(4)
        links[:, 1:] |= level * np.uint8(16)
        links[1:] |= upright * np.uint8(64)
        walked, is_last = follow_links(links)
        corners = Curves(np.column_stack(np.divmod(walked, index.shape[1] + 1)), is_last)
        return cls(corners, np.array([padded[tuple(pixels.T + 1)] for pixels in _flanks(corners, corners.firsts)]))

    def between(self, least: int) -> Self:
        """The pieces with a number of at least this on both sides."""
        is_chosen = self.sides.min(axis=0) >= least
        return type(self)(self.corners.chosen(is_chosen), self.sides[:, is_chosen])

    def flanks(self) -> tuple[Array, Array, Array]:
        """For each step: its piece, and the (n, 2) pixels on its left and on its right."""
        steps = np.flatnonzero(~self.corners.is_last)
        return self.corners.owners[steps], *_flanks(self.corners, steps)

    def smoothed(self) -> Curves:
        """The pieces as curves in the usual pixel positions, in which whole numbers are centres."""
        points, is_last = self.corners.points, self.corners.is_last
        heading = np.where(is_last, 0, np.diff(points[:, 0] * 2 + points[:, 1], append=0))
        turns = np.flatnonzero(np.diff(heading, prepend=0))
        is_long = np.diff(turns) >= SIDE
        is_fixed = np.zeros(len(points), bool)
        is_fixed[turns[1:-1][is_long[:-1] & is_long[1:]]] = True
        return Curves(points - 0.5, is_last).smoothed(is_fixed)

    def lengths(self, basis: Array) -> Array:
        return self.smoothed().simplified().lengths(basis)


def _flanks(corners: Curves, steps: Array) -> tuple[Array, Array]:
    start, stop = corners.points[steps], corners.points[steps + 1]
    doubled_middle, to_left = start + stop - 1, (stop - start)[:, ::-1] * (-1, 1)
    return (doubled_middle + to_left) >> 1, (doubled_middle - to_left) >> 1
