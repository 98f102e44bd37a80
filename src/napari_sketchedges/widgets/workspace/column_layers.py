"""A column of a report as a layer: regions filled with their values, or lines in their colours."""

import numpy as np
from napari.layers import Image, Layer, Shapes
from napari.utils.colormaps import Colormap, ensure_colormap

from ...core.arrays import Array
from ..layers.annotating import line_width, remember_frame, vertices_of
from ..layers.frames import Frame
from .places import column_map, line_map
from .topics import Report

LOW_TO_HIGH = Colormap(ensure_colormap("plasma").map(np.linspace(0.15, 0.9, 32)), name="measured")
"""Less its ends, which would vanish on a black or a white image."""
NO_VALUE = (0.6, 0.6, 0.6, 1)
MOST_SHAPES = 5000
"""napari takes seconds over more shapes than this, so more lines are drawn into an image."""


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
    if report.polylines is None or len(report.polylines) > MOST_SHAPES:
        part = frame.cropped(report.results.inputs.window)
        draw, opacity = (line_map, 1.0) if report.polylines else (column_map, 0.7)
        values = part.to_layer(draw(report, column))
        return Image(values, rgb=False, colormap=LOW_TO_HIGH, contrast_limits=limits, opacity=opacity), part
    colours, width = colours_of(report.table[column], limits), 1.5 * line_width(frame.shape)
    paths = [frame.points_to_layer(vertices_of(line, line.path)) for line in report.polylines]
    shapes = Shapes(paths, shape_type="path", features=report.table, edge_color=colours, edge_width=width, opacity=1)
    remember_frame(shapes, frame)
    return shapes, frame
