"""The one place where intensities are normalised. The range is measured once an image, never by tile or by plane."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, prod, sqrt

import numpy as np

from ..arrays import Array, FloatImage, ImageLike, Window
from ..errors import SketchEdgesError
from ..tiling import scatter, shape_of, tiles, whole
from .planes import Planes, as_planes

_OUTLIER_SHARE = 0.001
_FEWEST_OUTLIERS = 8
_LEAST_OPAQUE_SHARE = 0.02
_SAMPLE_SIZE = 2**16
_READ_WHOLE_UP_TO = 2**22
_WINDOWS, _WINDOW_SIDE = 61, 256


@dataclass(frozen=True)
class ScaledImage:
    """An image with the range of each channel, less its few most extreme pixels."""

    planes: Planes
    low: Array
    high: Array
    opaque: float = 0.0
    """The alpha that hides nothing, or 0 if there is no alpha to heed."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.planes.shape

    def read(self, window: Window, *, jointly: bool) -> FloatImage:
        """Return a window of one plane as (channels, rows, columns) in 0..1, with NaN where it is missing.

        Colour channels are scaled `jointly`, so that hues stay as they are.
        """
        raw = self.planes.read(window, self.planes.channels)
        low, high = (self.low.min(keepdims=True), self.high.max(keepdims=True)) if jointly else (self.low, self.high)
        precise = np.result_type(raw.dtype, np.float32)
        pixels = raw.astype(precise, order="C")
        pixels -= low.astype(precise)[:, None, None]
        pixels /= np.where(high > low, high - low, 1).astype(precise)[:, None, None]
        np.clip(pixels, 0, 1, out=pixels)
        if raw.dtype.kind == "f":
            pixels[np.isinf(raw)] = np.nan
        if self.planes.alpha is not None and self.opaque:
            alpha = self.planes.read(window, [self.planes.alpha]).astype(np.float32) / np.float32(self.opaque)
            pixels += (1 - pixels) * (1 - np.clip(alpha, 0, 1))  # Laid over white.
        if self.planes.mask is not None:
            pixels[:, self.planes.left_out(window).reshape(pixels.shape[1:])] = np.nan
        return pixels.astype(np.float32, copy=False)


def scale_image(
    image: ImageLike, channel_axis: int | None = None, channels: Sequence[int] | None = None
) -> ScaledImage:
    """Measure an image's range. A large image is sampled in windows, at the same places however it is stored."""
    if isinstance(image, ScaledImage):
        return image
    planes = as_planes(image, channel_axis, channels)
    shape = planes.shape
    windows = (
        tiles(whole(shape), shape[-2:]) if prod(shape) <= _READ_WHOLE_UP_TO else scatter(shape, _WINDOWS, _WINDOW_SIDE)
    )
    # An odd step does not lock on to the even periods of camera patterns.
    step = int(sqrt(sum(prod(shape_of(window)) for window in windows) / _SAMPLE_SIZE) + 0.5) | 1
    sampled = planes.channels if planes.alpha is None else (*planes.channels, planes.alpha)
    sample = np.concatenate([_kept_pixels(planes, window, sampled, step) for window in windows], axis=1)
    low, high = np.transpose([_robust_range(values) for values in sample[: len(planes.channels)]])
    if (low == high).all():
        low, high = _full_range(planes)
    return ScaledImage(planes, low, high, 0.0 if planes.alpha is None else _opaque_level(sample[-1]))


def _kept_pixels(planes: Planes, window: Window, channels: Sequence[int], step: int = 1) -> Array:
    """Every `step`th row and column of a window, less what the mask leaves out, as (channels, pixels)."""
    block = planes.read(window, channels)
    return block[:, ::step, ::step][:, ~planes.left_out(window).reshape(block.shape[1:])[::step, ::step]]


def _robust_range(values: Array) -> tuple[float, float]:
    values = np.sort(values[np.isfinite(values)].astype(np.result_type(values.dtype, np.float32)))
    if not len(values):
        return 0.0, 0.0
    skipped = min(max(ceil(len(values) * _OUTLIER_SHARE), _FEWEST_OUTLIERS), len(values) // 50)
    if values[skipped] == values[-1 - skipped]:  # What little there is to see is no outlier.
        skipped = 0
    return float(values[skipped]), float(values[-1 - skipped])


def _full_range(planes: Planes) -> tuple[Array, Array]:
    """For an image whose sample was blank: look at every pixel."""
    low, high = np.full(len(planes.channels), np.inf), np.full(len(planes.channels), -np.inf)
    for window in tiles(whole(planes.shape), (2048, 2048)):
        for channel, values in enumerate(_kept_pixels(planes, window, planes.channels)):
            finite = values[np.isfinite(values)]
            if finite.size:
                low[channel], high[channel] = min(low[channel], finite.min()), max(high[channel], finite.max())
    return np.nan_to_num(low, posinf=0), np.nan_to_num(high, neginf=0)


def _opaque_level(alpha: Array) -> float:
    """Real alpha reaches the full scale of some type, or at least lies flat at its top."""
    top = float(np.nan_to_num(alpha).max(initial=0))
    if top not in (1, 255, 65535) and np.mean(alpha == top) < _LEAST_OPAQUE_SHARE:
        raise SketchEdgesError(
            "The last channel should be transparency, but it looks like a picture. If these are all image channels, "
            "set the channel axis to the last, or choose the channels to read."
        )
    return top
