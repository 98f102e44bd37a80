import numpy as np
from numpy.testing import assert_allclose

from napari_sketchedges.edges.edgels.candidates import Edgels
from napari_sketchedges.edges.edgels.targets import edgel_targets

SHAPE = (40, 30)


def targets_of_lines(strengths, people):
    """The mean target of each full row of edgels. `strengths` maps a row to its strength, and a person is a row."""
    rows, columns = np.repeat(list(strengths), SHAPE[1]), np.tile(np.arange(SHAPE[1]), len(strengths))
    edgels = Edgels(rows, columns, np.zeros((2, len(rows)), np.float32), SHAPE)
    boundaries = np.zeros((len(people), *SHAPE), bool)
    boundaries[np.arange(len(people)), people] = True
    strength = np.repeat(np.float32(list(strengths.values())), SHAPE[1])
    return edgel_targets(edgels, strength, boundaries, tolerance=2).reshape(len(strengths), -1).mean(axis=1)


def test_an_edgel_on_the_boundary_is_right_and_a_far_one_is_wrong():
    assert_allclose(targets_of_lines({10: 1, 30: 1}, [10]), [1, 0])


def test_the_target_is_the_root_of_the_share_of_people_who_agree():
    assert_allclose(targets_of_lines({10: 1, 30: 1}, [10, 11, 9, 30]) ** 2, [0.75, 0.25], rtol=1e-5)


def test_a_weaker_second_line_gets_half_the_credit():
    assert_allclose(targets_of_lines({10: 0.9, 12: 0.2}, [10]) ** 2, [1, 0.5], rtol=1e-5)


def test_a_lone_line_within_twice_the_tolerance_gets_half_the_credit():
    assert_allclose(targets_of_lines({14: 1}, [10]) ** 2, [0.5], rtol=1e-5)
    assert_allclose(targets_of_lines({15: 1}, [10]), [0])
