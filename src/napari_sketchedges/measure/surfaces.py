"""Areas in a volume by Crofton's formula: from how often lines of voxels in 13 directions cross a surface."""

from itertools import product

import numpy as np
from scipy import sparse
from scipy.spatial import SphericalVoronoi

from ..core.arrays import Array

LONGEST_STEP = 8
"""Voxels. A longer step would pass over small regions."""
_DIRECTIONS = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])


def shared_areas(index: Array, count: int, basis: Array) -> sparse.csr_array:
    """The area between each two numbers, as a symmetric matrix. Beyond the border lies 0."""
    # Flat voxels would crowd the directions round their long axis, so steps along the short ones are made longer.
    sides = np.linalg.norm(basis, axis=0)
    stretch = np.minimum(np.rint(sides.max() / sides), LONGEST_STEP).astype(int)
    directions = _DIRECTIONS * stretch
    directions //= np.gcd.reduce(directions, axis=1, keepdims=True)
    steps = directions @ basis.T
    lengths = np.linalg.norm(steps, axis=1)
    units = steps / lengths[:, None]
    # Each direction stands for the part of the sphere that is nearest to it.
    shares = SphericalVoronoi(np.concatenate([units, -units])).calculate_areas()[: len(units)] / (2 * np.pi)
    weights = 2 * shares * basis.diagonal().prod() / lengths

    padded = np.pad(index, np.c_[stretch, stretch])
    flat, areas = padded.ravel(), sparse.csr_array((count, count))
    for offset, weight in zip(directions @ padded.strides // padded.itemsize, weights, strict=True):
        crossings = np.flatnonzero(flat[:-offset] != flat[offset:])
        pairs = flat[crossings], flat[crossings + offset]
        areas += sparse.csr_array((np.full(len(crossings), weight), pairs), shape=areas.shape)
    return areas + areas.T
