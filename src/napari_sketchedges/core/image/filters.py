"""Filters on stacks of float32 planes, shaped (planes, rows, columns). Borders reflect.

SciPy's filters compute the same, but take several times as long as all the rest of a detection.
"""

from functools import cache
from math import ceil

import numpy as np

from ..arrays import Array, FloatImage
from ..threads import kernel


def blur_radius(sigma: float) -> int:
    return ceil(2.5 * sigma)


def blur(planes: FloatImage, sigma: float) -> FloatImage:
    """Gaussian smoothing of a plane, or of each of a stack."""
    return correlate(planes, _gaussian_taps(sigma)) if sigma > 0 else planes


def box_mean(planes: FloatImage, side: int) -> FloatImage:
    taps = np.ones(side | 1, np.float32)
    if side % 2 == 0:
        taps[[0, -1]] = 0.5
    return correlate(planes, taps / np.float32(side))


def widen(planes: Array, reach: int) -> Array:
    """The largest value within `reach` along the last two axes. For masks, ten times as fast as SciPy's filter."""
    for axis in (-1, -2):
        done = 0
        while done < reach:
            step, source = min(done + 1, reach - done), np.swapaxes(planes, axis, -1)
            planes = planes.copy()
            target = np.swapaxes(planes, axis, -1)
            np.maximum(target[..., step:], source[..., :-step], out=target[..., step:])
            np.maximum(target[..., :-step], source[..., step:], out=target[..., :-step])
            done += step
    return planes


def correlate(planes: FloatImage, taps: FloatImage) -> FloatImage:
    """Apply an odd number of symmetric taps down the rows, then along them."""
    result = np.empty(planes.shape, np.float32)
    _correlate(_as_stack(planes), taps, _as_stack(result))
    return result


def halve(planes: FloatImage) -> FloatImage:
    """Average blocks of 2 × 2. An odd last row or column is averaged with itself."""
    *leading, rows, columns = planes.shape
    result = np.empty((*leading, (rows + 1) // 2, (columns + 1) // 2), np.float32)
    _halve(_as_stack(planes), _as_stack(result))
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


def gradients(planes: FloatImage) -> tuple[FloatImage, FloatImage]:
    """Central differences down the rows and along them."""
    down, along = np.empty((2, *planes.shape), np.float32)
    _gradients(_as_stack(planes), _as_stack(down), _as_stack(along))
    return down, along


def gradient_tensor(planes: FloatImage) -> FloatImage:
    """The products (down², down·along, along²) of the gradients, summed over the planes."""
    tensor = np.empty((3, *planes.shape[1:]), np.float32)
    _gradient_tensor(_as_stack(planes), tensor)
    return tensor


def gradient_magnitude(planes: FloatImage) -> FloatImage:
    """The root of the squared gradients, summed over the planes."""
    magnitude = np.empty(planes.shape[1:], np.float32)
    _gradient_magnitude(_as_stack(planes), magnitude)
    return magnitude


def to_bytes(values: FloatImage, out: np.ndarray | None = None) -> np.ndarray:
    """Round 0..1 to 0..255, clipping what lies outside. `out` must be contiguous."""
    result = np.empty(values.shape, np.uint8) if out is None else out
    _to_bytes(np.ascontiguousarray(values, np.float32).ravel(), result.ravel())
    return result


def signed_root(values: FloatImage) -> FloatImage:
    """Map −1..1 to 0..1, spending most of the range on small values."""
    result = np.empty(values.shape, np.float32)
    _signed_root(np.ascontiguousarray(values, np.float32).ravel(), result.ravel())
    return result


@cache
def _gaussian_taps(sigma: float) -> FloatImage:
    radius = blur_radius(sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


def _as_stack(planes: FloatImage) -> FloatImage:
    return np.ascontiguousarray(planes, np.float32).reshape(-1, *planes.shape[-2:])


@kernel
def reflect(index: int, size: int) -> int:
    """The index that a mirror at each end of an axis shows."""
    if 0 <= index < size:
        return index
    index %= 2 * size
    return min(index, 2 * size - 1 - index)


# Unsigned offsets spare numba its check for negative indices, which would stop the inner loops from vectorising.
@kernel
def _correlate(planes: FloatImage, taps: FloatImage, result: FloatImage) -> None:
    """Each sweep of a row adds four pairs of taps, so that it is loaded and stored a quarter as often."""
    count, rows, columns = planes.shape
    radius = len(taps) // 2
    sweeps = max((radius + 3) // 4, 1)
    # Past the radius a step has no weight, and reads the centre.
    steps, weights = np.zeros(4 * sweeps, np.int64), np.zeros(4 * sweeps, np.float32)
    for step in range(1, radius + 1):
        steps[step - 1], weights[step - 1] = step, taps[radius + step]
    line, at = np.empty(columns + 2 * radius, np.float32), np.empty((2, 4 * sweeps), np.uint64)
    beside = np.empty_like(at)
    for k in range(len(steps)):
        beside[0, k], beside[1, k] = radius - steps[k], radius + steps[k]
    for plane in range(count):
        flat, middle = planes[plane].reshape(-1), line[radius : radius + columns]
        for row in range(rows):
            for k in range(len(steps)):
                at[0, k], at[1, k] = columns * reflect(row - steps[k], rows), columns * reflect(row + steps[k], rows)
            _weigh_pairs(flat, np.uint64(row * columns), taps[radius], at, weights, middle)
            for step in range(radius):
                line[radius - 1 - step] = line[radius + reflect(-1 - step, columns)]
                line[radius + columns + step] = line[radius + reflect(columns + step, columns)]
            _weigh_pairs(line, np.uint64(radius), taps[radius], beside, weights, result[plane, row])


@kernel
def _weigh_pairs(
    values: FloatImage, centre: np.uint64, own: np.float32, pairs: Array, weights: FloatImage, out: FloatImage
) -> None:
    """Sum the runs of `values` that start at `centre` and at each of `pairs`."""
    for k in range(0, len(weights), 4):
        a, b, c, d = pairs[0, k], pairs[0, k + 1], pairs[0, k + 2], pairs[0, k + 3]
        e, f, g, h = pairs[1, k], pairs[1, k + 1], pairs[1, k + 2], pairs[1, k + 3]
        first, second, third, fourth = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for x in range(np.uint64(len(out))):
            total = out[x] if k else own * values[centre + x]
            total += first * (values[a + x] + values[e + x])
            total += second * (values[b + x] + values[f + x])
            total += third * (values[c + x] + values[g + x])
            out[x] = total + fourth * (values[d + x] + values[h + x])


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


@kernel
def _to_bytes(values: FloatImage, result: np.ndarray) -> None:
    for i in range(len(values)):
        result[i] = as_byte(values[i])


@kernel
def as_byte(value: np.float32) -> np.int32:
    """`to_bytes`, for use in a kernel."""
    return np.int32(min(max(value, np.float32(0)), np.float32(1)) * np.float32(255) + np.float32(0.5))


@kernel
def _signed_root(values: FloatImage, result: FloatImage) -> None:
    for i in range(len(values)):
        result[i] = np.float32(0.5) + np.float32(0.5) * np.copysign(np.sqrt(np.abs(values[i])), values[i])
