"""How large the structures in an image are, from a few probes and with no model."""

from collections.abc import Sequence
from functools import partial
from math import prod, sqrt
from typing import NamedTuple

import numpy as np

from ..arrays import Array, FloatImage
from ..threads import kernel, together
from ..tiling import scatter
from .filters import blur
from .intensity import ScaledImage
from .probes import Probe, take_probes
from .pyramids import halve

_SIGMAS = 2 ** (np.arange(-1, 10) / 2)
"""The widths that are tried, as the σ of a Gaussian in pixels: 0.7 to 23."""
_LINE_PROBE_SIDE, _LINE_PROBE_PIXELS = 256, 2**18
_BLOCK = 32
"""The side of the parts of a probe that each have a say, in pixels."""
_USUAL_QUANTILE = 0.75
_SMALLEST_LEVEL = 8
_CHANCE_COHERENCE = 0.2
"""The share of the curvature that lines up by chance, in noise and in blobs."""
_THIN_BIAS = 0.1
"""Favours the thinner of two widths, since a row of thin lines also looks like a wide one."""
_FEWEST_WIDTHS = 28
"""A plane holds several cells, and so is at least this many times as wide as their walls."""
_PEAK_POWER = 12
"""Sharpens the strengths, so that their weighted mean is the peak, found between the widths that were tried."""
_AGREEING_OCTAVES = 0.75
_WIDE, _MOST_SHRINKING = 4.0, 4
"""Probes hold too few lines wider than this, so those are measured again in a smaller copy of the image."""
_DIFFERENCE_VARIANCE = 0.2
"""The blur of a finite difference, in pixels²."""

_DETAIL_PROBES, _DETAIL_PROBE_SIDE, _DETAIL_OCTAVES = 13, 192, 6
_MOST_GROWTH = 0.55
"""In octaves. From one pixel to four, contrast grows by about 0.25 in a sharp photograph, and by 2 in a blur."""
_BLURRED_GROWTH, _GROWTH_AN_OCTAVE = 1.0, 0.65
"""More than the first is blur, of which each halving removes about the second. Less may be a smooth subject."""
_MEDIAN_TO_SIGMA = 1.48


class LineWidth(NamedTuple):
    """The width of an image's lines, bright or dark."""

    sigma: float
    """The σ, in pixels, of the Gaussian at which they stand out most."""
    agreement: float
    """The share of the image where that holds. It is over a half in a tissue, and less where lines are incidental."""


def line_width(image: ScaledImage) -> LineWidth | None:
    """Find where the curvature along lines peaks, scaled by σ² so that all widths peak alike. None if it is empty."""
    if prod(image.shape[-2:]) <= _LINE_PROBE_PIXELS:
        return _width_when_shrunk(image, 1)
    # The probes of a large image hold few lines, unless it is first shrunk as far as its detail allows.
    factor = int(min(detail_size(image), _MOST_SHRINKING))
    width = _width_when_shrunk(image, factor)
    if width and width.sigma > _WIDE * factor and factor < _MOST_SHRINKING:
        return _width_when_shrunk(image, min(round(width.sigma / 2), _MOST_SHRINKING)) or width
    return width


def detail_size(image: ScaledImage) -> float:
    """The factor by which an image can shrink before it is as detailed, pixel for pixel, as a small sharp photograph.

    There, neighbouring pixels differ about as much however far the picture is shrunk. Where there are more
    pixels than detail, the differences grow as it shrinks, and this finds where they stop growing.
    """
    windows = scatter(image.shape, _DETAIL_PROBES, _DETAIL_PROBE_SIDE)
    powers = [_difference_powers(image.values(window, grey=True)[0]) for window in windows]
    power = _even_weights(np.max(powers, axis=1)) @ np.array(powers)
    if not power.any():
        return 1.0
    octaves = 0.5 * np.log2(np.maximum(power / power.max(), 1e-6))
    growth = octaves[2:] - octaves[:-2]
    halvings = np.arange(len(growth))
    until_sharp = np.interp(-_MOST_GROWTH, -np.minimum.accumulate(growth), halvings)
    # Faces and skies grow a little at every size, so shrinking goes at most one octave beyond the last real blur.
    blur_left = np.maximum.accumulate(growth[::-1])[::-1] - _BLURRED_GROWTH
    until_unblurred = np.interp(0, -blur_left, halvings) + min(blur_left[0], 0) / _GROWTH_AN_OCTAVE
    return float(2 ** np.clip(until_unblurred + 1, 0, until_sharp))


