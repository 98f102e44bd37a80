"""Which pixels of an analysis's area count. The edge of the rest is a border, as that of the image is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Mask
from ..core.image.intensity import scale_image
from ..core.tiling import shape_of, tiles, within
from ..edges.detection.channels import choose_channels
from .inputs import Inputs


@dataclass(frozen=True)
class Coverage:
    """Each mask has the area's shape, and is None if it would be true everywhere."""

    inputs: Inputs

    @cached_property
    def unmasked(self) -> Mask | None:
        """Where the image is neither masked nor missing."""
        image, window = self.inputs.masked_image, self.inputs.window
        may_be_missing = self.inputs.model is not None and image.data.dtype.kind == "f"
        if image.mask is None and not may_be_missing:
            return None
        kept = ~image.left_out(window)
        for plane in tiles(window, shape_of(window)[-2:]) if may_be_missing else ():
            kept[within(plane, window)] &= np.isfinite(image.read(plane, image.channels)).all(axis=0)
        return None if kept.all() else kept

    @cached_property
    def pictured(self) -> Mask | None:
        """`unmasked`, less the padding that registration or rotation has left round the picture."""
        model, window = self.inputs.model, self.inputs.window
        if model is None:
            return self.unmasked
        image = scale_image(choose_channels(self.inputs.masked_image, model, None, None))
        padded = np.zeros(shape_of(window), bool)
        for plane in tiles(window, shape_of(window)[-2:]):
            if padding := image.padding(plane[:-2]):
                padded[within(plane, window)] = padding.covers(plane[-2:])
        if not padded.any():
            return self.unmasked
        return ~padded if self.unmasked is None else self.unmasked & ~padded
