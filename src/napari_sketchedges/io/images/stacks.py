"""Several files as one stack."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import ImageLike
from ...core.errors import SketchEdgesError
from .image_file import ImageFile


def stack_images(files: Sequence[ImageFile]) -> ImageFile:
    """Put images of one shape and pixel size along a new first axis. Nothing is read that was not yet."""
    import dask.array as da

    first = files[0]
    for file in files:
        is_alike = (file.axes, file.data.shape, file.unit) == (first.axes, first.data.shape, first.unit)
        if not (is_alike and np.allclose(file.spacing, first.spacing, rtol=1e-4, atol=0)):
            raise SketchEdgesError(
                f"A stack needs images of one shape and pixel size, but {_describe(first)} and {_describe(file)}. "
                "Open them one by one."
            )
    arrays = [file.data for file in files]
    is_loaded = all(isinstance(array, np.ndarray) for array in arrays)
    return ImageFile(
        [np.stack(arrays) if is_loaded else da.stack([sliceable(array) for array in arrays])],
        replace(first.geometry, axes="Q" + first.axes),
        is_labels=all(file.is_labels for file in files),
        data_bar=min((file.data_bar for file in files if file.data_bar), default=None),
    )


def sliceable(array: ImageLike) -> ImageLike:
    """An array whose slices are views, or lazy."""
    import dask.array as da

    return array if isinstance(array, np.ndarray | da.Array) else da.from_array(array, array.chunks, name=False)


def _describe(file: ImageFile) -> str:
    shape, steps = " × ".join(map(str, file.data.shape)), " × ".join(f"{step:g}" for step in file.spacing)
    return f'"{file.path.name if file.path else "one"}" is {shape} at {steps} {file.unit or "pixel"}'
