"""Images as users bring them, through the API."""

import dask.array as da
import numpy as np
import pytest
import tifffile
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as ndi
from skimage import data
from skimage.draw import disk

import napari_sketchedges as se
from napari_sketchedges.core.image.intensity import scale_image
from napari_sketchedges.core.image.planes import as_planes
from napari_sketchedges.core.settings.detection import BUNDLED_MODELS
from napari_sketchedges.synthetic import generate_cells

pytestmark = pytest.mark.filterwarnings("error")

COLOUR = data.astronaut()[40:200, 140:330]
GREY = data.camera()[60:220, 150:340]


def probability(image, model="fast", **keywords):
    return np.asarray(se.detect_edges(image, model, **keywords).probability)


def assert_nearly_same(result, expected):
    assert expected.max() > 0.5, "the picture must have edges"
    assert np.abs(result - expected).mean() < 0.01
    assert np.corrcoef(result.ravel(), expected.ravel())[0, 1] > 0.99


STORAGE = {
    "uint16": lambda image: image.astype(np.uint16) * 257,
    "12 bits": lambda image: image.astype(np.uint16) * 16,
    "int16": lambda image: image.astype(np.int16) * 16 - 1000,
    "narrow": lambda image: image.astype(np.uint16) * 35 + 26000,
    "int64": lambda image: image.astype(np.int64) + 10**9,
    "0..1": lambda image: image / 255,
    "0..255": lambda image: image.astype(np.float32),
    "tiny": lambda image: image * 1e-12,
    "huge": lambda image: image * 1e300,
    "float16": lambda image: image.astype(np.float16),
    "big-endian": lambda image: image.astype(">u2"),
}


@pytest.mark.parametrize("store", STORAGE.values(), ids=STORAGE)
@pytest.mark.parametrize(("image", "model"), [(COLOUR, "accurate"), (GREY, "fast")])
def test_type_and_range_do_not_matter(image, model, store):
    assert_nearly_same(probability(store(image), model), probability(image, model))


def test_hot_pixels_do_not_dim_the_rest():
    hot = GREY.astype(np.uint16)
    hot[[5, 80, 150], [7, 180, 90]] = 65535
    assert_nearly_same(probability(hot), probability(GREY))


@pytest.mark.parametrize("model", BUNDLED_MODELS)
def test_every_model_takes_grey_colour_alpha_and_bool(model):
    opaque = np.full(GREY.shape, 255, np.uint8)
    assert_array_equal(probability(np.dstack([COLOUR, opaque]), model), probability(COLOUR, model))
    assert_array_equal(probability(np.dstack([GREY, opaque]), model), probability(GREY, model))
    assert_nearly_same(probability(np.dstack([GREY] * 3), model), probability(GREY, model))
    assert probability(ndi.binary_dilation(GREY < 60, iterations=3) & (GREY >= 60), model).max() > 0.3


def test_a_shape_drawn_in_transparency_is_seen():
    image = np.zeros((80, 80, 4), np.uint8)
    image[20:60, 20:60, 3] = 255
    assert probability(image)[40, 17:23].max() > 0.3


def test_channel_axis_and_stacks():
    expected = probability(COLOUR)
    assert_array_equal(probability(np.moveaxis(COLOUR, -1, 0), channel_axis=0), expected)
    series = np.moveaxis([COLOUR, COLOUR], -1, 1)
    assert_nearly_same(probability(series, channel_axis=1), np.array([expected, expected]))
    assert_array_equal(probability(series[0], channel_axis=0, channels=[1]), probability(COLOUR[..., 1]))


@pytest.mark.parametrize("model", BUNDLED_MODELS)
def test_channels_are_never_silently_averaged(model):
    with pytest.raises(se.SketchEdgesError, match=r"trained on .*(1|3) .*the image has 2"):
        se.detect_edges(np.array([GREY, GREY]), model, channel_axis=0)


def test_views_give_the_same_edges_and_are_not_modified():
    view = data.camera()[::3, ::-2].T.astype(np.float32, order="K")[::-1]
    view.flags.writeable = False
    copy = view.copy(order="C")
    assert_array_equal(probability(view), probability(copy))
    assert_array_equal(view, copy)


@pytest.mark.parametrize("model", BUNDLED_MODELS)
@pytest.mark.parametrize("value", [0, 0.4, np.nan])
def test_a_constant_image_has_no_edges(model, value):
    assert not se.detect_edges(np.full((60, 70), value), model).thin.any()


@pytest.mark.parametrize("model", ["fast", "accurate"])
def test_noise_in_a_blank_slice_is_not_stretched_into_edges(model):
    stack = np.array([GREY, np.random.default_rng(0).normal(20, 1, GREY.shape), np.zeros_like(GREY)])
    edges = se.detect_edges(stack, model)
    assert list((edges.thin > edges.threshold).any(axis=(1, 2))) == [True, False, False]


def test_one_small_object_in_a_large_blank_image_is_found():
    image = np.zeros((2100, 2100), np.uint8)
    image[3:23, 2070:2090] = 9
    assert scale_image(image).read(np.s_[0:30, 2060:2100], jointly=False)[0, [0, 9], 20].tolist() == [0, 1]


@pytest.mark.parametrize("model", ["fast", "accurate"])
@pytest.mark.parametrize("missing", [np.nan, np.inf])
def test_missing_pixels_make_no_edges(model, missing):
    image = np.full((150, 200), 0.2)
    image[disk((75, 50), 30)] = 0.9
    image[30:120, 130:] = image[10, 110] = missing
    edges = se.detect_edges(image, model)
    assert np.isfinite(edges.probability).all()
    assert (edges.thin[:, :90] > edges.threshold).sum() > 150
    assert edges.thin[:, 100:].max() < 0.05


