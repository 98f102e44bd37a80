"""A layer's transform and units: reading the size of its pixels, and putting one layer where another is."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.utils.transforms import CompositeAffine

from ...core.arrays import Array

TRANSFORMS = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")


def transform_of(layer: Layer) -> dict[str, Any]:
    """The attributes that place a layer, as napari hands them to a writer."""
    return {name: layer.affine.affine_matrix if name == "affine" else getattr(layer, name) for name in TRANSFORMS}


def pixel_steps(transform: Mapping[str, Any], axes: Sequence[int]) -> Array:
    """Return a square matrix whose columns are the step that one pixel makes along each of some axes.

    Readers put the size in the scale or in the affine, and registration adds shear. napari lets each axis have a unit
    of its own: lengths are given in that of the last, and time in seconds.
    """
    own = CompositeAffine(transform["scale"], rotate=transform["rotate"], shear=transform["shear"]).linear_matrix
    units = transform["units"]

    def factor(unit: Any) -> float:
        return float((1 * unit).m_as(next(filter(unit.is_compatible_with, (units[axes[-1]], "second", unit)))))

    steps = np.array([factor(unit) for unit in units])[:, None] * (np.asarray(transform["affine"])[:-1, :-1] @ own)
    # Only lengths and angles matter, and the triangular factor keeps those.
    return np.asarray(np.linalg.qr(steps[:, list(axes)], mode="r"))


def converted(position: Any, units: Sequence[Any] | None, to_units: Sequence[Any] | None) -> Array:
    """Express the last axes of a position in other units, where those measure the same thing.

    napari shows layers in µm and in nm side by side, so its sliders and camera count in a unit of their own.
    """
    position = np.array(position, float)
    for axis in range(1, min(len(position), len(units or ()), len(to_units or ())) + 1):
        unit, other = units[-axis], to_units[-axis]  # type: ignore[index]
        if unit != other and unit.is_compatible_with(other):
            position[-axis] *= (1 * unit).m_as(other)
    return position


def unit_symbol(unit: Any) -> str:
    return "" if str(unit) == "pixel" else f"{unit:~}"


def place(layer: Layer, transform: Mapping[str, Any]) -> None:
    current = transform_of(layer)
    for name, value in transform.items():
        # Each assignment makes napari slice the layer again.
        if not (current[name] == value if isinstance(value, tuple) else np.array_equal(current[name], value)):
            setattr(layer, name, value)


def as_json(transform: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value.tolist() if isinstance(value, np.ndarray) else list(map(str, value))
        for name, value in transform.items()
    }
