import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage as ndi
from skimage.graph import route_through_array

import napari_sketchedges as se
from napari_sketchedges.annotations import as_truth
from napari_sketchedges.annotations.strokes import traced_annotation
from napari_sketchedges.annotations.tracing import FAINTEST

RADIUS = np.hypot(*np.mgrid[-48:48, -48:48])
RING = np.exp(-((RADIUS - 30) ** 2) / 2)


def is_connected(line):
    return (np.abs(np.diff(line, axis=0)).max(axis=1) == 1).all()


@pytest.mark.parametrize("seed", range(12))
def test_a_leg_is_the_cheapest_path(seed):
    rng = np.random.default_rng(seed)
    strength = rng.random(rng.integers(1, 30, 2) + np.array([0, 1])) ** 4
    ends = np.column_stack(np.unravel_index(rng.choice(strength.size, 2, replace=False), strength.shape))
    line, cost = se.trace_boundary(strength, ends, snap=0), (strength + FAINTEST) ** -0.5
    price = np.hypot(*np.diff(line, axis=0).T) @ (cost[*line[1:].T] + cost[*line[:-1].T]) / 2
    assert is_connected(line)
    assert_array_equal(line[[0, -1]], ends)
    assert price == pytest.approx(route_through_array(cost, *ends)[1], rel=1e-3)


def test_two_rough_clicks_close_a_ring_across_a_gap():
    broken, clicks = RING.copy(), [(15, 48), (81, 46)]
    broken[44:52, :48] = 0
    assert RING[*np.transpose(clicks)].max() < 0.02, "the clicks miss it"
    line = se.trace_boundary(broken, clicks, closed=True)
    assert is_connected(line) and (line[0] == line[-1]).all()
    assert np.abs(RADIUS[*line.T] - 30).max() < 1.5
    assert np.ptp(line, axis=0).min() >= 58, "it goes round, and not back by the unbroken side"


def test_where_there_is_no_boundary_the_line_is_straight():
    rows, columns = se.trace_boundary(np.zeros((50, 120)), [(5, 5), (35, 105)]).T
    assert np.abs(rows - 5 - 0.3 * (columns - 5)).max() <= 0.51


def test_bytes_and_a_lazy_map_of_any_size_give_the_same_line():
    clicks = [(18, 48), (48, 78)]
    huge = da.zeros((2**15, 2**15), chunks=1024)
    huge[:96, :96] = RING
    assert_array_equal(se.trace_boundary(huge, clicks), line := se.trace_boundary(RING, clicks))
    assert_array_equal(se.trace_boundary((RING * 255).round().astype(np.uint8), clicks)[[0, -1]], line[[0, -1]])


@pytest.mark.parametrize(
    ("edge_map", "points", "snap", "words"),
    [
        (np.stack([RING, RING]), [(1, 1), (2, 2)], 3, "one plane"),
        (RING, [(1, 1)], 3, "two or more"),
        (RING, [(1, 1), (2, 96)], 3, r"\(2.0, 96.0\) does not"),
        (RING, [(1, 1), (2, np.nan)], 3, "must lie in the map"),
        (RING, [(1, 1), (2, 2)], -1, "from 0 up"),
    ],
)
def test_bad_input_is_named(edge_map, points, snap, words):
    with pytest.raises(se.SketchEdgesError, match=words):
        se.trace_boundary(edge_map, points, snap=snap)


@pytest.mark.parametrize("kind", ["strokes", "outlines", "regions"])
def test_each_kind_learns_a_loop_as_a_boundary_round_a_known_inside(kind):
    pixels, values = traced_annotation(se.trace_boundary(RING, [(18, 48), (78, 48)], closed=True), True, kind, 1)
    annotation = np.zeros(RING.shape, np.uint8)
    annotation[*pixels.T] = values
    truth = as_truth(annotation, kind)
    assert np.abs(RADIUS[truth.boundaries[0]] - 30).max() < 1.5
    assert ndi.binary_fill_holes(truth.boundaries[0])[48, 48] and truth.known[RADIUS < 29].all()
    assert not truth.known[RADIUS > 40].any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("dtype", "full"), [("u1", 255), ("u2", 65535), ("f4", 255)])
def test_a_lazy_map_has_one_scale_even_where_it_is_nearly_blank(dtype, full):
    stored = np.rint(RING * full).astype(dtype)
    stored[50, 50] = 1
    points = [(18, 48), (48, 48), (78, 48)]
    line = se.trace_boundary(stored, points)
    assert (line == (48, 48)).all(axis=1).any()
    assert_array_equal(se.trace_boundary(da.from_array(stored), points), line)
