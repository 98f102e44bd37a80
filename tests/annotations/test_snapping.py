from itertools import product

import numpy as np
import pytest
from scipy import ndimage as ndi

from napari_sketchedges.annotations.corridors import Corridors
from napari_sketchedges.annotations.lines import draw_lines
from napari_sketchedges.annotations.snapping import Painted, snap

ROWS, COLUMNS = np.indices((160, 200))
MIDDLE = 80 + 12 * np.sin(COLUMNS / 30)
BELOW = ROWS - MIDDLE


def noise(level=0.03, seed=0):
    return np.random.default_rng(seed).normal(0, level, ROWS.shape)


PICTURES = {
    "dark": 0.7 - 0.4 * np.exp(-(BELOW**2) / 3) + noise(),
    "bright": 0.2 + 0.4 * np.exp(-(BELOW**2) / 3) + noise(),
    "step": 0.5 + 0.2 * np.tanh(BELOW) + noise(),
    "texture": 0.5 + noise(1) * np.where(BELOW > 0, 0.2, 0.01),
}


def stroke(offset):
    """A line that wanders about the true one, by up to `offset`."""
    line = np.zeros(ROWS.shape, bool)
    columns = np.linspace(20, 180, 1000)
    rows = 80 + 12 * np.sin(columns / 30) + offset * np.sin(columns / 17)
    line[np.rint(rows).astype(int), np.rint(columns).astype(int)] = True
    return Corridors.of(line)


def miss(corridors):
    return np.abs(ndi.map_coordinates(BELOW, corridors.points.T, order=1)).mean()


def snapped(corridors, picture, probability=None):
    [found], cue = snap([Painted(corridors, picture[np.newaxis].astype(np.float32), probability)])
    return found, cue


@pytest.mark.parametrize("shape", PICTURES)
def test_a_rough_stroke_moves_on_to_the_line_that_it_follows(shape):
    assert miss(stroke(5)) > 3
    found, cue = snapped(stroke(5), PICTURES[shape])
    assert miss(found.corridors) < (1.5 if shape == "texture" else 0.6)
    assert cue.shape == shape and not found.on_nothing.any()


def test_a_stroke_keeps_to_its_own_line_beside_a_stronger_one():
    picture = PICTURES["dark"] - 0.65 * np.exp(-((BELOW - 7) ** 2) / 3) * (np.abs(COLUMNS - 80) < 25)
    assert miss(snapped(stroke(2), picture)[0].corridors) < 1


@pytest.mark.parametrize("seed", range(3))
def test_a_stroke_on_nothing_stays_where_it_is(seed):
    found, _ = snapped(stroke(5), 0.5 + noise(0.1, seed))
    assert found.on_nothing.all()
    np.testing.assert_array_equal(found.corridors.points, stroke(5).points)


def test_a_stroke_follows_a_model_where_the_image_shows_no_simple_line():
    found, cue = snapped(stroke(5), 0.5 + noise(), np.exp(-(BELOW**2) / 4).astype(np.float32))
    assert cue.shape == "model" and miss(found.corridors) < 0.6


def test_a_loop_with_a_branch_is_still_whole_after_it_moves():
    line = np.abs(np.hypot(ROWS - 80, COLUMNS - 100) - 30) < 0.5
    line[80, 70:130] = True
    corridors = Corridors.of(line)
    moved = corridors.moved(np.full(len(corridors), 4.0))
    assert ndi.label(~line)[1] == ndi.label(~draw_lines(moved.lines(), line.shape))[1] == 3


def test_sampling_across_is_linear_interpolation():
    corridors, offsets = stroke(3), np.array([-200, -2.5, 0, 1.25])
    places = corridors.points[:, None] + offsets[:, None] * corridors.normals[:, None]
    expected = ndi.map_coordinates(noise(1), places.transpose(2, 0, 1), order=1, mode="nearest")
    np.testing.assert_allclose(corridors.across(noise(1), offsets), expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_the_best_path_is_the_best_of_all(seed):
    corridors = Corridors.of(np.pad(np.ones((1, 6), bool), 2))
    gains = np.random.default_rng(seed).random((6, 4), np.float32)

    def total(path):
        return gains[np.arange(6), path].sum() - 0.2 * np.abs(np.diff(path)).sum()

    paths = (path for path in product(range(4), repeat=6) if np.abs(np.diff(path)).max() <= 1)
    assert tuple(corridors.best_path(gains, 0.2)) == max(paths, key=total)


def test_a_ring_round_a_small_blob_goes_to_its_rim_and_not_its_centre():
    radius = np.hypot(ROWS - 80, COLUMNS - 100)
    ring = Corridors.of(np.abs(np.hypot(ROWS - 82, COLUMNS - 101) - 6) < 0.5)
    assert np.abs(ring.stretch(np.array([-6.0, 6.0])).min(axis=1)).mean() < 0.3, "a step has no length at the centre"
    found, cue = snapped(ring, ndi.gaussian_filter(0.6 * (radius < 6), 1.5) + noise(0.01))
    assert cue.shape == "step"
    assert np.abs(ndi.map_coordinates(radius, found.corridors.points.T, order=1) - 6).mean() < 1


def test_stretch_is_the_length_of_a_step_of_the_moved_line():
    corridors = stroke(5)
    before, after = (np.hypot(*np.diff(corridors.moved(np.full(len(corridors), by)).points, axis=0).T) for by in (0, 7))
    assert np.corrcoef(corridors.stretch(np.array([7.0]))[:-1, 0], after / before)[0, 1] > 0.9
