"""Taking in an annotation, however it is stored, and reading windows of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, ImageLike, Window
from ..errors import SketchEdgesError
from ..images import as_array
from ..skeleton import skeleton
from .truth import Truth


@dataclass(frozen=True)
class Annotation:
    """One image's annotation."""

    maps: tuple[ImageLike, ...] | Truth

    @classmethod
    def of(cls, annotation: Any, kind: str, shape: tuple[int, ...], *, complete: bool = False) -> "Annotation":
        if isinstance(annotation, Truth):
            return cls(annotation)
        maps = [as_array(m) for m in (annotation if isinstance(annotation, list | tuple) else [annotation])]
        if any(m.shape != shape for m in maps):
            raise SketchEdgesError(f"An annotation must have its image's shape, {shape}, not {maps[0].shape}.")
        return cls(tuple(maps))

    def read(self, window: Window) -> Array:
        return np.stack([np.asarray(m[window]).reshape(m[window].shape[-2:]) for m in self.maps])

    def truth(self, window: Window) -> Truth:
        if isinstance(self.maps, Truth):
            return self.maps.crop(window)
        lines = np.stack([skeleton(plane > 0) for plane in self.read(window)])
        return Truth(lines, np.ones(lines.shape[1:], bool))
