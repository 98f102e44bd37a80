import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage as ndi
from skimage.morphology import thin

from napari_sketchedges.core.thinning.skeleton import skeleton


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 2), (41, 57)])
@pytest.mark.parametrize("sigma", [0, 1, 3])
def test_skeleton_equals_scikit_images_thinning(shape, sigma):
    mask = ndi.gaussian_filter(np.random.default_rng(0).random(shape), sigma) > 0.48
    assert_array_equal(skeleton(mask), thin(mask))
    assert_array_equal(skeleton(mask.T), thin(mask.T))
