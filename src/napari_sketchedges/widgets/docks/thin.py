"""The Thin edges dock."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image

from ...core.progress import Progress
from ...core.settings.detection import NmsSettings
from ...core.thinning.nms import thin_edges
from ...edges.detection.viewing import PROBABILITY, THIN
from ..controls.edges import EdgeMaps, EdgePicker, ThresholdSlider, edges_of, root_of
from ..controls.panel import Panel
from ..controls.pickers import area_box, area_of
from ..layers import results


class ThinWidget(Panel):
    """Reduces any tool's soft edge map to lines one pixel wide."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose a soft edge map from any tool, and press Thin edges.")
        self.edges = EdgePicker(self, lambda layer: _is_soft_map(layer) and results.role_of(layer) != "thin map")
        self.area = area_box()
        self.add(self.edges.box, self.area)
        self.form = self.add_form(NmsSettings)
        self.run = self.button("Thin edges", "Keep only the crest of each edge.", self._start, main=True)
        self.threshold = ThresholdSlider(self, self._shown_edges)
        self.add(self.run, self.threshold)
        self.stale_when(self.edges.changed, self.area.changed, self.form.changed)
        self.warm_up(warm_up)

    def _shown_edges(self) -> EdgeMaps | None:
        return results.content_of(self.viewer, root_of(self.edges.layer), "thin edges")

    def _start(self) -> None:
        layer, settings = self.edges.require(), self.form.value
        edges = edges_of(layer)
        area = area_of(self.viewer, edges.frame, self.area.value)

        def work(progress: Progress) -> EdgeMaps:
            dense = edges.read(PROBABILITY, area, progress)
            thin = thin_edges(dense, settings, progress=progress)
            return EdgeMaps(area, (dense, thin), role="thin edges", model=edges.model, source=edges.source)

        self.jobs.start("Thinning edges", work, self._show, [layer, area.layer])

    def _show(self, edges: EdgeMaps) -> str:
        edges.show_map(self.viewer, "thin map", THIN)
        edges.show_edges(self.viewer, self.threshold.exact)
        results.spotlight(self.viewer, edges.frame.layer, "thin edges")
        return "Done. Move Threshold to taste, then go on to Contours, Regions or Evaluate."


def _is_soft_map(layer: object) -> bool:
    return isinstance(layer, Image) and not layer.rgb


def warm_up() -> None:
    thin_edges(np.eye(16, dtype=np.float32))
