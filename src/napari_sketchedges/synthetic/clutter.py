"""What lies inside cells and is no boundary. Each function returns stain, on the scale where a wall has 1."""

from math import cos, pi, sin

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import Array, FloatImage
from .random_fields import RandomFields
from .walls import Tissue

_FILAMENT_STEPS = 48
"""The most steps in a filament, each of half a pixel."""


def cytoplasm(random: RandomFields, tissue: Tissue, electron: bool) -> FloatImage:
    """A level for each cell, and granular texture at three scales."""
    base = random.uniform(0.05, 0.2) if electron else random.log_uniform(0.02, 0.4)
    levels = base * np.exp(random.rng.normal(0, random.uniform(0.1, 0.6), tissue.count))
    if random.happens(0.7 if electron else 0.2):  # A few cells are nearly as dense as their walls.
        dense = random.rng.random(tissue.count) < random.uniform(0.03, 0.25)
        levels += dense * random.rng.uniform(0.15, 0.5, tissue.count)
    levels[0] *= random.uniform(0, 0.7)
    level = ndi.gaussian_filter(tissue.by_cell(np.minimum(levels, 0.75)), 0.3 * tissue.width)
    roughness = np.exp(random.rng.normal(0, 0.3, tissue.count))
    roughness[0] *= random.uniform(0, 0.7)
    amount = random.uniform(0.05, 0.16) if electron else base * random.log_uniform(0.08, 0.4)
    texture = sum(
        random.uniform(0.3, 1) * weight * random.field(random.log_uniform(*sizes))
        for weight, sizes in ((1, (0.8, 1.6)), (1, (2, 3.5)), (0.6, (4, 12)))
    )
    # Stain gathers in clumps, so the texture is skewed towards it.
    texture = texture + random.uniform(0, 0.5) * np.maximum(texture, 0) ** 2
    return level + amount * tissue.by_cell(roughness) * texture


def spots(random: RandomFields, tissue: Tissue) -> FloatImage:
    """Granules, ribosomes and puncta of one size."""
    sigma = random.log_uniform(0.8, 3)
    points = random.points(
        _some_cells(random, tissue, random.uniform(0.3, 1)), random.log_uniform(0.001, 0.025) / sigma**2
    )
    impulses = np.zeros(random.shape, np.float32)
    impulses[*points.T] = random.uniform(0.3, 1) * np.exp(random.rng.normal(0, 0.4, len(points)))
    return ndi.gaussian_filter(impulses, sigma, truncate=3) * (2 * pi * sigma**2)


def vesicles(random: RandomFields, tissue: Tissue) -> FloatImage:
    """Clusters of small rings."""
    radius = float(np.clip(tissue.width * random.uniform(0.7, 1.4), 2, 7))
    reach = int(1.3 * radius) + 4
    distance = np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1])
    thickness, core = max(0.7, radius * random.uniform(0.2, 0.35)), random.uniform(0.1, 0.6)
    rings = [
        np.maximum(np.exp(-0.5 * ((distance - size) / thickness) ** 2), core * (distance < size))
        for size in radius * np.linspace(0.75, 1.25, 4)
    ]
    allowed = _some_cells(random, tissue, random.uniform(0.3, 0.9)) * (tissue.depth > radius + 0.4 * tissue.width)
    allowed = allowed * np.maximum(random.patches(random.uniform(12, 35), random.uniform(-0.8, 0.8)), 0.04)
    stain, taken = np.zeros((2, *np.add(random.shape, 2 * reach)), np.float32)
    strength = random.uniform(0.3, 0.75)
    for row, column in random.points(allowed, random.log_uniform(0.08, 0.6) / radius**2).tolist():
        if not taken[row + reach, column + reach]:
            box = np.s_[row : row + 2 * reach + 1, column : column + 2 * reach + 1]
            ring = rings[int(random.uniform(0, len(rings)))]
            np.maximum(stain[box], strength * random.uniform(0.5, 1.2) * ring, out=stain[box])
            taken[box] += distance < 1.8 * radius
    return stain[reach:-reach, reach:-reach]


