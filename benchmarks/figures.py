"""Made-up edge maps: drawn figures whose contours are known, and large mosaics."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from skimage import draw

from napari_sketchedges.core.arrays import Array, FloatImage


def draw_curve(canvas: FloatImage, points: Array, strength: float) -> None:
    """Join (row, column) points with lines one pixel wide, as far as they lie on the canvas."""
    corners = np.rint(points).astype(int)
    for start, stop in pairwise(corners):
        rows, columns = draw.line(*start, *stop)
        inside = (rows >= 0) & (rows < canvas.shape[0]) & (columns >= 0) & (columns < canvas.shape[1])
        canvas[rows[inside], columns[inside]] = strength


def arc(centre: tuple[float, float], radius: float, start: float = 0.0, stop: float = 2 * np.pi) -> Array:
    angles = np.linspace(start, stop, int(radius * (stop - start) * 1.5) + 2)
    return centre + radius * np.column_stack([np.sin(angles), np.cos(angles)])


def broken_circle(seed: int, gap: float = 7.0, strokes: int = 150) -> FloatImage:
    """A circle of radius 60 round (128, 128), with six gaps, among short strokes that are about as strong."""
    rng = np.random.default_rng(seed)
    canvas = np.zeros((256, 256), np.float32)
    for _ in range(strokes):
        start, angle = rng.uniform(0, 256, 2), rng.uniform(0, np.pi)
        stop = start + rng.uniform(5, 15) * np.array([np.sin(angle), np.cos(angle)])
        draw_curve(canvas, np.array([start, stop]), rng.uniform(0.3, 0.8))
    # A gap's width is that of the pixels missing, so the ends beside it are one more apart.
    for start in rng.uniform(0, np.pi) + np.arange(6) * np.pi / 3:
        draw_curve(canvas, arc((128, 128), 60, start, start + np.pi / 3 - (gap + 1) / 60), 0.7)
    return canvas


def honeycomb(side: int, wall: float = 20.0, variation: float = 0.2) -> FloatImage:
    """One connected mesh of hexagons. Walls have strength 0.8, give or take `variation`; 0 makes every contour tie."""
    rng = np.random.default_rng(0)
    canvas = np.zeros((side, side), np.float32)
    angles = np.arange(4) * np.pi / 3
    corners = wall * np.column_stack([np.sin(angles), np.cos(angles)])
    for column in range(int(side / (1.5 * wall)) + 2):
        for row in range(-1, int(side / (3**0.5 * wall)) + 1):
            centre = wall * np.array([3**0.5 * (row + column % 2 / 2), 1.5 * column])
            for first in range(3):
                draw_curve(canvas, centre + corners[first : first + 2], 0.8 + variation * rng.uniform(-1, 1))
    return canvas


def mosaic(maps: Sequence[Array], side: int) -> Array:
    wide = [plane if plane.shape[0] < plane.shape[1] else plane.T for plane in maps]
    rows, columns = -(-side // np.array(wide[0].shape))
    tiles = [[wide[(row * columns + column) % len(wide)] for column in range(columns)] for row in range(rows)]
    return np.block(tiles)[:side, :side]
