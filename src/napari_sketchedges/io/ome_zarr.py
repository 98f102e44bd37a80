"""OME-Zarr and bare Zarr: versions 0.1 to 0.5 are read, and 0.4, which most viewers open, is written."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import DTypeLike

from ..core.arrays import Array, Window
from ..core.progress import Progress, silent
from ..core.tiling import fill_by_tiles, whole
from .geometry import CHUNK, LENGTHS, Geometry, calibrated

COARSEST_SIDE = 2048

_COMPRESSOR: dict[str, Any] = {"id": "zstd", "level": 1}
_LETTERS = {"t": "T", "time": "T", "c": "C", "channel": "C", "z": "Z", "y": "Y", "x": "X"}
_TYPES = {"T": "time", "C": "channel", "S": "channel", "Z": "space", "Y": "space", "X": "space"}


def read_zarr(path: Path) -> tuple[list[Any], Geometry]:
    """Return the levels of the store's image, finest first, and its geometry."""
    node: Any = zarr.open(path.resolve(), mode="r")
    if isinstance(node, zarr.Array):
        names: Any = getattr(node.metadata, "dimension_names", None) or node.attrs.get("_ARRAY_DIMENSIONS")
        return [node], Geometry("".join(_letter({"name": name}) for name in names or [""] * node.ndim))
    notes = node.attrs.get("ome", node.attrs)
    if "multiscales" in notes:
        pyramid = notes["multiscales"][0]
        return [node[level["path"]] for level in pyramid["datasets"]], _geometry(pyramid)
    members = sorted(name for name in node if name not in ("OME", "labels"))
    if len(members) == 1:
        return read_zarr(path / members[0])
    levels = sorted(node.array_values(), key=lambda level: -level.size)
    if levels and len({level.size for level in levels}) == len(members) and all(map(str.isdigit, members)):
        return levels, Geometry("Q" * levels[0].ndim)
    raise ValueError(f"it holds {len(members)} items ({', '.join(members[:5])}), so name the image inside it")


def new_array(path: Path, shape: tuple[int, ...], dtype: DTypeLike, axes: str) -> Any:
    """Create an array that threads and processes may fill at once, in windows that start on multiples of CHUNK."""
    return zarr.create_array(
        path.resolve(),
        shape=shape,
        dtype=np.dtype(dtype),
        chunks=tuple(min(size, CHUNK) if axis >= axes.index("Y") else 1 for axis, size in enumerate(shape)),
        compressors=_COMPRESSOR,
        chunk_key_encoding={"name": "v2", "separator": "/"},
        fill_value=0,
        zarr_format=2,
    )


@contextmanager
def new_pyramid(
    path: Path, shape: tuple[int, ...], dtype: DTypeLike, geometry: Geometry, progress: Progress = silent
) -> Iterator[Any]:
    """Yield the finest level to be filled, and then derive the coarser ones."""
    group = zarr.create_group(path, zarr_format=2)
    levels = [new_array(path / "0", shape, dtype, geometry.axes)]
    yield levels[0]
    while geometry.axes.endswith("YX") and max(shape[-2:]) > COARSEST_SIDE:
        shape = (*shape[:-2], (shape[-2] + 1) // 2, (shape[-1] + 1) // 2)
        levels.append(new_array(path / str(len(levels)), shape, dtype, geometry.axes))
        fill_by_tiles(
            levels[-1:], lambda window: [_halved(levels[-2], window)], whole(shape), (CHUNK, CHUNK), progress, "Saving"
        )
    group.attrs["multiscales"] = [_multiscales(geometry, len(levels))]


def _halved(finer: Any, window: Window) -> Array:
    """Take the largest of four pixels, which keeps thin lines visible and invents no label."""
    block = finer[(*window[:-2], *(slice(2 * span.start, 2 * span.stop) for span in window[-2:]))]
    block = np.pad(block, [(0, 0)] * (block.ndim - 2) + [(0, size % 2) for size in block.shape[-2:]], mode="edge")
    rows = np.maximum(block[..., ::2, :], block[..., 1::2, :])
    return np.maximum(rows[..., ::2], rows[..., 1::2])


def _letter(axis: Mapping[str, Any]) -> str:
    return _LETTERS.get(axis.get("type", ""), _LETTERS.get(str(axis["name"]).lower(), "Q"))


def _geometry(pyramid: Mapping[str, Any]) -> Geometry:
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in pyramid.get("axes", "tczyx")]
    letters = "".join(map(_letter, axes))
    scale, origin = np.ones(len(axes)), np.zeros(len(axes))
    for owner in (pyramid["datasets"][0], pyramid):
        for step in owner.get("coordinateTransformations", []):
            scale, origin = scale * step.get("scale", 1), origin * step.get("scale", 1) + step.get("translation", 0)
    sizes = {
        letter: (size, axis.get("unit"))
        for letter, size, axis, start in zip(letters, scale.tolist(), axes, origin, strict=True)
        if letter in "TZYX" and (axis.get("unit") or start or (scale != 1).any())
    }
    return calibrated(letters, sizes, dict(zip(letters, origin.tolist(), strict=True)))


def _multiscales(geometry: Geometry, levels: int) -> dict[str, Any]:
    axes = []
    for index, letter in enumerate(geometry.axes):
        axis = {"name": letter.lower(), "type": _TYPES[letter]} if letter in _TYPES else {"name": f"axis{index}"}
        if letter in geometry.sizes and (letter == "T" or geometry.unit):
            axis["unit"] = "second" if letter == "T" else LENGTHS.get(geometry.unit, (1, geometry.unit))[1]
        axes.append(axis)
    pixel = geometry.sizes.get("X", 1.0)
    finest = np.array([geometry.sizes.get(letter, pixel if letter == "Z" else 1.0) for letter in geometry.axes])
    origin = np.array([geometry.origin.get(letter, 0.0) for letter in geometry.axes])
    datasets = []
    for level in range(levels):
        scale = finest * [2**level if letter in "YX" else 1 for letter in geometry.axes]
        steps = [
            {"type": "scale", "scale": scale.tolist()},
            {"type": "translation", "translation": (origin + (scale - finest) / 2).tolist()},
        ]
        datasets.append({"path": str(level), "coordinateTransformations": steps})
    return {"version": "0.4", "axes": axes, "datasets": datasets}
