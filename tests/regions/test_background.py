import numpy as np
from scipy.ndimage import gaussian_filter

import napari_sketchedges as se
from napari_sketchedges.regions.background import surrounding

ROWS, COLUMNS = np.indices((160, 200))
CENTRES = (40, 50), (110, 60), (70, 145)


def rings():
    lines = sum(abs(np.hypot(ROWS - row, COLUMNS - column) - 24) < 1 for row, column in CENTRES)
    return gaussian_filter(lines * 1.0, 1) + np.random.default_rng(0).normal(0, 0.03, ROWS.shape)


def tissue():
    return 1 + ROWS // 20 * 10 + COLUMNS // 20


def test_the_space_round_separate_cells_is_zero_and_nobodys_neighbour():
    image = rings()
    assert se.find_regions(se.detect_edges(image, "membranes").probability).max() == 4
    labels = se.segment(np.stack([image, image[::-1]]), "membranes")
    table = se.measure_regions(labels)
    assert table["label"].tolist() == [1, 2, 3, 4, 5, 6] and not table["neighbours"].any()
    assert np.allclose(table["area"], np.pi * 24**2, rtol=0.05)
    assert se.segment(image, "membranes", settings=se.RegionSettings(keep_background=True)).max() == 4


def test_a_photograph_keeps_what_lies_round_its_objects():
    labels = se.segment(1.0 * (np.hypot(ROWS - 80, COLUMNS - 100) < 40), "fast")
    assert labels.all() and labels.max() == 2


def test_the_space_round_a_patch_of_tissue_is_background():
    labels = np.where(np.hypot(ROWS - 80, COLUMNS - 100) < 70, tissue(), 99)
    assert np.flatnonzero(surrounding(labels)).tolist() == [99]


def test_each_side_of_a_band_of_tissue_is_background_if_cells_lie_scattered_in_it():
    labels = np.where(COLUMNS < 80, 98, np.where(COLUMNS >= 120, 99, tissue()))
    is_cell = (np.hypot(ROWS % 40 - 20, COLUMNS % 40 - 20) < 12) & (labels > 90)
    labels = np.where(is_cell, 100 + ROWS // 40 * 5 + COLUMNS // 40, labels)
    assert np.flatnonzero(surrounding(labels)).tolist() == [98, 99]


def test_cells_that_leaked_round_their_neighbours_are_no_background():
    labels = np.where((ROWS < 120) & (abs(COLUMNS - 100) < 40), 99, tissue())
    is_embraced = (np.hypot(ROWS % 30 - 15, COLUMNS % 40 - 20) < 12) & (labels == 99)
    assert not surrounding(np.where(is_embraced, 100 + ROWS // 30 * 5 + COLUMNS // 40, labels)).any()


def test_a_large_cell_at_the_border_is_a_cell_even_with_organelles():
    labels = np.where((ROWS < 120) & (COLUMNS < 140), 99, tissue())
    for index in range(4):
        labels[np.hypot(ROWS - 60, COLUMNS - 25 - 30 * index) < 6] = 100 + index
    assert np.mean(labels == 99) > 0.5 and not surrounding(labels).any()
    assert not surrounding(1 + (ROWS + COLUMNS < 40)).any() and not surrounding(np.ones((9, 9), int)).any()
