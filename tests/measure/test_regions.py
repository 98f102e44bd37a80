import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as ndi
from skimage import draw, measure, segmentation
from skimage.morphology import convex_hull_image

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


def test_an_empty_stack_has_the_columns_of_a_full_one():
    empty, full = (measure_regions(np.full((2, 4, 5), label), np.ones((2, 4, 5, 3))) for label in (0, 1))
    assert list(empty) == list(full) and "plane" in empty and not len(empty["mean_intensity_2"])


@pytest.mark.parametrize("spacing", [(1, 1), (1, 0.25), (0.4, 1)])
@pytest.mark.parametrize("degrees", [0, 3, 30, 45, 100])
def test_a_rectangle_has_its_perimeter_and_its_direction(turned, degrees, spacing):
    along, across = turned(degrees, spacing)
    table = measure_regions((abs(along) < 50) & (abs(across) < 20), spacing=spacing)
    assert table["perimeter"] == pytest.approx([280], rel=0.02)
    assert table["orientation"] == pytest.approx([degrees], abs=0.5)
    assert table["aspect_ratio"] == pytest.approx([2.5], rel=0.02)
    assert table["circularity"] == pytest.approx([4 * np.pi * 4000 / 280**2], rel=0.04)
    assert table["solidity"] == [1]


def test_shapes_are_those_of_regionprops():
    labels = blobs((70, 90))
    table, regions = measure_regions(labels), measure.regionprops(labels)
    large = table["area"] > 30
    assert table["solidity"][large].min() < 0.8
    assert_allclose(table["equivalent_diameter"], [region.equivalent_diameter_area for region in regions])
    assert_allclose(table["eccentricity"][large], np.array([region.eccentricity for region in regions])[large])
    angles = np.array([np.degrees(region.orientation) + 90 for region in regions]) % 180
    assert_allclose(table["orientation"][large], angles[large], atol=1e-6)
    hulls = [convex_hull_image(region.image, offset_coordinates=False) for region in regions if region.area > 30]
    assert_allclose(table["solidity"][large], table["area"][large] / [hull.sum() for hull in hulls])


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 0.5, 0.5)])
def test_a_ball_has_its_surface_and_a_rod_is_less_round(spacing):
    z, y, x = np.meshgrid(*(np.arange(-22, 22, step) + 0.3 for step in spacing), indexing="ij", sparse=True)
    ball = measure_regions(z**2 + y**2 + x**2 < 400, spacing=spacing, volume=True)
    assert ball["surface_area"] == pytest.approx([4 * np.pi * 400], rel=0.02)
    assert ball["equivalent_diameter"] == pytest.approx([40], rel=0.01) and ball["sphericity"] > 0.98
    rod = measure_regions(z**2 + 16 * y**2 + 16 * x**2 < 400, spacing=spacing, volume=True)
    assert rod["sphericity"] == pytest.approx([0.784], abs=0.03)


@pytest.mark.parametrize("axis", [0, 1, 3])
def test_intensities_of_each_channel_are_those_of_numpy(axis):
    labels = np.stack([blobs((70, 90))] * 2)
    image = np.random.default_rng(1).integers(0, 2**16, (3, *labels.shape)).astype(">u2")
    table = measure_regions(labels, np.moveaxis(image, 0, axis))
    for channel, (name, statistic) in enumerate({"mean": np.mean, "total": np.sum, "std": np.std}.items()):
        rows = zip(table["plane"], table["label"], strict=True)
        expected = [statistic(image[channel, plane][labels[plane] == label]) for plane, label in rows]
        assert_allclose(table[f"{name}_intensity_{channel}"], expected)


def test_missing_pixels_are_left_out_and_a_small_spread_survives_a_large_mean():
    table = measure_regions([[1, 1, 1, 2]], np.array([[np.nan, 1e9 - 1, 1e9 + 1, np.inf]]))
    assert_array_equal([table["mean_intensity"], table["std_intensity"]], [[1e9, np.nan], [1, np.nan]])


