"""A contour, and lists of them as a selection, a table or a label image."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import exp
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import SketchEdgesError
from ..core.image.measuring import Spacing, plane_columns, with_units
from ..core.image.planes import require_fits_in_memory
from ..core.polylines import Polyline
from ..core.settings.grouping import ContourFilter

MEASUREMENTS = ("score", "cost", "length", "bridged", "area")


@dataclass(frozen=True, eq=False, kw_only=True)
class Contour(Polyline):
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

    cost: float
    length: float
    bridged: float
    area: float
    label: int = 1

    @property
    def score(self) -> float:
        """From 0 to 1: the geometric mean of the edge's probability, less for bends and loose ends."""
        return exp(-self.cost)

    @classmethod
    def along(cls, line: Polyline, spacing: Spacing = None, **known: Any) -> "Contour":
        """Measure a line that a person drew. It is certain, unless `known` gives its cost."""
        length, area = line.length_and_area(spacing)
        values: dict[str, Any] = {"cost": 0.0, "bridged": 0.0} | known
        return cls(points=line.points, closed=line.closed, plane=line.plane, length=length, area=area, **values)

    def measured(self, spacing: Spacing) -> "Contour":
        """The same contour, with its length and area in the units of another spacing."""
        length, area = self.length_and_area(spacing)
        return replace(self, length=length, area=area)


def select_contours(contours: Sequence[Contour], settings: ContourFilter | None = None) -> list[Contour]:
    """Keep the contours that pass a filter.

    Parameters
    ----------
    contours : sequence of Contour
        From `group_contours`.
    settings : ContourFilter, optional
        Its `strongest` counts those that pass the other tests, plane by plane.

    Returns
    -------
    list of Contour
        Strongest first.

    Examples
    --------
    >>> from skimage import data
    >>> import napari_sketchedges as se
    >>> contours = se.group_contours(se.detect_edges(data.coins(), "fast").thin)
    >>> len(se.select_contours(contours, se.ContourFilter(strongest=5)))
    5
    """
    settings = ContourFilter.or_default(settings)
    kept: list[Contour] = []
    in_plane: Counter[tuple[int, ...]] = Counter()
    for contour in sorted(contours, key=lambda contour: contour.cost):
        if contour.length >= settings.min_length and (contour.closed or not settings.closed_only):
            in_plane[contour.plane] += 1
            if not settings.strongest or in_plane[contour.plane] <= settings.strongest:
                kept.append(contour)
    return kept


def contour_table(contours: Sequence[Contour]) -> dict[str, Array]:
    """Tabulate the measurements of contours.

    Parameters
    ----------
    contours : sequence of Contour
        From `group_contours`.

    Returns
    -------
    dict of columns
        `label`, `plane` in a stack, `closed`, `score`, `cost`, `length`, `bridged` and `area`, with a row a contour.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_sketchedges as se
    >>> from napari_sketchedges.grouping import contour_table
    >>> ring = 0.8 * (np.abs(np.hypot(*np.mgrid[-32:32, -32:32]) - 20) < 0.5)
    >>> contour_table(se.group_contours(ring))["closed"]
    array([ True])
    """
    return {
        "label": np.array([contour.label for contour in contours], int),
        **plane_columns([contour.plane for contour in contours]),
        "closed": np.array([contour.closed for contour in contours], bool),
        **{name: np.array([getattr(contour, name) for contour in contours], float) for name in MEASUREMENTS},
    }


def named_measurements(contour: Contour, unit: str) -> dict[str, float]:
    """One contour's measurements, with the unit in their names, for formats that have no columns."""
    names = [name for name in MEASUREMENTS if contour.closed or name != "area"]
    return with_units({name: float(getattr(contour, name)) for name in names}, unit)


def contour_labels(contours: Sequence[Contour], shape: Sequence[int]) -> Array:
    """Draw each contour as an unbroken line of its `label`. The stronger wins at a crossing.

    Parameters
    ----------
    contours : sequence of Contour
        From `group_contours`.
    shape : sequence of int
        That of the edge map in which they were found.

    Returns
    -------
    int32 array

    Examples
    --------
    >>> import numpy as np
    >>> import napari_sketchedges as se
    >>> from napari_sketchedges.grouping import contour_labels
    >>> ring = 0.8 * (np.abs(np.hypot(*np.mgrid[-32:32, -32:32]) - 20) < 0.5)
    >>> np.unique(contour_labels(se.group_contours(ring), ring.shape)).tolist()
    [0, 1]
    """
    require_fits_in_memory(shape, "Drawing contours")
    require_within(contours, shape)
    return draw_contours(contours, shape)


def draw_contours(contours: Sequence[Contour], shape: Sequence[int]) -> Array:
    """As `contour_labels`, but the parts of contours that lie beside the rows and columns are left out."""
    labels = np.zeros(shape, np.int32)
    for contour in sorted(contours, key=lambda contour: -contour.cost):
        labels[contour.plane][contour.pixels(labels.shape)] = contour.label
    return labels


def require_within(contours: Sequence[Contour], shape: Sequence[int]) -> None:
    """Refuse contours that were found in an image of another shape."""
    for contour in contours:
        furthest = (*contour.plane, *contour.points.max(axis=0).round())
        if len(furthest) != len(shape) or np.any(np.greater_equal(furthest, shape)):
            raise SketchEdgesError(
                f"Contours must lie within the image, of shape {tuple(shape)}, but contour {contour.label} reaches "
                f"{tuple(map(int, furthest))}. Use the edge map that they were found in."
            )
