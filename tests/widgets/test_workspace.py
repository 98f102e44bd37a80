"""The docks agree with each other, with the layers and with what is saved."""

import csv
import json
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from napari.layers import Labels
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data

import napari_sketchedges as se
from napari_sketchedges.synthetic import generate_objects, sample_cells
from napari_sketchedges.widgets.docks.detect import DetectWidget
from napari_sketchedges.widgets.docks.train import TrainWidget
from napari_sketchedges.widgets.layers.areas import RECTANGLE

PLUGIN = "napari-sketchedges"


def saved_rows(user, dock, path):
    dock.save(path)
    user.wait()
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def type_into(box, text):
    box.value = text
    box.native.editingFinished.emit()


def test_corrected_cells_stay_through_every_slider_and_rerun_and_are_what_is_saved(user, viewer, docks, tmp_path):
    layer, names = viewer.layers["a regions"], [each.name for each in viewer.layers]
    layer.fill((20, 60), int(layer.data[20, 20]))
    layer.fill((100, 100), 0)
    for control, value in [
        (docks.regions.form["merge"], 0.3),
        (docks.detect.form["scale"], 1.2),
        (docks.detect.threshold, 0.6),
    ]:
        control.value = value
        user.press(docks.detect)
        assert (layer.data[20, 60], layer.data[100, 100]) == (layer.data[20, 20], 0)
        assert len(saved_rows(user, docks.regions, tmp_path / "a.csv")) == len(layer.features) == 10
        assert "10 regions" in docks.detect.status.text
    assert [each.name for each in viewer.layers] == names


def test_a_drawn_wall_counts_after_the_threshold_moves(user, viewer, docks):
    viewer.layers["a edges"].data_setitem((np.full(41, 60), np.arange(40, 81)), 1)
    docks.detect.threshold.value += 0.01
    user.wait()
    assert viewer.layers["a edges"].data[60, 40:81].all()
    assert "13 regions" in docks.regions.status.text


def test_undo_and_redo_are_those_of_the_analysis_whatever_was_recut_between(user, viewer, docks):
    layer = viewer.layers["a regions"]
    layer.fill((100, 140), int(layer.data[100, 100]))
    layer.undo()
    docks.regions.form["min_size"].value = 500
    user.wait()
    assert layer.data[100, 140] != layer.data[100, 100] and docks.detect.bar.redo.enabled
    user.press(docks.detect, docks.detect.bar.redo)
    assert layer.data[100, 140] == layer.data[100, 100] and len(np.unique(layer.data)) == 11


def test_deleted_reshaped_and_drawn_contours_stay_and_are_measured(user, viewer, docks, tmp_path):
    user.press(docks.contours)
    shapes = viewer.layers["a contours"]
    count, reshaped = shapes.nshapes, int(shapes.features["label"][1])
    shapes.selected_data = {0}
    shapes.remove_selected()
    user.wait()
    shapes.data = [shapes.data[0][[0, 9]], *shapes.data[1:]]
    user.wait()
    shapes.add_rectangles([[[5, 5], [15, 25]]])
    user.wait()
    assert shapes.shape_type[-1] == "rectangle" and shapes.features["area"].iloc[-1] == pytest.approx(200)
    for _ in range(2):
        rows = {int(row["label"]): row for row in saved_rows(user, docks.contours, tmp_path / "a.csv")}
        assert len(rows) == shapes.nshapes == count and float(rows[reshaped]["length"]) < 13
        docks.contours.form["gap"].value = 12
    for _ in range(3):
        next(action for key, action in shapes.keymap.items() if "Shift" not in str(key))(shapes)
    user.wait()
    assert shapes.nshapes == len(se.group_contours(docks.work.edges.thin, settings=docks.contours.form.value))


def test_another_model_brings_every_layer_up_to_date(user, viewer, docks, discs):
    viewer.layers["a"].data = np.pad(discs, ((12, 12), (16, 16)), "edge")
    user.wait()
    before = viewer.layers["a regions"].data.copy()
    docks.batch.models.box.value = "fast"
    user.wait()
    assert docks.detect.models.box.value == "fast"
    assert not np.array_equal(viewer.layers["a regions"].data, before)
    assert_array_equal(viewer.layers["a regions"].data, se.segment(viewer.layers["a"].data, "fast"))


