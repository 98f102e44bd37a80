from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import napari_sketchedges as se
from napari_sketchedges.analysis.edits import RegionEdit
from napari_sketchedges.analysis.edits.ties import Ties
from napari_sketchedges.analysis.learning import keeping_corrected
from napari_sketchedges.analysis.results import Results
from napari_sketchedges.synthetic import generate_cells


def count(work):
    return len(work.region_table["label"])


@pytest.fixture
def merged(rooms):
    """The weak wall between the upper two rooms has been merged away."""
    work = se.Analysis(rooms, None, settings=se.RegionSettings(merge=0.7))
    assert count(work) == 3
    return work


@pytest.fixture(scope="module")
def tissue():
    """An edge map whose walls have every strength, so that each setting of merge gives other regions."""
    from scipy.ndimage import gaussian_filter

    walls = generate_cells(3, (128, 128), style="fluorescence").walls
    fading = gaussian_filter(np.random.default_rng(0).normal(size=walls.shape), 6)
    return (gaussian_filter(walls * 1.0, 1) * 2.4 * np.interp(fading, [fading.min(), fading.max()], [0.1, 1])).clip(
        0, 1
    )


def test_a_drag_joins_all_that_it_crosses_in_one_step(work):
    work.join_along([(20, -30), (25, 70), (20, 100)])
    assert count(work) == 10 and len(set(work.labels[20, [20, 60, 100]])) == 1
    work.undo()
    assert count(work) == 12
    for path, words in ([(5, 5), (30, 30)], "all in region|both in region"), ([(-9, 5), (-9, 99)], "crosses none"):
        with pytest.raises(se.SketchEdgesError, match=words):
            work.join_along(path)


@pytest.mark.parametrize("line", [[(-4, 56), (20, 64), (44, 57)], [(12, 64), (28, 64)]], ids=["across", "too short"])
def test_a_rough_line_splits_along_the_wall_beside_it(merged, line):
    merged.split_along(line)
    assert count(merged) == 4
    assert len(np.unique(merged.labels[:38, :59])) == len(np.unique(merged.labels[:38, 62:])) == 1


def test_where_there_is_no_wall_the_line_is_followed_under_any_setting(merged):
    merged.split_along([(45, 20), (79, 30)])
    for merge in (0.7, 0.2):
        merged.settings = se.RegionSettings(merge=merge)
        assert merged.labels[50, 18] != merged.labels[50, 25] and merged.labels[75, 26] != merged.labels[75, 32]
    with pytest.raises(se.SketchEdgesError, match="outside"):
        merged.split_along([(-5, 0), (-5, 50)])


def test_in_a_volume_a_line_in_one_plane_splits_them_all(rooms):
    settings = se.AnalysisSettings(detect=se.DetectSettings(volume=True), region=se.RegionSettings(merge=0.7))
    work = se.Analysis(np.stack([rooms] * 6), None, settings=settings)
    work.split_along([(2, 3, 63), (2, 35, 57)])
    assert count(work) == 4 and (work.labels[:, 10, 10] != work.labels[:, 10, 100]).all()
    work.join((0, 10, 10), (5, 70, 10))
    assert count(work) == 3
    work.settings = se.DetectSettings()
    with pytest.raises(se.SketchEdgesError, match="one plane"):
        work.join((0, 10, 100), (5, 70, 100))


@pytest.mark.parametrize("seed", range(10))
def test_joins_and_splits_all_hold_under_every_setting(tissue, seed):
    rng, work = np.random.default_rng(seed), se.Analysis(tissue, None)
    for _ in range(25):
        work.settings = se.RegionSettings(merge=rng.choice([0.1, 0.3, 0.5, 0.8]))
        a = rng.integers(20, 108, 2)
        a, b = tuple(a), tuple(a + rng.integers(1, 20, 2) * rng.choice([-1, 1], 2))
        before, was_one = work.labels, work.labels[a] == work.labels[b]
        (work.split if was_one else work.join)(a, b)
        assert (work.labels[a] == work.labels[b]) != was_one
        untouched = ~np.isin(before, [before[a], before[b]])
        assert_array_equal(work.labels[untouched], before[untouched])
    ties = Ties(work.inputs.edits(RegionEdit)).together
    assert len(ties) > 15, "few edits went against earlier ones"
    for merge in (0.0, 0.2, 0.6, 1.0):
        work.settings = se.RegionSettings(merge=merge)
        assert [work.labels[a] == work.labels[b] for a, b in ties] == list(ties.values())
        assert_array_equal(Results(work.inputs).labels(), work.labels)


def test_a_change_of_mind_wins(merged):
    merged.split((10, 10), (10, 100))
    merged.join((20, 20), (20, 90))
    merged.split((30, 30), (30, 80))
    merged.paint(merged.labels == merged.labels[30, 80], int(merged.labels[30, 30]))
    for merge in (0.7, 0.1):
        merged.settings = se.RegionSettings(merge=merge)
        assert count(merged) == 3


