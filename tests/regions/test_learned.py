"""The learned merge, with classifiers whose answers are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as ndi
from skimage import measure

from napari_sketchedges import RegionSettings
from napari_sketchedges.regions import region_hierarchy
from napari_sketchedges.regions.graph import find_graph
from napari_sketchedges.regions.learned import statistics as columns
from napari_sketchedges.regions.learned.cues import cue_count, find_cues
from napari_sketchedges.regions.learned.features import feature_count, wall_features
from napari_sketchedges.regions.learned.merge import LearnedMerge

LOG_LARGER_RADIUS = 31


def judged(probability, classify=lambda features: features[0], **options):
    """The map stands in for the image."""
    learned = LearnedMerge(classify, lambda plane: find_cues(probability[plane][None]))
    return region_hierarchy(probability, learned=learned, **options)


def clutter(shape, seed=0):
    return ndi.gaussian_filter(np.random.default_rng(seed).random(shape, np.float32) ** 2, 1.2).clip(0, 0.6) ** 2 * 2.5


def measured(probability, regions=None, mask=None, steps=None):
    steps = np.ones(probability.ndim) if steps is None else steps
    basins, graph = find_graph(probability, mask, None, np.ones(probability.ndim), 1.0)
    regions = np.arange(len(graph.sizes)) if regions is None else regions
    return basins, columns.gather_statistics(
        basins, regions, graph.walls.basins, probability, np.array([1 - probability]), steps
    )


@pytest.mark.parametrize("shape", [(30, 41), (9, 14, 17)])
def test_statistics_equal_plain_sums_and_add_up(shape):
    probability, steps = clutter(shape), np.array([2.0, 0.5, 1.0])[-len(shape) :]
    mask = np.indices(shape)[-1] != 5
    basins, found = measured(probability, mask=mask, steps=steps)
    assert len(found.walls) > 10
    places = np.indices(shape)[-2:] * steps[-2:].reshape(2, *[1] * len(shape))
    plain = {
        columns.AMOUNT: np.ones(shape),
        columns.PLACE + 2: places[1],
        columns.SPREAD + 2: places[1] ** 2,
        columns.SPREAD + 5: places[0] * places[1],
        columns.MAP: probability,
        columns.CUES + 1: (1 - probability) ** 2,
    }
    for column, values in plain.items():
        assert_allclose(found.regions[:, column], np.bincount(basins[mask], values[mask]) * steps.prod(), 1e-4, 1e-6)
    faces = sum(np.count_nonzero(np.diff(np.pad(mask, 1), axis=axis)) / step for axis, step in enumerate(steps))
    assert found.regions[:, columns.BORDER].sum() == pytest.approx(faces * steps.prod())
    walls = find_graph(probability, mask, None, np.ones(len(shape)), 1.0)[1].walls
    assert_allclose(measured(probability, mask=mask)[1].walls[:, columns.MAP], walls.extent * walls.strength, 1e-5)

    merged = np.arange(len(found.regions)) // 3
    at_once, pooled = measured(probability, merged, mask, steps)[1], found.pooled(merged)[0]
    for name in ("regions", "walls", "sides", "members"):
        assert_allclose(getattr(pooled, name), getattr(at_once, name), 1e-4, 1e-6)


def test_halves_of_a_ball_look_like_halves_of_a_disc_at_any_scale():
    def features(axes, scale):
        places = (np.indices((50 * scale,) * axes) + 0.5) / scale - 25
        labels = (np.linalg.norm(places, axis=0) < 20) * (1 + (places[0] > 0))
        flat, pairs = np.full(labels.shape, 0.5, np.float32), np.array([[0, 1], [0, 2], [1, 2]])
        found = columns.gather_statistics(
            labels, np.arange(3), pairs, flat, np.array([flat] * 2), np.ones(axes) / scale
        )
        return wall_features(found, np.array([2]))[:, 0]

    disc = features(2, 1)
    assert len(disc) == feature_count(cue_count(1)) and np.isfinite(disc).all()
    assert_allclose(features(2, 3), disc, atol=0.02)
    assert_allclose(features(3, 1), disc, atol=0.26)


def test_the_classifier_is_asked_again_as_regions_grow():
    probability = np.zeros((20, 160), np.float32)
    probability[:, 20::20] = 0.9

    def joins_small_rooms(features):
        return np.where(np.exp(2 * features[LOG_LARGER_RADIUS]) * np.pi < 600, 0.1, 0.9)

    assert region_hierarchy(probability).cut().max() == 8
    sizes = np.bincount(judged(probability, joins_small_rooms).cut().ravel())[1:]
    assert 4 <= len(sizes) <= 5 and sizes.max() < 900


@pytest.mark.parametrize("shape", [(90, 110), (24, 40, 40)])
def test_cuts_are_nested_connected_and_end_in_one_region(shape):
    hierarchy = judged(clutter(shape), volume=len(shape) == 3)
    levels = np.quantile(hierarchy.levels[hierarchy.levels > 0], [0.2, 0.6])
    fine, coarse = (hierarchy.cut(RegionSettings(merge=float(level), min_size=0)) for level in levels)
    assert fine.max() > coarse.max() > 1
    assert np.unique(np.stack([fine.ravel(), coarse.ravel()]), axis=1).shape[1] == fine.max()
    assert measure.label(coarse, connectivity=1).max() == coarse.max()
    assert hierarchy.cut(RegionSettings(merge=1.0)).max() == 1


def test_each_plane_of_a_stack_merges_as_it_would_alone():
    stack, settings = np.stack([clutter((60, 70), seed) for seed in range(2)]), RegionSettings(merge=0.3)
    first, second = judged(stack).cut(settings)
    assert first.max() > 3
    assert_array_equal(first, judged(stack[0]).cut(settings))
    assert_array_equal(second, judged(stack[1]).cut(settings) + first.max())


@pytest.mark.parametrize(("answer", "expected"), [(0.0, [1, 1, 1, 2]), (1.0, [1, 1, 2, 3])])
def test_drawn_and_erased_walls_overrule_the_classifier(answer, expected):
    probability = np.zeros((30, 120), np.float32)
    probability[:, 30::30] = 0.01, 0.6, 1.0
    labels = judged(probability, lambda features: np.full(features.shape[1], answer)).cut()
    assert labels[0, 15::30].tolist() == expected


@pytest.mark.parametrize("seed", range(4))
def test_painted_walls_hold_against_a_classifier_that_merges_everything(seed):
    probability = clutter((80, 80), seed)
    painted = np.zeros(probability.shape, bool)
    painted[10:70, 20:70:15] = True
    hierarchy = judged(probability, lambda features: 0.01 * features[0], painted=painted)
    labels = hierarchy.cut(RegionSettings(merge=1.0))
    label_of = np.zeros(len(hierarchy.sizes), int)
    label_of[hierarchy.basins] = labels
    assert len(hierarchy.graph.apart) > 3 and np.diff(label_of[hierarchy.graph.apart]).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_split_follows_a_line_that_the_image_shows_and_the_map_does_not(sign):
    probability = np.zeros((30, 120), np.float32)
    probability[:, 90] = 0.9
    image = 0.5 + sign * 0.4 * np.isin(np.arange(120), [19, 20, 21, 89, 90, 91]) * np.ones((1, 30, 1), np.float32)
    learned = LearnedMerge(lambda features: features[0], lambda plane: find_cues(image))
    arguments = np.s_[0:30, 0:90], np.ones((30, 90), bool), (15, 10), (15, 80), probability
    assert not region_hierarchy(probability).split(*arguments)[:, 22:30].all()
    part = region_hierarchy(probability, learned=learned).split(*arguments)
    assert part[:, 22:].all() and not part[:, :19].any()


def test_doubts_carry_the_classifiers_probability():
    probability = np.zeros((30, 90), np.float32)
    probability[:, 30::30] = 0.7, 0.9
    doubts = judged(probability, lambda features: features[0] / 2).doubts()
    assert sorted((round(doubt.probability, 2), doubt.joined) for doubt in doubts) == [(0.35, True), (0.45, False)]


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (1, 1, 1), (5, 1, 7)])
def test_any_shape_and_an_empty_mask_work(shape):
    probability, volume = np.random.default_rng(0).random(shape, np.float32), len(shape) == 3
    assert judged(probability, volume=volume).cut().min() == 1
    hierarchy = judged(probability, volume=volume, mask=np.zeros(shape, bool))
    assert not hierarchy.cut().any() and not hierarchy.doubts()
