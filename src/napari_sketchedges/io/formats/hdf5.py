"""HDF5, through h5py. It has no standard for images, so this knows the attributes of Fiji, PlantSeg and ilastik."""

import json
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from ...core.arrays import Array, Window
from ..geometry import MICRON, axis_letter, calibrated
from .stored import Request, StoredImage
from .windowed import transposed, windowed

MIN_SIDE = 5
"""A data set without two axes this long is a table or a transform."""


def series_names(path: Path) -> list[str]:
    names: list[str] = []
    with h5py.File(path, "r") as file:
        file.visit(names.append)
        return [name for name in names if _is_image(file[name])]


def holds(path: Path, name: str) -> bool:
    with h5py.File(path, "r") as file:
        return _is_image(file.get(name))


def read(path: Path, name: str, request: Request) -> StoredImage:
    with h5py.File(path, "r") as file:
        dataset = file[name]
        steps = np.ravel(dataset.attrs.get("element_size_um", [])).tolist()
        axes, shape, dtype = _axes(dataset, len(steps)), dataset.shape, dataset.dtype
    data = windowed(partial(_read_window, path.resolve(), name), shape, dtype, axes, request)
    if {"Y", "X"} <= set(axes) and not axes.removesuffix("C").endswith("YX"):
        order = sorted(range(len(axes)), key=lambda axis: "TQCZYX".index(axes[axis]))
        data, axes = transposed(data, order), "".join(axes[axis] for axis in order)
    sizes = {axis: (step, MICRON) for axis, step in zip("XYZ", reversed(steps), strict=False)}
    advice = f'"{path.name}" does not name its first axis, so it is read as a stack. For channels, set --axes CZYX.'
    return StoredImage([data], calibrated(axes, sizes), axes_advice=advice if axes == "QZYX" and shape[0] > 1 else "")


def _is_image(node: object) -> bool:
    shape = node.shape if isinstance(node, h5py.Dataset) and node.dtype.kind in "buif" else None
    return sum(size >= MIN_SIDE for size in shape or ()) >= 2


def _axes(dataset: h5py.Dataset, steps: int) -> str:
    if "axistags" in dataset.attrs:
        names = [axis["key"] for axis in json.loads(dataset.attrs["axistags"])["axes"]]
    else:
        stated = dataset.attrs.get("axes", "")
        names = list(stated) if isinstance(stated, str) and stated else [axis.label for axis in dataset.dims]
    axes = "".join(map(axis_letter, names))
    if len(axes) == dataset.ndim and {"Y", "X"} <= set(axes):
        return axes
    # A voxel size says that there is a depth, unless the last axis looks like channels.
    is_volume = steps == 3 and dataset.ndim >= 3 and dataset.shape[-1] >= MIN_SIDE
    return "ZYX".rjust(dataset.ndim, "Q") if is_volume else "Q" * dataset.ndim


def _read_window(path: Path, name: str, window: Window) -> Array:
    with h5py.File(path, "r") as file:
        return file[name][window]
