"""What a TIFF says of its pixel size, its place and its content, in each maker's dialect."""

import re
from dataclasses import replace
from math import isclose
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import RESUNIT, TiffFile, TiffPage

from ..geometry import MICRON, Geometry, Sizes, calibrated

CONTENT_KEY = "sketchedges"
"""In ImageJ's description of a file that we wrote, this is "labels" or "image"."""

MAX_PRINT_DPI = 2400
MAX_DEPTH_RATIO = 100
"""No microscope's slices are this many times thicker, or thinner, than its pixels are wide."""
ZEISS_REFERENCE_WIDTH = 1024

_USUAL_DPI = (2.54, 72, 96, 100, 120, 144, 150, 180, 192, 200, 240, 300, 350, 360, 400, 600, 720, 1200)
_MICRONS = {RESUNIT.INCH: 25400.0, RESUNIT.CENTIMETER: 1e4, RESUNIT.MILLIMETER: 1e3, RESUNIT.MICROMETER: 1.0}


def geometry_of(file: TiffFile, index: int, axes: str) -> Geometry:
    """The calibration of one of tifffile's series."""
    page = file.series[index].keyframe
    notes = file.imagej_metadata or (file.shaped_metadata or [{}])[0]
    sizes = (
        _ome(file, index)
        or _fei(file, page)
        or _zeiss_sem(file, page)
        or _lsm(file)
        or _aperio(page)
        or _imagej(notes, page, has_slices=file.is_imagej and "Z" in axes)
        or _resolution_tags(page)
    )
    geometry = calibrated(axes, {"T": (notes.get("finterval"), notes.get("tunit", "s")), **sizes})
    # ImageJ gives the pixel at which the coordinates are 0.
    steps = dict(zip(geometry.without_channels().axes, geometry.spacing, strict=True)) if "Y" in axes else {}
    zeros = {axis: notes.get(f"{axis.lower()}origin") for axis in steps}
    return replace(geometry, origin={axis: -float(zero) * steps[axis] for axis, zero in zeros.items() if zero})


def marked_as_labels(file: TiffFile) -> bool | None:
    return {"labels": True, "image": False}.get((file.imagej_metadata or {}).get(CONTENT_KEY, ""))


def data_bar(file: TiffFile) -> int | None:
    """The first row below the scanned field of an FEI or Thermo Fisher image."""
    scanned, page = (file.fei_metadata or {}).get("Image", {}), file.pages.first
    rows = scanned.get("ResolutionY", 0)
    return rows if scanned.get("ResolutionX") == page.imagewidth and 0 < rows < page.imagelength else None


def _ome(file: TiffFile, index: int) -> Sizes:
    if not file.is_ome:
        return {}
    images = ElementTree.fromstring(file.ome_metadata or "").findall("{*}Image")
    if len(images) != len(file.series):  # tifffile leaves out the images whose files are missing.
        images, index = [image for image in images if image.get("Name") == file.series[index].name], 0
    if not images or (pixels := images[index].find("{*}Pixels")) is None:
        return {}
    sizes: dict[str, Any] = {
        axis: (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", MICRON)) for axis in "XYZ"
    }
    sizes["T"] = pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s")
    if not float(sizes["T"][0] or 0):
        # Many files give each plane's time instead.
        planes = [plane for plane in pixels.findall("{*}Plane[@TheZ='0'][@TheC='0']") if plane.get("DeltaT")]
        if len(planes) > 1:
            times = sorted(float(plane.attrib["DeltaT"]) for plane in planes)
            sizes["T"] = float(np.median(np.diff(times))), planes[0].get("DeltaTUnit", "s")
    return sizes


def _fei(file: TiffFile, page: TiffPage) -> Sizes:
    if not file.is_fei:
        return {}
    # The resolution tags of these files are those of the screen, so they never apply.
    scan = (file.fei_metadata or {}).get("Scan", {})
    return {axis: (1e6 * (scan.get(key) or 0), MICRON) for axis, key in (("X", "PixelWidth"), ("Y", "PixelHeight"))}


def _zeiss_sem(file: TiffFile, page: TiffPage) -> Sizes:
    notes = file.sem_metadata or {}
    # Only newer files give the size of the stored pixel. "Pixel Size" is that of an image of the reference width.
    for key, factor in (("ap_image_pixel_size", 1), ("ap_pixel_size", ZEISS_REFERENCE_WIDTH / page.imagewidth)):
        if len(notes.get(key, ())) == 3:
            _, size, unit = notes[key]
            return dict.fromkeys("XY", (size * factor, unit))
    return {}


def _lsm(file: TiffFile) -> Sizes:
    if not (notes := file.lsm_metadata):
        return {}
    sizes = {axis: (1e6 * notes[f"VoxelSize{axis}"], MICRON) for axis in "XYZ"}
    return {**sizes, "T": (notes.get("TimeIntervall"), "s")}


def _aperio(page: TiffPage) -> Sizes:
    found = page.is_svs and re.search(r"\|\s*MPP\s*=\s*([\d.]+)", page.description)
    return dict.fromkeys("XY", (found[1], MICRON)) if found else {}


def _imagej(notes: dict[str, Any], page: TiffPage, has_slices: bool) -> Sizes:
    unit, (across, down) = notes.get("unit"), page.resolution
    # ImageJ turns the print resolution of any file that it opens into a calibration in inches.
    if not (unit and across > 0 and down > 0) or (unit == "inch" and _is_usual_dpi(across)):
        return {}
    depth = notes.get("spacing")
    # ImageJ leaves out a spacing of 1, but also one that nobody has set.
    if depth is None and has_slices and unit != "pixel" and 1 / MAX_DEPTH_RATIO <= across <= MAX_DEPTH_RATIO:
        depth = 1
    return {"X": (1 / across, unit), "Y": (1 / down, notes.get("yunit", unit)), "Z": (depth, notes.get("zunit", unit))}


def _resolution_tags(page: TiffPage) -> Sizes:
    """A resolution that is meant for a printer or a screen is no pixel size."""
    unit, (across, down) = page.resolutionunit, page.resolution
    if unit not in _MICRONS or min(across, down) <= 0:
        return {}
    if (unit == RESUNIT.INCH and across <= MAX_PRINT_DPI) or (
        unit == RESUNIT.CENTIMETER and _is_usual_dpi(2.54 * across)
    ):
        return {}
    return {"X": (_MICRONS[RESUNIT(unit)] / across, MICRON), "Y": (_MICRONS[RESUNIT(unit)] / down, MICRON)}


def _is_usual_dpi(dpi: float) -> bool:
    return any(isclose(dpi, usual, rel_tol=0.005) for usual in _USUAL_DPI)
