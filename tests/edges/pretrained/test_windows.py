import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data

import napari_sketchedges as se
from napari_sketchedges.core.tiling import shape_of, whole
from napari_sketchedges.edges.detection.detector import Detector
from napari_sketchedges.edges.pretrained.network import TRAINED_SIDE
from napari_sketchedges.edges.pretrained.windows import Picture, TokenGrid


def grid_of(*shape):
    return TokenGrid(Picture(None, shape), np.arange(3), se.PretrainedSettings())


@pytest.mark.parametrize("length", [1, 518, 519, 952, 953, 4096])
def test_windows_fade_into_each_other_with_no_step(length):
    grid = grid_of(20, length)
    windows = grid.windows(area := whole(grid.shape))
    assert (len(windows) == 1) == (length <= 518) and max(max(shape_of(one)) for one in windows) <= TRAINED_SIDE
    blended = grid.blend(area, [np.full((*shape_of(one), 1), index) for index, one in enumerate(windows)])[0, :, 0]
    assert_allclose(blended[[0, -1]], [0, len(windows) - 1], atol=1e-5)
    assert np.abs(np.diff(blended)).max(initial=0) < 0.17, "each window's value is 1 more than the last one's"


def test_a_part_equals_the_whole_across_windows_with_a_scale_and_missing_pixels(weights):
    image = np.hstack([data.coffee()[150:250], data.chelsea()[100:200]]).astype(np.float32)
    image[20:60, 420:460] = np.nan
    detector, part = Detector.prepare(image, "deep", se.DetectSettings(scale=0.9)), np.s_[13:71, 900:1011]
    grid = grid_of(*(round(side / 0.9) for side in image.shape[:2]))
    assert len(grid.windows(whole(grid.shape))) == 3
    assert_array_equal(detector.detect(part).probability, detector.detect().probability[part])
