"""A TIFF that stays on disk, and is read a window at a time."""

import weakref
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from tifffile import TiffFile, TiffPageSeries
from zarr.storage import WrapperStore

from ...core.arrays import Array


class TiffPixels:
    """One level of a TIFF, read a window at a time. It pickles as its path, so it can go to another process."""

    def __init__(self, path: Path, index: int, level: int, series: TiffPageSeries) -> None:
        self.path, self.index, self.level = path.resolve(), index, level
        self.shape, self.ndim, self.size, self.dtype = series.shape, series.ndim, series.size, series.dtype
        self.chunks = ((1,) * self.ndim + series.keyframe.chunks)[-self.ndim :]
        is_here = not series.is_multifile and series.keyframe.parent is series.parent
        self._offset = series.dataoffset if series.keyframe.is_final and is_here else None
        self._stored_type = series.dtype.newbyteorder(series.keyframe.parent.byteorder)

    def __getitem__(self, key: Any) -> Array:
        if self._offset is None:
            return self._decoded[key]
        # One uncompressed strip can hold a whole slide. A fresh map reads just the window, and frees it afterwards.
        return np.array(np.memmap(self.path, self._stored_type, "r", self._offset, self.shape)[key], self.dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[...], dtype)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_decoded"}

    @cached_property
    def _decoded(self) -> Any:
        with TiffFile(self.path) as file:
            store = file.series[self.index].aszarr(level=self.level)
        # The store reopens the file at its first read, and keeps it open. Nobody thinks to close an array.
        weakref.finalize(self, store.close)
        return zarr.open_array(_ByteRanges(store), mode="r")


class _ByteRanges(WrapperStore):
    """Newer Zarr asks for just the bytes that it needs of a chunk, but tifffile's store gives only whole ones."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        chunk = await self._store.get(key, prototype)
        return chunk if chunk is None or byte_range is None else chunk[byte_range.start : byte_range.end]
