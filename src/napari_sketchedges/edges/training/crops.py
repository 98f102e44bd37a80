"""Cutting the annotated parts out of the training images, within a bound on memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...annotations import Truth
from ...core.arrays import Window
from ...core.errors import advise
from ...core.image.intensity import ScaledImage
from ...core.image.missing import fill_missing
from ...core.settings.training import TrainSettings
from ..examples import Example

_MAX_GREY_PIXELS = 2**24
"""The crops of grey images may hold this many pixels. Each takes a few hundred bytes while training."""
_SHARED_COST = 3
"""A pixel's gradient channels, which all images have, take about as much memory as this many image channels."""
_PREVIEW_DIVISOR = 8
"""A preview gets this much less, to stay quick."""


@dataclass(frozen=True)
class Crop:
    """An annotated window of a training image. Its pixels have not been read."""

    image_index: int
    image: ScaledImage
    window: Window
    truth: Truth

    def unmasked(self) -> Self:
        """Forget the annotation where the image's mask leaves it out."""
        truth = self.truth
        kept = ~self.image.planes.left_out(self.window).reshape(truth.known.shape)
        return replace(self, truth=replace(truth, boundaries=truth.boundaries & kept, known=truth.known & kept))

    def read(self, is_colour: bool, sparse: bool = False) -> Example:
        """Read the pixels. Nothing is known where they are missing, or just beside that."""
        pixels, blank = fill_missing(replace(self.image, sparse=sparse).read(self.window, jointly=is_colour))
        known = self.truth.known if blank is None else self.truth.known & ~blank
        return Example(pixels, is_colour, self.truth.boundaries, known, self.image_index, self.truth.sides)


def within_memory_budget(crops: Sequence[Crop], channels: int, settings: TrainSettings) -> list[Crop]:
    """Keep a seeded draw of the crops that fits in memory. Most annotations fit whole.

    Crops with a boundary and crops without are drawn in equal areas until one kind runs out, and a boundary comes
    first. So no amount of background paint can crowd the boundaries out.
    """
    is_preview = settings.quality == "preview"
    budget = _MAX_GREY_PIXELS * (_SHARED_COST + 1) // (_SHARED_COST + channels)
    budget //= _PREVIEW_DIVISOR if is_preview else 1
    areas = np.array([crop.truth.known.size for crop in crops])
    is_background = np.array([not (crop.truth.boundaries & crop.truth.known).any() for crop in crops])
    shuffled = np.random.default_rng(settings.seed).permutation(len(crops))
    area_before = np.zeros_like(areas)
    for kind in (shuffled[is_background[shuffled]], shuffled[~is_background[shuffled]]):
        area_before[kind] = np.cumsum(areas[kind]) - areas[kind]
    order = np.lexsort((is_background, area_before))
    kept = np.sort(order[: max(int(np.searchsorted(np.cumsum(areas[order]), budget, "right")), 1)])
    if len(kept) < len(crops) and not is_preview:
        share = areas[kept].sum() / areas.sum()
        advise(f"There is more annotation than fits in memory, so the model learnt from a random {share:.0%} of it.")
    return [crops[index] for index in kept]
