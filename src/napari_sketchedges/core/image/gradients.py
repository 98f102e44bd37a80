"""Central differences of stacks of float32 planes, shaped (planes, rows, columns)."""

import numpy as np

from ..arrays import FloatImage
from ..threads import kernel
from .filters import as_stack


def gradients(planes: FloatImage) -> tuple[FloatImage, FloatImage]:
    """Central differences down the rows and along them."""
    down, along = np.empty((2, *planes.shape), np.float32)
    _gradients(as_stack(planes), as_stack(down), as_stack(along))
    return down, along


def gradient_tensor(planes: FloatImage) -> FloatImage:
    """The products (down², down·along, along²) of the gradients, summed over the planes."""
    tensor = np.empty((3, *planes.shape[1:]), np.float32)
    _gradient_tensor(as_stack(planes), tensor)
    return tensor


def gradient_magnitude(planes: FloatImage) -> FloatImage:
    """The root of the squared gradients, summed over the planes."""
    magnitude = np.empty(planes.shape[1:], np.float32)
    _gradient_magnitude(as_stack(planes), magnitude)
    return magnitude


@kernel
def _row_gradients(plane: FloatImage, row: int, down: FloatImage, along: FloatImage) -> None:
    rows, columns = plane.shape
    above, line, below, half = plane[max(row - 1, 0)], plane[row], plane[min(row + 1, rows - 1)], np.float32(0.5)
    for x in range(columns):
        down[x] = half * (below[x] - above[x])
    for x in range(columns - 2):
        along[x + 1] = half * (line[x + 2] - line[x])
    along[0] = half * (line[min(1, columns - 1)] - line[0])
    along[-1] = half * (line[-1] - line[max(columns - 2, 0)])


@kernel
def _gradients(planes: FloatImage, down: FloatImage, along: FloatImage) -> None:
    for plane in range(len(planes)):
        for row in range(planes.shape[1]):
            _row_gradients(planes[plane], row, down[plane, row], along[plane, row])


@kernel
def _gradient_tensor(planes: FloatImage, tensor: FloatImage) -> None:
    count, rows, columns = planes.shape
    gradient = np.empty((2, columns), np.float32)
    for row in range(rows):
        for plane in range(count):
            _row_gradients(planes[plane], row, gradient[0], gradient[1])
            for product in range(3):
                first, second, out = gradient[product // 2], gradient[(product + 1) // 2], tensor[product, row]
                for x in range(columns):
                    out[x] = first[x] * second[x] + (out[x] if plane else np.float32(0))


@kernel
def _gradient_magnitude(planes: FloatImage, magnitude: FloatImage) -> None:
    count, rows, columns = planes.shape
    gradient, squares = np.empty((2, columns), np.float32), np.empty((2, columns), np.float32)
    for row in range(rows):
        for plane in range(count):
            _row_gradients(planes[plane], row, gradient[0], gradient[1])
            for axis in range(2):
                for x in range(columns):
                    squares[axis, x] = gradient[axis, x] ** 2 + (squares[axis, x] if plane else np.float32(0))
        for x in range(columns):
            magnitude[row, x] = np.sqrt(squares[0, x] + squares[1, x])
