"""A model's vocabulary as a picture."""

from math import ceil, sqrt

import numpy as np
from skimage.util import montage

from ...core.arrays import ByteImage

GRID_GREY = 96


def token_montage(tokens: ByteImage) -> ByteImage:
    """Lay patches (n, rows, columns) out in a grid, each stretched to its own brightest pixel."""
    peaks = np.maximum(tokens.max(axis=(1, 2), keepdims=True), 1)
    stretched = np.rint(tokens * (255 / peaks)).astype(np.uint8)
    columns = ceil(sqrt(len(tokens)))
    return montage(stretched, fill=GRID_GREY, grid_shape=(ceil(len(tokens) / columns), columns), padding_width=1)
