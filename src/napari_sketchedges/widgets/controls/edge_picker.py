"""Choosing the edges that contours or regions are made from: those of the image, or another tool's map."""

from collections.abc import Callable

import numpy as np
from napari.layers import Image, Labels, Layer

from ...core.errors import SketchEdgesError
from ..layers import result_layers
from ..layers.notes import notes
from ..workspace.view import View
from ..workspace.workspace import Workspace
from .panel import Panel
from .pickers import Choice, LayerBox

NO_EDGES = "There is no edge map to work on. Open an image, or choose another tool's map as Edges."


def edge_box() -> Choice:
    return Choice("Edges", "A result of Detect, or an edge map from any other tool.")


def can_be_edges(layer: Layer) -> bool:
    is_drawing = notes(layer).get("annotates") or notes(layer).get("masks")
    roles = (None, "edges", "thin edges", "probability", "thin map")
    return isinstance(layer, Image | Labels) and not is_drawing and result_layers.role_of(layer) in roles


def holds_regions(layer: Layer) -> bool:
    """A Labels layer of edges has one label, and one of regions has many."""
    if not isinstance(layer, Labels) or result_layers.role_of(layer) or not isinstance(layer.data, np.ndarray):
        return False
    return bool(((layer.data != 0) & (layer.data != layer.data.max())).any())


def view_behind(workspace: Workspace, layer: Layer) -> View:
    """The analysis whose edges a layer shows, or else that of the layer as an edge map."""
    if (result := result_layers.result_of(layer)) is not None:
        return result.owner
    if holds_regions(layer):
        raise SketchEdgesError(f'Layer "{layer.name}" holds regions, not edges. Take it up in Regions.')
    return workspace.view_of(layer, as_map=True)


def edge_picker(panel: Panel, take_regions: Callable[[Layer], None] | None = None) -> LayerBox:
    workspace = panel.workspace

    def shown() -> Layer | None:
        view = workspace.current
        if view is None or view.edges.layer is not None:
            return view and view.edges.layer
        return view.layer if view.is_map else None

    def choose(layer: Layer | None) -> None:
        if layer is not None and take_regions and holds_regions(layer):
            take_regions(layer)
        else:
            workspace.select(workspace.picture if layer is None else view_behind(workspace, layer))

    return LayerBox(panel, edge_box(), can_be_edges, shown, choose, "(detected in the image)")


def require_edges(workspace: Workspace) -> View:
    if workspace.current is None:
        raise SketchEdgesError(NO_EDGES)
    return workspace.current
