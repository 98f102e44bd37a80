"""What lies inside cells and is no boundary. Each function returns stain, on the scale where a wall has 1."""

from math import cos, pi, sin

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import Array, FloatImage
from .chance import Chance
from .walls import Tissue


def cytoplasm(chance: Chance, tissue: Tissue, electron: bool) -> FloatImage:
    """A level for each cell, and granular texture at three scales."""
    base = chance.between(0.05, 0.2) if electron else chance.scale(0.02, 0.4)
    levels = base * np.exp(chance.rng.normal(0, chance.between(0.1, 0.6), tissue.count))
    if chance.happens(0.7 if electron else 0.2):  # A few cells are nearly as dense as their walls.
        dense = chance.rng.random(tissue.count) < chance.between(0.03, 0.25)
        levels += dense * chance.rng.uniform(0.15, 0.5, tissue.count)
    levels[0] *= chance.between(0, 0.7)
    level = ndi.gaussian_filter(tissue.by_cell(np.minimum(levels, 0.75)), 0.3 * tissue.width)
    roughness = np.exp(chance.rng.normal(0, 0.3, tissue.count))
    roughness[0] *= chance.between(0, 0.7)
    amount = chance.between(0.05, 0.16) if electron else base * chance.scale(0.08, 0.4)
    grain = sum(
        chance.between(0.3, 1) * weight * chance.field(chance.scale(*sizes))
        for weight, sizes in ((1, (0.8, 1.6)), (1, (2, 3.5)), (0.6, (4, 12)))
    )
    # Stain gathers in clumps, so the texture is skewed towards it.
    grain = grain + chance.between(0, 0.5) * np.maximum(grain, 0) ** 2
    return level + amount * tissue.by_cell(roughness) * grain


def spots(chance: Chance, tissue: Tissue) -> FloatImage:
    """Granules, ribosomes and puncta of one size."""
    sigma = chance.scale(0.8, 3)
    points = chance.places(_some_cells(chance, tissue, chance.between(0.3, 1)), chance.scale(0.001, 0.025) / sigma**2)
    impulses = np.zeros(chance.shape, np.float32)
    impulses[*points.T] = chance.between(0.3, 1) * np.exp(chance.rng.normal(0, 0.4, len(points)))
    return ndi.gaussian_filter(impulses, sigma, truncate=3) * (2 * pi * sigma**2)


def vesicles(chance: Chance, tissue: Tissue) -> FloatImage:
    """Clusters of small rings."""
    radius = float(np.clip(tissue.width * chance.between(0.7, 1.4), 2, 7))
    reach = int(1.3 * radius) + 4
    distance = np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1])
    thickness, core = max(0.7, radius * chance.between(0.2, 0.35)), chance.between(0.1, 0.6)
    rings = [
        np.maximum(np.exp(-0.5 * ((distance - size) / thickness) ** 2), core * (distance < size))
        for size in radius * np.linspace(0.75, 1.25, 4)
    ]
    allowed = _some_cells(chance, tissue, chance.between(0.3, 0.9)) * (tissue.depth > radius + 0.4 * tissue.width)
    allowed = allowed * np.maximum(chance.patches(chance.between(12, 35), chance.between(-0.8, 0.8)), 0.04)
    stain, taken = np.zeros((2, *np.add(chance.shape, 2 * reach)), np.float32)
    strength = chance.between(0.3, 0.75)
    for row, column in chance.places(allowed, chance.scale(0.08, 0.6) / radius**2).tolist():
        if not taken[row + reach, column + reach]:
            box = np.s_[row : row + 2 * reach + 1, column : column + 2 * reach + 1]
            ring = rings[int(chance.between(0, len(rings)))]
            np.maximum(stain[box], strength * chance.between(0.5, 1.2) * ring, out=stain[box])
            taken[box] += distance < 1.8 * radius
    return stain[reach:-reach, reach:-reach]


