"""What every kind of annotation becomes."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, Mask, Window
from ..core.errors import SketchEdgesError
from ..core.tiling import overlap, shape_of, within


@dataclass(frozen=True, eq=False)
class Truth:
    """The boundaries of one plane, and where they are known.

    Attributes
    ----------
    boundaries : (people, H, W) bool array
        Each person's boundaries, one pixel wide.
    known : (H, W) bool array
        Where the annotation says whether there is a boundary. The rest is neither trained on nor scored.
    flanks_only : bool
        Nothing was painted as not a boundary, so the only background is beside the boundary strokes.
    sides : (H, W) int8 array, optional
        1 inside an object, −1 on the background, and 0 where the annotation does not say.
    """

    boundaries: Mask
    known: Mask
    flanks_only: bool = False
    sides: Array | None = None

    def __post_init__(self) -> None:
        shapes = self.boundaries.shape, self.known.shape
        if len(shapes[0]) != 3 or shapes[0][1:] != shapes[1] or not self.boundaries.dtype == self.known.dtype == bool:
            raise SketchEdgesError(
                "A Truth holds bool arrays of shapes (people, H, W) and (H, W), "
                f"not {self.boundaries.dtype} {shapes[0]} and {self.known.dtype} {shapes[1]}."
            )
        if self.sides is not None and self.sides.shape != shapes[1]:
            raise SketchEdgesError(f"The sides of a Truth have its shape, {shapes[1]}, not {self.sides.shape}.")

    def crop(self, window: Window) -> "Truth":
        """The part within a window's rows and columns."""
        sides = None if self.sides is None else self.sides[window[-2:]]
        return Truth(self.boundaries[:, *window[-2:]], self.known[window[-2:]], self.flanks_only, sides)

    def reframed(self, held: Window, wanted: Window) -> "Truth":
        """Move it from one window to another that overlaps that. What it did not hold is unknown."""
        shared = overlap(held, wanted)
        assert shared is not None
        source, target = self.crop(within(shared, held)), within(shared, wanted)[-2:]
        known = np.zeros(shape_of(wanted)[-2:], bool)
        boundaries = np.zeros((len(self.boundaries), *known.shape), bool)
        boundaries[:, *target], known[target] = source.boundaries, source.known
        sides = None
        if source.sides is not None:
            sides = np.zeros(known.shape, np.int8)
            sides[target] = source.sides
        return Truth(boundaries, known, self.flanks_only, sides)
