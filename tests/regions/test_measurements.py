import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as ndi
from skimage import draw, measure

from napari_sketchedges import SketchEdgesError, measure_regions


def blobs(shape):
    labels = ndi.label(ndi.gaussian_filter(np.random.default_rng(0).normal(size=shape), 2) > 0.06)[0]
    assert labels.max() > 3
    return labels * 1000


@pytest.mark.parametrize("spacing", [(0.5, 2.0), (3.0, 0.5, 1.0)])
def test_sizes_and_moments_are_those_of_regionprops(spacing):
    volume = len(spacing) == 3
    labels = blobs((20, 30, 40) if volume else (70, 90))
    table, regions = (
        measure_regions(labels, spacing=spacing, volume=volume),
        measure.regionprops(labels, spacing=spacing),
    )
    assert_array_equal(table["label"], [region.label for region in regions])
    assert_allclose(table["volume" if volume else "area"], [region.area for region in regions])
    centroids = np.column_stack([table[f"centroid_{axis}"] for axis in "zyx"[-len(spacing) :]])
    assert_allclose(centroids, [region.centroid for region in regions], atol=1e-9)
    assert_allclose(table["major_axis"], [region.axis_major_length for region in regions], atol=1e-5)
    assert_allclose(table["minor_axis"], [region.axis_minor_length for region in regions], atol=1e-5)


def test_the_perimeter_of_a_disc_is_right_whatever_the_shape_of_a_pixel():
    for spacing in ((1, 1), (2, 0.5), (0.25, 0.5)):
        labels = np.zeros((400, 200), np.uint8)
        labels[draw.ellipse(200, 100, 40 / spacing[0], 40 / spacing[1])] = 1
        assert measure_regions(labels, spacing=spacing)["perimeter"] == pytest.approx([2 * np.pi * 40], rel=0.02)


def test_neighbours_leave_out_the_background_and_corners():
    labels = np.array([[1, 1, 0, 0], [2, 3, 0, 0], [2, 2, 4, 0], [0, 0, 0, 0]], float)
    table = measure_regions(labels)
    assert table["neighbours"].tolist() == [2, 3, 2, 1]
    assert table["touches_border"].tolist() == [True, True, False, False]


def test_a_stack_has_a_row_for_each_label_in_each_plane_counted_from_the_origin():
    labels = np.zeros((3, 5, 6), np.uint16)
    labels[0, 1, 2] = labels[2, 3, 4] = 9
    table = measure_regions(labels, spacing=(7, 2, 1), origin=(10, 100, 0))
    assert (table["label"].tolist(), table["plane"].tolist()) == ([9, 9], [10, 12])
    assert (table["centroid_y"].tolist(), table["centroid_x"].tolist()) == ([202, 206], [2, 4])


def test_background_alone_gives_empty_columns():
    assert {len(column) for column in measure_regions(np.zeros((1, 1), bool)).values()} == {0}


@pytest.mark.parametrize("value", [0.5, -1, np.nan])
def test_what_is_not_a_label_is_refused(value):
    with pytest.raises(SketchEdgesError, match="whole numbers"):
        measure_regions(np.full((3, 3), value))
