"""What counts as an edge map."""

import numpy as np

from ..arrays import Array, FloatImage, ImageLike
from ..errors import SketchEdgesError, advise
from .planes import LEAST_PICTURE_SIDE, as_array, require_fits_in_memory

_USUAL_TOPS = (255, 4095, 65535)
"""A map that reaches exactly one of these has said what its full scale is."""
_FEWEST_SHADES = 32
"""A map of more whole numbers than this, all under 255, was converted from bytes."""
_ROUNDING = 1e-3
_STATE_IT = "To state its full scale, divide it by that, so that it runs from 0 to 1."


def as_edge_map(edge_map: ImageLike, full: float | None = None) -> FloatImage:
    """Return any tool's edge map as float32 in 0..1. Missing values count as no edge.

    A window of a map may be blank, so it needs the map's `full_scale`.
    """
    data = as_array(edge_map, "An edge map")
    if len(data.shape) == 3 and data.shape[2] in (3, 4) and min(data.shape[:2]) >= LEAST_PICTURE_SIDE:
        raise SketchEdgesError(
            f"An edge map has one value a pixel, but shape {data.shape} is colour. Take one channel."
        )
    require_fits_in_memory(data.shape, "This step")
    values = _strengths(np.asarray(data))
    values /= full or _full_scale(values, np.dtype(data.dtype))
    return np.minimum(values, 1, out=values)


def full_scale(sample: Array) -> float:
    """The value that means a sure edge, judged from some of a map's values."""
    return _full_scale(_strengths(sample), sample.dtype)


def _strengths(stored: Array) -> FloatImage:
    values = np.nan_to_num(stored.astype(np.float32, order="C"), copy=False, posinf=0, neginf=0)
    return np.maximum(values, 0, out=values)


def _full_scale(values: FloatImage, dtype: np.dtype) -> float:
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
    if dtype.itemsize == 1 or top > _USUAL_TOPS[1]:
        return np.iinfo(dtype).max
    # On the 16-bit scale this map has no edge at all. One that uses every bit of a narrower scale is on that.
    full = next(usual for usual in _USUAL_TOPS if top <= usual)
    if top < full / 2:
        raise SketchEdgesError(
            f"A 16-bit edge map runs to 65535, or to 4095 or 255 if it has fewer bits, but this one stops at {top:g}. "
            f"So it is blank, or faint on an unknown scale. {_STATE_IT}"
        )
    advise(f"This 16-bit edge map stops at {top:g}, so it is read as {full.bit_length()}-bit. {_STATE_IT}")
    return full
