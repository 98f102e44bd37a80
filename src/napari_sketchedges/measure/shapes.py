"""The size and shape of every region of a field at once.

scikit-image's `regionprops` takes them one by one, which is slow for thousands of cells, and it has no perimeter for
pixels that are not square.
"""

from math import gcd

import numpy as np

from ..core.arrays import Array, Table
from ..core.threads import kernel
from .curves import orientation
from .fields import Field, ratio
from .numbering import Numbered
from .outlines import Outlines
from .surfaces import shared_areas


def shape_columns(regions: Numbered, field: Field) -> tuple[Table, Table]:
    """Return the columns of size and place, and those of shape, with a row for each number."""
    pixels, centroids, covariance = _moments(regions)
    covariance = field.basis @ covariance @ field.basis.T
    lengths = 2 * np.sqrt((field.axes + 2) * np.linalg.eigvalsh(covariance).clip(0))
    extent, major, minor = pixels * field.pixel_extent, lengths[:, -1], lengths[:, 0]
    place = field.centroid_columns(centroids) | {"major_axis": major, "minor_axis": minor}
    if field.axes == 3:
        surface, diameter = (
            shared_areas(regions.index, regions.count, field.basis).sum(axis=1),
            np.cbrt(6 * extent / np.pi),
        )
        return {"volume": extent} | place, {
            "equivalent_diameter": diameter,
            "aspect_ratio": ratio(major, minor),
            "surface_area": surface,
            "sphericity": np.minimum(ratio(np.pi * diameter**2, surface), 1),
        }
    outlines = Outlines.of(regions.index)
    perimeter = np.bincount(outlines.sides.ravel().clip(0), np.tile(outlines.lengths(field.basis), 2), regions.count)
    return {"area": extent, "perimeter": perimeter} | place, {
        "equivalent_diameter": np.sqrt(4 * extent / np.pi),
        "aspect_ratio": ratio(major, minor),
        "orientation": orientation(covariance[:, 0, 0], covariance[:, 0, 1], covariance[:, 1, 1]),
        "eccentricity": np.sqrt(1 - ratio(minor, major) ** 2),
        "circularity": np.minimum(ratio(4 * np.pi * extent, perimeter**2), 1),
        "solidity": ratio(pixels, _pixels_in_hulls(regions)),
    }


def _moments(regions: Numbered) -> tuple[Array, Array, Array]:
    """Pixel counts, centroids and covariances."""
    owner, run, count = regions.owners, regions.lengths.astype(float), regions.count
    middle = np.array(np.unravel_index(regions.starts, regions.index.shape), float)
    middle[-1] += (run - 1) / 2

    pixels = np.bincount(owner, run, count)

    def mean(values: Array) -> Array:
        return np.bincount(owner, run * values, count) / np.maximum(pixels, 1)

    centroid = np.array([mean(axis) for axis in middle])
    offsets = middle - centroid[:, owner]
    covariance = np.array([[mean(a * b) for a in offsets] for b in offsets])
    covariance[-1, -1] += mean((run**2 - 1) / 12)
    return pixels, centroid.T, covariance.T


def _pixels_in_hulls(regions: Numbered) -> Array:
    """How many pixels have their centre in the convex hull of each region's centres, by Pick's theorem."""
    order = np.argsort(regions.owners, kind="stable")
    rows, columns = np.divmod(regions.starts[order], regions.index.shape[1])
    tips = np.column_stack([rows, columns, rows, columns + regions.lengths[order] - 1]).reshape(-1, 2)
    bounds = 2 * np.searchsorted(regions.owners[order], np.arange(regions.count + 1))
    return _hull_sums(tips, bounds) / 2 + 1


@kernel
def _hull_sums(points: Array, bounds: Array) -> Array:
    """Twice the area of each hull, plus the grid points on it. Andrew's monotone chain, of points that are sorted."""
    sums, chain = np.zeros(len(bounds) - 1, np.int64), np.empty((len(points), 2), np.int64)
    for region in range(len(sums)):
        start, stop = bounds[region], bounds[region + 1]
        for backwards in range(2):
            size = 0
            for step in range(stop - start):
                at = stop - 1 - step if backwards else start + step
                row, column = points[at, 0], points[at, 1]
                while size > 1:
                    down, right = chain[size - 1, 0] - chain[size - 2, 0], chain[size - 1, 1] - chain[size - 2, 1]
                    if down * (column - chain[size - 2, 1]) > right * (row - chain[size - 2, 0]):
                        break
                    size -= 1
                chain[size, 0], chain[size, 1] = row, column
                size += 1
            for at in range(size - 1):
                down, right = chain[at + 1, 0] - chain[at, 0], chain[at + 1, 1] - chain[at, 1]
                sums[region] += chain[at, 0] * right - chain[at, 1] * down + gcd(down, right)
    return sums
