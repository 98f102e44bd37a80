"""Reading TIFF: plain, ImageJ, OME and the microscope makers' own, whole or a window at a time."""

import json
from collections import defaultdict
from dataclasses import replace
from math import prod
from pathlib import Path

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPageSeries

from ...core.arrays import Array
from ...core.image.planes import require_fits_in_memory
from .stored import Request, StoredImage
from .tiff_metadata import data_bar, geometry_of, marked_as_labels

_SLIDE_KINDS = ("svs", "ndpi", "qpi", "lsm", "bif", "philips")
"""After their image, these hold only thumbnails and photographs of the slide."""


def series_names(path: Path) -> list[str]:
    with TiffFile(path) as file:
        return [file.series[members[0]].name or "" for members in _images(file)]


def read(path: Path, index: int, request: Request) -> StoredImage:
    with TiffFile(path) as file:
        members = _images(file)[index]
        series = file.series[members[0]]
        _require_whole(file, series)
        page, (axes, advice) = series.keyframe, _axes(file, series)
        # In ImageJ and on Zeiss's electron microscopes a palette is only a way to show intensities.
        has_palette = page.photometric == PHOTOMETRIC.PALETTE and not (request.indices or file.is_imagej or file.is_sem)
        is_cmyk = page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4
        axes = "Q" * (len(members) > 1) + axes
        image = StoredImage([], geometry_of(file, members[0], axes), marked_as_labels(file), data_bar(file), advice)
        if page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG) and series.dtype == np.uint8:
            image = replace(image, lossy_codec="TIFF with JPEG compression")
        if len(members) > 1:
            require_fits_in_memory((len(members), *series.shape), "Reading a TIFF of separate images")
            pixels = np.stack([file.series[member].asarray() for member in members])
        elif series.nbytes > request.lazy_above and not (has_palette or is_cmyk):
            from .tiff_windows import TiffPixels  # Zarr is slow to import.

            return replace(image, levels=[TiffPixels(path, members[0], *level) for level in enumerate(series.levels)])
        else:
            pixels = series.asarray()
        if has_palette:
            colours = np.asarray(page.colormap).T
            is_grey = bool((colours == colours[:, :1]).all())
            pixels, axes = (colours[:, 0] if is_grey else colours)[pixels.astype(np.uint16)], axes + "S" * (not is_grey)
        elif is_cmyk:
            pixels = _cmyk_to_rgb(pixels, axes.index("S"))
    return replace(image, levels=[pixels], geometry=replace(image.geometry, axes=axes))


def _images(file: TiffFile) -> list[list[int]]:
    """Which of tifffile's series make up each image."""
    if file.series[0].kind == "ome":
        return [[index] for index in range(len(file.series))]
    if file.series[0].kind in _SLIDE_KINDS:
        return [[0]]
    # Frames that were saved one by one each count as a series, and so does a thumbnail.
    full = [index for index, series in enumerate(file.series) if not series.keyframe.is_reduced]
    alike = defaultdict(list)
    for index in full or range(len(file.series)):
        alike[file.series[index].shape, file.series[index].dtype].append(index)
    return sorted(alike.values(), key=lambda members: -file.series[members[0]].keyframe.size)


def _require_whole(file: TiffFile, series: TiffPageSeries) -> None:
    """Refuse a file that was cut short, of which tifffile would return the planes that are left."""
    page = series.keyframe
    promised = max(
        (file.imagej_metadata or {}).get("images", 1) * page.imagelength * page.imagewidth,
        prod(json.loads(page.description).get("shape", [])) if page.is_shaped and page.description[:1] == "{" else 0,
    )
    if series.dataoffset is not None:
        is_whole = series.dataoffset + series.nbytes <= page.parent.filehandle.size
    else:
        is_whole = len(series) >= series.size // page.size and all(plane is not None for plane in series)
    if not is_whole or series.size < promised or (series.kind in ("generic", "uniform") and not _has_last_page(file)):
        raise ValueError("some of its planes are missing")


def _has_last_page(file: TiffFile) -> bool:
    """Each page points to the next, and the last to 0."""
    file.filehandle.seek(file.pages.next_page_offset or 0)
    return not any(file.filehandle.read(file.tiff.offsetsize))


def _axes(file: TiffFile, series: TiffPageSeries) -> tuple[str, str]:
    """A letter for each axis, and advice if they are in doubt."""
    page = series.keyframe
    axes = "".join(axis if axis in "TZCYXS" else "Q" for axis in series.axes)
    is_bare_array = series.kind == "shaped" and "axes" not in (file.shaped_metadata or [{}])[0]
    if "S" not in axes:
        return "Q" * len(axes) if is_bare_array else axes, ""  # Its last axis may yet be channels.
    if is_bare_array and axes.endswith("SYX") and page.photometric == PHOTOMETRIC.RGB:
        # tifffile and scikit-image store any three or four planes as a colour. Real colour is nearly always bytes.
        stack = axes.replace("S", "Q")
        is_colour = page.samplesperpixel == 3 and series.dtype == np.uint8
        taken, other = (
            ("a colour", f"a stack, set --axes {stack}") if is_colour else ("a stack", f"a colour, set --axes {axes}")
        )
        return axes if is_colour else stack, (
            f'"{file.filename}" does not say what its {page.samplesperpixel} planes are, and they are read as {taken}. '
            f"If they are {other}."
        )
    has_alpha = bool({EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA} & set(page.extrasamples))
    colours = {PHOTOMETRIC.RGB: 3, PHOTOMETRIC.YCBCR: 3, PHOTOMETRIC.SEPARATED: 4}.get(PHOTOMETRIC(page.photometric), 1)
    # Four planes are far more often four channels than a colour with alpha.
    is_colour = page.samplesperpixel == colours + (has_alpha and axes.endswith("S"))
    return axes if is_colour or "C" in axes or colours == 4 else axes.replace("S", "C"), ""


def _cmyk_to_rgb(inks: Array, axis: int) -> Array:
    full = np.iinfo(inks.dtype).max
    light = 1 - inks / np.float32(full)
    return np.rint(light.take([0, 1, 2], axis) * light.take([3], axis) * full).astype(inks.dtype)
