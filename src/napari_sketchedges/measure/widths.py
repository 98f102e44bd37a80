"""The width of a line in the image: the full width at half its contrast, in profiles across it."""

import numpy as np

from ..core.arrays import Array, FloatImage, Mask
from ..core.threads import in_bands, kernel
from .curves import Curves
from .fields import mean_by

REACHES = (24, 48, 96, 192)
"""Pixels on either side. The outer half of a profile is its background, so a wider line needs a longer one."""
SAMPLES = 64
"""On either side."""
SEARCH = 7
"""Samples. The line's darkest or brightest point is looked for this far from the curve."""
TANGENT = 4
"""Points before and after, which give the curve's direction."""
LEAST_CONTRAST = 3
"""Times the background's median deviation. A fainter stretch, such as a gap that a contour bridges, has no width."""
LEAST_BALANCE = 1 / 3
"""Of the contrasts with the two sides. Below this it is a step and no line."""
STEADY_POINTS = 7
"""A width is the median over this many points along the line, so that no single grain of noise is its largest."""
CHUNK = 1024
"""Profiles at a time, which then stay in the processor's cache."""


def widths_along(curves: Curves, is_junction: Mask, grey: FloatImage, basis: Array) -> Array:
    """The true width at each point of smooth curves, or NaN. `is_junction` is (2, curves), for their two ends."""
    owners, at, pixel = curves.owners, np.arange(len(curves.points)), np.linalg.norm(basis, axis=0).max()
    firsts, lasts = curves.firsts[owners], curves.lasts[owners]
    tangents = (
        curves.points[np.minimum(at + TANGENT, lasts)] - curves.points[np.maximum(at - TANGENT, firsts)]
    ) @ basis.T
    tangents /= np.maximum(np.hypot(*tangents.T), 1e-12)[:, None]
    # One step of true length along the line and across it, in pixels.
    along, across = (steps @ np.linalg.inv(basis).T for steps in (tangents, tangents[:, ::-1] * (-1, 1)))

    widths, is_pending, polarity = np.full(len(at), np.nan), np.ones(len(at), bool), None
    for reach in REACHES:
        step = reach * pixel / SAMPLES
        found, contrasts = _across_line(
            grey, curves.points[is_pending], 2 * step * along[is_pending], step * across[is_pending]
        )
        polarity = int(np.nansum(contrasts, axis=1).argmax()) if polarity is None else polarity
        found = found[polarity]
        is_settled = mean_by(owners[is_pending], found < SAMPLES / 2, len(curves)) > 0.5
        # A longer profile is believed only if it finds a line that the shorter one was too short for.
        is_wide = mean_by(owners[is_pending], found > SAMPLES / 5, len(curves)) > 0.5
        is_taken = is_wide[owners[is_pending]] | (reach == REACHES[0])
        widths[at[is_pending][is_taken]] = step * found[is_taken]
        is_pending &= ~is_settled[owners]
        if not is_pending.any():
            break

    # Near a junction a profile runs along the other line.
    travelled = np.append(0, curves.steps(basis).cumsum())[:-1]
    distances = np.where(is_junction[:, owners], [travelled - travelled[firsts], travelled[lasts] - travelled], np.inf)
    is_near = distances.min(axis=0) < np.fmax(widths, 2 * pixel)
    return _steadied(np.where(is_near, np.nan, widths), owners)


