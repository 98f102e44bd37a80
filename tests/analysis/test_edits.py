import numpy as np
import pytest
from numpy.testing import assert_array_equal

import napari_sketchedges as se
from napari_sketchedges.analysis.edits.brush import region_edits
from napari_sketchedges.analysis.results import Results


def count(work):
    return len(work.region_table["label"])


def box(rows, columns, shape=(120, 160)):
    where = np.zeros(shape, bool)
    where[rows, columns] = True
    return where


@pytest.fixture(params=["merge", "scale", "area"])
def rerun(request):
    """Something that makes the results anew, with other numbers or outlines."""

    def change(work):
        if request.param == "area":
            work.area = np.s_[:, :150]
        else:
            work.settings = se.RegionSettings(merge=0.3) if request.param == "merge" else se.DetectSettings(scale=1.3)

    return change


def test_join_and_remove_stay_in_force_and_leave_other_cells_their_numbers(work, rerun):
    before = work.labels
    work.join((20, 20), (20, 60))
    work.remove((100, 100))
    touched = np.isin(before, [before[20, 60], before[100, 100]])
    assert_array_equal(work.labels[~touched], before[~touched])
    for _ in range(2):
        assert (count(work), work.labels[20, 20], work.labels[100, 100]) == (10, work.labels[20, 60], 0)
        rerun(work)


def test_split_follows_the_wall_that_merging_removed(rooms):
    work = se.Analysis(rooms, None, settings=se.RegionSettings(merge=0.7))
    assert work.labels[10, 5] == work.labels[30, 70]
    work.split((10, 5), (30, 70))
    assert count(work) == 4
    assert (work.labels[:38, :59] == work.labels[10, 5]).all() and (work.labels[:38, 62:] == work.labels[30, 70]).all()


def test_undo_and_redo_walk_the_steps_and_a_new_edit_ends_redo(work):
    states = [work.labels]
    for edit in (lambda: work.join((20, 20), (20, 60)), lambda: work.paint(box(slice(5, 9), slice(5, 99)), 77)):
        edit()
        states.append(work.labels)
    for state in states[-2::-1]:
        assert work.undo()
        assert_array_equal(work.labels, state)
    assert not work.undo() and work.redo()
    assert_array_equal(work.labels, states[1])
    work.remove((100, 100))
    assert not work.redo()


@pytest.mark.parametrize(
    ("edit", "points", "words"),
    [
        ("join", [(20, 20), (21, 21)], "both in region"),
        ("join", [(20, 20), (500, 21)], "outside"),
        ("join", [(20, 20), (100, 100)], "background"),
        ("split", [(20, 20), (20, 60)], "one region"),
        ("split", [(20, 20), (20, 20)], "one pixel"),
        ("remove", [(-3, 20)], "outside"),
        ("remove", [(0, 20, 20)], "each axis"),
    ],
)
def test_a_pointless_edit_changes_nothing_and_says_why(work, edit, points, words):
    work.remove((100, 100))
    with pytest.raises(se.SketchEdgesError, match=words):
        getattr(work, edit)(*points)
    assert len(work.inputs.steps) == 1


def test_a_fill_leaves_no_sliver_when_outlines_move(work, rerun):
    work.paint(work.labels == work.labels[60, 60], int(work.labels[60, 20]))
    work.paint(work.labels == work.labels[20, 100], 0)
    rerun(work)
    assert (count(work), work.labels[60, 60], work.labels[20, 100]) == (10, work.labels[60, 20], 0)


def test_a_painted_cell_keeps_its_pixels(work, rerun):
    work.paint(box(slice(30, 50), slice(30, 50)), 13)
    work.paint(box(slice(50, 55), slice(30, 50)), 13)
    rerun(work)
    assert_array_equal(work.labels == work.labels[40, 40], box(slice(30, 55), slice(30, 50), work.labels.shape))


@pytest.mark.parametrize("seed", range(12))
def test_any_painting_is_given_back_exactly_and_also_when_made_from_the_start(rooms, seed):
    rng = np.random.default_rng(seed)
    work = se.Analysis(np.stack([rooms, rooms[::-1]]), None)
    work.area = np.s_[5:, 7:] if seed % 2 else None
    for _ in range(8):
        before, after = work.labels, work.labels.copy()
        for _ in range(rng.integers(1, 4)):
            plane, row, column = rng.integers(0, (2, 60, 100))
            where = after == after[plane, row, column] if rng.random() < 0.4 else np.s_[plane, row : row + 15, column:]
            after[where] = rng.integers(0, 12)
        work.edit(*region_edits(before, after, work.results.origin.tolist(), work.shape))
        # Two labels that swap in one step may come back under other numbers, but never as other regions.
        pairs = np.unique(np.stack([after.ravel(), work.labels.ravel()]), axis=1)
        assert len(set(pairs[0])) == len(set(pairs[1])) == pairs.shape[1]
        assert_array_equal(after == 0, work.labels == 0)
        assert_array_equal(Results(work.inputs).labels(), work.labels)


def test_drawn_and_erased_walls_count_under_any_threshold_and_model(work, rerun):
    work.paint_edges(box(60, slice(40, 81)))
    work.paint_edges(box(slice(0, 38), slice(115, 126)), boundary=False)
    for _ in range(2):
        assert work.labels[50, 60] != work.labels[70, 60] and work.labels[20, 100] == work.labels[20, 140]
        assert (work.edges.thin[60, 40:81] == 1).all() and not work.edges.thin[2:34, 119:122].any()
        rerun(work)


def test_contours_stay_deleted_and_drawn_through_regrouping_and_filters():
    edges = 0.9 * (np.abs(np.hypot(*np.mgrid[-40:56, -40:120]) - 20) < 0.5)
    edges[85, 10:70] = edges[85, 80:150] = 0.6
    work = se.Analysis(edges, None, settings=se.GroupSettings(gap=4), spacing=2)
    ring, _, left = work.contours
    assert left.points[:, 1].max() < 75
    work.drop_contour(left)
    work.add_contour([(5, 100), (5, 130)])
    work.settings = se.GroupSettings(gap=15)
    assert len(work.results.grouped()) == 2, "the two lines are one contour now"
    _, rest, drawn = work.contours
    assert rest.points[:, 1].min() > 68 and drawn.length == 60
    assert len({contour.label for contour in work.contours}) == 3
    work.drop_contour(ring)
    work.settings = se.ContourFilter(closed_only=True)
    assert [contour.length for contour in work.contours] == [60]
    work.drop_contour(work.contours[0])
    assert not work.contours


def test_labels_from_elsewhere_are_the_regions_until_undone_and_need_no_detection(work, rerun):
    theirs = 5 * box(slice(0, 50), slice(0, 50)) + 900 * box(slice(0, 50), slice(50, 90))
    work.take_labels(theirs.astype(np.float32))
    assert list(work.region_table["label"]) == [5, 900] and not work.results.known("detected")
    work.join((5, 5), (5, 60))
    rerun(work)
    assert list(work.region_table["area"]) == [4500]
    work.undo(), work.undo()
    assert count(work) == 12
    for bad, words in ((theirs[1:], "lie on their image"), (theirs / 7, "whole numbers"), (-theirs, "whole numbers")):
        with pytest.raises(se.SketchEdgesError, match=words):
            work.take_labels(bad)
    with pytest.warns(se.SketchEdgesWarning, match="afresh"):
        work.take_labels(theirs * 10**12)
    assert count(work) == 2
