"""The one image reader and writer. Each format's library is imported only when a file needs it."""

import glob
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core.arrays import Array, ImageLike
from ..core.atomic import atomic_path
from ..core.errors import SketchEdgesError
from ..core.image.planes import Planes, as_array
from ..core.progress import Progress, silent
from ..core.tiling import fill_by_tiles, whole
from .geometry import CHUNK, Geometry, unnamed_axes
from .image_axes import resolve_axes

TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8", ".lsm", ".stk", ".svs", ".ndpi", ".qptiff")
BITMAP_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".pgm", ".ppm")
IMAGE_SUFFIXES = (*TIFF_SUFFIXES, *BITMAP_SUFFIXES, ".zarr")
MAX_EAGER_BYTES = 2**27


@dataclass(frozen=True)
class ImageFile:
    """An image, and what its file says about it."""

    levels: Sequence[ImageLike]
    """The full image, then the coarser levels of a pyramid that was too large to load."""
    geometry: Geometry

    @property
    def data(self) -> ImageLike:
        return self.levels[0]

    @property
    def axes(self) -> str:
        return self.geometry.axes

    @property
    def channel_axis(self) -> int | None:
        return self.geometry.channel_axis

    @property
    def spacing(self) -> tuple[float, ...]:
        """The step along every axis but the channels."""
        return self.geometry.spacing

    @property
    def unit(self) -> str:
        """The unit of lengths, or "" for pixels."""
        return self.geometry.unit

    def planes(self, channels: Sequence[int] | None = None) -> Planes:
        """Return the image for `detect_edges` or `train`, with no guess about its axes."""
        return Planes.of(self.data, self.channel_axis, channels, colour="S" in self.axes)


def read_image(
    path: str | Path,
    *,
    axes: str = "",
    channel_axis: int | None = None,
    guess: bool = False,
    lazy_above: int = MAX_EAGER_BYTES,
) -> ImageFile:
    """Read a TIFF, Zarr, PNG or JPEG image with its axes and pixel sizes.

    Parameters
    ----------
    path
        A file, or a Zarr folder.
    axes, channel_axis
        Overrule the file, with a letter for each axis ("ZCYX") or with the channels' position alone.
    guess
        Take ambiguous axes as a stack, as a viewer does, and do not refuse the file.
    lazy_above
        A TIFF or Zarr image of more bytes than this stays on disk, and is read a window at a time.
    """
    path = Path(path)
    levels, geometry = _read(path, indices=False, lazy_above=lazy_above)
    axes = resolve_axes(levels[0], geometry.axes, axes, channel_axis, path.name, guess)
    return ImageFile(levels, replace(geometry, axes=axes))


def read_labels(path: str | Path) -> Array:
    """Read an annotation or a mask whole. A palette image gives its indices, not their colours."""
    return np.asarray(_read(Path(path), indices=True, lazy_above=MAX_EAGER_BYTES)[0][0])


def find_images(inputs: Iterable[str | Path]) -> list[Path]:
    """Expand folders and glob patterns into images, in natural order, each once. Hidden files are left out."""
    found: dict[Path, Path] = {}
    for entry in inputs:
        path = Path(entry).expanduser()
        if path.is_file() or _is_zarr(path):
            matches = [path]
        else:
            names = path.iterdir() if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
            images = set(filter(_is_image, names))
            # The levels inside a Zarr store are not images of their own.
            matches = sorted((image for image in images if images.isdisjoint(image.parents)), key=_natural_order)
        if not matches and path.is_dir():
            raise SketchEdgesError(f'The folder "{entry}" holds no TIFF, Zarr, PNG or JPEG image.')
        if not matches:
            raise SketchEdgesError(f'There is no image or folder called "{entry}".')
        for match in matches:
            found.setdefault(match.resolve(), match)
    return list(found.values())


def write_image(
    path: str | Path, array: ImageLike, geometry: Geometry | None = None, *, progress: Progress = silent
) -> None:
    """Write TIFF, OME-Zarr or PNG, by the suffix. A lazy array is read a tile at a time."""
    path, suffix = Path(path), Path(path).suffix.lower()
    if suffix not in (".tif", ".tiff", ".zarr", ".png"):
        raise SketchEdgesError(f'An image is saved as .tif, .zarr or .png, but the name is "{path.name}".')
    if geometry is None:
        is_colour = array.ndim > 2 and array.shape[-1] in (3, 4)
        geometry = Geometry(unnamed_axes(array.ndim - is_colour) + "S" * is_colour)
    if array.dtype == bool:
        array = np.asarray(array) * np.uint8(255)
    with atomic_path(path) as scratch:
        if suffix == ".png":
            from .bitmaps import write_bitmap

            write_bitmap(scratch, np.asarray(array))
        elif suffix == ".zarr":
            from .ome_zarr import new_pyramid

            tile = (CHUNK,) * (len(geometry.axes) - geometry.axes.index("Y"))
            with new_pyramid(scratch, array.shape, array.dtype, geometry) as stored:
                fill_by_tiles(
                    [stored], lambda part: [np.asarray(array[part])], whole(array.shape), tile, progress, "Saving"
                )
        else:
            from .tiff_writer import write_tiff

            write_tiff(scratch, array, geometry, progress)


@contextmanager
def new_image(
    path: Path, shape: tuple[int, ...], geometry: Geometry, progress: Progress = silent
) -> Iterator[ImageLike]:
    """Yield a float32 array on disk, which becomes the file if the block succeeds.

    Threads and processes may fill it in any order, in windows that start on multiples of `CHUNK`.
    """
    from .ome_zarr import new_array, new_pyramid
    from .tiff_writer import write_tiff

    with atomic_path(path) as scratch:
        if path.suffix == ".zarr":
            with new_pyramid(scratch, shape, np.float32, geometry, progress) as stored:
                yield stored
        else:
            # A TIFF is written strictly in order, so the tiles wait in a store beside it.
            yield (stored := new_array(scratch.with_name(f"{path.name}.tiles"), shape, np.float32, geometry.axes))
            write_tiff(scratch, stored, geometry, progress)


def _read(path: Path, indices: bool, lazy_above: int) -> tuple[list[ImageLike], Geometry]:
    if not path.exists():
        raise SketchEdgesError(f'There is no image called "{path}".')
    try:
        if path.is_dir():
            from .ome_zarr import read_zarr

            levels, geometry = read_zarr(path)
            levels = levels if levels[0].nbytes > lazy_above else [levels[0][...]]
        elif path.suffix.lower() in TIFF_SUFFIXES:
            from .tiff import read_tiff

            levels, geometry = read_tiff(path, indices, lazy_above)
        else:
            from .bitmaps import read_bitmap

            pixels, geometry = read_bitmap(path, indices)
            levels = [pixels]
    except SketchEdgesError:
        raise
    except Exception as error:  # Decoders raise errors of every kind on damaged files.
        reason = "it is not a TIFF, Zarr, PNG or JPEG file" if "cannot identify" in str(error) else str(error)
        raise SketchEdgesError(
            f'Could not read "{path}" as an image: {reason.rstrip(".") or "it is damaged"}.'
        ) from error
    as_array(levels[0], f'The image "{path.name}"')
    return levels, geometry


def _is_zarr(path: Path) -> bool:
    return path.is_dir() and any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup"))


def _is_image(path: Path) -> bool:
    is_hidden = path.name.startswith(".")
    return not is_hidden and (_is_zarr(path) or (path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir()))


def _natural_order(path: Path) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path)))]
