"""Saving contours, in the format that the file's name asks for."""

from collections.abc import Sequence
from pathlib import Path

from ..core.atomic import atomic_path
from ..core.errors import SketchEdgesError
from ..core.image.measuring import Spacing, pixel_size
from ..core.settings.grouping import CONTOUR_SUFFIXES
from ..grouping.contours import Contour, contour_table, require_within
from .formats.bitmaps import exif_orientation
from .geojson import write_contour_features
from .geometry import unit_text
from .imagej_rois import write_contour_rois
from .outlines import place_of
from .svg import write_svg
from .tables import write_table


def write_contours(
    path: str | Path,
    contours: Sequence[Contour],
    shape: Sequence[int],
    *,
    spacing: Spacing = None,
    unit: str = "",
    name: str = "",
    axes: str = "",
    image_path: str | Path | None = None,
) -> None:
    """Write contours for QuPath (.geojson), for ImageJ (.zip), as a drawing (.svg), or as measurements (.csv).

    Parameters
    ----------
    path : str or Path
        Its suffix chooses the format.
    contours : sequence of Contour
        As `group_contours` gives them.
    shape : sequence of int
        The shape of the edge map that they were found in.
    spacing : sequence of float, optional
        The size of a pixel along each axis. It gives a drawing its proportions; coordinates are always in pixels.
    unit : str
        The unit of the spacing that the contours were measured with.
    name : str
        The name of the image.
    axes : str
        A letter for each leading axis of a stack, where "T" is time. By default the last is Z, and the others are time.
    image_path : str or Path, optional
        The image's file. A drawing is turned as a browser turns that photograph, by its EXIF orientation.

    Examples
    --------
    >>> import numpy as np
    >>> from napari_sketchedges import group_contours
    >>> edges = np.zeros((40, 60), np.float32)
    >>> edges[20, 5:55] = 1
    >>> write_contours("line.svg", group_contours(edges), edges.shape)
    >>> Path("line.svg").read_text().count("<polyline")
    1
    """
    suffix = Path(path).suffix.lower()
    if suffix not in CONTOUR_SUFFIXES:
        raise SketchEdgesError(f'Contours are saved as {", ".join(CONTOUR_SUFFIXES)}, but the name is "{path}".')
    require_within(contours, shape)
    unit = unit_text(unit, pixel_size(spacing).tolist())
    if suffix == ".csv":
        write_table(path, contour_table(contours) | {"unit": [unit] * len(contours), "image": [name] * len(contours)})
        return
    with atomic_path(path) as scratch:
        if suffix == ".svg":
            orientation = exif_orientation(image_path) if image_path else 1
            write_svg(scratch, contours, shape, pixel_size(spacing), unit, name, orientation)
        else:
            places = [place_of(contour.plane, shape, axes) for contour in contours]
            (write_contour_rois if suffix == ".zip" else write_contour_features)(scratch, contours, places, unit)
