"""Whether the round things in an image are bright or dark, and how large, from a few probes and with no model."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod, sqrt
from typing import NamedTuple

import numpy as np

from ..arrays import Array, FloatImage
from .filters import blur
from .intensity import ScaledImage
from .probes import Probe, take_probes
from .pyramids import halve

SIGMAS = 2 ** (np.arange(13) / 2)
"""The sizes that are tried, as the σ of a Gaussian in pixels: 1 to 64."""
_DIAMETER_PER_SIGMA = 2.6
_PROBE_SIDE, _PROBE_PIXELS = 384, 2**19
_SMALLEST_LEVEL = 6
_FEWEST_SIGMAS = 10
"""A probe is at least this many σ wide. What is larger is shading, or a cluster."""
_BLOCK = 32
_STRONGEST_BLOCKS = 6
_PEAK_POWER = 4
_ONE_SIDED, _TIE_BREAKER = 2.0, 0.01
_LARGE, _SHRINKING = 60.0, 4
"""Probes hold too few blobs that are wider than the first, so those are measured again in a smaller copy."""


class Blobs(NamedTuple):
    """The round things that stand out most in an image."""

    diameter: float | None
    """In pixels, or None if no size stands out."""
    are_dark: bool


class Level(NamedTuple):
    """A probe at one σ. The derivatives are multiplied by σ or σ², so that a shape gives the same at any size."""

    step: int
    """Its pixels are this many of the probe's."""
    weight: FloatImage
    down: FloatImage
    along: FloatImage
    mean: FloatImage
    spread: FloatImage
    """The Hessian's eigenvalues are `mean` ± `spread`."""

    def blobs(self) -> FloatImage:
        """(2, rows, columns): how far it curves down in every direction, as a bright blob does, and how far up."""
        return np.maximum([-self.mean - self.spread, self.mean - self.spread], 0)


def scale_space(probe: Probe, sigmas: Array) -> Iterator[Level]:
    """The mean of a probe's channels at each σ, for as long as the probe is large enough."""
    pixels, weight, step = probe.pixels.mean(axis=0), probe.weight, 1
    for sigma in sigmas.tolist():
        if sigma > 2.1 * step:
            pixels, weight, step = halve(pixels), halve(weight), 2 * step
        if min(weight.shape) < _SMALLEST_LEVEL:
            return
        own = sigma / step
        smooth = np.pad(blur(pixels, sqrt(own**2 - 0.2)), 1, "edge")  # The differences below blur a little too.
        above, below, left, right = smooth[:-2], smooth[2:], smooth[1:-1, :-2], smooth[1:-1, 2:]
        down, upright, level = below - above, (above + below)[:, 1:-1], left + right
        mean, skew, mixed = (upright + level) / 2 - 2 * smooth[1:-1, 1:-1], upright - level, down[:, 2:] - down[:, :-2]
        spread = np.sqrt(skew**2 + mixed**2 / 4) * (own**2 / 2)
        yield Level(step, weight, down[:, 1:-1] * (own / 2), (right - left) * (own / 2), mean * own**2, spread)


def find_blobs(image: ScaledImage, are_dark: bool | None = None) -> Blobs:
    """The bright or the dark blobs of an image, by default whichever stand out more.

    References
    ----------
    T. Lindeberg, "Feature detection with automatic scale selection", IJCV 30, 1998.
    """
    image = replace(image, sparse=True)
    found = _blobs_when_shrunk(image, 1, are_dark)
    is_sampled = prod(image.shape[-2:]) > _PROBE_PIXELS
    if found.diameter and not (is_sampled and found.diameter > _LARGE):
        return found
    # Shrinking also brings large, faint objects out of the noise.
    shrunk = _blobs_when_shrunk(image, _SHRINKING, are_dark)
    return shrunk if shrunk.diameter else found


def _blobs_when_shrunk(image: ScaledImage, factor: int, are_dark: bool | None) -> Blobs:
    size = [max(side // factor, 1) for side in image.shape[-2:]]
    probes = take_probes(image, size, _PROBE_SIDE, _PROBE_PIXELS, jointly=False, grey=image.planes.is_colour)
    if not probes:
        return Blobs(None, bool(are_dark))
    powers = np.sum([_blob_powers(probe) for probe in probes], axis=0)
    # Noise and texture have as many dark blobs as bright ones, however strong they are.
    excess = np.maximum(powers - _ONE_SIDED * powers[:, ::-1], 0)
    if are_dark is None:
        # Both measures have a say: a lone object needs the first, and a scale bar among dim objects the second.
        bright, dark = (excess + _TIE_BREAKER * powers).max(axis=2).prod(axis=0)
        are_dark = bool(dark > bright)
    if not (power := excess[1, int(are_dark)]).any():
        return Blobs(None, are_dark)
    sigma = 2 ** np.average(np.log2(SIGMAS), weights=(power / power.max()) ** _PEAK_POWER)
    return Blobs(float(factor * _DIAMETER_PER_SIGMA * sigma), are_dark)


def _blob_powers(probe: Probe) -> Array:
    """(2, 2, σ): the power of bright blobs and of dark ones, and then the same with the strongest blocks capped.

    The fourth power picks a few objects out of much noise. Each block then counts by the root of its strength, so that
    a label does not outweigh many dimmer objects. The cap keeps a glint from setting their size too.
    """
    powers = np.zeros((2, len(SIGMAS), *(-(-side // _BLOCK) for side in probe.weight.shape)))
    for index, level in enumerate(scale_space(probe, SIGMAS[min(probe.weight.shape) / _FEWEST_SIGMAS >= SIGMAS])):
        power = np.square(np.square(level.blobs())) * level.weight
        for axis in (1, 2):
            power = np.add.reduceat(power, np.arange(0, power.shape[axis], _BLOCK // level.step), axis)
        powers[:, index] = power * level.step**2
    peaks = powers.max(axis=(0, 1))
    cap = np.sort(peaks[peaks > 0])[-_STRONGEST_BLOCKS:].min(initial=np.inf)
    return np.tensordot(np.sqrt([peaks, np.minimum(peaks, cap)]) / (peaks + 1e-30), powers, ((1, 2), (2, 3)))
