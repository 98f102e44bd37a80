"""What a person has drawn over an image, with a brush or as shapes: strokes to learn from, and the mask."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.arrays import Array, ImageLike, Window
from ..core.errors import SketchEdgesError
from ..core.image.planes import as_array, is_lazy
from ..core.polylines import Polyline
from ..core.sparse import Sparse
from ..core.tiling import whole


@dataclass(frozen=True, eq=False, kw_only=True)
class Drawing:
    """The content of one layer. It is a copy, so that a job can read it while the painting goes on."""

    pixels: ImageLike
    """A `Sparse` array, or a lazy one, in the pixels of the whole image."""
    shapes: tuple[Polyline, ...] | None = None
    """What the pixels were rasterised from, if they were."""
    window: Window | None = None
    """The part of the image that could be drawn on, if that was not all of it."""
    name: str = ""

    @property
    def is_blank(self) -> bool:
        return isinstance(self.pixels, Sparse) and not self.pixels.patches

    @property
    def covered(self) -> ImageLike:
        """The pixels of the window."""
        return self.pixels if self.window is None else self.pixels.cropped(self.window)

    def equals(self, other: "Drawing | None") -> bool:
        """Whether the other says the same of the image, whatever its name."""
        if type(other) is not type(self) or other is None:
            return False
        own = [name for name in self.__dataclass_fields__ if name not in ("pixels", "shapes", "name")]
        is_same = self.pixels is other.pixels or (isinstance(self.pixels, Sparse) and self.pixels.equals(other.pixels))
        return is_same and all(getattr(self, name) == getattr(other, name) for name in own)


@dataclass(frozen=True, eq=False, kw_only=True)
class Strokes(Drawing):
    """An annotation, of one of the kinds that `train` takes."""

    kind: str = "strokes"


@dataclass(frozen=True, eq=False, kw_only=True)
class AreaMask(Drawing):
    """An area that is left out or, with `keep`, the only one that is not. A drawing of one plane serves every plane.

    It is read as `Planes.mask` is: by windows, and true where the image counts.
    """

    keep: bool = False

    @classmethod
    def of(cls, kept: ImageLike, shape: tuple[int, ...]) -> Self:
        """Take an array that is 0 where an image of `shape` is left out."""
        kept = kept if isinstance(kept, cls) else as_array(kept, "A mask")
        if tuple(kept.shape) != shape[-len(kept.shape) :]:
            planes = f", or that of one plane, {shape[-2:]}" * (len(shape) > 2)
            raise SketchEdgesError(f"A mask must have its image's shape, {shape}{planes}, but it has {kept.shape}.")
        if isinstance(kept, cls):
            return kept
        return cls(pixels=kept, keep=True) if is_lazy(kept) else cls(pixels=Sparse.of(np.nan_to_num(kept) == 0))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.pixels.shape)

    def __getitem__(self, window: Window) -> Array:
        return (np.nan_to_num(np.asarray(self.pixels[window])) != 0) == self.keep

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Array:
        return self[whole(self.shape)]
