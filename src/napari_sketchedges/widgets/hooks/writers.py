"""Saving a Shapes layer as contours, from napari's File menu and from the Contours dock."""

from math import nan
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...grouping import Contour
from ...grouping.polylines import enclosed_area, step_lengths
from ...io.contours import write_contours
from ..layers.annotating import outline_of
from ..layers.frames import pixel_sizes, unit_symbol
from ..layers.notes import KEY

CONTOUR_FORMATS = {".svg": "SVG", ".geojson": "GeoJSON for QuPath", ".zip": "ImageJ ROIs", ".csv": "Measurements"}


def write_shapes(path: str, data: list[Array], attributes: dict[str, Any]) -> list[str]:
    """napari's hook. Lengths and areas are measured afresh, because the shapes may have been edited."""
    about = attributes["metadata"].get(KEY, {})
    axes = [axis for axis in range(attributes["ndim"]) if axis != about.get("thick_axis")]
    spacing = pixel_sizes(attributes["scale"], attributes["rotate"], attributes["affine"], attributes["units"], axes)
    # Shapes drawn by hand may stray from the image, and other plugins' layers don't know it.
    vertices = [np.maximum(points[:, axes], 0).astype(float) for points in data]
    reach = [np.rint(points.max(axis=0)) + 1 for points in vertices]
    shape = tuple(np.max([about.get("shape", [1] * len(axes)), *reach], axis=0).astype(int).tolist())
    rows = attributes["features"].to_dict("records") if "shape" in about else [{}] * len(data)
    contours, last_label = [], max((row.get("label", 0) for row in rows), default=0)
    for rank, (points, kind, row) in enumerate(zip(vertices, attributes["shape_type"], rows, strict=True), start=1):
        outline = outline_of(points, kind)
        line = np.vstack([outline.points, outline.points[:1]] if outline.closed else [outline.points]) * spacing[-2:]
        contours.append(
            Contour(
                points=outline.points,
                closed=outline.closed,
                plane=outline.plane,
                length=float(step_lengths(line).sum()),
                area=enclosed_area(line) if outline.closed else nan,
                # A shape drawn by hand is certain.
                cost=row.get("cost", 0.0),
                bridged=row.get("bridged", 0.0),
                label=row.get("label") or last_label + rank,
            )
        )
    unit = unit_symbol(attributes["units"][axes[-1]])
    write_contours(
        path, contours, shape, spacing=spacing, unit=unit, name=attributes["name"], axes=about.get("axes", "")
    )
    return [path]
