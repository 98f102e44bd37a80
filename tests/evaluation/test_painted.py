import numpy as np
import pytest
from numpy.testing import assert_array_equal

from napari_sketchedges.core.tiling import whole
from napari_sketchedges.evaluation import painted_planes

LINE = np.zeros((40, 60), np.uint8)
LINE[20] = 1


def test_unpainted_planes_of_a_stack_are_left_out_but_a_blank_image_is_not():
    stack = np.array([0 * LINE, LINE, 0 * LINE, LINE])
    assert [plane[0].start for plane, _ in painted_planes(stack, "outlines", whole(stack.shape))] == [1, 3]
    [(_, truth)] = painted_planes(0 * LINE, "outlines", whole(LINE.shape))
    assert truth.known.all() and not truth.boundaries.any()


@pytest.mark.parametrize(
    ("kind", "complete", "is_all_known"),
    [("outlines", None, True), ("outlines", False, False), ("strokes", None, False), ("strokes", True, True)],
)
def test_only_outlines_are_complete_by_default(kind, complete, is_all_known):
    [(_, truth)] = painted_planes(LINE, kind, whole(LINE.shape), complete=complete)
    assert truth.known.all() == is_all_known


def test_windows_are_in_the_coordinates_of_the_image():
    area, window = np.s_[5:7, 100:140, 200:260], np.s_[5:7, 110:130, 205:250]
    [(plane, truth)] = painted_planes(np.array([0 * LINE, LINE]), "outlines", area, window)
    assert plane == np.s_[6:7, 110:130, 205:250]
    assert_array_equal(truth.boundaries[0], LINE[10:30, 5:50])
