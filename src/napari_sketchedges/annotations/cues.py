"""What a painted line may have meant: a dark or a bright ridge, a step, or a change of texture, at several widths."""

from functools import cache
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import FloatImage
from .corridors import Corridors

_SIGMAS = (1.2, 2.5, 5.0)
_TEXTURE_SIGMA = 3.0
_MARGIN = 15
"""Three times the widest σ: how far beyond a corridor the filters read."""
_ALONG, _TEXTURE_ALONG = 3, 9
"""Pixels along a line over which the image is averaged, and its roughness."""
_NOISE_MARGIN = 1.2
"""Interpolation smooths the noise that the finest filter sees."""
_LEAST_NOISE = 0.004
"""One grey level of 255."""
_MAD_OF_DIFFERENCES = 0.6745 * np.sqrt(2)
"""The median absolute difference of two draws of noise, over its standard deviation."""


class Cue(NamedTuple):
    """A kind of line."""

    shape: str
    """"dark", "bright", "step", "texture", or "model" for a model's map."""
    sigma: float = 0.0

    @property
    def is_ridge(self) -> bool:
        return self.shape in ("dark", "bright")


def read_cues(corridors: Corridors, pixels: FloatImage, reach: int) -> dict[Cue, FloatImage]:
    """Each cue's strength in standard deviations of its noise, as (points, offsets from −`reach` to `reach`).

    The filters run on the straightened strips, so they answer only to what runs the way of the line.
    """
    strips = corridors.across(pixels, np.arange(-reach - _MARGIN, reach + _MARGIN + 1))
    grain = np.abs(np.diff(strips, axis=1, prepend=strips[:, :1])).mean(axis=0, keepdims=True)
    strips = ndi.uniform_filter1d(strips, _ALONG, axis=1)
    # Noise gives every filter about the same, and whatever more a wide one gets is the picture.
    noise = _NOISE_MARGIN * _noise(strips @ _filter(_SIGMAS[0], 2, reach), _ALONG)
    cues = {}
    for sigma in _SIGMAS:
        curvature, slope = (strips @ _filter(sigma, order, reach) for order in (2, 1))
        # Each flank of a step is curved, and each flank of a ridge is a step. So neither counts beside the other.
        ridge = np.maximum(np.abs(curvature) - np.abs(slope), 0)
        step = np.maximum(np.abs(slope) - ndi.maximum_filter1d(ridge, 2 * ceil(2 * sigma) + 1), 0)
        cues[Cue("dark", sigma)] = _in_noises(ridge * (curvature > 0), noise)
        cues[Cue("bright", sigma)] = _in_noises(ridge * (curvature < 0), noise)
        cues[Cue("step", sigma)] = _in_noises(step, noise)
    # As a logarithm, the change lies midway between the two textures, and not within the rougher one.
    roughness = np.log(ndi.uniform_filter1d(grain, _TEXTURE_ALONG, axis=1) + _LEAST_NOISE)
    texture = roughness @ _filter(_TEXTURE_SIGMA, 1, reach)
    cues[Cue("texture", _TEXTURE_SIGMA)] = _in_noises(texture, _noise(texture, _TEXTURE_ALONG))
    return cues


def _noise(responses: FloatImage, averaged: int) -> FloatImage:
    """Each channel's standard deviation on nothing. A line gives the same a little further on, and noise does not."""
    changes = np.abs(np.diff(responses[:, :: averaged + 1], axis=1, append=responses[:, :1]))
    return np.maximum(np.median(changes, axis=(1, 2), keepdims=True) / np.float32(_MAD_OF_DIFFERENCES), _LEAST_NOISE)


def _in_noises(channels: FloatImage, noise: FloatImage) -> FloatImage:
    return np.sqrt(np.mean((channels / noise) ** 2, axis=0))


@cache
def _filter(sigma: float, order: int, reach: int) -> FloatImage:
    """A Gaussian's derivative at each offset, as the columns of a matrix. Each has unit norm."""
    taps = ndi.gaussian_filter1d(np.eye(2 * (reach + _MARGIN) + 1), sigma, order=order, mode="constant", truncate=3)
    taps = taps[:, _MARGIN:-_MARGIN]
    is_read = taps != 0
    taps -= is_read * taps.sum(axis=0) / is_read.sum(axis=0)  # The cut tails must not answer to plain brightness.
    return (taps / np.linalg.norm(taps, axis=0)).astype(np.float32)
