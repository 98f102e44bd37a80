import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage as ndi
from skimage import data
from skimage.color import rgb2luv

from napari_sketchedges.core.image.colour import to_luv
from napari_sketchedges.core.settings.recipe import ChannelSettings
from napari_sketchedges.edges.tokens.channels import channel_count, compute_channels, source_of

REPORT = ChannelSettings(shrink=1, normalise=False)


def smooth(planes, sigma):
    return ndi.gaussian_filter(planes, sigma, radius=int(np.ceil(2.5 * sigma)), axes=(-2, -1))


def reference_gradients(luv, sigma):
    down, along = (ndi.correlate1d(smooth(luv, sigma), [-0.5, 0, 0.5], axis) for axis in (1, 2))
    oriented = [np.cos(angle) * along + np.sin(angle) * down for angle in np.radians([0, 45, 90, 135])]
    return np.linalg.norm([np.hypot(down, along), *oriented], axis=1)


def test_the_fourteen_channels_match_scipy_and_scikit_image():
    rgb = (data.astronaut()[100:160, 180:250].transpose(2, 0, 1) / 255).astype(np.float32)
    luv = rgb2luv(rgb, channel_axis=0) / 100
    gradients = [gain * reference_gradients(luv, sigma) for sigma, gain in [(0, 1.5), (1.5, 3), (5, 8)]]
    expected = np.concatenate([luv[:1], 0.5 + luv[1:] / 2, *np.sqrt(gradients[:2]), np.sqrt(gradients[2][:1])])
    assert len(expected) == 14
    assert_allclose(compute_channels(to_luv(rgb), True, REPORT), smooth(expected, 1), atol=2e-3)


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("ridges", [False, True])
def test_any_number_of_image_channels(count, ridges):
    settings = ChannelSettings(shrink=2, ridges=ridges)
    channels = compute_channels(np.random.default_rng(0).random((count, 21, 30), np.float32), False, settings)
    assert channels.shape == (channel_count(count, settings), 11, 15)


def test_each_channel_knows_its_source():
    settings, image = ChannelSettings(ridges=True), np.zeros((3, 24, 24), np.float32)
    blank = compute_channels(image, False, settings)
    image[1, :, 10:13] = 1
    changed = (compute_channels(image, False, settings) != blank).any(axis=(1, 2))
    assert set(source_of(np.flatnonzero(changed), 3)) == {-1, 1}
