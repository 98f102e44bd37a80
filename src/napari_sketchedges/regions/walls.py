"""The walls between regions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..core.arrays import Array, FloatImage
from .basins import OUTSIDE


class Walls(NamedTuple):
    """One entry for each two basins that touch."""

    basins: Array
    """(n, 2), the lower number first."""
    extent: Array
    """Length, or area in a volume."""
    strength: Array
    """The mean boundary probability."""

    def between(self, regions: Array) -> tuple["Walls", Array]:
        """Given each basin's region, return the walls between regions, and one of these walls that lies in each."""
        sides, first, group = group_pairs(regions[self.basins])
        extent, total = (np.bincount(group + 1, v, 1)[1:] for v in (self.extent, self.extent * self.strength))
        return Walls(sides, extent.astype(float), total / extent), first


def facing_pixels(labels: Array) -> Iterator[tuple[Array, Array]]:
    """For each axis, the flat indices of the neighbours along it whose labels differ."""
    for axis, size in enumerate(labels.shape):
        lead = (slice(None),) * axis
        differs = np.zeros(labels.shape, bool)
        differs[(*lead, slice(size - 1))] = labels[(*lead, slice(size - 1))] != labels[(*lead, slice(1, size))]
        before = np.flatnonzero(differs)
        yield before, before + int(np.prod(labels.shape[axis + 1 :]))


def find_walls(basins: Array, count: int, probability: FloatImage, pixel_size: Array) -> Walls:
    """Measure the walls between `count` basins. A face between two pixels is as strong as the stronger of them."""
    totals = sparse.csr_array((count, count), dtype=complex)
    for (before, after), face in zip(facing_pixels(basins), pixel_size.prod() / pixel_size, strict=True):
        is_wall = (basins.take(before) != OUTSIDE) & (basins.take(after) != OUTSIDE)
        before, after = before[is_wall], after[is_wall]
        a, b = basins.take(before), basins.take(after)
        # A sparse matrix adds up repeated entries, and complex values let it do extent and strength at once.
        faces = face * (1 + 1j * np.maximum(probability.take(before), probability.take(after), dtype=float))
        totals += sparse.csr_array((faces, (np.minimum(a, b), np.maximum(a, b))), shape=totals.shape)
    walls = totals.tocoo()
    return Walls(
        np.column_stack(walls.coords).astype(np.int64), walls.data.real.copy(), walls.data.imag / walls.data.real
    )


def group_pairs(pairs: Array) -> tuple[Array, Array, Array]:
    """Find the distinct pairs of unequal numbers among (n, 2), in either order.

    Returns them with the lower number first, the first row that holds each, and each row's pair or else −1.
    """
    low, high = np.minimum(*pairs.T).astype(np.int64), np.maximum(*pairs.T)
    rows, group = np.flatnonzero(low != high), np.full(len(pairs), -1)
    _, first, group[rows] = np.unique((low << 32 | high)[rows], return_index=True, return_inverse=True)
    return np.column_stack([low, high])[rows[first]], rows[first], group
