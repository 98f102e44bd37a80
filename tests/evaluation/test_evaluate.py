import csv
from xml.etree import ElementTree

import imageio.v3 as iio
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as ndi
from skimage import morphology

from napari_sketchedges.annotations import Truth
from napari_sketchedges.core.errors import SketchEdgesError
from napari_sketchedges.core.settings.evaluation import EvaluateSettings
from napari_sketchedges.evaluation import FALSE_ALARM, HIT, MISS, evaluate, match_map
from napari_sketchedges.evaluation.matching import match_pixels
from napari_sketchedges.io.datasets import pair_files, read_annotation
from napari_sketchedges.io.scores import write_image_scores_csv, write_scores_csv, write_scores_plot

NEAR = EvaluateSettings(tolerance_px=2, thresholds=9)


def rows(strengths):
    """A map with a line of 40 px in each given row."""
    image = np.zeros((60, 50), np.float32)
    for row, strength in strengths.items():
        image[row, 5:45] = strength
    return image


TRUTH = rows({10: 1, 30: 1}) > 0
EDGES = rows({11: 0.85, 30: 0.25, 50: 0.55})


def score_files(maps, truths, thresholds):
    pairs = pair_files(maps, truths)
    edges, people = [iio.imread(path) for path, _ in pairs], [read_annotation(path) for _, path in pairs]
    return evaluate(edges, people, settings=EvaluateSettings(thresholds=thresholds))


def test_berkeleys_own_check_is_reproduced(shared_data):
    bench = shared_data / "bsds_bench"
    scores = score_files(bench / "maps", bench / "groundTruth", 5)
    overall, by_image, by_threshold = (
        np.loadtxt(bench / f"expected/eval_bdry{end}.txt") for end in ("", "_img", "_thr")
    )
    assert_allclose([scores.threshold, scores.ods, scores.ois, scores.ap], overall[[0, 3, 6, 7]], atol=0.002)
    assert_allclose(scores.f, by_threshold[:, 3], atol=0.002)
    assert_allclose([image.ods for image in scores.per_image], by_image[:, 4], atol=0.002)


def test_gpbs_published_scores_are_reproduced(shared_data):
    scores = score_files(shared_data / "bsds_bench/gpb_val", shared_data / "bsds500/groundTruth/val", 99)
    assert_allclose([scores.ods, scores.ois, scores.ap], [0.711, 0.739, 0.732], atol=0.002)


def test_a_known_curve():
    scores = evaluate([EDGES], [[TRUTH]], settings=NEAR)
    assert_allclose(scores.recall, [1, 1] + [0.5] * 6 + [0])
    assert_allclose(scores.precision, [2 / 3] * 2 + [0.5] * 3 + [1] * 3 + [0])
    assert scores.ods == pytest.approx(0.8)
    assert 0.1 <= scores.threshold <= 0.2


def test_each_image_has_its_own_threshold_in_ois():
    scores = evaluate([rows({10: 0.9, 30: 0.9, 50: 0.6}), rows({10: 0.4, 30: 0.4})], [TRUTH, TRUTH], settings=NEAR)
    assert (scores.ods, scores.ois) == pytest.approx((8 / 9, 1))


def test_recall_sums_over_people_and_anyone_makes_a_pixel_right():
    people = [rows({10: 1}), rows({30: 1, 50: 1})]
    for truths in (people, np.stack(people)):
        scores = evaluate(rows({10: 1, 30: 1}), truths, settings=NEAR)
        assert (scores.best_precision, scores.best_recall) == pytest.approx((1, 2 / 3))


def test_the_tolerance_is_a_share_of_the_diagonal_unless_given_in_pixels():
    def ods(**options):
        return evaluate(rows({13: 1}), rows({10: 1}), settings=EvaluateSettings(**options)).ods

    assert [ods(tolerance=0.03), ods(tolerance=0.04), ods(tolerance=0.04, tolerance_px=2.5)] == [0, 1, 0]


def test_every_way_to_store_maps_scores_alike():
    expected = evaluate([EDGES], [TRUTH], settings=NEAR).counts
    thick = ndi.binary_dilation(TRUTH, np.ones((5, 5)))
    assert thick.sum() > 5 * TRUTH.sum()
    for truth in (TRUTH.astype(np.uint8), TRUTH * np.uint8(255), TRUTH.astype(float), thick):
        assert_array_equal(evaluate([EDGES], [truth], settings=NEAR).counts, expected)
    for edges in ((EDGES * 255).astype(np.uint8), (EDGES * 65535).astype(np.uint16)):
        assert_array_equal(evaluate([edges], [TRUTH], settings=NEAR).counts, expected)


