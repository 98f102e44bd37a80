import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier

from napari_sketchedges.core.image.filters import blur
from napari_sketchedges.core.settings.recipe import ChannelSettings, ForestSettings, Recipe
from napari_sketchedges.edges.tokens.features import channel_of, feature_count, feature_planes
from napari_sketchedges.edges.tokens.forest import Forest
from napari_sketchedges.edges.tokens.leaves import encode_patches
from napari_sketchedges.edges.tokens.vocabulary import TOKEN_SIDE, learn_tokens, nearest_token
from napari_sketchedges.edges.tokens.walking import find_leaves, pack_nodes
from napari_sketchedges.edges.trees import LEAF, Trees

SHAPE = (25, 34)


def small_recipe(**forest):
    settings = {"patch": 9, "cells": 3, "cell": 3, "stride": 1, "output": 1, "trees": 4, "alternate": False} | forest
    return Recipe(channels=ChannelSettings(shrink=1), forest=ForestSettings(**settings))


def planes_and_matrix(recipe):
    features = feature_planes(blur(np.random.default_rng(0).random((1, *SHAPE), np.float32), 1), False, recipe)
    places = features.places(*np.indices(SHAPE).reshape(2, -1))
    matrix = np.empty((len(features.offsets), len(places)), np.float32)
    features.gather(places, np.arange(len(matrix)), matrix)
    return features, matrix.T


def fit(matrix):
    labels = np.random.default_rng(1).random(len(matrix)) < 0.3
    reference = RandomForestClassifier(4, min_samples_leaf=4, random_state=0).fit(matrix, labels)
    return reference, [Trees.from_sklearn(tree.tree_, np.arange(matrix.shape[1])) for tree in reference.estimators_]


def test_the_reports_recipe_has_its_number_of_features():
    assert feature_count(3, small_recipe(patch=15)) == 15 * 15 * 14 + 504


def test_features_are_the_patch_then_differences_of_cell_means():
    recipe = small_recipe()
    features, matrix = planes_and_matrix(recipe)
    patch = np.array([features.channel(channel)[6:15, 16:25] for channel in range(12)], float)
    cells = patch.reshape(12, 3, 3, 3, 3).mean(axis=(2, 4)).reshape(12, 9)
    first, second = np.triu_indices(9, 1)
    row = matrix[10 * SHAPE[1] + 20]
    assert_array_equal(row[: patch.size], patch.ravel())
    assert_allclose(row[patch.size :], (cells[:, first] - cells[:, second]).ravel(), atol=1.5)
    assert_array_equal(
        channel_of(np.arange(len(row)), 1, recipe), np.r_[np.repeat(range(12), 81), np.repeat(range(12), 36)]
    )


def test_the_kernel_predicts_what_scikit_learn_does():
    features, matrix = planes_and_matrix(small_recipe())
    reference, trees = fit(matrix)
    places, probabilities = features.places(*np.indices(SHAPE).reshape(2, -1)), []
    for tree, estimator in zip(trees, reference.estimators_, strict=True):
        ours, theirs = find_leaves(pack_nodes(tree), 0, features, places), estimator.apply(matrix)
        assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs)) > 20
        probabilities.append(np.zeros((len(tree.feature), 1), np.float32))
        probabilities[-1][ours, 0] = estimator.predict_proba(matrix)[:, 1]
    strength, shape, shapes = encode_patches(np.concatenate(probabilities), 1, 0)
    forest = Forest(Trees.join(trees), strength, shape, shapes.reshape(-1, 1, 1), shapes, 1.0)
    assert_allclose(forest.predict(features).ravel(), reference.predict_proba(matrix)[:, 1], atol=0.005)


@pytest.mark.parametrize("alternate", [False, True])
def test_painting_matches_a_plain_loop(alternate):
    features, matrix = planes_and_matrix(small_recipe(stride=2, output=6, alternate=alternate))
    trees, rng = Trees.join(fit(matrix)[1]), np.random.default_rng(2)
    strength = np.where(trees.feature == LEAF, rng.integers(0, 256, len(trees.feature)), 0).astype(np.uint8)
    shapes, shape = rng.integers(0, 256, (7, 6, 6), np.uint8), rng.integers(0, 7, len(strength), np.uint16)
    total, votes = np.zeros((2, SHAPE[0] + 8, SHAPE[1] + 8))
    nodes = pack_nodes(trees)
    for row, column, tree in np.ndindex(13, 18, 4):
        if not alternate or (row + column + tree) % 2 == 0:
            place = features.places(np.array([2 * row]), np.array([2 * column]))
            (leaf,) = find_leaves(nodes, trees.roots[tree], features, place)
            area = np.s_[2 * row : 2 * row + 6, 2 * column : 2 * column + 6]
            total[area] += (strength[leaf] / 255) ** 2 * shapes[shape[leaf]] / 255
            votes[area] += 1
    inner = np.s_[3 : 3 + SHAPE[0], 3 : 3 + SHAPE[1]]
    painted = Forest(trees, strength, shape, shapes, shapes, 1.0).predict(features)
    assert_allclose(painted, total[inner] / votes[inner], atol=1e-3)


def test_tokens_separate_orientations():
    patches = np.zeros((6, TOKEN_SIDE, TOKEN_SIDE), bool)
    for index, length in enumerate((13, 15, 17)):
        patches[index, 8, :length] = patches[3 + index, :length, 8] = True
    labels = nearest_token(patches, learn_tokens(patches, 2, 0))
    assert list(labels) in ([0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0])


def test_the_codebook_keeps_each_patchs_shape_and_strength():
    rng = np.random.default_rng(0)
    patches = (np.eye(4)[rng.integers(0, 4, 500)] * rng.uniform(0.1, 1, (500, 1))).astype(np.float32)
    strength, shape, shapes = encode_patches(patches, 40, 0)
    assert len(shapes) < 50
    assert_allclose((strength[:, None] / 255) ** 2 * shapes[shape] / 255, patches, atol=0.01)


@pytest.mark.parametrize("crowd_goes_right", [False, True])
def test_a_crowd_goes_down_a_tree_that_is_one_long_chain(crowd_goes_right):
    features, matrix = planes_and_matrix(small_recipe())
    places, depth = features.places(*np.indices(SHAPE).reshape(2, -1)), 200
    nodes = np.zeros((2 * depth + 1, 2), np.uint32)
    splits = np.r_[0, 2 * np.arange(depth - 1) + 1 + crowd_goes_right]
    threshold = -1 if crowd_goes_right else 255
    assert matrix[:, 0].min() >= 0 and matrix[:, 0].max() <= 255
    nodes[splits] = np.column_stack([2 * np.arange(depth) + 1, np.full(depth, threshold + 256)])
    assert set(find_leaves(nodes, 0, features, places)) == {2 * depth - 1 + crowd_goes_right}


def test_leaves_just_past_the_limit_share_a_small_codebook():
    patches = np.random.default_rng(0).random((3001, 4), np.float32)
    assert len(encode_patches(patches[:-1], 3000, 0)[2]) > 3000
    strength, shape, shapes = encode_patches(patches, 3000, 0)
    assert len(shapes) < 1100
    assert np.abs((strength[:, None] / 255) ** 2 * shapes[shape] / 255 - patches).mean() < 0.03
