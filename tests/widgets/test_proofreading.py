import numpy as np
import pytest
from numpy.testing import assert_array_equal
from qtpy.QtCore import Qt

import napari_sketchedges as se
from napari_sketchedges.widgets.docks.evaluate import EvaluateWidget


def test_real_mouse_and_keys_join_split_remove_and_undo(window, user, grid):
    hand = window(np.stack([grid, grid]), "TYX")
    viewer, dock = hand.viewer, hand.open("Regions")
    user.press(dock)
    viewer.dims.set_point(0, 1)
    user.press(dock, dock.proofreader.tools["Join"])
    layer, centre = viewer.layers["a regions"], viewer.scene.camera.center
    hand.drag((20, 20), (22, 60), (20, 100))
    assert "22 regions" in dock.status.text and layer.data[1, 20, 20] == layer.data[1, 20, 100]
    assert viewer.scene.camera.center == centre, "a tool's drag does not pan"
    hand.drag((60, 20)), hand.drag((65, 25))
    assert dock.status.failed and "both in region" in dock.status.text
    hand.key(Qt.Key.Key_S)
    hand.drag((5, 83), (20, 77), (35, 83))
    assert layer.data[1, 20, 20] == layer.data[1, 20, 77] != layer.data[1, 20, 83]
    hand.drag((20, 20)), hand.drag((20, 60))
    assert "24 regions" in dock.status.text
    hand.key(Qt.Key.Key_R)
    hand.drag((100, 100))
    assert not layer.data[1, 100, 100] and layer.data[0].all()
    hand.drag((100, 100))
    assert "background" in dock.status.text
    hand.key(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert layer.data.all()
    hand.key(Qt.Key.Key_Escape)
    hand.drag((20, 20), (40, 60), (60, 100))
    assert viewer.scene.camera.center != centre and len(dock.view.analysis.inputs.steps) == 3


def test_next_doubt_shows_a_wall_and_one_key_answers_it(user, viewer, docks):
    tools, layer = docks.regions.proofreader, viewer.layers["a regions"]
    keys = {str(key): action for key, action in layer.keymap.items()}
    assert not tools.yes.enabled
    assert "Is there a wall" in user.press(docks.regions, tools.next)
    first = next(docks.work.doubts())
    corners = viewer.scene.camera.center[-2:] + np.outer([-0.5, 0.5], viewer.canvas.size) / viewer.scene.camera.zoom
    assert ((corners[0] < first.wall) & (first.wall < corners[1])).all()
    assert (np.abs(corners.mean(axis=0) - (60, 80)) <= np.abs(first.wall.mean(axis=0) - (60, 80))).all()
    assert {tuple(point) for point in viewer.layers["a marks"].data.astype(int)} <= set(map(tuple, first.wall))
    keys["Y" if first.joined else "N"](layer)
    user.wait()
    assert (layer.data[first.points[0]] == layer.data[first.points[1]]) != first.joined
    assert "Is there a wall" in docks.regions.status.text and "12 regions" not in docks.regions.status.text
    walls = set()
    for key in "YDD":
        keys[key](layer)
        user.wait()
        walls.add(viewer.layers["a marks"].data.tobytes())
    assert len(walls) == 3 and len(docks.work.inputs.steps) == 2
    docks.regions.form["merge"].value = 0.3
    assert not tools.yes.enabled and not viewer.layers["a marks"].visible


def test_one_of_naparis_tools_puts_ours_down(user, viewer, docks):
    user.press(docks.regions, join := docks.regions.proofreader.tools["Join"])
    assert join.native.isChecked() and not viewer.layers["a regions"].mouse_pan
    viewer.layers["a regions"].mode = "paint"
    assert not join.native.isChecked()


def test_learning_from_corrections_keeps_these_cells_and_serves_the_next_image(user, viewer, docks, grid):
    assert "no corrections" in user.press(docks.regions, docks.regions.learn, fails=True)
    docks.work.join((20, 20), (20, 60))
    docks.detect.workspace.adjust_training(se.TrainSettings(quality="preview"))
    user.wait()
    checked = viewer.layers["a regions"].data.copy()
    assert "From my corrections" in user.press(docks.regions, docks.regions.learn)
    assert_array_equal(viewer.layers["a regions"].data, checked)
    viewer.add_image(grid[::-1], name="b")
    user.press(docks.detect)
    assert docks.work.model.title == docks.batch.models.box.current_choice.split(" (")[0] == "From my corrections"


def test_evaluate_scores_the_regions_too(user, viewer, docks):
    rows, columns = np.indices((120, 160)) // 40
    viewer.add_labels(1 + 4 * rows + columns)
    docks.work.join((20, 20), (20, 60))
    dock = user.open(EvaluateWidget)
    dock.kind.value = "regions"
    assert "0 split and 1 merged of 12" in user.press(dock)
    assert dock.scorer.latest.evaluation.objects.matched == pytest.approx(10.5, abs=0.5)
    docks.work.undo()
    assert dock.scorer.latest is None and "changed" in dock.status.text and not dock.save_button.enabled


def test_scores_and_their_settings_outlast_the_dock_and_are_dropped_without_one(user, viewer, docks, qtbot):
    rows, columns = np.indices((120, 160)) // 40
    viewer.add_labels(1 + 4 * rows + columns)
    first = user.open(EvaluateWidget)
    first.kind.value, first.form["tolerance_px"].value = "regions", 3
    said = user.press(first)
    second = user.open(EvaluateWidget)
    assert (second.status.text, second.form["tolerance_px"].value, second.apply.enabled) == (said, 3, True)
    for dock in (first, second):
        user.panels.remove(dock)
        with qtbot.waitSignal(dock.native.destroyed):
            dock.native.deleteLater()
    assert viewer.layers["a matches"].visible
    docks.work.join((20, 20), (20, 60))
    assert not viewer.layers["a matches"].visible and not user.open(EvaluateWidget).apply.enabled
