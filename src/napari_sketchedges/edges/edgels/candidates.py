"""The edgels that the booster scores, and reading planes in each one's own frame."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...core.arrays import Array, FloatImage, Window
from ...core.image.filters import blur, blur_radius, gradient_magnitude
from ...core.thinning.nms import find_crests
from ...core.threads import kernel

_CANNY_SIGMA = 1.5
_CANNY_HALF_SATURATION = 0.02
"""The gradient magnitude, in intensity a pixel, that adds half of `floor` to the forest's map."""
_POLARITY_DISTANCE = 2.5
"""How far to each side of an edgel the brighter one is looked for, in pixels."""
_SPREAD_SIGMA = 1.5
"""The width of the Gaussian that each edgel draws in the dense map."""
SPREAD_REACH = blur_radius(_SPREAD_SIGMA)


@dataclass(frozen=True)
class Edgels:
    """Edge pixels in C order, each with a unit normal, (2, count), that points to its brighter side."""

    rows: Array
    columns: Array
    normals: FloatImage
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Array | slice) -> Self:
        normals = np.ascontiguousarray(self.normals[:, chosen])
        return replace(self, rows=self.rows[chosen], columns=self.columns[chosen], normals=normals)

    def sample(self, planes: FloatImage, level: int, across: float = 0.0, along: float = 0.0) -> FloatImage:
        """Interpolate planes that were halved `level` times, at an offset in pixels. Return (planes, edgels)."""
        stack = planes.reshape(-1, *planes.shape[-2:])
        values = np.empty((len(stack), len(self)), np.float32)
        _sample(stack, self.rows, self.columns, self.normals, float(across), float(along), 0.5**level, values)
        return values

    def sides(self, planes: FloatImage, level: int, across: float) -> tuple[FloatImage, FloatImage]:
        """Sample the brighter side, and the darker."""
        return self.sample(planes, level, across), self.sample(planes, level, -across)

    def inside(self, window: Window) -> Array:
        rows, columns = window
        in_rows = (rows.start <= self.rows) & (self.rows < rows.stop)
        return np.flatnonzero(in_rows & (columns.start <= self.columns) & (self.columns < columns.stop))

    def read(self, plane: Array) -> Array:
        """The plane's value at each edgel."""
        return plane[self.rows, self.columns]

    def draw(self, values: Array) -> FloatImage:
        """A thin map with a value at each edgel."""
        thin = np.zeros(self.shape, np.float32)
        thin[self.rows, self.columns] = values
        return thin

    def spread(self, values: FloatImage) -> FloatImage:
        """A dense map whose crests are the edgels, and as high as their values."""
        steps = np.arange(-SPREAD_REACH, SPREAD_REACH + 1)
        gaussian = np.exp(-(steps[:, None] ** 2 + steps**2) / (2 * _SPREAD_SIGMA**2)).astype(np.float32)
        dense = np.zeros(np.add(self.shape, 2 * SPREAD_REACH), np.float32)
        _stamp(self.rows, self.columns, values, gaussian, dense)
        return dense[SPREAD_REACH:-SPREAD_REACH, SPREAD_REACH:-SPREAD_REACH]


def find_candidates(forest_map: FloatImage, image: FloatImage, floor: float, junctions: bool = False) -> Edgels:
    """Return the forest's crests, joined where it is below `floor` by those of the gradient: Canny's edgels."""
    smooth = blur(image, _CANNY_SIGMA)
    slope = gradient_magnitude(smooth)
    # One suppression of the sum keeps the two from drawing the same edge side by side.
    crests, normals = find_crests(forest_map + floor * slope / (slope + _CANNY_HALF_SATURATION), floor, junctions)
    rows, columns = np.divmod(np.flatnonzero(crests), crests.shape[1])
    edgels = Edgels(rows, columns, np.ascontiguousarray(normals[:, rows, columns]), crests.shape)
    ahead, behind = edgels.sides(smooth[0], 0, _POLARITY_DISTANCE)
    return replace(edgels, normals=np.where(ahead >= behind, edgels.normals, -edgels.normals))


@kernel
def offset_on_grid(pixel: int, offset: float, zoom: float, size: int) -> float:
    """Where a point near a pixel falls on an axis of a coarser plane.

    The offset is rounded to a binary fraction, so that the sum is exact and no tile rounds it differently.
    """
    return min(max((pixel + 0.5 + np.rint(16 * offset) / 16) * zoom - 0.5, 0.0), size - 1.0)


@kernel
def _sample(
    planes: FloatImage,
    rows: Array,
    columns: Array,
    normals: FloatImage,
    across: float,
    along: float,
    zoom: float,
    values: FloatImage,
) -> None:
    count, height, width = planes.shape
    flat = planes.reshape(count, height * width)
    corners, shares = np.empty((3, len(rows)), np.uint32), np.empty((2, len(rows)), np.float32)
    for i in range(len(rows)):
        y = offset_on_grid(rows[i], across * normals[0, i] + along * normals[1, i], zoom, height)
        x = offset_on_grid(columns[i], across * normals[1, i] - along * normals[0, i], zoom, width)
        top, left = int(y), int(x)
        corners[0, i], corners[1, i] = top * width + left, min(top + 1, height - 1) * width + left
        corners[2, i], shares[0, i], shares[1, i] = left + 1 < width, y - top, x - left
    for plane in range(count):
        for i in range(len(rows)):
            upper, lower = flat[plane, corners[0, i]], flat[plane, corners[1, i]]
            upper += shares[1, i] * (flat[plane, corners[0, i] + corners[2, i]] - upper)
            lower += shares[1, i] * (flat[plane, corners[1, i] + corners[2, i]] - lower)
            values[plane, i] = upper + shares[0, i] * (lower - upper)


@kernel
def _stamp(rows: Array, columns: Array, values: FloatImage, gaussian: FloatImage, dense: FloatImage) -> None:
    for i in range(len(rows)):
        for down in range(len(gaussian)):
            for along in range(len(gaussian)):
                y, x = np.uint64(rows[i] + down), np.uint64(columns[i] + along)
                dense[y, x] = max(dense[y, x], values[i] * gaussian[down, along])
