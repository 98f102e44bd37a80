"""No work is lost: saving and reopening an analysis, and the autosave."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import napari_sketchedges as se
from napari_sketchedges.widgets import launch
from napari_sketchedges.widgets.docks.detect import DetectWidget
from napari_sketchedges.widgets.docks.train import TrainWidget
from napari_sketchedges.widgets.hooks import analyses
from napari_sketchedges.widgets.workspace.library import LIBRARY

PLUGIN = "napari-sketchedges"


def join_two_cells(viewer, name="a regions"):
    layer = viewer.layers[name]
    plane = (0,) * (layer.ndim - 2)
    layer.fill((*plane, 20, 60), int(layer.data[*plane, 20, 20]))
    return layer.data.copy()


def settle(user, dock):
    user.wait()
    while dock.workspace.autosaver.busy:
        user.qapp.processEvents()


def test_a_dropped_analysis_comes_back_whole(user, viewer, docks, grid, tmp_path, plugins):
    viewer.layers.clear()
    about = {"axes": "TCYX", "unit": "um"}
    movie = np.stack([[0 * grid, grid]] * 2)
    tifffile.imwrite(image := tmp_path / "m.tif", movie, imagej=True, resolution=(2, 2), metadata=about)
    viewer.open(image, plugin=PLUGIN)
    viewer.layers["m [1]"].rotate = 10
    train = user.open(TrainWidget)
    train.live.enabled.value, train.form["quality"].value, train.title.value = False, "preview", "Mine"
    user.press(train, train.painter.boundary)
    strokes = viewer.layers["m [1] strokes"].data
    strokes[0, 39:42, 5:70], strokes[0, 5:70, 79:82], strokes[0, 10:30, 10:30] = 1, 1, 2
    user.press(train)
    user.press(docks.detect, docks.detect.mask.draw)
    viewer.layers["m [1] mask"].add_ellipses([[[100, 100], [12, 30]]])
    docks.regions.form["merge"].value, docks.detect.with_contours.value = 0.33, True
    user.press(docks.detect)
    join_two_cells(viewer, "m [1] regions")
    docks.detect.bar.save(path := tmp_path / "work.sketchanalysis")
    user.wait()
    before = {layer.name: (layer.data, layer.data_to_world(np.ones(layer.ndim))) for layer in viewer.layers}
    viewer.layers.clear()
    LIBRARY.own.clear()
    docks.regions.form["merge"].value, docks.detect.models.box.value = 0.5, "fast"

    viewer.open(path, plugin=None)
    user.wait()
    assert (docks.regions.form["merge"].value, docks.work.model.title) == (pytest.approx(0.33, abs=1e-5), "Mine")
    assert docks.work.inputs.source.path == image and docks.detect.image.channels.text == "this layer alone"
    for name in (
        "m [1]",
        *(f"m [1] {role}" for role in ("strokes", "edges", "probability", "regions", "contour labels")),
    ):
        assert_array_equal(viewer.layers[name].data, before[name][0])
        assert_allclose(viewer.layers[name].data_to_world(np.ones(3)), before[name][1])
    assert viewer.layers["m [1] mask"].nshapes == 1 and train.painter.annotation.layer.name == "m [1] strokes"
    user.press(docks.detect, docks.detect.bar.undo)
    assert viewer.layers["m [1] regions"].data[0, 20, 20] != viewer.layers["m [1] regions"].data[0, 20, 60]


def test_a_moved_image_is_asked_for_unless_it_is_open(user, viewer, docks, grid, tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "b.tif", grid)
    work = se.Analysis(tmp_path / "b.tif", "membranes", spacing=[[1, 0], [0.5, 1]])
    work.join((20, 20), (20, 60))
    work.save(path := tmp_path / "b.sketchanalysis")
    moved, asked = (tmp_path / "b.tif").rename(tmp_path / "c.tif"), []
    monkeypatch.setattr(analyses, "ask_for_image", lambda needed: asked.append(str(needed)) or moved)
    for count in (0, 1):
        docks.detect.bar.open(path)
        user.wait()
        assert len(asked) == count and viewer.layers["b.tif regions"].features["area"].sum() == pytest.approx(19200)
        assert_allclose(
            viewer.layers["b.tif"].data_to_world((10, 0)) @ np.array(viewer.layers["b.tif"].data_to_world((0, 10))), 50
        )
        viewer.layers.clear()


def test_a_damaged_file_adds_nothing(viewer, tmp_path, plugins):
    (path := tmp_path / "a.sketchanalysis").write_bytes(b"PK")
    with pytest.raises(se.SketchEdgesError, match="damaged"):
        viewer.open(path, plugin=PLUGIN)
    assert not viewer.layers


def test_work_on_a_deleted_image_is_offered_back_until_it_is_saved(user, viewer, docks, tmp_path):
    edited = join_two_cells(viewer)
    viewer.layers.clear()
    settle(user, docks.detect)
    assert docks.regions.bar.offers.current_choice.startswith("a (")
    user.press(docks.regions, docks.regions.bar.restore)
    assert_array_equal(viewer.layers["a regions"].data, edited)
    docks.detect.bar.save(tmp_path / "a.sketchanalysis")
    user.wait()
    viewer.layers.clear()
    settle(user, docks.detect)
    assert not docks.detect.workspace.autosaver.offers


def test_a_deleted_strokes_layer_is_offered_back_and_can_be_discarded(user, viewer, lattice, state_folder, monkeypatch):
    viewer.add_image(lattice[0], name="a")
    dock = user.open(TrainWidget)
    user.press(dock, dock.painter.boundary)
    viewer.layers["a strokes"].data[...] = lattice[1]
    # So slow a removal that the preview of these strokes falls due before the workspace sees that they have gone.
    viewer.layers.events.removing.connect(lambda _: time.sleep(0.05), position="last")
    viewer.layers.remove("a strokes")
    settle(user, dock)
    assert not dock.status.failed
    ((unsaved,),) = dock.workspace.autosaver.offers
    assert_array_equal(se.Analysis(unsaved.analysis().results).strokes, lattice[1])
    monkeypatch.setattr(TrainWidget, "confirm", lambda *_: True)
    user.press(dock, dock.bar.discard)
    settle(user, dock)
    assert not list(state_folder.iterdir())


def test_a_failing_autosave_says_so(user, viewer, docks, state_folder):
    state_folder.parent.write_text("a file in the way")
    join_two_cells(viewer)
    user.wait()
    docks.detect.workspace.autosaver.keep(docks.detect.view)
    settle(user, docks.detect)
    assert "save your work yourself" in docks.regions.bar.notice.value


WORK_UNTIL_KILLED = """
import sys, time
from dataclasses import replace
import numpy as np
from napari.components import ViewerModel
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication
import napari_sketchedges as se
from napari_sketchedges.widgets.docks.detect import DetectWidget
from napari_sketchedges.widgets.layers.annotating import new_annotation

