"""What a plane looks like round a pixel, in terms that do not change as it is turned or brightened.

The plane is a channel of the image, or a map from an earlier pass. The constant gains only bring each feature to about
0..1, to be stored as a byte. Saved trees depend on them.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.image.filters import blur, blur_radius, widen_by_step
from ...core.image.gradients import gradient_magnitude
from ...core.threads import kernel

_SIGMAS = (0.7, 1.4, 2.8, 5.6, 11.2)
_RANGE_RADII = (2, 5, 10, 20)
"""Each is at most one more than twice the last, so that one `widen_by_step` leads to it."""
_LEVEL_SIGMAS = (2.0, 5.0, 11.0)
_ALONG = (-11, -7, -4, -2, 2, 4, 7, 11)
"""Steps uphill at which the profile is read."""
_RING_RADII, _RING_POINTS = (3, 6, 11), 12
_ANGLES = 2 * np.pi * np.arange(_RING_POINTS) / _RING_POINTS
_DIRECTIONS = np.column_stack([np.sin(_ANGLES), np.cos(_ANGLES)]).round(6)  # So that halves round alike all round.
_RINGS = np.rint(np.multiply.outer(_RING_RADII, _DIRECTIONS)).astype(np.int64)
_MARGIN = 12
"""Planes are mirrored this far, which no step from a pixel exceeds."""
_LEAST_CONTRAST = np.float32(0.01)
_BLOCK = 256
"""Pixels described at a time. Their values are first gathered into rows, so that the arithmetic vectorises."""
_HALF, _TINY = np.float32(0.5), np.float32(1e-9)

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
        ranges = np.empty((len(_RANGE_RADII), 2, *plane.shape), np.float32)
        for side, extreme in enumerate((np.minimum, np.maximum)):
            values, reached = widen_by_step(smooth[0], 1, extreme), 1
            for index, radius in enumerate(_RANGE_RADII):
                ranges[index, side] = values = widen_by_step(values, radius - reached, extreme)
                reached = radius
        slope = gradient_magnitude(smooth[1:2]) ** 2 + _TINY
        weighted = np.array([slope * smooth[1], slope])
        levels = [np.divide(*blur(weighted, sigma)) for sigma in _LEVEL_SIGMAS]
        return cls(smooth, ranges, np.array([*levels, blur(np.abs(plane - smooth[1]), 3.0)]))

    def describe(self, rows: Array, columns: Array, out: ByteImage) -> None:
        """Write the features of pixels of the plane into `out`, which is (`FEATURES`, pixels)."""
        width = self.smooth.shape[2]
        smooth, ranges, levels = (
            each.reshape(-1, self.smooth[0].size) for each in (self.smooth, self.ranges, self.levels)
        )
        _describe(smooth, ranges, levels, width, ((rows + _MARGIN) * width + columns + _MARGIN).astype(np.uint32), out)


@kernel
def _describe(
    smooth: FloatImage, ranges: FloatImage, levels: FloatImage, width: int, places: Array, out: ByteImage
) -> None:
    """Differences count in units of the contrast nearby, so that a dim object looks like a bright one."""
    signed, near = np.empty((FEATURES, _BLOCK), np.float32), np.zeros((_RING_POINTS, _BLOCK), np.float32)
    own, gain, uphill = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32), np.empty((2, _BLOCK), np.float32)
    for start in range(0, len(places), _BLOCK):
        at, row = places[start : start + _BLOCK], 0
        for i in range(len(at)):
            own[i], gain[i] = smooth[0, at[i]], np.float32(1) / (ranges[5, at[i]] - ranges[4, at[i]] + _LEAST_CONTRAST)
        for k in range(len(_SIGMAS)):
            for j in range(9):
                _gather(smooth[k], at, (j // 3 - 1) * width + j % 3 - 1, near[j])
            _derivatives(near, own[: len(at)], gain, np.float32(_SIGMAS[k]), signed[row:])
            if k == 1:
                _directions(near, uphill)
            row += 6
        for i in range(len(at)):
            signed[0, i] = own[i]
        row += _contrasts(ranges, levels, at, own, gain, signed[row:])
        for step in _ALONG:
            for i in range(len(at)):
                offset = np.int64(np.rint(step * uphill[0, i])) * width + np.int64(np.rint(step * uphill[1, i]))
                signed[row, i] = gain[i] * (smooth[0, np.uint64(at[i] + offset)] - own[i])
            row += 1
        for k in range(len(_RING_RADII)):
            for j in range(_RING_POINTS):
                _gather(smooth[min(k, 1)], at, _RINGS[k, j, 0] * width + _RINGS[k, j, 1], near[j])
            _diameters(near, own[: len(at)], gain, signed[row:])
            row += 5
        for k in range(FEATURES):
            values, line = signed[k], out[k, start : start + len(at)]
            for i in range(len(line)):
                root = np.copysign(np.sqrt(min(abs(values[i]), np.float32(1))), values[i])
                line[i] = np.int32(np.float32(128) + np.float32(127) * root)


@kernel
def _gather(plane: FloatImage, places: Array, offset: int, values: FloatImage) -> None:
    for i in range(len(places)):
        values[i] = plane[np.uint64(places[i] + offset)]


@kernel
def _derivatives(near: FloatImage, own: FloatImage, gain: FloatImage, sigma: np.float32, signed: FloatImage) -> None:
    """From the 3 × 3 values round each pixel: its height, slope, principal curvatures, and those across and along."""
    for i in range(len(own)):
        centre, above, below, left, right = near[4, i], near[1, i], near[7, i], near[3, i], near[5, i]
        down, along = _HALF * (below - above), _HALF * (right - left)
        mean, skew = _HALF * (above + below + left + right) - (centre + centre), _HALF * (above + below - left - right)
        mixed = _HALF * _HALF * (near[8, i] - near[6, i] - near[2, i] + near[0, i])
        slope, spread = np.sqrt(down * down + along * along) + _TINY, np.sqrt(skew * skew + mixed * mixed)
        across = (skew * (down * down - along * along) + (mixed + mixed) * down * along) / (slope * slope)
        curved = np.float32(3) * gain[i] * sigma * sigma
        signed[0, i], signed[1, i] = gain[i] * (own[i] - centre), gain[i] * (sigma + sigma) * slope
        signed[2, i], signed[3, i] = curved * (mean + spread), curved * (mean - spread)
        signed[4, i], signed[5, i] = curved * (mean + across), curved * (mean - across)


@kernel
def _directions(near: FloatImage, uphill: FloatImage) -> None:
    for i in range(_BLOCK):
        down, along = _HALF * (near[7, i] - near[1, i]), _HALF * (near[5, i] - near[3, i])
        slope = np.sqrt(down * down + along * along) + _TINY
        uphill[0, i], uphill[1, i] = down / slope, along / slope


@kernel
def _contrasts(
    ranges: FloatImage, levels: FloatImage, at: Array, own: FloatImage, gain: FloatImage, signed: FloatImage
) -> int:
    """Where each pixel lies within the values nearby, and the roughness. Return the number of features."""
    row = 0
    for k in range(len(_RANGE_RADII)):
        for i in range(len(at)):
            low, lowest = ranges[2 * k, at[i]], ranges[len(ranges) - 2, at[i]]
            contrast = ranges[2 * k + 1, at[i]] - low
            signed[row, i], signed[row + 1, i] = contrast, (own[i] - low) / (contrast + np.float32(1e-6))
            signed[row + 2, i] = (low - lowest) * gain[i] if k < len(_RANGE_RADII) - 1 else low
        row += 3
    for k in range(len(_LEVEL_SIGMAS)):
        for i in range(len(at)):
            signed[row, i] = gain[i] * (own[i] - levels[k, at[i]])
        row += 1
    for i in range(len(at)):
        roughness = np.float32(4) * levels[len(levels) - 1, at[i]]
        signed[row, i], signed[row + 1, i] = roughness, gain[i] * roughness
    return row + 2


@kernel
def _diameters(ring: FloatImage, own: FloatImage, gain: FloatImage, signed: FloatImage) -> None:
    """Between two objects, both ends of some diameter are high. In a neck, both ends of another are low."""
    for i in range(len(own)):
        least = neck = np.float32(np.inf)
        greatest = valley = np.float32(-np.inf)
        lopsided = np.float32(0)
        for j in range(_RING_POINTS // 2):
            first, second = gain[i] * (ring[j, i] - own[i]), gain[i] * (ring[j + _RING_POINTS // 2, i] - own[i])
            lower, upper = min(first, second), max(first, second)
            least, greatest, valley, neck = (
                min(least, lower),
                max(greatest, upper),
                max(valley, lower),
                min(neck, upper),
            )
            lopsided += upper - lower
        signed[0, i], signed[1, i], signed[2, i], signed[3, i] = least, greatest, valley, neck
        signed[4, i] = lopsided / np.float32(_RING_POINTS)
