"""Where the cells lie: packed, in files like bricks, or apart."""

from math import cos, pi, sin

import numpy as np
from scipy import ndimage as ndi
from skimage.measure import label

from ..core.arrays import Array, FloatImage
from .random_fields import RandomFields

_MAX_RADIUS = 100.0
"""Of a cell, in pixels."""
_GROUPS = 20
"""Cells are rounded in this many groups, so that one blur serves many. Neighbours in one group fuse."""


def lay_out_cells(random: RandomFields, smallest: float, mixed: bool) -> Array:
    """Return cell labels, 0 for empty space. `smallest` is the least radius; `mixed` asks for very unlike sizes."""
    radius = smallest * (random.log_uniform(1.1, 2.6) if mixed else random.log_uniform(1.1, 5))
    grid = _warped_grid(random, radius, mixed)
    if not mixed and random.happens(0.12):
        return _without_slivers(_bricks(random, grid, radius), smallest)
    spread = random.log_uniform(3, 10) if mixed else random.log_uniform(1.2, 3)
    apart = random.happens(0.04 if mixed else 0.16)
    labels, outside = _packed(random, grid, radius, min(radius * spread, max(_MAX_RADIUS, radius)), apart, mixed)
    if mixed and not apart:
        labels = _rounded(labels, radius * random.uniform(0.3, 0.55))
    if apart:
        labels[outside > 0] = 0
    elif random.happens(0.2):
        # The tissue ends, or has holes: whole cells go.
        cover = ndi.mean(random.field(random.uniform(40, 120)), labels, np.arange(1, labels.max() + 1))
        labels *= np.r_[False, cover > np.nanquantile(cover, random.uniform(0.1, 0.5))][labels]
    return _without_slivers(labels, smallest)


def _warped_grid(random: RandomFields, radius: float, mixed: bool) -> FloatImage:
    """Each pixel's coordinates, bent at the scale of the tissue, of a cell, and of a wrinkle in its wall."""
    grid = np.indices(random.shape, np.float32)
    bend = random.uniform(0.6, 1.2) if mixed else random.log_uniform(0.1, 1.3)
    for sigma, slope in (
        (random.uniform(30, 60), 0.25),
        (max(radius, 8), 0.24 * bend),
        (random.uniform(3, 6), 0.14 * bend),
    ):
        for axis in grid:
            axis += slope * sigma * random.field(sigma)
    return grid


def _packed(
    random: RandomFields, grid: FloatImage, smallest: float, largest: float, apart: bool, mixed: bool
) -> tuple[Array, FloatImage]:
    """Drop ellipses, large ones first, wherever there is room, and give each pixel to the nearest one.

    Also returns how far each pixel lies outside its ellipse.
    """
    labels, outside = np.zeros(random.shape, np.int32), np.full(random.shape, np.inf, np.float32)
    alignment = random.uniform(0, pi) + random.uniform(0.2, 1.2) * random.field(70)
    disorder = random.log_uniform(0.15, 1.5)
    stretch = random.uniform(0.2, 0.75) if mixed else random.log_uniform(0.05, 0.55)
    count = 0

    def drop(row: int, column: int, radius: float) -> None:
        nonlocal count
        count += 1
        elongation = 1 + stretch * random.rng.exponential() * min(1, 2 * smallest / radius) ** 0.5
        elongation = min(elongation, 2.6)
        angle = alignment[row, column] + disorder * random.rng.normal()
        reach = int(1.4 * elongation * (radius + 1.5 * smallest)) + 2
        box = np.s_[max(row - reach, 0) : row + reach, max(column - reach, 0) : column + reach]
        down, right = grid[0][box] - grid[0, row, column], grid[1][box] - grid[1, row, column]
        along = down * (cos(angle) / elongation) + right * (sin(angle) / elongation)
        across = down * (sin(angle) * elongation**0.6) - right * (cos(angle) * elongation**0.6)
        distance = np.sqrt(along * along + across * across) - radius
        labels[box][distance < outside[box]] = count
        np.minimum(outside[box], distance, out=outside[box])

    crowding = random.log_uniform(0.03, 0.2) if apart else random.uniform(0.2, 0.8)
    for radius in np.geomspace(largest, smallest, 7).tolist():
        density = crowding if apart or radius > 1.01 * smallest else 4
        for row, column in random.rng.integers(0, random.shape, (random.count(density / (pi * radius**2)), 2)).tolist():
            if outside[row, column] > 0.6 * radius:
                drop(row, column, radius)
    while not count or (not apart and outside.max() > 1.5 * smallest):
        drop(*divmod(int(outside.argmax()), random.shape[1]), smallest)
    return labels, outside


def _rounded(labels: Array, sigma: float) -> Array:
    """Round the cells as surface tension would, and fuse a few neighbours into lobed ones."""
    groups = labels % _GROUPS
    rows, columns = (np.exp(-0.5 * np.minimum(_distances(size) / sigma, 6) ** 2) for size in labels.shape)
    best, winner = np.zeros(labels.shape, np.float32), groups.copy()
    for group in range(_GROUPS):
        share = rows @ (groups == group).astype(np.float32) @ columns
        winner[share > best] = group
        np.maximum(best, share, out=best)
    return label(winner + 1)


def _distances(size: int) -> FloatImage:
    """Between every two pixels of an axis."""
    steps = np.arange(size, dtype=np.float32)
    return np.abs(steps[:, None] - steps)


def _bricks(random: RandomFields, grid: FloatImage, radius: float) -> Array:
    """Files of oblong cells, as in a root."""
    angle = random.uniform(0, pi)
    across, along = grid[0] * cos(angle) + grid[1] * sin(angle), grid[0] * sin(angle) - grid[1] * cos(angle)
    across, along = across - across.min(), along - along.min()
    widths = 2 * radius * random.rng.uniform(0.8, 1.6, int(across.max() / radius) + 2)
    files = np.searchsorted(widths.cumsum(), across)
    lengths = 2 * radius * random.log_uniform(1, 3) * random.rng.uniform(0.8, 1.6, len(widths))
    brick = (along / lengths[files] + random.rng.random(len(widths))[files]).astype(int)
    return 1 + files + len(widths) * brick


def _without_slivers(labels: Array, smallest: float) -> Array:
    """Number the connected cells from 1, and give slivers, empty ones too, to their neighbours."""
    parts = label(labels + 1, connectivity=1)
    slivers = (np.bincount(parts.ravel()) < 1.2 * smallest**2)[parts]
    if slivers.any() and not slivers.all():
        labels = labels[*ndi.distance_transform_edt(slivers, return_distances=False, return_indices=True)]
    return label(labels).astype(np.int32)
