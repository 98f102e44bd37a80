"""Contours and regions as a zip of selections for ImageJ's ROI Manager."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from roifile import ROI_TYPE, ImagejRoi, roiwrite

from ..grouping.contours import Contour, named_measurements
from .geometry import MICRON
from .outlines import Outline, Place

# The commands of a Java path.
_MOVE, _LINE, _CLOSE = 0, 1, 4


def write_contour_rois(path: Path, contours: Sequence[Contour], places: Sequence[Place], unit: str) -> None:
    roiwrite(path, (_contour(contour, place, unit) for contour, place in zip(contours, places, strict=True)), mode="w")


def write_region_rois(path: Path, outlines: Iterable[Outline]) -> None:
    roiwrite(path, map(_region, outlines), mode="w")


def _contour(contour: Contour, place: Place, unit: str) -> ImagejRoi:
    # In ImageJ whole numbers are the corners of pixels for an area, but their centres for a line.
    points = contour.points[:, ::-1] + (0.5 if contour.closed else 0.0)
    roi = ImagejRoi.frompoints(points, name=f"contour-{contour.label}")
    roi.roitype = ROI_TYPE.FREEHAND if contour.closed else ROI_TYPE.FREELINE
    return _described(roi, contour.plane, place, named_measurements(contour, unit))


def _region(outline: Outline) -> ImagejRoi:
    """What the wand would trace or, for a region with holes or in pieces, a composite selection."""
    rings = [ring[:, ::-1] for polygon in outline.polygons for ring in polygon]
    # A label may recur in each plane, and a name may not.
    name = "-".join(map(str, ("region", outline.label, *(index + 1 for index in outline.plane))))
    roi = ImagejRoi.frompoints(np.concatenate(rings), name=name)
    roi.roitype = ROI_TYPE.TRACED
    roi.right, roi.bottom = np.concatenate(rings).max(axis=0).tolist()
    if len(rings) > 1:
        paths = [[_MOVE, *np.insert(ring, 0, _LINE, axis=1).ravel()[1:], _CLOSE] for ring in rings]
        roi.roitype, roi.integer_coordinates, roi.n_coordinates = ROI_TYPE.RECT, None, 0
        roi.multi_coordinates = np.concatenate(paths, dtype=np.float32)
        roi.shape_roi_size = len(roi.multi_coordinates)
    return _described(roi, outline.plane, outline.place, outline.measurements)


def _described(roi: ImagejRoi, plane: tuple[int, ...], place: Place, measurements: dict[str, float]) -> ImagejRoi:
    roi.properties = {_plain_key(name): value for name, value in measurements.items()}
    if len(plane) == 1:
        # ImageJ reads a plain position as the slice or the frame, but ignores those two in a plain stack.
        roi.position = plane[0] + 1
    elif place:
        roi.z_position, roi.t_position = place[0] + 1, place[1] + 1
    return roi


@cache
def _plain_key(name: str) -> str:
    """ImageJ ends a key at a space, and garbles what is not ASCII: "area µm^2" becomes "area_um2"."""
    return re.sub(r"[^\w]", "", unicodedata.normalize("NFKD", name.replace(MICRON, "um")).replace(" ", "_"), flags=re.A)
