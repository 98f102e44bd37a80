from functools import partial

import dask.array as da
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from scipy import ndimage
from scipy import ndimage as ndi

import napari_sketchedges as se
from napari_sketchedges.core.thinning.surfaces import thin_surfaces

VOLUME = se.DetectSettings(volume=True)


def ball(depth_step):
    """A bright ball of radius 20 whose slices lie `depth_step` apart, and each voxel's distance from its surface."""
    z, y, x = np.meshgrid(np.arange(0, 64, depth_step), np.arange(64), np.arange(66), indexing="ij")
    distance = np.sqrt((z - 32) ** 2 + (y - 32) ** 2 + (x - 32) ** 2) - 20.3
    return (1 / (1 + np.exp(2 * distance))).astype(np.float32), distance


@pytest.mark.parametrize("step", [1, 2, 4])
def test_a_blurred_sphere_thins_to_a_shell_without_holes(step):
    distance = ball(step)[1]
    blurred = np.exp(-(distance**2) / 18).astype(np.float32)
    shell = thin_surfaces(blurred, np.array([step, 1, 1]), 0.05) > 0
    assert (blurred > 0.05).sum() > 3 * shell.sum(), "the input must start out thick"
    assert abs(distance[shell]).max() <= 0.5 * step + 0.25
    assert ndimage.label(~shell)[1] == 2


def test_a_surface_that_lies_along_the_slices_is_found():
    slab = np.zeros((40, 32, 33), np.float32)
    slab[20:] = 1
    assert not se.detect_edges(slab, "fast").thin.any(), "no slice may show it"
    edges = se.detect_edges(slab, "fast", settings=VOLUME)
    surface = (edges.thin > edges.thin.max() / 2)[:, 4:-4, 4:-4]
    assert (surface.sum(axis=0) == 1).all() and (surface[19:21].sum(axis=0) == 1).all()


@pytest.mark.parametrize("step", [1, 3])
def test_a_ball_gives_one_thin_shell_and_one_region(step):
    image, distance = ball(step)
    edges = se.detect_edges(image, "fast", settings=VOLUME, spacing=(step, 1, 1))
    shell = edges.thin > edges.threshold
    assert edges.thin.shape == image.shape and np.mean(abs(distance[shell]) < 1 + step) > 0.98
    # Every ray through the middle crosses the shell twice.
    for ray in (shell[:, 32, 32], shell[32 // step, :, 32], shell[32 // step, 32]):
        assert ndi.label(ray)[1] == 2 and ray.sum() <= 3, "a step in the shell may add one voxel"
    labels = se.find_regions(edges.probability, volume=True, spacing=(step, 1, 1))
    found, inside = labels == labels[32 // step, 32, 32], distance < 0
    assert (found & inside).sum() / (found | inside).sum() > 0.85


def test_the_spacing_restores_the_proportions():
    reference = se.detect_edges(ball(1)[0], "fast", settings=VOLUME).probability[::4]
    right, ignored = (
        abs(se.detect_edges(ball(4)[0], "fast", settings=VOLUME, spacing=spacing).probability - reference).mean()
        for spacing in ((2, 0.5, 0.5), None)
    )
    assert right < 0.7 * ignored


def test_a_lazy_time_lapse_of_colour_volumes():
    volume = np.repeat(ball(4)[0][:, ::2, ::2, None], 3, axis=-1) * [1, 0.5, 0.2]
    single = se.detect_edges(volume, "fast", settings=VOLUME).thin
    movie = se.detect_edges(da.from_array(np.stack([volume, volume])), "fast", settings=VOLUME).thin
    assert single.any()
    assert_array_equal(movie, [single, single])


@pytest.mark.parametrize("shape", [(30, 30), (2, 30, 30)])
def test_what_is_no_volume_is_refused(shape):
    with pytest.raises(se.SketchEdgesError, match="volume"):
        se.detect_edges(np.zeros(shape), "fast", settings=VOLUME)


def test_a_file_gives_its_own_voxel(tmp_path):
    volume = ndi.gaussian_filter(np.random.default_rng(0).random((8, 32, 32), np.float32), (0.7, 2, 2))
    tifffile.imwrite(tmp_path / "stack.tif", volume, imagej=True, metadata={"axes": "ZYX", "spacing": 3, "unit": "um"})
    detect = partial(se.detect_edges, model="fast", settings=se.DetectSettings(volume=True))
    expected = detect(volume, spacing=(3, 1, 1)).probability
    assert not np.array_equal(expected, detect(volume).probability)
    assert_array_equal(detect(se.read_image(tmp_path / "stack.tif")).probability, expected)