@pytest.mark.parametrize("how", ["strokes", "edges"])
def test_a_painted_wall_is_never_merged_away(merged, how):
    stroke = np.zeros(merged.shape, np.uint8)
    stroke[10:25, 62:65] = 1
    setattr(merged, "strokes", stroke) if how == "strokes" else merged.paint_edges(stroke)
    merged.settings = se.RegionSettings(merge=1.0, min_size=10**5)
    assert merged.labels[15, 20] != merged.labels[15, 100]


def test_the_first_doubt_is_the_wall_nearest_to_the_setting_and_an_answer_settles_it(rooms):
    for merge, is_wall in ((0.4, False), (0.4, True), (0.5, False), (0.5, True)):
        work = se.Analysis(rooms, None, settings=se.RegionSettings(merge=merge))
        work.area = np.s_[4:, 6:]
        doubt, *others = work.doubts()
        assert doubt.joined == (merge == 0.5) and doubt.wall[:, 0].max() < 42
        assert (np.abs(doubt.wall[:, 1] - 60) < 3).all() and sorted(b < 60 for _, b in doubt.points) == [False, True]
        work.answer(doubt, is_wall)
        assert len(list(work.doubts())) <= len(others) and doubt.points not in [each.points for each in work.doubts()]
        for work.settings in (se.RegionSettings(merge=0.1), se.RegionSettings(merge=0.7)):
            assert count(work) == 3 + is_wall


def test_doubts_run_out(tissue):
    work, answered = se.Analysis(tissue, None), 0
    while found := list(islice(work.doubts(), 1)):
        work.answer(found[0], is_wall=answered % 3 > 0)
        answered += 1
        assert answered < 200
    assert answered > 5


def test_a_model_learns_from_the_corrected_planes_which_are_then_kept(tmp_path):
    cells = generate_cells(1, (96, 96), style="fluorescence")
    work = se.Analysis(np.stack([cells.image, cells.image.T]), "fast")
    with pytest.raises(se.SketchEdgesError, match="no corrections"):
        work.learn()
    work.take_labels(np.stack([cells.labels, 0 * cells.labels]))
    work.update(training=se.TrainSettings(quality="preview"))
    before, after = (
        se.evaluate_objects(se.segment(cells.image.T, m), cells.labels.T).f1 for m in ("fast", work.learn())
    )
    assert after > before + 0.2

    work.undo()
    work.remove((0, 48, 48))
    checked, other = work.labels
    work.edit(*keeping_corrected(work.results))
    work.model = "membranes"
    work.save(tmp_path / "a")
    labels = Results(se.Analysis.open(tmp_path / "a").inputs).labels()
    assert se.evaluate_objects(labels[0], checked).rand_error == 0 and not labels[0, 48, 48]
    assert labels[1].max() != other.max() and not set(labels[0].flat) & set(labels[1].flat)


def test_a_model_that_suits_is_built_on_and_learns_the_corrected_walls(tmp_path):
    cells = generate_cells(5003, (160, 160), style="fluorescence")
    work = se.Analysis(cells.image, "membranes")
    doubt = next(doubt for doubt in work.doubts() if not doubt.joined)
    work.join(*doubt.points)
    se.save_model(work.learn(), tmp_path / "next.sketchedges")
    again = se.Analysis(cells.image, tmp_path / "next.sketchedges")
    assert_array_equal(again.edges.probability, work.edges.probability)
    assert len({again.labels[point] for point in doubt.points}) == 1
    assert se.evaluate_objects(again.labels, work.labels).f1 > 0.9


def test_a_split_after_a_join_keeps_the_join_if_another_wall_allows_it():
    walls = np.zeros((30, 90), np.float32)
    walls[:, 30], walls[:, 60] = 0.7, 0.35
    work = se.Analysis(walls, None)
    assert work.labels[15, 15] != work.labels[15, 45] == work.labels[15, 75]
    work.join((15, 15), (15, 45))
    work.split((15, 15), (15, 75))
    assert work.labels[15, 15] == work.labels[15, 45] != work.labels[15, 75]


def test_a_doubt_that_is_answered_with_a_wall_gets_the_very_wall_that_was_shown(tissue):
    work = se.Analysis(tissue, None, settings=se.RegionSettings(merge=0.6))
    for doubt in list(islice((each for each in work.doubts() if each.joined), 8)):
        work.answer(doubt, is_wall=True)
        found = [np.unique(work.labels[np.asarray(doubt.sides) == side]).tolist() for side in (1, 2)]
        assert found == [[work.labels[point]] for point in doubt.points] and found[0] != found[1]
        work.undo()


def test_corrections_that_leave_no_wall_teach_nothing():
    work = se.Analysis(np.ones((30, 30), np.float32), "membranes")
    work.paint(np.eye(30), 7)
    with pytest.raises(se.SketchEdgesError, match="needs walls"):
        work.learn()
