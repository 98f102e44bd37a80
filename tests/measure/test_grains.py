import imageio.v3 as iio
import numpy as np
import pytest
from scipy import ndimage as ndi
from scipy import stats
from skimage.segmentation import clear_border, find_boundaries

from napari_sketchedges import SketchEdgesError, grain_size


def squares(side, count=10):
    """A field of count × count squares' area, whose border runs through the middles of squares."""
    labels = np.arange(1, (count + 1) ** 2 + 1).reshape(count + 1, -1).repeat(side, 0).repeat(side, 1)
    return labels[side // 2 : -side // 2, side // 2 : -side // 2]


def test_the_numbers_follow_the_equations_of_the_standard():
    size = grain_size(squares(20), spacing=(0.5, 2))
    assert size.count == 100 and size.fields == 1 and size.planimetric_interval is None
    assert size.planimetric == pytest.approx(3.321928 * np.log10(1 / (0.01 * 0.04)) - 2.954, abs=1e-3)
    assert size.mean_intercept == pytest.approx(np.pi * 400 / 100)
    assert size.intercept == pytest.approx(-6.643856 * np.log10(size.mean_intercept / 1000) - 3.288, abs=1e-3)


def test_the_mean_intercept_is_that_of_test_circles(tissue):
    rng, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 60)
    fine, crossings = tissue.repeat(2, 0).repeat(2, 1), 0
    for row, column in rng.uniform((21, 21), (178, 228), (600, 2)):
        met = fine[(2 * (row + 20 * np.sin(angles))).astype(int), (2 * (column + 20 * np.cos(angles))).astype(int)]
        crossings += np.count_nonzero(np.diff(met))
    inner = grain_size(tissue[10:-10, 10:-10], 1)
    assert inner.mean_intercept == pytest.approx(600 * 2 * np.pi * 20 / crossings, rel=0.04)


def test_lines_of_0_and_a_data_bar_of_0_change_nothing(tissue):
    whole = grain_size(tissue, 0.3)
    for labels in (tissue * ~find_boundaries(tissue), np.pad(tissue, ((0, 40), (0, 0)))):
        size = grain_size(labels, 0.3)
        assert (size.planimetric, size.intercept) == pytest.approx((whole.planimetric, whole.intercept), abs=0.03)


def test_grains_that_a_mask_cuts_count_half_whether_or_not_the_mask_is_given(tissue):
    disc = np.hypot(*np.ogrid[-100:100, -125:125]) < 90
    inside, outside = set(tissue[disc]), set(tissue[ndi.binary_dilation(~disc)])
    expected = len(inside - outside) + len(inside & outside) / 2
    assert grain_size(tissue, 1, mask=disc).count == grain_size(tissue * disc, 1).count == expected


def test_grains_beside_missing_ones_are_whole(tissue):
    inner = clear_border(tissue)
    assert grain_size(inner, 1).count == len(np.unique(inner)) - 1
    assert grain_size(tissue * (tissue != 35), 1).count == grain_size(tissue, 1).count - 1


def test_fields_give_students_interval_of_their_measurements():
    fields = [squares(side) for side in (18, 20, 20, 22)]
    size, densities = grain_size(fields, 1), 1e6 / np.array([18, 20, 20, 22]) ** 2
    bounds = stats.t.interval(0.95, 3, densities.mean(), stats.sem(densities))
    assert size.planimetric_interval == pytest.approx(3.321928 * np.log10(bounds) - 2.954, abs=1e-3)
    assert size.intercept_interval[0] < size.intercept < size.intercept_interval[1]
    assert (size.fields, size.count) == (4, 400) and "400 grains in 4 fields" in str(size)


def test_a_blank_field_is_left_out_and_no_grains_give_no_number():
    labels = squares(20)
    size = grain_size(np.stack([labels, 0 * labels]), 1)
    assert size.table["plane"].tolist() == [0, 1] and size.fields == 1
    assert size.planimetric == grain_size(labels, 1).planimetric
    blank = grain_size(labels, 1, mask=0 * labels)
    assert np.isnan([blank.planimetric, blank.intercept]).all() and str(blank) == "There are no grains."


def test_with_no_pixel_size_it_asks_for_one():
    with pytest.raises(SketchEdgesError, match="size of a pixel"):
        grain_size(squares(20))


def test_a_black_and_white_image_is_not_one_grain(tissue):
    for image in (find_boundaries(tissue), ~find_boundaries(tissue), 1 + find_boundaries(tissue)):
        with pytest.raises(SketchEdgesError, match="black and white"):
            grain_size(image, 1)


def test_one_region_with_holes_is_a_grain_where_0_is_known_to_be_background():
    porous = (np.indices((40, 40)) % 10 != 5).any(axis=0)
    assert ndi.label(~porous)[1] == 16 and grain_size(porous, 1, gap=0).count == 1


def test_grains_that_share_a_label_all_count_and_stray_pixels_do_not(tissue):
    count, speckled = grain_size(tissue, 1).count, tissue.copy()
    assert tissue.max() > 3 * 23 and grain_size(tissue % 23 + 1, 1).count == count
    speckled[50:150:10, 50:150:10] = 1
    assert grain_size(speckled, 1).count == count


def test_the_steel_has_the_size_that_nist_gives(shared_data):
    grains, count = ndi.label(iio.imread(shared_data / "steel/truth/steel.png") == 0)
    size = grain_size(grains, spacing=(0.2252, 0.2252))
    assert count == 226
    assert size.planimetric == pytest.approx(10.0, abs=0.1) and size.intercept == pytest.approx(10.3, abs=0.2)
