"""Reading TIFF: plain, ImageJ and OME, whole or a window at a time."""

import json
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, RESUNIT, TiffFile, TiffPageSeries

from ..core.arrays import Array, ImageLike
from ..core.errors import advise
from ..core.image.planes import require_fits_in_memory
from .geometry import MICRON, Geometry, calibrated

# Programs write these when they know nothing of the pixel's size.
_DEFAULT_DOTS_PER_INCH = (1, 72, 96, 150, 300)
_MICRONS: dict[int, float] = {
    RESUNIT.INCH: 25400.0,
    RESUNIT.CENTIMETER: 1e4,
    RESUNIT.MILLIMETER: 1e3,
    RESUNIT.MICROMETER: 1.0,
}


class TiffPixels:
    """One level of a TIFF, read a window at a time. It pickles as its path, so it can go to another process."""

    def __init__(self, path: Path, level: int, series: TiffPageSeries) -> None:
        self.path, self.level = path.resolve(), level
        self.shape, self.ndim, self.size, self.dtype = series.shape, series.ndim, series.size, series.dtype
        self.chunks = ((1,) * self.ndim + series.keyframe.chunks)[-self.ndim :]
        self._offset = series.dataoffset if series.keyframe.is_final and not series.is_multifile else None
        self._stored_type = series.dtype.newbyteorder(series.keyframe.parent.byteorder)

    def __getitem__(self, key: Any) -> Array:
        if self._offset is None:
            return self._decoded[key]
        # One uncompressed strip can hold a whole slide. A fresh map reads just the window, and frees it afterwards.
        return np.array(np.memmap(self.path, self._stored_type, "r", self._offset, self.shape)[key], self.dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[...], dtype)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_decoded"}

    @cached_property
    def _decoded(self) -> Any:
        import zarr

        with TiffFile(self.path) as file:  # The store reopens the file when it needs to.
            return zarr.open_array(file.series[0].aszarr(level=self.level), mode="r")


def read_tiff(path: Path, indices: bool, lazy_above: int) -> tuple[list[ImageLike], Geometry]:
    """Return the levels of the file's image, finest first, and its geometry."""
    with TiffFile(path) as file:
        series = _first_series(file)
        axes, sizes = _axes(file, series), _sizes(file, series)
        # Frames that were saved one by one each count as a series.
        alike = [other for other in file.series if (other.shape, other.dtype) == (series.shape, series.dtype)]
        if file.is_ome and len(alike) < len(file.series):
            message = f'"{path.name}" holds images of several sizes. Only those like the first are read.'
            advise(message)
        # ImageJ's palette is only a way to show intensities.
        has_palette = series.keyframe.photometric == PHOTOMETRIC.PALETTE and not (indices or file.is_imagej)
        if len(alike) > 1:
            require_fits_in_memory((len(alike), *series.shape), "Reading a TIFF of separate images")
            pixels, axes = np.stack([other.asarray() for other in alike]), "Q" + axes
        elif series.nbytes > lazy_above and not has_palette:
            return [TiffPixels(path, *level) for level in enumerate(series.levels)], calibrated(axes, sizes)
        else:
            pixels = series.asarray()
        if has_palette:
            pixels, axes = np.asarray(series.keyframe.colormap).T[pixels.astype(np.uint16)], axes + "S"
    return [pixels], calibrated(axes, sizes)


def _first_series(file: TiffFile) -> TiffPageSeries:
    """Refuse a file that was cut short, of which tifffile would return the planes that are left."""
    series = file.series[0]
    page = series.keyframe
    promised = max(
        (file.imagej_metadata or {}).get("images", 1) * page.imagelength * page.imagewidth,
        prod(json.loads(file.pages.first.description).get("shape", [])) if _has_json(file) else 0,
    )
    if series.dataoffset is not None:
        is_whole = series.dataoffset + series.nbytes <= file.filehandle.size
    else:
        is_whole = len(series) >= series.size // page.size and all(plane is not None for plane in series)
    if not is_whole or series.size < promised or (series.kind in ("generic", "uniform") and not _has_last_page(file)):
        raise ValueError("some of its planes are missing")
    return series


def _has_json(file: TiffFile) -> bool:
    return file.is_shaped and file.pages.first.description.startswith("{")


def _has_last_page(file: TiffFile) -> bool:
    """Each page points to the next, and the last to 0."""
    file.filehandle.seek(file.pages.next_page_offset or 0)
    return not any(file.filehandle.read(file.tiff.offsetsize))


def _axes(file: TiffFile, series: TiffPageSeries) -> str:
    page = series.keyframe
    axes = "".join(axis if axis in "TZCYXS" else "Q" for axis in series.axes)
    if "S" in axes:
        has_alpha = bool({EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA} & set(page.extrasamples))
        colours = 3 if page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) else 1
        # Four planes are far more often four channels than a colour with alpha.
        is_colour = page.samplesperpixel == colours + (has_alpha and axes.endswith("S"))
        return axes if is_colour or "C" in axes else axes.replace("S", "C")
    if series.kind == "shaped" and "axes" not in (file.shaped_metadata or [{}])[0]:
        return "Q" * len(axes)  # A bare array, whose last axis may yet be channels.
    return axes


def _sizes(file: TiffFile, series: TiffPageSeries) -> dict[str, tuple[Any, str | None]]:
    if file.is_ome and (pixels := ElementTree.fromstring(file.ome_metadata or "").find(".//{*}Pixels")) is not None:
        sizes = {a: (pixels.get(f"PhysicalSize{a}"), pixels.get(f"PhysicalSize{a}Unit", MICRON)) for a in "XYZ"}
        return {**sizes, "T": (pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))}
    page = series.keyframe
    dots = {axis: count for axis, count in zip("XY", page.resolution, strict=True) if count > 0}
    notes = file.imagej_metadata or (file.shaped_metadata or [{}])[0]
    if unit := notes.get("unit"):
        return {
            **{axis: (1 / count, notes.get(f"{axis.lower()}unit", unit)) for axis, count in dots.items()},
            "Z": (notes.get("spacing"), notes.get("zunit", unit)),
            "T": (notes.get("finterval"), notes.get("tunit", "s")),
        }
    microns = _MICRONS.get(page.resolutionunit)
    if microns is None or round(dots.get("X", 0) * 25400 / microns) in _DEFAULT_DOTS_PER_INCH:
        return {"T": (notes.get("finterval"), notes.get("tunit", "s"))}
    return {axis: (microns / count, MICRON) for axis, count in dots.items()}
