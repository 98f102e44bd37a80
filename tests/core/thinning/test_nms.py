import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as ndi

import napari_sketchedges as se
from napari_sketchedges.core.image.filters import blur
from napari_sketchedges.core.thinning.nms import find_crests


def test_blurred_line_thins_back_to_the_line():
    line = np.zeros((40, 50))
    line[:, 20] = 1
    blurred = ndi.gaussian_filter(line, 1.5)
    assert (blurred > 0.05).sum() > line.sum(), "the input must start out thick"
    assert_array_equal(se.thin_edges(blurred) > 0, line > 0)


@pytest.mark.parametrize("degrees", range(0, 181, 15))
def test_ridges_at_every_angle_become_one_unbroken_line(degrees):
    rows, columns = np.indices((81, 81)) - 40
    distance = rows * np.sin(np.radians(degrees)) + columns * np.cos(np.radians(degrees)) - 0.2
    thin = (se.thin_edges(np.exp(-(distance**2) / 8)) > 0.01)[10:-10, 10:-10]
    assert np.abs(distance[10:-10, 10:-10][thin]).max() < 0.8
    assert ndi.label(thin, np.ones((3, 3)))[1] == 1
    assert 61 <= thin.sum() <= 2 * 61


@pytest.mark.parametrize("width", [1, 2, 5, 10])
def test_a_flat_band_gives_one_line_in_its_middle(width):
    band = np.zeros((30, 60), bool)
    band[:, 25 : 25 + width] = True
    (column,) = set(np.nonzero(se.thin_edges(band))[1])
    assert abs(column - (25 + (width - 1) / 2)) <= 0.5


def test_a_slope_and_a_constant_have_no_crest():
    assert not se.thin_edges(np.full((20, 20), 0.7)).any()
    assert not se.thin_edges(np.tile(np.linspace(0, 1, 30), (20, 1))).any()


def test_other_tools_types_are_treated_alike():
    levels = (255 * ndi.gaussian_filter(np.random.default_rng(0).random((50, 60)), 2)).astype(np.uint8)
    expected = se.thin_edges(levels)
    assert expected.any()
    for same in (levels.astype(np.uint16) * 257, levels / 255, levels.astype(float)):
        assert_allclose(se.thin_edges(same), expected, atol=1e-6)


def test_tiles_and_stacks_equal_whole_planes():
    stack = blur(np.random.default_rng(0).random((2, 600, 40), np.float32), 2)
    assert_array_equal(se.thin_edges(stack), [plane * find_crests(blur(plane, 1.0))[0] for plane in stack])


def test_junctions_close_on_request():
    walls = np.zeros((60, 60))
    walls[20], walls[20:, 30] = 1, 0.8
    soft = 3 * ndi.gaussian_filter(walls, 2)
    pieces = [
        ndi.label(se.thin_edges(soft, se.NmsSettings(junctions=on)) > 0.3, np.ones((3, 3)))[1] for on in (False, True)
    ]
    assert pieces[0] > 1, "plain suppression must leave a gap"
    assert pieces[1] == 1


def test_a_filters_raw_response_keeps_its_contrast():
    assert se.thin_edges(1.7 * np.eye(20)).max() == 1


def test_a_colour_picture_is_no_edge_map():
    with pytest.raises(se.SketchEdgesError, match="Take one channel"):
        se.thin_edges(np.zeros((40, 50, 3)))
