import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage.metrics import adapted_rand_error
from skimage.segmentation import find_boundaries

import napari_sketchedges as se


def mosaic(seed, cells=30, shape=(90, 110)):
    """The cells round random points. With the same seed, more cells divide the same mosaic further."""
    seeds = np.zeros(shape, int)
    seeds[*(np.random.default_rng(seed).random((cells, 2)) * shape).astype(int).T] = np.arange(1, cells + 1)
    return seeds[*ndi.distance_transform_edt(seeds == 0, return_distances=False, return_indices=True)]


@pytest.mark.parametrize("iou", [0.5, 0.7])
def test_scores_agree_with_a_plain_count_and_with_scikit_image(iou):
    truth, found = mosaic(0), mosaic(0, 38)
    truth[truth % 7 == 0], found[found % 9 == 0] = 0, 0
    ours, theirs = ([labels == each for each in np.unique(labels)[1:]] for labels in (found, truth))
    matched = sum((a & b).sum() / (a | b).sum() > iou for a in ours for b in theirs)
    assert 0 < matched < len(theirs)
    scores = se.evaluate_objects(found * 10**9, truth, settings=se.EvaluateSettings(iou=iou))
    assert (scores.matched, scores.true, scores.found) == (matched, len(theirs), len(ours))
    assert scores.f1 == 2 * matched / (len(ours) + len(theirs))
    assert scores.rand_error == pytest.approx(adapted_rand_error(truth, found)[0])


def test_splits_and_merges_count_the_edits_that_would_mend_them():
    truth = np.repeat([[1, 1, 1, 2, 3, 4]], 40, axis=1)
    found = np.repeat([[1, 2, 3, 4, 4, 5]], 40, axis=1)
    scores = se.evaluate_objects(found, truth)
    assert (scores.splits, scores.merges, scores.matched) == (2, 1, 1)


def test_what_is_found_on_zero_is_false_only_where_zero_is_background():
    found = mosaic(1)
    truth = found * (found <= 10)
    assert se.evaluate_objects(found, truth).precision == pytest.approx(1 / 3)
    assert se.evaluate_objects(found, truth, complete=False).f1 == 1
    assert se.evaluate_objects(found, truth, masks=truth).f1 == 1


@pytest.mark.parametrize("white", [True, np.uint8(255)])
def test_each_piece_of_a_black_and_white_mask_is_an_object(white):
    labels = np.repeat([[1, 0, 2, 0, 3]] * 9, 9, axis=1)
    for pair in ((labels, (labels > 0) * white), ((labels > 0) * white, labels)):
        scores = se.evaluate_objects(*pair)
        assert (scores.true, scores.found, scores.f1) == (3, 3, 1)
    assert se.evaluate_objects(7 * (labels > 0), labels).merges == 2


def test_a_band_of_wall_gives_the_cells_between():
    cells = mosaic(2, 12)
    scores = se.evaluate_objects(cells, 255 * find_boundaries(cells), "outlines")
    assert (scores.true, scores.f1, scores.rand_error) == (12, 1, 0)


def test_each_painted_plane_is_an_image_unless_they_are_a_volume():
    found = np.stack([mosaic(1)] * 3)
    truth = found * np.array([1, 0, 1])[:, None, None]
    assert [image.true for image in se.evaluate_objects(found, truth).per_image] == [30, 30]
    assert [image.true for image in se.evaluate_objects(found, truth, volume=True).per_image] == [30]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((9, 9)), np.ones((9, 8))), "shape"),
        ((np.full((9, 9), 0.5), np.ones((9, 9))), "whole numbers"),
        ((np.ones((9, 9)), np.zeros((9, 9))), "has none"),
        ((np.ones((9, 9)), np.zeros((9, 9)), "strokes"), "not 'strokes'"),
        (([np.ones((9, 9))] * 2, [np.ones((9, 9))]), "2 images and 1 truth"),
    ],
)
def test_what_cannot_be_scored_is_refused(arguments, message):
    with pytest.raises(se.SketchEdgesError, match=message):
        se.evaluate_objects(*arguments)
