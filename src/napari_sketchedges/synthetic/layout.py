"""Where the cells lie: packed, in files like bricks, or apart."""

from math import cos, pi, sin

import numpy as np
from scipy import ndimage as ndi
from skimage.measure import label

from ..core.arrays import Array, FloatImage
from .chance import Chance

LARGEST_RADIUS = 100.0
COLOURS = 20


def lay_out_cells(chance: Chance, smallest: float, mixed: bool) -> Array:
    """Return cell labels, 0 for empty space. `smallest` is the least radius; `mixed` asks for very unlike sizes."""
    radius = smallest * (chance.scale(1.1, 2.6) if mixed else chance.scale(1.1, 5))
    grid = _warped_grid(chance, radius, mixed)
    if not mixed and chance.happens(0.12):
        return _tidied(_bricks(chance, grid, radius), smallest)
    spread = chance.scale(3, 10) if mixed else chance.scale(1.2, 3)
    apart = chance.happens(0.04 if mixed else 0.16)
    labels, outside = _packed(chance, grid, radius, min(radius * spread, max(LARGEST_RADIUS, radius)), apart, mixed)
    if mixed and not apart:
        labels = _relaxed(labels, radius * chance.between(0.3, 0.55))
    if apart:
        labels[outside > 0] = 0
    elif chance.happens(0.2):
        # The tissue ends, or has holes: whole cells go.
        cover = ndi.mean(chance.field(chance.between(40, 120)), labels, np.arange(1, labels.max() + 1))
        labels *= np.r_[False, cover > np.nanquantile(cover, chance.between(0.1, 0.5))][labels]
    return _tidied(labels, smallest)


def _warped_grid(chance: Chance, radius: float, mixed: bool) -> FloatImage:
    """Each pixel's coordinates, bent at the scale of the tissue, of a cell, and of a wrinkle in its wall."""
    grid = np.indices(chance.shape, np.float32)
    bend = chance.between(0.6, 1.2) if mixed else chance.scale(0.1, 1.3)
    for sigma, slope in (
        (chance.between(30, 60), 0.25),
        (max(radius, 8), 0.24 * bend),
        (chance.between(3, 6), 0.14 * bend),
    ):
        for axis in grid:
            axis += slope * sigma * chance.field(sigma)
    return grid


def _packed(
    chance: Chance, grid: FloatImage, smallest: float, largest: float, apart: bool, mixed: bool
) -> tuple[Array, FloatImage]:
    """Drop ellipses, large ones first, wherever there is room, and give each pixel to the nearest one.

    Also returns how far each pixel lies outside its ellipse.
    """
    labels, outside = np.zeros(chance.shape, np.int32), np.full(chance.shape, np.inf, np.float32)
    grain = chance.between(0, pi) + chance.between(0.2, 1.2) * chance.field(70)
    disorder = chance.scale(0.15, 1.5)
    stretch = chance.between(0.2, 0.75) if mixed else chance.scale(0.05, 0.55)
    count = 0

    def drop(row: int, column: int, radius: float) -> None:
        nonlocal count
        count += 1
        long = 1 + stretch * chance.rng.exponential() * min(1, 2 * smallest / radius) ** 0.5
        long = min(long, 2.6)
        angle = grain[row, column] + disorder * chance.rng.normal()
        reach = int(1.4 * long * (radius + 1.5 * smallest)) + 2
        box = np.s_[max(row - reach, 0) : row + reach, max(column - reach, 0) : column + reach]
        down, right = grid[0][box] - grid[0, row, column], grid[1][box] - grid[1, row, column]
        along = down * (cos(angle) / long) + right * (sin(angle) / long)
        across = down * (sin(angle) * long**0.6) - right * (cos(angle) * long**0.6)
        distance = np.sqrt(along * along + across * across) - radius
        labels[box][distance < outside[box]] = count
        np.minimum(outside[box], distance, out=outside[box])

    crowding = chance.scale(0.03, 0.2) if apart else chance.between(0.2, 0.8)
    for radius in np.geomspace(largest, smallest, 7).tolist():
        tries = crowding if apart or radius > 1.01 * smallest else 4
        for row, column in chance.rng.integers(0, chance.shape, (chance.count(tries / (pi * radius**2)), 2)).tolist():
            if outside[row, column] > 0.6 * radius:
                drop(row, column, radius)
    while not count or (not apart and outside.max() > 1.5 * smallest):
        drop(*divmod(int(outside.argmax()), chance.shape[1]), smallest)
    return labels, outside


def _relaxed(labels: Array, sigma: float) -> Array:
    """Round the cells as surface tension would, and fuse a few neighbours into lobed ones."""
    # Cells share a few colours, so that one blur serves many. Neighbours of one colour fuse.
    colours = labels % COLOURS
    rows, columns = (np.exp(-0.5 * np.minimum(_gaps(size) / sigma, 6) ** 2) for size in labels.shape)
    best, winner = np.zeros(labels.shape, np.float32), colours.copy()
    for colour in range(COLOURS):
        share = rows @ (colours == colour).astype(np.float32) @ columns
        winner[share > best] = colour
        np.maximum(best, share, out=best)
    return label(winner + 1)


def _gaps(size: int) -> FloatImage:
    steps = np.arange(size, dtype=np.float32)
    return np.abs(steps[:, None] - steps)


def _bricks(chance: Chance, grid: FloatImage, radius: float) -> Array:
    """Files of oblong cells, as in a root."""
    angle = chance.between(0, pi)
    across, along = grid[0] * cos(angle) + grid[1] * sin(angle), grid[0] * sin(angle) - grid[1] * cos(angle)
    across, along = across - across.min(), along - along.min()
    widths = 2 * radius * chance.rng.uniform(0.8, 1.6, int(across.max() / radius) + 2)
    file = np.searchsorted(widths.cumsum(), across)
    lengths = 2 * radius * chance.scale(1, 3) * chance.rng.uniform(0.8, 1.6, len(widths))
    brick = (along / lengths[file] + chance.rng.random(len(widths))[file]).astype(int)
    return 1 + file + len(widths) * brick


def _tidied(labels: Array, smallest: float) -> Array:
    """Number the connected cells from 1, and give slivers, empty ones too, to their neighbours."""
    parts = label(labels + 1, connectivity=1)
    slivers = (np.bincount(parts.ravel()) < 1.2 * smallest**2)[parts]
    if slivers.any() and not slivers.all():
        labels = labels[*ndi.distance_transform_edt(slivers, return_distances=False, return_indices=True)]
    return label(labels).astype(np.int32)
