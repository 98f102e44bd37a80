"""Copying an image's annotation and mask layers into its analysis, whenever they change."""

from collections.abc import Callable
from typing import Any

from napari.components import ViewerModel
from napari.layers import Labels, Layer, Shapes

from ...analysis import Analysis
from ...analysis.drawings import AreaMask, Drawing, Strokes
from ...core.errors import SketchEdgesError
from ..layers import annotating, result_layers
from ..layers.frames import Frame
from ..layers.notes import notes


def on_finished_change(layer: Layer, callback: Callable[[Any], None], connect: bool = True) -> None:
    """Listen for what a person does to a layer. On Labels, undo emits only `set_data`, as a change of plane does."""
    for name in ("data", "paint", "set_data") if isinstance(layer, Labels) else ("data",):
        event = getattr(layer.events, name)
        (event.connect if connect else event.disconnect)(callback)


def is_unfinished(event: Any) -> bool:
    """Shapes report a change before it happens too."""
    return isinstance(event.source, Shapes) and str(getattr(event, "action", "")).endswith("ing")


class DrawnLayers:
    """The layers that annotate or mask one image."""

    def __init__(self, viewer: ViewerModel, on_change: Callable[[], None]) -> None:
        self._viewer, self._on_change = viewer, on_change
        self._read: dict[Layer, tuple[tuple, Drawing | SketchEdgesError]] = {}
        """For each layer, how it was linked when it was last read, and what it held."""
        self._changed: set[Layer] = set()
        self._point = viewer.dims.point

    @property
    def layers(self) -> list[Layer]:
        return list(self._read)

    @property
    def mask_layer(self) -> Layer | None:
        masks = (layer for layer, (link, _) in self._read.items() if link[0] == "masks")
        return next((layer for layer in masks if layer in self._viewer.layers), None)

    def holds_work(self, layer: Layer) -> bool:
        drawing = self._read.get(layer, (None, None))[1]
        return isinstance(drawing, Drawing) and not drawing.is_blank

    def require_readable(self, link: str) -> None:
        """Raise the reason why a layer that "annotates" or "masks" could not be read, if there is one."""
        for (kind, *_), drawing in self._read.values():
            if kind == link and isinstance(drawing, SketchEdgesError):
                raise SketchEdgesError(str(drawing))

    def show(self, frame: Frame, analysis: Analysis) -> None:
        """Add a layer for each drawing of an analysis that has been opened."""
        for drawing in filter(None, (analysis.inputs.mask, *analysis.inputs.strokes)):
            layer = annotating.layer_of(frame, drawing)
            self._read[layer] = self._link(layer, frame), drawing
            result_layers.add_quietly(self._viewer, layer)
            on_finished_change(layer, self._on_event)

    def collect(self, frame: Frame, analysis: Analysis, thorough: bool) -> None:
        """Read the layers that have reported a change or, to be `thorough`, all: a script may write without a word."""
        links = {layer: link for layer in self._viewer.layers if (link := self._link(layer, frame))}
        before = self._drawings(Strokes), self._drawings(AreaMask)
        for layer in self._read.keys() ^ links.keys():
            on_finished_change(layer, self._on_event, connect=layer in links)
        earlier, self._read = self._read, {}
        for layer, link in links.items():
            old_link, old = earlier.get(layer, (None, None))
            if old is None or thorough or link != old_link or layer in self._changed:
                new = self._copy(layer, link, frame)
                old = old if isinstance(old, Drawing) and isinstance(new, Drawing) and old.equals(new) else new
            self._read[layer] = link, old
        self._changed.clear()
        if (strokes := self._drawings(Strokes)) != before[0]:
            analysis.update(strokes=strokes)
        if (masks := self._drawings(AreaMask)) != before[1]:
            # Until something is drawn, a new mask must not cost a detection, nor leave everything out.
            mask = next((each for each in masks if not each.is_blank), None)
            if mask is not analysis.inputs.mask:
                analysis.update(mask=mask)

    def close(self) -> None:
        for layer in self._read:
            on_finished_change(layer, self._on_event, connect=False)
        self._read = {}

    def _drawings(self, kind: type) -> tuple:
        return tuple(drawing for _, drawing in self._read.values() if isinstance(drawing, kind))

    def _link(self, layer: Layer, frame: Frame) -> tuple:
        for link, how in (("masks", "keep"), ("annotates", "kind")):
            if annotating.image_of(self._viewer, layer, link) is frame.layer:
                return link, notes(layer).get(how), frame.channel_axis, frame.shape
        return ()

    def _copy(self, layer: Layer, link: tuple, frame: Frame) -> Drawing | SketchEdgesError:
        try:
            if link[0] == "masks":
                drawing: Drawing = annotating.mask_in(frame, layer, bool(link[1]))
            else:
                drawing = annotating.strokes_in(frame, layer, link[1])
        except SketchEdgesError as error:
            return error
        annotating.attach(layer, frame)
        return drawing

    def _on_event(self, event: Any) -> None:
        has_moved, self._point = self._point != self._viewer.dims.point, self._viewer.dims.point
        if not is_unfinished(event) and not (event.type == "set_data" and has_moved):
            self._changed.add(event.source)
            self._on_change()
