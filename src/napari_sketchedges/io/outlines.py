"""What the files for ImageJ and for QuPath share: a region's outline in one plane, and that plane's place."""

from collections.abc import Sequence
from typing import NamedTuple

from ..core.arrays import Array

Place = tuple[int, int] | None
"""A slice and a frame, counted from 0, or None in an image of one plane."""


class Outline(NamedTuple):
    """A region in one plane."""

    label: int
    polygons: list[list[Array]]
    """As `region_polygons` gives them, in the pixels of the whole image."""
    plane: tuple[int, ...]
    place: Place
    measurements: dict[str, float]


def place_of(plane: tuple[int, ...], shape: Sequence[int], axes: str) -> Place:
    """Several axes of one kind are counted through as one."""
    if not plane:
        return None
    z = t = 0
    for axis, index in enumerate(plane):
        letter = axes[axis : axis + 1].upper()
        if letter == "T" or (letter != "Z" and axis < len(plane) - 1):
            t = t * shape[axis] + index
        else:
            z = z * shape[axis] + index
    return z, t
