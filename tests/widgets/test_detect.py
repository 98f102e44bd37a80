import dask.array as da
import numpy as np
import pytest
import xarray
import zarr
from napari.layers import Image, Labels, Shapes
from numpy.testing import assert_allclose, assert_array_equal

import napari_sketchedges as se
from napari_sketchedges.edges.detection.detector import Detector
from napari_sketchedges.widgets.docks.detect import DetectWidget
from napari_sketchedges.widgets.docks.thin import ThinWidget
from napari_sketchedges.widgets.layers.areas import PLANE, RECTANGLE, VIEW
from napari_sketchedges.widgets.layers.calibrating import calibration_of
from napari_sketchedges.widgets.layers.frames import Frame


@pytest.fixture(scope="module")
def expected(discs):
    return se.detect_edges(discs, "fast")


def names(viewer):
    return [layer.name for layer in viewer.layers]


def test_detect_gives_the_arrays_of_the_api(user, viewer, discs, expected):
    viewer.add_image(discs, name="a")
    user.press(user.open(DetectWidget))
    probability, edges = viewer.layers["a probability"], viewer.layers["a edges"]
    assert (type(probability), type(edges)) == (Image, Labels)
    assert_array_equal(probability.data, expected.probability)
    assert_array_equal(edges.data, expected.thin >= expected.threshold)
    assert edges.data.any()


def test_threshold_redraws_from_the_same_maps(user, viewer, discs, expected):
    viewer.add_image(discs, name="a")
    user.press(dock := user.open(DetectWidget))
    before = viewer.layers["a edges"].data.sum()
    maps = viewer.layers["a probability"].data
    dock.threshold.value = 0.02
    user.wait()
    assert viewer.layers["a probability"].data is maps
    assert_array_equal(viewer.layers["a edges"].data, expected.thin >= np.float32(0.02))
    assert viewer.layers["a edges"].data.sum() > before


def test_adding_results_moves_neither_the_selection_nor_the_chosen_image(user, viewer, discs):
    first, selected = viewer.add_image(discs), viewer.add_image(discs, translate=(0, 200))
    dock = user.open(DetectWidget)
    dock.image.picker.box.value = str(first.unique_id)
    user.press(dock)
    assert (dock.image.layer, viewer.layers.selection.active) == (first, selected)


def test_no_image_gets_a_message(user):
    assert "no image" in user.press(user.open(DetectWidget), fails=True)


def test_models_are_offered_by_title_with_their_description(user):
    dock = user.open(DetectWidget)
    dock.models.box.value = "membranes"
    model = se.load_model("membranes")
    assert dock.models.box.current_choice == model.title
    assert dock.models.description.value == model.description


def test_rerun_keeps_the_old_result_until_it_updates_the_same_layers(user, viewer, discs):
    image = viewer.add_image(discs, name="a")
    user.press(dock := user.open(DetectWidget))
    layers, old = list(viewer.layers), viewer.layers["a probability"].data
    image.name, layers[2].name = "b", "mine"
    dock.form["scale"].value = 2
    dock.run.native.click()
    assert layers[1].data is old
    user.wait()
    assert list(viewer.layers) == layers
    assert_array_equal(layers[1].data, se.detect_edges(discs, "fast", settings=se.DetectSettings(scale=2)).probability)


@pytest.mark.parametrize("event", ["delete", "cancel"])
def test_stopped_run_shows_nothing(user, viewer, discs, event):
    viewer.add_image(discs, name="a")
    dock = user.open(DetectWidget)
    dock.run.native.click()
    assert dock.busy
    viewer.layers.clear() if event == "delete" else dock.status.cancel.native.click()
    user.wait()
    assert names(viewer) == ([] if event == "delete" else ["a"])
    assert not dock.status.failed


@pytest.mark.parametrize("event", ["setting", "model", "pixels"])
def test_a_change_during_a_run_gives_the_result_of_the_change(user, viewer, discs, event):
    image = viewer.add_image(discs, name="a")
    dock = user.open(DetectWidget)
    dock.run.native.click()
    {
        "setting": lambda: setattr(dock.form["scale"], "value", 2),
        "model": lambda: setattr(dock.models.box, "value", "membranes"),
        "pixels": lambda: setattr(image, "data", discs.T),
    }[event]()
    user.wait()
    expected = se.detect_edges(image.data, dock.models.box.value, settings=dock.form.value)
    assert_array_equal(viewer.layers["a probability"].data, expected.probability)


