"""A result depends only on the picture nearby, and on whether that stands above the noise."""

from io import BytesIO

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage as ndi
from skimage import data

import napari_sketchedges as se
from napari_sketchedges.core.image.intensity import REACH, scale_image
from napari_sketchedges.core.image.planes import Planes
from napari_sketchedges.core.settings.detection import BUNDLED_MODELS
from napari_sketchedges.core.tiling import whole
from napari_sketchedges.synthetic import generate_cells

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
TISSUE = (1000 + 1000 * generate_cells(0, (192, 192)).image).astype(np.uint16)
ROWS, COLUMNS = np.indices(TISSUE.shape)


def cells(image, model="membranes"):
    """The number of regions in each plane."""
    edges = se.detect_edges(image, model)
    labels = se.find_regions(edges.probability, scale=edges.scale)
    return [len(np.unique(plane)) for plane in labels.reshape(-1, *labels.shape[-2:])]


def seen(image):
    scaled = scale_image(image)
    return scaled.view(whole(scaled.shape), jointly=True)


def as_jpeg(image, quality):
    Image.fromarray(image).save(file := BytesIO(), "JPEG", quality=quality)
    return np.array(Image.open(file))


@pytest.fixture(scope="module")
def clean():
    (count,) = cells(TISSUE)
    assert count > 25
    return count


