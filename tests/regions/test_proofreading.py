"""Painted walls, doubts and splits, on rooms whose walls are known."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from napari_sketchedges import RegionSettings
from napari_sketchedges.regions import region_hierarchy

EVERYTHING = RegionSettings(merge=1.0, min_size=10**6)


def rooms(*strengths, depth=0):
    """A row of rooms 30 pixels square, in a plane or in `depth` planes."""
    probability = np.zeros((30, 30 * len(strengths) + 30), np.float32)
    probability[:, 30::30] = strengths
    return np.stack([probability] * depth) if depth else probability


@pytest.mark.parametrize("offset", [-3, 0, 3])
@pytest.mark.parametrize("depth", [0, 5])
def test_a_rough_stroke_on_part_of_a_wall_binds_all_of_it(offset, depth):
    probability = rooms(0.2, 0.9, depth=depth)
    painted = np.zeros(probability.shape, bool)
    painted.reshape(-1, 30, 90)[0, 8:20, 29 + offset : 32 + offset] = True
    assert region_hierarchy(probability, volume=bool(depth)).cut(EVERYTHING).max() == 1
    labels = region_hierarchy(probability, volume=bool(depth), painted=painted).cut(EVERYTHING)
    assert (labels[..., :30] == 1).all() and (labels[..., 31:] == 2).all()


def test_regions_do_not_join_round_the_end_of_a_painted_wall():
    probability = np.zeros((60, 60), np.float32)
    probability[:30, 30], probability[30] = 0.3, 0.2
    painted = np.zeros(probability.shape, bool)
    painted[5:18, 31:34] = True
    assert region_hierarchy(probability).cut().max() == 1
    labels = region_hierarchy(probability, painted=painted).cut(EVERYTHING)
    assert labels.max() == 2 and labels[15, 15] != labels[15, 45]


def test_a_stroke_where_the_map_shows_nothing_is_a_wall_itself():
    probability = rooms(0.9)
    painted = np.zeros(probability.shape, bool)
    painted[3:27, 14:17] = True
    labels = region_hierarchy(probability, painted=painted).cut()
    assert labels.max() == 3 and (labels[:, :14] == labels[0, 0]).all() and (labels[:, 17:29] == labels[0, 20]).all()


def test_a_dot_and_paint_behind_the_mask_bind_nothing():
    probability = rooms(0.2, 0.2)
    painted, mask = np.zeros(probability.shape, bool), np.ones(probability.shape, bool)
    painted[10:12, 30:32] = painted[:, 60] = True
    mask[:, 55:] = False
    assert_array_equal(region_hierarchy(probability, painted=painted, mask=mask).cut(), mask)


@pytest.mark.parametrize("depth", [0, 5])
def test_doubts_come_nearest_to_the_level_first_and_say_where_they_are(depth):
    hierarchy = region_hierarchy(rooms(0.95, 0.37, 0.05, 0.5, depth=depth), volume=bool(depth))
    labels, doubts = hierarchy.cut(), hierarchy.doubts()
    assert [(round(doubt.probability, 2), doubt.joined) for doubt in doubts[:2]] == [(0.37, True), (0.5, False)]
    assert len(doubts) == 4
    for doubt, column in zip(doubts, (60, 120), strict=False):
        a, b = doubt.points
        assert (labels[a] == labels[b]) == doubt.joined and (a[-1] < column) != (b[-1] < column)
        box, wall = doubt.wall
        assert np.abs(np.nonzero(wall)[-1] + box[-1].start - column).max() == 1 and wall.sum() == 60 * max(depth, 1)
        assert depth or min(abs(point[-1] - column) for point in (a, b)) >= 10


def test_a_painted_wall_is_not_in_doubt():
    probability = rooms(0.41, 0.9)
    assert len(region_hierarchy(probability).doubts()) == 2
    (doubt,) = region_hierarchy(probability, painted=probability == np.float32(0.41)).doubts()
    assert doubt.probability == pytest.approx(0.9)


@pytest.mark.parametrize("depth", [0, 5])
def test_a_split_takes_the_strongest_wall_between_its_points(depth):
    probability = rooms(0.9, 0.1, 0.3, 0.2, depth=depth)
    hierarchy, plane = region_hierarchy(probability, volume=bool(depth)), (2,) * bool(depth)
    box = (*[slice(0, depth)] * bool(depth), slice(0, 30), slice(35, 150))
    inside = np.ones(probability[box].shape, bool)
    inside[..., :3, :] = False
    part = hierarchy.split(box, inside, (*plane, 15, 40), (*plane, 15, 140), probability)
    assert not part[..., :55].any() and (part == inside)[..., 56:].all()


def test_two_points_in_one_basin_are_parted_between_them():
    probability = rooms(0.9)
    hierarchy, box = region_hierarchy(probability), np.s_[0:30, 0:30]
    assert hierarchy.basins[5, 10] == hierarchy.basins[25, 10]
    part = hierarchy.split(box, np.ones((30, 30), bool), (5, 10), (25, 10), probability)
    assert part[17:].all() and not part[:14].any()
