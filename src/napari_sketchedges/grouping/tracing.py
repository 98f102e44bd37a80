"""From a cycle in the graph to a curve in the image."""

from math import hypot

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import Array
from ..core.polylines import Polyline, step_lengths
from .contours import Contour
from .program import Cycle
from .segments import Segments

TOUCHING = 2.0
"""Segments whose ends are closer than this, in pixels, have no pixel missing between them."""
TANGENT_POINTS = 6
# Fits a parabola to seven points (Savitzky and Golay): it removes the pixel grid's steps without shrinking curves.
_SMOOTHING = np.array([-2, 3, 6, 7, 6, 3, -2]) / 21


def trace(cycle: Cycle, segments: Segments, shape: tuple[int, ...], pixel_size: Array) -> Contour:
    """Follow the pixels of a cycle's segments, bridge the gaps between them, and measure the result."""
    runs = [segments.points_of(node) for node in cycle.nodes]
    pieces, gaps, count = [], [], 0
    for index, run in enumerate(runs):
        if index < len(cycle.links):
            following = runs[(index + 1) % len(runs)]
            gap = hypot(*(following[0] - run[-1]))
            if gap < TOUCHING:
                run = run[:-1]
            else:
                bridge = _bridge(run, following, gap)
                gaps.append(slice(count + len(run) - 1, count + len(run) + len(bridge)))
                run = np.concatenate([run, bridge])
        pieces.append(run)
        count += len(run)

    points = _smoothed(np.concatenate(pieces), cycle.closed).clip(0, np.subtract(shape, 1))
    line = Polyline(points=points, closed=cycle.closed)
    steps = step_lengths(line.path * pixel_size)
    bridged = float(sum(steps[gap].sum() for gap in gaps) / steps.sum())
    return Contour.along(line, pixel_size, cost=cycle.cost, bridged=bridged)


def _bridge(before: Array, after: Array, gap: float) -> Array:
    """Points a pixel apart on the cubic that leaves one run, and joins the next, along their own directions."""
    leaving, arriving = before[-1] - before[-TANGENT_POINTS:][0], after[:TANGENT_POINTS][-1] - after[0]
    first = before[-1] + leaving * gap / (3 * max(hypot(*leaving), 1e-9))
    second = after[0] - arriving * gap / (3 * max(hypot(*arriving), 1e-9))
    t = (np.arange(1, round(gap)) / round(gap))[:, None]
    return (1 - t) ** 3 * before[-1] + 3 * t * (1 - t) * ((1 - t) * first + t * second) + t**3 * after[0]


def _smoothed(points: Array, closed: bool) -> Array:
    smooth = ndi.correlate1d(points, _SMOOTHING, axis=0, mode="wrap")
    if not closed:
        reach = len(_SMOOTHING) // 2
        smooth[:reach], smooth[-reach:] = points[:reach], points[-reach:]
    return smooth
