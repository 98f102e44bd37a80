import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

from napari_sketchedges.core.settings.recipe import BoosterSettings
from napari_sketchedges.edges.edgels.boosting import boost, calibrate
from napari_sketchedges.edges.edgels.ensemble import add_trees, find_leaves
from napari_sketchedges.edges.edgels.growing import MIN_ROWS_PER_LEAF, grow_tree
from napari_sketchedges.edges.trees import Trees


def random_features(count, seed):
    return np.random.default_rng(seed).integers(0, 256, (6, count), np.uint8)


def fit(features, labels, **settings):
    """Return the training scores, and a function that scores other samples."""
    scores = np.zeros(len(labels), np.float32)
    rounds = list(
        boost(features, labels.astype(np.float32), scores, BoosterSettings(**settings), np.random.default_rng(0))
    )
    trees, values = Trees.join([tree for tree, _ in rounds]), np.concatenate([value for _, value in rounds])

    def predict(others):
        totals = np.zeros(others.shape[1], np.float32)
        add_trees(totals, others, trees, values, range(len(trees)))
        return totals

    return scores, predict


def test_the_kernel_reaches_the_leaves_that_scikit_learn_does():
    features = random_features(5000, 0)
    estimator = DecisionTreeRegressor(max_depth=7, random_state=0).fit(features.T, np.sin(features / 30).sum(axis=0))
    tree = Trees.from_sklearn(estimator.tree_, np.arange(6))
    assert len(tree.feature) > 200, "node numbers must fill most of a byte"
    ours, theirs = find_leaves(features, tree), estimator.apply(features.T)
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))


def test_a_tree_grown_from_histograms_is_the_one_that_scikit_learn_grows():
    features, rng = random_features(5000, 0), np.random.default_rng(1)
    targets, weights = np.float32(np.sin(features / 30).sum(axis=0)), rng.uniform(1, 3, 5000).astype(np.float32)
    estimator = DecisionTreeRegressor(max_depth=5, min_samples_leaf=MIN_ROWS_PER_LEAF).fit(features.T, targets, weights)
    theirs, ours = Trees.from_sklearn(estimator.tree_, np.arange(6)), grow_tree(features, targets, weights, 5, 6, rng)
    assert len(theirs.feature) > 40
    assert_array_equal(ours.feature, theirs.feature)
    assert_array_equal(ours.threshold, theirs.threshold)


def test_a_constant_feature_uses_up_no_try_and_constant_targets_are_not_split():
    features, ones = np.zeros((6, 100), np.uint8), np.ones(100, np.float32)
    features[4, 50:] = 9
    assert grow_tree(features, np.float32(features[4]), ones, 3, 1, np.random.default_rng(0)).feature[0] == 4
    assert len(grow_tree(features, 0.3 * ones, ones, 3, 6, np.random.default_rng(0)).feature) == 1


def test_prediction_reproduces_the_training_scores():
    features = random_features(5000, 0)
    scores, predict = fit(features, features[0] > features[1], rounds=9)
    assert_allclose(predict(features), scores, atol=1e-5)


def test_the_cap_helps_under_flipped_labels():
    features, unseen = random_features(2000, 0), random_features(20_000, 1)
    flipped = (features[0] > features[1]) ^ (np.random.default_rng(2).random(2000) < 0.15)
    errors = {}
    for cap in (True, False):
        predict = fit(features, flipped, rounds=60, depth=3, shrinkage=0.5, cap=cap, rows=2000)[1]
        errors[cap] = np.mean((predict(unseen) > 0) != (unseen[0] > unseen[1]))
    assert errors[True] < 0.85 * errors[False]


@pytest.mark.parametrize(("cap", "expected_slope"), [(True, 1), (False, 2)])
def test_the_output_is_a_calibrated_probability(cap, expected_slope):
    features, unseen = random_features(30_000, 0), random_features(2000, 1)
    labels = np.random.default_rng(2).random(30_000) < expit((features[0] - 160.0) / 40)
    scores, predict = fit(features, labels, rounds=40, depth=2, shrinkage=0.4, cap=cap, rows=4000)
    slope, intercept = calibrate(scores, labels.astype(np.float32), cap)
    # `calibrate` holds its slope near the theory, so the theory is checked with a fit that is free.
    free = LogisticRegression(C=1e6).fit(scores[:, None], labels)
    assert free.coef_.item() == pytest.approx(expected_slope, rel=0.2)
    assert slope == pytest.approx(min(free.coef_.item(), 1.1 * expected_slope), rel=0.02)
    assert np.abs(expit(slope * predict(unseen) + intercept) - expit((unseen[0] - 160.0) / 40)).mean() < 0.03


@pytest.mark.parametrize(("true_slope", "fitted_slope"), [(0.5, 0.5), (0.9, 0.9), (50, 1.1)])
def test_calibration_finds_the_true_line_but_never_sharpens_much(true_slope, fitted_slope):
    scores = np.linspace(-6, 6, 1000, dtype=np.float32)
    slope, intercept = calibrate(scores, expit(true_slope * scores + 0.2), cap=True)
    assert slope == pytest.approx(fitted_slope, abs=0.01)
    assert intercept == pytest.approx(0.2 * fitted_slope / true_slope, abs=0.01)
