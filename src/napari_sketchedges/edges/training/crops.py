"""An annotated part of a training image: its pixels and its truth, at any scale."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy import ndimage as ndi

from ...annotations import Truth
from ...annotations.corridors import Corridors
from ...annotations.lines import draw_lines, flank_reach, flanks
from ...annotations.windows import block_sides
from ...core.arrays import FloatImage, Mask, Window
from ...core.image.filters import widen
from ...core.image.intensity import ScaledImage
from ...core.image.missing import fill_missing
from ...core.tiling import shape_of, with_halo
from ..detection.grid import Grid
from ..examples import Example
from ..model import ModelInput
from .evidence import TOLERANCE, Evidence

FOREST_CONTEXT = 48
"""Pixels kept round the annotation for the trees, which cover a patch and the blur of its channels."""
BOOSTER_CONTEXT = 162
"""Pixels kept for the booster: the reach of a model from a few strokes. With less, its wide features see padding."""


@dataclass(frozen=True)
class Crop:
    """An annotated window of a training image. Its pixels have not been read."""

    image_index: int
    image: ScaledImage
    window: Window
    truth: Truth
    kind: str
    complete: bool
    scale: float = 1.0
    """The window and the truth are in pixels this many times as large as the image's."""

    @property
    def key(self) -> Hashable:
        """What `recall` knows its pixels by."""
        return self._grid(is_colour=False).key(self.window)

    @property
    def length(self) -> int:
        """The pixels of boundary that the first person drew."""
        return int(np.count_nonzero(self.truth.boundaries[0] & self.truth.known))

    @property
    def denying_paint(self) -> Mask:
        """Where strokes say that there is no boundary."""
        sides = self.truth.sides if self.kind == "strokes" else None
        return np.zeros_like(self.truth.known) if sides is None else (sides != 0) & self.truth.known

    def unmasked(self) -> Self:
        """Forget the annotation where the image is masked or missing."""
        truth, planes = self.truth, self.image.planes
        kept = ~planes.left_out(self.window).reshape(truth.known.shape)
        if planes.data.dtype.kind == "f":
            kept = kept & np.isfinite(planes.read(self.window, planes.channels)).all(axis=0)
        return replace(self, truth=replace(truth, boundaries=truth.boundaries & kept, known=truth.known & kept))

    def widened(self) -> Self:
        """Take in the whole block that it lies in: a sample of the unpainted image, which no stroke changes."""
        rows, columns = (np.flatnonzero(self.truth.known.any(axis=axis)) for axis in (1, 0))
        spans = []
        for known, span, side in zip((rows, columns), self.window[-2:], block_sides(self.image.shape), strict=True):
            first, last = (span.start + known[[0, -1]]).tolist()
            start = (first + last) // 2 // side * side
            # Paint strays a little over a block's edge when it is snapped, or if its area began elsewhere.
            spans.append(slice(min(start, first + FOREST_CONTEXT // 2), max(start + side, last - FOREST_CONTEXT // 2)))
        window = (*self.window[:-2], *with_halo(tuple(spans), FOREST_CONTEXT, self.image.shape[-2:]))
        return replace(self, window=window, truth=self.truth.reframed(self.window, window))

    def at_scale(self, scale: float) -> Self:
        """Move it from the image's pixels to those of a model that works at a scale."""
        grid, truth = replace(self, scale=scale)._grid(is_colour=False), self.truth
        if grid.shape == self.image.shape[-2:]:
            return self
        window, zoom = grid.covering(self.window), np.divide(grid.shape, self.image.shape[-2:])
        old, new = (np.array([span.start for span in each[-2:]]) for each in (self.window, window))
        shape = shape_of(window)[-2:]
        shift = (old + 0.5) * zoom - 0.5 - new
        people = (
            [replace(line, points=line.points * zoom + shift) for line in Corridors.of(person, 1.0).lines()]
            for person in truth.boundaries
        )
        boundaries = np.array([draw_lines(lines, shape) for lines in people])
        nearest = partial(
            ndi.affine_transform, matrix=1 / zoom, offset=-shift / zoom, output_shape=shape, order=0, mode="nearest"
        )
        known = nearest(truth.known)
        if self.kind != "regions":  # Flanks are as wide as the trees need them, at any scale.
            known |= flanks(line := boundaries[0] & widen(known, 1), line)
        sides = None if truth.sides is None else nearest(truth.sides)
        return replace(self, window=window, truth=Truth(boundaries, known, truth.flanks_only, sides), scale=scale)

    def pixels(self, is_colour: bool, sparse: bool = False) -> tuple[FloatImage, Mask | None]:
        """Read them, and say where they are missing or just beside that, if anywhere."""
        return fill_missing(self._grid(is_colour, sparse).read(self.window).pixels)

    def read(self, is_colour: bool, sparse: bool = False) -> Example:
        """Read the pixels. Nothing is known where they are missing."""
        pixels, blank = self.pixels(is_colour, sparse)
        known = self.truth.known if blank is None else self.truth.known & ~blank
        return Example(pixels, is_colour, self.truth.boundaries, known, self.image_index, self.truth.sides)

    def evidence(self, maps: FloatImage, crests: Mask, tolerance: float = TOLERANCE) -> Evidence:
        """Hold (maps, rows, columns) against the annotation."""
        known, boundaries = self.truth.known, self.truth.boundaries
        # The flanks of a stroke are no more than a guess, since other lines branch off through them.
        clear = tolerance + 1 if self.complete or self.kind != "outlines" else flank_reach()
        denied = self.denying_paint if self.kind == "strokes" and not self.complete else known
        denied = denied & ~widen(boundaries.max(axis=0), int(clear) - 1)
        return Evidence.of(maps, crests & known if self.complete else crests, boundaries & known, denied, tolerance)

    def _grid(self, is_colour: bool, sparse: bool = False) -> Grid:
        planes = self.image.planes
        expected = ModelInput(len(planes.channels), is_colour, planes.chosen_channels)
        return Grid(replace(self.image, sparse=sparse), expected, (self.scale, self.scale))


def images_of(crops: Sequence[Crop]) -> list[ScaledImage]:
    """Each image that the crops lie in, once."""
    return list({crop.image_index: crop.image for crop in crops}.values())