def test_an_image_that_does_not_fit_or_fits_in_two_ways_is_refused():
    with pytest.raises(SketchEdgesError, match="belong together"):
        measure_regions(np.ones((4, 5)), np.ones((5, 4)))
    with pytest.raises(SketchEdgesError, match="Give channel_axis"):
        measure_regions(np.ones((3, 4, 5)), np.ones((3, 3, 4, 5)))
    assert "mean_intensity_2" in measure_regions(np.ones((3, 4, 5)), np.ones((3, 3, 4, 5)), channel_axis=1)


def neighbours(labels, **options):
    table = measure_regions(labels, **options)
    lists = list(map(json.loads, table["neighbour_labels"]))
    assert table["neighbours"].tolist() == list(map(len, lists))
    return {(label, other) for label, others in zip(table["label"], lists, strict=True) for other in others}


@pytest.mark.parametrize("width", [1, 2, 4])
def test_cells_that_lines_part_have_the_neighbours_that_they_had_when_they_touched(tissue, width):
    lines = (tissue != np.roll(tissue, 1, 0)) | (tissue != np.roll(tissue, 1, 1))
    parted = tissue * ~ndi.maximum_filter(lines, width)
    assert not neighbours(parted, gap=0)
    before, after = neighbours(tissue), neighbours(parted)
    # Where four cells nearly meet, the line hides which two of them touched.
    assert len(before ^ after) <= 0.03 * width * len(before)


def test_space_is_no_wall_but_a_watershed_line_between_two_objects_is(tissue):
    labels = np.zeros((60, 90), int)
    labels[10:30, 10:30], labels[10:30, 31:50], labels[10:30, 55:75] = 1, 2, 3
    assert neighbours(labels) == {(1, 2), (2, 1)}
    assert (2, 3) in neighbours(labels, gap=5)
    # Among cells that touch, even a thin stretch of 0 is background.
    slit = np.insert(tissue[:, :100], 100, 0, axis=1)
    both = np.hstack([slit, tissue[:, 100:] + 100])
    assert not any((a > 100) != (b > 100) for a, b in neighbours(both))


def test_cells_of_a_volume_meet_across_a_sheet_of_0():
    labels = np.zeros((9, 8, 8), int)
    labels[:4], labels[5:] = 4, 6
    assert neighbours(labels, volume=True) == {(4, 6), (6, 4)}


def test_a_mask_is_a_border_and_no_cells_meet_through_it(tissue):
    parted, kept = tissue * ~segmentation.find_boundaries(tissue), np.ones(tissue.shape, bool)
    parted[:, 101:] += 100 * (parted[:, 101:] > 0)
    kept[:, 100] = False
    assert any((a > 100) != (b > 100) for a, b in neighbours(parted * kept))
    assert not any((a > 100) != (b > 100) for a, b in neighbours(parted, mask=kept))
    table = measure_regions(tissue, mask=kept)
    assert table["touches_border"][np.isin(table["label"], tissue[:, 99])].all() and not table["touches_border"].all()


def test_a_frame_of_0_round_a_tissue_is_the_border(tissue):
    is_cut = measure_regions(tissue)["touches_border"]
    assert 0 < is_cut.sum() < len(is_cut)
    for width in (1, 2):
        assert (measure_regions(np.pad(tissue, width))["touches_border"] == is_cut).all()
    for apart in (tissue * (tissue < 3), tissue > 0):
        assert not measure_regions(np.pad(apart, 1))["touches_border"].any(), "they only lie near it"


def test_one_number_is_the_spacing_along_every_axis():
    assert measure_regions(np.ones((4, 4, 4), int), spacing=0.5, volume=True)["volume"].tolist() == [8]


def test_a_black_and_white_mask_is_said_to_be_one_region():
    mask = np.tile([[0, 255, 255, 0]], (5, 8))
    with pytest.warns(UserWarning, match="number them first"):
        assert measure_regions(mask)["area"].tolist() == [80]
