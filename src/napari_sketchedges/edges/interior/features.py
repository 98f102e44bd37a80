"""What a plane looks like round a pixel, in terms that do not change as it is turned or brightened.

The plane is a channel of the image, or a map from an earlier pass. The constant gains only bring each feature to about
0..1, to be stored as a byte. Saved trees depend on them.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.image.filters import blur, blur_radius, gradient_magnitude
from ...core.threads import kernel

_SIGMAS = (0.7, 1.4, 2.8, 5.6, 11.2)
_RANGE_RADII = (2, 5, 10, 20)
"""Each is at most one more than twice the last, so that one step of `_widened` leads to it."""
_LEVEL_SIGMAS = (2.0, 5.0, 11.0)
_ALONG = (-11, -7, -4, -2, 2, 4, 7, 11)
"""Steps uphill at which the profile is read."""
_RING_RADII, _RING_POINTS = (3, 6, 11), 12
_ANGLES = 2 * np.pi * np.arange(_RING_POINTS) / _RING_POINTS
_DIRECTIONS = np.column_stack([np.sin(_ANGLES), np.cos(_ANGLES)]).round(6)  # So that halves round alike all round.
_RINGS = np.rint(np.multiply.outer(_RING_RADII, _DIRECTIONS)).astype(np.int64)
_MARGIN = 12
"""Planes are mirrored this far, which no step from a pixel exceeds."""
_LEAST_CONTRAST = 0.01

FEATURES = 6 * len(_SIGMAS) + 3 * len(_RANGE_RADII) + len(_LEVEL_SIGMAS) + 2 + len(_ALONG) + 5 * len(_RING_RADII)
REACH = blur_radius(_LEVEL_SIGMAS[-1]) + blur_radius(_SIGMAS[1]) + 1
"""How far from a pixel a plane can change its features."""


@dataclass(frozen=True)
class Surroundings:
    """Filtered copies of a plane, with a margin, from which the features of any of its pixels can be read."""

    smooth: FloatImage
    ranges: FloatImage
    """(radii, 2, rows, columns): the least and the greatest value nearby."""
    levels: FloatImage
    """The mean value on the slopes nearby, which is where a threshold would follow them. Then the roughness."""

    @classmethod
    def of(cls, plane: FloatImage) -> Self:
        plane = np.pad(plane, _MARGIN, "symmetric")
        smooth = np.array([blur(plane, sigma) for sigma in _SIGMAS])
        ranges, reached = np.empty((len(_RANGE_RADII), 2, *plane.shape), np.float32), 0
        for side, extreme in enumerate((np.minimum, np.maximum)):
            values, reached = _widened(smooth[0], 1, extreme), 1
            for index, radius in enumerate(_RANGE_RADII):
                ranges[index, side] = values = _widened(values, radius - reached, extreme)
                reached = radius
        slope = gradient_magnitude(smooth[1:2]) ** 2 + np.float32(1e-9)
        weighted = np.array([slope * smooth[1], slope])
        levels = [np.divide(*blur(weighted, sigma)) for sigma in _LEVEL_SIGMAS]
        return cls(smooth, ranges, np.array([*levels, blur(np.abs(plane - smooth[1]), 3.0)]))

    def describe(self, rows: Array, columns: Array, out: ByteImage) -> None:
        """Write the features of pixels of the plane into `out`, which is (`FEATURES`, pixels)."""
        _describe(self.smooth, self.ranges, self.levels, rows + _MARGIN, columns + _MARGIN, out)


def _widened(values: FloatImage, step: int, extreme: np.ufunc) -> FloatImage:
    """The extreme of each pixel and those `step` away, down the rows and then along them."""
    for ahead, behind in ((np.s_[step:], np.s_[:-step]), (np.s_[:, step:], np.s_[:, :-step])):
        source, values = values, values.copy()
        extreme(values[ahead], source[behind], out=values[ahead])
        extreme(values[behind], source[ahead], out=values[behind])
    return values


@kernel
def _describe(
    smooth: FloatImage, ranges: FloatImage, levels: FloatImage, rows: Array, columns: Array, out: ByteImage
) -> None:
    """Differences count in units of the contrast nearby, so that a dim object looks like a bright one."""
    signed = np.empty(FEATURES, np.float32)
    ring = np.empty(_RING_POINTS, np.float32)
    for i in range(len(rows)):
        y, x, n = rows[i], columns[i], 0
        own, gain = smooth[0, y, x], 1 / (ranges[2, 1, y, x] - ranges[2, 0, y, x] + _LEAST_CONTRAST)
        uphill_y, uphill_x = 0.0, 0.0
        for k in range(len(_SIGMAS)):
            centre, above, below = smooth[k, y, x], smooth[k, y - 1, x], smooth[k, y + 1, x]
            left, right = smooth[k, y, x - 1], smooth[k, y, x + 1]
            down, along = 0.5 * (below - above), 0.5 * (right - left)
            mean, skew = 0.5 * (above + below + left + right) - 2 * centre, 0.5 * (above + below - left - right)
            mixed = 0.25 * (
                smooth[k, y + 1, x + 1] - smooth[k, y + 1, x - 1] - smooth[k, y - 1, x + 1] + smooth[k, y - 1, x - 1]
            )
            slope, spread = np.sqrt(down * down + along * along) + 1e-9, np.sqrt(skew * skew + mixed * mixed)
            across = (skew * (down * down - along * along) + 2 * mixed * down * along) / (slope * slope)
            curved = 3 * gain * _SIGMAS[k] ** 2
            signed[n] = gain * (own - centre) if k else own
            signed[n + 1] = 2 * gain * _SIGMAS[k] * slope
            signed[n + 2], signed[n + 3] = curved * (mean + spread), curved * (mean - spread)
            signed[n + 4], signed[n + 5] = curved * (mean + across), curved * (mean - across)
            n += 6
            if k == 1:
                uphill_y, uphill_x = down / slope, along / slope
        for k in range(len(_RANGE_RADII)):
            low, contrast = ranges[k, 0, y, x], ranges[k, 1, y, x] - ranges[k, 0, y, x]
            signed[n], signed[n + 1] = contrast, (own - low) / (contrast + 1e-6)
            signed[n + 2] = (low - ranges[-1, 0, y, x]) * gain if k < len(_RANGE_RADII) - 1 else low
            n += 3
        for k in range(len(_LEVEL_SIGMAS)):
            signed[n + k] = gain * (own - levels[k, y, x])
        n += len(_LEVEL_SIGMAS)
        signed[n], signed[n + 1] = 4 * levels[-1, y, x], 4 * gain * levels[-1, y, x]
        n += 2
        for step in _ALONG:
            signed[n] = gain * (smooth[0, y + round(step * uphill_y), x + round(step * uphill_x)] - own)
            n += 1
        for k in range(len(_RING_RADII)):
            for j in range(_RING_POINTS):
                ring[j] = gain * (smooth[min(k, 1), y + _RINGS[k, j, 0], x + _RINGS[k, j, 1]] - own)
            # Between two objects, both ends of some diameter are high. In a neck, both ends of another are low.
            least, greatest, valley, neck, lopsided = np.inf, -np.inf, -np.inf, np.inf, 0.0
            for j in range(_RING_POINTS // 2):
                lower, upper = min(ring[j], ring[j + _RING_POINTS // 2]), max(ring[j], ring[j + _RING_POINTS // 2])
                least, greatest, valley, neck = (
                    min(least, lower),
                    max(greatest, upper),
                    max(valley, lower),
                    min(neck, upper),
                )
                lopsided += (upper - lower) / _RING_POINTS
            signed[n], signed[n + 1], signed[n + 2], signed[n + 3], signed[n + 4] = (
                least,
                greatest,
                valley,
                neck,
                lopsided,
            )
            n += 5
        for k in range(FEATURES):
            signed[k] = np.float32(128) + np.float32(127) * np.copysign(
                np.sqrt(min(abs(signed[k]), np.float32(1))), signed[k]
            )
        for k in range(FEATURES):
            out[k, i] = np.int32(signed[k])
