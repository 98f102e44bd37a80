"""Saving contours, in the format that the file's name asks for."""

from collections.abc import Sequence
from pathlib import Path

from ..core.atomic import atomic_path
from ..core.errors import SketchEdgesError
from ..core.image.measuring import Spacing, pixel_size
from ..core.settings.grouping import CONTOUR_SUFFIXES
from ..grouping.contours import Contour, contour_table, require_within
from .geojson import write_geojson
from .geometry import unit_text
from .imagej_rois import write_rois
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
) -> None:
    """Write contours for QuPath (.geojson), for ImageJ (.zip), as a drawing (.svg), or as measurements (.csv).

    Parameters
    ----------
    path : str or Path
    contours : sequence of Contour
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
            write_svg(scratch, contours, shape, pixel_size(spacing), unit, name)
        else:
            places = [_z_and_t(contour.plane, shape, axes) for contour in contours]
            (write_rois if suffix == ".zip" else write_geojson)(scratch, contours, places, unit)


def _z_and_t(plane: tuple[int, ...], shape: Sequence[int], axes: str) -> tuple[int, int] | None:
    """A plane's slice and frame. Several axes of one kind are counted through as one."""
    if not plane:
        return None
    z = t = 0
    for axis, index in enumerate(plane):
        letter = axes[axis : axis + 1].upper()
        if letter == "T" or (letter != "Z" and axis < len(plane) - 1):
            t = t * shape[axis] + index
        else:
            z = z * shape[axis] + index
    return z, t
