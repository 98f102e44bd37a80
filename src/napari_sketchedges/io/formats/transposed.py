"""A stored array, seen with its axes in another order."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from ...core.arrays import Array, ImageLike


class Transposed:
    """Reads and writes windows of an array that cannot be transposed itself. It pickles if that array does."""

    def __init__(self, stored: ImageLike, order: Sequence[int]) -> None:
        self._stored, self._order = stored, tuple(order)
        self.shape, self.chunks = (tuple(sizes[axis] for axis in order) for sizes in (stored.shape, stored.chunks))
        self.ndim, self.size, self.dtype = len(order), prod(self.shape), stored.dtype

    def __getitem__(self, key: Any) -> Array:
        stored_key, kept = self._locate(key)
        return np.transpose(self._stored[stored_key], np.argsort(np.argsort(kept)))

    def __setitem__(self, key: Any, values: Any) -> None:
        stored_key, kept = self._locate(key)
        values = np.array(values, copy=None, ndmin=len(kept))
        self._stored[stored_key] = np.transpose(values, np.argsort(kept))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[...], dtype)

    def _locate(self, key: Any) -> tuple[tuple[Any, ...], list[int]]:
        """The key in the stored order, and the stored axes that it keeps, in our order."""
        parts = dict(zip(self._order, full_key(key, self.ndim), strict=True))
        kept = [axis for axis, part in parts.items() if isinstance(part, slice)]
        return tuple(parts[axis] for axis in range(self.ndim)), kept


def transposed(stored: ImageLike, order: Sequence[int]) -> ImageLike:
    return stored if list(order) == sorted(order) else Transposed(stored, order)


def full_key(key: Any, dimensions: int) -> tuple[Any, ...]:
    """An integer or a slice for every axis."""
    parts = key if isinstance(key, tuple) else (key,)
    gap = next((index for index, part in enumerate(parts) if part is Ellipsis), len(parts))
    before, after = parts[:gap], parts[gap + 1 :]
    return (*before, *[slice(None)] * (dimensions - len(before) - len(after)), *after)
