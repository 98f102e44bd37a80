"""What training learns from: crops with their truth, turned copies of them, and folds for cross-fitting."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.arrays import Array, FloatImage, Mask
from ..core.image.colour import to_grey, to_luv

_FOLD_BY_IMAGE_FROM = 16
_FOLD_SQUARE = 48


@dataclass(frozen=True, eq=False)
class Example:
    """A normalised crop, (channels, rows, columns), with each person's boundaries and where they are known."""

    pixels: FloatImage
    is_colour: bool
    boundaries: Mask
    known: Mask

    @property
    def image(self) -> FloatImage:
        """What the forest reads."""
        return to_luv(self.pixels) if self.is_colour else self.pixels

    def turned(self, orientation: int) -> Self:
        """One of the eight flips and quarter turns. 0 is the example itself, and 1 its mirror image."""

        def turn(values: Array) -> Array:
            values = values[..., :: -1 if orientation & 4 else 1, :: -1 if orientation & 1 else 1]
            return values.swapaxes(-1, -2) if orientation & 2 else values

        return replace(self, pixels=turn(self.pixels), boundaries=turn(self.boundaries), known=turn(self.known))

    def in_grey(self) -> Self:
        return replace(self, pixels=np.broadcast_to(to_grey(self.pixels), self.pixels.shape))


def augment(examples: Sequence[Example], orientations: int, also_grey: bool) -> list[Example]:
    """Each example in several orientations. With `also_grey`, a quarter of the copies lose their colour."""
    is_grey = np.random.default_rng(0).random((len(examples), orientations)) < 0.25 * also_grey
    return [
        (example.in_grey() if example.is_colour and is_grey[index, turn] else example).turned(turn)
        for index, example in enumerate(examples)
        for turn in range(orientations)
    ]


def split_in_two(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Halve the annotation: by image where there are many, else like a checkerboard within each."""
    if len(examples) >= _FOLD_BY_IMAGE_FROM:
        return list(examples[::2]), list(examples[1::2])
    halves: tuple[list[Example], list[Example]] = ([], [])
    for example in examples:
        rows, columns = np.indices(example.known.shape)
        is_black = (rows // _FOLD_SQUARE + columns // _FOLD_SQUARE) % 2 == 0
        for half, squares in zip(halves, (is_black, ~is_black), strict=True):
            if (known := example.known & squares).any():
                half.append(replace(example, known=known))
    return halves
