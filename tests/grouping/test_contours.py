"""Contours of drawn figures, whose answers are known."""

from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as ndi

from benchmarks.figures import arc, broken_circle, draw_curve, honeycomb
from napari_sketchedges import Cancelled, GroupSettings, SketchEdgesError, group_contours, rescore_edges
from napari_sketchedges.core.polylines import enclosed_area, first_crossing
from napari_sketchedges.core.settings.grouping import ContourFilter
from napari_sketchedges.grouping import contour_labels, contour_table, select_contours


def drawn(*curves, shape=(160, 200), strength=0.8):
    canvas = np.zeros(shape, np.float32)
    for curve in curves:
        draw_curve(canvas, np.array(curve), strength)
    return canvas


def radii(contour, centre):
    return np.hypot(*(contour.points - centre).T)


RING = drawn(arc((80, 100), 40))
LINE = [(10, 20), (10, 120)]


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (2, 2), (40, 30), (2, 40, 30)])
def test_an_empty_map_has_no_contours(shape):
    assert group_contours(np.zeros(shape)) == []


def test_one_segment_pays_for_its_ends_once():
    (line,) = group_contours(drawn(LINE))
    assert not line.closed and np.isnan(line.area)
    assert (line.length, line.bridged) == (pytest.approx(100), 0)
    assert line.cost == pytest.approx(-np.log(0.8) + GroupSettings.open_cost / 100)
    assert line.score == pytest.approx(np.exp(-line.cost))
    assert_allclose(line.points[line.points[:, 1].argsort()], [(10, column) for column in range(20, 121)], atol=1e-5)


def test_a_gap_is_charged_at_the_threshold_and_only_bridged_within_the_limit():
    edges = drawn([(10, 20), (10, 80)], [(10, 88), (10, 148)])
    (line,) = group_contours(edges)
    assert line.cost == pytest.approx((-120 * np.log(0.8) - 8 * np.log(0.1) + GroupSettings.open_cost) / 128)
    assert line.bridged == pytest.approx(8 / 128)
    assert len(group_contours(edges, settings=GroupSettings(gap=7))) == 2


def test_two_circles_come_back_separately_and_the_stronger_first():
    edges = drawn(arc((80, 50), 30), strength=0.5) + drawn(arc((80, 140), 30), strength=0.9)
    first, second = group_contours(edges)
    assert first.closed and second.closed and (first.label, second.label) == (1, 2)
    assert_allclose([first.points.mean(axis=0), second.points.mean(axis=0)], [(80, 140), (80, 50)], atol=0.3)


def test_a_contour_is_nearer_the_true_curve_than_its_pixels_are():
    centre = (80.3, 99.6)
    edges = drawn(arc(centre, 40))
    (ring,) = group_contours(edges)
    pixel_error = np.std(np.hypot(*(np.argwhere(edges) - centre).T))
    assert np.std(radii(ring, centre)) < 0.6 * pixel_error
    assert ring.length == pytest.approx(2 * np.pi * 40, rel=0.01)
    assert ring.area == pytest.approx(np.pi * 40**2, rel=0.01)


def test_gaps_are_bridged_along_the_curve_rather_than_straight():
    edges = drawn(arc((80, 100), 20, 0, 2 * np.pi - 12 / 20))
    (ring,) = group_contours(edges, settings=GroupSettings(open_cost=50))
    assert ring.closed and ring.bridged == pytest.approx(12 / (2 * np.pi * 20), abs=0.02)
    assert np.abs(radii(ring, (80, 100)) - 20).max() < 0.7, "a chord would be 0.9 px inside"
    assert np.hypot(*np.diff(ring.path, axis=0).T).max() < 1.8


def test_a_broken_circle_closes_in_clutter():
    closed = 0
    for seed in range(20):
        rings = [contour for contour in group_contours(broken_circle(seed)) if contour.area > 10_000]
        closed += any(np.abs(radii(ring, (128, 128)) - 60).max() <= 3 and ring.bridged > 0.05 for ring in rings)
    assert closed >= 18


@pytest.mark.parametrize("degrees", [30, 45, 90])
def test_crossing_curves_each_carry_straight_on(degrees):
    reach = 70 * np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    lines = [[(80, 30), (80, 170)], np.add((80, 100), [-reach, reach])]
    contours = group_contours(drawn(*lines))
    assert len(contours) == 2
    for line in lines:
        assert min(shapely.LineString(line).hausdorff_distance(shapely.LineString(c.points)) for c in contours) < 2


def test_measurements_follow_unequal_spacing_but_points_stay_in_pixels():
    (plain,), (scaled,) = group_contours(RING), group_contours(RING, spacing=(2.0, -0.5))
    outline = shapely.Polygon(plain.points * (2.0, 0.5))
    assert_array_equal(scaled.points, plain.points)
    assert (scaled.length, scaled.area) == (pytest.approx(outline.length), pytest.approx(outline.area))


def test_both_lobes_of_a_figure_of_eight_have_area():
    t = np.linspace(0.01, 2 * np.pi + 0.01, 500)
    eight = np.column_stack([30 * np.sin(2 * t), 60 * np.sin(t)])
    assert enclosed_area(eight) == pytest.approx(shapely.make_valid(shapely.Polygon(eight)).area, rel=1e-3)


def test_crossings_are_those_that_shapely_finds():
    rng = np.random.default_rng(0)
    rings = [arc((0, 0), 8)[:-1] + rng.normal(0, 0.28, (76, 2)) for _ in range(100)]
    expected = [shapely.LinearRing(ring).is_simple for ring in rings]
    assert 10 < sum(expected) < 90
    assert [first_crossing(np.concatenate([ring, ring[:1]]))[0] < 0 for ring in rings] == expected


