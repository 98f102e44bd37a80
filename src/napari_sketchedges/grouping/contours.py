"""A contour, and lists of them as a selection, a table or a label image."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import exp

import numpy as np

from ..core.arrays import Array
from ..core.errors import SketchEdgesError
from ..core.image.measuring import plane_columns
from ..core.image.planes import require_fits_in_memory
from ..core.settings.grouping import ContourFilter

MEASUREMENTS = ("score", "cost", "length", "bridged", "area")


@dataclass(frozen=True, eq=False, kw_only=True)
class Contour:
    """An open or closed curve along edges.

    Attributes
    ----------
    points : (n, 2) float array
        Row and column in pixels, about a pixel apart. Whole numbers are the centres of pixels.
    closed : bool
        The last point leads back to the first, which is not repeated.
    cost : float
        Weak edges, gaps, bends and loose ends, per pixel of length. Lower is better.
    length : float
        In the units of the spacing.
    bridged : float
        The share of the length that spans gaps.
    area : float
        What a closed contour encloses, in those units squared. NaN for an open one.
    plane : tuple of int
        Its place along the leading axes of a stack.
    label : int
        Its rank among all the contours found, from 1. Selecting contours does not change it.
    """

    points: Array
    closed: bool
    cost: float
    length: float
    bridged: float
    area: float
    plane: tuple[int, ...] = ()
    label: int = 1

    @property
    def score(self) -> float:
        """From 0 to 1: the geometric mean of the edge's probability, less for bends and loose ends."""
        return exp(-self.cost)

    @property
    def path(self) -> Array:
        """The points, with the first repeated at the end if the contour is closed."""
        return np.concatenate([self.points, self.points[:1]]) if self.closed else self.points


def select_contours(contours: Sequence[Contour], settings: ContourFilter | None = None) -> list[Contour]:
    """Keep the contours that pass a filter, strongest first. `strongest` counts those that pass, plane by plane."""
    settings = settings or ContourFilter()
    kept: list[Contour] = []
    in_plane: Counter[tuple[int, ...]] = Counter()
    for contour in sorted(contours, key=lambda contour: contour.cost):
        if contour.length >= settings.min_length and (contour.closed or not settings.closed_only):
            in_plane[contour.plane] += 1
            if not settings.strongest or in_plane[contour.plane] <= settings.strongest:
                kept.append(contour)
    return kept


def contour_table(contours: Sequence[Contour]) -> dict[str, Array]:
    """The measurements as columns, with a row for each contour."""
    return {
        "label": np.array([contour.label for contour in contours], int),
        **plane_columns([contour.plane for contour in contours]),
        "closed": np.array([contour.closed for contour in contours], bool),
        **{name: np.array([getattr(contour, name) for contour in contours], float) for name in MEASUREMENTS},
    }


def named_measurements(contour: Contour, unit: str) -> dict[str, float]:
    """One contour's measurements, with the unit in their names, for formats that have no columns."""
    suffixes = {"length": f" {unit}", "area": f" {unit}^2"} if unit else {}
    names = [name for name in MEASUREMENTS if contour.closed or name != "area"]
    return {name + suffixes.get(name, ""): float(getattr(contour, name)) for name in names}


def contour_labels(contours: Sequence[Contour], shape: Sequence[int]) -> Array:
    """Draw each contour as an unbroken line of its `label` in an int32 image. The stronger wins at a crossing."""
    require_fits_in_memory(shape, "Drawing contours")
    require_within(contours, shape)
    labels = np.zeros(shape, np.int32)
    for contour in sorted(contours, key=lambda contour: -contour.cost):
        labels[contour.plane][pixels_along(contour)] = contour.label
    return labels


def pixels_along(contour: Contour) -> tuple[Array, Array]:
    """The rows and columns of an 8-connected line along a contour."""
    path = contour.path
    # Just under one step a pixel along the longer axis leaves no holes, and few doubled corners.
    travelled = np.concatenate([[0], np.abs(np.diff(path, axis=0)).max(axis=1).cumsum()])
    stops = np.linspace(0, travelled[-1], int(travelled[-1]) + 2)
    rows, columns = (np.rint(np.interp(stops, travelled, axis)).astype(int) for axis in path.T)
    return rows, columns


def require_within(contours: Sequence[Contour], shape: Sequence[int]) -> None:
    """Refuse contours that were found in an image of another shape."""
    for contour in contours:
        furthest = (*contour.plane, *contour.points.max(axis=0).round())
        if len(furthest) != len(shape) or np.any(np.greater_equal(furthest, shape)):
            raise SketchEdgesError(
                f"Contours must lie within the image, of shape {tuple(shape)}, but contour {contour.label} reaches "
                f"{tuple(map(int, furthest))}. Use the edge map that they were found in."
            )
