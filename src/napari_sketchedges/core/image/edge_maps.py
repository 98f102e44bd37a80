"""What counts as an edge map."""

import numpy as np

from ..arrays import FloatImage, ImageLike
from ..errors import SketchEdgesError
from .planes import LEAST_PICTURE_SIDE, as_array, require_fits_in_memory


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
    top = float(values.max())
    if top <= 1 + 1e-3:
        return np.minimum(values, 1, out=values)
    # The full scale of the narrowest usual bit depth that holds the values. Small floats are a filter's raw response.
    is_raw = np.dtype(data.dtype).kind == "f" and top < 16
    values /= top if is_raw else next((full for full in (255, 4095, 65535) if top <= full), top)
    return values
