"""What the learned merge reads of the image, as planes that can be summed over regions and walls."""

import numpy as np

from ...core.arrays import FloatImage
from ...core.image.filters import blur, blur_radius
from ...core.image.gradients import gradient_magnitude

_SIGMA = 1.0
CUE_REACH = blur_radius(_SIGMA) + 1


def cue_count(channels: int) -> int:
    return 1 + channels


def find_cues(pixels: FloatImage) -> FloatImage:
    """The cues of normalised (channels, rows, columns), at the scale that the model sees them.

    They are the brightness, the gradient, and then each channel but the last, which the brightness implies.
    """
    smooth = blur(pixels, _SIGMA)
    return np.array([smooth[0] if len(smooth) == 1 else smooth.mean(axis=0), gradient_magnitude(smooth), *smooth[:-1]])
