"""The walls between cells, and how they take up stain."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import Array, FloatImage, Mask
from ..core.thinning.skeleton import skeleton
from .random_fields import RandomFields


@dataclass(frozen=True)
class Tissue:
    """Cells, and their walls as geometry."""

    labels: Array
    walls: Mask
    depth: FloatImage
    """The distance to the nearest wall, finer than a pixel."""
    width: float
    """The typical width of a wall."""

    @classmethod
    def of(cls, labels: Array, width: float) -> "Tissue":
        padded = np.pad(labels, ((0, 1), (0, 1)), mode="edge")
        walls = skeleton((labels != padded[1:, :-1]) | (labels != padded[:-1, 1:]))
        if not walls.any():
            return cls(labels, walls, np.full(labels.shape, 1e3, np.float32), width)
        # Each wall pixel moves to the mean of those round it, or thin walls would show the grid's staircase.
        grid = np.indices(labels.shape, np.float32)
        share = np.maximum(ndi.uniform_filter(walls.astype(np.float32), 3), 1e-3)
        nearest = tuple(ndi.distance_transform_edt(~walls, return_distances=False, return_indices=True))
        down, right = (axis - (ndi.uniform_filter(axis * walls, 3) / share)[nearest] for axis in grid)
        return cls(labels, walls, np.sqrt(down * down + right * right), width)

    def by_cell(self, values: Array) -> FloatImage:
        """Paint each cell with its entry of `values`."""
        return values.astype(np.float32)[self.labels]

    @property
    def count(self) -> int:
        """The number of labels, with 0."""
        return int(self.labels.max()) + 1


def stain_walls(random: RandomFields, tissue: Tissue, electron: bool) -> FloatImage:
    """The stain on the walls: about 1 on a typical one."""
    width = tissue.width * np.exp(random.uniform(0.05, 0.3) * random.field(random.log_uniform(5, 25)))
    strength = np.exp(random.uniform(0.05, 0.25 if electron else 0.45) * random.field(random.log_uniform(4, 30)))
    depth = tissue.depth
    if random.happens(0.7 if electron else 0.3):  # Thick, dense stretches, such as synapses.
        dense = random.patches(random.uniform(7, 14), random.uniform(1.6, 2.3))
        width *= 1 + random.uniform(0.4, 1.4) * dense
        strength *= 1 + random.uniform(0.2, 0.9) * dense
    if random.happens(0.9 if electron else 0.4):  # A wall that is cut obliquely is wide and faint.
        smear = 1 + random.uniform(0.8, 2.5) * random.patches(random.uniform(8, 22), random.uniform(0.6, 1.7))
        smear = np.minimum(smear, max(12 / tissue.width, 1.3))
        width *= smear
        strength /= smear**0.6
    if tissue.width > 2.5 and random.happens(0.4 if electron else 0.12):  # Two membranes and a narrow cleft.
        cleft = random.patches(random.uniform(8, 30), random.uniform(-0.5, 1.2))
        depth = np.abs(depth - cleft * min(0.45 * tissue.width, 2.5))
        width *= 1 - 0.45 * cleft
    if random.happens(0.6):  # Faded stretches and gaps.
        strength *= 1 - random.uniform(0.5, 1) * random.patches(random.log_uniform(3, 12), random.uniform(1, 2))
    if random.happens(0.7):  # Beads.
        beading = random.uniform(0.05, 0.25) if electron else random.log_uniform(0.1, 0.6)
        strength *= np.exp(beading * random.field(random.uniform(0.4, 0.9) * max(tissue.width, 2)))
    if not electron and random.happens(0.3):  # Cells express the marker unevenly.
        levels = np.exp(random.rng.normal(0, random.uniform(0.2, 0.6), tissue.count))
        strength *= ndi.gaussian_filter(tissue.by_cell(levels), tissue.width)

    # Half the stain is left at half the width. A higher power gives a flatter top.
    profile = np.exp2(-(np.minimum(2 * depth / np.maximum(width, 1.1), 6) ** random.uniform(1.5, 3)))
    if random.happens(0.85 if electron else 0.6):
        corners = _corners(tissue, tissue.width * random.uniform(0.5, 0.9) + 0.6)
        profile = np.maximum(profile, corners) if electron else profile + random.uniform(0.2, 1.3) * corners
    if not electron and random.happens(0.5):  # A cortex, or light from the wall above and below the focus.
        profile += random.uniform(0.05, 0.35) * np.exp(-depth / (tissue.width * random.uniform(0.8, 3)))
    return profile * strength


def _corners(tissue: Tissue, sigma: float) -> FloatImage:
    """About 1 where walls meet, which rounds the cells' corners."""
    # A lone straight wall blurs to at most 1.
    crowding = ndi.gaussian_filter(tissue.walls.astype(np.float32), sigma) * float(sigma * np.sqrt(2 * np.pi))
    return np.clip((crowding - 0.92) * 3.5, 0, 1)