def test_a_stack_scores_as_its_planes():
    edges, truths = [EDGES, rows({30: 0.7})], [TRUTH, rows({10: 1}) > 0]
    expected = evaluate(edges, truths, settings=NEAR).counts
    for stacked in (np.stack(truths), truths, [np.stack(truths)]):
        assert_array_equal(evaluate(np.stack(edges), stacked, settings=NEAR).counts, expected)


def test_only_the_masked_or_known_area_counts():
    top = np.zeros_like(TRUTH)
    top[:20] = True
    assert evaluate([EDGES], [TRUTH], settings=NEAR).ods < 1
    assert evaluate([EDGES], [TRUTH], masks=[top], settings=NEAR).ods == 1
    assert evaluate([EDGES], [Truth(TRUTH[None], top)], settings=NEAR).ods == 1


def test_no_edges_score_zero():
    scores = evaluate([rows({})], [TRUTH])
    assert (scores.ods, scores.ois, scores.ap) == (0, 0, 0)


def test_the_match_map_shows_what_is_counted():
    assert_array_equal(match_map(EDGES, TRUTH, 0.5, NEAR), rows({11: HIT, 30: MISS, 50: FALSE_ALARM}))


@pytest.mark.parametrize(
    ("maps", "truths", "masks", "message"),
    [
        ([], [], None, "at least one"),
        ([EDGES, EDGES], [TRUTH], None, "2 maps and 1 truths"),
        ([EDGES], [TRUTH.T], None, r"\(60, 50\).*\(50, 60\)"),
        ([EDGES], [TRUTH], [TRUTH.T], "A mask"),
        ([EDGES], [rows({})], None, "has none"),
        ([EDGES], [~TRUTH], None, "invert"),
        ([EDGES], None, None, "list"),
    ],
)
def test_bad_input_is_explained(maps, truths, masks, message):
    with pytest.raises(SketchEdgesError, match=message):
        evaluate(maps, truths, masks=masks)


def test_saved_scores_read_back_and_names_stay_text(tmp_path):
    scores = evaluate([EDGES], [TRUTH], settings=NEAR)
    write_scores_csv(tmp_path / "curve.csv", scores)
    assert_allclose(np.genfromtxt(tmp_path / "curve.csv", delimiter=",", names=True)["f"], scores.f)
    write_image_scores_csv(tmp_path / "images.csv", scores, ["=1+1"])
    (row,) = csv.DictReader((tmp_path / "images.csv").read_text("utf-8-sig").splitlines())
    assert (row["image"], float(row["f"])) == ("'=1+1", pytest.approx(0.8))
    write_scores_plot(tmp_path / "curve.svg", {r"--><script>$\nonsense$": scores})
    assert not [element for element in ElementTree.parse(tmp_path / "curve.svg").iter() if "script" in element.tag]
    with pytest.raises(SketchEdgesError, match=r"curve\.doc"):
        write_scores_plot(tmp_path / "curve.doc", {"a": scores})


@pytest.mark.parametrize("people", [1, 2])
def test_the_curve_is_that_of_thinning_and_matching_afresh_at_each_threshold(people):
    rng = np.random.default_rng(people)
    strength = (rng.random((50, 60)) * (rng.random((50, 60)) < 0.3)).round(1).astype(np.float32)
    strength += (strength > 0) * rng.uniform(-0.04, 0, strength.shape)
    truth = Truth(rng.random((people, 50, 60)) < 0.12, np.ones((50, 60), bool))
    scores = evaluate([strength], [truth], settings=EvaluateSettings(tolerance_px=2.5))
    for threshold, counts in zip(scores.thresholds, scores.counts[0], strict=True):
        detected = morphology.thin(strength >= np.float32(threshold))
        right, found = zip(*(match_pixels(detected, person, 2.5) for person in truth.boundaries), strict=True)
        assert counts.tolist() == [np.sum(found), truth.boundaries.sum(), np.any(right, axis=0).sum(), detected.sum()]
