import numpy as np
import pytest
import tifffile
from skimage import data

import napari_sketchedges as se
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


@pytest.fixture
def micrograph():
    image = data.gravel()[:120, :128].copy()
    image[100:] = 0
    return image


def test_the_first_pixel_size_leaves_the_bar_out_unless_there_is_a_mask(micrograph):
    work = se.Analysis(micrograph, "membranes")
    assert work.mask is None
    with pytest.warns(UserWarning, match="row 100"):
        work.calibrate(0.5)
    assert np.asarray(work.mask)[:100].all() and not np.asarray(work.mask)[100:].any()
    work.mask = None
    work.calibrate(0.4)
    assert work.mask is None
    assert np.asarray(se.Analysis(micrograph, spacing=0.5, mask=np.ones(micrograph.shape)).mask).all()
    assert se.Analysis(micrograph, spacing=1, unit="pixel").mask is None


def test_a_batch_with_a_pixel_size_leaves_the_bar_out(micrograph, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", micrograph)
    with pytest.warns(UserWarning, match="data bar"):
        se.run_batch(path, tmp_path, "membranes", settings=se.BatchSettings(regions=True), spacing=0.5)
    labels = tifffile.imread(tmp_path / "a_regions.tif")
    assert labels[:100].any() and not labels[100:].any()
