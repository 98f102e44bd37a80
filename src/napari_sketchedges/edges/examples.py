"""What training learns from: crops with their truth, turned copies of them, and folds for cross-fitting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.arrays import Array, FloatImage, Mask
from ..core.image.colour import to_grey, to_luv
from ..core.tiling import with_halo

MIN_PARTS_TO_ALTERNATE = 16
"""With fewer images or crops than this, two folds of whole ones would differ too much from each other."""
_FOLD_SQUARE = 48
"""The side of the checkerboard's squares: several patches, so that few patches span both folds."""
_GREY_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Example:
    """A normalised crop, (channels, rows, columns), with each person's boundaries and where they are known."""

    pixels: FloatImage
    is_colour: bool
    boundaries: Mask
    known: Mask
    image_index: int = 0
    """Which of the training images it was cut from."""
    sides: Array | None = None
    """As `Truth.sides`."""
    fold: Mask | None = None
    """Its pixels in fold two of two, if that has been decided."""
    base: FloatImage | None = None
    """The map of the model that is built on."""

    @property
    def image(self) -> FloatImage:
        """What the forest reads."""
        return to_luv(self.pixels) if self.is_colour else self.pixels

    def trimmed(self, margin: int) -> Self:
        """The part that lies within `margin` of the box round what is known."""
        rows, columns = (np.flatnonzero(self.known.any(axis=axis)) for axis in (1, 0))
        box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        down, along = with_halo(box, margin, self.known.shape)
        return self._mapped(lambda values: values[..., down, along])

    def turned(self, orientation: int) -> Self:
        """One of the eight flips and quarter turns. 0 is the example itself, and 1 its mirror image."""
        return self._mapped(lambda values: turn(values, orientation))

    def in_grey(self) -> Self:
        return replace(self, pixels=np.broadcast_to(to_grey(self.pixels), self.pixels.shape))

    def _mapped(self, change: Callable[[Array], Array]) -> Self:
        arrays = {name: getattr(self, name) for name in ("pixels", "boundaries", "known", "sides", "fold", "base")}
        return replace(self, **{name: None if values is None else change(values) for name, values in arrays.items()})  # type: ignore[arg-type]


def turn(values: Array, orientation: int) -> Array:
    """Flip and turn the last two axes, as `Example.turned` does."""
    values = values[..., :: -1 if orientation & 4 else 1, :: -1 if orientation & 1 else 1]
    return values.swapaxes(-1, -2) if orientation & 2 else values


def augment(examples: Sequence[Example], orientations: int, also_grey: bool) -> list[Example]:
    """Each example in several orientations. With `also_grey`, a quarter of the copies lose their colour."""
    is_grey = np.random.default_rng(0).random((len(examples), orientations)) < _GREY_SHARE * also_grey
    return [
        (example.in_grey() if example.is_colour and is_grey[index, turn] else example).turned(turn)
        for index, example in enumerate(examples)
        for turn in range(orientations)
    ]


def second_fold(examples: Sequence[Example]) -> list[Mask]:
    """Each example's pixels in fold two of two: by image where there are many, else as dealt, by crop or by square."""
    images, parts = np.unique([example.image_index for example in examples], return_inverse=True)
    if len(images) < MIN_PARTS_TO_ALTERNATE:
        if len(dealt := [example.fold for example in examples if example.fold is not None]) == len(examples):
            return dealt
        parts = np.arange(len(examples))
    shapes = [example.known.shape for example in examples]
    if len(examples) >= MIN_PARTS_TO_ALTERNATE:
        return [np.broadcast_to(part % 2 == 1, shape) for part, shape in zip(parts, shapes, strict=True)]
    return [(np.indices(shape) // _FOLD_SQUARE).sum(axis=0) % 2 == 1 for shape in shapes]


def split_in_two(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Halve the annotation, as `second_fold` says."""
    halves: tuple[list[Example], list[Example]] = ([], [])
    for example, fold in zip(examples, second_fold(examples), strict=True):
        for half, pixels in zip(halves, (~fold, fold), strict=True):
            if (known := example.known & pixels).any():
                half.append(example if pixels.all() else replace(example, known=known))
    return halves
