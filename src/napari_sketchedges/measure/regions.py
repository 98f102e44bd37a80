"""A row for each cell, grain or other region: its size, shape, neighbours and intensity."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..core.arrays import Array, ImageLike, Table
from ..core.errors import advise
from ..core.image.measuring import Spacing
from ..core.image.planes import as_array
from ..core.threads import kernel
from ..regions.filtering import cut_by_border
from ..regions.walls import facing_pixels, group_pairs
from .fields import Field, fields_of, joined, ratio
from .gaps import inside_frame, without_lines
from .numbering import Numbered
from .shapes import shape_columns


def measure_regions(
    labels: ImageLike,
    image: ImageLike | None = None,
    *,
    spacing: Spacing | float = None,
    volume: bool = False,
    origin: Sequence[int] | None = None,
    mask: ImageLike | None = None,
    channel_axis: int | None = None,
    gap: int | None = None,
) -> Table:
    """Measure each region of a label image.

    Parameters
    ----------
    labels : array of whole numbers
        0 is background. A stack is measured plane by plane.
    image : array, optional
        The intensities, in the shape of the labels or with one more axis of channels. NaN is left out.
    spacing : float, sequence of float or square matrix, optional
        The size of a pixel, or its size along each axis, which sets the units. For a sheared image, give the linear
        part of its transform.
    volume : bool
        Treat the last three axes as a volume.
    origin : sequence of int, optional
        For labels cut from a larger image, the index there of their first pixel. Centroids and planes count from it.
    mask : array, optional
        0 where the image is left out, in the shape of the labels or of one plane. Its edge counts as the border.
    channel_axis : int, optional
        The image's axis of channels, where the two shapes do not tell it.
    gap : int, optional
        The widest line of 0, in pixels, across which two regions are neighbours. By default it is told from the labels,
        and is 0 if they touch.

    Returns
    -------
    dict of columns
        `label`, and `plane` in a stack. `area` and `perimeter`; `centroid_y` and `centroid_x`, from the centre of the
        first pixel; `major_axis` and `minor_axis` of the ellipse with the same moments; the count of `neighbours`,
        and `neighbour_labels` as text; whether it `touches_border`; `equivalent_diameter`, `aspect_ratio`,
        `orientation`, `eccentricity`, `circularity` and `solidity`; and for each channel `mean_intensity`,
        `total_intensity` and `std_intensity`. A volume has `volume`, `surface_area`, `sphericity` and `centroid_z`
        in place of what only a plane has.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_sketchedges as se
    >>> labels = np.zeros((10, 10), int)
    >>> labels[2:6, 2:7] = 1
    >>> table = se.measure_regions(labels, 40 * labels, spacing=(0.5, 0.5))
    >>> table["area"], table["perimeter"], table["mean_intensity"]
    (array([5.]), array([9.]), array([40.]))
    """
    data = as_array(labels, "Labels")
    fields = fields_of(
        data.shape, image, spacing=spacing, volume=volume, origin=origin, mask=mask, channel_axis=channel_axis
    )
    return joined([field.placed(_measure(Numbered.of(data[field.at], field.kept), field, gap)) for field in fields])


def _measure(regions: Numbered, field: Field, gap: int | None) -> Table:
    if gap != 0 and regions.is_black_and_white:
        advise(
            "These labels are black and white, so all the pieces of one value are measured as one region. "
            "For a row for each piece, number them first, as with scipy.ndimage.label."
        )
    sizes, shapes = shape_columns(regions, field)
    counts, listed = _neighbours(without_lines(regions.index, field.kept, gap), regions.labels)
    inner = ... if gap == 0 else inside_frame(regions.index)
    kept = None if field.kept is None else field.kept[inner]
    columns = {
        "label": regions.labels,
        **sizes,
        "neighbours": counts,
        "touches_border": cut_by_border(regions.index[inner], regions.count, field.axes, kept),
        **shapes,
        "neighbour_labels": listed,
        **field.channel_columns([_intensities(regions, channel) for channel in field.channels]),
    }
    return {name: column[1:] for name, column in columns.items()}


def _neighbours(index: Array, labels: Array) -> tuple[Array, Array]:
    """How many each number has, and their labels as a JSON list, which no spreadsheet takes for a number or a date."""
    pairs, _, _ = group_pairs(index.take(np.concatenate(list(facing_pixels(index)), axis=1)).T)
    pairs = pairs[pairs[:, 0] > 0]
    own, other = np.concatenate([pairs[:, ::-1], pairs]).T
    counts, others = np.bincount(own, minlength=len(labels)), labels[other[np.argsort(own, kind="stable")]].tolist()
    return counts, np.array([str(others[a:b]) for a, b in pairwise([0, *counts.cumsum().tolist()])], object)


def _intensities(regions: Numbered, channel: Array) -> Table:
    values = np.ascontiguousarray(channel, np.result_type(channel.dtype, np.float32)).ravel()
    pixels, first, total, squares = _sums(values, regions.starts, regions.lengths, regions.owners, regions.count)
    mean = ratio(total, pixels)
    return {
        "mean_intensity": first + mean,
        "total_intensity": first * pixels + total,
        "std_intensity": np.sqrt((ratio(squares, pixels) - mean**2).clip(0)),
    }


@kernel
def _sums(values: Array, starts: Array, lengths: Array, owners: Array, count: int) -> Array:
    """Each region's finite pixels, its first value, and the sums of the differences from that and of their squares.

    Differences keep the spread exact where it is small beside the mean.
    """
    sums = np.zeros((4, count))
    for run in range(len(starts)):
        owner = owners[run]
        pixels, first, total, squares = sums[0, owner], sums[1, owner], sums[2, owner], sums[3, owner]
        for value in values[starts[run] : starts[run] + lengths[run]]:
            if np.isfinite(value):
                first = first if pixels else value
                pixels, total, squares = pixels + 1, total + (value - first), squares + (value - first) ** 2
        sums[0, owner], sums[1, owner], sums[2, owner], sums[3, owner] = pixels, first, total, squares
    return sums
