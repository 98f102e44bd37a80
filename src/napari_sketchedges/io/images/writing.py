"""The one image writer."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ...core.arrays import ImageLike
from ...core.atomic import atomic_path
from ...core.errors import SketchEdgesError
from ...core.progress import Progress, silent
from ...core.tiling import fill_by_tiles, tiles, whole
from ..geometry import CHUNK, Geometry, unnamed_axes


def write_image(
    path: str | Path,
    array: ImageLike,
    geometry: Geometry | None = None,
    *,
    labels: bool = False,
    progress: Progress = silent,
) -> None:
    """Write TIFF, OME-TIFF, OME-Zarr or PNG, by the suffix. A lazy array is read a piece at a time.

    With `labels`, the file is marked so that it reopens as labels, and has 16 bits unless the values need 32. PNG
    keeps neither that mark nor the geometry.
    """
    path, suffix = Path(path), Path(path).suffix.lower()
    if suffix not in (".tif", ".tiff", ".zarr", ".png"):
        raise SketchEdgesError(f'An image is saved as .tif, .zarr or .png, but the name is "{path.name}".')
    if geometry is None:
        is_colour = not labels and array.ndim > 2 and array.shape[-1] in (3, 4)
        geometry = Geometry(unnamed_axes(array.ndim - is_colour) + "S" * is_colour)
    if array.dtype == bool and not labels:
        array = np.asarray(array) * np.uint8(255)
    dtype = _type_for_labels(array) if labels else np.dtype(array.dtype).newbyteorder("=")
    with atomic_path(path) as scratch:
        if suffix == ".png":
            from ..formats.bitmaps import write_png

            write_png(scratch, np.asarray(array, dtype))
        elif suffix == ".zarr":
            from ..formats.ome_zarr_writer import new_pyramid

            tile = (CHUNK,) * (len(geometry.axes) - geometry.axes.index("Y"))
            with new_pyramid(scratch, array.shape, dtype, geometry, labels) as stored:
                fill_by_tiles(
                    [stored],
                    lambda part: [np.asarray(array[part], dtype)],
                    whole(array.shape),
                    tile,
                    progress,
                    "Saving",
                )
        else:
            from ..formats.tiff_writer import write_tiff

            write_tiff(scratch, array, dtype, geometry, labels, progress)


@contextmanager
def new_image(
    path: Path, shape: tuple[int, ...], geometry: Geometry, progress: Progress = silent
) -> Iterator[ImageLike]:
    """Yield a float32 array on disk, which becomes the file if the block succeeds.

    Threads and processes may fill it in any order, in windows that start on multiples of `CHUNK`.
    """
    from ..formats.ome_zarr_writer import new_array, new_pyramid
    from ..formats.tiff_writer import write_tiff

    dtype = np.dtype(np.float32)
    with atomic_path(path) as scratch:
        if path.suffix == ".zarr":
            with new_pyramid(scratch, shape, dtype, geometry, False, progress) as stored:
                yield stored
        else:
            # A TIFF is written strictly in order, so the tiles wait in a store beside it.
            yield (stored := new_array(scratch.with_name("tiles"), shape, dtype, geometry.axes))
            write_tiff(scratch, stored, dtype, geometry, False, progress)


def _type_for_labels(array: ImageLike) -> np.dtype:
    """ImageJ opens integers of 16 and 32 bits, but not of 64."""
    blocks = (np.asarray(array[window]) for window in tiles(whole(array.shape), (4 * CHUNK, 4 * CHUNK)))
    extremes = [int(value) for block in blocks for value in (block.min(), block.max())]
    least, most = min(extremes), max(extremes)
    for dtype in (np.uint16, np.int32, np.uint32):
        if np.iinfo(dtype).min <= least and most <= np.iinfo(dtype).max:
            return np.dtype(dtype)
    return np.dtype(array.dtype).newbyteorder("=")
