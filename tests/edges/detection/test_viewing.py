from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from napari_sketchedges.edges.detection import viewing
from napari_sketchedges.edges.detection.viewing import PROBABILITY, THIN, EdgeTiles
from napari_sketchedges.widgets.layers.pyramids import pyramid


class Recorded:
    """Stands in for a detector whose answer is known."""

    shape = (2, 2100, 2050)
    values = np.random.default_rng(0).random(shape, np.float32)

    def __init__(self):
        self.windows = []

    def detect(self, window, progress):
        self.windows.append(window)
        return SimpleNamespace(probability=self.values[window], thin=self.values[window] / 2)


@pytest.mark.parametrize("key", [np.s_[1, 500:530, 2040:], np.s_[:, 700, 3:600:7], np.s_[0, 20:5:-2, 4], np.s_[0, 5:5]])
def test_finest_level_indexes_like_the_array(key):
    assert_array_equal(pyramid(EdgeTiles(Recorded()), PROBABILITY)[0][key], Recorded.values[key])


def test_labels_have_a_slice_in_place_of_the_channels():
    finest = pyramid(EdgeTiles(Recorded()), PROBABILITY, 0.5, thick_axis=1)[0]
    assert (finest.shape, finest.dtype) == ((2, 1, 2100, 2050), np.uint8)
    assert_array_equal(finest[1, ..., :9, :7], Recorded.values[1:, :9, :7] >= 0.5)


def test_overviews_show_the_maxima_of_what_was_detected_and_detect_nothing():
    tiles = EdgeTiles(detector := Recorded())
    tiles.read(PROBABILITY, np.s_[1:2, 600:610, 0:10])
    expected = np.zeros((2, 525, 513), np.float32)
    expected[1, 128:160, :32] = Recorded.values[1, 512:640, :128].reshape(32, 4, 32, 4).max(axis=(1, 3)) / 2
    assert_array_equal(pyramid(tiles, THIN)[2], expected)
    assert len(detector.windows) == 1


def test_only_the_latest_tiles_are_kept(monkeypatch):
    monkeypatch.setattr(viewing, "TILES_KEPT", 2)
    tiles = EdgeTiles(detector := Recorded())
    for row, calls in [(0, 1), (600, 2), (0, 2), (1200, 3), (0, 3), (600, 4)]:
        tiles.read(THIN, np.s_[0:1, row : row + 1, 0:1])
        assert len(detector.windows) == calls


def test_a_view_is_one_tight_window_and_a_pan_detects_one_strip_ahead():
    tiles = EdgeTiles(detector := Recorded())
    tiles.read(THIN, np.s_[0:1, 400:1000, 300:600])
    finest = pyramid(tiles, PROBABILITY)[0]
    assert_array_equal(finest[0, 400:1000, 300:600], Recorded.values[0, 400:1000, 300:600])
    assert detector.windows == [np.s_[0:1, 384:1024, 256:640]]
    assert_array_equal(finest[0, 400:1000, 350:650], Recorded.values[0, 400:1000, 350:650])
    assert detector.windows[1:] == [np.s_[0:1, 384:1024, 640:1152]]


def test_a_small_plane_of_a_stack_is_detected_in_one_piece():
    detector = Recorded()
    detector.shape = (2, 1100, 1200)
    level = pyramid(EdgeTiles(detector), PROBABILITY)
    assert_array_equal(level[1], Recorded.values[1, :1100, :1200])
    assert detector.windows == [np.s_[1:2, 0:1100, 0:1200]]
