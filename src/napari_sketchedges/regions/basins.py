"""The finest regions: the basins of a watershed, in a plane or a volume."""

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import Array, FloatImage, Mask
from ..core.disjoint_sets import join, number_sets
from ..core.threads import kernel

OUTSIDE = -1
"""The basin of a pixel that is left out."""
FINE_SIGMA = 1.0
WIDE_SIGMA, WIDE_SHARE = 4.0, 0.2
"""A share of a wider blur continues each wall as a low ridge across its gaps, so that basins do not leak."""


def find_basins(probability: FloatImage, pixel_size: Array, scale: float = 1.0) -> tuple[Array, Array]:
    """Return the basins, numbered from 0 in the order of their first pixels, and the lowest probability in each."""
    steps = pixel_size / pixel_size.min()
    relief = ndi.gaussian_filter(probability, WIDE_SIGMA * scale / steps)
    relief *= WIDE_SHARE
    relief += (smooth := ndi.gaussian_filter(probability, FINE_SIGMA * scale / steps))

    basins = np.empty(probability.shape, np.int32)
    strides = np.array(basins.strides) // basins.itemsize
    # The border is higher than anything, so the kernel needs no bounds checks.
    padded = np.pad(relief, 1, constant_values=np.inf)
    row_starts = np.ravel_multi_index(np.indices((*basins.shape[:-1], 1)) + 1, padded.shape).ravel()
    count = _descend(
        padded.ravel(), np.array(padded.strides) // padded.itemsize, row_starts, strides, 1 / steps, basins.ravel()
    )
    floors = np.ones(count, np.float32)
    np.minimum.at(floors, basins.ravel(), smooth.ravel())
    return basins, floors


def basins_within(mask: Mask, basins: Array, floors: Array) -> tuple[Array, Array]:
    """Cut basins to a mask. Each piece of one is a basin of its own, or regions would meet behind the mask."""
    from skimage.measure import label  # Slow to import, and most images have no mask.

    pieces = (label((basins + 1) * mask, connectivity=1) - 1).astype(np.int32)
    return pieces, floors_of_pieces(pieces, basins, floors)


def floors_of_pieces(pieces: Array, basins: Array, floors: Array) -> Array:
    """Give each piece the floor of the basin that it was cut from."""
    inherited = np.empty(pieces.max() + 2, floors.dtype)
    inherited[pieces] = floors[basins]
    return inherited[:-1]


@kernel
def _descend(
    relief: Array, relief_strides: Array, row_starts: Array, strides: Array, closeness: Array, basins: Array
) -> int:
    """Join each pixel to the neighbour that is most steeply downhill, and the pixels of a flat to each other.

    A minimum joins its lowest neighbour too, which leads on down a diagonal valley, and straight back otherwise.
    This is several times as fast as scikit-image's `watershed`, which passes every pixel through a heap.
    """
    for pixel in range(len(basins)):
        basins[pixel] = pixel
    width = len(basins) // len(row_starts)
    for row in range(len(row_starts)):
        for column in range(width):
            pixel, at = row * width + column, row_starts[row] + column
            steepest, target = -np.inf, pixel
            for axis in range(len(strides)):
                for side in (-1, 1):
                    slope = (relief[at] - relief[at + side * relief_strides[axis]]) * closeness[axis]
                    if slope > steepest:
                        steepest, target = slope, pixel + side * strides[axis]
            join(basins, pixel, target)
            for axis in range(len(strides)):
                if steepest == 0 and relief[at - relief_strides[axis]] == relief[at]:
                    join(basins, pixel, pixel - strides[axis])
    return number_sets(basins)
