"""An image as a model sees it: resampled until its structures have the size that the model learnt."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...core.arrays import Window
from ...core.image.intensity import ScaledImage, View
from ...core.image.missing import fill_missing
from ...core.image.resampling import Resampler
from ...core.memory import recall
from ..model import ModelInput


@dataclass(frozen=True)
class Grid:
    """The pixels that a model works on. Detection and training both read the image through this."""

    image: ScaledImage
    expected: ModelInput
    scales: tuple[float, ...]
    """The size of one of its pixels in those of the image, down the rows and along them."""
    inverted: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        """That of one plane."""
        sides = zip(self.image.shape[-2:], self.scales, strict=True)
        return tuple(max(1, round(size / scale)) for size, scale in sides)

    def covering(self, window: Window) -> Window:
        """The window of the grid that lies over one of the image."""
        sides = zip(window[-2:], self.shape, self.image.shape[-2:], strict=True)
        spans = (slice(span.start * new // old, -(-span.stop * new // old)) for span, new, old in sides)
        return (*window[:-2], *spans)

    def key(self, window: Window) -> Hashable:
        """What `recall` knows a window by."""
        spans = tuple((span.start, span.stop) for span in window)
        return self.image.key, self.expected, self.shape, self.inverted, spans

    def view(self, window: Window) -> View:
        """The pixels in a window, with none missing, and how much an edge counts at each."""
        pixels, visible = self.read(window)
        pixels, blank = fill_missing(1 - pixels if self.inverted else pixels)
        if blank is not None:
            visible = ~blank * (np.float32(1) if visible is None else visible)
        return View(pixels if len(pixels) == self.expected.count else np.repeat(pixels, 3, axis=0), visible)

    def read(self, window: Window) -> View:
        """As `ScaledImage.view`, with NaN where the image is missing."""
        return recall(lambda: self._read(window), self.key(window))

    def _read(self, window: Window) -> View:
        expected = self.expected
        # Shrinking comes before normalising, since it lessens the noise. Enlarging comes after, since it disguises it.
        size = tuple(map(min, self.shape, self.image.shape[-2:]))
        read = partial(self.image.view, jointly=expected.colour, grey=expected.count == 1, size=size)
        if size == self.shape:
            return read(window)
        enlarge = Resampler.to_window(window[-2:], size, self.shape)
        pixels, visible = read(window[:-2] + enlarge.source)
        return View(enlarge.apply(pixels), None if visible is None else enlarge.apply(visible).round(4))
