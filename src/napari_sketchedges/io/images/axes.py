"""Deciding which axis of a file is which: from the user, from the file, or by napari's rule."""

import re

from ...core.arrays import ImageLike
from ...core.errors import SketchEdgesError
from ...core.image.planes import as_planes
from ..geometry import unnamed_axes

MAX_LIKELY_CHANNELS = 8


class AmbiguousAxes(SketchEdgesError):
    """A file that `guess` would let through."""


def resolve_axes(data: ImageLike, stored: str, axes: str, channel_axis: int | None, name: str, guess: bool) -> str:
    """Return a letter for each axis of `data`, given those `stored` in the file and the user's two options."""
    shape = " × ".join(map(str, data.shape))
    if axes:
        chosen = axes.upper()
        if len(chosen) != len(data.shape) or not _is_valid(chosen):
            raise SketchEdgesError(
                f"--axes needs one of T, Z, C, Y, X for each axis, with Y and then X last or before C, "
                f'but it is "{axes}" and "{name}" is {shape}.'
            )
        chosen = _keeping_colour(chosen, stored)
        if channel_axis is not None and chosen[channel_axis % len(chosen)] not in "CS":
            raise SketchEdgesError(f"--axes {axes} and --channel-axis {channel_axis} disagree. Give only one of them.")
        return chosen
    if channel_axis is not None:
        axis = as_planes(data, channel_axis, [0]).channel_axis
        assert axis is not None
        others = re.sub("[CSYX]", "Q", stored[:axis] + stored[axis + 1 :])[:-2] + "YX"
        return _keeping_colour(others[:axis] + "C" + others[axis:], stored)
    if set(stored) == {"Q"}:
        planes = as_planes(data)
        last = "" if planes.channel_axis is None else "S" if planes.is_colour else "C"
        stored = unnamed_axes(len(planes.shape)) + last
    if guess:
        return stored if _is_valid(stored) else unnamed_axes(len(stored))
    if not _is_valid(stored):
        raise AmbiguousAxes(
            f'Rows and columns must be the last axes, but "{name}" ({shape}) has {stored}. '
            "Save it in another order, or rename its axes with --axes."
        )
    stack = [(axis, size) for axis, size in enumerate(data.shape) if stored[axis] == "Q" and size > 1]
    short = [axis for axis, size in stack if size <= MAX_LIKELY_CHANNELS]
    if len(stack) > 1 and short and not {"C", "S"} & set(stored):
        example = list(("Q" * len(stored) + "TZ")[3 - len(stored) :] + "YX")
        example.insert(short[-1], "C")
        raise AmbiguousAxes(
            f'"{name}" is {shape} and does not name its axes, so axis {short[-1]} could be channels or planes. '
            f"Set --channel-axis {short[-1]}, or name them all, as in --axes {''.join(example)}."
        )
    return stored


def _is_valid(axes: str) -> bool:
    named = axes.replace("Q", "")
    return len(set(named)) == len(named) and bool(re.fullmatch("[TZQCS]*Y[CS]?X[CS]?", axes))


def _keeping_colour(axes: str, stored: str) -> str:
    """Naming the channel axis does not stop red, green and blue from being a colour."""
    return "".join("S" if (new, old) == ("C", "S") else new for new, old in zip(axes, stored, strict=True))
