import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as ndi
from skimage.draw import circle_perimeter

from napari_sketchedges.core.image.filters import blur
from napari_sketchedges.core.image.pyramids import halve
from napari_sketchedges.edges.edgels.anchors import Anchors
from napari_sketchedges.edges.edgels.candidates import Edgels, Slopes, find_candidates
from napari_sketchedges.edges.edgels.chains import chain_features
from napari_sketchedges.edges.edgels.enclosure import enclosure_features
from napari_sketchedges.edges.edgels.links import link

SHAPE = (128, 160)
BLANK = np.zeros((2, 64, 80), np.float32)


def edgels_on(lines):
    return find_candidates(blur(lines.astype(np.float32), 1), Slopes.of(np.zeros((1, *lines.shape), np.float32)), 0.06)


def test_sampling_in_the_edgels_frame_matches_scipy():
    rng = np.random.default_rng(0)
    plane, angles = blur(rng.random((64, 80), np.float32), 2), rng.uniform(0, 7, 50)
    normals = np.float32([np.sin(angles), np.cos(angles)])
    edgels = Edgels(rng.integers(0, 128, 50), rng.integers(0, 160, 50), normals, SHAPE)
    points = np.array([edgels.rows, edgels.columns]) + 9 * normals + 4 * np.array([normals[1], -normals[0]])
    expected = ndi.map_coordinates(plane, (points + 0.5) / 2 - 0.5, order=1, mode="nearest")
    assert_allclose(edgels.sample(plane, 1, across=9, along=4)[0], expected, atol=1e-3)


def test_the_gradient_supplies_edgels_where_the_forest_is_weak_and_never_doubles_its_own():
    image = np.zeros((1, 40, 80), np.float32)
    image[..., 20:60] = 1
    forest = np.full((40, 80), 0.03, np.float32) + np.float32(0.6) * np.exp(
        -((np.arange(80, dtype="f4") - 21) ** 2) / 8
    )
    edgels = find_candidates(forest, Slopes.of(image), 0.06)
    assert set(edgels.columns) in ({21, 59}, {21, 60})
    assert_array_equal(np.sign(edgels.normals[1]), np.where(edgels.columns < 40, 1, -1))


def test_the_dense_map_peaks_on_the_edgels():
    lines = np.zeros(SHAPE, bool)
    lines[60] = True
    edgels = edgels_on(lines)
    dense = edgels.spread(np.full(len(edgels), 0.8, np.float32))
    assert_array_equal(dense == np.float32(0.8), lines)
    assert (dense[58:63] > 0.2).all()


def test_a_chain_measures_how_far_its_curve_runs():
    lines = np.zeros(SHAPE, bool)
    lines[30] = lines[90, 70:82] = True
    edgels = edgels_on(lines)
    ones = np.ones(len(edgels), np.float32)
    features = list(chain_features(edgels, link(edgels, ones), ones, BLANK, np.arange(len(edgels))))
    share_of_65_steps = features[-5][0] ** 2
    steps = edgels.draw(65 * share_of_65_steps)
    assert_allclose(steps[30, 76], 65)
    assert 8 <= steps[90, 76] <= 16


def test_enclosure_tells_a_closed_outline_from_a_stray_piece():
    lines = np.zeros(SHAPE, bool)
    lines[circle_perimeter(64, 45, 28, method="andres")] = lines[60:68, 120] = True
    edgels = edgels_on(lines)
    parting = list(enclosure_features(edgels, halve(edgels.draw(1)), BLANK, 3))[-3][0]
    assert np.median(parting[edgels.columns < 90]) > np.median(parting[edgels.columns > 90]) + 0.1


def anchors_on(lines, stride):
    edgels = edgels_on(lines)
    return edgels, Anchors.of(edgels, link(edgels, np.ones(len(edgels), np.float32)), stride)


def test_a_ramp_along_a_line_comes_back_whole_from_its_anchors():
    lines = np.zeros(SHAPE, bool)
    lines[30] = True
    edgels, anchors = anchors_on(lines, 4)
    assert_array_equal(edgels.columns[anchors.indices], np.arange(0, 160, 4))
    found = anchors.interpolate(edgels.columns[anchors.indices].astype(np.float32))
    assert_allclose(found, np.minimum(edgels.columns, 156))


def test_an_edgel_takes_its_score_from_its_own_curve_and_from_close_by():
    lines = np.zeros(SHAPE, bool)
    lines[circle_perimeter(64, 80, 40)] = lines[circle_perimeter(64, 80, 34)] = True
    edgels, anchors = anchors_on(lines, 4)
    assert len(anchors.indices) < 0.35 * len(edgels)
    is_outer = (np.hypot(edgels.rows - 64, edgels.columns - 80) > 37).astype(np.float32)
    assert_array_equal(anchors.interpolate(is_outer[anchors.indices]), is_outer)
    assert np.abs(anchors.interpolate(edgels.rows[anchors.indices].astype(np.float32)) - edgels.rows).max() <= 2


def test_a_piece_that_crosses_no_line_of_the_lattice_is_scored_whole():
    edgels = Edgels(np.array([9, 9]), np.array([5, 6]), np.float32([[1, 1], [0, 0]]), SHAPE)
    assert_array_equal(Anchors.of(edgels, link(edgels, np.ones(2, np.float32)), 4).indices, [0, 1])
