"""How the trained parts of a model are stored.

A part is a dataclass in a field of `Model`. Each of its own fields is an array, another dataclass, or a JSON value, and
is stored under its dotted place in the model, such as "forest.trees.sizes". To add a part, give `Model` a field that
defaults to None, and list the arrays of its class here.
"""

import zipfile
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from io import BytesIO
from math import prod
from typing import Any, get_args, get_type_hints

import numpy as np

from ..core.arrays import Array
from ..core.errors import SketchEdgesError
from .calibration import Curve
from .edgels.booster import Booster
from .edgels.projection import Projection
from .interior.classifier import Interior
from .merge.classifier import WallClassifier
from .model import Model
from .tokens.forest import Forest
from .trees import Trees

_ARRAYS: dict[type, dict[str, tuple[type, int]]] = {
    Trees: {"feature": (np.int32, 1), "threshold": (np.int16, 1), "sizes": (np.int32, 1)},
    Forest: {"strength": (np.uint8, 1), "shape": (np.uint16, 1), "shapes": (np.uint8, 3), "tokens": (np.uint8, 3)},
    Booster: {"values": (np.float32, 1), "calibration": (np.float32, 1), "channels": (np.int32, 1)},
    Interior: {"values": (np.float32, 1), "channels": (np.int32, 1)},
    Curve: {"knots": (np.float32, 1)},
    Projection: {"weights": (np.int8, 2), "scale": (np.float32, 1), "offset": (np.float32, 1)},
    WallClassifier: {"values": (np.float32, 1), "ranges": (np.float32, 2), "channels": (np.int32, 1)},
}
"""The arrays of each class, with their types and numbers of axes."""
_MAX_MAGNITUDE = 1e6
"""No trained value comes near this, and sums of values under it cannot overflow."""


def take_apart(model: Model, names: Sequence[str]) -> tuple[dict[str, Array], dict[str, Any]]:
    """The arrays and the JSON values of the named parts, by their places."""
    arrays: dict[str, Array] = {}
    values: dict[str, Any] = {}

    def visit(part: Any, owner: str) -> None:
        for field in fields(part):
            value, place = getattr(part, field.name), f"{owner}.{field.name}"
            if declared := _ARRAYS.get(type(part), {}).get(field.name):
                arrays[place] = np.ascontiguousarray(value, declared[0])
            elif isinstance(value, Model):
                continue  # It has a header of its own.
            elif is_dataclass(value):
                visit(value, place)
            else:
                values[place] = value

    for name in names:
        visit(getattr(model, name), name)
    return arrays, values


def put_together(names: Sequence[str], folder: zipfile.Path, values: dict[str, Any]) -> dict[str, Any]:
    """Invert `take_apart`. The file chooses no class: they all come from the annotations of `Model`."""

    def read(owner: type, name: str, place: str) -> Any:
        if declared := _ARRAYS.get(owner, {}).get(name):
            return _read_array(folder, place, declared)
        if place in values:
            return values[place]
        hint = get_type_hints(owner)[name]
        kinds = [kind for kind in (hint, *get_args(hint)) if isinstance(kind, type) and is_dataclass(kind)]
        if not kinds:
            raise SketchEdgesError(f"it lacks the value of {place}")
        return kinds[0](**{one.name: read(kinds[0], one.name, f"{place}.{one.name}") for one in fields(kinds[0])})

    return {name: read(Model, name, name) for name in names}


def _read_array(folder: zipfile.Path, name: str, declared: tuple[type, int]) -> Array:
    """Not `np.load`, which allocates whatever size a header declares."""
    stream = BytesIO((folder / f"{name}.npy").read_bytes())
    np.lib.format.read_magic(stream)
    shape, transposed, dtype = np.lib.format.read_array_header_1_0(stream)
    data = bytearray(stream.read())
    if (dtype, len(shape)) != declared or transposed or prod(shape) * dtype.itemsize != len(data):
        raise SketchEdgesError(f"its array {name} has the wrong type or size")
    array = np.frombuffer(data, dtype).reshape(shape)
    if dtype.kind == "f" and not (np.abs(array) < _MAX_MAGNITUDE).all():
        raise SketchEdgesError(f"its array {name} holds impossible numbers")
    return array
