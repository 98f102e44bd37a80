"""The plugin as napari sees it: the manifest, the readers, the samples and the real window."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from qtpy.QtCore import QPoint, Qt
from qtpy.QtOpenGLWidgets import QOpenGLWidget

import napari_sketchedges as se
from napari_sketchedges.io.images import read_image
from napari_sketchedges.widgets import launch
from napari_sketchedges.widgets.docks.batch import BatchWidget
from napari_sketchedges.widgets.docks.detect import DetectWidget
from napari_sketchedges.widgets.docks.workbench import STEPS
from napari_sketchedges.widgets.workspace.library import LIBRARY

PLUGIN = "napari-sketchedges"


def test_manifest_is_valid_and_all_its_commands_import(plugins):
    manifest = plugins.get_manifest(PLUGIN)
    manifest.validate_imports()
    assert {f"napari/layers/{menu}" for menu in ("filter", "segment", "annotate", "measure")} == set(
        manifest.contributions.menus
    )


def test_every_sample_opens(viewer, plugins):
    for sample in plugins.get_manifest(PLUGIN).contributions.sample_data:
        assert viewer.open_sample(PLUGIN, sample.key)
    assert viewer.layers["synthetic cells truth"].data.shape == viewer.layers["synthetic cells"].data.shape


def test_dropped_model_is_chosen_in_detect_and_adds_no_layer(user, viewer, plugins, tmp_path):
    dock = user.open(DetectWidget)
    se.save_model(replace(se.load_model("fast"), title="<i>Mine"), path := tmp_path / "mine.sketchedges")
    assert viewer.open(path, plugin=None) == []
    assert dock.workspace.model.title == "<i>Mine"
    path.write_bytes(b"no model")
    with pytest.raises(se.SketchEdgesError, match="not a model file"):
        viewer.open(path, plugin=PLUGIN)
    assert dock.workspace.model.title == "<i>Mine"


def test_reader_gives_axes_and_pixel_sizes_and_a_layer_for_each_channel(user, viewer, plugins, discs, tmp_path):
    movie = np.stack([[0 * discs, discs], [0 * discs, discs[::-1]], [0 * discs, discs]])
    about = {"axes": "TCYX", "unit": "um", "finterval": 30}
    tifffile.imwrite(path := tmp_path / "a.tif", movie, imagej=True, resolution=(4, 2), metadata=about)
    _, second = viewer.open(path, plugin=PLUGIN)
    assert second.axis_labels == ("T", "Y", "X")
    assert_allclose(second.scale, (30, 0.5, 0.25))
    assert [str(unit) for unit in second.units] == ["second", "micrometer", "micrometer"]
    user.press(dock := user.open(DetectWidget))
    expected = se.detect_edges(movie[:, 1], "fast").probability
    assert_array_equal(viewer.layers["a [1] probability"].data, expected)

    viewer.layers.clear()
    viewer.open(path, plugin="napari")
    assert dock.image.axis.value == 1, "napari's own reader drops the axes, so they come from the file"


FORMATS = {
    "area3_Composite.tif": (5, 146, 228),
    "013_crop.tif": (11, 160, 257),
    "epitools_projected.ome.tif": None,
    "epitools_zstack.tif": (30, 199, 206),
    "rgb_3D.tif": (75, 1, 75, 75),
}


@pytest.mark.parametrize("name", FORMATS)
def test_files_as_microscopists_save_them(user, viewer, plugins, shared_data, name):
    path = shared_data / "formats" / name
    image = viewer.open(path, plugin=PLUGIN)[-1]
    dock = user.open(DetectWidget)
    if name == "rgb_3D.tif":
        dock.image.axis.value = 1
        dock.image.choose_channels([0])
    user.press(dock)
    edges = viewer.layers[f"{image.name} edges"]
    assert edges.data.shape == (FORMATS[name] or image.data.shape)
    assert_allclose(edges.scale[-2:], read_image(path, guess=True).spacing[-2:])


@pytest.mark.parametrize("name", ["epitools_segmented.ome.tif", "013_crop_labels.tif"])
def test_saved_labels_open_as_labels(viewer, plugins, shared_data, name):
    (layer,) = viewer.open(shared_data / "formats" / name, plugin=PLUGIN)
    assert type(layer).__name__ == "Labels"


def test_batch_equals_the_command_line_resumes_and_names_bad_files(user, discs, tmp_path):
    (images := tmp_path / "in").mkdir()
    tifffile.imwrite(images / "good.tif", discs)
    dock = user.open(BatchWidget)
    assert "Images is empty" in user.press(dock, fails=True)
    dock.inputs.value, dock.folder.value, dock.outputs["svg"].value = str(images), str(tmp_path / "out"), True
    assert "1 done" in user.press(dock)
    command = ["detect", images, "-o", tmp_path / "cli", "--model", "fast"]
    subprocess.run([sys.executable, "-m", "napari_sketchedges", *command], check=True, capture_output=True)
    for folder in ("out", "cli"):
        assert_array_equal(tifffile.imread(tmp_path / folder / "good_edges.tif"), se.detect_edges(discs, "fast").thin)
    assert list(Path(tmp_path / "out").glob("*.svg"))
    (images / "bad.tif").write_bytes(b"no image")
    message = user.press(dock, fails=True)
    assert "1 already done" in message
    assert "bad.tif" in message


def test_view_refuses_a_missing_file_before_it_opens_a_window(qapp, tmp_path):
    with pytest.raises(se.SketchEdgesError, match="no image"):
        launch.view([tmp_path / "gone.png"])


def test_real_window_detects_the_sample_and_every_tab_fits_a_small_screen(display, user, plugins, qtbot):
    viewer, workbench = launch.open_viewer()
    try:
        viewer.window.resize(1366, 700)
        detect = workbench.open("Detect")
        user.panels.append(detect)
        detect.models.box.value = "fast"
        user.press(detect)
        shown = viewer.screenshot(flash=False)[..., :3]
        assert (shown == (0, 229, 255)).all(axis=-1).sum() > 500, "the edges are on the screen"
        for name in STEPS:
            panel = workbench.open(name)
            qtbot.wait(30)
            assert panel.scroll.verticalScrollBar().maximum() == panel.scroll.horizontalScrollBar().maximum() == 0, name
        assert viewer.window.geometry()[2] <= 1366
        assert viewer.window.geometry()[3] <= 700

        layers = list(viewer.layers)
        detect.with_regions.value = True
        detect.run.native.click()
        viewer.window.remove_dock_widget(workbench.native)
        assert not detect.busy
        user.close()
        qtbot.wait(30)
        assert list(viewer.layers) == layers
    finally:
        viewer.close()


def test_real_mouse_and_keys_paint_and_closing_the_window_stops_training(
    display, user, plugins, qtbot, lattice, tmp_path
):
    tifffile.imwrite(tmp_path / "a.tif", lattice[0])
    viewer, workbench = launch.open_viewer([tmp_path / "a.tif"])
    try:
        user.panels.append(dock := workbench.open("Train"))
        user.press(dock, dock.painter.boundary)
        canvas = workbench.native.window().findChild(QOpenGLWidget)
        for key, shift in ((Qt.Key.Key_B, 0), (Qt.Key.Key_N, 50)):
            qtbot.keyClick(canvas, key)
            points = [canvas.rect().center() + QPoint(step, shift) for step in range(0, 100, 20)]
            qtbot.mousePress(canvas, Qt.MouseButton.LeftButton, pos=points[0])
            for point in points:
                qtbot.mouseMove(canvas, point)
                qtbot.wait(20)
            qtbot.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=points[-1])
        user.wait()
        assert set(np.unique(viewer.layers["a strokes"].data)) == {0, 1, 2}
        assert viewer.layers["a preview"].data.shape == lattice[0].shape
        dock.run.native.click()
    finally:
        user.panels.clear()
        viewer.close()
    user.close()
    qtbot.wait(50)
    assert not dock.jobs.busy
    assert not LIBRARY.own
    LIBRARY.dropped.emit(se.load_model("fast"))  # The closed window's list of models must not be told.
