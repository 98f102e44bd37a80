"""Edge maps as layers: showing ours at a threshold, and taking in ours or another tool's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from magicgui.widgets import FloatSlider
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer
from psygnal import SignalInstance
from scipy import ndimage as ndi

from ...core.arrays import Array, FloatImage, ImageLike
from ...core.errors import SketchEdgesError
from ...core.image.edge_maps import as_edge_map
from ...core.image.planes import require_fits_in_memory
from ...core.progress import Progress, silent
from ...core.tiling import within
from ...edges.detection.viewing import THIN, EdgeTiles, at_threshold
from ...edges.model import Model
from ..layers import results
from ..layers.frames import Frame
from ..layers.pyramids import pyramid
from ..layers.sources import Source, full_resolution
from .panel import Panel
from .pickers import LayerPicker

EDGE_COLOUR, PREVIEW_COLOUR = "#00e5ff", "#ffe600"

edges_shown = SignalInstance((object,))
"""Carries the `EdgeMaps` that have just been drawn, so that sliders and pickers can follow."""


@dataclass(eq=False)
class EdgeMaps:
    """A dense and a thin map of one frame, in memory or as tiles that are detected on demand."""

    frame: Frame
    maps: tuple[ImageLike, ImageLike] | EdgeTiles
    threshold: float = 0.5
    role: str | None = None
    """That of the Labels layer of thin edges, or None for another tool's map."""
    model: Model | None = None
    source: Source | None = None
    volume: bool = False

    def read(self, which: int, area: Frame, progress: Progress = silent) -> FloatImage:
        """Return `PROBABILITY` or `THIN` in a part of the frame."""
        require_fits_in_memory(area.shape, "This step")
        window = within(area.window, self.frame.window)
        if isinstance(self.maps, EdgeTiles):
            return self.maps.read(which, window, progress)
        values = self.maps[which][window]
        return np.asarray(values) if self.role else as_edge_map(values)

    def show_map(self, viewer: ViewerModel, role: str, which: int) -> None:
        style = {"colormap": "magma", "contrast_limits": (0, 1), "rgb": False, "visible": False, "cache": False}
        results.show(viewer, self.frame, role, Image, self._data(which), self, **style)

    def show_edges(self, viewer: ViewerModel, threshold: float) -> None:
        assert self.role is not None
        self.threshold = threshold
        edges = self._data(THIN, threshold)
        colours = results.palette(PREVIEW_COLOUR if self.role == "preview" else EDGE_COLOUR)
        results.show(viewer, self.frame, self.role, Labels, edges, self, colormap=colours, opacity=1, cache=False)
        edges_shown.emit(self)

    def set_threshold(self, viewer: ViewerModel, threshold: float) -> None:
        self.show_edges(viewer, threshold)
        results.spotlight(viewer, self.frame.layer, self.role or "")

    def _data(self, which: int, threshold: float | None = None) -> ImageLike:
        if isinstance(self.maps, EdgeTiles):
            return pyramid(self.maps, which, threshold, self.frame.channel_axis)
        return at_threshold(self.maps[which], threshold)


def own_edges(layer: Layer | None) -> EdgeMaps | None:
    result = results.result_of(layer)
    return result.content if result and isinstance(result.content, EdgeMaps) else None


def root_of(layer: Any) -> Any:
    """Return the layer that results from this edge map belong to: its image, if it is one of ours."""
    return edges.frame.layer if (edges := own_edges(layer)) else layer


def edges_of(layer: Layer) -> EdgeMaps:
    """Return the maps behind one of our layers, with any corrections by hand, or else the layer's own values."""
    if (edges := own_edges(layer)) is None:
        if getattr(layer, "rgb", False):
            raise SketchEdgesError(
                f'An edge map has one value a pixel, but layer "{layer.name}" is in colour. Run Detect on it first.'
            )
        data = full_resolution(layer)
        return EdgeMaps(Frame.of(layer), (data, data))
    if not results.is_edited(layer):
        return edges
    assert isinstance(edges.maps, tuple), "lazy layers cannot be painted"
    return replace(edges, maps=_corrected(*edges.maps, edges.threshold, edges.frame.from_layer(layer.data) > 0))


def _corrected(dense: Array, thin: Array, threshold: float, kept: Array) -> tuple[Array, Array]:
    """What the user drew is certain, and what they erased is gone, with its flanks."""
    shown = thin >= np.float32(threshold)
    drawn, erased = kept & ~shown, shown & ~kept
    flanks = ndi.maximum_filter(erased, 5, axes=(-2, -1)) & ~kept
    return np.where(drawn, 1, dense * ~flanks), np.where(drawn, 1, thin * ~erased)


class EdgePicker(LayerPicker):
    """Chooses an edge map. By default it moves to the latest thin edges, but never to a preview of one view."""

    def __init__(self, panel: Panel, prefers: Callable[[Layer], bool] | None = None) -> None:
        super().__init__(
            panel,
            "Edges",
            "A result of Detect, or an edge map from any other tool.",
            "There is no edge map to work on. Run Detect first, or choose another tool's map as Edges.",
            lambda layer: isinstance(layer, Image | Labels) and (not results.role_of(layer) or bool(own_edges(layer))),
            prefers or (lambda layer: results.role_of(layer) in ("edges", "thin edges")),
        )
        edges_shown.connect(self._on_shown)

    def _on_shown(self, edges: EdgeMaps) -> None:
        if layer := results.find(self._panel.viewer, edges.frame.layer, edges.role or ""):
            self.offer(layer)


class ThresholdSlider(FloatSlider):
    """Redraws at once the thin edges that `current` returns."""

    def __init__(self, panel: Panel, current: Callable[[], EdgeMaps | None]) -> None:
        tooltip = "Edges weaker than this are hidden. Contours and regions still see them."
        super().__init__(label="Threshold", tooltip=tooltip, min=0.01, max=1.0, step=0.01, value=0.2)
        self._viewer, self._current = panel.viewer, current
        self.exact = self.value
        """The threshold, which the slider can only show rounded."""
        panel.when(self.changed, self._redraw)
        edges_shown.connect(self._follow)

    def set_quietly(self, threshold: float) -> None:
        with self.changed.blocked():
            self.value = min(max(threshold, self.min), self.max)
        self.exact = threshold

    def _redraw(self) -> None:
        self.exact = round(self.value, 5)
        if edges := self._current():
            edges.set_threshold(self._viewer, self.exact)

    def _follow(self, edges: EdgeMaps) -> None:
        if edges is self._current() and edges.threshold != self.exact:
            self.set_quietly(edges.threshold)
