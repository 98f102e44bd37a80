"""Leica's LIF, through liffile."""

from functools import partial
from pathlib import Path
from typing import Any

from liffile import LifFile

from ...core.arrays import Array, Window
from ..geometry import MICRON, calibrated
from .stored import Request, StoredImage, known_axes
from .windowed import read_by_frames, windowed


def series_names(path: Path) -> list[str]:
    with LifFile(path) as file:
        return [image.path for image in _images(file)]


def read(path: Path, index: int, request: Request) -> StoredImage:
    with LifFile(path) as file:
        image = _images(file)[index]
        # Wavelengths, rotations and the tiles of a mosaic are unnamed axes of the stack.
        axes = known_axes(image.dims)
        steps = {axis: abs(float(at[1] - at[0])) for axis, at in image.coords.items() if len(at) > 1}
        shape, dtype = image.shape, image.dtype
    sizes: dict[str, Any] = {axis: (1e6 * steps[axis], MICRON) for axis in "XYZ" if axis in steps}
    data = windowed(partial(_read_window, path.resolve(), index), shape, dtype, axes, request)
    return StoredImage([data], calibrated(axes, sizes | {"T": (steps.get("T"), "s")}))


def _images(file: LifFile) -> list[Any]:
    """Raw photon counts and line profiles are no pictures."""
    return [image for image in file.images if not image.is_flim and image.ndim >= 2]


def _read_window(path: Path, index: int, window: Window) -> Array:
    with LifFile(path) as file:
        image = _images(file)[index]
        stack = image.dims[: -3 if image.dims[-1] == "S" else -2]
        return read_by_frames(lambda place: image.frame(**dict(zip(stack, place, strict=True))), window, len(stack))
