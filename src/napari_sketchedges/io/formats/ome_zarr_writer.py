"""Writing OME-Zarr 0.4, the version that most viewers open."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ...core.arrays import Array, Window
from ...core.progress import Progress, silent
from ...core.tiling import fill_by_tiles, whole
from ..geometry import CHUNK, LENGTHS, Geometry
from .ome_zarr import NOTES_KEY
from .windowed import transposed

COARSEST_SIDE = 2048
VERSION = "0.4"

_COMPRESSOR: dict[str, Any] = {"id": "zstd", "level": 1}
_TYPES = {"T": "time", "C": "channel", "Z": "space", "Y": "space", "X": "space"}


def new_array(path: Path, shape: tuple[int, ...], dtype: np.dtype, axes: str) -> Any:
    """Create an array that threads and processes may fill at once, in windows that start on multiples of CHUNK."""
    return zarr.create_array(
        path.resolve(),
        shape=shape,
        dtype=dtype,
        chunks=tuple(min(size, CHUNK) if axis >= axes.index("Y") else 1 for axis, size in enumerate(shape)),
        compressors=_COMPRESSOR,
        chunk_key_encoding={"name": "v2", "separator": "/"},
        fill_value=0,
        zarr_format=2,
    )


@contextmanager
def new_pyramid(
    path: Path, shape: tuple[int, ...], dtype: np.dtype, geometry: Geometry, labels: bool, progress: Progress = silent
) -> Iterator[Any]:
    """Yield the finest level to be filled, with the axes of `geometry`, and then derive the coarser ones."""
    roles = _roles(geometry.axes)
    stored = sorted(range(len(shape)), key=lambda axis: "QTCZYX".index(roles[axis]))
    order = np.argsort(stored).tolist()
    shape, roles = tuple(shape[axis] for axis in stored), "".join(roles[axis] for axis in stored)
    group = zarr.create_group(path, zarr_format=2)
    levels = [new_array(path / "0", shape, dtype, roles)]
    yield transposed(levels[0], order)
    while max(shape[-2:]) > COARSEST_SIDE:
        shape = (*shape[:-2], (shape[-2] + 1) // 2, (shape[-1] + 1) // 2)
        levels.append(new_array(path / str(len(levels)), shape, dtype, roles))
        fill_by_tiles(
            levels[-1:], lambda window: [_halved(levels[-2], window)], whole(shape), (CHUNK, CHUNK), progress, "Saving"
        )
    letters = "".join(geometry.axes[axis] for axis in stored)
    notes: dict[str, Any] = {
        "multiscales": [_multiscales(geometry, letters, roles, len(levels))],
        NOTES_KEY: {"axes": geometry.axes, "order": order},
    }
    group.attrs.update(notes | ({"image-label": {"version": VERSION}} if labels else {}))


def _roles(axes: str) -> str:
    """OME-Zarr has one place each for time, channels and depth, in that order. Other axes take those left free."""
    roles = list(axes if "C" in axes else axes.replace("S", "C"))
    free = [role for role in "ZTC" if role not in roles]
    for axis in reversed(range(len(roles))):
        if roles[axis] in "QS":
            roles[axis] = free.pop(0) if free else "Q"
    return "".join(roles)


def _halved(finer: Any, window: Window) -> Array:
    """Take the largest of four pixels, which keeps thin lines visible and invents no label."""
    block = finer[(*window[:-2], *(slice(2 * span.start, 2 * span.stop) for span in window[-2:]))]
    block = np.pad(block, [(0, 0)] * (block.ndim - 2) + [(0, size % 2) for size in block.shape[-2:]], mode="edge")
    rows = np.maximum(block[..., ::2, :], block[..., 1::2, :])
    return np.maximum(rows[..., ::2], rows[..., 1::2])


def _multiscales(geometry: Geometry, letters: str, roles: str, levels: int) -> dict[str, Any]:
    axes = []
    for index, (letter, role) in enumerate(zip(letters, roles, strict=True)):
        axis = {"name": f"axis{index}"} if role == "Q" else {"name": role.lower(), "type": _TYPES[role]}
        if letter in geometry.sizes and (letter == "T" or geometry.unit):
            axis["unit"] = "second" if letter == "T" else LENGTHS.get(geometry.unit, (1, geometry.unit))[1]
        axes.append(axis)
    pixel = geometry.sizes.get("X", 1.0)
    finest = np.array(
        [geometry.sizes.get(a, pixel if role in "ZY" else 1.0) for a, role in zip(letters, roles, strict=True)]
    )
    origin = np.array([geometry.origin.get(letter, 0.0) for letter in letters])
    datasets = []
    for level in range(levels):
        scale = finest * [2**level if letter in "YX" else 1 for letter in letters]
        steps = [
            {"type": "scale", "scale": scale.tolist()},
            {"type": "translation", "translation": (origin + (scale - finest) / 2).tolist()},
        ]
        datasets.append({"path": str(level), "coordinateTransformations": steps})
    return {"version": VERSION, "axes": axes, "datasets": datasets}