def mitochondria(random: RandomFields, tissue: Tissue) -> FloatImage:
    """Dense, striped blobs with a rim of their own."""
    stain, wobble = np.zeros(random.shape, np.float32), random.field(5)
    min_depth = 2 * tissue.width + 3
    for row, column in random.points(tissue.depth > min_depth, random.log_uniform(5e-5, 4e-4)).tolist():
        radius = min(tissue.depth[row, column] - 0.7 * tissue.width, random.uniform(min_depth, 30))
        box, along, across = _rotated_box(random, row, column, 2 * radius + 4)
        outside = np.hypot(along / random.uniform(1, 1.8), across) - radius + 0.8 * wobble[box]
        # It is squeezed by the wall, and never crosses it.
        outside = np.maximum(outside, tissue.width - tissue.depth[box])
        own = tissue.labels[box] == tissue.labels[row, column]
        if (stain[box] * (outside < 0) * own).any():
            continue
        stripes = np.sin(along * 2 * pi / (tissue.width * random.uniform(1.2, 2.2) + 1.5) + 2 * wobble[box])
        body = (random.uniform(0.3, 0.8) + random.uniform(0.03, 0.17) * stripes) * np.clip(0.5 - outside / 2, 0, 1)
        rim = random.uniform(0.5, 1) * np.exp2(-np.minimum((outside / (0.4 * tissue.width + 0.4)) ** 2, 30))
        stain[box] += own * np.maximum(body, rim) * (outside < tissue.width + 2)
    return stain


def nuclei(random: RandomFields, tissue: Tissue) -> FloatImage:
    """A mottled ellipse in the middle of cells that have room for one: up to 1 inside."""
    stain = np.zeros(random.shape, np.float32)
    share, size, softness = random.uniform(0.3, 1), random.uniform(0.45, 0.8), random.log_uniform(1.5, 5)
    for number, cell in enumerate(ndi.find_objects(tissue.labels), start=1):
        depth = tissue.depth[cell] * (tissue.labels[cell] == number)
        if depth.max() > 2 * tissue.width + 3 and random.happens(share):
            row, column = np.unravel_index(depth.argmax(), depth.shape)
            radius = size * (depth.max() - tissue.width / 2)
            box, along, across = _rotated_box(
                random, row + cell[0].start, column + cell[1].start, 1.3 * radius + softness
            )
            inside = radius - np.hypot(along / random.uniform(1, 1.25), across * random.uniform(1, 1.25))
            stain[box] += random.uniform(0.6, 1) * np.clip(0.5 + inside / softness, 0, 1)
    return stain * (1 + random.uniform(0.03, 0.25) * random.field(random.log_uniform(1.2, 4)))


def filaments(random: RandomFields, tissue: Tissue) -> FloatImage:
    """Short, curved threads: cytoskeleton and reticulum."""
    starts = random.points(tissue.depth > tissue.width + 3, random.log_uniform(3e-4, 6e-3))
    steps = np.arange(_FILAMENT_STEPS)
    # The threads of one cell tend to run the same way.
    cell_headings = random.rng.uniform(0, 2 * pi, tissue.count)[tissue.labels[*starts.T]]
    cell_headings += random.rng.normal(0, random.log_uniform(0.2, 3), len(starts))
    headings = cell_headings[:, None] + random.rng.normal(
        0, random.uniform(0.03, 0.15), (len(starts), len(steps))
    ).cumsum(axis=1)
    paths = starts.T[..., None] + 0.5 * np.stack([np.cos(headings), np.sin(headings)]).cumsum(axis=2)
    rows, columns = np.rint(paths).astype(int)
    drawn = (rows >= 0) & (rows < random.shape[0]) & (columns >= 0) & (columns < random.shape[1])
    drawn &= steps < random.rng.integers(10, len(steps), (len(starts), 1))
    strengths = np.broadcast_to(random.rng.uniform(0.4, 1, (len(starts), 1)), drawn.shape)
    stain = np.zeros(random.shape, np.float32)
    np.add.at(stain, (rows[drawn], columns[drawn]), 0.5 * strengths[drawn])
    sigma = max(0.7, tissue.width * random.uniform(0.2, 0.4))
    return ndi.gaussian_filter(stain, sigma, truncate=3) * (2.5 * sigma * random.uniform(0.25, 0.8))


def _some_cells(random: RandomFields, tissue: Tissue, share: float) -> FloatImage:
    """1 in a random share of the cells, and 0 in the rest. Empty space gets little at most."""
    chosen = (random.rng.random(tissue.count) < share).astype(float)
    chosen[0] *= 0.15
    return tissue.by_cell(chosen)


def _rotated_box(random: RandomFields, row: int, column: int, reach: float) -> tuple[tuple[slice, slice], Array, Array]:
    """A box round a point, and its pixels' coordinates along and across a random direction."""
    rows, columns = (
        slice(max(int(centre - reach), 0), min(int(centre + reach) + 1, size))
        for centre, size in zip((row, column), random.shape, strict=True)
    )
    down, right = np.ogrid[rows, columns]
    down, right, angle = down - row, right - column, random.uniform(0, pi)
    return (rows, columns), down * cos(angle) + right * sin(angle), down * sin(angle) - right * cos(angle)
