"""Arrays that stay in their files, and are read a window at a time."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np

from ...core.arrays import Array, ImageLike, Window
from ...core.tiling import shape_of, whole
from ..geometry import CHUNK
from .stored import Request


class Windowed:
    """An array made of a function that reads one window. It pickles if the function does, and keeps no file open."""

    def __init__(
        self, read: Callable[[Window], Array], shape: Sequence[int], dtype: Any, chunks: Sequence[int]
    ) -> None:
        self._read, self.shape, self.chunks = read, tuple(map(int, shape)), tuple(map(int, chunks))
        self.ndim, self.size, self.dtype = len(shape), prod(self.shape), np.dtype(dtype)

    def __getitem__(self, key: Any) -> Array:
        window, within = [], list[Any]()
        for size, part in zip(self.shape, _full_key(key, self.ndim), strict=True):
            picked = range(size)[part]
            ends = [picked] if isinstance(picked, int) else [*picked[:1], *picked[-1:]]
            window.append(slice(min(ends), max(ends) + 1) if ends else slice(0, 0))
            within.append(0 if isinstance(picked, int) else slice(None, None, picked.step))
        shape = shape_of(tuple(window))
        block = np.empty(shape, self.dtype) if 0 in shape else np.asarray(self._read(tuple(window)), self.dtype)
        return block[tuple(within)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[...], dtype)


def windowed(
    read: Callable[[Window], Array], shape: Sequence[int], dtype: Any, axes: str, request: Request
) -> ImageLike:
    """Load a small image, and leave a large one on disk."""
    if prod(shape) * np.dtype(dtype).itemsize <= request.lazy_above:
        return read(whole(shape))
    rows = axes.index("Y") if "Y" in axes else len(shape) - 2 - (shape[-1] <= 4)
    return Windowed(read, shape, dtype, [1 if axis < rows else min(size, 4 * CHUNK) for axis, size in enumerate(shape)])


def read_by_frames(read_frame: Callable[[tuple[int, ...]], Array], window: Window, stack_axes: int) -> Array:
    """Put a window together from a library that reads one frame at a time, given its place along the leading axes."""
    shape, block = shape_of(window), None
    for place in np.ndindex(shape[:stack_axes]):
        frame = read_frame(tuple(span.start + step for span, step in zip(window, place, strict=False)))
        block = np.empty(shape, frame.dtype) if block is None else block
        block[place] = frame[window[stack_axes:]]
    assert block is not None
    return block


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
        parts = dict(zip(self._order, _full_key(key, self.ndim), strict=True))
        kept = [axis for axis, part in parts.items() if isinstance(part, slice)]
        return tuple(parts[axis] for axis in range(self.ndim)), kept


def transposed(stored: ImageLike, order: Sequence[int]) -> ImageLike:
    if isinstance(stored, np.ndarray):
        return stored.transpose(order)
    return stored if list(order) == sorted(order) else Transposed(stored, order)


def _full_key(key: Any, dimensions: int) -> tuple[Any, ...]:
    """An integer or a slice for every axis."""
    parts = key if isinstance(key, tuple) else (key,)
    gap = next((index for index, part in enumerate(parts) if part is Ellipsis), len(parts))
    before, after = parts[:gap], parts[gap + 1 :]
    return (*before, *[slice(None)] * (dimensions - len(before) - len(after)), *after)
