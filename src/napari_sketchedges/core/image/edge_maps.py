"""What counts as an edge map."""

import numpy as np

from ..arrays import FloatImage, ImageLike
from ..errors import SketchEdgesError, advise
from .planes import LEAST_PICTURE_SIDE, as_array, require_fits_in_memory

_USUAL_TOPS = (255, 4095, 65535)
"""A map that reaches exactly one of these has said what its full scale is."""
_FEWEST_SHADES = 32
"""A map of more whole numbers than this, all under 255, was converted from bytes."""
_ROUNDING = 1e-3
_STATE_IT = "To state its full scale, divide it by that, so that it runs from 0 to 1."


def as_edge_map(edge_map: ImageLike) -> FloatImage:
    """Return any tool's edge map as float32 in 0..1. Missing values count as no edge."""
    data = as_array(edge_map, "An edge map")
    if len(data.shape) == 3 and data.shape[2] in (3, 4) and min(data.shape[:2]) >= LEAST_PICTURE_SIDE:
        raise SketchEdgesError(
            f"An edge map has one value a pixel, but shape {data.shape} is colour. Take one channel."
        )
    require_fits_in_memory(data.shape, "This step")
    values = np.nan_to_num(np.asarray(data).astype(np.float32, order="C"), copy=False, posinf=0, neginf=0)
    np.maximum(values, 0, out=values)
    values /= _full_scale(values, np.dtype(data.dtype))
    return np.minimum(values, 1, out=values)


def _full_scale(values: FloatImage, dtype: np.dtype) -> float:
    """The value that means a sure edge."""
    top = float(values.max())
    if top <= 1 + _ROUNDING:
        return 1
    if top in _USUAL_TOPS:
        return top
    if dtype.kind != "u" or dtype.itemsize > 2:
        if top < _USUAL_TOPS[0] and not (values % 1).any() and len(np.unique(values)) > _FEWEST_SHADES:
            return _USUAL_TOPS[0]
        advise(f"This edge map goes above 1, so its highest value, {top:g}, is taken for a sure edge. {_STATE_IT}")
        return top
    if dtype.itemsize == 2 and top < _USUAL_TOPS[0]:
        raise SketchEdgesError(
            f"A 16-bit edge map runs to 65535, but this one stops at {top:g}, so it is blank or on another scale. "
            + _STATE_IT
        )
    if dtype.itemsize == 2 and top < _USUAL_TOPS[1]:
        advise(f"This 16-bit edge map stops at {top:g} of 65535, so it is taken to be faint. {_STATE_IT}")
    return np.iinfo(dtype).max
