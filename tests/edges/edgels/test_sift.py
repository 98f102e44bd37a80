import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage import data

from napari_sketchedges.core.settings.recipe import BoosterSettings
from napari_sketchedges.edges.edgels.candidates import Edgels
from napari_sketchedges.edges.edgels.description import descriptor_planes

PATCH = (data.astronaut()[96:225, 160:289].transpose(2, 0, 1) / 255).astype(np.float32)


def describe(pixels, degrees=0.0):
    angle = np.radians(degrees)
    edgel = Edgels(np.array([64]), np.array([64]), np.float32([[np.sin(angle)], [np.cos(angle)]]), pixels.shape[1:])
    return (
        descriptor_planes(pixels, len(pixels) == 3, np.arange(len(pixels)), BoosterSettings())
        .describe(edgel)[0]
        .astype(float)
    )


def similarity(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


@pytest.mark.parametrize(("channels", "length"), [(PATCH, 9 * 128), (PATCH[:1], 3 * 128), (PATCH[:2], 6 * 128)])
def test_there_are_three_scales_a_channel(channels, length):
    assert describe(channels).shape == (length,)


@pytest.mark.parametrize("degrees", [20, 45, 90, 170, 250])
def test_turning_the_image_leaves_the_descriptor_nearly_unchanged(degrees):
    turned = ndi.rotate(PATCH, -degrees, axes=(1, 2), reshape=False, mode="reflect")
    assert similarity(describe(PATCH), describe(turned)) < 0.9, "an unaligned descriptor must differ"
    assert similarity(describe(PATCH), describe(turned, degrees)) > 0.94


def test_contrast_and_brightness_leave_the_descriptor_nearly_unchanged():
    original, faint = describe(PATCH), describe(0.3 + 0.4 * PATCH)
    assert np.linalg.norm(original - faint) < 0.12 * np.linalg.norm(original)


def test_a_step_fills_the_bin_along_the_normal():
    step = np.zeros((1, 129, 129), np.float32)
    step[..., 64:] = 1
    by_orientation = describe(step).reshape(-1, 8).sum(axis=0)
    assert by_orientation[0] > 0.99 * by_orientation.sum()
