"""MRC, the format of electron tomography and cryo-EM, through mrcfile."""

from functools import partial
from pathlib import Path
from typing import Any

import mrcfile
import numpy as np

from ...core.arrays import Array, Window
from ..geometry import calibrated, unnamed_axes
from .stored import Request, StoredImage
from .windowed import windowed


def series_names(path: Path) -> list[str]:
    return [""]


def read(path: Path, index: int, request: Request) -> StoredImage:
    with _open(path) as file:
        if file.data is None:
            raise ValueError("its header is not MRC's, or some of its planes are missing")
        header, shape, dtype = file.header, file.data.shape, file.data.dtype
        axes = unnamed_axes(len(shape)) if len(shape) == 2 or file.is_image_stack() else "ZYX".rjust(len(shape), "Q")
        # The standard has signed bytes, but IMOD long wrote unsigned ones. The stated maximum tells.
        dtype = np.dtype(np.uint8) if dtype == np.int8 and header.dmax > np.iinfo(np.int8).max else dtype
        stored = [int(header.mapc) - 1, int(header.mapr) - 1, int(header.maps) - 1]
        voxel = file.voxel_size.item()
    steps = [voxel[axis] for axis in stored] if sorted(stored) == [0, 1, 2] else voxel
    # Programs that know no pixel size write 0 or 1.
    sizes = (
        {} if steps[0] == 1 else {a: (f"{step:.7g}", "Å") for a, step in zip("XYZ", steps, strict=True) if a in axes}
    )
    data = windowed(partial(_read_window, path.resolve(), dtype), shape, dtype, axes, request)
    return StoredImage([data], calibrated(axes, sizes))


def _open(path: Path) -> Any:
    # Many microscopes write headers that are not quite valid.
    return mrcfile.mmap(path, permissive=True)


def _read_window(path: Path, dtype: np.dtype, window: Window) -> Array:
    with _open(path) as file:
        return np.array(file.data[window]).view(dtype)
