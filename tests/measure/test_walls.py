import numpy as np
import pytest
from numpy.testing import assert_allclose

from napari_sketchedges import SketchEdgesError, measure_regions, measure_walls


@pytest.mark.parametrize("spacing", [(1, 1), (1, 0.25), (0.4, 1)])
@pytest.mark.parametrize("degrees", [0, 2, 22.5, 45, 90, 160])
@pytest.mark.parametrize("line", [0, 1])
def test_a_straight_wall_has_its_length_and_its_direction(turned, degrees, spacing, line):
    along, across = turned(degrees, spacing)
    labels = np.where(across > 0, 7, 3) * (np.hypot(along, across) < 60)
    if line:
        labels[
            (labels == 7) & sum(np.roll(labels, step, axis) == 3 for step in (1, -1) for axis in (0, 1)).astype(bool)
        ] = 0
    walls = measure_walls(labels, spacing=spacing)
    assert (walls.table["label_a"], walls.table["label_b"]) == ([3], [7])
    assert walls.table["length"] == pytest.approx([120], rel=0.02)
    assert walls.table["orientation"] == pytest.approx([degrees], abs=0.5)
    assert walls.table["straightness"] > 0.99
    assert walls.polylines[0].length_and_area(spacing)[0] == pytest.approx(walls.table["length"][0])


def test_a_half_circle_is_not_straight_and_a_ring_is_closed(turned):
    along, across = turned(0)
    labels = 1 + (np.hypot(along, across) < 40)
    ring, half = measure_walls(labels), measure_walls(labels[:71])
    assert ring.polylines[0].closed and ring.table["straightness"] == [0]
    assert ring.table["length"] == pytest.approx([80 * np.pi], rel=0.005)
    assert_allclose(np.hypot(*(ring.polylines[0].points - 70.3).T), 40, atol=0.6)
    assert half.table["straightness"] == pytest.approx([2 / np.pi], rel=0.01)


def test_the_walls_of_an_inner_cell_are_its_perimeter(tissue):
    cells, walls = measure_regions(tissue), measure_walls(tissue).table
    inner = ~cells["touches_border"]
    totals = sum(np.bincount(walls[side], walls["length"], 81) for side in ("label_a", "label_b"))
    assert inner.sum() > 30
    assert_allclose(totals[1:][inner], cells["perimeter"][inner])


def test_two_cells_that_meet_twice_have_two_walls():
    labels = np.ones((10, 30), int)
    labels[5:], labels[3:7, 8:20] = 2, 0
    assert sorted(measure_walls(labels).table["length"]) == [8, 10]


def test_intensity_is_that_of_the_line_or_of_both_sides_and_confidence_that_of_the_stronger():
    labels, image = np.array([[1, 1, 0, 2, 2]] * 6), np.array([[0, 10, 100, 20, 0]] * 6)
    parted = measure_walls(labels, np.stack([image, 2 * image]), probability=image / 200).table
    assert (parted["mean_intensity_0"], parted["mean_intensity_1"], parted["confidence"]) == ([100], [200], [0.5])
    touching = measure_walls(labels.clip(1), image, probability=image / 200).table
    assert (touching["mean_intensity"], touching["confidence"]) == ([60], [0.5])
    with pytest.raises(SketchEdgesError, match="labels' shape"):
        measure_walls(labels, probability=image.T)


def test_walls_of_a_stack_lie_in_their_planes_of_the_whole_image():
    labels = np.zeros((3, 4, 6), int)
    labels[2, :, :3], labels[2, :, 3:] = 1, 2
    walls = measure_walls(labels, spacing=(2, 0.5), origin=(10, 100, 200))
    assert [walls.table[name].tolist() for name in ("plane", "centroid_y", "centroid_x")] == [[12], [203], [101.25]]
    assert walls.polylines[0].plane == (12,) and walls.polylines[0].points.tolist() == [[99.5, 202.5], [103.5, 202.5]]


def test_a_wall_in_a_volume_has_its_area():
    z, y, x = np.ogrid[-30:30:2, -30:30, -30:30]
    radius = np.sqrt(z**2 + y**2 + x**2)
    walls = measure_walls((radius < 28) * (1 + (radius < 20)), radius, spacing=(2, 1, 1), volume=True)
    assert walls.table["area"] == pytest.approx([4 * np.pi * 400], rel=0.02) and walls.polylines == []
    assert walls.table["mean_intensity"] == pytest.approx([20], rel=0.01)


@pytest.mark.parametrize("volume", [False, True])
@pytest.mark.parametrize("label", [0, 1])
def test_no_walls_give_empty_columns(label, volume):
    ones = np.ones((2, 4, 5))
    walls = measure_walls(label * ones, ones, probability=ones, volume=volume)
    assert {len(column) for column in walls.table.values()} == {0} and "confidence" in walls.table
    assert walls.polylines == []
