"""Recovering a mask or an annotation that lossy compression has blurred."""

import numpy as np

from ...core.arrays import Array
from ...core.errors import SketchEdgesError

MIN_CONTRAST = 64
MAX_UNSURE_SHARE = 0.2
"""Of the marked pixels, so many may be neither dark nor bright."""
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def without_ringing(pixels: Array, axes: str, name: str, codec: str) -> Array:
    """Return bytes as 0 and 255, with no axis of colours.

    A lossy codec scatters faint values round every line, which would count as marks. Two far-apart values survive that.
    """
    grey = _brightness(np.moveaxis(pixels, axes.index("S"), -1)) if "S" in axes else pixels
    least, span = int(grey.min()), int(np.ptp(grey))
    if not span and least in (0, 255):
        return grey
    is_bright = grey > least + span / 2
    unsure = np.count_nonzero((grey > least + span / 3) & (grey < least + 2 * span / 3))
    if span < MIN_CONTRAST or unsure > MAX_UNSURE_SHARE * min(is_bright.sum(), (~is_bright).sum()):
        raise SketchEdgesError(
            f'An annotation needs exact values, but "{name}" is a {codec}, which keeps only black and white apart. '
            "Save it again from the original, as PNG or as TIFF with lossless compression."
        )
    return is_bright * np.uint8(255)


def _brightness(samples: Array) -> Array:
    """These codecs keep it sharper than the hue. What is transparent is black, whatever colour they left there."""
    count = samples.shape[-1]
    grey = np.rint(samples[..., :3] @ _LUMA).astype(np.uint8) if count >= 3 else samples[..., 0]
    return grey * (samples[..., -1] > 0) if count in (2, 4) else grey
