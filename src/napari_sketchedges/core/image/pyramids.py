"""Halving and doubling stacks of float32 planes."""

import numpy as np

from ..arrays import FloatImage
from ..threads import kernel
from .filters import as_stack, reflect


def halve(planes: FloatImage) -> FloatImage:
    """Average blocks of 2 × 2. An odd last row or column is averaged with itself."""
    *leading, rows, columns = planes.shape
    result = np.empty((*leading, (rows + 1) // 2, (columns + 1) // 2), np.float32)
    _halve(as_stack(planes), as_stack(result))
    return result


def double(plane: FloatImage, shape: tuple[int, ...]) -> FloatImage:
    """Undo `halve` on one plane by linear interpolation. `shape` is what it was halved from."""
    result = np.empty((2 * plane.shape[0], 2 * plane.shape[1]), np.float32)
    _double(np.ascontiguousarray(plane), result)
    return np.ascontiguousarray(result[: shape[0], : shape[1]])


def pyramid(planes: FloatImage, levels: int) -> list[FloatImage]:
    """The planes, then each halving of them."""
    result = [planes]
    while len(result) < levels:
        result.append(halve(result[-1]))
    return result


@kernel
def _halve(planes: FloatImage, result: FloatImage) -> None:
    count, rows, columns = planes.shape
    for plane in range(count):
        for row in range(result.shape[1]):
            upper, lower, out = planes[plane, 2 * row], planes[plane, min(2 * row + 1, rows - 1)], result[plane, row]
            for x in range(columns // 2):
                out[x] = np.float32(0.25) * ((upper[2 * x] + lower[2 * x]) + (upper[2 * x + 1] + lower[2 * x + 1]))
            if columns % 2:
                out[-1] = np.float32(0.5) * (upper[-1] + lower[-1])


@kernel
def _double(plane: FloatImage, result: FloatImage) -> None:
    rows, columns = plane.shape
    near, far = np.float32(0.75), np.float32(0.25)
    line = np.empty(columns + 2, np.float32)
    for row in range(2 * rows):
        nearer, farther = row // 2, reflect(row // 2 + 2 * (row % 2) - 1, rows)
        for x in range(columns):
            line[x + 1] = near * plane[nearer, x] + far * plane[farther, x]
        line[0], line[-1] = line[1], line[-2]
        for x in range(columns):
            result[row, 2 * x] = near * line[x + 1] + far * line[x]
            result[row, 2 * x + 1] = near * line[x + 1] + far * line[x + 2]
