import dask.array as da
import numpy as np
from numpy.testing import assert_array_equal
from qtpy.QtCore import QPointF, Qt

import napari_sketchedges as se
from napari_sketchedges.annotations import as_truth
from napari_sketchedges.widgets.docks.tracing import LONGEST_LEG, LOOSE_COLOUR

CELL = [(42, 58), (78, 62), (42, 58)]
"""Two clicks beside opposite walls of the cell in rows 40 to 80 and columns 40 to 80, and the first again."""


def take_tool(hand, user):
    dock = hand.open("Train")
    dock.live.enabled.value = False
    user.press(dock, dock.painter.tracer.button)
    return dock, dock.painter.tracer, hand.viewer.layers.selection.active


def loose_leg(tracer):
    return next(line.points for line, colour in tracer.sketch.lines if colour == LOOSE_COLOUR)


def are_on_walls(pixels):
    return len(pixels) and (np.abs((pixels[:, -2:] + 20) % 40 - 20).min(axis=1) <= 2).all()


def test_the_line_follows_the_walls_of_a_placed_stack_and_becomes_strokes(window, user, grid, tmp_path):
    hand = window(np.stack([np.roll(grid, 20, (0, 1)), grid]), "TYX")
    viewer, image = hand.viewer, hand.viewer.layers[0]
    image.scale, image.translate = (1, 0.5, 0.25), (0, 30, -70)
    viewer.reset_view()
    viewer.dims.set_point(0, 1)
    dock, tracer, layer = take_tool(hand, user)

    hand.click((42, 10))
    hand.move((70, 78))
    leg = loose_leg(tracer)
    assert are_on_walls(leg) and np.abs(leg[-1] - (70, 80)).max() <= 2
    assert not layer.data.any(), "nothing is annotated before the line ends"
    seen, at = tracer.sketch.grab().toImage(), hand.on_screen(leg[10]) - QPointF(0.5, 0.5)
    assert seen.pixelColor(at.toPoint()).green() > 200, "it is drawn where it lies"

    hand.click((70, 78), (80, 110))
    hand.key(Qt.Key.Key_Backspace)
    hand.key(Qt.Key.Key_Return)
    line = np.argwhere(as_truth(layer.data[1], "strokes").boundaries[0])
    assert are_on_walls(line) and abs(len(line) - len(leg)) <= 4 and not layer.data[0].any()
    assert not tracer.sketch.lines and "Traced a line" in dock.status.text
    hand.key(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert not layer.data.any()

    hand.click(*CELL)
    assert (layer.data[1, 47:74, 47:74] == 2).all() and are_on_walls(np.argwhere(layer.data == 1))
    dock.bar.save(tmp_path / "a.sketchanalysis")
    user.wait()
    assert_array_equal(se.Analysis.open(tmp_path / "a.sketchanalysis").strokes, layer.data)
    assert "Trained" in user.press(dock)
    hand.key(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert not layer.data.any(), "a loop and its inside are one step"


def test_keys_and_other_tools_end_a_line_as_expected(window, user, grid):
    hand = window(grid)
    (dock, tracer, layer), camera = take_tool(hand, user), hand.viewer.scene.camera
    hand.click((40, 10), (40, 30))
    hand.key(Qt.Key.Key_Escape)
    assert not layer.data.any() and not tracer.sketch.lines and tracer.button.native.isChecked()

    zoom = camera.zoom
    hand.click((40, 10))
    hand.double_click((40, 30))
    assert layer.data[40, 12:28].all() and camera.zoom == zoom and not tracer.sketch.lines

    centre = camera.center
    hand.drag((20, 20), (22, 25), (25, 30))
    assert camera.center != centre and not tracer.sketch.lines, "a drag pans"

    hand.click((90, 90), (110, 110), modifier=Qt.KeyboardModifier.ShiftModifier)
    hand.key(Qt.Key.Key_B)
    assert layer.data[range(91, 110), range(91, 110)].all(), "what was fixed is kept, and Shift went straight"
    assert layer.mode == "paint" and not tracer.button.native.isChecked()

    user.press(dock, dock.painter.new)
    dock.painter.kind.value, regions = "regions", hand.viewer.layers.selection.active
    hand.key(Qt.Key.Key_T)
    hand.click(*CELL, (42, 100), (78, 100))
    hand.key(Qt.Key.Key_Return)
    assert (regions.data[42:79, 42:79] == 1).all() and (regions.data[42:79, 82:119] == 2).all()
    assert np.count_nonzero(regions.data) < 43 * 83

    hand.click((40, 10))
    hand.key(Qt.Key.Key_Escape), hand.key(Qt.Key.Key_Escape)
    hand.double_click((60, 60))
    assert not tracer.button.native.isChecked() and camera.zoom > zoom, "napari has its double click back"

    hand.key(Qt.Key.Key_T)
    hand.click((40, 10), (40, 30))
    hand.viewer.layers.remove(regions)
    user.wait()
    assert not tracer.button.native.isChecked() and not tracer.sketch.lines and not dock.status.failed


def test_in_a_huge_image_only_the_surroundings_are_detected(window, user, grid):
    hand = window(grid)
    viewer, huge = hand.viewer, da.tile(da.from_array(np.tile(grid, (9, 7))), (30, 30))
    hand.canvas.makeCurrent()
    viewer.layers.clear()
    viewer.add_image(
        [huge, *(da.zeros(np.floor_divide(huge.shape, step)) for step in (4, 16, 64))], contrast_limits=(0, 1)
    )
    hand.workbench.open("Detect").workspace.adjust(se.DetectSettings(scale=1, lines="bright"))
    viewer.scene.camera.center, viewer.scene.camera.zoom = (16_260, 16_860), 4
    dock, tracer, layer = take_tool(hand, user)
    hand.click(*np.add(CELL, (16_200, 16_800)))
    assert max(layer.data.shape) <= 4096 and "Traced a loop" in dock.status.text
    assert layer.get_value((16_260, 16_860), world=True) == 2 and layer.get_value((16_260, 16_840), world=True) == 1

    hand.click((16_240, 16_850))
    viewer.scene.camera.center = (16_240, 19_000)
    hand.move((16_240, 19_000))
    assert abs(np.ptp(loose_leg(tracer)[:, 1]) - LONGEST_LEG) < 8
    hand.click((16_240, 19_000))
    assert dock.status.failed and "Press New" in dock.status.text
