import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist

from napari_sketchedges.core.errors import SketchEdgesError
from napari_sketchedges.evaluation.matching import match_pixels


def largest_matching(detected, truth, radius):
    within_reach = cdist(np.argwhere(detected), np.argwhere(truth)) <= radius
    return (maximum_bipartite_matching(csr_array(within_reach)) >= 0).sum()


@pytest.mark.parametrize("seed", range(20))
def test_the_matching_is_valid_and_as_large_as_scipys(seed):
    rng = np.random.default_rng(seed)
    detected, truth = rng.random((2, 30, 37)) < rng.uniform(0.05, 0.3, (2, 1, 1))
    radius = rng.uniform(0, 4)
    right, found = match_pixels(detected, truth, radius)
    assert right.sum() == found.sum() == largest_matching(detected, truth, radius)
    assert largest_matching(right & detected, found & truth, radius) == right.sum()


def test_of_two_lines_only_the_nearer_is_matched():
    detected, truth = np.zeros((2, 20, 20), bool)
    truth[10], detected[[8, 11]] = True, True
    right, found = match_pixels(detected, truth, 3)
    assert right[11].all() and not right[8].any() and found[10].all()


def test_empty_maps_match_nothing():
    blank, full = np.zeros((3, 3), bool), np.ones((3, 3), bool)
    assert not np.any([match_pixels(blank, full, 50), match_pixels(full, blank, 50)])


def test_a_hopeless_amount_of_work_is_refused():
    full = np.ones((1000, 1000), bool)
    with pytest.raises(SketchEdgesError, match="tolerance_px"):
        match_pixels(full, full, 50)
