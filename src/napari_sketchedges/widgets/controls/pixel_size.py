"""Setting the size of the image's pixels: typed, or from a line drawn on a scale bar."""

import numpy as np
from magicgui.widgets import LineEdit
from napari.layers import Shapes

from ...analysis.calibration import pixel_size_from_bar
from ...analysis.data_bar import bar_to_leave_out
from ...core.errors import SketchEdgesError
from ...io.geometry import LENGTHS, MICRON, PIXEL
from ..layers import result_layers
from ..layers.calibrating import calibrate
from ..layers.canvas import after_next_shape
from ..layers.following import follow
from ..layers.sources import overlaid_channels
from ..workspace.view import View
from .pickers import Choice
from .step import StepPanel

BAR_COLOUR = "#ffe600"
UNITS = ("nm", MICRON, "mm", "cm", "m")


class PixelSize:
    """It sets the scale and the units of the image's layers, so napari's own scale bar agrees, and all else follows."""

    def __init__(self, panel: StepPanel) -> None:
        self._panel, self._workspace, self._viewer = panel, panel.workspace, panel.viewer
        self._bar: Shapes | None = None
        # Text, since a spin box would round a size to the decimals that it shows.
        self.width = LineEdit(tooltip="The width of one pixel. Every length and area is measured with it.")
        self.width.native.setPlaceholderText("not set")
        self.height = LineEdit(label="Pixel height", tooltip="Where pixels are not square, in the unit of Pixel size.")
        self.depth = LineEdit(label="Slice depth", tooltip="The step between slices, in the unit of Pixel size.")
        self.unit = Choice("", "The unit of the pixel size.")
        self.from_bar = panel.button("Scale bar…", "Draw a line on the image's scale bar instead.", self._start_bar)
        self.length = LineEdit(tooltip="The length that is written beside the scale bar.")
        self.length_unit = Choice("", "The unit of the bar's length.")
        self.length_unit.fill({unit: unit for unit in UNITS}, MICRON)
        for units in (self.unit, self.length_unit):
            units.native.setMinimumWidth(64)
        self.set_button = panel.button("Set", "Take the pixel size from the line and this length.", self._finish_bar)

        panel.add_row(self.width, self.unit, self.from_bar, label="Pixel size")
        self._bar_row = panel.add_row(self.length, self.length_unit, self.set_button, label="Bar length")
        panel.add(self.height, self.depth, advanced=True)
        for box in (self.width, self.height, self.depth):
            panel.when(box.native.editingFinished, lambda box=box: self._on_typed(box))  # type: ignore[misc]
        panel.when(self.length.native.returnPressed, self._finish_bar)
        panel.when(self.unit.changed, self._on_unit)
        self._shown: tuple = ()
        panel.mirror(self._refresh)

    def set(self, width: float, unit: str) -> str:
        """Set the width of a pixel. Its height keeps its proportion, and so does a depth that has no unit yet."""
        view = self._panel.require_view()
        old, old_unit = np.array(view.analysis.spacing), view.analysis.unit
        spacing = old * width / old[-1]
        if old_unit in LENGTHS and unit in LENGTHS:
            spacing[:-2] = old[:-2] * LENGTHS[old_unit][0] / LENGTHS[unit][0]
        before = view.analysis.inputs
        said = self._apply(view, spacing, unit)
        if row := bar_to_leave_out(before, view.analysis.unit):
            said += " The data bar is left out." * view.mask_data_bar(row)
        return said

    def _apply(self, view: View, spacing: np.ndarray, unit: str) -> str:
        viewer, frame = self._viewer, view.frame
        pixel = np.array([span.start for span in frame.shown_plane(viewer)], float)
        layers = dict.fromkeys([*view.image_layers, *overlaid_channels(viewer, view.layer)])
        calibrate(frame, list(layers), spacing.tolist(), unit)
        frame.go_to_plane(viewer, pixel)
        viewer.reset_view(layers=[view.layer])
        self._workspace.changed.emit()
        return f"A pixel is {spacing[-1]:.5g} {unit} wide." if unit else "Lengths are in pixels."

    def _on_typed(self, box: LineEdit) -> str | None:
        if box.value == self._text_of(box):
            return None
        try:
            view = self._panel.require_view()
            if box is self.width and not box.value.strip():
                return self._apply(view, np.ones(len(view.analysis.spacing)), "")
            size, unit = _number(box.value, "A size"), "" if self.unit.value == PIXEL else self.unit.value
            if box is self.width:
                return self.set(size, unit)
            spacing = np.array(view.analysis.spacing)
            spacing[-2 if box is self.height else view.analysis.inputs.calibration.depth_axis] = size
            return self._apply(view, spacing, view.analysis.unit)
        finally:
            self._shown = ()
            self._refresh()

    def _on_unit(self) -> str | None:
        """The number stays and takes the new unit, since it is usually typed first."""
        view = self._panel.view
        if view is None or not self.width.value.strip():
            return None
        return self._apply(view, np.array(view.analysis.spacing), "" if self.unit.value == PIXEL else self.unit.value)

    def _start_bar(self) -> str:
        view = self._panel.require_view()
        self._drop_bar()
        width = max(view.frame.shape[-2:]) / 400
        self._bar = bar = Shapes(ndim=2, name="scale bar", edge_color=BAR_COLOUR, edge_width=width, opacity=1)
        bar.current_edge_color, bar.current_edge_width = BAR_COLOUR, width
        follow(bar, view.frame)
        self._viewer.layers.append(bar)
        bar.mode = "add_line"
        after_next_shape(bar, self.length.native.setFocus)
        self._refresh()
        return "Drag a line from one end of the scale bar to the other. Then give its length, and press Set."

    def _finish_bar(self) -> str:
        view, bar = self._panel.require_view(), self._bar
        if bar is None or not bar.nshapes:
            raise SketchEdgesError("There is no line on the scale bar yet. Drag one from end to end.")
        ends = view.frame.points_from(bar, bar.data[-1][[0, -1]])[:, -2:]
        proportion = view.analysis.spacing[-2] / view.analysis.spacing[-1]
        start, end = ends * (proportion, 1)
        width = pixel_size_from_bar(start, end, _number(self.length.value, "The bar's length"))
        self._drop_bar()
        self._viewer.layers.selection.active = view.layer
        return self.set(width, self.length_unit.value)

    def _drop_bar(self) -> None:
        bar, self._bar = self._bar, None
        if bar in self._viewer.layers:
            result_layers.remove(self._viewer, bar)

    def _text_of(self, box: LineEdit) -> str:
        view = self._panel.view
        if view is None or "X" not in (calibration := view.analysis.inputs.calibration).geometry.sizes:
            return ""
        if box is self.depth and not calibration.has_depth:
            return ""
        axis = -1 if box is self.width else -2 if box is self.height else calibration.depth_axis
        return f"{view.analysis.spacing[axis]:.6g}"

    def _refresh(self) -> None:
        if self._bar not in self._viewer.layers:
            self._bar = None
        self._panel.show_row(self._bar_row, self._bar is not None)
        view, boxes = self._panel.view, (self.width, self.height, self.depth)
        texts = [self._text_of(box) for box in boxes]
        unit = (view.analysis.unit or PIXEL) if view and texts[0] else MICRON
        # What is half typed must outlast the workspace's other changes.
        if self._shown != (view, texts, unit):
            self._shown = view, texts, unit
            self.unit.fill({each: each for each in (*UNITS, unit)}, unit)
            for box, text in zip(boxes, texts, strict=True):
                box.value = text
                box.enabled = box is self.width or bool(text)


def _number(text: str, what: str) -> float:
    try:
        # 1,500 could be a thousand and a half, but 0,225 and 1,5 cannot.
        whole, comma, rest = text.strip().partition(",")
        number = float(f"{whole}.{rest}" if comma and (len(rest) != 3 or whole == "0") else text)
    except ValueError:
        number = np.nan
    if not 0 < number < np.inf:
        raise SketchEdgesError(f'{what} must be a number above 0, such as 0.25, but it is "{text}".')
    return number
