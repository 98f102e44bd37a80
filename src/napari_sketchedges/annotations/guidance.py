"""Where a model is unsure, and so where the next stroke will teach it most."""

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import FloatImage, Mask

NEIGHBOURHOOD = 48
"""The side, in pixels, of the area that a few strokes cover."""


def uncertainty(thin: FloatImage, threshold: float) -> FloatImage:
    """Return 1 round edges that are just at the threshold, falling to 0 for those that are surely in or out.

    It reads the thin map, because the flanks of every confident edge pass through the threshold in the dense one.
    """
    doubt = np.interp(thin, [threshold / 3, threshold, (1 + threshold) / 2], [0, 1, 0]).astype(np.float32)
    return ndi.maximum_filter(doubt, 3, axes=(-2, -1))


def most_doubtful(doubt: FloatImage, done: Mask) -> tuple[float, tuple[int, int]]:
    """Return the highest mean doubt of a neighbourhood in a plane, and its centre. What is `done` is left out."""
    remaining = doubt * ~ndi.maximum_filter(done, NEIGHBOURHOOD // 4)
    # Two box filters make a tent, whose peak is in the middle of a cluster rather than anywhere near it.
    density = remaining
    for _ in range(2):
        density = ndi.uniform_filter(density, NEIGHBOURHOOD // 2 + 1, mode="constant")
    row, column = np.unravel_index(density.argmax(), density.shape)
    return float(density[row, column]) if remaining.any() else 0.0, (int(row), int(column))
