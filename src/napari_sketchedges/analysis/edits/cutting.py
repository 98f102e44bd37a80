"""Parting a region along the wall that a rough line means."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Array, FloatImage, Mask
from ...core.polylines import Polyline

REACH = 6.0
"""How far the wall may lie from the line, in pixels."""
PULL = 0.1
"""The height of a ridge that is laid along the line, so that the line itself decides where the map shows no wall."""
_END_LENGTH = 8
"""The stretch of a line, in pixels, that gives the direction of its end."""


def sides_of_line(inside: Mask, line: Polyline, relief: FloatImage) -> Array | None:
    """Return 1 and 2 on the two sides of a line through a region of one plane, or None if it parts nothing.

    A line that stops short is carried straight on. A loop parts its inside from its outside.
    """
    from scipy import ndimage as ndi  # Slow to import, and detection needs neither.
    from skimage.segmentation import watershed

    for drawn in (line, _carried_on(line, sum(inside.shape)), replace(line, closed=True)):
        off_line = np.ones(inside.shape, bool)
        off_line[drawn.pixels(inside.shape)] = False
        pieces, count = ndi.label(inside & off_line)
        sizes = np.bincount(pieces.ravel(), minlength=3)[1:]
        # A line that wanders along the region's rim cuts off slivers, which are no side.
        if count >= 2 and np.sort(sizes)[-2] > REACH:
            break
    else:
        return None
    distance, seeds = ndi.distance_transform_edt(off_line), np.zeros(inside.shape, np.int32)
    for side, piece in enumerate(np.argsort(-sizes, kind="stable")[:2] + 1, start=1):
        seeds[(pieces == piece) & (distance >= min(REACH, distance[pieces == piece].max() / 2))] = side
    return watershed(relief + PULL * np.exp(-((distance / REACH) ** 2)), seeds, mask=inside)


def _carried_on(line: Polyline, length: float) -> Polyline:
    points = line.samples()
    ends = [(run[0], run[0] - run[min(_END_LENGTH, len(run) - 1)]) for run in (points, points[::-1])]
    first, last = (end + length * outwards / max(np.hypot(*outwards), 1e-9) for end, outwards in ends)
    return replace(line, points=np.vstack([first, points, last]))
