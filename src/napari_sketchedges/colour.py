"""From sRGB in 0..1 to the colour spaces that the stages read."""

import numpy as np

from .arrays import FloatImage
from .threads import in_bands, kernel

_STEPS = 4096
_LEVELS = np.arange(_STEPS + 2) / _STEPS
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92).astype(np.float32)
_LIGHTNESS = np.where(_LEVELS > 0.008856, 1.16 * np.cbrt(_LEVELS) - 0.16, 9.033 * _LEVELS).astype(np.float32)


def to_luv(rgb: FloatImage) -> FloatImage:
    """CIE L*u*v* under D65, divided by 100."""
    source, luv = np.ascontiguousarray(rgb).reshape(3, -1), np.empty(rgb.shape, np.float32)
    in_bands(lambda start, stop: _to_luv(source, _LINEAR, _LIGHTNESS, luv.reshape(3, -1), start, stop), rgb[0].size)
    return luv


def to_grey(rgb: FloatImage) -> FloatImage:
    return (0.2125 * rgb[0] + 0.7154 * rgb[1] + 0.0721 * rgb[2])[np.newaxis]


def to_opponent(rgb: FloatImage) -> FloatImage:
    """Intensity, red against green, and yellow against blue."""
    red, green, blue = rgb
    return np.stack([(red + green + blue) / 3, red - green, (red + green) / 2 - blue])


@kernel
def _look_up(table: FloatImage, level: np.float32) -> np.float32:
    place = min(max(level, np.float32(0)), np.float32(1)) * np.float32(_STEPS)
    index = np.uint32(place)
    return table[index] + (place - np.float32(index)) * (table[index + np.uint32(1)] - table[index])


@kernel
def _to_luv(rgb: FloatImage, linear: FloatImage, lightness: FloatImage, luv: FloatImage, start: int, stop: int) -> None:
    for i in range(np.uint64(start), np.uint64(stop)):
        red, green, blue = _look_up(linear, rgb[0, i]), _look_up(linear, rgb[1, i]), _look_up(linear, rgb[2, i])
        x = 0.412453 * red + 0.357580 * green + 0.180423 * blue
        y = 0.212671 * red + 0.715160 * green + 0.072169 * blue
        z = 0.019334 * red + 0.119193 * green + 0.950227 * blue
        light = _look_up(lightness, np.float32(y))
        inverse = 1 / (x + 15 * y + 3 * z + 1e-12)
        luv[0, i] = light
        luv[1, i] = 13 * light * (4 * x * inverse - 0.197840)
        luv[2, i] = 13 * light * (9 * y * inverse - 0.468336)
