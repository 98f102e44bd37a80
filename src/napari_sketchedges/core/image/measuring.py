"""What measurements of contours and of regions share: the size of a pixel, and the columns that name a plane."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TypeVar

import numpy as np

from ..arrays import Array
from ..errors import SketchEdgesError

T = TypeVar("T")

Spacing = Sequence[float] | Array | None
"""The size of a pixel along each axis. Leading axes may be left out.

For a sheared image it is a square matrix, whose columns are the step that one pixel along each axis makes.
"""

_POWERS = {
    **dict.fromkeys(("length", "perimeter", "major_axis", "minor_axis", "equivalent_diameter"), ""),
    **dict.fromkeys(("centroid_z", "centroid_y", "centroid_x"), ""),
    **{"area": "^2", "surface_area": "^2", "volume": "^3"},
}


def measured_axes(shape: Sequence[int], volume: bool) -> int:
    """How many of the last axes make up one image. Those before them are a stack."""
    if volume and len(shape) < 3:
        raise SketchEdgesError(f"A volume needs three axes, but the shape is {tuple(shape)}. Turn volume off.")
    return 3 if volume else 2


def pixel_size(spacing: Spacing, axes: int = 2) -> Array:
    """The size of a pixel along the last `axes` axes. A flipped axis has a negative step, but a positive size."""
    if spacing is None:
        return np.ones(axes)
    given = np.atleast_1d(spacing)
    if given.ndim == 2 and given.dtype.kind in "uif" and len(given) == len(given.T) == np.linalg.matrix_rank(given):
        given = np.linalg.norm(given, axis=0)
    if given.ndim == 1 and given.dtype.kind in "uif" and len(given) >= axes:
        size = np.abs(given[-axes:].astype(float))
        if np.isfinite(size).all() and size.all():
            return size
    raise SketchEdgesError(f"spacing must give a size above 0 for each of the last {axes} axes, but it is {spacing!r}.")


def checked_scale(scale: float) -> float:
    """The scale that edges were detected at, which sizes in pixels follow."""
    if not isinstance(scale, Real) or not 0 < scale < np.inf:
        raise SketchEdgesError(f"scale must be a number above 0, such as `edges.scale`, but it is {scale!r}.")
    return float(scale)


def pixel_basis(spacing: Spacing, axes: int = 2) -> Array:
    """A square matrix that turns steps along the last `axes` axes into steps of true length, at true angles."""
    size = pixel_size(spacing, axes)
    if np.ndim(spacing) < 2:  # type: ignore[arg-type]
        return np.diag(size)
    steps = np.asarray(spacing, float)[:, -axes:]
    return np.linalg.cholesky(steps.T @ steps).T


def plane_columns(planes: Sequence[tuple[int, ...]]) -> dict[str, Array]:
    """Table columns for each row's place in a stack: none, "plane", or "plane_0", "plane_1" and so on."""
    columns = [np.array(column) for column in zip(*planes, strict=True)]
    return {"plane" if len(columns) == 1 else f"plane_{axis}": column for axis, column in enumerate(columns)}


def with_units(measurements: Mapping[str, T], unit: str) -> dict[str, T]:
    """Put the unit in the names, as in "area µm^2", for formats that have no column for it."""
    return {
        f"{name} {unit}{_POWERS[name]}" if unit and name in _POWERS else name: value
        for name, value in measurements.items()
    }
