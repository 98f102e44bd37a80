"""The width of a line in the image: the full width at half its contrast, in profiles across it."""

import numpy as np

from ..core.arrays import Array, FloatImage, Mask
from ..core.threads import kernel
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

    widths, is_open, polarity = np.full(len(at), np.nan), np.ones(len(at), bool), None
    for reach in REACHES:
        step = reach * pixel / SAMPLES
        found, contrasts = _profiles(grey, curves.points[is_open], 2 * step * along[is_open], step * across[is_open])
        polarity = int(np.nansum(contrasts, axis=1).argmax()) if polarity is None else polarity
        found = found[polarity]
        is_settled = mean_by(owners[is_open], found < SAMPLES / 2, len(curves)) > 0.5
        # A longer profile is believed only if it finds a line that the shorter one was too short for.
        is_wide = mean_by(owners[is_open], found > SAMPLES / 5, len(curves)) > 0.5
        is_taken = is_wide[owners[is_open]] | (reach == REACHES[0])
        widths[at[is_open][is_taken]] = step * found[is_taken]
        is_open &= ~is_settled[owners]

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


@kernel
def _profiles(grey: FloatImage, points: Array, along: Array, across: Array) -> tuple[Array, Array]:
    """The widths in samples and the contrasts, as (2, points): of a dark line, and of a bright one."""
    widths, contrasts = np.full((2, len(points)), np.nan), np.full((2, len(points)), np.nan)
    profile = np.empty(2 * SAMPLES + 1)
    for at in range(len(points)):
        profile[:] = 0
        for shift in range(-1, 2):
            row, column = points[at, 0] + shift * along[at, 0], points[at, 1] + shift * along[at, 1]
            for sample in range(-SAMPLES, SAMPLES + 1):
                profile[SAMPLES + sample] += _bilinear(
                    grey, row + sample * across[at, 0], column + sample * across[at, 1]
                )
        left, right = profile[: SAMPLES // 2], profile[-SAMPLES // 2 :]
        before, after = np.nanmedian(left), np.nanmedian(right)
        # A line along the border has a background on one side only.
        before, after = (after if np.isnan(before) else before), (before if np.isnan(after) else after)
        noise = np.nanmedian(np.concatenate((np.abs(left - before), np.abs(right - after))))
        for bright in range(2):
            sign = 2.0 * bright - 1
            signed = sign * profile
            peak = SAMPLES - SEARCH + np.argmax(signed[SAMPLES - SEARCH : SAMPLES + SEARCH + 1])
            first, second = signed[peak] - sign * before, signed[peak] - sign * after
            if min(first, second) > max(LEAST_CONTRAST * noise, LEAST_BALANCE * max(first, second)):
                width = _fall(signed[peak::-1], first / 2) + _fall(signed[peak:], second / 2)
                widths[bright, at], contrasts[bright, at] = width, min(first, second)
    return widths, contrasts


@kernel
def _fall(profile: Array, drop: float) -> float:
    """How far a profile goes before it has dropped by this much from its start."""
    level = profile[0] - drop
    for at in range(1, len(profile)):
        if not profile[at] > level:
            return at - (level - profile[at]) / (profile[at - 1] - profile[at])
    return np.nan


@kernel
def _bilinear(grey: FloatImage, row: float, column: float) -> float:
    height, width = grey.shape
    if not (0 <= row <= height - 1 and 0 <= column <= width - 1):
        return np.nan
    top, left = int(row), int(column)
    bottom, right, down, along = min(top + 1, height - 1), min(left + 1, width - 1), row - top, column - left
    upper = grey[top, left] + along * (grey[top, right] - grey[top, left])
    return upper + down * (grey[bottom, left] + along * (grey[bottom, right] - grey[bottom, left]) - upper)
