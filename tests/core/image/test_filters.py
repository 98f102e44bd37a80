import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage as ndi
from skimage.color import rgb2luv
from skimage.transform import downscale_local_mean, resize

from napari_sketchedges.core.image import filters
from napari_sketchedges.core.image.colour import to_luv
from napari_sketchedges.core.image.gradients import gradients
from napari_sketchedges.core.image.pyramids import double, halve
from napari_sketchedges.core.image.resampling import Resampler
from napari_sketchedges.core.tiling import whole

SHAPES = [(1, 1), (1, 9), (2, 3), (31, 70)]


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("sigma", [0.8, 5.0])
def test_blur_matches_scipy(shape, sigma):
    planes = noise(2, *shape)
    expected = ndi.gaussian_filter(planes, sigma, radius=filters.blur_radius(sigma), axes=(1, 2))
    assert_allclose(filters.blur(planes, sigma), expected, atol=1e-6)


def test_box_mean_matches_scipy():
    assert_allclose(filters.box_mean(noise(20, 30), 5), ndi.uniform_filter(noise(20, 30), 5), atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_gradients_are_central_differences(shape):
    plane = noise(*shape)
    for axis, gradient in enumerate(gradients(plane)):
        assert_allclose(gradient, ndi.correlate1d(plane, [-0.5, 0, 0.5], axis), atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_halve_and_double_match_scikit_image(shape):
    plane = noise(*shape)
    even = np.pad(plane, [(0, size % 2) for size in shape], "edge")
    half = halve(plane)
    assert_allclose(half, downscale_local_mean(even, 2), atol=1e-6)
    expected = resize(half, even.shape, order=1, mode="edge")[: shape[0], : shape[1]]
    assert_allclose(double(half, shape), expected, atol=1e-6)


def test_luv_matches_scikit_image():
    rgb = noise(3, 40, 50)
    assert_allclose(100 * to_luv(rgb), rgb2luv(rgb, channel_axis=0), atol=0.02)


def test_enlarging_matches_scikit_image():
    plane, shape = noise(13, 20), (31, 47)
    enlarged = Resampler.to_window(whole(shape), plane.shape, shape).apply(plane)
    assert_allclose(enlarged, resize(plane, shape, order=1, mode="edge"), atol=1e-6)


@pytest.mark.parametrize("reach", [0, 1, 2, 5, 40])
def test_widening_is_a_maximum_filter(reach):
    values = np.random.default_rng(reach).random((2, 23, 31))
    for planes in (values, values > 0.99):
        expected = ndi.maximum_filter(planes, 2 * reach + 1, axes=(1, 2))
        np.testing.assert_array_equal(filters.widen(planes, reach), expected)
