"""Non-maximum suppression in a volume, whose voxels need not be cubes."""

import numpy as np
from scipy.ndimage import gaussian_filter

from ..arrays import Array, FloatImage
from ..progress import Progress, silent, track
from ..threads import in_threads, kernel
from .nms import ORIENTATION_SIGMA, TIE_BREAK

_INVERSE_FLOOR = 0.01
"""Keeps the inverse of the map finite."""
_SQUARINGS = 6
"""Six squarings are 64 steps of power iteration."""


def thin_surfaces(strength: FloatImage, voxel: Array, floor: float, progress: Progress = silent) -> FloatImage:
    """Zero every voxel that is under `floor`, or has a stronger neighbour across its surface.

    `voxel` is the size of a voxel along each axis, in the pixels of the model that gave `strength`.
    """
    blurred = gaussian_filter(strength, ORIENTATION_SIGMA / voxel, mode="nearest", truncate=2.5)
    height, thin = strength + np.float32(TIE_BREAK) * blurred, np.where(strength >= floor, strength, np.float32(0))
    # On a ridge's flanks the curvature across it is positive, so the Hessian would point along it. In −1 / map, the
    # curvature across the ridge stays negative there.
    blurred, voxel = np.pad(-1 / (blurred + np.float32(_INVERSE_FLOOR)), 1, "edge"), np.array(voxel, np.float64)
    planes = in_threads(lambda z: _zero_nonmaxima(height, blurred, voxel, z, thin), range(len(thin)))
    for _ in track(planes, len(thin), progress, "Thinning surfaces"):
        pass
    return thin


@kernel
def _zero_nonmaxima(height: FloatImage, blurred: FloatImage, voxel: Array, z: int, thin: FloatImage) -> None:
    hessian, work, normal = np.empty((3, 3)), np.empty((3, 3)), np.empty(3)
    for y in range(thin.shape[1]):
        for x in range(thin.shape[2]):
            if thin[z, y, x] == 0:
                continue
            _hessian(blurred, z + 1, y + 1, x + 1, voxel, hessian)
            _most_negative_direction(hessian, work, normal)
            # A step as long as a voxel is in that direction leaves a surface with no holes and no second layer.
            step = np.sqrt((normal[0] * voxel[0]) ** 2 + (normal[1] * voxel[1]) ** 2 + (normal[2] * voxel[2]) ** 2)
            dz, dy, dx = step * normal[0] / voxel[0], step * normal[1] / voxel[1], step * normal[2] / voxel[2]
            ahead, behind = _sample(height, z + dz, y + dy, x + dx), _sample(height, z - dz, y - dy, x - dx)
            if not (height[z, y, x] >= ahead and height[z, y, x] > behind):
                thin[z, y, x] = 0


@kernel
def _hessian(values: FloatImage, z: int, y: int, x: int, voxel: Array, result: Array) -> None:
    for i in range(3):
        a, b, c = int(i == 0), int(i == 1), int(i == 2)
        bend = values[z + a, y + b, x + c] + values[z - a, y - b, x - c] - 2 * values[z, y, x]
        result[i, i] = bend / voxel[i] ** 2
        for j in range(i):
            d, e = int(j == 0), int(j == 1)
            upper = values[z + a + d, y + b + e, x + c] - values[z + a - d, y + b - e, x + c]
            lower = values[z - a + d, y - b + e, x - c] - values[z - a - d, y - b - e, x - c]
            result[i, j] = result[j, i] = (upper - lower) / (4 * voxel[i] * voxel[j])


@kernel
def _most_negative_direction(matrix: Array, work: Array, result: Array) -> None:
    """The eigenvector of the lowest eigenvalue, by squaring I − H / |H| until each column lies along it.

    `numpy.linalg.eigh` takes ten times as long for each voxel, which would make all of the thinning five times slower.
    """
    norm = 1e-60
    for i in range(9):
        norm += matrix[i // 3, i % 3] ** 2
    for i in range(3):
        for j in range(3):
            matrix[i, j] = (i == j) - matrix[i, j] / np.sqrt(norm)
    for _ in range(_SQUARINGS):
        for i in range(3):
            for j in range(3):
                work[i, j] = matrix[i, 0] * matrix[0, j] + matrix[i, 1] * matrix[1, j] + matrix[i, 2] * matrix[2, j]
        matrix, work = work, matrix
    best = 0
    for i in range(1, 3):
        if matrix[i, i] > matrix[best, best]:
            best = i
    length = np.sqrt(matrix[0, best] ** 2 + matrix[1, best] ** 2 + matrix[2, best] ** 2)
    for i in range(3):
        result[i] = matrix[i, best] / length


@kernel
def _sample(values: FloatImage, z: float, y: float, x: float) -> float:
    """Interpolate linearly. Well outside the volume it is infinite, since a slope that rises to a face is no crest."""
    depth, rows, columns = values.shape
    if not (-0.9 < z < depth - 0.1 and -0.9 < y < rows - 0.1 and -0.9 < x < columns - 0.1):
        return np.inf
    total = 0.0
    for corner in range(8):
        k, j, i = np.floor(z) + corner // 4, np.floor(y) + corner // 2 % 2, np.floor(x) + corner % 2
        value = values[min(max(int(k), 0), depth - 1), min(max(int(j), 0), rows - 1), min(max(int(i), 0), columns - 1)]
        total += (1 - abs(z - k)) * (1 - abs(y - j)) * (1 - abs(x - i)) * value
    return total
