"""From sRGB in 0..1 to the colour spaces that the stages read."""

import numpy as np

from ..arrays import FloatImage
from ..threads import in_bands, kernel

_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]], np.float32
)
_WHITE_U, _WHITE_V = 0.197840, 0.468336
_STEPS = 4096
_LEVELS = np.arange(_STEPS + 2) / _STEPS
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92).astype(np.float32)
_LIGHTNESS = np.where(_LEVELS > 0.008856, 1.16 * np.cbrt(_LEVELS) - 0.16, 9.033 * _LEVELS).astype(np.float32)


def to_luv(rgb: FloatImage) -> FloatImage:
    """CIE L*u*v* under D65, divided by 100."""
    source, luv = np.ascontiguousarray(rgb).reshape(3, -1), np.empty(rgb.shape, np.float32)
    in_bands(lambda start, stop: _to_luv(source, luv.reshape(3, -1), start, stop), rgb[0].size)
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
def _to_luv(rgb: FloatImage, luv: FloatImage, start: int, stop: int) -> None:
    for i in range(np.uint64(start), np.uint64(stop)):
        red, green, blue = _look_up(_LINEAR, rgb[0, i]), _look_up(_LINEAR, rgb[1, i]), _look_up(_LINEAR, rgb[2, i])
        x = _XYZ[0, 0] * red + _XYZ[0, 1] * green + _XYZ[0, 2] * blue
        y = _XYZ[1, 0] * red + _XYZ[1, 1] * green + _XYZ[1, 2] * blue
        z = _XYZ[2, 0] * red + _XYZ[2, 1] * green + _XYZ[2, 2] * blue
        light = _look_up(_LIGHTNESS, y)
        inverse = np.float32(1) / (x + np.float32(15) * y + np.float32(3) * z + np.float32(1e-12))
        luv[0, i] = light
        luv[1, i] = light * (np.float32(13 * 4) * x * inverse - np.float32(13 * _WHITE_U))
        luv[2, i] = light * (np.float32(13 * 9) * y * inverse - np.float32(13 * _WHITE_V))
