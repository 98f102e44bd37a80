"""How an image's values are stored, as far as a small sample tells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Array, Window
from ..errors import SketchEdgesError
from ..tiling import scatter
from .planes import Planes

_SAMPLES, _SAMPLE_SIDE, _SAMPLE_STEP = 5, 256, 5
_LEAST_OPAQUE_SHARE = 0.02
_FEWEST_LEVELS = 32
"""An image with fewer is a drawing, a mask or labels, whose steps are meant, unless it could be a dark JPEG."""
_MOST_LEVELS = 2**16
"""Finer steps of the range are beyond any camera: the tails of a computed blur, say."""
_LOPSIDED = 4.0
"""Red, green and blue never differ in range by this factor, whereas stains often do."""


@dataclass(frozen=True)
class Levels:
    """What holds for all of an image's planes."""

    step: float
    """One grey level: the step between the values that the image can hold. It is 0 if nothing has rounded them."""
    is_colour: bool
    """The channels are named red, green and blue, and their ranges are alike, as those of separate stains are not."""
    opaque: float
    """The alpha that hides nothing, or 0 if there is no alpha to heed."""

    @classmethod
    def of(cls, planes: Planes) -> Self:
        """Sample a few windows, at the same places however the image is stored."""
        sampled = planes.channels if planes.alpha is None else (*planes.channels, planes.alpha)
        windows = scatter(planes.shape, _SAMPLES, _SAMPLE_SIDE)
        sample = np.concatenate([_kept_pixels(planes, window, sampled) for window in windows], axis=1)
        channels = [np.unique(values[np.isfinite(values)]) for values in sample[: len(planes.channels)]]
        spreads = [np.ptp(_ends(values)) for values in channels]
        return cls(
            step=min(filter(None, map(_grey_level, channels)), default=0.0),
            is_colour=planes.is_colour and bool(max(spreads) <= _LOPSIDED * min(spreads)),
            opaque=0.0 if planes.alpha is None else _opaque_level(sample[-1]),
        )


def _kept_pixels(planes: Planes, window: Window, channels: Sequence[int]) -> Array:
    """A sparse grid of a window's pixels, less what the mask leaves out, as (channels, pixels)."""
    block, sparse = planes.read(window, channels), np.s_[..., ::_SAMPLE_STEP, ::_SAMPLE_STEP]
    is_kept = ~planes.left_out(window).reshape(block.shape[1:])[sparse]
    return block[sparse].reshape(len(block), -1).compress(is_kept.ravel(), axis=1)


def _ends(distinct: Array) -> Array:
    """The ends of the distinct values, less a hundredth of them: a value that stands for no data is only one."""
    levels = distinct.astype(np.float64)
    return levels[[len(levels) // 100, -1 - len(levels) // 100]] if len(levels) else np.zeros(2)


def _grey_level(distinct: Array) -> float:
    """The step between values, whatever type they have since been stored in, or 0 if there is no telling."""
    steps, ends = np.diff(distinct.astype(np.float64)), _ends(distinct)
    step = 1.0 if distinct.dtype == np.uint8 else steps.min() if len(steps) else 0.0
    if np.abs(ends).max() < _FEWEST_LEVELS * step and (distinct.dtype != np.uint8 or len(steps) < 2):
        step = 0.0
    return float(max(step, np.ptp(ends) / _MOST_LEVELS))


def _opaque_level(alpha: Array) -> float:
    """Real alpha reaches the full scale of some type, or at least lies flat at its top."""
    top = float(np.nan_to_num(alpha).max(initial=0))
    if top not in (0, 1, 255, 65535) and np.mean(alpha == top) < _LEAST_OPAQUE_SHARE:
        raise SketchEdgesError(
            "The last channel should be transparency, but it looks like a picture. If these are all image channels, "
            "set the channel axis to the last, or choose the channels to read."
        )
    return top
