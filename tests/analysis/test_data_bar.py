import numpy as np
import pytest
from skimage import data

from napari_sketchedges.analysis.data_bar import find_data_bar
from napari_sketchedges.core.image.planes import as_planes
from napari_sketchedges.synthetic import generate_objects


@pytest.mark.parametrize("ground", [0, 255])
def test_a_bar_with_text_and_a_ruled_line_is_found(ground):
    image = data.gravel()[:300].copy()
    assert find_data_bar(as_planes(image)) is None
    image[250:] = ground
    image[260:272, 20:300:4] = image[280] = image[286:290, 380:480] = 255 - ground
    assert find_data_bar(as_planes(image)) == 250
    assert find_data_bar(as_planes(np.stack([image, image]))) == 250


def test_an_empty_background_is_no_bar():
    image, labels = generate_objects(0, style="nuclei")[:2]
    image = image * (labels > 0)
    image[220:] = 0
    assert image[219].any() and find_data_bar(as_planes(image)) is None
