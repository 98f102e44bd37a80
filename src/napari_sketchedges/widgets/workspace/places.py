"""Where the rows of a report lie in the image: the row at a pixel, the outline of a row, and a map of a column."""

from collections.abc import Iterator, Mapping

import numpy as np
from skimage.measure import find_contours

from ...analysis.stages import depth_last
from ...core.arrays import Array, FloatImage
from ...core.polylines import Polyline
from ...core.tiling import shape_of
from .topics import Report


def row_at(report: Report, plane: tuple[int, ...], point: Array, reach: float) -> int | None:
    """The region that holds a point of a plane, or the nearest line within `reach` pixels."""
    if report.polylines is not None:
        return _nearest_line(report, plane, point, reach)
    labels = report.results.labels()
    pixel = np.array([*plane, *np.rint(point)], int) - report.results.origin
    if not ((pixel >= 0) & (pixel < labels.shape)).all():
        return None
    rows = np.flatnonzero(_is_in_plane(report, plane) & (report.table["label"] == labels[*pixel]))
    return int(rows[0]) if len(rows) else None


def plane_of(report: Report, row: int) -> tuple[int, ...]:
    """The plane to look at. In a volume, it is the slice that holds most of the cell."""
    plane, inputs = _planes(report)[row].tolist(), report.results.inputs
    if inputs.settings.detect.volume and report.polylines in (None, []):
        origin, axis = report.results.origin.tolist(), inputs.calibration.depth_axis
        first_slice = origin.pop(axis)
        volume = depth_last(inputs, report.results.labels())[*np.subtract(plane, origin[:-2]).astype(int)]
        areas = [np.count_nonzero(volume == label, axis=(1, 2)) for label in _labels(report, [row])]
        plane.insert(axis, first_slice + int(np.min(areas, axis=0).argmax()))
    return tuple(plane)


def outlines(report: Report, rows: Array, plane: tuple[int, ...], most: int) -> list[Polyline]:
    """The lines, or the rims of the regions, of at most so many of these rows in one plane."""
    if report.polylines:
        return [line for line in (report.polylines[row] for row in rows) if line.plane == plane][:most]
    labels, origin = report.results.labels(), report.results.origin
    index = np.array(plane, int) - origin[:-2]
    if not ((index >= 0) & (index < labels.shape[:-2])).all():
        return []
    labels, rows = labels[*index], rows[_is_in_plane(report, plane)[rows]][:most]
    pixels = np.argwhere(np.isin(labels, _labels(report, rows)))
    pixels = pixels[labels[*pixels.T].argsort()]
    regions = np.split(pixels, np.flatnonzero(np.diff(labels[*pixels.T])) + 1) if len(pixels) else []
    return [Polyline(points=rim + origin[-2:], closed=False, plane=plane) for each in regions for rim in _rims(each)]


def column_map(report: Report, column: str) -> FloatImage:
    """Each region filled with its value. The rest is NaN, and so is a line between neighbours, which may be alike."""
    labels, table, origin = report.results.labels(), report.table, report.results.origin
    filled = np.full(labels.shape, np.nan, np.float32)
    for index in np.ndindex(labels.shape[:-2]):
        plane, rows = labels[index], np.flatnonzero(_is_in_plane(report, tuple(origin[:-2] + index)))
        # Label 0 stands first, for the background. Another tool's labels may be far too large to index a table with.
        rows = rows[table["label"][rows].argsort()]
        known, values = np.r_[0, table["label"][rows]], np.r_[np.nan, table[column][rows]].astype(np.float32)
        filled[index] = values[np.searchsorted(known, plane)]
        for own, shown in ((plane, filled[index]), (plane.T, filled[index].T)):
            shown[:-1][(own[:-1] != own[1:]) & (own[1:] != 0)] = np.nan
    return filled


def line_map(report: Report, column: str) -> FloatImage:
    """Each line drawn in its value, two pixels wide. The rest is NaN."""
    lines, origin = report.polylines or (), report.results.origin
    drawn = np.full(shape_of(report.results.inputs.window), np.nan, np.float32)
    rows, starts, steps = _segments(dict(enumerate(lines)))
    # All the lines are sampled at once, at most a pixel apart, since there may be a million.
    counts = np.ceil(np.abs(steps).max(axis=1)).astype(int) + 1
    segment = np.repeat(np.arange(len(counts)), counts)
    along = (np.arange(len(segment)) - (counts.cumsum() - counts)[segment]) / np.maximum(counts - 1, 1)[segment]
    corners = np.floor(starts[segment] + along[:, None] * steps[segment] - origin[-2:]).astype(int)
    planes = (np.array([line.plane for line in lines], int) - origin[:-2])[rows[segment]]
    values = report.table[column][rows[segment]]
    for offset in np.ndindex(2, 2):
        pixels = np.hstack([planes, corners + offset])
        is_inside = ((pixels >= 0) & (pixels < drawn.shape)).all(axis=1)
        drawn[*pixels[is_inside].T] = values[is_inside]
    return drawn


def _segments(lines: Mapping[int, Polyline]) -> tuple[Array, Array, Array]:
    """For each straight piece of some rows' lines, its row, where it starts, and the step to its end."""
    paths = [line.path for line in lines.values()]
    rows, vertices = np.repeat(list(lines), [len(path) for path in paths]), np.vstack(paths)
    return rows[:-1], vertices[:-1], np.diff(vertices, axis=0) * (rows[:-1] == rows[1:])[:, None]


def _planes(report: Report) -> Array:
    """Each row's index along the axes of the stack, which for the cells of a volume leave out the depth."""
    columns = [column for name, column in report.table.items() if name.startswith("plane")]
    return np.array(columns, int).reshape(len(columns), report.row_count).T


def _is_in_plane(report: Report, plane: tuple[int, ...]) -> Array:
    planes = _planes(report)
    if planes.shape[1] < len(plane):
        plane = tuple(np.delete((*plane, 0, 0), report.results.inputs.calibration.depth_axis)[:-2])
    return (planes == plane).all(axis=1)


def _labels(report: Report, rows: Array | list[int]) -> Array:
    """The regions that some rows are about. A wall has two."""
    return np.concatenate(
        [report.table[name][rows] for name in ("label", "label_a", "label_b") if name in report.table]
    )


def _rims(pixels: Array) -> Iterator[Array]:
    corner = pixels.min(axis=0) - 1
    inside = np.zeros(pixels.max(axis=0) + 2 - corner, bool)
    inside[*(pixels - corner).T] = True
    return (rim + corner for rim in find_contours(inside, 0.5))


def _nearest_line(report: Report, plane: tuple[int, ...], point: Array, reach: float) -> int | None:
    lines = {row: line for row, line in enumerate(report.polylines or ()) if line.plane == plane}
    if not lines:
        return None
    rows, starts, steps = _segments(lines)
    starts = starts - point
    along = np.clip(-(starts * steps).sum(axis=1) / np.maximum((steps**2).sum(axis=1), 1e-12), 0, 1)
    distances = np.hypot(*(starts + along[:, None] * steps).T)
    return int(rows[distances.argmin()]) if distances.min() <= reach else None
