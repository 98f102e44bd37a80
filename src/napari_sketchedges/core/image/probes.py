"""A few windows that stand for a whole image, at a cost that does not grow with it."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from ..arrays import Array, FloatImage
from ..tiling import scatter, shape_of, whole
from .filters import blur
from .intensity import ScaledImage, View
from .missing import fill_missing
from .resampling import Resampler

_PLACES = 13
_ORDER = [5 * turn % _PLACES for turn in range(4, 4 + _PLACES)]
"""Any few in a row lie far apart."""
_LEAST_VISIBLE = 0.02
_LINE_SIGMA, _SURROUND_SIGMA = 1.5, 4.0
_LARGEST = 1e30


class Probe(NamedTuple):
    """A window that holds some picture."""

    pixels: FloatImage
    """(channels, rows, columns) in 0..1, by its own range."""
    weight: FloatImage
    """(rows, columns), 0 where it is missing or holds only noise."""

    @classmethod
    def of(cls, view: View) -> "Probe":
        pixels, blank = fill_missing(view.pixels)
        weight = np.ones(pixels.shape[1:], np.float32) if view.visible is None else view.visible
        return cls(pixels, weight if blank is None else weight * ~blank)

    def enlarged(self, factor: float) -> "Probe":
        shape = [round(side * factor) for side in self.weight.shape]
        enlarge = Resampler.to_window(whole(shape), self.weight.shape, shape)
        return Probe(enlarge.apply(self.pixels), enlarge.apply(self.weight))


def take_probes(
    image: ScaledImage, size: Sequence[int], side: int, pixels: int, *, jointly: bool, grey: bool, busiest: bool = False
) -> list[Probe]:
    """Read windows that are not empty, until they hold about so many `pixels` or the places to look run out.

    Parameters
    ----------
    image : ScaledImage
    size : (int, int)
        The rows and columns that the planes are shrunk to.
    side : int
        The side of a window. A plane of no more than `pixels` is taken whole.
    pixels : int
    jointly, grey : bool
        As for `ScaledImage.view`.
    busiest : bool
        Start where there is most to see. That finds a lone line, but also any text or bar.
    """
    shape = (*image.shape[:-2], *size)
    places = scatter(shape, _PLACES, max(size) if prod(size) <= pixels else side)
    probes: list[Probe] = []
    places = [places[index] for index in _ORDER if index < len(places)]
    if busiest:
        places.sort(key=lambda window: -_contrast(image.values(window, grey=grey, size=size)))
    for window in places:
        if sum(probe.weight.size for probe in probes) + prod(shape_of(window)) / 2 > pixels:
            break
        probe = Probe.of(image.view(window, jointly=jointly, grey=grey, size=size, alone=True))
        if probe.weight.mean() > _LEAST_VISIBLE:
            probes.append(probe)
    return probes


def _contrast(values: Array) -> float:
    """Of lines a few pixels wide, in the image's own units."""
    pixels = np.clip(values, -_LARGEST, _LARGEST).astype(np.float32)
    band = blur(pixels, _LINE_SIGMA) - blur(pixels, _SURROUND_SIGMA)
    return float(np.square(band[np.isfinite(band)], dtype=np.float64).sum())
