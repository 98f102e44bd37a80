import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent

import napari_sketchedges as se

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
HAS_DISPLAY = sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
if not HAS_DISPLAY:
    # Real widgets work without a screen. Only napari's canvas needs one.
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True)
def _library_of_bundled_models_only():
    from napari_sketchedges.widgets.workspace.library import LIBRARY

    LIBRARY.own.clear()


@pytest.fixture
def viewer(qapp):
    from napari.components import ViewerModel

    from napari_sketchedges.widgets.workspace import workspace

    yield ViewerModel()
    for each in list(workspace._workspaces.values()):
        each.close()


@pytest.fixture
def display(unavailable):
    if not HAS_DISPLAY:
        unavailable("needs a display: try xvfb-run -a")


class Driver:
    """Opens docks and presses their buttons, as a user would."""

    def __init__(self, qapp, viewer):
        self.qapp, self.viewer, self.panels = qapp, viewer, []

    def open(self, widget):
        panel = widget(self.viewer)
        if not self.panels and panel.workspace.model is se.load_model("accurate"):
            panel.workspace.choose_model(se.load_model("fast"))
        self.panels.append(panel)
        return panel

    def wait(self):
        deadline = time.monotonic() + 180
        self.qapp.processEvents()
        while any(panel.busy for panel in self.panels):
            assert time.monotonic() < deadline, "a job never ended"
            time.sleep(0.002)
            self.qapp.processEvents()

    def press(self, panel, button=None, fails=False):
        """Return what the dock says afterwards."""
        (button or panel.run).native.click()
        self.wait()
        assert panel.status.failed == fails, panel.status.text
        assert "Unexpected" not in panel.status.text
        return panel.status.text

    def close(self):
        for panel in self.panels:
            panel.stop()
        for panel in self.panels:
            panel.jobs.wait()
        self.panels.clear()


@pytest.fixture
def user(qapp, qtbot, viewer):
    """With `qtbot`, an exception in a Qt slot fails the test."""
    driver = Driver(qapp, viewer)
    yield driver
    driver.close()


@pytest.fixture(scope="session")
def discs():
    """Two bright discs on a noisy ground."""
    rows, columns = np.mgrid[:96, :128]
    inside = (np.hypot(rows - 48, columns - 34) < 22) | (np.hypot(rows - 44, columns - 92) < 18)
    image = (60 + 130 * inside + np.random.default_rng(0).normal(0, 4, inside.shape)).astype(np.uint8)
    image.flags.writeable = False
    return image


@pytest.fixture(scope="session")
def lattice():
    """Bright walls every 32 pixels, the strokes of a minute's painting, and the true walls."""
    walls = np.zeros((128, 128), bool)
    walls[16::32], walls[:, 16::32] = True, True
    from scipy.ndimage import gaussian_filter

    image = gaussian_filter(walls * 1.0, 1) + np.random.default_rng(1).normal(0, 0.03, walls.shape)
    strokes = np.zeros(walls.shape, np.uint8)
    strokes[15:18, 4:60] = strokes[4:60, 47:50] = 1
    strokes[26:38, 24:40] = 2
    return image.astype(np.float32), strokes, walls


@pytest.fixture(scope="session")
def plugins():
    from npe2 import PluginManager

    manager = PluginManager.instance()
    manager.discover()
    return manager


@pytest.fixture(scope="session")
def membranes():
    model = se.load_model("membranes")
    return replace(model, recipe=replace(model.recipe, either_polarity=True))


class Docks:
    """Four docks, each opened alone."""

    def __init__(self, user):
        from napari_sketchedges.widgets.docks.workbench import STEPS

        steps = (user.open(STEPS[name]) for name in ("Detect", "Contours", "Regions", "Batch"))
        self.detect, self.contours, self.regions, self.batch = steps

    @property
    def work(self):
        return self.detect.workspace.current.analysis


@pytest.fixture
def docks(user, viewer, grid):
    """The twelve cells of `grid` have been found in layer "a"."""
    viewer.add_image(grid, name="a")
    docks = Docks(user)
    docks.detect.models.box.value, docks.detect.with_regions.value = "membranes", True
    assert "12 regions" in user.press(docks.detect)
    return docks


class Hand:
    """Real mouse and key events on the canvas of a real window. Places are in the pixels of its first layer."""

    def __init__(self, user, qtbot, viewer, workbench):
        from napari_sketchedges.widgets.layers.canvas import canvas_of

        self.user, self.qtbot, self.viewer, self.workbench = user, qtbot, viewer, workbench
        self.canvas = canvas_of(viewer)

    def open(self, name):
        self.user.panels.append(dock := self.workbench.open(name))
        return dock

    def key(self, key, *modifiers):
        self.qtbot.keyClick(self.canvas, key, *modifiers)
        self.user.wait()

    def on_screen(self, pixel):
        camera, image = self.viewer.scene.camera, self.viewer.layers[0]
        world = image.data_to_world((0,) * (image.ndim - 2) + tuple(pixel))
        down, right = np.subtract(world[-2:], camera.center[-2:]) * camera.zoom
        return QPointF(self.canvas.width() / 2 + right, self.canvas.height() / 2 + down)

    def send(self, kind, pixel, button=NO_BUTTON, held=NO_BUTTON, modifier=Qt.KeyboardModifier.NoModifier):
        at = self.on_screen(pixel)
        event = QMouseEvent(kind, at, self.canvas.mapToGlobal(at), button, held, modifier)
        self.user.qapp.sendEvent(self.canvas, event)
        self.qtbot.wait(30)

    def move(self, pixel):
        self.send(QEvent.Type.MouseMove, pixel)
        self.user.wait()

    def drag(self, *pixels, press=QEvent.Type.MouseButtonPress, **modifier):
        self.send(press, pixels[0], LEFT, LEFT, **modifier)
        for pixel in pixels[1:]:
            self.send(QEvent.Type.MouseMove, pixel, held=LEFT, **modifier)
        self.send(QEvent.Type.MouseButtonRelease, pixels[-1], LEFT, **modifier)
        self.user.wait()

    def click(self, *pixels, **modifier):
        for pixel in pixels:
            self.drag(pixel, **modifier)

    def double_click(self, pixel):
        self.drag(pixel)
        self.drag(pixel, press=QEvent.Type.MouseButtonDblClick)


@pytest.fixture
def window(display, user, plugins, qtbot, tmp_path):
    """Opens an image in a real window, and returns a hand to work it with."""
    from napari_sketchedges.widgets import launch

    viewers = []

    def open_image(image, axes="YX"):
        """An array is one of cells, but for a file the model is left to be preselected."""
        is_file = isinstance(image, Path)
        if not is_file:
            tifffile.imwrite(tmp_path / "a.tif", image, imagej=True, metadata={"axes": axes})
        viewer, workbench = launch.open_viewer([image if is_file else tmp_path / "a.tif"])
        viewers.append(viewer)
        if not is_file:
            workbench.open("Detect").models.box.value = "membranes"
        return Hand(user, qtbot, viewer, workbench)

    yield open_image
    user.panels.clear()
    for viewer in viewers:
        viewer.close()
