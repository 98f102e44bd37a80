"""A survey of a plane in small squares: the extremes of each, and whether it holds more than noise.

White noise is equally strong at every frequency, whereas a picture gains on it as pixels are averaged. So the noise is
measured at the two finest steps, and the picture in the means of 4 × 4 and 8 × 8 pixels.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Array, FloatImage, Mask, Window
from ..threads import in_bands, kernel
from .resampling import Resampler

SQUARE = 16
"""The side of a square, in pixels."""
SURVEY_REACH = 5 * SQUARE
"""How far from a square the image can change its survey."""
_BIN = 4
_BINS = SQUARE // _BIN
_ROUNDING_NOISE = 0.9
"""In grey levels. JPEG rounds whole blocks at once, so that this error does not average out."""
_WHITE, _LEAST_WHITE_NOISE = 0.75, 0.2
"""White noise at one pixel is at least this share of that at two, and this share of a grey level."""
_MOST_SMOOTHED_NOISE = 12.0
"""In grey levels. Stronger noise comes through JPEG nearly white."""
_SKEWED = 0.15
"""How far the mean of a square lies from the middle of its extremes, as a share of half their distance."""
_FEW_PHOTONS = 16
_MOST_POWER = 18.0
"""Caps the say of one square, so that a single sharp edge cannot speak for all its neighbours."""
_ABOVE_NOISE = {1: (1.95, 2.3), 3: (1.55, 1.55)}
"""By the radius of a neighbourhood in squares, the contrast that noise of 1 does not reach there: if it is white, and
if it has been through JPEG."""
_BUSY = 1.6
"""The same for a square alone, which noise reaches about once in a hundred."""
_FULLY_VISIBLE = 1.15
"""The evidence of a picture from which edges count in full. At 1 they count for nothing."""
_VISIBLE_MARGIN = 2
"""In squares. Within this of a picture, edges count even where their own contrast is lost in the noise."""
VISIBILITY_REACH = SURVEY_REACH + (_VISIBLE_MARGIN + 1) * SQUARE


@dataclass(frozen=True)
class Squares:
    """Each array is (channels, rows, columns) of squares."""

    low: Array
    high: Array
    """The extremes, less two hot pixels each way. They are NaN where a square is missing."""
    evidence: Array
    """The contrast round a square, against the most that noise would give. Above 1 there is a picture."""
    is_busy: Mask
    """Part of that picture lies within the square itself."""

    @classmethod
    def of(cls, values: Array, grey_level: float) -> Self:
        """Survey (channels, rows, columns) of floats. NaN is missing, and `grey_level` is the step between values."""
        shape = (len(values), -(-values.shape[1] // SQUARE), -(-values.shape[2] // SQUARE))
        low, high = np.full((2, *shape), np.nan)
        noises = np.full((3, *shape), np.nan)
        fine = np.full((shape[0], shape[1] * _BINS, shape[2] * _BINS), np.nan)
        in_bands(partial(_survey, values, low, high, noises, fine), shape[1])
        coarse = _halved(fine)

        skew = _mean_around((high + low - 2 * _halved(coarse)) / np.where(high > low, high - low, np.nan), 1)
        noise, is_white = _noise(noises, skew, grey_level)
        # Nothing has rounded counts of photons, and their picture can be fainter than one level.
        rounding = np.where(is_white & (np.abs(high) < _FEW_PHOTONS * grey_level), 0, _ROUNDING_NOISE * grey_level)
        rounding += np.finfo(values.dtype).eps * np.fmax(np.abs(low), np.abs(high))

        def power(means: Array, side: int, inside: bool = False) -> Array:
            result = np.empty(shape)
            _contrast_power(means, np.hypot(noise / side, rounding), inside, result)
            return np.minimum(result, _MOST_POWER)

        powers = np.concatenate([power(fine, _BIN), power(coarse, 2 * _BIN)])
        ratios = [
            np.sqrt(_mean_around(powers, radius)).reshape(2, *shape) / np.where(is_white, *limits)
            for radius, limits in _ABOVE_NOISE.items()
        ]
        evidence = np.fmax.reduce(np.concatenate(ratios), initial=0)
        return cls(low, high, evidence, (evidence > 1) & (power(fine, _BIN, inside=True) > _BUSY**2))

    def visibility(self, wanted: Window) -> FloatImage | None:
        """How much an edge counts in a window of the surveyed pixels, from 0 to 1. None if it is 1 throughout."""
        weights = np.pad(np.clip((self.evidence.max(axis=0) - 1) / (_FULLY_VISIBLE - 1), 0, 1), _VISIBLE_MARGIN)
        for axis in (0, 1):
            weights = sliding_window_view(weights, 2 * _VISIBLE_MARGIN + 1, axis).max(axis=-1)
        if weights.min() == 1:
            return None
        enlarge = Resampler.to_window(wanted, weights.shape, [SQUARE * side for side in weights.shape])
        return enlarge.apply(weights[enlarge.source].astype(np.float32))


def _noise(estimates: Array, skew: Array, grey_level: float) -> tuple[Array, Mask]:
    """From the three estimates of `_bin`, the σ of the noise round each square, and whether it is white."""
    finer, coarser, finer_rms = (_mean_around(estimate, 1) for estimate in estimates)
    # Cells of a few pixels pass for noise at two. But smoothed noise is faint, or as often bright as dark.
    is_fine_pattern = (np.abs(skew) > _SKEWED) & (coarser > _MOST_SMOOTHED_NOISE * grey_level)
    noise = np.minimum(np.maximum(finer, coarser), np.where(is_fine_pattern, finer_rms, np.inf))
    return noise, (finer > _WHITE * coarser) & (finer > _LEAST_WHITE_NOISE * grey_level)


def _halved(means: Array) -> Array:
    return (means[:, ::2, ::2] + means[:, 1::2, ::2] + means[:, ::2, 1::2] + means[:, 1::2, 1::2]) / 4


def _mean_around(values: Array, radius: int) -> Array:
    result = np.empty(values.shape)
    _local_means(values, radius, result)
    return result


@kernel
def _local_means(values: Array, radius: int, means: Array) -> None:
    """Leave out what is NaN. Unlike a running sum, this rounds alike wherever a tile starts."""
    channels, rows, columns = values.shape
    totals, counts = np.empty(columns), np.empty(columns)
    for channel in range(channels):
        for row in range(rows):
            for x in range(columns):
                totals[x] = counts[x] = 0.0
            for y in range(max(row - radius, 0), min(row + radius + 1, rows)):
                for x in range(columns):
                    value = values[channel, y, x]
                    totals[x] += 0.0 if np.isnan(value) else value
                    counts[x] += not np.isnan(value)
            for column in range(columns):
                total = count = 0.0
                for x in range(max(column - radius, 0), min(column + radius + 1, columns)):
                    total, count = total + totals[x], count + counts[x]
                means[channel, row, column] = total / count


@kernel
def _survey(values: Array, low: Array, high: Array, noises: Array, means: Array, start: int, stop: int) -> None:
    """In some rows, fill in the extremes and the noise of each square that has pixels, and its bins' means."""
    pixels = np.empty((SQUARE, SQUARE))
    for channel in range(len(values)):
        for row in range(start, stop):
            for column in range(low.shape[2]):
                square = values[channel, row * SQUARE : (row + 1) * SQUARE, column * SQUARE : (column + 1) * SQUARE]
                least, most = _third_extremes(square)
                if least > most:
                    continue
                if square.size < pixels.size:
                    pixels.fill(np.nan)
                for y in range(square.shape[0]):
                    for x in range(square.shape[1]):
                        value = square[y, x]
                        pixels[y, x] = least if value < least else most if value > most else value
                bins = means[channel, row * _BINS : (row + 1) * _BINS, column * _BINS : (column + 1) * _BINS]
                low[channel, row, column], high[channel, row, column] = least, most
                for index, estimate in enumerate(_bin(pixels, most - least, bins)):
                    noises[index, channel, row, column] = estimate


