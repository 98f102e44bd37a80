"""Edges that are detected on demand, as arrays that a layer can hold."""

from dataclasses import dataclass
from math import ceil, log2, prod
from typing import Any

import dask.array as da
import numpy as np
from dask.array.slicing import normalize_index

from ...core.arrays import Array, ImageLike
from ...edges.detection.viewing import TILE, EdgeTiles, at_threshold

WHOLE_PLANE_PIXELS = 2048**2
"""A plane up to this size is computed whole when it is shown."""


def pyramid(source: EdgeTiles, which: int, threshold: float | None = None, thick_axis: int | None = None) -> ImageLike:
    """Return `PROBABILITY` or `THIN`: one array for small planes, and otherwise a list of levels, finest first.

    Only the finest level detects. The others show the tiles that are kept, so that zooming out costs nothing.
    """
    plane = source.shape[-2:]
    count = min(ceil(log2(max(plane) / TILE)), int(log2(TILE))) + 1
    if prod(plane) > WHOLE_PLANE_PIXELS:
        return [_Level(source, which, 2**level, threshold, thick_axis) for level in range(count)]
    only = _Level(source, which, 1, threshold, thick_axis)
    meta = np.empty((0,) * only.ndim, only.dtype)
    return da.from_array(only, (*only.chunks[:-2], *plane), name=False, fancy=False, meta=meta)


@dataclass(frozen=True)
class _Level:
    """Not a dask array, which would cut the view into chunks, and so pay for the halo of each."""

    source: EdgeTiles
    which: int
    factor: int
    threshold: float | None
    thick_axis: int | None
    """Where a result layer has one slice in place of its image's channels."""

    @property
    def shape(self) -> tuple[int, ...]:
        *stack, rows, columns = self.source.shape
        sides = [*stack, ceil(rows / self.factor), ceil(columns / self.factor)]
        if self.thick_axis:
            sides.insert(self.thick_axis, 1)
        return tuple(sides)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.float32 if self.threshold is None else np.uint8)

    @property
    def chunks(self) -> tuple[int, ...]:
        """napari rounds the view out to these, and reads again only when it leaves them."""
        return (1,) * (self.ndim - 2) + (TILE, TILE)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> Array:
        picked = [range(size)[index] for index, size in zip(normalize_index(key, self.shape), self.shape, strict=True)]
        spans = [range(at, at + 1) if isinstance(at, int) else at for at in picked]
        sides = [len(at) for at in picked if isinstance(at, range)]
        if not all(spans):
            return np.empty(sides, self.dtype)
        if self.thick_axis:
            del spans[self.thick_axis]
        window = tuple(slice(min(span[0], span[-1]), max(span[0], span[-1]) + 1) for span in spans)
        if self.factor == 1:
            block = self.source.read_view(self.which, window)
        else:
            block = self.source.overview(self.which, window, self.factor)
        return at_threshold(block[tuple(slice(None, None, span.step) for span in spans)].reshape(sides), self.threshold)