def _width_when_shrunk(image: ScaledImage, factor: int) -> LineWidth | None:
    size = [max(side // factor, 1) for side in image.shape[-2:]]
    probes = take_probes(image, size, _LINE_PROBE_SIDE, _LINE_PROBE_PIXELS, jointly=False, grey=image.planes.is_colour)
    if not probes:
        return None
    coherent, curvature = np.sqrt(np.concatenate(together(*(partial(_line_powers, one) for one in probes)), axis=-1))
    strengths = np.maximum(coherent - _CHANCE_COHERENCE * curvature, 0) / _SIGMAS[:, None] ** _THIN_BIAS
    own_peaks = np.log2(_SIGMAS)[strengths.argmax(axis=0)[strengths.any(axis=0)]]
    strengths[min(size) / _FEWEST_WIDTHS < _SIGMAS] = 0
    strength = strengths @ _even_weights(strengths.max(axis=0))
    if not strength.any():
        return None
    peak = float(np.average(np.log2(_SIGMAS), weights=(strength / strength.max()) ** _PEAK_POWER))
    return LineWidth(factor * 2**peak, float(np.mean(np.abs(own_peaks - peak) <= _AGREEING_OCTAVES)))


def _even_weights(peaks: Array) -> Array:
    """Weights that bring the strongest parts down to the usual, so that no bar or text outweighs the rest."""
    if not peaks.any():
        return peaks
    usual = np.quantile(peaks[peaks > 0], _USUAL_QUANTILE)
    return usual / np.maximum(peaks, usual)


def _line_powers(probe: Probe) -> Array:
    """The power of the curvature that keeps its direction along a line, and of all of it, as (2, σ, blocks)."""
    blocks = [-(-side // _BLOCK) for side in probe.weight.shape]
    powers, step = np.zeros((2, len(_SIGMAS), *blocks)), 1
    pixels, weight = probe

    def measure(index: int, pixels: FloatImage, weight: FloatImage, step: int) -> None:
        # Halving and the finite differences have already done some of the blurring.
        own = float(_SIGMAS[index]) / step
        smooth = blur(pixels, sqrt(own**2 - _DIFFERENCE_VARIANCE - (1 - step**-2) / 12))
        directions = np.zeros((2 * len(pixels), *weight.shape), np.float32)
        _add_curvature(smooth, weight, _BLOCK // step, directions, powers[1, index])
        _add_squares(blur(directions, 2 * own), _BLOCK // step, powers[0, index])
        powers[:, index] *= own**4 * step**2

    tasks = []
    for index, sigma in enumerate(_SIGMAS.tolist()):
        if sigma > 2.1 * step:
            pixels, weight, step = halve(pixels), halve(weight), 2 * step
        if min(weight.shape) < _SMALLEST_LEVEL:
            break
        tasks.append(partial(measure, index, pixels, weight, step))
    together(*tasks)
    return powers.reshape(2, len(_SIGMAS), -1)


def _difference_powers(values: Array) -> Sequence[float]:
    """The mean squared difference of neighbouring pixels, less the noise, in a plane and in each halving of it."""
    known = values[~np.isnan(values)]
    if min(values.shape) < 2**_DETAIL_OCTAVES or not len(known) or not (span := float(np.ptp(known))):
        return [0.0] * _DETAIL_OCTAVES
    plane = ((values - known[0]) / span).astype(np.float32)
    checkers = np.abs(np.diff(plane[:-1:2] - plane[1::2])[:, ::4]) / 2
    noise = _MEDIAN_TO_SIGMA * np.median(np.nan_to_num(checkers))
    powers = []
    for octave in range(_DETAIL_OCTAVES):
        squares = np.concatenate([np.square(np.diff(plane, axis=axis)).ravel() for axis in (0, 1)])
        squares = squares[~np.isnan(squares)]
        powers.append(max(squares.sum() / max(len(squares), 1) - 2 * noise**2 / 4**octave, 0) * min(span, 1e100) ** 2)
        plane = halve(plane)
    return powers


@kernel
def _add_curvature(smooth: FloatImage, weight: FloatImage, block: int, directions: FloatImage, power: Array) -> None:
    """Add the squared mean curvature to its block, and write the rest of the Hessian to `directions`.

    That is a vector at twice the angle of the steepest curve. Turned by the sign of the curvature, it points the same
    way all along a line, and any way in noise.
    """
    count, rows, columns = smooth.shape
    half, quarter, squares = np.float32(0.5), np.float32(0.25), np.zeros(columns, np.float32)
    for channel in range(count):
        for y in range(1, rows - 1):
            above, line, below = smooth[channel, y - 1], smooth[channel, y], smooth[channel, y + 1]
            first, second, weights = directions[2 * channel, y, 1:], directions[2 * channel + 1, y, 1:], weight[y, 1:]
            for x in range(columns - 2):
                down, along = half * (above[x + 1] + below[x + 1]), half * (line[x] + line[x + 2])
                mean = down + along - line[x + 1] - line[x + 1]
                turn = weights[x] if mean > 0 else -weights[x]
                first[x] = turn * (down - along)
                second[x] = turn * quarter * (below[x + 2] - below[x] - above[x + 2] + above[x])
                squares[x + 1] += (turn * mean) * (turn * mean)
            if y % block == block - 1 or y == rows - 2:
                for x in range(columns):
                    power[y // block, x // block] += squares[x]
                    squares[x] = 0


@kernel
def _add_squares(planes: FloatImage, block: int, power: Array) -> None:
    count, rows, columns = planes.shape
    squares = np.zeros(columns, np.float32)
    for y in range(rows):
        for plane in range(count):
            line = planes[plane, y]
            for x in range(columns):
                squares[x] += line[x] * line[x]
        if y % block == block - 1 or y == rows - 1:
            for x in range(columns):
                power[y // block, x // block] += squares[x]
                squares[x] = 0
