"""Whether the inputs that a file gave fit together. A file that fails here is damaged."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from ..core.polylines import Polyline
from ..core.sparse import Sparse
from ..core.tiling import overlap, whole
from .drawings import AreaMask, Strokes
from .edits import Edit
from .inputs import Inputs


def check_inputs(inputs: Inputs) -> None:
    """Raise `ValueError` unless every drawing and edit is of its type and lies on the image."""
    shape, edits = inputs.image.shape, [edit for step in (*inputs.steps, *inputs.undone) for edit in step]
    points = [getattr(edit, name, None) for edit in edits for name in ("a", "b", "point", "anchor")]
    points += [point for edit in edits for pair in getattr(edit, "overrules", ()) for point in pair]
    rules = [
        len(inputs.calibration.geometry.axes) == len(shape) and np.isfinite(inputs.calibration.spacing()).all(),
        overlap(inputs.window, whole(shape)) == inputs.window,
        isinstance(inputs.name, str) and isinstance(inputs.mask, AreaMask | None),
        all(isinstance(strokes, Strokes) for strokes in inputs.strokes),
        all(isinstance(edit, Edit) for edit in edits),
        all(len(point) == len(shape) and all(type(at) is int for at in point) for point in filter(None, points)),
        all(_lies_on(part, shape) for part in _parts((inputs.mask, inputs.strokes, tuple(edits)))),
    ]
    if not all(rules):
        raise ValueError("its parts do not fit its image")


def _parts(value: Any) -> Iterator[Sparse | Polyline]:
    if isinstance(value, Sparse | Polyline):
        yield value
    elif is_dataclass(value) or isinstance(value, tuple):
        for part in value if isinstance(value, tuple) else (getattr(value, each.name) for each in fields(value)):
            yield from _parts(part)


def _lies_on(part: Sparse | Polyline, shape: tuple[int, ...]) -> bool:
    if isinstance(part, Polyline):
        return part.points.shape[1:] == (2,) and len(part.points) > 0 and bool(np.isfinite(part.points).all())
    inside = all(overlap(patch.window, whole(part.shape)) == patch.window for patch in part.patches)
    return inside and part.shape == shape[-part.ndim :]
