"""Writing TIFF a piece at a time, so that plain ImageJ opens it calibrated and we read back all its axes."""

import json
import re
from collections.abc import Iterator
from math import ceil, prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from imagecodecs import deflate_encode

from ...core.arrays import Array, ImageLike
from ...core.errors import SketchEdgesError
from ...core.progress import Progress, track
from ...core.threads import in_threads
from ...core.tiling import tiles, whole
from ..geometry import CHUNK, LENGTHS, MICRON, Geometry
from .tiff_metadata import CONTENT_KEY

MAX_CLASSIC_BYTES = 2**32 - 2**28
MAX_RESOLUTION = 2**32 - 1
STRIP_BYTES = 2**18


def write_tiff(
    path: Path, array: ImageLike, dtype: np.dtype, geometry: Geometry, labels: bool, progress: Progress
) -> None:
    """Write strips, since ImageJ opens no tiles. It opens no BigTIFF either, so only that is tiled."""
    shape, axes = tuple(array.shape), geometry.axes
    samples = shape[-1:] if axes[-1] in "SC" else ()
    planes = shape[: len(shape) - len(samples)]
    is_big = prod(shape) * dtype.itemsize > MAX_CLASSIC_BYTES
    row_bytes = planes[-1] * prod(samples) * dtype.itemsize
    # A power of two, so that no strip straddles two bands of CHUNK rows.
    rows = min(CHUNK, 2 ** (max(STRIP_BYTES // row_bytes, 1).bit_length() - 1))
    imagej = _imagej_description(geometry, shape, labels)
    exact = _exact_description(geometry, shape, dtype, as_ome=is_big or ".ome." in path.name.lower())
    tifffile.imwrite(
        path,
        _encoded(array, dtype, planes, None if is_big else rows, progress),
        dtype=dtype,
        bigtiff=is_big,
        tile=(CHUNK, CHUNK) if is_big else None,
        rowsperstrip=rows,
        compression="zlib",
        ome=False,
        description=(exact or imagej).encode(),
        metadata={} if exact else None,
        **_layout(axes, planes, prod(samples)),
        **_resolution(geometry),
    )
    if exact:
        # `metadata` made a second description. ImageJ reads the last one, and other programs the first.
        with tifffile.TiffFile(path, mode="r+") as file:
            second = file.pages.first.tags.get("ImageDescription", index=1)
            assert second is not None
            second.overwrite(imagej)


def _layout(axes: str, planes: tuple[int, ...], samples: int) -> dict[str, Any]:
    """Spelt out in full, since tifffile would guess at short axes."""
    if axes.endswith("SYX") and planes[-3] == 3:
        return {"shape": (prod(planes[:-3]), *planes[-3:]), "photometric": "rgb", "planarconfig": "separate"}
    is_colour, has_alpha = axes[-1] == "S" and samples >= 3, axes[-1] == "S" and samples in (2, 4)
    return {
        "shape": (prod(planes[:-2]), *planes[-2:], *[samples] * (samples > 1)),
        "photometric": "rgb" if is_colour else "minisblack",
        "planarconfig": "contig",
        "extrasamples": ["unassalpha"] if has_alpha else None if samples > 1 else (),
    }


def _encoded(
    array: ImageLike, dtype: np.dtype, planes: tuple[int, ...], strip_rows: int | None, progress: Progress
) -> Iterator[bytes]:
    """Compressed strips, or tiles. Given arrays, tifffile would want each plane of strips whole."""
    windows = tiles(whole(planes), (CHUNK, planes[-1] if strip_rows else CHUNK))

    def encode(window: tuple[slice, ...]) -> list[bytes]:
        block = np.asarray(array[window], dtype)
        block = block.reshape(block.shape[len(planes) - 2 :])
        pieces: list[Array]
        if strip_rows:
            pieces = np.split(block, strip_rows * np.arange(1, ceil(len(block) / strip_rows)))
        else:
            pieces = [np.zeros((CHUNK, CHUNK, *block.shape[2:]), dtype)]
            pieces[0][whole(block.shape)] = block
        return [bytes(deflate_encode(piece.tobytes(), level=1)) for piece in pieces]

    for pieces in track(in_threads(encode, windows), len(windows), progress, "Saving"):
        yield from pieces


def _resolution(geometry: Geometry) -> dict[str, Any]:
    width = geometry.sizes.get("X", 1.0)
    height = geometry.sizes.get("Y", width)
    if min(width, height) < 1 / MAX_RESOLUTION:
        raise SketchEdgesError(
            f"A TIFF holds pixel sizes down to {1 / MAX_RESOLUTION:.1e} of their unit, but this one is "
            f"{min(width, height):g} {geometry.unit}. Give it in a smaller unit, such as nm."
        )
    return {"resolution": (1 / width, 1 / height), "resolutionunit": "none"}


def _exact_description(geometry: Geometry, shape: tuple[int, ...], dtype: np.dtype, as_ome: bool) -> str:
    """OME's or tifffile's description, where that is asked for or ImageJ's would lose axes. Otherwise nothing."""
    axes = geometry.axes
    has_ome_unit = geometry.unit in LENGTHS or geometry.sizes.keys() <= {"T"}
    suits_ome = has_ome_unit and dtype.name not in ("float16", "int64", "uint64") and re.fullmatch("[TZC]*YX", axes)
    # The readers of OME and ImageJ drop an axis of length 1.
    if 1 not in shape and as_ome and suits_ome:
        ome = tifffile.OmeXml()
        ome.addimage(dtype, shape, (prod(shape[:-2]), 1, 1, shape[-2], shape[-1], 1), **_ome_notes(geometry))
        return ome.tostring(declaration=True)
    if 1 not in shape and re.fullmatch("(T?Z?C?|Q)YX", axes):
        return ""
    return json.dumps({"shape": [int(size) for size in shape], "axes": axes})


def _imagej_description(geometry: Geometry, shape: tuple[int, ...], labels: bool) -> str:
    axes, sizes = geometry.axes, geometry.sizes
    stack = [(axis, size) for axis, size in zip(axes[: axes.index("Y")], shape, strict=False) if size > 1]
    stack = [(axis, size) for axis, size in stack if (axis, size) != ("S", 3)]
    notes: dict[str, Any] = {"ImageJ": "1.11a", "images": prod(size for _, size in stack)}
    # In any other order, the planes are shown as one plain stack.
    if stack and re.fullmatch("T?Z?C?", "".join(axis for axis, _ in stack)):
        names = {"C": "channels", "Z": "slices", "T": "frames"}
        notes |= {names[axis]: size for axis, size in reversed(stack)} | {"hyperstack": "true", "mode": "grayscale"}
    if sizes.keys() - {"T"}:
        notes["unit"] = "um" if geometry.unit == MICRON else json.dumps(geometry.unit or "unit")[1:-1]  # Escaped alike.
        # To ImageJ no spacing means 1, and to us a pixel.
        if "Z" in sizes or "Z" in axes or "Q" in axes:
            notes["spacing"] = sizes.get("Z", sizes.get("X", 1.0))
    if "T" in sizes:
        notes["finterval"] = sizes["T"]
    steps = dict(zip(geometry.without_channels().axes, geometry.spacing, strict=True))
    notes |= {
        f"{axis.lower()}origin": -at / steps[axis] for axis, at in geometry.origin.items() if at and axis in steps
    }
    notes[CONTENT_KEY] = "labels" if labels else "image"
    return "".join(f"{key}={value}\n" for key, value in notes.items())


def _ome_notes(geometry: Geometry) -> dict[str, Any]:
    notes: dict[str, Any] = {"axes": geometry.axes}
    for axis, size in geometry.sizes.items():
        name, unit = ("TimeIncrement", "s") if axis == "T" else (f"PhysicalSize{axis}", geometry.unit)
        notes |= {name: size, f"{name}Unit": unit}
    return notes