@pytest.mark.parametrize("model", ["fast", "accurate"])
def test_edges_are_found_at_every_angle(model):
    rows, columns = np.indices((96, 96)) - 47.5
    for angle in np.radians(range(0, 360, 15)):
        distance = rows * np.sin(angle) + columns * np.cos(angle)
        edges = se.detect_edges(np.clip(distance + 0.5, 0, 1), model)
        found = (edges.thin > edges.threshold)[16:-16, 16:-16]
        assert found.sum() >= 60
        assert np.abs(distance[16:-16, 16:-16][found]).max() < 1.5


@pytest.mark.parametrize(
    "wrap",
    [
        lambda a: da.from_array(a, 64),
        lambda a: zarr.array(a, chunks=(50, 50)),
        xr.DataArray,
        lambda a: [a, a[::2, ::2]],
    ],
    ids=["dask", "zarr", "xarray", "pyramid"],
)
def test_other_containers_equal_numpy(wrap):
    assert_allclose(probability(wrap(GREY)), probability(GREY), atol=1e-6)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros(5), "at least one row and one column"),
        (np.zeros((0, 5)), "at least one row and one column"),
        (np.zeros((5, 5), complex), "real numbers"),
        ("photo.png", "real numbers"),
        (None, "real numbers"),
    ],
)
def test_what_is_not_an_image_is_refused(image, message):
    with pytest.raises(se.SketchEdgesError, match=message):
        se.detect_edges(image, "fast")


@pytest.mark.parametrize("alpha", [0, 1, 255])
def test_a_constant_fourth_channel_hides_nothing(alpha):
    rgba = np.dstack([COLOUR, np.full(GREY.shape, alpha)]).astype(np.uint16)
    assert_array_equal(probability(rgba), probability(COLOUR))


def test_a_fourth_channel_that_is_a_picture_is_not_taken_for_alpha():
    with pytest.raises(se.SketchEdgesError, match="channel axis"):
        se.detect_edges(np.dstack([COLOUR, GREY]).astype(np.uint16) * 16, "fast")


def test_masks_mean_missing_in_numpy_and_in_dask():
    masked = np.ma.masked_array(GREY, np.indices(GREY.shape)[1] > 100)
    expected = probability(np.where(masked.mask, np.float32("nan"), GREY))
    assert_array_equal(probability(masked), expected)
    assert_array_equal(probability(da.from_array(masked, 64)), expected)


def test_several_pictures_are_not_taken_for_a_pyramid():
    camera = data.camera()
    for pictures in ([camera, data.coins()], [camera, data.astronaut()[::2, ::2, 0]]):
        with pytest.raises(se.SketchEdgesError, match="one at a time"):
            se.detect_edges(pictures, "fast")
    noise = np.random.default_rng(0).random((5, 301, 203))
    for levels in ([camera, camera[::3, ::3]], [camera, ndi.zoom(camera, 0.7)], [noise, noise[::2, ::4, ::4]]):
        assert as_planes(levels).data is levels[0]


@pytest.fixture(scope="module")
def stains():
    """Cells in a dim stain beside two bright ones that show none, and their walls."""
    cells = generate_cells(7010, (128, 128), style="fluorescence")
    clouds = ndi.gaussian_filter(np.random.default_rng(0).random((2, 128, 128)), (0, 3, 3))
    return np.array([*(30_000 * clouds), 40 * cells.image]).astype(np.uint16), cells.walls


def quick_model(image, walls, **keywords):
    recipe = se.Recipe(forest=se.ForestSettings(trees=2, samples=2000, features=200))
    return se.train(image, walls, "outlines", settings=se.TrainSettings(complete=True), recipe=recipe, **keywords)


@pytest.mark.parametrize("channel_axis", [None, -1])
def test_three_stains_give_the_same_edges_channels_last(stains, channel_axis):
    (first, walls), last = stains, np.moveaxis(stains[0], 0, -1)
    expected = probability(first, quick_model(first, walls, channel_axis=0), channel_axis=0)
    assert expected[walls].mean() > 2 * expected[~walls].mean()
    model = quick_model(last, walls, channel_axis=channel_axis)
    assert_array_equal(probability(last, model, channel_axis=channel_axis), expected)


def test_a_model_of_grey_saved_as_rgb_takes_grey_but_one_that_needs_colour_does_not(stains):
    grey, walls = stains[0][2], stains[1]
    model = quick_model(np.dstack([grey] * 3), walls)
    assert_array_equal(probability(grey, model), probability(np.dstack([grey] * 3), model))
    with pytest.raises(se.SketchEdgesError, match="trained on 3 channels"):
        probability(grey, quick_model(np.dstack([grey, grey.max() - grey, grey[::-1]]), walls))


def test_a_file_is_taken_as_it_is_read_and_its_channels_can_be_chosen(tmp_path):
    tifffile.imwrite(tmp_path / "two.tif", np.array([GREY[::-1], GREY]), metadata={"axes": "CYX"})
    file = se.read_image(tmp_path / "two.tif")
    for image in (file, file.planes(), file.planes([0])):
        assert_array_equal(probability(image, channels=[1]), probability(GREY))
    with pytest.raises(se.SketchEdgesError, match="channels on axis 0"):
        se.detect_edges(file, channel_axis=2)