def test_result_of_a_layer_renamed_during_the_run_takes_the_new_name(user, viewer, discs):
    image = viewer.add_image(discs, name="a")
    user.open(DetectWidget).run.native.click()
    image.name = "<b>=b"
    user.wait()
    assert names(viewer) == ["<b>=b", "<b>=b probability", "<b>=b edges"]


PLACED = {"scale": (0.5, 2), "translate": (7, -3), "rotate": 25, "shear": [0.3], "units": "um"}
AFFINE = np.array([[1, 0.1, 4], [0, 1.5, 9], [0, 0, 1]])


def test_every_result_lies_on_the_image_and_follows_it(user, viewer, discs):
    image = viewer.add_image(discs, affine=AFFINE, **PLACED)
    dock = user.open(DetectWidget)
    dock.with_contours.value = dock.with_regions.value = True
    user.press(dock)
    assert sorted(type(layer).__name__ for layer in viewer.layers) == ["Image"] * 2 + ["Labels"] * 3 + ["Shapes"]
    for _ in range(2):
        for layer in viewer.layers:
            assert layer.units == image.units
            for pixel in [(0, 0), (95, 3), (10, 127)]:
                assert_allclose(layer.data_to_world(pixel), image.data_to_world(pixel), atol=1e-4)
        image.scale, image.translate = (3, 1), (0, 50)


def test_rectangle_is_that_part_of_the_whole_in_its_place(user, viewer, discs, expected):
    image = viewer.add_image(discs, name="a", affine=AFFINE, **PLACED)
    dock = user.open(DetectWidget)
    dock.area.value = RECTANGLE
    assert "rectangle" in user.press(dock, fails=True)
    viewer.add_layer(Shapes([[[20, 10], [70, 60]]], shape_type="rectangle", affine=AFFINE, **PLACED))
    user.press(dock)
    result = viewer.layers["a probability"]
    assert_allclose(result.data, expected.probability[20:71, 10:61], atol=1e-5)
    assert_allclose(result.data_to_world((1, 2)), image.data_to_world((21, 12)))


def test_view_is_what_the_camera_shows(user, viewer, discs):
    viewer.add_image(discs, name="a", scale=(2, 2))
    dock = user.open(DetectWidget)
    dock.area.value = VIEW
    viewer.canvas.size = (400, 600)
    viewer.scene.camera.center, viewer.scene.camera.zoom = (100, 120), 5
    user.press(dock)
    result = viewer.layers["a probability"]
    assert result.data.shape == (41, 61)
    assert_allclose(result.translate, (60, 60))


def test_this_plane_is_the_shown_one(user, viewer, discs):
    stack = np.stack([discs, discs[::-1], discs[:, ::-1]])
    viewer.add_image(np.zeros((30, 4, 4)), rgb=False)
    viewer.add_image(stack, name="a", scale=(5, 1, 1), translate=(10, 0, 0))
    viewer.dims.set_point(0, 15)
    dock = user.open(DetectWidget)
    dock.area.value = PLANE
    user.press(dock)
    result = viewer.layers["a probability"]
    assert_allclose(result.data, se.detect_edges(stack, "fast").probability[1:2], atol=1e-5)
    assert result.translate[0] == 15


@pytest.mark.parametrize(
    "wrap",
    [
        lambda image: da.from_array(image, 40),
        lambda image: zarr.create_array({}, data=image, chunks=(32, 32)),
        lambda image: xarray.DataArray(image, dims=("y", "x")),
        lambda image: [image, image[::2, ::2], image[::4, ::4]],
        lambda image: image.astype(">u2") * 16,
        lambda image: image.astype(np.float16),
        lambda image: np.dstack([image] * 3 + [np.full_like(image, 255)]),
    ],
    ids=["dask", "zarr", "xarray", "pyramid", "big-endian", "float16", "rgba"],
)
def test_any_container_gives_the_same_edges_at_full_resolution(user, viewer, discs, expected, wrap):
    viewer.add_image(wrap(discs), name="a")
    user.press(user.open(DetectWidget))
    assert_allclose(np.asarray(viewer.layers["a probability"].data), expected.probability, atol=1e-3)


