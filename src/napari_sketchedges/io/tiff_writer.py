"""Writing TIFF a plane or a tile at a time, in the flavour that keeps the axes and that most programs open."""

import json
import re
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ..core.arrays import Array, ImageLike
from ..core.progress import Progress, track
from ..core.threads import in_threads, thread_count
from ..core.tiling import tiles, whole
from .geometry import CHUNK, LENGTHS, MICRON, Geometry

MAX_UNTILED_PIXELS = 4096**2
MAX_CLASSIC_BYTES = 2**32 - 2**28


def write_tiff(path: Path, array: ImageLike, geometry: Geometry, progress: Progress) -> None:
    """Write an ImageJ hyperstack where ImageJ can open it, and otherwise OME-TIFF, tiled if its planes are large."""
    shape, dtype, axes = tuple(array.shape), np.dtype(array.dtype).newbyteorder("="), geometry.axes
    samples = shape[-1:] if axes[-1] in "SC" else ()
    planes = shape[: len(shape) - len(samples)]
    is_tiled = prod(planes[-2:]) > MAX_UNTILED_PIXELS
    is_big = prod(shape) * dtype.itemsize > MAX_CLASSIC_BYTES
    windows = tiles(whole(planes), (CHUNK, CHUNK) if is_tiled else planes[-2:])

    def pieces() -> Iterator[Array]:
        blocks = in_threads(lambda window: np.asarray(array[window], dtype), windows)
        for block in track(blocks, len(windows), progress, "Saving"):
            yield block.reshape(block.shape[len(planes) - 2 :])

    is_colour = axes[-1] == "S" and shape[-1] >= 3
    tifffile.imwrite(
        path,
        np.asarray(array, dtype) if shape[-2:] == (1, 1) else pieces(),
        shape=shape,
        dtype=dtype,
        bigtiff=is_big,
        tile=(CHUNK, CHUNK) if is_tiled else None,
        photometric="rgb" if is_colour else "minisblack",
        # Unless it is told the layout, tifffile drops a last axis of length 1.
        planarconfig="contig" if bool(samples) != (shape[-1] == 1) else None,
        extrasamples=["unassalpha"] if axes[-1] == "S" and shape[-1] in (2, 4) else None if samples else (),
        compression="zlib",
        compressionargs={"level": 1},
        maxworkers=thread_count() if is_tiled else 1,
        buffersize=2**25,
        **_flavour(geometry, shape, dtype, is_small=not is_tiled and not is_big),
    )


def _flavour(geometry: Geometry, shape: tuple[int, ...], dtype: np.dtype, is_small: bool) -> dict[str, Any]:
    axes, sizes, unit = geometry.axes, geometry.sizes, geometry.unit
    # ImageJ and OME cannot hold an unnamed axis, and their readers drop one of length 1.
    is_standard = bool(re.fullmatch("[TZC]*YX", axes)) and 1 not in shape and (len(axes) > 2 or bool(sizes))
    is_imagej = is_standard and is_small and dtype.char in "BHf" and bool(re.fullmatch("T?Z?C?YX", axes))
    suits_ome = dtype.name not in ("float16", "int64", "uint64") and (unit in LENGTHS or sizes.keys() <= {"T"})
    if is_standard and suits_ome and not is_imagej:
        return _ome(geometry)
    notes: dict[str, Any] = {"axes": axes}
    notes |= {name: sizes[axis] for name, axis in (("spacing", "Z"), ("finterval", "T")) if axis in sizes}
    if "X" not in sizes:
        return {"imagej": is_imagej, "ome": False, "metadata": notes}
    notes["unit"] = "um" if unit == MICRON else json.dumps(unit or "pixel")[1:-1]  # ImageJ escapes alike.
    resolution = (1 / sizes["X"], 1 / sizes.get("Y", sizes["X"]))
    return {"imagej": is_imagej, "ome": False, "metadata": notes, "resolution": resolution, "resolutionunit": "none"}


def _ome(geometry: Geometry) -> dict[str, Any]:
    notes: dict[str, Any] = {"axes": geometry.axes}
    for axis, size in geometry.sizes.items():
        name, unit = ("TimeIncrement", "s") if axis == "T" else (f"PhysicalSize{axis}", geometry.unit)
        notes |= {name: size, f"{name}Unit": unit}
    return {"ome": True, "metadata": notes}
