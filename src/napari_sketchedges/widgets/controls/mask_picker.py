"""Leaving an area of the image out, with a Shapes or a Labels layer."""

from dataclasses import replace

from magicgui.widgets import CheckBox
from napari.layers import Labels, Layer, Shapes

from ..layers import annotating, result_layers
from ..layers.canvas import after_next_shape
from ..layers.notes import notes, remember, token
from .pickers import Choice, LayerBox
from .step import StepPanel


class MaskPicker:
    """Unless it `keeps_tool`, Draw gives one rectangle, for a dock in which the next click means something else."""

    def __init__(self, panel: StepPanel, keeps_tool: bool = True) -> None:
        self._panel, self._workspace, self._keeps_tool = panel, panel.workspace, keeps_tool
        tooltip = "What is drawn in this layer, such as a data bar or a fold, gets no edges and belongs to no region."
        self.picker = LayerBox(panel, Choice("", tooltip), _can_mask, self._layer, self._choose, "(nothing)")
        self.draw = panel.button("Draw", "Draw rectangles over what is to be left out.", self._draw)
        self.keep = CheckBox(text="Leave out all but that", tooltip="Keep only what is drawn.")
        panel.add_row(self.picker.box, self.draw, label="Leave out")
        panel.add(self.keep)
        panel.when(self.keep.changed, lambda: self._choose(self._layer()))
        panel.mirror(self._refresh)

    def _layer(self) -> Layer | None:
        return view.drawn.mask_layer if (view := self._panel.view) else None

    def _choose(self, layer: Layer | None) -> None:
        keep, view = self.keep.value, self._panel.require_view()
        if layer is not None:
            mask = annotating.mask_in(view.frame, layer, keep)  # A layer that does not fit is refused here.
            if annotating.image_of(self._panel.viewer, layer, "masks") not in (None, view.layer):
                # A layer follows one image, and the other one keeps its mask.
                layer = annotating.layer_of(view.frame, replace(mask, name=""))
                result_layers.add_quietly(self._panel.viewer, layer)
        if (earlier := self._layer()) is not None:
            remember(earlier, masks=None)
        if layer is not None:
            remember(layer, masks=token(view.layer), keep=keep)
        view.collect()
        self._workspace.changed.emit()

    def _draw(self) -> str:
        view, layers = self._panel.require_view(), self._panel.viewer.layers
        if (layer := self._layer()) is None:
            layers.append(layer := annotating.new_mask(view.frame))
            view.collect()
            self._workspace.changed.emit()
        layers.selection.active, layer.visible = layer, True
        layer.mode = "add_rectangle" if isinstance(layer, Shapes) else "paint"
        if isinstance(layer, Shapes) and not self._keeps_tool:
            after_next_shape(layer, lambda: setattr(layer, "mode", "pan_zoom"))
        return "Drag over what is to be left out."

    def _refresh(self) -> None:
        layer = self._layer()
        self._panel.show_row(self.keep, layer is not None)
        with self.keep.changed.blocked():
            self.keep.value = layer is not None and bool(notes(layer).get("keep"))


def _can_mask(layer: Layer) -> bool:
    return isinstance(layer, Labels | Shapes) and not result_layers.role_of(layer) and not notes(layer).get("annotates")
