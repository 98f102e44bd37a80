import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter, map_coordinates

from napari_sketchedges.measure import widths
from napari_sketchedges.measure.widths import SAMPLES, SEARCH


def plain_width(grey, point, along, across, sign):
    places = point + np.arange(-1, 2)[:, None, None] * along + np.arange(-SAMPLES, SAMPLES + 1)[:, None] * across
    profile = sign * map_coordinates(grey.astype(float), places.T, order=1, cval=np.nan).sum(axis=1)
    sides = profile[: SAMPLES // 2], profile[-SAMPLES // 2 :]
    levels = np.nanmedian(sides, axis=1)
    levels = np.where(np.isnan(levels), levels[::-1], levels)
    noise = np.nanmedian(np.abs(sides - levels[:, None]))
    peak = SAMPLES - SEARCH + profile[SAMPLES - SEARCH : SAMPLES + SEARCH + 1].argmax()
    contrasts = profile[peak] - levels
    if not contrasts.min() > max(widths.LEAST_CONTRAST * noise, widths.LEAST_BALANCE * contrasts.max()):
        return np.nan
    width = 0
    for half, level in zip((profile[peak::-1], profile[peak:]), profile[peak] - contrasts / 2, strict=True):
        at = np.argmin(half > level)
        width += at - (level - half[at]) / (half[at - 1] - half[at])
    return width


@pytest.mark.filterwarnings("ignore:All-NaN")
def test_widths_are_those_of_one_profile_at_a_time_also_at_the_border(monkeypatch):
    monkeypatch.setattr(widths, "CHUNK", 32)
    rng = np.random.default_rng(0)
    grey = gaussian_filter(rng.normal(size=(60, 70)) ** 3, 1).astype(np.float32)
    points, angles = rng.uniform(0, 59, (200, 2)), rng.uniform(0, np.pi, 200)
    across = 0.4 * np.column_stack([np.sin(angles), np.cos(angles)])
    along = 2 * across[:, ::-1] * (1, -1)
    expected = [[plain_width(grey, *at, sign) for at in zip(points, along, across, strict=True)] for sign in (-1, 1)]
    assert 20 < np.isfinite(expected).sum() < 380
    assert_allclose(widths._across_line(grey, points, along, across)[0], expected, rtol=1e-4)