@pytest.mark.parametrize("odd", ["bool", "nan", "constant", "one pixel", "one row"])
def test_odd_images_go_through_the_whole_chain(user, viewer, discs, odd):
    image = {
        "bool": discs > 125,
        "nan": np.where(np.arange(128) < 64, discs, np.nan),
        "constant": np.ones_like(discs),
        "one pixel": discs[:1, :1],
        "one row": discs[48:49],
    }[odd]
    viewer.add_image(image, name="a")
    dock = user.open(DetectWidget)
    dock.with_contours.value = dock.with_regions.value = True
    user.press(dock)
    assert_array_equal(viewer.layers["a probability"].data, se.detect_edges(image, "fast").probability)
    assert viewer.layers["a regions"].data.shape == image.shape


def test_lazy_stack_stays_lazy_unless_cells_are_wanted_in_every_plane(user, viewer, discs):
    viewer.add_image(da.stack([discs] * 3), name="a")
    user.press(dock := user.open(DetectWidget))
    assert isinstance(viewer.layers["a edges"].data, da.Array)
    dock.with_regions.value = True
    user.press(dock)
    assert set(viewer.layers["a regions"].features["plane"]) == {0, 1, 2}


def test_grey_stack_three_pixels_wide_is_not_colour(user, viewer, discs):
    viewer.add_image(np.stack([discs[:, 10:13]] * 2), rgb=False, name="a")
    user.press(user.open(DetectWidget))
    assert viewer.layers["a edges"].data.shape == (2, 96, 3)


def test_huge_lazy_image_is_detected_only_where_it_is_viewed(user, viewer, discs, monkeypatch):
    windows, detect = [], Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda self, *a, **k: windows.extend(a[:1]) or detect(self, *a, **k))
    stripes = np.broadcast_to(np.tile(discs[48], 256), (2**15, 2**15))
    huge = da.from_array(stripes, 4096, name=False, asarray=False)
    viewer.add_image([huge, np.zeros((512, 512), np.uint8)], name="a", contrast_limits=(0, 255))
    viewer.scene.camera.center, viewer.scene.camera.zoom = (256, 256), 2
    dock = user.open(DetectWidget)
    assert "come into view" in user.press(dock)
    dock.threshold.value = 0.1
    user.wait()
    edges = viewer.layers["a edges"]
    assert edges.multiscale
    assert edges.data[0].shape == huge.shape
    seen = np.asarray(edges.data[0][:200, :300])
    assert seen.any()
    assert np.asarray(edges.data[-1]).any(), "the overview shows what was computed"
    with pytest.raises(se.SketchEdgesError, match="at most"):
        np.asarray(edges.data[0])
    assert [window for window in windows if window] == [(slice(0, 512), slice(0, 512))]
    assert_array_equal(seen, np.asarray(se.detect_edges(huge, "fast").thin[:200, :300]) >= np.float32(0.1))


def test_huge_lazy_movie_with_channels_shows_the_edges_of_its_frame(user, viewer, discs):
    row = np.tile(discs[48], 20)
    movie = np.broadcast_to(np.stack([0 * row, row])[:, None, None, None], (2, 1, 1, 2560, 2560))[:, 0]
    viewer.add_image(da.from_array(movie, 1024), name="a", axis_labels=("T", "C", "Y", "X"))
    viewer.scene.camera.center, viewer.scene.camera.zoom = (128, 128), 4
    viewer.dims.set_point(0, 1)
    user.press(user.open(DetectWidget))
    finest = viewer.layers["a edges"].data[0]
    assert finest.shape == movie.shape and finest[1, 0, :99, :99].any() and not finest[0, 0, :99, :99].any()


