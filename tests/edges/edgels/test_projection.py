import numpy as np
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from napari_sketchedges.edges.edgels.projection import Moments, Projection, directions_by_pca, directions_by_save
from napari_sketchedges.edges.edgels.pursuit_training import pursue


def moments_of(samples, labels, chunks=1):
    moments = Moments(samples.shape[1])
    for rows in np.array_split(np.arange(len(labels)), chunks):
        moments.add(samples[rows], labels[rows])
    return moments


def share_on_axis(direction, axis):
    return abs(direction[axis]) / np.linalg.norm(direction)


def test_streamed_moments_match_numpy():
    rng = np.random.default_rng(0)
    samples, labels = rng.integers(0, 256, (900, 5), np.uint8), rng.random(900) < 0.3
    mean, covariance = moments_of(samples, labels, chunks=7).of([1])
    assert_allclose(mean, samples[labels].mean(axis=0))
    assert_allclose(covariance, np.cov(samples[labels].T, bias=True), atol=0.05)


def test_save_finds_a_difference_in_variance_that_lda_and_pca_miss():
    rng = np.random.default_rng(0)
    labels = np.arange(20_000) % 2 == 1
    samples = rng.normal(size=(20_000, 12)) * np.r_[5.0, 4.0, np.ones(10)]
    samples[labels, 7] *= 2
    moments = moments_of(samples, labels)
    assert LinearDiscriminantAnalysis().fit(samples, labels).score(samples, labels) < 0.53
    assert max(share_on_axis(direction, 7) for direction in directions_by_pca(moments, 2)) < 0.1
    assert max(share_on_axis(direction, 7) for direction in directions_by_save(moments, 2)) > 0.99


def test_the_eigenvalue_floor_tames_a_nearly_constant_feature():
    rng = np.random.default_rng(0)
    samples, labels = rng.normal(size=(2000, 4)) * [1, 1, 1, 1e-6], rng.random(2000) < 0.5
    assert np.abs(directions_by_save(moments_of(samples, labels), 4)).max() <= 1.1 / np.sqrt(1e-3)


def test_the_projection_kernel_matches_a_matrix_product():
    rng = np.random.default_rng(0)
    samples, labels = rng.integers(0, 100, (500, 384), np.uint8), rng.random(500) < 0.5
    projection = Projection.along(rng.normal(size=(6, 384)), moments_of(samples, labels))
    projected = projection.apply(samples)
    expected = (samples @ projection.weights.T.astype(float)) * projection.scale + projection.offset
    assert_allclose(projected, expected.T, atol=1e-5)
    assert_allclose(projected.mean(axis=1), 0.5, atol=1e-3)
    assert_allclose(projected.std(axis=1), 1 / 8, rtol=1e-2)


def test_pursuit_finds_a_ridge_that_runs_across_descriptors_and_other_features():
    samples = np.random.default_rng(0).integers(0, 256, (120_000, 12), np.uint8)
    targets = np.float32(np.abs(samples[:, 2].astype(int) - samples[:, 10]) / 255)
    seen, unseen = np.s_[:-2000], np.s_[-2000:]
    assert np.abs(np.corrcoef(samples.T, targets)[-1, :-1]).max() < 0.02, "no straight line fits"
    projection, pursuit = pursue(samples[seen], targets[seen], 8, 8, np.random.default_rng(0))
    total, *directions = pursuit.features(projection.apply(samples[unseen, :8].copy()), samples[unseen, 8:].T)
    assert np.abs(total / 255 * 1.4 - 0.2 - targets[unseen]).mean() < 0.04
    ridge = samples[unseen, 2].astype(int) - samples[unseen, 10]
    assert max(abs(np.corrcoef(direction, ridge)[0, 1]) for direction in directions) > 0.95
