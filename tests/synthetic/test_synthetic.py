import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage as ndi
from skimage.segmentation import find_boundaries

from napari_sketchedges.core.errors import SketchEdgesError
from napari_sketchedges.synthetic import generate_cells, generate_objects, sample_cells


def wall_contrast(cells):
    return cells.image[cells.walls].mean() - cells.image[~cells.walls].mean()


def test_the_seed_alone_decides_the_image():
    first, again, other = (generate_cells(seed, (64, 80)) for seed in (1, 1, 2))
    for a, b in zip(first, again, strict=True):
        assert_array_equal(a, b)
    assert not np.array_equal(first.labels, other.labels)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(16, 16), (17, 150), (96, 81)])
def test_walls_lie_between_the_labels(shape):
    for seed in range(40):
        image, labels, walls = generate_cells(seed, shape)
        assert image.shape == labels.shape == walls.shape == shape
        assert image.dtype == np.float32 and 0 <= image.min() < image.max() <= 1
        between = find_boundaries(labels)
        assert between[walls].all()
        assert ndi.binary_dilation(walls, np.ones((7, 7)))[between].all()


def test_walls_are_bright_in_fluorescence_and_dark_otherwise():
    for style, sign in (("fluorescence", 1), ("electron", -1), ("brightfield", -1)):
        assert all(sign * wall_contrast(generate_cells(seed, (160, 160), style=style)) > 0.02 for seed in range(5))


def test_seeds_cover_both_polarities_empty_space_and_many_sizes():
    tissues = [generate_cells(seed) for seed in range(20)]
    assert {wall_contrast(cells) > 0 for cells in tissues} == {True, False}
    assert {cells.labels.all() for cells in tissues} == {True, False}
    diameters = np.concatenate([np.bincount(cells.labels.ravel())[1:] for cells in tissues]) ** 0.5
    assert diameters.min() < 10 and diameters.max() > 150


def test_the_sample_is_a_full_sheet_of_clear_cells():
    cells = sample_cells()
    assert cells.labels.all() and 60 < cells.labels.max() < 300 and wall_contrast(cells) > 0.15


@pytest.mark.parametrize("options", [{"shape": (5, 64)}, {"shape": (64, 10**6)}, {"style": "x-ray"}])
def test_bad_options_are_refused(options):
    with pytest.raises(SketchEdgesError, match="must be"):
        generate_cells(0, **options)


@pytest.mark.parametrize("style", ["nuclei", "particles", "pores", "droplets"])
def test_objects_are_seeded_bright_and_of_the_size_asked_for(style):
    image, labels = generate_objects(3, (160, 200), style=style, diameter=20)
    assert np.array_equal(image, generate_objects(3, (160, 200), style=style, diameter=20).image)
    assert image.dtype == np.float32 and 0 <= image.min() < image.max() <= 1
    assert image[labels > 0].mean() > image[labels == 0].mean() + 0.1
    areas = np.bincount(labels.ravel())[1:]
    assert areas.all() and 14 < 2 * np.sqrt(np.median(areas) / np.pi) < 26
