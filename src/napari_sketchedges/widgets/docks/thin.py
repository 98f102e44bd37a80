"""The Thin edges dock."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer

from ...core.settings.detection import NmsSettings
from ...core.thinning.nms import thin_edges
from ..controls.edge_picker import can_be_edges, edge_box
from ..controls.pickers import LayerPicker
from ..controls.step import StepPanel
from ..layers import result_layers
from ..workspace.view import View


class ThinWidget(StepPanel):
    """Reduces any tool's soft edge map to lines one pixel wide."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose a soft edge map from any tool, and press Thin edges.")
        missing = "There is no edge map to thin. Open one, and choose it as Edges."
        self.edges = LayerPicker(self, edge_box(), missing, _can_be_thinned, _is_soft_map)
        self.add(self.edges.box, self.area)
        self.form = self.bind(self.add_form(NmsSettings), "edges")
        self.run = self.button("Thin edges", "Keep only the crest of each edge.", self._start, main=True)
        self.threshold = self.threshold_slider()
        self.add(self.run, self.threshold)
        self.edges.changed.connect(self.workspace.changed.emit)
        self.finish_building(warm_up)

    @property
    def view(self) -> View | None:
        return self.workspace.views.get((self.edges.layer, True))

    def focus(self) -> None:
        self.workspace.select(self.workspace.view_of(self.edges.require(), as_map=True))

    def describe(self, view: View) -> str | None:
        is_thinned = "edges" in view.wanted and view.analysis.settings.nms is not None
        return "Done. Move Threshold to taste, then go on to Contours, Regions or Evaluate." if is_thinned else None

    def _start(self) -> None:
        view = self.workspace.view_of(self.edges.require(), as_map=True)
        view.area_choice = self.area.value
        self.focus()
        self.workspace.adjust(view.analysis.settings.nms or NmsSettings())
        self.run_on(view, "edges")


def _can_be_thinned(layer: Layer) -> bool:
    return can_be_edges(layer) and result_layers.role_of(layer) in (None, "probability")


def _is_soft_map(layer: Layer) -> bool:
    return isinstance(layer, Image) and not layer.rgb


def warm_up() -> None:
    thin_edges(np.eye(16, dtype=np.float32))
