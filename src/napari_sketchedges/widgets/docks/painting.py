"""The painting half of the Train dock: the annotation layer, its brushes, and accepting what was detected."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import PushButton
from napari.layers import Labels, Layer
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QComboBox

from ...annotations.strokes import rasterise
from ...core.arrays import Mask
from ...core.errors import SketchEdgesError
from ...core.settings.training import BACKGROUND, BOUNDARY, NOT_BOUNDARY, UNPAINTED
from ...core.tiling import middle, within
from ..controls.image_picker import ImagePicker
from ..controls.panel import Panel
from ..controls.pickers import Choice, LayerBox
from ..layers import annotating, foreground, result_layers
from ..layers.frames import Frame
from ..layers.notes import notes, remember
from ..workspace.jobs import reporting
from .tracing import Tracer

LARGEST_ACCEPTED = 4096
"""The side of the most that one press of Accept edges takes."""
KINDS = [("Strokes", "strokes"), ("Full outlines", "outlines"), ("Region labels", "regions")]
KEYS = {BOUNDARY: "B", NOT_BOUNDARY: "N", BACKGROUND: "G"}
HINTS = {
    BOUNDARY: "Paint along a few boundaries. Then press N, and paint over what is not one.",
    NOT_BOUNDARY: "Paint between the boundaries, and over edges that you don't want.",
    BACKGROUND: "Paint outside every object. That is then no region, and Not a boundary means inside one.",
    UNPAINTED: "What you erase is unknown again.",
}


def kind_box() -> Choice:
    tooltip = "Strokes: 1 on a boundary, 2 off it. Outlines: lines round whole objects. Regions: a label an object."
    return Choice("Kind", tooltip, KINDS)


class Painter:
    """Keeps the chosen image, its annotation and the brush in step."""

    def __init__(self, panel: Panel, image: ImagePicker) -> None:
        self._panel, self._viewer, self._workspace, self._image = panel, panel.viewer, panel.workspace, image
        self._accepting = panel.new_runner()
        self._brushes = dict(annotating.BRUSHES)
        self._latest: Layer | None = None
        """Of an image's annotation layers, the one that was last chosen or selected."""

        tooltip = (
            "The truth for this image: Labels, Shapes, or an opened mask. Every image that has one is learnt from."
        )
        self.annotation = LayerBox(panel, Choice("Annotation", tooltip), self._is_candidate, self._own, self._choose)
        self.kind = kind_box()
        self.kind.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.new = panel.button("New", "Add another annotation layer that fits this image.", self._add)
        self.boundary = self._brush("Boundary (B)", "Paint along a boundary.", BOUNDARY)
        self.background = self._brush("Background (G)", "Paint what belongs to no object.", BACKGROUND)
        self.not_boundary = self._brush("Not a boundary (N)", "Paint over what is not a boundary.", NOT_BOUNDARY)
        self.erase = self._brush("Erase", "Erase strokes (E). Ctrl+Z undoes.", UNPAINTED)
        self.accept_edges = panel.button("Accept edges", "Add the edges in view to the annotation.", self._take_edges)
        self.accept_contours = panel.button(
            "Accept contours", "Add the selected contours, or else all, to the annotation.", self._take_contours
        )
        self.tracer = Tracer(panel, self._select, self._own)
        panel.when(self.kind.changed, self._on_kind)
        panel.left.connect(self._put_brush_down)
        panel.listen(self._viewer.layers.selection.events.active, self._on_active)
        panel.mirror(self._refresh)

    def _own(self) -> Layer | None:
        own = [layer for image, layer in annotating.pairs(self._viewer) if image is self._image.layer]
        return self._latest if self._latest in own else own[-1] if own else None

    def _refresh(self) -> None:
        """Show the annotation that the chosen image has."""
        if (layer := self._own()) is not None:
            with self.kind.changed.blocked():
                self.kind.value = notes(layer).get("kind", self.kind.value)
        if isinstance(layer, Labels):
            for label, key in KEYS.items():
                layer.bind_key(key, self._key_action(partial(self.take_brush, label)), overwrite=True)
            layer.bind_key("T", self._key_action(self.tracer.toggle), overwrite=True)
        is_strokes = self.kind.value == "strokes"
        self.not_boundary.enabled = self.background.enabled = is_strokes
        self.boundary.text = "New region (B)" if self.kind.value == "regions" else "Boundary (B)"

    def take_brush(self, label: int) -> str:
        layer = self._select()
        layer.mode = "erase" if label == UNPAINTED else "paint"
        if label == UNPAINTED:
            return HINTS[label]
        if self.kind.value == "regions":
            layer.selected_label = int(layer.data.max()) + 1
            return "Fill one object, then press B for the next."
        if self.kind.value == "outlines":
            layer.selected_label, layer.brush_size = BOUNDARY, self._brushes[BOUNDARY]
            return "Draw the whole outline of a few objects."
        layer.selected_label, layer.brush_size = label, self._brushes[label]
        return HINTS[label]

    def _select(self) -> Labels:
        """Make the annotation ready for another tool."""
        self._keep_brush_size(layer := self._labels())
        foreground.bring_forward(self._viewer, self._image.layer)
        self._viewer.layers.selection.active, layer.visible = layer, True
        return layer

    def _put_brush_down(self) -> None:
        """In another step a click is meant for its results, and must not leave a stroke."""
        if (layer := self._own()) is not None and layer.mode in ("paint", "erase"):
            self._keep_brush_size(layer)
            layer.mode = "pan_zoom"

    def _keep_brush_size(self, layer: Labels) -> None:
        if layer.mode == "paint" and layer.selected_label in self._brushes:
            self._brushes[layer.selected_label] = layer.brush_size

    def _brush(self, text: str, tooltip: str, label: int) -> PushButton:
        button = self._panel.button(text, tooltip, lambda: self.take_brush(label))
        if label in annotating.COLOURS:
            swatch = QPixmap(10, 10)
            swatch.fill(QColor(annotating.COLOURS[label]))
            button.native.setIcon(QIcon(swatch))
        return button

    def _key_action(self, action: Callable[[], str]) -> Callable[[Layer], None]:
        return lambda layer: reporting(self._panel.status, action)

    def _is_candidate(self, layer: Layer) -> bool:
        is_free = result_layers.role_of(layer) in (None, "regions", "contours") and not notes(layer).get("masks")
        return layer is not self._image.layer and annotating.can_annotate(layer) and is_free

    def _add(self) -> str:
        self._latest = annotating.new_annotation(self._viewer, self._workspace.require_picture().frame, self.kind.value)
        self._workspace.notice_layers()
        return self.take_brush(BOUNDARY)

    def _labels(self) -> Labels:
        if self.annotation.layer is None:
            self._add()
        layer = self.annotation.layer
        if not isinstance(layer, Labels) or not isinstance(layer.data, np.ndarray):
            raise SketchEdgesError(f'Layer "{layer.name}" cannot be painted on. Press New for one that can.')
        return layer

    def _take_edges(self) -> None:
        view = self._workspace.require_picture()
        own = result_layers.layers_of(self._viewer, view)
        preview = own.get("preview")
        if (layer := preview if preview is not None and preview.visible else own.get("edges")) is None:
            raise SketchEdgesError(
                f'There are no edges of "{view.layer.name}". Run Detect first, or paint for a preview.'
            )
        shown, frame = result_layers.result_of(layer).frame, self._target()  # type: ignore[union-attr]
        area = frame.overlap(
            shown.cropped(middle(shown.visible(self._viewer), LARGEST_ACCEPTED)), "Edges and annotation"
        )
        if preview is not None and layer is preview:
            found = shown.from_layer(preview.data)[within(area.window, shown.window)] > 0
            self._accept(frame, area, lambda progress: found)
        else:
            settled = view.settled()
            threshold = np.float32(settled.threshold)
            self._accept(frame, area, lambda progress: settled.thin_in(area.window, progress) >= threshold)

    def _take_contours(self) -> None:
        view = self._workspace.require_picture()
        if (shapes := view.contours.layer) is None:
            raise SketchEdgesError(f'There are no contours of "{view.layer.name}". Group some in Contours first.')
        lines, frame = annotating.outlines_of(view.frame, shapes, list(shapes.selected_data) or None), self._target()
        self._accept(frame, frame, lambda progress: rasterise(lines, view.frame.shape, filled=False)[frame.window] > 0)

    def _target(self) -> Frame:
        if self.kind.value == "regions":
            raise SketchEdgesError("Lines are no region labels. Choose a result of Regions as the Annotation instead.")
        return annotating.paintable_part(self._workspace.require_picture().frame, self._labels())

    def _accept(self, frame: Frame, area: Frame, find: Callable[[Any], Mask]) -> None:
        layer = self._labels()

        def paint(found: Mask) -> str:
            count = annotating.paint(layer, frame.uncropped(), np.argwhere(found) + area.origin, BOUNDARY)
            self.take_brush(UNPAINTED)
            return f"Accepted {count:,} pixels as boundary. Erase the wrong ones, or undo with Ctrl+Z."

        self._accepting.start("Accepting", find, paint, [layer, frame.layer])

    def _choose(self, layer: Layer | None) -> None:
        view, earlier = self._workspace.require_picture(), self._own()
        if earlier is not None and (layer is None or annotating.image_of(self._viewer, layer) is not view.layer):
            annotating.unpair(earlier)
        if layer is not None:
            kind = notes(layer).get("kind", self.kind.value)
            if (result := result_layers.result_of(layer)) is not None:
                # It is the user's truth from now on, which no rerun may replace.
                kind = "regions" if result.role == "regions" else "outlines"
                result.owner.collect()
                result.owner.let_go(layer)
                if isinstance(layer, Labels):
                    remember(layer, window=[(span.start, span.stop) for span in result.frame.window])
            annotating.pair(view.layer, layer, kind)
        self._latest = layer
        self._workspace.notice_layers()
        self._workspace.changed.emit()

    def _on_kind(self) -> None:
        if (layer := self._own()) is not None:
            remember(layer, kind=self.kind.value)
        self._workspace.notice_layers()
        self._refresh()

    def _on_active(self, event: Any) -> None:
        if not result_layers.is_adding() and annotating.image_of(self._viewer, event.value) is not None:
            self._latest = event.value
            self.annotation.refresh()
            self._refresh()
