import numpy as np
import pytest

import napari_sketchedges as se


@pytest.fixture(scope="module")
def walls():
    """Three rows of five rooms, of which three are clear of the border. The second of those is twice as wide."""
    walls = np.zeros((60, 120), np.float32)
    walls[[20, 40]] = walls[:, [20, 40, 80, 100]] = 1
    return walls


def count(labels):
    return len(np.unique(labels[labels > 0]))


def test_filters_make_background_and_leave_the_other_labels(walls):
    every = se.segment(walls, None)
    assert count(every) == 15
    for settings, left in ((se.RegionSettings(drop_border=True), 3), (se.RegionSettings(max_size=600), 12)):
        labels = se.segment(walls, None, settings=settings)
        assert count(labels) == left and np.array_equal(labels, every * (labels > 0))
        assert np.array_equal(se.find_regions(walls, settings=settings), labels)


def test_the_mask_is_a_border_and_the_ends_of_a_stack_are_one_only_in_a_volume(walls):
    settings, mask = se.RegionSettings(drop_border=True), np.ones(walls.shape, bool)
    mask[28:32, 28:32] = False
    assert count(se.segment(walls, None, settings=settings, mask=mask)) == 2
    stack = np.stack([walls] * 5)
    assert count(se.find_regions(stack, settings=settings)) == 15
    assert count(se.find_regions(stack, settings=settings, volume=True)) == 0


def test_filters_judge_the_corrected_regions_and_lose_no_correction(walls, tmp_path):
    work = se.Analysis(walls, None)
    work.split((30, 45), (30, 75))
    work.join((30, 90), (30, 110))
    corrected = work.labels
    work.settings = se.RegionSettings(max_size=700, drop_border=True)
    assert count(work.labels) == 3 and work.labels[30, 45] and work.labels[30, 75] and not work.labels[30, 90]
    work.save(tmp_path / "a.sketchanalysis")
    opened = se.Analysis.open(tmp_path / "a.sketchanalysis")
    assert np.array_equal(opened.labels, work.labels)
    opened.settings = se.RegionSettings()
    assert np.array_equal(opened.labels, corrected)


def test_a_region_drawn_by_hand_stays_whatever_the_filters(walls):
    work, corner = se.Analysis(walls, None, settings=se.RegionSettings(drop_border=True)), np.zeros(walls.shape, bool)
    corner[:10, :10] = True
    work.paint(corner, 99)
    assert count(work.labels) == 4 and np.array_equal(work.labels == 99, corner)


def test_padding_is_a_border_and_its_rim_is_no_line(grid):
    plain, padded = (se.Analysis(image, "membranes") for image in (grid + 1, np.pad(grid + 1, 30)))
    assert count(plain.labels) == count(padded.labels) == 12 and not padded.labels[:30].any()
    assert padded.region_table["touches_border"].sum() == plain.region_table["touches_border"].sum() == 10
    for name in ("length", "length_per_area"):
        assert padded.lines.totals[name] == pytest.approx(plain.lines.totals[name], rel=0.1)
    padded.settings = se.RegionSettings(drop_border=True)
    assert count(padded.labels) == 2


def test_labels_that_were_taken_up_stay_whole_on_padding(grid):
    work = se.Analysis(np.pad(grid + 1, 30), "membranes")
    work.take_labels(np.ones(work.shape, int))
    assert work.region_table["area"].tolist() == [180 * 220]
