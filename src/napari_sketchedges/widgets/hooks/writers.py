"""Saving a Shapes layer as contours, from napari's File menu and from the Contours dock."""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.image.measuring import pixel_size
from ...grouping import Contour
from ...io.contours import write_contours
from ..layers.annotating import outline_of
from ..layers.notes import KEY
from ..layers.transforms import pixel_steps, unit_symbol


def write_shapes(path: str, data: list[Array], attributes: dict[str, Any]) -> list[str]:
    """napari's hook. Lengths and areas are measured afresh, because the shapes may have been edited."""
    about = attributes["metadata"].get(KEY, {})
    axes = [axis for axis in range(attributes["ndim"]) if axis != about.get("thick_axis")]
    steps = pixel_steps(attributes, axes)
    # Shapes drawn by hand may stray from the image, and other plugins' layers don't know it.
    vertices = [np.maximum(points[:, axes], 0).astype(float) for points in data]
    reach = [np.rint(points.max(axis=0)) + 1 for points in vertices]
    shape = tuple(np.max([about.get("shape", [1] * len(axes)), *reach], axis=0).astype(int).tolist())
    rows = attributes["features"].to_dict("records") if "shape" in about else [{}] * len(data)
    contours, last_label = [], max((row.get("label", 0) for row in rows), default=0)
    for rank, (points, kind, row) in enumerate(zip(vertices, attributes["shape_type"], rows, strict=True), start=1):
        known = {name: row[name] for name in ("cost", "bridged") if name in row}
        label = row.get("label") or last_label + rank
        contours.append(Contour.along(outline_of(points, kind), steps, label=label, **known))
    spacing, unit = pixel_size(steps), unit_symbol(attributes["units"][axes[-1]])
    write_contours(
        path, contours, shape, spacing=spacing, unit=unit, name=attributes["name"], axes=about.get("axes", "")
    )
    return [path]
