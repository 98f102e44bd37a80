"""The one place where intensities are normalised. What a pixel becomes depends only on its own plane, nearby."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Array, FloatImage, ImageLike, Window
from ..errors import SketchEdgesError
from ..threads import kernel
from ..tiling import scatter, shape_of, tiles, whole, with_halo, within
from .padding import CORNER, Padding, corner_fill
from .planes import Planes, as_planes
from .ranges import RANGE_REACH, RANGE_STEP, local_ranges, quantile_of_rows
from .resampling import Resampler
from .squares import SQUARE, SURVEY_REACH, Squares

REACH = RANGE_STEP + RANGE_REACH + SURVEY_REACH
"""How far from a pixel the image can change what it becomes."""
_SAMPLES, _SAMPLE_SIDE, _SAMPLE_STEP = 5, 256, 5
_LEAST_OPAQUE_SHARE = 0.02
_FEWEST_LEVELS = 32
"""An image with fewer is a drawing, a mask or labels, whose steps are meant, unless it could be a dark JPEG."""
_MOST_LEVELS = 2**16
"""Finer steps of the range are beyond any camera: the tails of a computed blur, say."""
_FULLY_VISIBLE = 1.15
"""The evidence of a picture from which edges count in full. At 1 they count for nothing."""
_VISIBLE_MARGIN = 2
"""In squares. Within this of a picture, edges count even where their own contrast is lost in the noise."""
_VISIBLE_REACH = SURVEY_REACH + (_VISIBLE_MARGIN + 1) * SQUARE
_OUTLYING_SLICES = 0.05
_MOST_PADDED_PIXELS = 2**24
"""Padding is traced in planes up to this size. In a larger one, few cells touch it, and the ranges still ignore it."""
_LOPSIDED = 4.0
"""Red, green and blue never differ in range by this factor, whereas stains often do."""
_BAND_PIXELS = 2**22


class View(NamedTuple):
    """A window of one plane, as a model sees it."""

    pixels: FloatImage
    """(channels, rows, columns) in 0..1, with NaN where it is missing."""
    visible: FloatImage | None
    """(rows, columns), from 0 where there is only noise to 1 near a picture. None if it is 1 throughout."""


@dataclass(frozen=True)
class ScaledImage:
    """An image that is read in 0..1, by the range of intensities round each pixel."""

    planes: Planes
    grey_level: float
    """The step between the values that the image can hold."""
    is_colour: bool
    """The channels are named red, green and blue, and their ranges are alike, as those of separate stains are not."""
    opaque: float = 0.0
    """The alpha that hides nothing, or 0 if there is no alpha to heed."""
    fixed_range: tuple[Array, Array] | None = None
    """The low and the high end for each channel, as (channels, 1, 1), in place of the local ones."""
    sparse: bool = False
    """The ranges take in what stands alone, as separate objects do, and do not clip it as a blemish."""
    _paddings: dict[tuple[int, ...], Padding | None] = field(default_factory=dict, init=False, compare=False)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.planes.shape

    def read(self, window: Window, *, jointly: bool) -> FloatImage:
        """Return a window of one plane as (channels, rows, columns) in 0..1, with NaN where it is missing.

        Colour channels are scaled `jointly`, so that hues stay as they are.
        """
        return self.view(window, jointly=jointly).pixels

    def view(self, window: Window, *, jointly: bool, grey: bool = False, size: Sequence[int] | None = None) -> View:
        """As `read`, and also say where there is more than noise.

        Parameters
        ----------
        window : tuple of slice
        jointly : bool
            All channels share one range.
        grey : bool
            Average the channels.
        size : (int, int), optional
            The rows and columns that the plane is first shrunk to. The window is then one of that smaller plane.
        """
        size = tuple(size or self.shape[-2:])
        block = with_halo(window[-2:], _VISIBLE_REACH if self.fixed_range else REACH, size, RANGE_STEP)
        values = self.values(window[:-2] + block, grey=grey, size=size)
        squares, wanted = Squares.of(values, self.grey_level), within(window[-2:], block)
        count = len(values) - bool(self.opaque)
        low, high = self.fixed_range or _ranges(squares, count, jointly, self.sparse)
        pixels = _normalised(values[:count], low, high, wanted)
        if self.opaque:
            pixels += (1 - pixels) * (1 - np.clip(values[-1][wanted] / self.opaque, 0, 1))  # Laid over white.
        # So small a plane cannot tell noise from a picture.
        return View(pixels, None if min(size) < 2 * SQUARE else _visibility(squares, wanted))

    def values(self, window: Window, *, grey: bool = False, size: Sequence[int] | None = None) -> Array:
        """Return a window in the image's own units, as floats, with any alpha last. The rest is as for `view`."""
        if size is None or tuple(size) == self.shape[-2:]:
            return self._unpadded(window, grey)
        # In bands, since the window may stand for very many more pixels than it has.
        columns = shape_of(window)[-1]
        height = max(_BAND_PIXELS * prod(size) // prod(self.shape[-2:]) // columns, 1)
        bands = [Resampler.to_window(band, self.shape[-2:], size) for band in tiles(window[-2:], (height, columns))]
        return np.concatenate([band.apply(self._unpadded(window[:-2] + band.source, grey)) for band in bands], 1)

    def padding(self, plane: Window) -> Padding | None:
        """The padding of one plane, given by its slice of each leading axis. It is read as missing."""
        key = tuple(span.start for span in plane)
        if key not in self._paddings:
            self._paddings[key] = None if self.fixed_range else self._find_padding(plane)
        return self._paddings[key]

    def as_volume(self, planes: Planes, *, jointly: bool, grey: bool) -> Self:
        """Take (Z, Y, X) `planes` of this image with one range, so that the three ways to slice them agree."""
        volume, ranges, is_busy = replace(self, planes=planes), [], []
        for window in tiles(whole(planes.shape), planes.shape[-2:]):
            values = volume.values(window, grey=grey)
            squares = Squares.of(values, self.grey_level)
            low, high = _ranges(squares, len(values) - bool(self.opaque), jointly, self.sparse)
            ranges.append([np.fmin.reduce(low, axis=(1, 2)), np.fmax.reduce(high, axis=(1, 2))])
            is_busy.append(squares.is_busy.any())
        # Where no slice shows a picture, it can only lie between slices, and every one of them counts.
        outlying = _OUTLYING_SLICES * any(is_busy)
        lows, highs = np.moveaxis(np.array(ranges)[is_busy if any(is_busy) else slice(None)], 0, -1)
        low, high = -quantile_of_rows(-lows, 1 - outlying), quantile_of_rows(highs, 1 - outlying)
        return replace(volume, fixed_range=(low[:, None, None], high[:, None, None]))

    def _find_padding(self, plane: Window) -> Padding | None:
        size = self.shape[-2:]
        if prod(size) > _MOST_PADDED_PIXELS or min(size) < CORNER:
            return None
        fills = set()
        for down, along in product((1, -1), repeat=2):
            ends = zip((down, along), size, strict=True)
            corner = tuple(slice(0, CORNER) if way > 0 else slice(side - CORNER, side) for way, side in ends)
            if (fill := corner_fill(self._floats(plane + corner)[:, ::down, ::along])) is not None:
                fills.add(tuple(fill))
        if not fills:
            return None
        values = self._floats(plane + whole(size))
        return next(
            filter(None, (Padding.find(values, np.array(fill), self.grey_level) for fill in sorted(fills))), None
        )

    def _unpadded(self, window: Window, grey: bool) -> Array:
        values = self._floats(window)
        if grey and len(self.planes.channels) == 3:
            # In this order, three equal channels give exactly that grey.
            values[2] += (values[0] - values[2] + (values[1] - values[2])) / 3
            values = values[2:]
        if padding := self.padding(window[:-2]):
            values[:, padding.covers(window[-2:])] = np.nan
        return values

    def _floats(self, window: Window) -> Array:
        planes = self.planes
        raw = planes.read(window, (*planes.channels, planes.alpha) if self.opaque and planes.alpha else planes.channels)
        values = raw.astype(np.float32 if np.can_cast(raw.dtype, np.float32) else np.float64, order="C")
        if raw.dtype.kind == "f":
            values[np.isinf(values)] = np.nan
        if planes.mask is not None:
            values[:, planes.left_out(window).reshape(values.shape[1:])] = np.nan
        return values


def scale_image(
    image: ImageLike, channel_axis: int | None = None, channels: Sequence[int] | None = None
) -> ScaledImage:
    """Get an image ready to be read. It is sampled in a few windows, at the same places however it is stored."""
    if isinstance(image, ScaledImage):
        return image
    planes = as_planes(image, channel_axis, channels)
    sampled = planes.channels if planes.alpha is None else (*planes.channels, planes.alpha)
    windows = scatter(planes.shape, _SAMPLES, _SAMPLE_SIDE)
    sample = np.concatenate([_kept_pixels(planes, window, sampled) for window in windows], axis=1)
    channel_samples = [values[np.isfinite(values)] for values in sample[: len(planes.channels)]]
    spreads = [np.ptp(_ends(values)) for values in channel_samples]
    return ScaledImage(
        planes,
        grey_level=min(filter(None, map(_grey_level, channel_samples)), default=0.0),
        is_colour=planes.is_colour and bool(max(spreads) <= _LOPSIDED * min(spreads)),
        opaque=0.0 if planes.alpha is None else _opaque_level(sample[-1]),
    )


def _ranges(squares: Squares, count: int, jointly: bool, sparse: bool) -> Array:
    """The local ranges of the first `count` channels, as (2, channels or 1, rows, columns) of places."""
    low, high, is_busy = squares.low[:count], squares.high[:count], squares.is_busy[:count]
    if jointly:
        low, high, is_busy = np.fmin.reduce(low)[None], np.fmax.reduce(high)[None], is_busy.any(axis=0)[None]
    return np.stack([local_ranges(*channel, sparse) for channel in zip(low, high, is_busy, strict=True)], axis=1)


def _normalised(values: Array, low: Array, high: Array, wanted: Window) -> FloatImage:
    """Map each pixel by the ranges at the four places round it, and blend the results."""
    pixels = np.empty((len(values), *shape_of(wanted)), np.float32)
    has_range = high > low
    gain = has_range / np.where(has_range, high - low, 1)
    offset = -np.where(has_range, low, 0) * gain
    for channel, plane in enumerate(values):
        own = channel % len(gain)
        _blend(plane, gain[own], offset[own], RANGE_STEP, wanted[0].start, wanted[1].start, pixels[channel])
    return pixels


def _visibility(squares: Squares, wanted: Window) -> FloatImage | None:
    weights = np.pad(np.clip((squares.evidence.max(axis=0) - 1) / (_FULLY_VISIBLE - 1), 0, 1), _VISIBLE_MARGIN)
    for axis in (0, 1):
        weights = np.lib.stride_tricks.sliding_window_view(weights, 2 * _VISIBLE_MARGIN + 1, axis).max(axis=-1)
    if weights.min() == 1:
        return None
    enlarge = Resampler.to_window(wanted, weights.shape, [SQUARE * side for side in weights.shape])
    return enlarge.apply(weights[enlarge.source].astype(np.float32))


def _kept_pixels(planes: Planes, window: Window, channels: Sequence[int]) -> Array:
    """A sparse grid of a window's pixels, less what the mask leaves out, as (channels, pixels)."""
    block, sparse = planes.read(window, channels), np.s_[..., ::_SAMPLE_STEP, ::_SAMPLE_STEP]
    return block[sparse][:, ~planes.left_out(window).reshape(block.shape[1:])[sparse]]


def _ends(sample: Array) -> Array:
    """The ends of the distinct values, less a hundredth of them: a value that stands for no data is only one."""
    levels = np.unique(sample).astype(np.float64)
    return levels[[len(levels) // 100, -1 - len(levels) // 100]] if len(levels) else np.zeros(2)


def _grey_level(sample: Array) -> float:
    """The step between values, whatever type they have since been stored in, or 0 if there is no telling."""
    steps, ends = np.diff(np.unique(sample).astype(np.float64)), _ends(sample)
    step = 1.0 if sample.dtype == np.uint8 else steps.min() if len(steps) else 0.0
    if np.abs(ends).max() < _FEWEST_LEVELS * step and (sample.dtype != np.uint8 or len(steps) < 2):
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


@kernel
def _blend(plane: Array, gain: Array, offset: Array, step: int, top: int, left: int, result: FloatImage) -> None:
    """Write gain × plane + offset from (top, left) on, clipped to 0..1. Both are given at the middle of each `step`."""
    rows, columns = gain.shape
    line = np.empty((2, columns))
    for y in range(result.shape[0]):
        row, down = divmod(top + y + step // 2, step)
        above, below, share = min(max(row - 1, 0), rows - 1), min(row, rows - 1), (down + 0.5) / step
        for column in range(columns):
            line[0, column] = gain[above, column] + share * (gain[below, column] - gain[above, column])
            line[1, column] = offset[above, column] + share * (offset[below, column] - offset[above, column])
        x = 0
        while x < result.shape[1]:
            column, along = divmod(left + x + step // 2, step)
            before, after = min(max(column - 1, 0), columns - 1), min(column, columns - 1)
            first_gain, gain_slope = line[0, before], (line[0, after] - line[0, before]) / step
            first_offset, offset_slope = line[1, before], (line[1, after] - line[1, before]) / step
            run = min(step - along, result.shape[1] - x)
            source, target = plane[top + y, left + x : left + x + run], result[y, x : x + run]
            for i in range(run):
                place = along + i + 0.5
                value = source[i] * (first_gain + place * gain_slope) + (first_offset + place * offset_slope)
                target[i] = 0.0 if value < 0 else 1.0 if value > 1 else value
            x += run
