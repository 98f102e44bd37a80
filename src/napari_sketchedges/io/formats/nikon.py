"""Nikon's ND2, through nd2. Each stage position is an image."""

from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from nd2 import ND2File

from ...core.arrays import Array, Window
from ..geometry import MICRON, Sizes, calibrated
from .stored import Request, StoredImage, known_axes
from .windowed import read_by_frames, windowed

POSITION = "P"
FRAME_AXES = "CYXS"


def series_names(path: Path) -> list[str]:
    with ND2File(path) as file:
        loops: list[Any] = [loop for loop in file.experiment if loop.type == "XYPosLoop"]
        names = [point.name or "" for loop in loops for point in loop.parameters.points]
        count = file.sizes.get(POSITION, 1)
    return names if len(names) == count else [""] * count


def read(path: Path, index: int, request: Request) -> StoredImage:
    with ND2File(path) as file:
        lengths = {axis: size for axis, size in file.sizes.items() if axis != POSITION}
        dtype, sizes = file.dtype, _sizes(file)
    axes = known_axes(lengths)
    data = windowed(partial(_read_window, path.resolve(), index), list(lengths.values()), dtype, axes, request)
    return StoredImage([data], calibrated(axes, sizes))


def _loops(file: ND2File) -> dict[str, int]:
    """The axes that frames are counted along, slowest first."""
    return {axis: size for axis, size in file.sizes.items() if axis not in FRAME_AXES}


def _sizes(file: ND2File) -> Sizes:
    voxel, loops = file.voxel_size(), _loops(file)
    sizes: dict[str, Any] = {"X": (voxel.x, MICRON), "Y": (voxel.y, MICRON), "Z": (voxel.z, MICRON)}
    if file.is_legacy:
        return sizes
    channels = file.metadata.channels or []
    is_calibrated = channels[0].volume.axesCalibrated if channels else (False,) * 3
    sizes = {axis: sizes[axis] for axis, known in zip("XYZ", is_calibrated, strict=True) if known and is_calibrated[0]}
    if loops.get("T", 1) > 1:
        # The period that was asked for is 0 for "as fast as possible", so the frames' own times are used.
        stride, steps = prod(list(loops.values())[list(loops).index("T") + 1 :]), loops["T"] - 1
        frames: list[Any] = [file.frame_metadata(number) for number in (0, stride * steps)]
        first, last = (frame.channels[0].time.relativeTimeMs for frame in frames)
        sizes["T"] = (last - first) / steps, "ms"
    return sizes


def _read_window(path: Path, position: int, window: Window) -> Array:
    with ND2File(path) as file:
        loops = _loops(file)
        stack = [axis for axis in loops if axis != POSITION]
        frame_shape = [size for axis, size in file.sizes.items() if axis in FRAME_AXES]

        def read_frame(place: tuple[int, ...]) -> Array:
            where = dict(zip(stack, place, strict=True)) | {POSITION: position}
            number = np.ravel_multi_index([where[axis] for axis in loops], list(loops.values())) if loops else 0
            return file.read_frame(int(number)).reshape(frame_shape)

        block = read_by_frames(read_frame, window, len(stack))
    return block
