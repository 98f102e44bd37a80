"""The painting half of the Train dock: the annotation layer, its brushes, and accepting what was detected."""

from collections.abc import Callable
from typing import Any

import numpy as np
from magicgui.widgets import PushButton
from napari.layers import Image, Labels, Layer
from psygnal import Signal
from qtpy.QtGui import QColor, QIcon, QPixmap

from ...annotations.strokes import Outline, rasterise, unpainted
from ...core.arrays import Mask
from ...core.errors import SketchEdgesError
from ...core.settings.training import BOUNDARY, NOT_BOUNDARY, UNPAINTED
from ...core.tiling import middle, within
from ...edges.detection.viewing import THIN
from ..controls.edges import edges_of, own_edges
from ..controls.jobs import attempt
from ..controls.panel import Panel
from ..controls.pickers import Choice, ImagePicker, LayerPicker
from ..layers import annotating, results
from ..layers.frames import Frame
from ..layers.notes import notes, remember

KINDS = [("Strokes", "strokes"), ("Full outlines", "outlines"), ("Region labels", "regions")]
KEYS = {BOUNDARY: "B", NOT_BOUNDARY: "N"}
HINTS = {
    BOUNDARY: "Paint along a few boundaries. Then press N, and paint over what is not one.",
    NOT_BOUNDARY: "Paint over background, and over edges that you don't want.",
    UNPAINTED: "What you erase is unknown again.",
}


def kind_box() -> Choice:
    tooltip = "Strokes: 1 on a boundary, 2 off it. Outlines: lines round whole objects. Regions: a label an object."
    return Choice("Kind", tooltip, KINDS)


