"""Names for the array types that pass between stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
FloatImage = NDArray[np.floating[Any]]
"""Always float32. NumPy's type stubs wrongly widen that whenever it meets a Python number."""
ByteImage = NDArray[np.uint8]
Mask = NDArray[np.bool_]

ImageLike = Any
"""A NumPy, dask, zarr or xarray array, or a pyramid of them with the finest level first."""

Table = dict[str, Array]
"""Columns of equal length, by name."""

Point = tuple[int, ...]
"""An index along every axis of an array."""

Window = tuple[slice, ...]
"""A box in an array: one slice for each axis, with explicit bounds and no step."""
