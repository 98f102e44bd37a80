from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as ndi
from skimage import color
from sklearn.linear_model import Ridge

import napari_sketchedges as se
from benchmarks.common import load_bsds
from napari_sketchedges.edges.edgels.candidates import Edgels
from napari_sketchedges.edges.edgels.projection import Projection
from napari_sketchedges.edges.edgels.readout import Components, _paint
from napari_sketchedges.edges.edgels.readout_training import _folds, _patches
from napari_sketchedges.edges.edgels.regression import FOLDS, Regression
from napari_sketchedges.edges.examples import Example, turn


def test_components_are_interpolated_on_the_edgel_and_on_its_two_sides():
    rng = np.random.default_rng(0)
    values = (128 + 60 * ndi.gaussian_filter(rng.normal(size=(6, 8, 5)), (0.6, 0.6, 0))).astype(np.uint8)
    angles, places = rng.uniform(0, 2 * np.pi, 300), rng.integers(0, [[84], [112]], (2, 300))
    edgels = Edgels(*places, np.float32([np.sin(angles), np.cos(angles)]), (84, 112))

    def at(side):
        points = (places + 0.5) / 14 - 0.5 + 0.65 * side * edgels.normals
        return np.transpose(
            [ndi.map_coordinates(one, points, float, 1, "nearest") for one in values.transpose(2, 0, 1)]
        )

    expected = np.hstack([at(0), np.abs(at(1) - at(-1))])
    assert expected[:, 5:].mean() > 15
    assert np.abs(Components(values, 14).describe(edgels) - expected).mean() < 1


def test_painting_each_tokens_true_patch_gives_the_map_back():
    plane = np.random.default_rng(0).random((28, 42), np.float32)
    assert_allclose(_paint(_patches(plane, 1)), plane, atol=1e-6)


def test_the_regression_is_ridge_without_a_fold_and_survives_rounding():
    rng = np.random.default_rng(0)
    descriptors, folds = rng.integers(0, 256, (400, 12), np.uint8), np.arange(400) % FOLDS
    targets = (descriptors @ rng.normal(size=(12, 2)) / 500 + 5 * (folds == 1)[:, None]).astype(np.float32)
    regression = Regression(12, 2)
    regression.add(descriptors, targets, folds)
    deviations = descriptors[folds != 1].std(axis=0)
    reference = Ridge(30).fit(descriptors[folds != 1] / deviations, targets[folds != 1])
    rounded = Projection.rounded(*regression.solve(30, without=1), regression.mean)
    assert_allclose(rounded.apply(descriptors).T, reference.predict(descriptors / deviations), atol=0.01)


@pytest.mark.parametrize("orientation", range(1, 8))
def test_a_turned_copy_keeps_its_folds(orientation):
    example = Example(np.zeros((1, 280, 420)), False, np.zeros((1, 280, 420), bool), np.ones((280, 420), bool))
    copies = example, example.turned(orientation)
    plain, turned = _folds(copies, [tuple(np.array(one.known.shape) // 14) for one in copies], 14)
    assert len(np.unique(plain)) == FOLDS
    assert_array_equal(turned, turn(plain, orientation))


def test_a_readout_of_other_weights_or_of_the_wrong_size_is_refused(tmp_path):
    model = se.load_model("deep")
    readout = model.booster.readout
    for wrong, said in (
        (replace(readout, weights_sha256="0" * 64), "network that this version does not know"),
        (replace(readout, painter=readout.components), "does not fit"),
        (None, "lacks the readout"),
    ):
        with pytest.raises(se.SketchEdgesError, match=said):
            se.save_model(replace(model, booster=replace(model.booster, readout=wrong)), tmp_path / "m.sketchedges")


def test_deep_beats_accurate_on_photographs_even_in_grey(weights, shared_data):
    """Both may have learnt from these, so this guards against a break and is no score."""
    images, truths = load_bsds("val", 6)
    deep, accurate = (
        se.evaluate([se.detect_edges(image, model).thin for image in inputs], truths).ods
        for model, inputs in (("deep", map(color.rgb2gray, images)), ("accurate", images))
    )
    assert deep > accurate
