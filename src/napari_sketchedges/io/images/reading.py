"""The one image reader."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.errors import SketchEdgesError, advise
from ...core.image.planes import as_array
from ..formats.registry import Format, format_of
from ..formats.stored import Request, StoredImage
from .axes import resolve_axes
from .image_file import ImageFile
from .labels import looks_like_labels
from .ringing import without_ringing

MAX_EAGER_BYTES = 2**27
MAX_NAMES_SHOWN = 8


def read_image(
    path: str | Path,
    *,
    series: str | int = "",
    axes: str = "",
    channel_axis: int | None = None,
    guess: bool = False,
    lazy_above: int = MAX_EAGER_BYTES,
) -> ImageFile:
    """Read an image with its axes and pixel sizes.

    Parameters
    ----------
    path : str or Path
        A TIFF, PNG, JPEG, HDF5, ND2, LIF, CZI or MRC file, or a Zarr folder.
    series : str or int, optional
        Which of the file's images to read, by its name in `list_series` or by its number from 0. By default it is the
        first, with a warning if there are more. The data sets of HDF5 and Zarr have no first, so one must be named.
    axes : str, optional
        A letter for each axis, such as "ZCYX", in place of what the file says.
    channel_axis : int, optional
        The position of the channels, in place of what the file says.
    guess : bool, optional
        Take ambiguous axes as a stack, as a viewer does, and do not refuse the file.
    lazy_above : int, optional
        An image of more bytes than this stays on disk, and is read a window at a time. Bitmaps are always loaded.

    Returns
    -------
    ImageFile
        It has `data`, `axes`, `spacing` and `unit`, and `planes()` gives it to `detect_edges`.

    Examples
    --------
    >>> import tifffile
    >>> notes = {"axes": "ZYX", "unit": "um", "spacing": 2}
    >>> tifffile.imwrite("a.tif", np.zeros((5, 20, 30), np.uint8), imagej=True, resolution=(4, 4), metadata=notes)
    >>> file = read_image("a.tif")
    >>> file.data.shape, file.axes, file.spacing, file.unit
    ((5, 20, 30), 'ZYX', (2.0, 0.25, 0.25), 'µm')
    """
    path = Path(path).expanduser()
    stored, name = _read(path, str(series), Request(lazy_above))
    if stored.axes_advice and not axes and channel_axis is None:
        advise(stored.axes_advice)
    data = stored.levels[0]
    axes = resolve_axes(data, stored.geometry.axes, axes, channel_axis, path.name, guess)
    geometry, is_labels = replace(stored.geometry, axes=axes), stored.is_labels
    if is_labels is None:
        with _explaining_failure(path):
            is_labels = geometry.channel_axis is None and looks_like_labels(data, f"{path.name} {name}")
    return ImageFile(
        stored.levels, geometry, path.absolute(), name, is_labels, stored.data_bar, bool(stored.lossy_codec)
    )


def list_series(path: str | Path) -> list[str]:
    """Name the images in a file: OME series, LIF images, CZI scenes, ND2 positions, wells' fields or data sets.

    Parameters
    ----------
    path : str or Path
        As for `read_image`.

    Returns
    -------
    list of str
        Each is a `series` for `read_image`. A file that is simply one image gives `[""]`.

    Examples
    --------
    >>> import zarr
    >>> zarr.save_group("a.zarr", nuclei=np.zeros((20, 30)), walls=np.ones((20, 30)))
    >>> list_series("a.zarr")
    ['nuclei', 'walls']
    """
    path = Path(path).expanduser()
    with _explaining_failure(path):
        return _series_names(path, format_of(path))


def read_labels(path: str | Path) -> Array:
    """Read an annotation or a mask whole.

    A palette image gives its indices, not their colours. A JPEG, a lossy WebP or a TIFF with JPEG compression is read
    as black and white, or refused if it is not.

    Parameters
    ----------
    path : str or Path
        As for `read_image`.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> from napari_sketchedges.io.images import write_image
    >>> write_image("mask.png", np.eye(2, dtype=bool))
    >>> read_labels("mask.png").tolist()
    [[255, 0], [0, 255]]
    """
    path = Path(path).expanduser()
    stored = _read(path, "", Request(MAX_EAGER_BYTES, indices=True))[0]
    with _explaining_failure(path):
        values = np.asarray(stored.levels[0])
    return without_ringing(values, stored.geometry.axes, path.name, codec) if (codec := stored.lossy_codec) else values


def _read(path: Path, series: str, request: Request) -> tuple[StoredImage, str]:
    with _explaining_failure(path):
        file_format = format_of(path)
        reader = file_format.reader()
        # Listing a plate's thousands of fields for each one that is read would take hours.
        if not file_format.is_ordered and (name := series.strip("/")) and reader.holds(path, name):
            stored = reader.read(path, name, request)
        else:
            names = _series_names(path, file_format)
            name = names[index := _choose(series, names, path, file_format)]
            stored = reader.read(path, index if file_format.is_ordered else name, request)
    as_array(stored.levels[0], f'The image "{path.name}"')
    return stored, name


def _series_names(path: Path, file_format: Format) -> list[str]:
    """Names that tell the images apart, which those in a file may not."""
    names = file_format.reader().series_names(path)
    if not names:
        raise ValueError("there is no image in it")
    if len(names) == 1:
        return [""] if file_format.is_ordered else names
    counts = Counter(names)
    return [name if name and counts[name] == 1 else f"{name} {index}".strip() for index, name in enumerate(names)]


def _choose(series: str, names: list[str], path: Path, file_format: Format) -> int:
    if series in names:
        return names.index(series)
    if series.isdecimal() and int(series) < len(names):
        return int(series)
    if not series and len(names) == 1:
        return 0
    shown = ", ".join(names[:MAX_NAMES_SHOWN]) + ", …" * (len(names) > MAX_NAMES_SHOWN)
    holds = f'"{path.name}" holds {len(names)} image{"s" * (len(names) > 1)}' + (f" ({shown})" if shown else "")
    if series:
        raise SketchEdgesError(f'{holds}, but none is "{series}". Set --series to a name, or to a number from 0.')
    if not file_format.is_ordered:
        raise SketchEdgesError(f"{holds}. Name one, as in --series {names[-1]}.")
    advise(f"{holds}, and the first is read. Choose another with --series.")
    return 0


@contextmanager
def _explaining_failure(path: Path) -> Iterator[None]:
    try:
        if not path.exists():
            raise SketchEdgesError(f'There is no image called "{path}".')
        yield
    except SketchEdgesError:
        raise
    except Exception as error:  # Decoders raise errors of every kind on damaged files.
        reason = "it is not a TIFF, Zarr, PNG or JPEG file" if "cannot identify" in str(error) else str(error)
        raise SketchEdgesError(
            f'Could not read "{path}" as an image: {reason.rstrip(".") or "it is damaged"}.'
        ) from error
