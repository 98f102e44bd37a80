"""Cracks and fibres: a row for each branch, and the totals."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, ImageLike, Mask, Table
from ..core.errors import SketchEdgesError
from ..core.image.measuring import Spacing
from ..core.image.planes import as_array, as_planes
from ..core.polylines import Polyline
from .curves import Curves, curve_columns, orientation
from .fields import Field, fields_of, joined, mean_by, ratio
from .networks import Network, drawn
from .widths import widths_along


@dataclass(frozen=True, eq=False)
class Lines:
    """Cracks, fibres or other lines, as branches from each end or junction to the next.

    Attributes
    ----------
    table : dict of columns
        A row for each branch.
    polylines : list of Polyline
        The course of each, in pixels.
    totals : dict
        Over all planes: `length`, `length_per_area`, `branches`, `junctions`, the prevailing `orientation`, the
        `alignment` with it from 0 to 1, `mean_width` and `max_width`.
    """

    table: Table
    polylines: list[Polyline]
    totals: dict[str, float]


def measure_lines(
    lines: Sequence[Polyline] | ImageLike,
    image: ImageLike | None = None,
    *,
    shape: Sequence[int] | None = None,
    spacing: Spacing | float = None,
    origin: Sequence[int] | None = None,
    mask: ImageLike | None = None,
    channel_axis: int | None = None,
) -> Lines:
    """Measure cracks or fibres: their lengths, branches, junctions, directions and widths.

    Parameters
    ----------
    lines : sequence of Contour, or array
        Contours, or a mask that is not 0 on lines of any thickness. Both are thinned to one skeleton, so a stretch
        that two contours share counts once.
    image : array, optional
        The widths are measured in it, in the mean of its channels. The lines may be dark or bright.
    shape : sequence of int, optional
        That of the map in which the contours were found. By default it is the image's.
    spacing, origin, mask, channel_axis
        As for `measure_regions`.

    Returns
    -------
    Lines
        Its `table` has the `branch`, from 1; `plane` in a stack; the `network`, which connected branches share;
        `length`, `orientation`, `straightness` and the centroid; the count of `free_ends`; and `mean_width` and
        `max_width`, at half the line's contrast. A width is NaN with no image, and where the image shows no line.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_sketchedges as se
    >>> crack = np.zeros((60, 101), bool)
    >>> crack[30] = crack[30:, 50] = True
    >>> image = np.ones(crack.shape)
    >>> image[29:32] = image[30:, 49:52] = 0
    >>> totals = se.measure_lines(crack, image, spacing=(0.5, 0.5)).totals
    >>> [round(totals[name], 1) for name in ("length", "branches", "junctions", "mean_width")]
    [64.5, 3, 1, 1.5]
    """
    in_plane, pixels = defaultdict(list), None
    if isinstance(lines, list | tuple) and all(isinstance(line, Polyline) for line in lines):
        shape = _shape_round(lines, shape, image, channel_axis)
        for line in lines:
            in_plane[line.plane].append(line)
    else:
        shape = (pixels := as_array(lines, "A mask of lines")).shape

    tables, polylines, moments = [], [], np.zeros((2, 2))
    area, junctions, networks = 0.0, 0, 0
    for field in fields_of(shape, image, spacing=spacing, origin=origin, mask=mask, channel_axis=channel_axis):
        found = (
            drawn(in_plane[field.at], shape[-2:])
            if pixels is None
            else np.nan_to_num(np.asarray(pixels[field.at])) != 0
        )
        network = Network.of(found if field.kept is None else found & field.kept)
        smooth, degrees = network.branches.smoothed(), network.degrees[network.ends]
        simple = smooth.simplified()
        table = {
            "network": network.parts + networks + 1,
            **curve_columns(smooth, simple, field),
            "free_ends": np.count_nonzero(degrees == 1, axis=0),
            **_width_columns(smooth, degrees > 2, field),
        }
        tables.append(field.placed(table, after=0))
        polylines += simple.polylines(field)
        moments += _direction_moments(simple, field.basis)
        area += (found.size if field.kept is None else np.count_nonzero(field.kept)) * field.pixel_extent
        junctions, networks = (
            junctions + int(np.count_nonzero(network.degrees > 2)),
            table["network"].max(initial=networks),
        )
    table = {"branch": np.arange(1, len(polylines) + 1)} | joined(tables)
    return Lines(table, polylines, _totals(table, area, junctions, moments))


def _shape_round(
    contours: Sequence[Polyline], shape: Sequence[int] | None, image: ImageLike | None, channel_axis: int | None
) -> tuple[int, ...]:
    if shape is None and image is None:
        raise SketchEdgesError("Contours are measured in their image, but there is none. Give the image, or its shape.")
    shape = as_planes(image, channel_axis).shape if shape is None else tuple(shape)
    if strays := {contour.plane for contour in contours} - set(np.ndindex(shape[:-2])):
        raise SketchEdgesError(
            f"Contours must lie in the planes of shape {shape}, but one is in plane {min(strays)}. "
            "Use the image that they were found in."
        )
    return shape


def _width_columns(curves: Curves, is_junction: Mask, field: Field) -> Table:
    widths, largest = np.full(len(curves.points), np.nan), np.full(len(curves), np.nan)
    if len(field.channels) and len(curves):
        grey = np.ascontiguousarray(np.mean(field.channels, axis=0, dtype=np.float32))
        if field.kept is not None:
            grey[~field.kept] = np.nan
        widths = widths_along(curves, is_junction, grey, field.basis)
        largest = np.fmax.reduceat(widths, curves.firsts)
    return {"mean_width": mean_by(curves.owners, widths, len(curves)), "max_width": largest}


def _direction_moments(curves: Curves, basis: Array) -> Array:
    """The sum over all segments of length × direction ⊗ direction."""
    steps = np.diff(curves.points @ basis.T, axis=0)[~curves.is_last[:-1]]
    return steps.T @ (steps / np.maximum(np.hypot(*steps.T), 1e-12)[:, None])


def _totals(table: Table, area: float, junctions: int, moments: Array) -> dict[str, float]:
    lengths, (least, most) = table["length"], np.linalg.eigvalsh(moments)
    return {
        "length": float(lengths.sum()),
        "length_per_area": float(ratio(lengths.sum(), area)),
        "branches": len(lengths),
        "junctions": junctions,
        "orientation": float(orientation(*moments.flat[[0, 1, 3]])) if most else np.nan,
        "alignment": float(ratio(most - least, most + least)),
        "mean_width": float(mean_by(np.zeros(len(lengths), int), table["mean_width"], 1, lengths)[0]),
        "max_width": float(np.fmax.reduce(table["max_width"], initial=np.nan)),
    }