def test_a_stack_gives_contours_on_their_planes():
    stack = np.zeros((2, 3, *RING.shape), np.float32)
    stack[0, 2], stack[1, 0] = drawn(LINE), RING
    contours = group_contours(stack, spacing=(9, 9, 1, 1))
    assert [(contour.plane, contour.closed) for contour in contours] == [((1, 0), True), ((0, 2), False)]
    assert_array_equal(contour_labels(contours, stack.shape).max(axis=(2, 3)), [[0, 0, 2], [1, 0, 0]])
    table = contour_table(contours)
    assert (table["plane_0"].tolist(), table["plane_1"].tolist()) == ([1, 0], [0, 2])


@pytest.mark.parametrize(
    "convert",
    [
        lambda edges: np.rint(edges * 255).astype(np.uint8),
        lambda edges: np.rint(edges * 65535).astype(">u2"),
        lambda edges: np.where(edges > 0, edges, np.nan),
        lambda edges: np.asfortranarray(edges),
        lambda edges: da.from_array(edges, chunks=64),
    ],
)
def test_any_tools_map_gives_the_same_contours(convert):
    (expected,), (found,) = group_contours(RING), group_contours(convert(RING))
    assert_allclose(found.points, expected.points, atol=1e-4)
    assert found.cost == pytest.approx(expected.cost, abs=1e-4)


def test_a_soft_map_gives_its_ridge():
    distance = np.hypot(*(np.indices((160, 200)) - np.reshape((80, 100), (2, 1, 1))))
    soft = 0.9 * np.exp(-(((distance - 40) / np.where(distance < 40, 2, 6)) ** 2))
    assert abs(distance[soft > 0.1].mean() - 40) > 2, "the band's middle must be off the ridge"
    (ring,) = group_contours(soft)
    assert ring.closed and np.abs(radii(ring, (80, 100)) - 40).max() < 1.5


def test_a_map_that_is_all_edge_has_no_contours_inside():
    assert group_contours(np.ones((300, 300))) == []


def test_a_dense_pattern_is_refused():
    with pytest.raises(SketchEdgesError, match="too dense"):
        group_contours(np.indices((128, 128)).sum(axis=0) % 2)


def test_noise_of_any_shape_gives_contours_within_the_image():
    rng, count = np.random.default_rng(0), 0
    for _ in range(40):
        shape = tuple(rng.integers(1, 50, 2))
        edges = rng.random(shape) * (rng.random(shape) < rng.uniform(0.05, 1))
        bending = rng.uniform(1, 10)
        settings = GroupSettings(gap=rng.uniform(2, 20), bending=bending, open_cost=rng.uniform(1, 10 * bending))
        for contour in group_contours(edges, settings=settings):
            assert (contour.points >= 0).all() and (contour.points <= np.subtract(shape, 1)).all()
            assert 0 <= contour.bridged <= 1 and contour.length > 0 and contour.closed == np.isfinite(contour.area)
            count += 1
    assert count > 50


def test_progress_rises_and_can_cancel_between_solves():
    edges, shares = honeycomb(200), []
    contours = group_contours(edges, progress=lambda share, step: shares.append(share))
    assert len(shares) > len(contours) > 10
    assert shares == sorted(shares) and shares[-1] == 1

    def cancel_half_way(share, step):
        if 0.5 < share < 0.9:
            raise Cancelled

    with pytest.raises(Cancelled):
        group_contours(edges, progress=cancel_half_way)


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: GroupSettings(stop=1.0), "stop must be between"),
        (lambda: GroupSettings(threshold=0.0), "threshold must be between"),
        (lambda: GroupSettings(bending=1, open_cost=30), "at most 10 times bending"),
        (lambda: group_contours(RING, spacing=(1, 0)), "spacing must"),
        (lambda: group_contours(RING, spacing=2.0), "spacing must"),
        (lambda: group_contours(np.zeros(5)), "one row and one column"),
        (lambda: group_contours(da.zeros((10_000, 10_000))), "Grouping works on at most"),
        (lambda: contour_labels(group_contours(RING), (50, 50)), "within the image"),
        (lambda: rescore_edges(RING[None], group_contours(RING)), "within the image"),
    ],
)
def test_bad_input_is_refused_with_its_cause(job, message):
    with pytest.raises(SketchEdgesError, match=message):
        job()


def test_filters_keep_labels_and_count_within_each_plane():
    ring, line = group_contours(RING + drawn(LINE))
    contours = [replace(ring, plane=(0,)), replace(line, plane=(0,)), replace(line, plane=(1,), label=3)]

    def kept(**rules):
        return [contour.label for contour in select_contours(contours, ContourFilter(**rules))]

    assert kept() == [1, 2, 3]
    assert kept(strongest=1) == [1, 3]
    assert kept(closed_only=True) == kept(min_length=150) == [1]


def test_a_closed_contour_is_drawn_without_holes():
    edges = broken_circle(0, strokes=0)
    assert ndi.label(edges == 0)[1] == 1
    labels = contour_labels(group_contours(edges), edges.shape)
    assert ndi.label(labels == 0)[1] == 2
    assert ndi.binary_dilation(labels, np.ones((3, 3)))[edges > 0].all()


def test_rescoring_puts_a_weak_contour_above_a_stronger_speck():
    ring, speck = drawn(arc((80, 100), 40), strength=0.6), drawn([(5, 5), (5, 12)], strength=0.65)
    edges = ring + speck
    rescored = rescore_edges(edges, group_contours(edges))
    assert rescored.dtype == np.float32
    assert_array_equal(rescored > 0, edges > 0)
    assert rescored[ring > 0].min() > rescored[speck > 0].max()