def _steadied(widths: Array, owners: Array) -> Array:
    """A running median over the measured points of each curve. At an end the window stops, and does not shrink."""
    measured = np.flatnonzero(np.isfinite(widths))
    curves = owners[measured]
    first, stop = np.searchsorted(curves, curves), np.searchsorted(curves, curves + 1)
    sizes = np.minimum(stop - first, STEADY_POINTS)
    starts = (np.arange(len(measured)) - STEADY_POINTS // 2).clip(first, stop - sizes)
    windows = starts[:, None] + np.arange(STEADY_POINTS) * sizes[:, None] // STEADY_POINTS
    widths[measured] = np.median(widths[measured][windows], axis=1)
    return widths


def _across_line(grey: FloatImage, points: Array, along: Array, across: Array) -> tuple[Array, Array]:
    """The widths in samples and the contrasts, as (2, points): of a dark line, and of a bright one."""

    def measure(start: int, stop: int) -> Array:
        parts = []
        for first in range(start, stop, CHUNK):
            chunk = slice(first, min(first + CHUNK, stop))
            profiles = _profiles(grey, points[chunk], along[chunk], across[chunk])
            parts.append(_half_widths(profiles, *_backgrounds(profiles)))
        return np.concatenate(parts, axis=-1)

    widths, contrasts = np.concatenate(in_bands(measure, len(points)), axis=-1)
    return widths, contrasts


@np.errstate(invalid="ignore")
def _backgrounds(profiles: Array) -> tuple[Array, Array, Array]:
    """The level before the line and after it, and the median deviation from those levels."""
    left, right = profiles[:, : SAMPLES // 2], profiles[:, -SAMPLES // 2 :]
    before, after = _row_medians(left), _row_medians(right)
    # A line along the border has a background on one side only.
    before, after = np.where(np.isnan(before), after, before), np.where(np.isnan(after), before, after)
    return before, after, _row_medians(np.abs(np.hstack([left - before[:, None], right - after[:, None]])))


def _row_medians(values: Array) -> Array:
    """As `np.nanmedian`, which is many times slower on short rows than sorting them."""
    ordered, rows, counts = np.sort(values), np.arange(len(values)), np.full(len(values), values.shape[1])
    has_gaps = np.isnan(ordered[:, -1])
    counts[has_gaps] -= np.isnan(ordered[has_gaps]).sum(axis=1)
    return (ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2


@kernel
def _profiles(grey: FloatImage, points: Array, along: Array, across: Array) -> Array:
    """For each point, the sum of three parallel profiles across the line. Beyond the border it is NaN."""
    profiles = np.zeros((len(points), 2 * SAMPLES + 1))
    last_row, last_column = grey.shape[0] - 1, grey.shape[1] - 1
    for at in range(len(points)):
        down, right = across[at, 0], across[at, 1]
        for shift in range(-1, 2):
            row, column = points[at, 0] + shift * along[at, 0], points[at, 1] + shift * along[at, 1]
            for sample in range(2 * SAMPLES + 1):
                y, x = row + (sample - SAMPLES) * down, column + (sample - SAMPLES) * right
                if not (0 <= y <= last_row and 0 <= x <= last_column):
                    profiles[at, sample] = np.nan
                    continue
                # Bilinear. Unsigned indices spare numba its checks for negative ones.
                y0, x0 = np.uint32(y), np.uint32(x)
                y1, x1 = np.uint32(min(y0 + 1, last_row)), np.uint32(min(x0 + 1, last_column))
                upper = grey[y0, x0] + (x - x0) * (grey[y0, x1] - grey[y0, x0])
                lower = grey[y1, x0] + (x - x0) * (grey[y1, x1] - grey[y1, x0])
                profiles[at, sample] += upper + (y - y0) * (lower - upper)
    return profiles


@kernel
def _half_widths(profiles: Array, before: Array, after: Array, noise: Array) -> Array:
    """(2, 2, profiles): the width and the contrast, of a dark line and of a bright one. NaN where there is none."""
    found = np.full((2, 2, len(profiles)), np.nan)
    for at in range(len(profiles)):
        profile = profiles[at]
        for bright in range(2):
            sign = 2.0 * bright - 1
            peak = SAMPLES - SEARCH
            for sample in range(peak + 1, SAMPLES + SEARCH + 1):
                if np.isnan(profile[sample]) or sign * profile[sample] > sign * profile[peak]:
                    peak = sample
            first, second = sign * (profile[peak] - before[at]), sign * (profile[peak] - after[at])
            if min(first, second) > max(LEAST_CONTRAST * noise[at], LEAST_BALANCE * max(first, second)):
                width = _fall(profile[peak::-1], sign, first / 2) + _fall(profile[peak:], sign, second / 2)
                found[0, bright, at], found[1, bright, at] = width, min(first, second)
    return found


@kernel
def _fall(profile: Array, sign: float, drop: float) -> float:
    """How far a profile, times its sign, goes before it has dropped by this much from its start."""
    level = profile[0] - sign * drop
    for at in range(1, len(profile)):
        if not sign * profile[at] > sign * level:
            return at - (level - profile[at]) / (profile[at - 1] - profile[at])
    return np.nan