@kernel
def _third_extremes(square: Array) -> tuple[float, float]:
    """The third lowest and the third highest value, or the extremes themselves of fewer than five."""
    low1 = low2 = low3 = np.inf
    high1 = high2 = high3 = -np.inf
    for y in range(square.shape[0]):
        for x in range(square.shape[1]):
            value = np.float64(square[y, x])
            if value < low3:
                low1, low2, low3 = min(low1, value), min(low2, max(low1, value)), max(low2, value)
            if value > high3:
                high1, high2, high3 = max(high1, value), max(high2, min(high1, value)), min(high2, value)
    return (low3, high3) if low3 <= high3 else (low1, high1)


@kernel
def _bin(pixels: Array, span: float, means: Array) -> tuple[float, float, float]:
    """Write the mean of each bin, and return the σ of the noise as checkerboards of 1 and of 2 pixels show it.

    Level and upright edges do not excite those, and the coarser one still sees the noise that JPEG has smoothed. Both
    come from the mean magnitude, which a few edges hardly raise. The third result is the finer one's root mean square.
    """
    fine, coarse, squared, count = 0.0, 0.0, 0.0, 0
    unit = 1 / span if span > 0 else 0.0  # The square of a huge value would overflow.
    for row in range(_BINS):
        for column in range(_BINS):
            total, finer, coarser, finer_squared = 0.0, 0.0, 0.0, 0.0
            for quarter in range(4):
                y, x = _BIN * row + 2 * (quarter // 2), _BIN * column + 2 * (quarter % 2)
                falling, rising = pixels[y, x] + pixels[y + 1, x + 1], pixels[y + 1, x] + pixels[y, x + 1]
                total += falling + rising
                finer += abs(falling - rising) / 8
                finer_squared += ((falling - rising) * unit) ** 2 / 16
                coarser += (falling + rising) * (0.25 if quarter % 3 == 0 else -0.25)
            means[row, column] = total / _BIN**2
            if not np.isnan(total):
                fine, coarse, squared, count = fine + finer, coarse + abs(coarser), squared + finer_squared, count + 1
    share = 1 / count if count else np.nan
    return np.sqrt(np.pi / 2) * share * fine, np.sqrt(np.pi / 2) * share * coarse, span * np.sqrt(share * squared)


@kernel
def _contrast_power(means: Array, noise: Array, inside: bool, power: Array) -> None:
    """For each square, the mean square of the third differences of its bins, in units of what `noise` would give.

    Third differences ignore the slope and the curve of uneven lighting. Unless they stay `inside`, they span borders.
    """
    _, rows, columns = means.shape
    bins = rows // power.shape[1]
    for channel, row, column in np.ndindex(power.shape):
        plane, total, count = means[channel], 0.0, 0
        for down, along in ((0, 1), (1, 0)):
            for y in range(row * bins + inside * down, (row + 1) * bins - inside * 2 * down):
                for x in range(column * bins + inside * along, (column + 1) * bins - inside * 2 * along):
                    if down <= y < rows - 2 * down and along <= x < columns - 2 * along:
                        outer = plane[y + 2 * down, x + 2 * along] - plane[y - down, x - along]
                        difference = outer - 3 * (plane[y + down, x + along] - plane[y, x])
                        if not np.isnan(difference):
                            total += (difference / noise[channel, row, column]) ** 2 if difference else 0.0
                            count += 1
        power[channel, row, column] = total / (20 * count) if count else np.nan  # 1² + 3² + 3² + 1²
