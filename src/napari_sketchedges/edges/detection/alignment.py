"""Undoing the offset that a model learns from BSDS500.

Its boundaries run between pixels, and are stored in the pixel above and to the left. Mirrored copies cancel that along
the rows, but a photograph is never turned upside down. So such a model draws too high, and is shown the picture lower.
"""

import numpy as np

from ...core.arrays import FloatImage
from ..model import Model
from ..sizes import learnt_from_bsds

LOWERING_REACH = 2
_OFFSET = 0.34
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
    padded = np.pad(pixels, ((0, 0), (2, 1), (0, 0)), "edge")
    moved = _TAPS[0] * padded[:, : pixels.shape[1]]
    for first, tap in enumerate(_TAPS[1:], start=1):
        moved += tap * padded[:, first : first + pixels.shape[1]]
    return np.clip(moved, 0, 1, out=moved)
