"""Regions of drawn walls, whose cells are known."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as ndi
from scipy.spatial import KDTree
from skimage import measure, metrics

from napari_sketchedges import Cancelled, RegionSettings, SketchEdgesError, find_regions
from napari_sketchedges.regions import region_hierarchy
from napari_sketchedges.regions.basins import find_basins
from napari_sketchedges.regions.merging import merge_basins
from napari_sketchedges.regions.walls import find_walls


def tissue(across, cells=6, spacing=(1, 1), seed=0):
    """Cells about `across` wide, and a map with walls of uneven strength and weak clutter between them."""
    rng, axes = np.random.default_rng(seed), len(spacing)
    centres = (np.indices((cells,) * axes).reshape(axes, -1).T + rng.uniform(0.3, 0.7, (cells**axes, axes))) * across
    places = np.moveaxis(np.indices([round(cells * across / step) for step in spacing]), 0, -1) * spacing
    distance, nearest = KDTree(centres).query(places, 2)
    to_wall = np.diff(distance**2)[..., 0] / 2 / np.linalg.norm(np.diff(centres[nearest], axis=-2)[..., 0, :], axis=-1)

    def noise(sigma):
        values = ndi.gaussian_filter(rng.normal(size=to_wall.shape), sigma / np.array(spacing))
        return values / values.std()

    walls = np.exp(-((to_wall / 1.5) ** 2)) * np.clip(0.75 + 0.15 * noise(4), 0.2, 1)
    return nearest[..., 0] + 1, np.maximum(walls, np.clip(0.06 * noise(2), 0, 0.3)).astype(np.float32)


def assert_finds_the_cells(labels, truth, iou=0.7):
    overlap = metrics.contingency_table(truth, labels).toarray()[1:]
    union = overlap.sum(axis=1, keepdims=True) + overlap.sum(axis=0) - overlap
    assert (overlap / union).max(axis=1).min() >= iou
    assert labels.max() == truth.max()


@pytest.mark.parametrize(("across", "cells"), [(10, 8), (30, 6), (200, 3)])
def test_the_defaults_find_small_and_large_cells(across, cells):
    truth, probability = tissue(across, cells)
    assert_finds_the_cells(find_regions(probability), truth)


def test_thin_walls_with_gaps_still_part_their_cells():
    truth, _ = tissue(50, 4)
    rows, columns = np.indices(truth.shape) % 50
    walls = (truth < ndi.maximum_filter(truth, 3)) & (abs(rows - 25) > 4) & (abs(columns - 25) > 4)
    assert ndi.label(~walls)[1] < truth.max() / 2, "the cells must leak into each other"
    assert_finds_the_cells(find_regions(walls), truth, iou=0.85)


def test_a_dip_within_a_thick_wall_is_no_region():
    probability = np.zeros((60, 90), np.float32)
    probability[:, 35:55] = 0.9
    probability[20:40, 40:50] = 0.8
    assert find_regions(probability).max() == 2


def test_the_slider_removes_walls_in_order_of_strength():
    probability = np.zeros((30, 120), np.float32)
    probability[:, [30, 60, 90]] = 0.6, 0.2, 0.9
    hierarchy = region_hierarchy(probability)
    cuts = [hierarchy.cut(RegionSettings(merge=merge))[0, 15::30].tolist() for merge in (0.1, 0.3, 0.7, 1.0)]
    assert cuts == [[1, 2, 3, 4], [1, 2, 2, 3], [1, 1, 1, 2], [1, 1, 1, 1]]


def test_cuts_are_nested_and_every_region_is_connected_and_large_enough():
    hierarchy = region_hierarchy(ndi.gaussian_filter(np.random.default_rng(0).random((90, 110)) ** 6, 0.7))
    fine, coarse = (hierarchy.cut(RegionSettings(merge=merge, min_size=0)) for merge in (0.1, 0.2))
    assert fine.max() > coarse.max() > 5
    assert np.unique(np.stack([fine.ravel(), coarse.ravel()]), axis=1).shape[1] == fine.max()
    assert np.bincount(fine.ravel())[1:].min() < 150

    large = hierarchy.cut(RegionSettings(merge=0.1, min_size=150))
    assert large.max() > 5 and np.bincount(large.ravel())[1:].min() >= 150
    for labels in (fine, coarse, large):
        assert measure.label(labels, connectivity=1).max() == labels.max()


def test_merging_equals_a_plain_search_for_the_weakest_wall():
    rng = np.random.default_rng(1)
    probability, size = rng.random((40, 50), np.float32), np.array([1.0, 1.5])
    basins, floors = find_basins(probability, size)
    count = len(floors)
    _, levels = merge_basins(find_walls(basins, count, probability, size), floors, np.empty((0, 2), int))
    assert count > 30

    labels, expected = basins.copy(), []
    while labels.min() != labels.max():
        faces = {}
        for own, strength, extent in ((labels, probability, 1.5), (labels.T, probability.T, 1.0)):
            for row, column in np.argwhere(own[1:] != own[:-1]):
                pair = np.s_[row : row + 2, column]
                faces.setdefault(tuple(sorted(own[pair])), []).append((strength[pair].max(), extent))
        lowest = {label: floors[basins[labels == label]].min() for label in np.unique(labels)}
        means = {pair: np.average(np.array(wall)[:, 0], weights=np.array(wall)[:, 1]) for pair, wall in faces.items()}
        level, a, b = min((min(mean, 2 * (mean - max(lowest[a], lowest[b]))), a, b) for (a, b), mean in means.items())
        labels[labels == b] = a
        expected.append(level)
    assert_allclose(np.maximum.accumulate(levels), np.maximum.accumulate(expected), atol=1e-6)


def test_a_stack_is_divided_plane_by_plane_with_labels_of_its_own():
    planes = [tissue(20, 3, seed=seed)[1] for seed in range(2)]
    first, second = find_regions(da.from_array(np.stack(planes)))
    assert_array_equal(first, find_regions(planes[0]))
    assert_array_equal(second, find_regions(planes[1]) + first.max())


def test_a_volume_with_thick_slices_gives_cells_in_3d():
    truth, probability = tissue(24, 3, spacing=(2, 1, 1))
    assert find_regions(probability).max() > 5 * truth.max()
    labels = find_regions(probability, settings=RegionSettings(min_size=500), volume=True, spacing=(0.4, 0.2, 0.2))
    assert_finds_the_cells(labels, truth, iou=0.85)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (33, 47), (1, 1, 1), (5, 1, 7)])
def test_any_shape_works_and_a_flat_map_is_one_region(shape):
    volume = len(shape) == 3
    assert_array_equal(find_regions(np.full(shape, 0.7), volume=volume), np.ones(shape, np.int32), strict=True)
    labels = find_regions(np.random.default_rng(0).random(shape), volume=volume)
    assert labels.shape == shape and labels.min() == 1


def test_bytes_and_floats_give_the_same_regions():
    as_bytes = np.rint(tissue(20, 3)[1] * 255).astype(np.uint8)
    assert_array_equal(find_regions(as_bytes), find_regions(as_bytes / 255))


def test_bad_input_is_refused_and_a_run_can_be_cancelled():
    with pytest.raises(SketchEdgesError, match="A volume needs three axes"):
        find_regions(np.zeros((9, 9)), volume=True)
    with pytest.raises(SketchEdgesError, match="last 3 axes"):
        find_regions(np.zeros((9, 9, 9)), volume=True, spacing=(1, 1))
    with pytest.raises(SketchEdgesError, match="Finding regions works on at most"):
        find_regions(da.zeros((20_000, 20_000)))

    def cancel(share, step):
        if share > 0.4:
            raise Cancelled

    with pytest.raises(Cancelled):
        find_regions(np.zeros((2, 9, 9)), progress=cancel)