def test_the_next_image_takes_the_settings_on_show_and_the_first_keeps_its_own(user, viewer, docks, grid):
    docks.regions.form["min_size"].value = 3000
    viewer.add_image(grid, name="b")
    user.press(docks.detect)
    assert_array_equal(viewer.layers["b regions"].data, viewer.layers["a regions"].data)
    docks.regions.form["min_size"].value = 50
    viewer.layers.selection.active = viewer.layers["b"]
    user.wait()
    viewer.layers.selection.active = viewer.layers["a regions"]
    assert (docks.detect.image.layer.name, docks.regions.form["min_size"].value) == ("a", 3000)


def test_cancelled_change_hides_what_no_longer_holds(user, viewer, docks):
    docks.detect.form["scale"].value = 2
    docks.detect.status.cancel.native.click()
    user.wait()
    assert not viewer.layers["a regions"].visible and "no longer fit" in docks.regions.status.text
    user.press(docks.regions)
    assert viewer.layers["a regions"].visible
    assert_array_equal(viewer.layers["a regions"].data, docks.work.labels)


def test_a_refused_setting_is_not_left_on_show(user, docks):
    docks.contours.form["open_cost"].value = 99
    assert docks.contours.status.failed and docks.contours.form.value == docks.work.settings.group == se.GroupSettings()