class Painter:
    """Keeps the chosen image, its annotation and the brush in step."""

    changed = Signal()
    kind_changed = Signal()

    def __init__(self, panel: Panel, image: ImagePicker) -> None:
        self._panel, self._viewer, self._image = panel, panel.viewer, image
        self._accepting = panel.new_runner()
        self._brushes = dict(annotating.BRUSHES)
        self._current: Layer | None = None
        tooltip = (
            "The truth for this image: Labels, Shapes, or an opened mask. Every image that has one is learnt from."
        )
        self.annotation = LayerPicker(panel, "Annotation", tooltip, "", self._is_candidate, lambda layer: False)
        self.kind = kind_box()
        self.new = panel.button("New", "Add another annotation layer that fits this image.", self._add)
        self.boundary = self._brush("Boundary (B)", "Paint along a boundary.", BOUNDARY)
        self.background = self._brush("Not a boundary (N)", "Paint over what is not a boundary.", NOT_BOUNDARY)
        self.erase = self._brush("Erase", "Erase strokes (E). Ctrl+Z undoes.", UNPAINTED)
        self.accept_edges = panel.button("Accept edges", "Add the edges in view to the annotation.", self._take_edges)
        self.accept_contours = panel.button(
            "Accept contours", "Add the selected contours, or else all, to the annotation.", self._take_contours
        )
        self.annotation.chosen.connect(self._on_annotation)
        self.kind.changed.connect(self._on_kind)
        image.picker.chosen.connect(self._bring_forward)
        image.picker.changed.connect(self.sync)
        for event in (self._viewer.layers.events.inserted, self._viewer.layers.events.removed):
            event.connect(self.sync)
        self._viewer.layers.selection.events.active.connect(self._on_active)
        self.sync()

    def sync(self) -> None:
        """Show the annotation that the chosen image has."""
        own = [layer for image, layer in annotating.pairs(self._viewer) if image is self._image.layer]
        if self.annotation.layer not in own:
            self.annotation.layer = own[-1] if own else None
        self._current = self.annotation.layer
        if self._current is not None:
            self.kind.value = notes(self._current).get("kind", self.kind.value)
        if isinstance(self._current, Labels):
            for label, key in KEYS.items():
                self._current.bind_key(key, self._key_action(label), overwrite=True)
        is_strokes = self.kind.value == "strokes"
        self.background.enabled = is_strokes
        self.boundary.text = "New region (B)" if self.kind.value == "regions" else "Boundary (B)"
        self.changed.emit()

    def take_brush(self, label: int) -> str:
        layer = self._labels()
        if layer.mode == "paint" and layer.selected_label in self._brushes:
            self._brushes[layer.selected_label] = layer.brush_size
        self._bring_forward()
        self._viewer.layers.selection.active = layer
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

    def _brush(self, text: str, tooltip: str, label: int) -> PushButton:
        button = self._panel.button(text, tooltip, lambda: self.take_brush(label))
        if label in annotating.COLOURS:
            swatch = QPixmap(10, 10)
            swatch.fill(QColor(annotating.COLOURS[label]))
            button.native.setIcon(QIcon(swatch))
        return button

    def _key_action(self, label: int) -> Callable[[Layer], None]:
        return lambda layer: attempt(self._panel.status, lambda: self.take_brush(label))

    def _is_candidate(self, layer: Layer) -> bool:
        return layer is not self._image.layer and annotating.can_annotate(layer) and not own_edges(layer)

    def _add(self) -> str:
        self.annotation.layer = annotating.new_annotation(self._viewer, self._image.source().frame, self.kind.value)
        self.sync()
        return self.take_brush(BOUNDARY)

    def _labels(self) -> Labels:
        if self.annotation.layer is None:
            self._add()
        layer = self.annotation.layer
        if not isinstance(layer, Labels) or not isinstance(layer.data, np.ndarray):
            raise SketchEdgesError(f'Layer "{layer.name}" cannot be painted on. Press New for one that can.')
        return layer

    def _take_edges(self) -> None:
        image = self._image.picker.require()
        found = (results.find(self._viewer, image, role) for role in ("edges", "thin edges", "preview"))
        own = [layer for layer in found if layer is not None and (layer.visible or results.role_of(layer) != "preview")]
        if not own:
            raise SketchEdgesError(f'There are no edges of "{image.name}". Run Detect first, or paint for a preview.')
        edges, frame = edges_of(max(own, key=lambda layer: layer.visible)), self._target()
        area = frame.overlap(
            edges.frame.cropped(middle(edges.frame.visible(self._viewer), 4096)), "Edges and annotation"
        )
        threshold = np.float32(edges.threshold)
        self._accept(frame, area, lambda progress: edges.read(THIN, area, progress) >= threshold)

    def _take_contours(self) -> None:
        image = self._image.picker.require()
        if (shapes := results.find(self._viewer, image, "contours")) is None:
            raise SketchEdgesError(f'There are no contours of "{image.name}". Group some in Contours first.')
        chosen = list(shapes.selected_data) or None
        frame = self._target()
        outlines = [
            Outline(tuple(plane - frame.origin[:-2]), points - frame.origin[-2:], closed)
            for plane, points, closed in annotating.outlines_of(frame, shapes, chosen)
        ]
        self._accept(frame, frame, lambda progress: rasterise(outlines, frame.shape, filled=False) > 0)

    def _target(self) -> Frame:
        if self.kind.value == "regions":
            raise SketchEdgesError("Lines are no region labels. Choose a result of Regions as the Annotation instead.")
        return annotating.painted_on(self._image.source().frame, self._labels(), self.kind.value).frame

    def _accept(self, frame: Frame, area: Frame, find: Callable[[Any], Mask]) -> None:
        layer = self._labels()

        def paint(found: Mask) -> str:
            has_channel_axis = layer.ndim > len(frame.shape)
            plain = layer.data[(slice(None),) * (frame.channel_axis or 0) + (0,)] if has_channel_axis else layer.data
            pixels = (
                np.transpose(unpainted(plain[within(area.window, frame.window)], found)) + area.origin - frame.origin
            )
            if has_channel_axis:
                pixels = np.insert(pixels, frame.channel_axis or 0, 0, axis=1)
            layer.data_setitem(tuple(pixels.T), BOUNDARY)
            self.take_brush(UNPAINTED)
            return f"Accepted {len(pixels):,} pixels as boundary. Erase the wrong ones, or undo with Ctrl+Z."

        self._accepting.start("Accepting", find, paint, [layer, frame.layer])

    def _on_annotation(self) -> None:
        layer, image = self.annotation.layer, self._image.layer
        if self._current is not None and (layer is None or annotating.image_of(self._viewer, layer) is not image):
            annotating.unpair(self._current)
        if layer is not None and image is not None:
            annotating.pair(image, layer, notes(layer).get("kind", self.kind.value))
        self.sync()

    def _on_kind(self, kind: str) -> None:
        if self._current is not None and notes(self._current).get("kind") != kind:
            remember(self._current, kind=kind)
            self.kind_changed.emit()
        self.sync()

    def _on_active(self, event: Any) -> None:
        if not results.is_adding() and (image := annotating.image_of(self._viewer, event.value)) is not None:
            self._image.picker.layer = image
            self.annotation.layer = event.value
            self.sync()

    def _bring_forward(self) -> None:
        """Hide what would cover the chosen image, and what belongs to another."""
        if (image := self._image.layer) is None:
            return
        layers = self._viewer.layers
        for layer in layers:
            result = results.result_of(layer)
            owner = result.frame.layer if result else annotating.image_of(self._viewer, layer)
            covers = (
                isinstance(layer, Image) and layer.blending != "additive" and layers.index(layer) > layers.index(image)
            )
            if layer is image or (owner is image and result is None):
                layer.visible = True
            elif owner is not image and (owner is not None or covers):
                layer.visible = False
