"""What the learned merge reads of the image, as planes that can be summed over regions and walls."""

import numpy as np

from ...core.arrays import FloatImage
from ...core.image.filters import blur, blur_radius, box_mean, gradient_magnitude

_SIGMA = 1.0
_SURROUND = 9
CUE_REACH = blur_radius(_SIGMA) + _SURROUND // 2


def cue_count(channels: int) -> int:
    return 3 + channels


def find_cues(pixels: FloatImage) -> FloatImage:
    """The cues of normalised (channels, rows, columns), at the scale that the model sees them.

    They are brightness, fine texture, ridges and steps, and then each channel but the last, which brightness implies.
    """
    smooth = blur(pixels, _SIGMA)
    grey, bright = (planes[0] if len(planes) == 1 else planes.mean(axis=0) for planes in (pixels, smooth))
    ridges = bright - box_mean(bright, _SURROUND)
    return np.array([bright, np.abs(grey - bright), ridges, gradient_magnitude(smooth), *smooth[:-1]])