def test_batch_runs_with_the_model_settings_pixel_size_and_mask_on_show(user, viewer, docks, grid, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", grid)
    docks.regions.form["min_size"].value = 2000
    type_into(docks.detect.pixel_size.width, "0.5")
    docks.detect.mask.picker.layer = viewer.add_labels(np.triu(np.ones(grid.shape, np.uint8), 100))
    docks.batch.inputs.value, docks.batch.folder.value = str(tmp_path / "a.tif"), str(tmp_path / "out")
    docks.batch.outputs["regions"].value = True
    user.press(docks.batch)
    assert_array_equal(tifffile.imread(tmp_path / "out/a_regions.tif"), viewer.layers["a regions"].data)
    saved_rows(user, docks.regions, tmp_path / "a.csv")
    assert (tmp_path / "out/a_regions.csv").read_bytes() == (tmp_path / "a.csv").read_bytes()


@pytest.mark.parametrize(
    ("transform", "area"),
    [
        ({"scale": (2, 3)}, 6),
        ({"affine": [[1, 0, 0], [0.5, 1, 0], [0, 0, 1]]}, 1),
        ({"shear": [0.7], "scale": (2, 1)}, 2),
    ],
)
def test_measurements_follow_edits_and_the_whole_transform(user, viewer, docks, tmp_path, transform, area):
    layer = viewer.layers["a regions"]
    layer.fill((20, 60), label := int(layer.data[20, 20]))
    for name, value in transform.items():
        setattr(viewer.layers["a"], name, value)
    user.wait()
    assert layer.features.set_index("label").area[label] == pytest.approx(area * (layer.data == label).sum())
    assert sum(float(row["area"]) for row in saved_rows(user, docks.regions, tmp_path / "a.csv")) == pytest.approx(
        19200 * area
    )


def test_strokes_masks_and_rectangles_follow_the_image(user, viewer, docks):
    image, train = viewer.layers["a"], user.open(TrainWidget)
    train.live.enabled.value, image.translate = False, (100, 0)
    user.press(train, train.painter.boundary)
    rectangle = viewer.add_shapes([[[110, 20], [190, 150]]], shape_type="rectangle")
    docks.detect.mask.picker.layer = viewer.add_shapes([[[100, 100], [130, 159]]], shape_type="rectangle", ndim=2)
    docks.detect.area.value = RECTANGLE
    user.press(docks.detect)
    before = viewer.layers["a regions"].data.copy()
    assert before.shape == (81, 131) and not before[:20, 81:].any()
    image.scale, image.rotate = (0.5, 0.5), 30
    user.press(docks.detect)
    assert_array_equal(viewer.layers["a regions"].data, before)
    assert_allclose(viewer.layers["a strokes"].data_to_world((7, 9)), image.data_to_world((7, 9)))
    assert_allclose(rectangle.data_to_world(rectangle.data[0][0]), image.data_to_world((10, 20)), atol=1e-4)


def test_typed_pixel_size_reaches_the_layers_and_the_table(user, viewer, docks, tmp_path):
    size = docks.detect.pixel_size
    type_into(size.width, "0,25")
    size.unit.value = "nm"
    rows = saved_rows(user, docks.regions, tmp_path / "a.csv")
    assert {row["unit"] for row in rows} == {"nm"} and sum(float(row["area"]) for row in rows) == pytest.approx(1200)
    assert all(tuple(layer.scale) == (0.25, 0.25) and str(layer.units[0]) == "nanometer" for layer in viewer.layers)
    for text in ("-1", "wide", "1,500", "nan"):
        type_into(size.width, text)
        assert docks.detect.status.failed and (size.width.value, docks.work.spacing) == ("0.25", (0.25, 0.25))
    type_into(size.width, "")
    assert (docks.work.spacing, docks.work.unit) == ((1, 1), "")


def test_pixel_size_from_a_line_on_the_scale_bar(user, viewer, docks):
    size, viewer.layers["a"].scale = docks.detect.pixel_size, (3, 3)
    user.press(docks.detect, size.from_bar)
    size.length.value = "20"
    assert "no line" in user.press(docks.detect, size.set_button, fails=True)
    viewer.layers["scale bar"].add_lines([[[100, 10], [100, 90]]])
    user.press(docks.detect, size.set_button)
    assert (docks.work.spacing, docks.work.unit) == ((0.25, 0.25), "µm") and "scale bar" not in viewer.layers


def test_calibrating_a_movie_keeps_its_time_and_reaches_every_channel(user, viewer, docks, grid, tmp_path, plugins):
    about = {"axes": "TCYX", "finterval": 30}
    tifffile.imwrite(path := tmp_path / "b.tif", np.stack([[grid, grid]] * 3), imagej=True, metadata=about)
    layers = viewer.open(path, plugin=PLUGIN)
    type_into(docks.detect.pixel_size.width, "0.5")
    assert [tuple(layer.scale) for layer in layers] == [(30, 0.5, 0.5)] * 2


@pytest.mark.parametrize("kind", ["shapes", "labels"])
def test_a_mask_leaves_its_area_out_or_all_but_that_until_it_is_dropped(user, viewer, docks, kind):
    drawn = np.zeros((120, 160), bool)
    drawn[90:] = True
    if kind == "shapes":
        user.press(docks.detect, docks.detect.mask.draw)
        assert viewer.layers["a regions"].data.all(), "a blank mask leaves nothing out"
        (layer := viewer.layers["a mask"]).add_rectangles([[[89.5, -5], [130, 170]]])
    else:
        docks.detect.mask.picker.layer = layer = viewer.add_labels(np.zeros(drawn.shape, np.uint8))
        layer.data_setitem(np.nonzero(drawn), 3)
    user.wait()
    assert_array_equal(viewer.layers["a regions"].data == 0, drawn)
    docks.detect.mask.keep.value = True
    user.wait()
    assert_array_equal(viewer.layers["a regions"].data > 0, drawn)
    viewer.layers.remove(layer)
    user.wait()
    assert viewer.layers["a regions"].data.all()


def test_a_mask_of_another_shape_is_refused(user, viewer, docks):
    docks.detect.mask.picker.box.value = str(viewer.add_labels(np.ones((5, 6), np.uint8)).unique_id)
    assert "(5, 6)" in docks.detect.status.text and docks.work.mask is None and docks.detect.mask.picker.box.value == ""


def test_a_data_bar_that_the_file_records_becomes_a_mask_layer(user, viewer, docks, shared_data, plugins):
    (image,) = viewer.open(shared_data / "formats/FEI-Helios-Ebeam-8bits.tif", plugin=PLUGIN)
    user.wait()
    kept = np.asarray(docks.work.mask)
    assert kept[:442].all() and not kept[442:].any() and docks.detect.mask.picker.layer.name == f"{image.name} mask"
    assert docks.detect.pixel_size.width.value.startswith("3.372")
    viewer.layers.remove(image)
    assert not docks.detect.workspace.autosaver.store.left_behind() and not docks.detect.workspace.autosaver.offers


@pytest.mark.parametrize("with_image", [True, False])
def test_saved_labels_reopen_and_are_taken_up(user, viewer, docks, grid, tmp_path, plugins, with_image):
    viewer.layers["a regions"].fill((20, 60), int(viewer.layers["a regions"].data[20, 20]))
    docks.regions.save(path := tmp_path / "x.tif")
    user.wait()
    viewer.layers.clear()
    if with_image:
        viewer.add_image(grid, name="b")
    (labels,) = viewer.open(path, plugin=PLUGIN)
    assert isinstance(labels, Labels) and docks.regions.other_labels.layer is labels
    assert "11 regions" in user.press(docks.regions, docks.regions.take_button)
    layer = viewer.layers["b regions" if with_image else "x regions"]
    layer.fill((100, 100), 0)
    assert len(saved_rows(user, docks.regions, tmp_path / "a.csv")) == 10 and not docks.regions.form["merge"].enabled


def test_labels_of_a_rectangle_go_back_to_their_place(user, viewer, docks, tmp_path, plugins):
    viewer.layers["a"].scale, viewer.layers["a"].translate = (2, 2), (10, -6)
    viewer.add_shapes([[[70, 114], [210, 294]]], shape_type="rectangle")
    docks.regions.area.value = RECTANGLE
    user.press(docks.regions)
    part = viewer.layers["a regions"].data.copy()
    docks.regions.save(path := tmp_path / "x.tif")
    user.wait()
    (labels,) = viewer.open(path, plugin=PLUGIN)
    assert_allclose(labels.data_to_world((0, 0)), (70, 114))
    docks.regions.area.value = "Whole image, all planes"
    docks.regions.edges.box.value = str(labels.unique_id)
    user.wait()
    assert_array_equal(viewer.layers["a regions"].data[30:101, 60:151], part)


def test_any_model_can_be_saved_and_none_is_replaced(user, viewer, lattice, tmp_path):
    viewer.add_image(lattice[0])
    dock = user.open(TrainWidget)
    dock.live.enabled.value, dock.form["quality"].value = False, "preview"
    user.press(dock, dock.painter.boundary)
    dock.painter.annotation.layer.data[...] = lattice[1]
    for dock.title.value in ("good", "good", "worse"):
        user.press(dock)
    for title in ("good", "good 2"):
        dock.models.box.value = f"trained:{title}"
        dock.models.save(tmp_path / "m.sketchedges")
        assert se.load_model(tmp_path / "m.sketchedges").title == title


def test_training_reads_a_copy_of_the_strokes(user, viewer, lattice):
    viewer.add_image(lattice[0])
    dock = user.open(TrainWidget)
    user.press(dock, dock.painter.boundary)
    dock.painter.annotation.layer.data[...] = lattice[1]
    painted = dock.workspace.training_set()
    dock.painter.annotation.layer.data[...] = 0
    assert_array_equal(painted.pairs[0][1].pixels, lattice[1])


def test_volume_is_offered_in_plain_view_for_slices_only(user, viewer, docks, grid):
    boxes = docks.detect.form["volume"].native, docks.regions.volume.native
    assert all(box.isHidden() for box in boxes)
    viewer.add_image(np.stack([grid] * 4), axis_labels="zyx")
    assert "tick Volume" in user.press(docks.detect) and not any(box.isHidden() for box in boxes)
    viewer.add_image(np.stack([grid] * 4), axis_labels="tyx")
    assert all(box.isHidden() for box in boxes)


def test_lines_stay_whole_when_zoomed_out(user, viewer, docks):
    docks.detect.threshold.value += 0.01
    viewer.scene.camera.zoom = 0.3
    user.wait()
    lines, overlay = viewer.layers["a edges"], viewer.layers["edges, zoomed out"]
    assert overlay.visible and overlay.scale[0] * 0.3 >= 1
    assert all(overlay.get_value(pixel, world=True) for pixel in np.argwhere(lines.data)[::7])
    assert overlay.data.mean() < 0.4
    viewer.scene.camera.zoom = 1.5
    user.wait()
    assert not overlay.visible


def test_shapes_saved_by_napari_are_measured_under_shear(user, viewer, plugins, tmp_path):
    shapes = viewer.add_shapes([[[0, 0], [10, 20]]], shape_type="rectangle", affine=[[1, 0, 0], [0.5, 1, 0], [0, 0, 1]])
    shapes.save(str(path := tmp_path / "a.geojson"), plugin=PLUGIN)
    measured = json.loads(path.read_text())["features"][0]["properties"]["measurements"]
    assert [value for name, value in measured.items() if name.startswith("area")] == [pytest.approx(200)]


@pytest.mark.parametrize("role", ["edges", "regions"])
def test_a_stroke_that_is_undone_at_once_leaves_the_layer_too(user, viewer, docks, role):
    layer = viewer.layers[f"a {role}"]
    before = layer.data.copy()
    layer.paint((60, 60), 1)
    layer.undo()
    user.wait()
    assert_array_equal(layer.data, before)


@pytest.fixture
def channels(user, viewer, docks, grid, tmp_path, plugins):
    """The three layers of a file, of which the middle one has been analysed."""
    viewer.layers.clear()
    tifffile.imwrite(
        path := tmp_path / "m.tif",
        np.stack([0 * grid, grid, grid.T.reshape(grid.shape)]),
        imagej=True,
        metadata={"axes": "CYX"},
    )
    layers = viewer.open(path, plugin=PLUGIN)
    docks.detect.image.picker.layer = layers[1]
    assert "12 regions" in user.press(docks.detect)
    return layers


def test_a_file_opens_on_the_channel_that_shows_walls_but_another_can_be_chosen(user, viewer, tmp_path, plugins):
    walls, nuclei = sample_cells().image[:192, :192], generate_objects(1, style="nuclei").image[:192, :192]
    assert [se.suggest_model(each).model for each in (walls, nuclei)] == ["membranes", "objects"]
    pixels = np.stack([nuclei, walls, nuclei], dtype=np.float32)
    tifffile.imwrite(path := tmp_path / "m.tif", pixels, imagej=True, metadata={"axes": "CYX"})
    user.panels.append(dock := DetectWidget(viewer))
    layers = viewer.open(path, plugin=PLUGIN)
    user.wait()
    assert dock.image.layer is layers[1] and dock.models.box.value == "membranes"
    dock.image.picker.layer = layers[2]
    user.wait()
    assert dock.image.layer is layers[2] and dock.models.box.value == "objects"


def test_the_view_fits_the_chosen_image_when_only_one_has_a_pixel_size(user, viewer, docks, grid):
    docks.detect.image.picker.layer = viewer.add_image(grid, name="b")
    viewer.reset_view()
    zoom = viewer.scene.camera.zoom
    type_into(docks.detect.pixel_size.width, "0.1")
    assert viewer.scene.camera.zoom == pytest.approx(10 * zoom)
    docks.detect.image.picker.layer = viewer.layers["a"]
    assert viewer.scene.camera.zoom == pytest.approx(zoom)


def test_selecting_another_channel_does_not_leave_the_work(viewer, docks, channels):
    viewer.layers.selection.active = channels[0]
    assert docks.detect.image.layer is channels[1]


def test_a_reopened_analysis_keeps_its_channel_and_pixel_size(user, viewer, docks, channels, tmp_path):
    docks.detect.pixel_size.set(0.5, "µm")
    docks.detect.bar.save(path := tmp_path / "m.sketchanalysis")
    user.wait()
    viewer.layers.clear()
    docks.detect.bar.open(path)
    user.wait()
    viewer.layers.remove(viewer.layers[0])
    assert "12 regions" in user.press(docks.detect) and docks.batch.same.pixel_size.value


def test_an_opened_analysis_without_results_keeps_its_model(user, viewer, docks, grid, tmp_path):
    se.Analysis(grid, "fast").save(path := tmp_path / "b.sketchanalysis")
    docks.detect.bar.open(path)
    user.wait()
    for name, model in (("a", "membranes"), ("image", "fast")):
        docks.detect.image.picker.layer = viewer.layers[name]
        assert docks.detect.models.box.value == model


def test_the_plane_on_show_is_found_among_images_in_other_units(user, viewer, docks, grid):
    viewer.layers.clear()
    viewer.add_image(np.stack([grid] * 4), scale=(500, 100, 100), units="nm")
    viewer.add_image(np.stack([grid] * 4), scale=(0.5, 0.1, 0.1), units="um")
    viewer.dims.set_current_step(0, 1)
    docks.detect.area.value = "This plane"
    user.press(docks.detect)
    assert docks.work.area[0] == slice(1, 2)


def test_choosing_an_area_applies_it(user, viewer, docks):
    viewer.add_shapes([[[10, 10], [49, 69]]], shape_type="rectangle")
    docks.regions.area.value = RECTANGLE
    user.wait()
    assert viewer.layers["a regions"].data.shape == (40, 60)


def test_a_mask_that_is_lent_to_another_image_stays_with_the_first(user, viewer, docks, grid):
    first = docks.work
    docks.detect.mask.picker.layer = mask = viewer.add_labels(np.triu(np.ones(grid.shape, np.uint8), 100))
    viewer.add_image(grid, name="b")
    docks.detect.mask.picker.layer = mask
    user.press(docks.detect)
    docks.detect.image.picker.layer = viewer.layers["a"]
    user.press(docks.detect)
    assert first.mask is not None
    assert_array_equal(viewer.layers["a regions"].data, viewer.layers["b regions"].data)


def test_a_duplicate_is_an_image_of_its_own(user, viewer, docks, grid):
    docks.detect.image.choose_channels([str(viewer.layers["a"].unique_id)])
    viewer.add_image(np.minimum(grid, grid[20]), name="copy", metadata=deepcopy(viewer.layers["a"].metadata))
    user.press(docks.detect)
    assert_array_equal(viewer.layers["copy regions"].data, se.segment(viewer.layers["copy"].data, "membranes"))


def test_a_model_trained_in_one_window_leaves_another_alone(user, docks):
    other = TrainWidget(ViewerModel())
    other.workspace.add_trained(replace(se.load_model("fast"), title="Theirs"))
    assert docks.work.model is se.load_model("membranes")


def test_calibrating_reaches_the_channels_that_napari_split_but_no_other_image(user, viewer, docks, grid):
    layers = viewer.add_image(np.stack([grid, grid]), channel_axis=0)
    docks.detect.pixel_size.set(0.5, "µm")
    assert [layer.scale[0] for layer in (*layers, viewer.layers["a"])] == [0.5, 0.5, 1]


def test_the_model_that_suits_an_image_is_preselected_until_one_is_chosen(user, viewer):
    viewer.add_image(sample_cells().image, name="cells")
    user.panels.append(dock := DetectWidget(viewer))
    user.press(dock)
    assert dock.models.box.value == "membranes" and "Preselected" in dock.models.description.value
    assert_array_equal(
        viewer.layers["cells probability"].data, se.detect_edges(sample_cells().image, "membranes").probability
    )
    viewer.add_image(data.coffee())
    user.wait()
    assert dock.models.box.value == "accurate"
    dock.models.box.value = "fast"
    viewer.add_image(sample_cells().image)
    user.wait()
    assert dock.models.box.value == "fast" and "Preselected" not in dock.models.description.value