def test_channel_axis_comes_from_its_name_and_results_show_on_every_channel(user, viewer, discs):
    noise = np.random.default_rng(0).integers(0, 255, discs.shape, np.uint8)
    movie = np.stack([np.stack([noise, frame]) for frame in (discs, discs[::-1], discs[:, ::-1])])
    viewer.add_image(movie, name="a", axis_labels=("T", "C", "Y", "X"))
    dock = user.open(DetectWidget)
    assert "has 2" in user.press(dock, fails=True)
    dock.image.menu.actions()[0].trigger()
    dock.with_contours.value = True
    user.press(dock)
    result, reference = viewer.layers["a probability"], se.detect_edges(movie[:, 1], "fast").probability
    assert_array_equal(result.data[:, 0], reference)
    result.visible = True
    for channel in (0, 1):
        viewer.dims.point = (1, channel, 0, 0)
        assert result.get_value((1, channel, 47, 12), world=True) == reference[1, 47, 12] > 0.1
        vertex = next(path[3] for path in viewer.layers["a contours"].data if path[0, 0] == 1)
        assert viewer.layers["a contours"].get_value((1, channel, *vertex[2:]), world=True)[0] is not None


def test_channel_axis_can_be_set_by_hand(user, viewer, discs, expected):
    viewer.add_image(np.stack([discs, 0 * discs]), name="a", scale=(1, 2, 3))
    dock = user.open(DetectWidget)
    dock.image.axis.value = 0
    dock.image.choose_channels([0])
    user.press(dock)
    assert_array_equal(viewer.layers["a probability"].data, expected.probability)
    assert_array_equal(viewer.layers["a probability"].scale, (2, 3))


def test_volume_mode_uses_the_voxel_size_and_gives_3d_regions(user, viewer):
    z, y, x = np.mgrid[-12:12, -24:24, -24:24]
    ball = (np.sqrt(4 * z**2 + y**2 + x**2) < 16).astype(np.float32)
    viewer.add_image(ball, name="a", scale=(2, 1, 1))
    dock = user.open(DetectWidget)
    dock.form["volume"].value = dock.with_regions.value = True
    user.press(dock)
    reference = se.detect_edges(ball, "fast", settings=se.DetectSettings(volume=True), spacing=(2, 1, 1)).probability
    assert_array_equal(viewer.layers["a probability"].data, reference)
    assert_array_equal(viewer.layers["a regions"].data, se.find_regions(reference, volume=True, spacing=(2, 1, 1)))


def test_axes_in_different_units_are_brought_to_one(viewer):
    layer = viewer.add_image(
        np.zeros((2, 5, 8, 9)), scale=(2, 0.5, 100, 100), units=("min", "um", "nm", "nm"), axis_labels="tzyx"
    )
    assert calibration_of(Frame.of(layer)).geometry.spacing == pytest.approx((120, 500, 100, 100))


def test_time_is_not_taken_for_depth(user, viewer, discs):
    viewer.add_image(np.stack([discs] * 5), axis_labels=("t", "y", "x"))
    dock = user.open(DetectWidget)
    dock.form["volume"].value = True
    assert "needs Z" in user.press(dock, fails=True)


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_the_choice_of_lines_reaches_the_model(user, viewer, lattice, membranes, wrap):
    viewer.add_image(wrap(lattice[0]), name="a")
    dock = user.open(DetectWidget)
    dock.workspace.add_trained(membranes)
    dock.form["lines"].value = "dark"
    user.press(dock)
    dark, bright = (
        se.detect_edges(lattice[0], membranes, settings=se.DetectSettings(lines=lines)).probability
        for lines in ("dark", "bright")
    )
    assert not np.allclose(dark, bright, atol=0.1), "the choice must matter"
    assert_array_equal(viewer.layers["a probability"].data, dark)


@pytest.mark.parametrize("full", [np.uint8(255), np.uint16(65535), np.float64(1)])
def test_thin_edges_takes_any_tools_map(user, viewer, expected, full):
    soft = (expected.probability * full).astype(full.dtype)
    viewer.add_image(soft, name="a")
    user.press(dock := user.open(ThinWidget))
    dock.threshold.value = 0.25
    user.wait()
    assert_array_equal(viewer.layers["a thin map"].data, se.thin_edges(soft))
    assert_array_equal(viewer.layers["a thin edges"].data, se.thin_edges(soft) >= 0.25)
    assert 0 < viewer.layers["a thin edges"].data.sum() < (soft >= 0.25 * full).sum()
