import numpy as np
import pytest

from napari_sketchedges import SketchEdgesError, measure_lines
from napari_sketchedges.core.polylines import Polyline


def line(*points, closed=False, plane=()):
    return Polyline(points=np.array(points, float), closed=closed, plane=plane)


def bar(turned, degrees, width, spacing=(1, 1), offset=0):
    """A dark bar, averaged over each pixel, and a line of 100 units that runs along it."""
    fine = [step / 4 for step in spacing]
    across = turned(degrees, fine)[1]
    rows, columns = np.array(across.shape) // 4
    image = 200 - 120 * (abs(across) < width / 2)[: 4 * rows, : 4 * columns].reshape(rows, 4, columns, 4).mean((1, 3))
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    ends = 70.3 + np.outer([-50, 50], [-sin, cos]) + offset * np.array([cos, sin])
    return image, line(*(ends / spacing - 0.375))


@pytest.mark.parametrize("spacing", [(1, 1), (1, 0.5)])
@pytest.mark.parametrize(("degrees", "width"), [(0, 2), (20, 2), (45, 3), (90, 5), (120, 8), (170, 12)])
def test_a_bar_has_its_length_direction_and_width(turned, degrees, width, spacing):
    image, contour = bar(turned, degrees, width, spacing)
    noisy = image + np.random.default_rng(0).normal(0, 3, image.shape)
    for picture in (noisy, -noisy):
        totals = measure_lines([contour], picture, spacing=spacing).totals
        assert totals["length"] == pytest.approx(100, rel=0.02)
        assert totals["length_per_area"] == pytest.approx(totals["length"] / 140**2)
        assert totals["orientation"] == pytest.approx(degrees, abs=1) and totals["alignment"] > 0.99
        assert (totals["mean_width"], totals["max_width"]) == pytest.approx((width, width), abs=0.5)


@pytest.mark.parametrize(("width", "offset"), [(10, 4.5), (36, 0)])
def test_a_contour_along_one_side_and_a_very_wide_line_give_the_whole_width(turned, width, offset):
    image, contour = bar(turned, 10, width, offset=offset)
    assert measure_lines([contour], image).totals["mean_width"] == pytest.approx(width, abs=0.5)


def test_the_largest_width_is_that_of_the_widest_stretch_and_a_gap_has_none():
    image = np.random.default_rng(0).normal(100, 1, (60, 150))
    image[29:32, :90] = image[26:35, 60:90] = 20
    table = measure_lines([line((30, 0), (30, 149))], image).table
    assert table["max_width"] == pytest.approx([9], abs=0.2) and table["mean_width"] == pytest.approx([5], abs=0.3)


def test_a_step_and_a_flat_image_have_no_width():
    step = np.zeros((60, 80))
    step[30:] = 1
    for image in (step, 0 * step):
        assert np.isnan(measure_lines([line((29.5, 5), (29.5, 75))], image).totals["mean_width"])


def test_contours_that_cross_or_nearly_meet_make_junctions():
    contours = [
        line((50, 10), (50, 190)),
        line((20, 10), (80, 90)),
        line((53, 150), (95, 150)),
        line((5, 120), (5, 180)),
    ]
    found = measure_lines(contours, shape=(100, 200))
    assert (found.totals["junctions"], found.totals["branches"]) == (2, 7)
    assert found.totals["length"] == pytest.approx(180 + 100 + 45 + 60, rel=0.01)
    assert sorted(np.bincount(found.table["network"])) == [0, 1, 6]
    assert sorted(found.table["free_ends"]) == [0, 1, 1, 1, 1, 1, 2]
    assert [each.length_and_area()[0] for each in found.polylines] == pytest.approx(found.table["length"])


def test_a_stretch_that_two_contours_share_counts_once():
    totals = measure_lines([line((20, 10), (20, 80)), line((21, 50), (21, 110))], shape=(40, 120)).totals
    assert totals["length"] == pytest.approx(100, rel=0.01) and totals["branches"] == 1


def test_a_ring_is_one_branch_with_no_direction(turned):
    found = measure_lines(abs(np.hypot(*turned(0)) - 50) < 2)
    assert found.totals["length"] == pytest.approx(100 * np.pi, rel=0.01) and found.totals["alignment"] < 0.02
    assert (found.totals["branches"], found.totals["junctions"]) == (1, 0) and found.polylines[0].closed


def test_pinholes_and_bumps_of_a_thick_mask_make_no_branches():
    mask = np.zeros((40, 120), bool)
    mask[17:24] = mask[14:17, 40] = True
    mask[20, 80] = False
    assert measure_lines(mask).totals["branches"] == 1


def test_a_stack_with_a_mask_counts_only_what_is_kept():
    kept = np.ones((40, 100), bool)
    kept[:, 51:] = False
    found = measure_lines([line((20, 0), (20, 99), plane=(1,))], shape=(2, 40, 100), mask=kept, origin=(5, 100, 0))
    assert (found.table["plane"], found.table["centroid_y"], found.totals["length"]) == ([6], [120], 50)
    assert found.totals["length_per_area"] == 50 / (2 * 40 * 51)


def test_no_lines_give_empty_columns():
    found = measure_lines([], np.ones((2, 30, 40)))
    assert {len(column) for column in found.table.values()} == {0} and "plane" in found.table
    assert found.totals["length"] == found.totals["branches"] == 0 and np.isnan(found.totals["max_width"])


def test_contours_need_their_image():
    with pytest.raises(SketchEdgesError, match="or its shape"):
        measure_lines([line((0, 0), (5, 5))])
    with pytest.raises(SketchEdgesError, match=r"plane \(3,\)"):
        measure_lines([line((0, 0), (5, 5), plane=(3,))], shape=(9, 9))