app, viewer = QApplication([]), ViewerModel()
viewer.add_image(np.load(sys.argv[1]), name="a")
dock = DetectWidget(viewer)
dock.workspace.add_trained(replace(se.load_model("membranes"), title="Mine"))
dock.with_regions.value = True
dock.run.native.click()
while dock.busy:
    app.processEvents()
    time.sleep(0.01)
new_annotation(viewer, dock.view.frame, "strokes").paint((7, 9), 1)
viewer.layers["a regions"].fill((20, 60), int(viewer.layers["a regions"].data[20, 20]))
QTimer.singleShot(4000, lambda: print("worked", flush=True))
app.exec()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the state folder is chosen by XDG_STATE_HOME")
def test_after_a_kill_the_dock_offers_back_strokes_edits_and_models(user, viewer, grid, tmp_path):
    np.save(path := tmp_path / "a.npy", grid)
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    with subprocess.Popen(
        [sys.executable, "-c", WORK_UNTIL_KILLED, path], stdout=subprocess.PIPE, env=environment
    ) as other:
        line = other.stdout.readline()
        other.send_signal(signal.SIGKILL)
    assert line == b"worked\n"
    dock = user.open(DetectWidget)
    assert {"a", "Mine"} == {each.name for each in dock.workspace.autosaver.offers[0]}
    user.press(dock, dock.bar.restore)
    settle(user, dock)
    labels = viewer.layers["a regions"].data
    assert labels[20, 20] == labels[20, 60] != labels[20, 100] and viewer.layers["a strokes"].data[7, 9] == 1
    assert dock.workspace.model.title == "Mine" and not dock.workspace.autosaver.offers


def test_a_real_window_takes_a_drop_without_a_dock_and_closing_it_loses_nothing(display, user, plugins, grid, tmp_path):
    import napari

    work = se.Analysis(grid, "membranes")
    work.remove((100, 100))
    work.save(path := Path(tmp_path, "a.sketchanalysis"))
    viewer = napari.Viewer()
    try:
        viewer.open(path, plugin=None)
        (workbench,) = viewer.window.dock_widgets.values()
        user.panels.append(workbench.open("Detect"))
        user.wait()
        edited = join_two_cells(viewer, "image regions")
        assert edited[100, 100] == 0
    finally:
        user.panels.clear()
        viewer.close()
    viewer, workbench = launch.open_viewer()
    try:
        user.panels.append(dock := workbench.open("Detect"))
        user.press(dock, dock.bar.restore)
        assert_array_equal(viewer.layers["image regions"].data, edited)
    finally:
        user.panels.clear()
        viewer.close()
