"""Turning drawn shapes and detected edges into annotation."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from skimage.draw import polygon

from ..core.arrays import Array, Mask
from ..core.settings.training import BOUNDARY, UNPAINTED

Pixels = tuple[Array, ...]
"""An index array for each axis."""


class Outline(NamedTuple):
    """A drawn line in one plane."""

    plane: tuple[int, ...]
    points: Array
    """(n, 2) rows and columns."""
    closed: bool


def ellipse_in(corners: Array) -> Array:
    """Return points along the ellipse that fits the four corners of a box."""
    across, down = (corners[1] - corners[0]) / 2, (corners[3] - corners[0]) / 2
    angles = np.linspace(0, 2 * np.pi, 128, endpoint=False)[:, None]
    return corners.mean(axis=0) + np.cos(angles) * across + np.sin(angles) * down


def line_pixels(outline: Outline, shape: tuple[int, ...]) -> Pixels:
    """Return the pixels of an unbroken line, less those outside `shape`."""
    points = np.vstack([outline.points, outline.points[:1]]) if outline.closed else outline.points
    distance = np.concatenate([[0], np.cumsum(np.abs(np.diff(points, axis=0)).max(axis=1))])
    steps = np.linspace(0, distance[-1], int(np.ceil(distance[-1])) + 1)
    rows, columns = (np.floor(np.interp(steps, distance, axis) + 0.5).astype(int) for axis in points.T)
    return _in_plane(outline.plane, rows, columns, shape)


def rasterise(outlines: Iterable[Outline], shape: tuple[int, ...], *, filled: bool) -> Array:
    """Draw outlines as lines of `BOUNDARY`, or fill each closed one with a label of its own."""
    canvas = np.zeros(shape, np.int32 if filled else np.uint8)
    for label, outline in enumerate(outlines, start=1):
        if not filled:
            canvas[line_pixels(outline, shape)] = BOUNDARY
        elif outline.closed:
            rows, columns = polygon(outline.points[:, 0], outline.points[:, 1], shape[-2:])
            canvas[_in_plane(outline.plane, rows, columns, shape)] = label
    return canvas


def unpainted(annotation: Array, found: Mask) -> Pixels:
    """Return the found pixels that may be accepted as boundary. What the user has painted wins."""
    return np.nonzero(found & (annotation == UNPAINTED))


def _in_plane(plane: tuple[int, ...], rows: Array, columns: Array, shape: tuple[int, ...]) -> Pixels:
    pixels = np.column_stack([*(np.full(len(rows), index) for index in plane), rows, columns])
    return tuple(pixels[((pixels >= 0) & (pixels < shape)).all(axis=1)].T)
