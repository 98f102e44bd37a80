"""Turning drawn shapes into annotation."""

from collections.abc import Iterable

import numpy as np

from ..core.arrays import Array
from ..core.image.planes import require_fits_in_memory
from ..core.polylines import Polyline
from ..core.settings.training import BOUNDARY, NOT_BOUNDARY
from ..core.sparse import Patch, Sparse

TRACE_MARGIN = 4
"""The inside of a traced loop begins this many pixels from its line, clear of a thick wall."""


def ellipse_in(corners: Array) -> Array:
    """Return points along the ellipse that fits the four corners of a box."""
    across, down = (corners[1] - corners[0]) / 2, (corners[3] - corners[0]) / 2
    angles = np.linspace(0, 2 * np.pi, 128, endpoint=False)[:, None]
    return corners.mean(axis=0) + np.cos(angles) * across + np.sin(angles) * down


def rasterise(lines: Iterable[Polyline], shape: tuple[int, ...], *, filled: bool) -> Sparse:
    """Draw lines as `BOUNDARY`, or fill each closed one with a label of its own. What is outside `shape` is lost."""
    patches = []
    for label, line in enumerate(lines, start=1):
        low = np.maximum(np.floor(line.points.min(axis=0)), 0).astype(int)
        sides = np.minimum(np.ceil(line.points.max(axis=0)) + 1, shape[-2:]).astype(int) - low
        is_in_stack = all(0 <= index < size for index, size in zip(line.plane, shape[:-2], strict=True))
        if not is_in_stack or sides.min() < 1 or (filled and not line.closed):
            continue
        require_fits_in_memory(sides.tolist(), "Drawing a shape")
        if filled:
            values = _inside(line.points - low, tuple(sides)) * np.int32(label)
        else:
            rows, columns = line.pixels(shape)
            values = np.zeros(sides, np.uint8)
            values[rows - low[0], columns - low[1]] = BOUNDARY
        patches.append(Patch((*line.plane, *low.tolist()), values))
    return Sparse(shape, tuple(patches))


def traced_annotation(pixels: Array, closed: bool, kind: str, label: int) -> tuple[Array, Array]:
    """Return the (n, 2) pixels that a traced line annotates, and the value of each. Some may be outside the image.

    A region is filled with `label`. Strokes say outright that a loop's inside is no boundary, as outlines imply.
    """
    from scipy import ndimage as ndi  # Slow to import, and detection needs none of it.

    corner = pixels.min(axis=0) - 1
    require_fits_in_memory(sides := (pixels.max(axis=0) + 2 - corner).tolist(), "Tracing")
    line, values = np.zeros(sides, bool), np.zeros(sides, np.min_scalar_type(label))
    line[*(pixels - corner).T] = True
    if kind == "regions":
        values[ndi.binary_fill_holes(line)] = label
    else:
        if closed and kind == "strokes":
            values[ndi.binary_fill_holes(line) & ~ndi.maximum_filter(line, 2 * TRACE_MARGIN + 1)] = NOT_BOUNDARY
        # As wide as the brush: a thinner line vanishes when the view is zoomed out.
        values[ndi.binary_dilation(line)] = BOUNDARY
    return np.argwhere(values) + corner, values[values > 0]


def _inside(points: Array, shape: tuple[int, ...]) -> Array:
    from skimage.measure import grid_points_in_poly  # Slow to import, and detection needs none of it.

    return grid_points_in_poly(shape, points)
