import numpy as np
import pytest
import tifffile

from napari_sketchedges.widgets.docks.detect import DetectWidget
from napari_sketchedges.widgets.docks.train import TrainWidget
from napari_sketchedges.widgets.hooks.readers import add_layers, get_reader


def shown(viewer):
    return {layer.name for layer in viewer.layers if layer.visible}


@pytest.fixture
def folder(viewer, discs, tmp_path):
    """Two files of two channels each, opened as their folder."""
    for name, image in (("a", discs), ("b", discs[::-1])):
        tifffile.imwrite(tmp_path / f"{name}.tif", np.stack([image, image]), imagej=True, metadata={"axes": "CYX"})
    add_layers(viewer, get_reader(str(tmp_path))(str(tmp_path)))
    assert shown(viewer) == {"b [0]", "b [1]"}


def test_a_chosen_image_is_shown_with_its_own_results_alone(user, viewer, folder):
    dock = user.open(DetectWidget)
    user.press(dock)
    dock.image.picker.layer = viewer.layers["a [1]"]
    user.press(dock)
    assert shown(viewer) == {"a [0]", "a [1]", "a [1] edges"}
    dock.image.picker.layer = viewer.layers["b [1]"]
    assert shown(viewer) == {"b [0]", "b [1]", "b [1] edges"}


def test_results_are_never_drawn_on_another_picture(user, viewer, folder):
    dock = user.open(DetectWidget)
    viewer.layers.selection.active = viewer.layers["a [0]"]
    assert dock.image.layer.name == "a [0]" and not dock.image.layer.visible
    user.press(dock)
    assert shown(viewer) == {"a [0]", "a [1]", "a [0] edges"}


def test_images_side_by_side_stay_on_show(user, viewer, discs):
    left = viewer.add_image(discs, name="left")
    viewer.add_image(discs, name="right", translate=(0, 200))
    user.open(DetectWidget).image.picker.layer = left
    assert shown(viewer) == {"left", "right"}


def test_restored_work_takes_the_place_of_its_untouched_file(user, viewer, folder):
    dock = user.open(TrainWidget)
    dock.live.enabled.value = False
    user.press(dock, dock.painter.boundary)
    viewer.layers["b [1] strokes"].data[40:43, 10:60] = 1
    viewer.layers.remove("b [1] strokes")
    user.wait()
    while dock.workspace.autosaver.busy:
        user.wait()
    user.press(dock, dock.bar.restore)
    assert [layer.name for layer in viewer.layers] == ["a [0]", "a [1]", "b [0]", "b [1]", "b [1] strokes"]
    assert viewer.layers["b [1] strokes"].data.sum() == 150


def test_leaving_train_puts_the_brush_down(user, viewer, discs):
    viewer.add_image(discs, name="a")
    dock = user.open(TrainWidget)
    user.press(dock, dock.painter.boundary)
    assert viewer.layers["a strokes"].mode == "paint"
    dock.left.emit()
    assert viewer.layers["a strokes"].mode == "pan_zoom"