def mitochondria(chance: Chance, tissue: Tissue) -> FloatImage:
    """Dense, striped blobs with a rim of their own."""
    stain, wobble = np.zeros(chance.shape, np.float32), chance.field(5)
    least = 2 * tissue.width + 3
    for row, column in chance.places(tissue.depth > least, chance.scale(5e-5, 4e-4)).tolist():
        radius = min(tissue.depth[row, column] - 0.7 * tissue.width, chance.between(least, 30))
        box, along, across = _frame(chance, row, column, 2 * radius + 4)
        outside = np.hypot(along / chance.between(1, 1.8), across) - radius + 0.8 * wobble[box]
        # It is squeezed by the wall, and never crosses it.
        outside = np.maximum(outside, tissue.width - tissue.depth[box])
        own = tissue.labels[box] == tissue.labels[row, column]
        if (stain[box] * (outside < 0) * own).any():
            continue
        stripes = np.sin(along * 2 * pi / (tissue.width * chance.between(1.2, 2.2) + 1.5) + 2 * wobble[box])
        body = (chance.between(0.3, 0.8) + chance.between(0.03, 0.17) * stripes) * np.clip(0.5 - outside / 2, 0, 1)
        rim = chance.between(0.5, 1) * np.exp2(-np.minimum((outside / (0.4 * tissue.width + 0.4)) ** 2, 30))
        stain[box] += own * np.maximum(body, rim) * (outside < tissue.width + 2)
    return stain


def nuclei(chance: Chance, tissue: Tissue) -> FloatImage:
    """A mottled ellipse in the middle of cells that have room for one: up to 1 inside."""
    stain = np.zeros(chance.shape, np.float32)
    share, size, softness = chance.between(0.3, 1), chance.between(0.45, 0.8), chance.scale(1.5, 5)
    for number, cell in enumerate(ndi.find_objects(tissue.labels), start=1):
        depth = tissue.depth[cell] * (tissue.labels[cell] == number)
        if depth.max() > 2 * tissue.width + 3 and chance.happens(share):
            row, column = np.unravel_index(depth.argmax(), depth.shape)
            radius = size * (depth.max() - tissue.width / 2)
            box, along, across = _frame(chance, row + cell[0].start, column + cell[1].start, 1.3 * radius + softness)
            inside = radius - np.hypot(along / chance.between(1, 1.25), across * chance.between(1, 1.25))
            stain[box] += chance.between(0.6, 1) * np.clip(0.5 + inside / softness, 0, 1)
    return stain * (1 + chance.between(0.03, 0.25) * chance.field(chance.scale(1.2, 4)))


def filaments(chance: Chance, tissue: Tissue) -> FloatImage:
    """Short, curved threads: cytoskeleton and reticulum."""
    starts = chance.places(tissue.depth > tissue.width + 3, chance.scale(3e-4, 6e-3))
    steps = np.arange(48)
    # The threads of one cell tend to run the same way.
    courses = chance.rng.uniform(0, 2 * pi, tissue.count)[tissue.labels[*starts.T]]
    courses += chance.rng.normal(0, chance.scale(0.2, 3), len(starts))
    headings = courses[:, None] + chance.rng.normal(0, chance.between(0.03, 0.15), (len(starts), 48)).cumsum(axis=1)
    paths = starts.T[..., None] + 0.5 * np.stack([np.cos(headings), np.sin(headings)]).cumsum(axis=2)
    rows, columns = np.rint(paths).astype(int)
    drawn = (rows >= 0) & (rows < chance.shape[0]) & (columns >= 0) & (columns < chance.shape[1])
    drawn &= steps < chance.rng.integers(10, 48, (len(starts), 1))
    strengths = np.broadcast_to(chance.rng.uniform(0.4, 1, (len(starts), 1)), drawn.shape)
    stain = np.zeros(chance.shape, np.float32)
    np.add.at(stain, (rows[drawn], columns[drawn]), 0.5 * strengths[drawn])
    sigma = max(0.7, tissue.width * chance.between(0.2, 0.4))
    return ndi.gaussian_filter(stain, sigma, truncate=3) * (2.5 * sigma * chance.between(0.25, 0.8))


def _some_cells(chance: Chance, tissue: Tissue, share: float) -> FloatImage:
    chosen = (chance.rng.random(tissue.count) < share).astype(float)
    chosen[0] *= 0.15
    return tissue.by_cell(chosen)


def _frame(chance: Chance, row: int, column: int, reach: float) -> tuple[tuple[slice, slice], Array, Array]:
    """A box round a point, and its pixels' coordinates along and across a random direction."""
    rows, columns = (
        slice(max(int(centre - reach), 0), min(int(centre + reach) + 1, size))
        for centre, size in zip((row, column), chance.shape, strict=True)
    )
    down, right = np.ogrid[rows, columns]
    down, right, angle = down - row, right - column, chance.between(0, pi)
    return (rows, columns), down * cos(angle) + right * sin(angle), down * sin(angle) - right * cos(angle)
