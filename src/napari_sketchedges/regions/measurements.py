"""Sizes and shapes of labelled regions.

All regions are measured at once. scikit-image's `regionprops` takes them one by one, which is slow for thousands of
cells, and it has no perimeter for pixels that are not square.
"""

from collections.abc import Sequence

import numpy as np

from ..core.arrays import Array, ImageLike
from ..core.errors import SketchEdgesError
from ..core.image.measuring import Spacing, measured_axes, pixel_basis, plane_columns
from ..core.image.planes import as_array, require_fits_in_memory
from .walls import facing_pixels

# Right, down and right, down, down and left: by rising angle.
_DIRECTIONS = np.array([(0, 1), (1, 1), (1, 0), (1, -1)])


def measure_regions(
    labels: ImageLike, *, spacing: Spacing = None, volume: bool = False, origin: Sequence[int] | None = None
) -> dict[str, Array]:
    """Measure each region of a label image.

    Parameters
    ----------
    labels : array of whole numbers
        0 is background. A stack is measured plane by plane.
    spacing : sequence of float or square matrix, optional
        The size of a pixel along each axis, which sets the units. For a sheared image, give the linear part of
        its transform.
    volume : bool
        Treat the last three axes as a volume.
    origin : sequence of int, optional
        For labels cut from a larger image, the index there of their first pixel. Centroids and planes count from it.

    Returns
    -------
    dict of columns
        `label`; `plane` in a stack; `area` and `perimeter`, or `volume`; `centroid_y` and `centroid_x` (and
        `centroid_z`), from the centre of the first pixel; `major_axis` and `minor_axis` of the ellipse with the same
        moments; the count of `neighbours`; and whether it `touches_border`.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_sketchedges as se
    >>> labels = np.zeros((10, 10), int)
    >>> labels[2:6, 2:7] = 1
    >>> se.measure_regions(labels, spacing=(0.5, 0.5))["area"]
    array([5.])
    """
    data = as_array(labels, "Labels")
    axes = measured_axes(data.shape, volume)
    basis = pixel_basis(spacing, axes)
    require_fits_in_memory(data.shape, "Measuring regions")
    start = np.zeros(len(data.shape), int) if origin is None else np.array(origin)
    if start.shape != (len(data.shape),):
        raise SketchEdgesError(f"origin must have an index for each axis of shape {data.shape}, but it is {origin!r}.")

    tables = {
        tuple(start[:-axes] + plane): _measure(np.asarray(data[plane]), basis, start[-axes:])
        for plane in np.ndindex(data.shape[:-axes])
    }
    columns = {name: np.concatenate([table[name] for table in tables.values()]) for name in next(iter(tables.values()))}
    planes = [plane for plane, table in tables.items() for _ in table["label"]]
    return {"label": columns["label"], **plane_columns(planes), **columns}


def _measure(labels: Array, basis: Array, start: Array) -> dict[str, Array]:
    values = np.unique(labels)
    if (odd := values[~np.isfinite(values) | (values < 0) | (values != np.floor(values))]).size:
        raise SketchEdgesError(f"Labels must be whole numbers from 0 up, but these hold {odd[0]}. Find regions first.")
    # Index 0 is the background, whether or not there is any.
    values = np.union1d(values, np.zeros(1, values.dtype))
    index, count = np.searchsorted(values, labels), len(values)

    pixels, centroid, covariance = _moments(index, count)
    centroid = (centroid + start) * np.linalg.norm(basis, axis=0)
    lengths = 2 * np.sqrt((labels.ndim + 2) * np.linalg.eigvalsh(basis @ covariance @ basis.T).clip(0))
    on_border = np.zeros(count, bool)
    for axis in range(labels.ndim):
        on_border[index.take([0, -1], axis)] = True

    extent = pixels * basis.diagonal().prod()  # The determinant, since the basis is triangular.
    columns = {
        "label": values.astype(np.int64),
        **({"volume": extent} if labels.ndim == 3 else {"area": extent, "perimeter": _perimeter(index, count, basis)}),
        **{f"centroid_{axis}": at for axis, at in zip("zyx"[-labels.ndim :], centroid.T, strict=True)},
        "major_axis": lengths[:, -1],
        "minor_axis": lengths[:, 0],
        "neighbours": _neighbours(index, count),
        "touches_border": on_border,
    }
    return {name: column[1:] for name, column in columns.items()}


def _moments(index: Array, count: int) -> tuple[Array, Array, Array]:
    """Pixel counts, centroids and covariances, from the runs of one label along the rows."""
    is_start = np.ones(index.shape, bool)
    is_start[..., 1:] = index[..., 1:] != index[..., :-1]
    starts = np.flatnonzero(is_start)
    owner, run = index.take(starts), np.diff(starts, append=index.size).astype(float)
    middle = np.array(np.unravel_index(starts, index.shape), float)
    middle[-1] += (run - 1) / 2

    pixels = np.bincount(owner, run, count)

    def mean(values: Array) -> Array:
        return np.bincount(owner, run * values, count) / np.maximum(pixels, 1)

    centroid = np.array([mean(axis) for axis in middle])
    offsets = middle - centroid[:, owner]
    covariance = np.array([[mean(a * b) for a in offsets] for b in offsets])
    covariance[-1, -1] += mean((run**2 - 1) / 12)
    return pixels, centroid.T, covariance.T


def _perimeter(index: Array, count: int, basis: Array) -> Array:
    """Crofton's formula: count where lines of pixels in four directions cross the outline."""
    steps = _DIRECTIONS @ basis.T
    angles = np.arctan2(*steps.T)
    fans = (np.roll(angles, -1) - np.roll(angles, 1)) % np.pi / 2
    weights = fans * basis.diagonal().prod() / np.hypot(*steps.T) / 2

    padded = np.pad(index, 1)
    flat, perimeter = padded.ravel(), np.zeros(count)
    for offset, weight in zip(_DIRECTIONS @ (padded.shape[1], 1), weights, strict=True):
        crossings = np.flatnonzero(flat[:-offset] != flat[offset:])
        perimeter += weight * np.bincount(flat[np.concatenate([crossings, crossings + offset])], minlength=count)
    return perimeter


def _neighbours(index: Array, count: int) -> Array:
    a, b = index.take(np.concatenate(list(facing_pixels(index)), axis=1))
    first, second = np.divmod(np.unique(np.minimum(a, b) * count + np.maximum(a, b)), count)
    return np.bincount(np.concatenate([first[first > 0], second[first > 0]]), minlength=count)
