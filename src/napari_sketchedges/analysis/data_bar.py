"""Finding the bar of text under a micrograph whose file does not say where that is."""

import numpy as np

from ..core.image.planes import Planes
from .inputs import Inputs

LARGEST_SHARE, LEAST_HEIGHT = 0.3, 8
"""A bar takes at most this share of the rows, and at least this many."""
TOLERANCE = 0.03
"""Of the range of values. JPEG leaves a plain ground about this uneven."""
PLAIN_ROW, PLAIN_BAR, PLAIN_PICTURE = 0.95, 0.7, 0.3
"""The share of the ground's colour in the bar's first row and in all of it at least, and in the picture at most."""
ROWS_ABOVE = 4
"""The rows that must be picture. A line that rules off part of the bar is thinner."""
MOST_PIXELS = 2**25
"""Larger images are scans and mosaics, which have no bar, and are too slow to read."""


def bar_to_leave_out(before: Inputs, unit: str) -> int | None:
    """The first row of the bar that is masked when an image is given a pixel size in `unit`, if any.

    Whoever first calibrates a micrograph is about to measure it, and its bar would count as grains.
    """
    is_first = unit and not before.calibration.geometry.unit
    return find_data_bar(before.image) if is_first and before.model and before.mask is None else None


def find_data_bar(image: Planes) -> int | None:
    """The first row of a plain band along the bottom, under a straight edge right across the first plane, if any."""
    height, width = image.shape[-2:]
    top = height - int(LARGEST_SHARE * height)
    if height - top <= LEAST_HEIGHT + ROWS_ABOVE or height * width > MOST_PIXELS:
        return None
    window = (*(slice(0, 1) for _ in image.shape[:-2]), slice(top, height), slice(0, width))
    pixels = np.nan_to_num(image.read(window, image.channels[:1]).astype(np.float32).reshape(-1, width))
    # Not the extremes, or a few hot pixels would make a dim picture plain.
    low, high = np.percentile(pixels, [0.5, 99.5])
    plain = (np.abs(pixels - np.median(pixels[-LEAST_HEIGHT:])) <= TOLERANCE * (high - low)).mean(axis=1)
    for row in range(ROWS_ABOVE, len(plain) - LEAST_HEIGHT + 1):
        is_edge = plain[row] >= PLAIN_ROW and np.median(plain[row - ROWS_ABOVE : row]) <= PLAIN_PICTURE
        if is_edge and plain[row:].mean() >= PLAIN_BAR:
            return top + row
    return None
