"""Undoing the offset that a model learns from BSDS500.

Its boundaries run between pixels, and are stored in the pixel above and to the left. Mirrored copies cancel that along
the rows, but a photograph is never turned upside down. So such a model draws too high, and is shown the picture lower.
"""

import numpy as np

from ...core.arrays import FloatImage
from ...core.threads import kernel
from ..model import Model
from ..sizes import learnt_from_bsds

LOWERING_REACH = 2
_OFFSET = 0.31
"""In pixels, measured on discs. It is under a half, since the picture's own gradient also places an edge."""
_UPRIGHT_ORIENTATIONS = 2
_DISTANCES = np.arange(-2, 2) + _OFFSET
_LANCZOS = np.sinc(_DISTANCES) * np.sinc(_DISTANCES / 2)
_TAPS = (_LANCZOS / _LANCZOS.sum()).astype(np.float32)


def draws_high(model: Model) -> bool:
    """Whether the model learnt from upright photographs of BSDS500."""
    is_upright = model.recipe.forest.orientations <= _UPRIGHT_ORIENTATIONS
    return is_upright and learnt_from_bsds(model)


def lowered(pixels: FloatImage) -> FloatImage:
    """Move (channels, rows, columns) in 0..1 down by the offset."""
    moved = np.empty(pixels.shape, np.float32)
    _move_down(np.ascontiguousarray(pixels), moved)
    return moved


@kernel
def _move_down(pixels: FloatImage, moved: FloatImage) -> None:
    count, rows, columns = pixels.shape
    for channel in range(count):
        for y in range(rows):
            plane, out = pixels[channel], moved[channel, y]
            first, second, third, last = (
                plane[max(y - 2, 0)],
                plane[max(y - 1, 0)],
                plane[y],
                plane[min(y + 1, rows - 1)],
            )
            for x in range(columns):
                value = _TAPS[0] * first[x] + _TAPS[1] * second[x] + _TAPS[2] * third[x] + _TAPS[3] * last[x]
                out[x] = min(max(value, np.float32(0)), np.float32(1))
