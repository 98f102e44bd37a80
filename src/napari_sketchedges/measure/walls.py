"""A row for each wall between two cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, ImageLike, Table
from ..core.errors import SketchEdgesError
from ..core.image.measuring import Spacing
from ..core.image.planes import as_array
from ..core.polylines import Polyline
from ..regions.walls import facing_pixels, group_pairs
from .curves import Curves, curve_columns
from .fields import Field, fields_of, joined, mean_by
from .gaps import without_lines
from .numbering import Numbered
from .outlines import Outlines
from .surfaces import shared_areas


@dataclass(frozen=True, eq=False)
class Walls:
    """The walls between cells.

    Attributes
    ----------
    table : dict of columns
        A row for each wall.
    polylines : list of Polyline
        The course of each, in pixels. The walls of a volume are surfaces, and have none.
    """

    table: Table
    _curves: Sequence[tuple[Curves, Field]] = field(repr=False)

    @cached_property
    def polylines(self) -> list[Polyline]:
        return [line for curves, plane in self._curves for line in curves.polylines(plane)]


class _Found(NamedTuple):
    """The walls of one field."""

    sides: Array
    """(walls, 2) numbers, the lower first."""
    columns: Table
    owners: Array
    """The wall of each face between two pixels."""
    pixels: Array
    """(2, faces): the flat indices of those pixels."""
    curves: Curves | None


def measure_walls(
    labels: ImageLike,
    image: ImageLike | None = None,
    *,
    probability: ImageLike | None = None,
    spacing: Spacing | float = None,
    volume: bool = False,
    origin: Sequence[int] | None = None,
    mask: ImageLike | None = None,
    channel_axis: int | None = None,
    gap: int | None = None,
) -> Walls:
    """Measure each wall between two regions, from one junction to the next.

    Parameters
    ----------
    labels : array of whole numbers
        Regions that touch, or that lines of 0 part. A border with the background is no wall.
    image, spacing, volume, origin, mask, channel_axis, gap
        As for `measure_regions`.
    probability : array, optional
        The boundary probability, in the shape of the labels.

    Returns
    -------
    Walls
        Its `table` has `label_a` and `label_b`, the lower first; `plane` in a stack; `length`, `orientation` and
        `straightness`, or in a volume `area`; the centroid; `confidence`, which is the mean probability; and each
        channel's `mean_intensity`. Two cells that meet in two places have two walls in a plane, and one in a volume.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_sketchedges as se
    >>> labels = np.zeros((10, 11), int)
    >>> labels[:, :5], labels[:, 6:] = 3, 8
    >>> table = se.measure_walls(labels, spacing=(0.5, 0.5)).table
    >>> [table[name].item() for name in ("label_a", "label_b", "length", "orientation")]
    [3, 8, 5.0, 90.0]
    """
    data = as_array(labels, "Labels")
    if probability is not None and (probability := as_array(probability, "A probability map")).shape != data.shape:
        raise SketchEdgesError(f"probability must have the labels' shape, {data.shape}, not {probability.shape}.")
    tables, curves = [], []
    for each in fields_of(
        data.shape, image, spacing=spacing, volume=volume, origin=origin, mask=mask, channel_axis=channel_axis
    ):
        regions = Numbered.of(data[each.at], each.kept)
        closed = without_lines(regions.index, each.kept, gap)
        found = _in_volume(closed, regions.count, each) if volume else _in_plane(closed, each)
        table = dict(zip(("label_a", "label_b"), regions.labels[found.sides.T], strict=True)) | found.columns
        if probability is not None:
            # As in merging, a face is as strong as the stronger of its two pixels.
            strengths = np.asarray(probability[each.at]).take(found.pixels).max(axis=0)
            table["confidence"] = mean_by(found.owners, strengths, len(found.sides))
        tables.append(each.placed(table | _intensities(found, regions.index, each), after=2))
        if found.curves is not None:
            curves.append((found.curves, each.without_pixels()))
    return Walls(joined(tables), curves)


def _in_plane(index: Array, plane: Field) -> _Found:
    outlines = Outlines.of(index).between(1)
    smooth = outlines.smoothed()
    simple, (owners, *flanks) = smooth.simplified(), outlines.flanks()
    pixels = np.array([flank[:, 0] * index.shape[1] + flank[:, 1] for flank in flanks])
    return _Found(np.sort(outlines.sides.T), curve_columns(smooth, simple, plane), owners, pixels, simple)


def _in_volume(index: Array, count: int, block: Field) -> _Found:
    pixels = np.concatenate(list(facing_pixels(index)), axis=1)
    pixels = pixels[:, index.take(pixels).all(axis=0)]
    sides, _, owners = group_pairs(index.take(pixels).T)
    middles = np.mean(np.unravel_index(pixels, index.shape), axis=1)
    centroids = np.column_stack([mean_by(owners, axis, len(sides)) for axis in middles])
    areas = shared_areas(index, count, block.basis)[*sides.T] if len(sides) else np.zeros(0)
    return _Found(sides, {"area": areas} | block.centroid_columns(centroids), owners, pixels, None)


def _intensities(found: _Found, index: Array, where: Field) -> Table:
    """Over the pixels on both sides of the wall. Where a line of 0 marks the wall, over those of the line alone."""
    is_line = index.take(found.pixels) == 0
    pixels = np.where(~is_line & is_line[::-1], found.pixels[::-1], found.pixels).ravel()
    owners, places = np.tile(found.owners, 2), np.unravel_index(pixels, index.shape)
    means = (mean_by(owners, channel[places], len(found.sides)) for channel in where.channels)
    return where.channel_columns([{"mean_intensity": mean} for mean in means])
