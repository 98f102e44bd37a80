"""Contours as a zip of selections for ImageJ's ROI Manager."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from roifile import ROI_TYPE, ImagejRoi, roiwrite

from ..grouping.contours import Contour, named_measurements
from .geometry import MICRON


def write_rois(path: Path, contours: Sequence[Contour], places: Sequence[tuple[int, int] | None], unit: str) -> None:
    """Write a selection for each contour. `places` has each one's slice and frame, counted from 0."""
    roiwrite(path, (_roi(contour, place, unit) for contour, place in zip(contours, places, strict=True)), mode="w")


def _roi(contour: Contour, place: tuple[int, int] | None, unit: str) -> ImagejRoi:
    # In ImageJ whole numbers are the corners of pixels for an area, but their centres for a line.
    points = contour.points[:, ::-1] + (0.5 if contour.closed else 0.0)
    roi = ImagejRoi.frompoints(points, name=f"contour-{contour.label}")
    roi.roitype = ROI_TYPE.FREEHAND if contour.closed else ROI_TYPE.FREELINE
    roi.properties = {_plain_key(name): value for name, value in named_measurements(contour, unit).items()}
    if len(contour.plane) == 1:
        # ImageJ reads a plain position as the slice or the frame, but ignores those two in a plain stack.
        roi.position = contour.plane[0] + 1
    elif place:
        roi.z_position, roi.t_position = place[0] + 1, place[1] + 1
    return roi


def _plain_key(name: str) -> str:
    """ImageJ ends a key at a space, and garbles what is not ASCII: "area µm^2" becomes "area_um2"."""
    return re.sub(r"[^\w]", "", unicodedata.normalize("NFKD", name.replace(MICRON, "um")).replace(" ", "_"), flags=re.A)