BLEMISHED = {
    "speck": np.where((ROWS // 8 == 3) & (COLUMNS // 8 == 3), 65535, TISSUE),
    "bar": np.where((ROWS // 4 == 45) & (COLUMNS // 60 == 2), 4095, TISSUE),
    "black bar": np.where((ROWS // 4 == 45) & (COLUMNS // 60 == 2), 0, TISSUE),
    "soft dust": TISSUE + 3e4 * np.exp(-((ROWS - 50) ** 2 + (COLUMNS - 130) ** 2) / 8),
    "hot pixels": np.where(RNG.random(TISSUE.shape) < 0.002, 65535, TISSUE),
    "padding": np.pad(TISSUE, 70),
    "thin padding": np.pad(TISSUE, ((3, 0), (0, 5)), constant_values=2000),
    "no data": np.pad(TISSUE.astype(np.float32), 20, constant_values=-3e38),
    "turned": ndi.rotate(TISSUE, 20, order=1),
}


@pytest.mark.parametrize("image", BLEMISHED.values(), ids=BLEMISHED)
def test_a_blemish_leaves_the_other_cells(image, clean):
    edges = se.detect_edges(image, "membranes")
    labels = se.find_regions(edges.probability, scale=edges.scale)
    is_padding = ndi.mean(image == image[0, 0], labels, np.unique(labels)) > 0.5
    assert np.count_nonzero(~is_padding) == pytest.approx(clean, rel=0.1)


def test_each_frame_gives_what_it_gives_alone(clean):
    faded = (0.15 * TISSUE).astype(np.uint16)
    empty = RNG.normal(1000, 20, TISSUE.shape).astype(np.uint16)
    counts = cells(np.array([TISSUE, np.full_like(TISSUE, 65535), faded, empty]))
    assert counts == [pytest.approx(clean, rel=0.1), 1, pytest.approx(clean, rel=0.1), 1]


def test_a_dim_part_and_a_bright_part_each_get_their_own_range():
    pixels = seen(np.hstack([TISSUE, TISSUE, 20 * TISSUE, 20 * TISSUE])).pixels[0]
    alone = seen(TISSUE).pixels[0]
    assert_allclose(pixels[:, :192], alone, atol=0.1)
    assert_allclose(pixels[:, -192:], alone, atol=0.1)


def test_what_lies_beyond_the_reach_changes_nothing():
    first = np.tile(data.camera()[100:200], 2)
    second = np.where(np.arange(1024) < 100 + REACH, first, 255 - first)
    assert_array_equal(seen(first).pixels[..., :100], seen(second).pixels[..., :100])


@pytest.mark.parametrize("size", [None, (96, 768)])
def test_a_window_equals_that_part_of_the_whole(size):
    strip = np.tile(TISSUE, 8) * np.geomspace(1, 30, 8 * 192)
    strip[:, 500:1100] = RNG.normal(3000, 50, (192, 600))
    scaled, window = scale_image(strip), np.s_[17:80, 201:655]
    everything = scaled.view(whole(size or strip.shape), jointly=False, size=size)
    part = scaled.view(window, jointly=False, size=size)
    assert part.visible.min() == 0 and part.visible.max() == 1
    assert_array_equal(part.pixels[0], everything.pixels[0][window])
    assert_array_equal(part.visible, everything.visible[window])


def test_what_lies_under_the_mask_changes_nothing():
    mask = COLUMNS < 120
    first, second = (
        se.detect_edges(Planes(np.where(mask, TISSUE, under), None, (0,), False, mask=mask), "membranes")
        for under in (0, RNG.integers(0, 65535, TISSUE.shape, np.uint16))
    )
    assert first.thin[mask].max() > 0.5 and not first.thin[~mask].any()
    assert_array_equal(first.probability, second.probability)


VIGNETTE = 200 - 20 * ((ROWS - 96) ** 2 + (COLUMNS - 96) ** 2) / 96**2
EMPTY = {
    "vignette": VIGNETTE + RNG.normal(0, 0.7, TISSUE.shape),
    "noise": RNG.normal(128, 20, TISSUE.shape),
    "colour noise": RNG.normal(128, 5, (*TISSUE.shape, 3)),
    "dark": RNG.poisson(3, TISSUE.shape),
}


@pytest.mark.parametrize("model", BUNDLED_MODELS)
@pytest.mark.parametrize("quality", [None, 75, 95])
@pytest.mark.parametrize("field", EMPTY.values(), ids=EMPTY)
def test_an_empty_field_has_no_edges(field, quality, model):
    image = field.astype(np.uint8) if quality is None else as_jpeg(field.astype(np.uint8), quality)
    assert se.detect_edges(image, model).thin.max() < 0.05


WALLS = (ROWS % 30 < 3) | (COLUMNS % 30 < 3)
FAINT = {
    "a photon a pixel": RNG.poisson(0.1 + WALLS).astype(np.uint8),
    "as strong as the noise": WALLS * 1.2 + RNG.normal(size=WALLS.shape),
    "a mask": WALLS.astype(np.uint8),
    "labels": ROWS // 50 + COLUMNS // 70,
    "a diagonal hairline": (ROWS + COLUMNS) % 40 == 0,
    "tiny cells": 200.0 * ((ROWS % 5 == 0) | (COLUMNS % 5 == 0)) + RNG.normal(0, 10, WALLS.shape),
}


@pytest.mark.parametrize("image", FAINT.values(), ids=FAINT)
def test_a_faint_or_fine_picture_is_not_taken_for_noise(image):
    visible = seen(image).visible
    assert visible is None or visible.mean() > 0.95


def test_dust_on_an_empty_field_is_all_that_is_found():
    field = RNG.normal(100, 3, TISSUE.shape)
    field[90:102, 90:102] = 65535
    assert cells(field, "accurate") == [2]


NOT_PADDED = {
    "a drawing": np.pad(np.ones((60, 60)), 30),
    "a soft disc": (255 * ndi.gaussian_filter(1.0 * (np.hypot(ROWS - 96, COLUMNS - 96) < 50), 2)).astype(np.uint8),
    "a sharp disc": (255 * ndi.gaussian_filter(1.0 * (np.hypot(ROWS - 96, COLUMNS - 96) < 50), 0.7)).astype(np.uint8),
    "a clipped background": np.maximum(TISSUE, np.median(TISSUE)) * (ROWS + COLUMNS > 30),
    "a white sky": np.minimum(data.camera(), 180),
}


@pytest.mark.parametrize("image", NOT_PADDED.values(), ids=NOT_PADDED)
def test_a_flat_background_is_no_padding(image):
    assert (image[0, :16] == image[0, 0]).all()
    assert scale_image(image).padding(()) is None


def test_padding_is_no_cell(clean):
    image = BLEMISHED["turned"]
    labels = se.segment(np.array([image, image[::-1]]), "membranes")[0]
    assert not labels[ndi.binary_erosion(image == 0, iterations=2)].any()
    assert np.count_nonzero(np.unique(labels)) == pytest.approx(clean, rel=0.1)


def test_padding_is_a_region_of_its_own_in_tiles_too():
    image = BLEMISHED["padding"]
    whole_, tiled = (se.detect_edges(image, "fast", settings=se.DetectSettings(tile=tile)) for tile in (0, 70))
    assert_array_equal(tiled.probability, whole_.probability)
    labels = se.find_regions(whole_.probability)
    assert np.mean((labels == labels[0, 0]) == (image == 0)) > 0.99
