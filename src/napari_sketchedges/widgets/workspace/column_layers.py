"""A column of a report as a layer: regions filled with their values, or lines in their colours."""

from collections.abc import Sequence

import numpy as np
from napari.layers import Image, Layer, Shapes, Vectors
from napari.utils.colormaps import Colormap, ensure_colormap

from ...core.arrays import Array
from ...core.polylines import Polyline
from ..layers.annotating import line_width, remember_frame, vertices_of
from ..layers.frames import Frame
from .places import column_map
from .topics import Report

LOW_TO_HIGH = Colormap(ensure_colormap("plasma").map(np.linspace(0.15, 0.9, 32)), name="measured")
"""Less its ends, which would vanish on a black or a white image."""
NO_VALUE = (0.6, 0.6, 0.6, 1)
MOST_SHAPES = 5000
"""napari takes seconds over more shapes than this, so more lines are shown as Vectors."""


def limits_of(column: Array) -> tuple[float, float]:
    """The range that the colours and the histogram span. It leaves out a few extremes that would dwarf the rest."""
    values = column[np.isfinite(column)].astype(float)
    if not len(values):
        return 0.0, 1.0
    least, low, high, most = np.percentile(values, [0, 1, 99, 100], method="nearest").tolist()
    margin = (high - low) / 2 or np.inf
    low, high = low if least < low - margin else least, high if most > high + margin else most
    if high - low > 1e-6 * abs(high):
        return low, high
    margin = abs(high) / 2 or 0.5  # The values are all the same, but for rounding.
    return low - margin, high + margin


def colours_of(values: Array, limits: tuple[float, float]) -> Array:
    shades = np.interp(np.nan_to_num(values.astype(float)), limits, (0, 1))
    return np.where(np.isfinite(values)[:, None], LOW_TO_HIGH.map(shades), NO_VALUE)


def column_layer(report: Report, column: str, frame: Frame) -> tuple[Layer, Frame]:
    """Build the layer, on any thread. Return it with the part of the image that it lies on."""
    limits = limits_of(report.table[column])
    if report.polylines is None:
        part = frame.cropped(report.results.inputs.window)
        values = part.to_layer(column_map(report, column))
        return Image(values, rgb=False, colormap=LOW_TO_HIGH, contrast_limits=limits, opacity=0.7), part
    colours, width = colours_of(report.table[column], limits), 2 * line_width(frame.shape)
    if len(report.polylines) > MOST_SHAPES:
        return _vectors(report.polylines, colours, width, frame), frame
    paths = [frame.points_to_layer(vertices_of(line, line.path)) for line in report.polylines]
    shapes = Shapes(paths, shape_type="path", features=report.table, edge_color=colours, edge_width=width, opacity=1)
    remember_frame(shapes, frame)
    return shapes, frame


def _vectors(lines: Sequence[Polyline], colours: Array, width: float, frame: Frame) -> Vectors:
    paths = [line.path for line in lines]
    rows = np.repeat(np.arange(len(lines)), [len(path) for path in paths])
    planes = np.array([line.plane for line in lines])
    vertices, is_step = frame.points_to_layer(np.hstack([planes[rows], np.vstack(paths)])), rows[:-1] == rows[1:]
    steps = np.stack([vertices[:-1], np.diff(vertices, axis=0)], axis=1)[is_step]
    return Vectors(steps, edge_color=colours[rows[:-1][is_step]], edge_width=width, vector_style="line", opacity=1)
