"""What a classifier is told of a wall: its own statistics, those of its two regions, and those of their union.

A size in a volume is given as that of a like section through it, so that what was learnt in planes holds there too.
"""

from math import acos, asinh, log, log1p, pi, sqrt

import numpy as np

from ...core.arrays import Array, FloatImage
from ...core.threads import kernel
from .statistics import AMOUNT, BORDER, CORE, CUES, IN_CORE, MAP, PLACE, REACHED, SPREAD, Statistics

_OF_WALL, _OF_SIDE, _OF_UNION, _OF_CUE = 12, 19, 13, 7
"""How many features each of the functions of these names gives. Model files depend on their order."""
_LEAST_CONTRAST, _LEAST_TEXTURE = 0.03, 0.01
"""In normalised brightness. Added to what is divided by, so that a flat region gives no huge ratio."""
_RIM, _RIM_MAP, _RIM_BRIGHTNESS, _NEAR_SIZE, _NEAR_BRIGHTNESS = range(5)
"""The columns of the sums round each region: over its walls, and over the neighbours behind them."""


def feature_count(cues: int) -> int:
    return _OF_WALL + 2 * _OF_SIDE + _OF_UNION + (cues - 1) * _OF_CUE


def wall_features(statistics: Statistics, walls: Array) -> FloatImage:
    """(features, walls). The first is the mean boundary probability along each wall."""
    regions, sums, sides, *_, axes = statistics
    features = np.empty((len(walls), feature_count((sums.shape[1] - CUES) // 2)), np.float32)
    _describe(regions, sums, sides, _sum_rims(regions, sums, sides, axes), walls, axes, features)
    return np.ascontiguousarray(features.T)


@kernel
def _describe(regions: Array, sums: Array, sides: Array, rims: Array, walls: Array, axes: int, table: Array) -> None:
    union = np.empty(CUES)
    for index in range(len(walls)):
        wall, (a, b), row = sums[walls[index]], sides[walls[index]], table[index]
        a, b = (a, b) if regions[a, AMOUNT] <= regions[b, AMOUNT] else (b, a)
        small, large = regions[a], regions[b]
        for column in range(CUES):
            union[column] = small[column] + large[column]
        shapes = _shape(small, rims[a, _RIM], axes), _shape(large, rims[b, _RIM], axes)
        joined = _shape(union, rims[a, _RIM] + rims[b, _RIM] - 2 * wall[AMOUNT], axes)
        at = _put(row, 0, _of_wall(wall, axes))
        at = _put(row, at, _of_side(wall, small, rims[a], shapes[0], axes))
        at = _put(row, at, _of_side(wall, large, rims[b], shapes[1], axes))
        at = _put(row, at, _of_union(wall, small, large, shapes, joined))
        for column in range(CUES + 2, len(wall), 2):
            at = _put(row, at, _of_cue(wall, small, large, column))


@kernel
def _of_wall(wall: Array, axes: int) -> tuple:
    extent, (strength, spread) = wall[AMOUNT], _mean_and_spread(wall, MAP, AMOUNT)
    zz, yy, xx, _, _, _ = _covariance(wall)
    length = _length(extent, axes)
    return (
        strength,
        spread,
        wall[REACHED] / extent,
        wall[REACHED + 1] / extent,
        wall[REACHED + 2] / extent,
        wall[REACHED + 3] / extent,
        log(length),
        log1p(_length(max(extent - wall[REACHED + 1], 0.0), axes)),  # Its gaps.
        log1p(length * strength),
        sqrt((zz + yy + xx) / (axes - 1)) / length,  # Highest where it is straight.
        _roundness(wall, axes),
        _mean_and_spread(wall, CUES, AMOUNT)[1],
    )


@kernel
def _of_side(wall: Array, region: Array, rim: Array, shape: tuple, axes: int) -> tuple:
    extent, outline = wall[AMOUNT], rim[_RIM] + region[BORDER]
    strength, brightness = wall[MAP] / extent, wall[CUES] / extent
    inside, texture = _mean_and_spread(region, IN_CORE, CORE)
    # The rest of the rim, with one pixel's worth of this wall for a region that has no other.
    rest = rim[_RIM] - extent + 1
    rest_strength = (rim[_RIM_MAP] - wall[MAP] + strength) / rest
    rest_brightness = (rim[_RIM_BRIGHTNESS] - wall[CUES] + brightness) / rest
    radius, compactness, fill, roundness = shape
    return (
        log(radius),
        compactness,
        fill,
        roundness,
        log(radius * compactness),  # Its thickness.
        _share_of_outline(extent / outline, axes),
        _share_of_outline(region[BORDER] / outline, axes),
        log(_length(extent, axes) / radius),  # Low at a neck.
        rest_strength,
        strength - rest_strength,
        region[MAP] / region[AMOUNT],
        texture,
        brightness - inside,
        brightness - rest_brightness,
        rest_brightness - inside,
        min(max((brightness - inside) / (abs(rest_brightness - inside) + _LEAST_CONTRAST), -1.0), 3.0),
        asinh((brightness - inside) / (texture + _LEAST_TEXTURE)),
        log(radius) - rim[_NEAR_SIZE] / rim[_RIM],
        inside - rim[_NEAR_BRIGHTNESS] / rim[_RIM],
    )


@kernel
def _of_union(wall: Array, small: Array, large: Array, shapes: tuple, joined: tuple) -> tuple:
    (small_radius, small_compactness, small_fill, _), (large_radius, large_compactness, large_fill, _) = shapes
    _, compactness, fill, roundness = joined
    share = small[AMOUNT] / (small[AMOUNT] + large[AMOUNT])
    (one, one_texture), (other, other_texture) = (
        _mean_and_spread(small, IN_CORE, CORE),
        _mean_and_spread(large, IN_CORE, CORE),
    )
    return (
        log(large_radius / small_radius),
        compactness,
        compactness - small_compactness,
        compactness - large_compactness,
        fill,
        fill - share * small_fill - (1 - share) * large_fill,
        roundness,
        _distance(small, large) / large_radius,
        _distance(small, wall) / small_radius,  # Low where the wall wraps round the smaller region.
        one - other,
        abs(one - other),
        wall[CUES] / wall[AMOUNT] - max(one, other),
        one_texture - other_texture,
    )


@kernel
def _of_cue(wall: Array, small: Array, large: Array, column: int) -> tuple:
    along, spread = _mean_and_spread(wall, column, AMOUNT)
    one, other = small[column] / small[AMOUNT], large[column] / large[AMOUNT]
    return along, spread, one, other, one - other, abs(one - other), along - (one + other) / 2


@kernel
def _sum_rims(regions: Array, walls: Array, sides: Array, axes: int) -> Array:
    rims, sizes = np.zeros((len(regions), 5)), np.empty(len(regions))
    for region in range(len(regions)):
        sizes[region] = log(_radius(regions[region, AMOUNT], axes))
    for wall in range(len(walls)):
        extent = walls[wall, AMOUNT]
        for side in range(2):
            region, other = sides[wall, side], sides[wall, 1 - side]
            rims[region, _RIM] += extent
            rims[region, _RIM_MAP] += walls[wall, MAP]
            rims[region, _RIM_BRIGHTNESS] += walls[wall, CUES]
            rims[region, _NEAR_SIZE] += extent * sizes[other]
            rims[region, _NEAR_BRIGHTNESS] += extent * regions[other, IN_CORE] / regions[other, CORE]
    return rims


@kernel
def _shape(region: Array, rim: float, axes: int) -> tuple:
    """A region's radius, and three measures that are 1 for a disc or a ball: compactness, fill and roundness.

    Fill is its share of the ellipse with the same moments, and roundness is that ellipse's.
    """
    radius = _radius(region[AMOUNT], axes)
    # The faces of pixels make a circle 8 r long, and a sphere 6 π r² large.
    compactness = _length((8 * radius if axes == 2 else 6 * pi * radius**2) / max(rim + region[BORDER], 1e-3), axes)
    return radius, compactness, radius**2 / (axes + 2) / _spread(region, axes), _roundness(region, axes)


@kernel
def _radius(amount: float, axes: int) -> float:
    return sqrt(amount / pi) if axes == 2 else (amount * 0.75 / pi) ** (1 / 3)


@kernel
def _length(extent: float, axes: int) -> float:
    """In a volume, the side of a square of this area."""
    return extent if axes == 2 else sqrt(extent)


@kernel
def _share_of_outline(share: float, axes: int) -> float:
    """In a volume, the share of a great circle that a cap with this share of the sphere takes."""
    return share if axes == 2 else acos(max(1 - 2 * share, -1.0)) / pi


@kernel
def _covariance(sums: Array) -> tuple:
    """As `SPREAD`. A pixel's own extent is added, so that nothing is quite flat."""
    amount = sums[AMOUNT]
    z, y, x = sums[PLACE] / amount, sums[PLACE + 1] / amount, sums[PLACE + 2] / amount
    return (
        sums[SPREAD] / amount - z * z + 1 / 12,
        sums[SPREAD + 1] / amount - y * y + 1 / 12,
        sums[SPREAD + 2] / amount - x * x + 1 / 12,
        sums[SPREAD + 3] / amount - z * y,
        sums[SPREAD + 4] / amount - z * x,
        sums[SPREAD + 5] / amount - y * x,
    )


@kernel
def _spread(sums: Array, axes: int) -> float:
    """The geometric mean of the variances along the principal axes."""
    zz, yy, xx, zy, zx, yx = _covariance(sums)
    if axes == 2:
        return sqrt(max(yy * xx - yx * yx, 1e-4))
    return max(zz * (yy * xx - yx * yx) - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx), 1e-6) ** (1 / 3)


@kernel
def _roundness(sums: Array, axes: int) -> float:
    """1 for what spreads alike in all directions, and near 0 for what is flat."""
    zz, yy, xx, _, _, _ = _covariance(sums)
    return _spread(sums, axes) * axes / (yy + xx + (axes == 3) * zz)


@kernel
def _distance(one: Array, other: Array) -> float:
    total = 0.0
    for column in range(PLACE, PLACE + 3):
        total += (one[column] / one[AMOUNT] - other[column] / other[AMOUNT]) ** 2
    return sqrt(total)


@kernel
def _mean_and_spread(sums: Array, column: int, weight: int) -> tuple:
    mean = sums[column] / sums[weight]
    return mean, sqrt(max(sums[column + 1] / sums[weight] - mean * mean, 0.0))


@kernel
def _put(row: Array, at: int, values: tuple) -> int:
    """Write values from a column on, and return the next column."""
    for index in range(len(values)):
        row[at + index] = values[index]
    return at + len(values)
