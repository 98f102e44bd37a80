"""Contours that a person deleted, drew or reshaped. Reshaping is deleting and drawing in one step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from ...core.arrays import Array, Window
from ...core.image.measuring import Spacing
from ...core.polylines import Polyline
from ...grouping.contours import Contour

SAME_EDGE = 1.5
"""A contour this near a deleted one, in pixels, follows the same edge. Two crests lie at least 2 apart."""
SHORTEST_STRETCH = 10
"""In pixels. A contour that is near a deleted one for less only meets it, and a shorter remnant is not kept."""


@dataclass(frozen=True, eq=False)
class DropContour:
    """No contour runs along this line, however the edges are grouped."""

    line: Polyline


@dataclass(frozen=True, eq=False)
class AddContour:
    """This contour is there, whatever the filter. It keeps its label unless another has that, or it is 0."""

    contour: Contour


ContourEdit = DropContour | AddContour


def corrected_contours(
    contours: Sequence[Contour], edits: Sequence[ContourEdit], window: Window, spacing: Spacing, last_label: int
) -> list[Contour]:
    """Make the edits on the contours of a window. New labels follow `last_label`."""
    contours, drawn = list(contours), []
    for edit in edits:
        if isinstance(edit, AddContour):
            drawn.append(edit.contour)
        elif same := [each for each in (*drawn, *contours) if _is_same(each, edit.line)]:
            (drawn if same[0] in drawn else contours).remove(same[0])
        else:
            contours = [piece for contour in contours for piece in _remnants(contour, edit.line, spacing)]
    contours += [contour.measured(spacing) for contour in drawn if _meets(contour, window)]
    return _with_distinct_labels(contours, last_label)


def _is_same(a: Polyline, b: Polyline) -> bool:
    return (a.plane, a.closed) == (b.plane, b.closed) and np.array_equal(a.points, b.points)


def _meets(line: Polyline, window: Window) -> bool:
    low, high = ((*line.plane, *end(line.points, axis=0)) for end in (np.min, np.max))
    return all(span.start - 0.5 <= b and a <= span.stop - 0.5 for a, b, span in zip(low, high, window, strict=True))


def _remnants(contour: Contour, dropped: Polyline, spacing: Spacing) -> Iterator[Contour]:
    """What is left of a contour, once the stretches that it shares with a deleted one are cut out."""
    from scipy.spatial import KDTree  # Slow to import, and only edits need it.

    low, high = dropped.points.min(axis=0) - SAME_EDGE, dropped.points.max(axis=0) + SAME_EDGE
    points = contour.points
    if contour.plane != dropped.plane or (points.max(axis=0) < low).any() or (points.min(axis=0) > high).any():
        yield contour
        return
    is_near = KDTree(dropped.samples()).query(points)[0] <= SAME_EDGE
    if contour.closed:
        # Start where a shared stretch does, so that no run wraps round the end.
        start = int(np.argmax(is_near & ~np.roll(is_near, 1)))
        points, is_near = np.roll(points, -start, axis=0), np.roll(is_near, -start)
    is_shared = np.zeros(len(points), bool)
    for run in _runs(is_near):
        is_shared[run] = run.stop - run.start >= min(SHORTEST_STRETCH, len(points) / 2)
    if not is_shared.any():
        yield contour
        return
    for run in _runs(~is_shared):
        if run.stop - run.start >= SHORTEST_STRETCH:
            yield replace(contour, points=points[run], closed=False).measured(spacing)


def _runs(flags: Array) -> list[slice]:
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [slice(start, stop) for start, stop in changes.reshape(-1, 2)]


def _with_distinct_labels(contours: list[Contour], last_label: int) -> list[Contour]:
    free = count(max([last_label, *(contour.label for contour in contours)]) + 1)
    taken, result = {0}, []
    for contour in contours:
        result.append(replace(contour, label=next(free)) if contour.label in taken else contour)
        taken.add(contour.label)
    return result
