"""The edgels that the booster scores, and reading planes in each one's own frame."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Array, FloatImage, Mask, Window
from ...core.image.filters import blur, blur_radius
from ...core.image.gradients import gradient_magnitude
from ...core.thinning.nms import find_crests
from ...core.threads import kernel
from ...core.tiling import whole

_CANNY_SIGMA = 1.5
_CANNY_HALF_SATURATION = 0.02
"""The gradient magnitude, in intensity a pixel, that adds half of `floor` to the forest's map."""
_POLARITY_DISTANCE = 2.5
"""How far to each side of an edgel the brighter one is looked for, in pixels."""
_SPREAD_SIGMA = 1.5
"""The width of the Gaussian that each edgel draws in the dense map."""
SPREAD_REACH = blur_radius(_SPREAD_SIGMA)
_SPREAD_SIDE = 2 * SPREAD_REACH + 1
_SQUARES = (np.arange(_SPREAD_SIDE) - SPREAD_REACH) ** 2
_GAUSSIAN = np.exp(-(_SQUARES[:, None] + _SQUARES) / (2 * _SPREAD_SIGMA**2)).astype(np.float32)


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
        normals = np.array([self.normals[0][chosen], self.normals[1][chosen]])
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
        dense = np.zeros(np.add(self.shape, 2 * SPREAD_REACH), np.float32)
        _stamp(self.rows, self.columns, values, dense)
        return dense[SPREAD_REACH:-SPREAD_REACH, SPREAD_REACH:-SPREAD_REACH]


class Slopes(NamedTuple):
    """What Canny's detector reads."""

    brightness: FloatImage
    magnitude: FloatImage

    @classmethod
    def of(cls, image: FloatImage) -> "Slopes":
        smooth = blur(image, _CANNY_SIGMA)
        return cls(smooth[0].copy(), gradient_magnitude(smooth))


def find_candidates(
    forest_map: FloatImage, slopes: Slopes, floor: float, junctions: bool = False, window: Window | None = None
) -> Edgels:
    """Return the forest's crests, joined where it is below `floor` by those of the gradient: Canny's edgels."""
    brightness, slope = slopes
    # One suppression of the sum keeps the two from drawing the same edge side by side.
    crests, normals = find_crests(forest_map + floor * slope / (slope + _CANNY_HALF_SATURATION), floor, junctions)
    rows, columns = window or whole(crests.shape)
    places = np.empty((2, np.count_nonzero(crests[rows, columns]) + 1), np.intp)
    found = np.empty((2, places.shape[1] - 1), np.float32)
    _list_crests(crests[rows, columns], normals, rows.start, columns.start, places, found)
    edgels = Edgels(places[0, :-1], places[1, :-1], found, crests.shape)
    ahead, behind = edgels.sides(brightness, 0, _POLARITY_DISTANCE)
    found *= 2 * (ahead >= behind).astype(np.float32) - 1
    return edgels


@kernel
def _list_crests(crests: Mask, normals: FloatImage, top: int, left: int, places: Array, found: FloatImage) -> None:
    """Every pixel is written, and only a crest is kept, which needs no branch. So `places` has one to spare."""
    count = np.uint64(0)
    for y in range(crests.shape[0]):
        for x in range(crests.shape[1]):
            places[0, count], places[1, count] = top + y, left + x
            count += np.uint64(crests[y, x])
    for i in range(found.shape[1]):
        row, column = np.uint64(places[0, i]), np.uint64(places[1, i])
        found[0, i], found[1, i] = normals[0, row, column], normals[1, row, column]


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
def _stamp(rows: Array, columns: Array, values: FloatImage, dense: FloatImage) -> None:
    for i in range(len(rows)):
        top, left, value = np.uint64(rows[i]), np.uint64(columns[i]), values[i]
        for down in range(np.uint64(_SPREAD_SIDE)):
            for along in range(np.uint64(_SPREAD_SIDE)):
                dense[top + down, left + along] = max(dense[top + down, left + along], value * _GAUSSIAN[down, along])
