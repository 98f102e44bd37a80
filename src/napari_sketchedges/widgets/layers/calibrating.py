"""Between an image layer's transform and the calibration of its analysis."""

from collections.abc import Sequence

import numpy as np
from napari.layers import Layer

from ...analysis.calibration import Calibration, cosines_of
from ...io.geometry import LENGTHS, PIXEL, Geometry, unnamed_axes
from .frames import Frame
from .transforms import as_json, pixel_steps, transform_of, unit_symbol

NAMED_AXES = ("TZYX", "ZTYX", "TYX", "ZYX")


def calibration_of(frame: Frame) -> Calibration:
    """Read the size, the shear and the place of a layer's pixels."""
    transform, unit = transform_of(frame.layer), unit_symbol(frame.layer.units[frame.axes[-1]])
    axes = frame.axis_names if frame.axis_names in NAMED_AXES else unnamed_axes(len(frame.shape))
    steps = pixel_steps(transform, frame.axes)
    size = np.linalg.norm(steps, axis=0)
    # Twelve digits drop the noise of the matrix products, which would otherwise show in every table.
    sizes = {axis: float(f"{step:.12g}") for axis, step in zip(axes, size, strict=True)}
    if not unit and all(step == 1 for axis, step in sizes.items() if axis != "T"):
        sizes = {axis: step for axis, step in sizes.items() if axis == "T"}
    if "T" in axes and sizes["T"] == 1 and not unit_symbol(frame.layer.units[frame.axes[axes.index("T")]]):
        del sizes["T"]
    corner = -np.array(frame.layer.world_to_data(np.zeros(frame.layer.ndim)))[frame.axes] * size
    origin = {axis: float(at) for axis, at in zip(axes, corner, strict=True) if abs(at) > 1e-9 and axis != "Q"}
    placement = as_json(frame.uncropped().placement(spatial_only=True))
    return Calibration(Geometry(axes, sizes, unit, origin), cosines_of(steps[:, -3:]), placement)


def calibrate(frame: Frame, layers: Sequence[Layer], spacing: Sequence[float], unit: str) -> None:
    """Give an image's layers a size of pixel along each spatial axis. Time keeps its own step and unit."""
    name = LENGTHS[unit][1] if unit in LENGTHS else PIXEL
    spatial = {
        axis: size
        for axis, letter, size in zip(frame.axes, calibration_of(frame).geometry.axes, spacing, strict=True)
        if letter != "T"
    }
    for layer in layers:
        units = [name if axis in spatial else own for axis, own in enumerate(layer.units)]
        unitless = transform_of(layer) | {"units": [layer.units[-1]] * layer.ndim}
        stretch = np.ones(layer.ndim)
        stretch[list(spatial)] = list(spatial.values()) / np.linalg.norm(pixel_steps(unitless, list(spatial)), axis=0)
        layer.units = units
        layer.scale, layer.translate = layer.scale * stretch, layer.translate * stretch
