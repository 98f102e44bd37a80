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

    Parameters
    ----------
    path : str or Path
        It ends in .tif, .ome.tif, .zarr or .png. The file appears whole or not at all.
    array : array
        Booleans become 0 and 255, unless they are labels.
    geometry : Geometry, optional
        The axes, the pixel size and the origin, which PNG does not keep. By default a last axis of 3 or 4 is colour.
    labels : bool, optional
        Mark a TIFF or Zarr so that it reopens as labels, and use at most 16 bits unless the values need 32.
    progress : callable, optional
        It is called with the share that is done, and the name of the step.

    Examples
    --------
    >>> from napari_sketchedges import read_image
    >>> write_image("a.tif", np.eye(4, dtype=int), Geometry("YX", {"Y": 0.5, "X": 0.5}, "µm"), labels=True)
    >>> file = read_image("a.tif")
    >>> file.is_labels, file.spacing, file.unit
    (True, (0.5, 0.5), 'µm')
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

    Parameters
    ----------
    path : Path
        It ends in .tif or .zarr.
    shape : tuple of int
        A length for each axis of `geometry`.
    geometry, progress
        As for `write_image`.

    Yields
    ------
    array

    Examples
    --------
    >>> with new_image(Path("a.tif"), (600, 600), Geometry("YX")) as array:
    ...     array[:512, :512] = 1
    >>> Path("a.tif").exists()
    True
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
    """ImageJ opens integers of up to 32 bits, but not of 64."""
    if array.dtype in (np.uint8, np.uint16):
        return np.dtype(array.dtype)
    blocks = (np.asarray(array[window]) for window in tiles(whole(array.shape), (4 * CHUNK, 4 * CHUNK)))
    extremes = [int(value) for block in blocks for value in (block.min(), block.max())]
    least, most = min(extremes), max(extremes)
    for dtype in (np.uint16, np.int32, np.uint32):
        if np.iinfo(dtype).min <= least and most <= np.iinfo(dtype).max:
            return np.dtype(dtype)
    return np.dtype(array.dtype).newbyteorder("=")
