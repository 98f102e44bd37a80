"""Running the network on a picture of any size, in overlapping windows that fade into each other.

The windows follow from the picture's shape alone, and each is always read whole. So a token is the same whichever tile
asks for it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from math import ceil
from typing import Self

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage, Window
from ...core.image.quantising import to_bytes
from ...core.image.resampling import Resampler
from ...core.memory import recall
from ...core.settings.recipe import PretrainedSettings
from ...core.tiling import overlap, shape_of, whole, within
from .network import PATCH, TRAINED_SIDE, load_network

_OVERLAP = 6
"""The least that two windows share, in tokens."""
_DEVIATIONS_KEPT = 8
"""A standardised token is clipped to this, to fit bytes. Under one value in a thousand lies beyond."""


@dataclass(frozen=True)
class Picture:
    """The whole plane that a block of pixels was cut from."""

    read: Callable[[Window], FloatImage]
    shape: tuple[int, ...]
    origin: tuple[int, ...] = (0, 0)
    """Where the block begins."""

    @classmethod
    def of(cls, pixels: FloatImage) -> Self:
        """For a block that is all there is."""
        return cls(lambda window: pixels[:, *window], pixels.shape[1:])


@dataclass(frozen=True)
class TokenGrid:
    """A picture as squares of `settings.stride` pixels, each of which is one token. Its windows count in those."""

    picture: Picture
    channels: Array
    """The one, two or three that the network sees as red, green and blue."""
    settings: PretrainedSettings

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(ceil(side / self.settings.stride) for side in self.picture.shape)

    def covering(self, window: Window) -> Window:
        """The tokens that lie over a window of the block."""
        stride, spans = self.settings.stride, zip(window, self.picture.origin, strict=True)
        return tuple(slice((span.start + at) // stride, ceil((span.stop + at) / stride)) for span, at in spans)

    def windows(self, area: Window) -> list[Window]:
        """Those in which the network runs, and which reach into an area."""
        return [window for window in product(*map(_spans, self.shape)) if overlap(window, area)]

    def pixels(self, window: Window) -> FloatImage:
        """What the network is shown in one of the `windows`."""
        stride = self.settings.stride
        spans = zip(window, self.picture.shape, strict=True)
        pixels = self.picture.read(tuple(slice(span.start * stride, min(span.stop * stride, n)) for span, n in spans))
        missing = np.multiply(shape_of(window), stride) - pixels.shape[1:]
        pixels = np.pad(pixels[np.resize(self.channels, 3)], [(0, 0), *((0, n) for n in missing)], "symmetric")
        if stride != PATCH:
            size = [side * PATCH for side in shape_of(window)]
            pixels = Resampler.to_window(whole(size), pixels.shape[1:], size).apply(pixels)
        return pixels

    def tokens(self, pixels: FloatImage) -> ByteImage:
        """Run the network on a window's `pixels`. Return (rows, columns, values)."""
        layers = self.settings.layers

        def run() -> ByteImage:
            tokens = load_network(layers).run(pixels)
            tokens *= 0.5 / _DEVIATIONS_KEPT
            tokens += 0.5
            return to_bytes(tokens)

        return recall(run, layers, pixels)  # The folds of a training share them.

    def blend(self, area: Window, parts: Sequence[Array]) -> FloatImage:
        """Join an area from (rows, columns, values) for each of its `windows`."""
        total = np.zeros((*shape_of(area), parts[0].shape[-1]), np.float32)
        weight = np.zeros((*shape_of(area), 1), np.float32)
        for window, values in zip(self.windows(area), parts, strict=True):
            shared = overlap(window, area)
            assert shared is not None
            fade = np.outer(*(fading(side, _OVERLAP) for side in shape_of(window)))[*within(shared, window), None]
            total[within(shared, area)] += fade * values[within(shared, window)]
            weight[within(shared, area)] += fade
        return np.divide(total, weight, out=total)


def fading(length: int, ramp: int) -> FloatImage:
    """Weights that rise over so many steps at each end. Where two overlap by that many, they add up to 1."""
    centres = np.arange(length, dtype=np.float32) + 0.5
    return np.minimum(np.minimum(centres, length - centres) / ramp, 1)


def _spans(size: int) -> list[slice]:
    """As few as cover an axis, all of one length and evenly spread."""
    count = max(ceil((size - _OVERLAP) / (TRAINED_SIDE - _OVERLAP)), 1)
    side = ceil((size + (count - 1) * _OVERLAP) / count)
    starts = (index * (size - side) // max(count - 1, 1) for index in range(count))
    return [slice(start, start + side) for start in starts]
