"""What every kind of annotation becomes."""

from dataclasses import dataclass

from ..core.arrays import Array, Mask, Window
from ..core.errors import SketchEdgesError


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
