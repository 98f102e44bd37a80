"""Smoothing and widening of stacks of float32 planes, shaped (planes, rows, columns). Borders reflect.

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
    done = 0
    while done < reach:
        step = min(done + 1, reach - done)
        planes, done = widen_by_step(planes, step, np.maximum), done + step
    return planes


def widen_by_step(planes: Array, step: int, extreme: np.ufunc) -> Array:
    """The `extreme` of each pixel and those `step` away, down the rows and then along them."""
    for ahead, behind in ((np.s_[..., step:, :], np.s_[..., :-step, :]), (np.s_[..., step:], np.s_[..., :-step])):
        source, planes = planes, planes.copy()
        extreme(planes[ahead], source[behind], out=planes[ahead])
        extreme(planes[behind], source[ahead], out=planes[behind])
    return planes


def correlate(planes: FloatImage, taps: FloatImage) -> FloatImage:
    """Apply an odd number of symmetric taps down the rows, then along them."""
    result = np.empty(planes.shape, np.float32)
    _correlate(as_stack(planes), taps, as_stack(result))
    return result


@cache
def _gaussian_taps(sigma: float) -> FloatImage:
    radius = blur_radius(sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


def as_stack(planes: FloatImage) -> FloatImage:
    """Any leading axes as one, contiguous, so that a kernel is compiled for one layout."""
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
