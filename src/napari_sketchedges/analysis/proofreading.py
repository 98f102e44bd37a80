"""From where a person points to the edits that they mean, and the decisions that they should look at next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array, ImageLike, Point, Window
from ..core.errors import SketchEdgesError
from ..core.polylines import Polyline
from ..core.progress import Progress, silent
from ..core.sparse import Sparse
from ..core.tiling import with_halo
from .edits import Join, RegionEdit, Remove, Split, Step
from .edits.brush import middle_of
from .edits.canvas import Canvas
from .edits.ties import Ties
from .results import Results

LIKELY_WALL = 0.3
"""A split keeps the earlier joins if it can follow a wall this strong, as a share of the one that would break them."""


@dataclass(frozen=True, eq=False)
class Doubt:
    """A wall that may have been kept, or merged away, by mistake.

    Attributes
    ----------
    points : two tuples of int
        A point well inside each side.
    joined : bool
        The two sides are one region now.
    probability : float
        That the wall is real.
    wall : (n, axes) int array
        The wall's pixels.
    sides : array
        1 and 2 on the two sides, in the image's shape. `numpy.asarray` reads it whole.
    """

    points: tuple[Point, Point]
    joined: bool
    probability: float
    wall: Array
    sides: Sparse


def pixel_at(results: Results, point: Sequence[float]) -> Point:
    """The pixel that holds a point of the area."""
    inputs, given = results.inputs, np.asarray(point)
    shape = inputs.image.shape
    if given.shape != (len(shape),) or given.dtype.kind not in "uif" or not np.isfinite(given).all():
        raise SketchEdgesError(f"A point has an index for each axis of shape {shape}, but this is {point!r}.")
    pixel = tuple(np.floor(given + 0.5).astype(int).tolist())
    if not all(span.start <= at < span.stop for at, span in zip(pixel, inputs.window, strict=True)):
        raise SketchEdgesError(f"Point {pixel} lies outside the {'area' if inputs.area else 'image'}.")
    return pixel


def region_at(results: Results, point: Sequence[float]) -> tuple[Point, int]:
    pixel = pixel_at(results, point)
    if not (label := int(results.labels()[tuple(pixel - results.origin)])):
        raise SketchEdgesError(f"Point {pixel} lies on background. Choose a point inside a region.")
    return pixel, label


def joining(results: Results, points: Sequence[Sequence[float]]) -> Step:
    first_in: dict[int, Point] = {}
    for pixel, label in (region_at(results, point) for point in points):
        first_in.setdefault(label, pixel)
    if len(first_in) < 2:
        which = "both" if len(points) == 2 else "all"
        raise SketchEdgesError(f"A join needs two regions, but the points are {which} in region {min(first_in)}.")
    first, *others = first_in.values()
    _require_one_block(results, [first, *others])
    return overruling(results, *(Join(first, other) for other in others))


def joining_along(results: Results, path: ImageLike) -> Step:
    """Join the regions that a path crosses. It may stray over background, or out of the image."""
    pixels, labels = _along(results, path)
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    runs = [run for run in map(range, starts, [*starts[1:], len(labels)]) if labels[run[0]]]
    # Clipping the corner of a region in passing is a slip.
    runs = [run for run in runs if len(run) > 1 or run[0] in (0, len(labels) - 1)]
    if not runs:
        raise SketchEdgesError("A join needs two regions, but the path crosses none.")
    return joining(results, [pixels[run[len(run) // 2]] for run in runs])


def splitting(results: Results, a: Sequence[float], b: Sequence[float]) -> Step:
    (a, first), (b, second) = region_at(results, a), region_at(results, b)
    if first != second or a == b:
        found = "are one pixel" if a == b else f"are in regions {first} and {second}"
        raise SketchEdgesError(f"A split needs two points in one region, but {a} and {b} {found}.")
    return overruling(results, Split(a, b))


def splitting_along(results: Results, path: ImageLike) -> Step:
    """Split the region that holds most of a path."""
    pixels, labels = _along(results, path)
    if len(np.unique(pixels[:, :-2], axis=0)) > 1:
        raise SketchEdgesError("A line for a split must lie in one plane. Across planes, give two points instead.")
    if not labels.any():
        raise SketchEdgesError("A split needs a region, but the line lies on background or outside the image.")
    label, canvas = int(np.bincount(labels[labels > 0]).argmax()), results.canvas()
    line = Polyline(points=np.array(path, float)[:, -2:], closed=False, plane=tuple(pixels[0, :-2].tolist()))
    if (found := canvas.sides(label, line)) is None:
        raise SketchEdgesError(f"The line does not part region {label}. Draw it across, from rim to rim.")
    box, sides = found
    a, b = (middle_of(sides == side, results.origin + [span.start for span in box]) for side in (1, 2))
    assert a is not None and b is not None
    return overruling(results, Split(a, b, line=line))


def removing(results: Results, point: Sequence[float]) -> Step:
    return (Remove(region_at(results, point)[0]),)


def answering(results: Results, doubt: Doubt, is_wall: bool) -> Step:
    """An answer that changes nothing is kept too, so that it holds under other settings and is learnt from."""
    a, b = (region_at(results, point)[0] for point in doubt.points)
    return overruling(results, Split(a, b, sides=doubt.sides if doubt.joined else None) if is_wall else Join(a, b))


def overruling(results: Results, *edits: Join | Split) -> Step:
    """Let new edits end the earlier joins and splits that they go against, since a person has changed their mind."""
    ties = Ties(results.inputs.edits(RegionEdit))
    # Only a pair that lies within the regions at hand can be affected, and most edits meet none.
    canvas = results.canvas()
    touched = canvas.labels_at(np.array([(edit.a, edit.b) for edit in edits]))
    if not np.isin(ties.labels(canvas), touched).all(axis=1).any():
        return edits
    for edit in edits:
        edit.apply(canvas)
    first, broken = edits[0], ties.broken(canvas)
    if broken and isinstance(first, Split) and first.line is None and first.sides is None:
        # A person who joined a stray piece to its cell, and now splits the rest off, still means both.
        first.apply(other := results.canvas(), ties.joined)
        if not ties.broken(other) and _wall_strength(other, first) >= LIKELY_WALL * _wall_strength(canvas, first):
            return edits
    return (replace(first, overrules=broken), *edits[1:])


def _wall_strength(canvas: Canvas, split: Split) -> float:
    """The mean of the edge map along the wall that a split has made."""
    from scipy.ndimage import binary_dilation  # Slow to import, and detection needs none of it.

    around = with_halo(canvas.region(canvas.label_at(split.b))[0], 1, canvas.labels.shape)
    first, second = (canvas.labels[around] == canvas.label_at(point) for point in (split.a, split.b))
    wall = (binary_dilation(first) & second) | (binary_dilation(second) & first)
    return float(canvas.probability()[around][wall].mean()) if wall.any() else 1.0


def open_doubts(results: Results, progress: Progress = silent) -> Iterator[Doubt]:
    """The doubts of the cut, less those that an edit has settled or made moot."""
    labels, origin = results.labels(progress), results.origin
    ties = Ties(results.inputs.edits(RegionEdit)).together
    tied = np.array(list(ties), int).reshape(-1, 2, labels.ndim) - origin
    is_inside = ((tied >= 0) & (tied < labels.shape)).all(axis=(1, 2))
    is_joined = np.array(list(ties.values()), bool)
    apart = {frozenset(pair) for pair in labels[tuple(tied[is_inside & ~is_joined].T)].T.tolist()}
    for doubt in results.doubts(progress):
        first, second = (int(labels[point]) for point in doubt.points)
        if not first or not second or (first == second) != doubt.joined or frozenset((first, second)) in apart:
            continue
        if doubt.joined and _spans(*doubt.sides, tied[is_inside & is_joined]):
            continue
        box, wall = doubt.wall
        a, b = (tuple((origin + point).tolist()) for point in doubt.points)
        corner = origin + [span.start for span in box]
        sides = Sparse.of(doubt.sides[1], corner, results.inputs.image.shape)
        yield Doubt((a, b), doubt.joined, doubt.probability, np.argwhere(wall) + corner, sides)


def _spans(box: Window, sides: Array, joins: Array) -> bool:
    """Whether one of (n, 2, axes) pairs of points has an end on each of the `sides`, which are 1 and 2 in a box."""
    joins = joins - [span.start for span in box]
    joins = joins[((joins >= 0) & (joins < sides.shape)).all(axis=(1, 2))]
    return bool((sides[tuple(joins.T)].sum(axis=0) == 3).any())


def _along(results: Results, path: ImageLike) -> tuple[Array, Array]:
    """The pixels of a path through (n, axes) points, and the label at each: 0 outside the area."""
    points, labels = np.array(path, float), results.labels()
    if points.ndim != 2 or points.shape[1] != labels.ndim or len(points) < 2 or not np.isfinite(points).all():
        raise SketchEdgesError(
            f"A path is two or more points of {labels.ndim} indices, not an array of {points.shape}."
        )
    points = points.clip(-1, results.inputs.image.shape)
    travelled = np.concatenate([[0], np.abs(np.diff(points, axis=0)).max(axis=1).cumsum()])
    stops = np.linspace(0, travelled[-1], int(travelled[-1]) + 2)
    pixels = np.floor(np.column_stack([np.interp(stops, travelled, axis) for axis in points.T]) + 0.5).astype(int)
    own = pixels - results.origin
    is_inside = ((own >= 0) & (own < labels.shape)).all(axis=1)
    return pixels, labels[tuple((own * is_inside[:, None]).T)] * is_inside


def _require_one_block(results: Results, pixels: Sequence[Point]) -> None:
    inputs = results.inputs
    depth = inputs.calibration.depth_axis if inputs.settings.detect.volume else None
    if len({tuple(at for axis, at in enumerate(pixel[:-2]) if axis != depth) for pixel in pixels}) > 1:
        raise SketchEdgesError(
            f"A region lies in one {'plane' if depth is None else 'volume'}, but {pixels[0]} and {pixels[-1]} do not."
            + " To join across slices, turn volume on." * (depth is None)
        )
