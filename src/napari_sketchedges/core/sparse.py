"""An array that is 0 but for a few boxes, as strokes and edits are. It costs what was drawn, not what the image is."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .arrays import Array, ImageLike, Window
from .tiling import bounds, overlap, shape_of, tiles, whole, within

LARGEST_PATCH = 4096
"""The side of the tiles in which an array is read, so that a lazy one need not fit in memory."""


@dataclass(frozen=True, eq=False)
class Patch:
    """Rows and columns of values in one plane, and the index of the first along every axis."""

    corner: tuple[int, ...]
    values: Array

    @property
    def window(self) -> Window:
        sides = (1,) * (len(self.corner) - 2) + self.values.shape
        return tuple(slice(start, start + side) for start, side in zip(self.corner, sides, strict=True))


@dataclass(frozen=True, eq=False)
class Sparse:
    """Where patches overlap, the later one wins wherever it is not 0. It is read by windows, as a lazy array is."""

    shape: tuple[int, ...]
    patches: tuple[Patch, ...]

    @classmethod
    def of(cls, array: ImageLike, origin: Iterable[int] | None = None, shape: tuple[int, ...] | None = None) -> Self:
        """Copy what is not 0 of an array. With an `origin`, it is the part from there of a larger one of `shape`."""
        offset = np.zeros(len(array.shape), int) if origin is None else np.array(list(origin))
        patches = []
        for tile in tiles(whole(array.shape), (LARGEST_PATCH, LARGEST_PATCH)):
            values = np.asarray(array[tile]).reshape(shape_of(tile)[-2:])
            if len(rows := np.flatnonzero(values.any(axis=1))):
                values = values[rows[0] : rows[-1] + 1]
                columns = np.flatnonzero(values.any(axis=0))
                corner = offset + [span.start for span in tile]
                corner[-2:] += rows[0], columns[0]
                patches.append(Patch(tuple(corner.tolist()), values[:, columns[0] : columns[-1] + 1].copy()))
        return cls(tuple(shape or array.shape), tuple(patches))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype:
        return self.patches[0].values.dtype if self.patches else np.dtype(np.uint8)

    @property
    def chunks(self) -> tuple[int, ...]:
        return (1,) * (self.ndim - 2) + (LARGEST_PATCH, LARGEST_PATCH)

    @property
    def bounds(self) -> Window | None:
        """The box round all the patches."""
        return bounds(patch.window for patch in self.patches) or None

    def cropped(self, window: Window) -> Self:
        """The part in a window, counted from the window's corner."""
        patches = []
        for patch in self.patches:
            if shared := overlap(patch.window, window):
                corner = tuple(span.start for span in within(shared, window))
                patches.append(Patch(corner, patch.values[within(shared, patch.window)[-2:]]))
        return replace(self, shape=shape_of(window), patches=tuple(patches))

    def __getitem__(self, window: Window) -> Array:
        block = np.zeros(shape_of(window), self.dtype)
        for patch in self.cropped(window).patches:
            np.copyto(block[patch.window], patch.values, where=patch.values != 0)
        return block

    def at(self, points: Array) -> Array:
        """The values at (..., axes) indices, which may lie anywhere."""
        values = np.zeros(points.shape[:-1], self.dtype)
        for patch in self.patches:
            own = points - patch.corner
            is_inside = ((own >= 0) & (own < shape_of(patch.window))).all(axis=-1)
            found = patch.values[tuple(own[is_inside][:, -2:].T)]
            values[is_inside] = np.where(found != 0, found, values[is_inside])
        return values

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[whole(self.shape)], dtype)

    def equals(self, other: object) -> bool:
        """Whether the other has the same patches, as it has if it was made from an equal array."""
        return (
            isinstance(other, Sparse)
            and (self.shape, len(self.patches)) == (other.shape, len(other.patches))
            and all(
                ours.corner == theirs.corner and np.array_equal(ours.values, theirs.values)
                for ours, theirs in zip(self.patches, other.patches, strict=True)
            )
        )
