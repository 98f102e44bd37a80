"""The one keeper of result layers: whose each is, and what it shows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer
from napari.utils.colormaps import CyclicLabelColormap

from ...core.arrays import Array, ImageLike
from .canvas import canvas_of
from .following import follow
from .frames import Frame

OVERLAYS = (
    "edges",
    "thin edges",
    "contours",
    "regions",
    "preview",
    "preview regions",
    "snapped",
    "uncertainty",
    "matches",
    "values",
    "walls",
    "branches",
)
EDITABLE = ("edges", "thin edges", "regions")
"""The Labels layers whose brush makes edits. On any other, paint would be lost at the next redraw."""


@dataclass(frozen=True, eq=False)
class Result:
    """What a result layer is: whose, its role, such as "edges", and its place."""

    owner: Any
    role: str
    frame: Frame


_results: "WeakKeyDictionary[Layer, Result]" = WeakKeyDictionary()
_arriving: list[Layer] = []


def is_adding() -> bool:
    """Whether the layers are changing because a result is being added, rather than by the user's wish."""
    return bool(_arriving)


def result_of(layer: Layer | None) -> Result | None:
    return None if layer is None else _results.get(layer)


def role_of(layer: Layer | None) -> str | None:
    return result.role if (result := result_of(layer)) else None


def layers_of(viewer: ViewerModel, owner: Any) -> dict[str, Any]:
    """An owner's layers, by role."""
    return {result.role: layer for layer in viewer.layers if (result := result_of(layer)) and result.owner is owner}


def register(layer: Layer, result: Result) -> None:
    _results[layer] = result


def release(layer: Layer) -> None:
    """Hand a layer over to the user for good."""
    _results.pop(layer, None)


def show(viewer: ViewerModel, result: Result, kind: type[Layer], data: ImageLike, **style: Any) -> Any:
    """Show an array, or a pyramid, of the frame's shape. `style` is for a new layer: an old one keeps its looks."""
    multiscale = isinstance(data, list)
    data = [result.frame.to_layer(level) for level in data] if multiscale else result.frame.to_layer(data)

    def update(old: Layer) -> None:
        old.data = data

    layer = put(viewer, result, lambda: kind(data, multiscale=multiscale, **style), update, multiscale)
    if kind is Labels:
        layer.editable = result.role in EDITABLE and isinstance(data, np.ndarray)
    return layer


def put(
    viewer: ViewerModel,
    result: Result,
    create: Callable[[], Layer],
    update: Callable[[Any], None],
    multiscale: bool = False,
) -> Any:
    """Update the layer that has this role, or create one. Adding and removing layers is slow in napari."""
    old = layers_of(viewer, result.owner).get(result.role)
    fits = old is not None and (old.multiscale, old.ndim) == (multiscale, result.frame.ndim)
    if old is None or not fits:
        return replace(viewer, result, create(), old)
    register(old, result)
    follow(old, result.frame)
    update(old)
    return old


def replace(viewer: ViewerModel, result: Result, layer: Layer, old: Layer | None) -> Layer:
    """Add a new result layer, in place of an old one if there is any."""
    register(layer, result)
    follow(layer, result.frame)
    layer.name = f"{result.frame.layer.name} {result.role}"
    add_quietly(viewer, layer, old)
    return layer


def add_quietly(viewer: ViewerModel, layer: Layer, replaced: Layer | None = None) -> None:
    """Add a layer without taking the brush out of the user's hand."""
    selected = [other for other in viewer.layers.selection if other is not replaced]
    _arriving.append(layer)
    try:
        if replaced is not None:
            release(replaced)
            remove(viewer, replaced)
        viewer.layers.append(layer)
        viewer.layers.selection = selected
    finally:
        _arriving.pop()


def remove(viewer: ViewerModel, layer: Layer) -> None:
    # napari frees a layer's buffers in whichever OpenGL context is current. In any but its own, that crashes Mesa.
    if (canvas := canvas_of(viewer)) is not None:
        canvas.makeCurrent()
    viewer.layers.remove(layer)


def spotlight(viewer: ViewerModel, owner: Any, *roles: str) -> None:
    """Show these results of an owner, and hide its other overlays, which would clutter them."""
    for role, layer in layers_of(viewer, owner).items():
        if role in OVERLAYS and layer.visible != (role in roles):
            layer.visible = role in roles


def hide(viewer: ViewerModel, owner: Any, *roles: str) -> None:
    for role, layer in layers_of(viewer, owner).items():
        if role in roles and layer.visible:
            layer.visible = False


def narrowed(labels: Array) -> Array:
    """Return a copy to paint on. napari colours 16-bit labels by table, but compiles a kernel for wider ones."""
    return labels.astype(np.uint16 if labels.max(initial=0) < 2**16 - 1024 else labels.dtype)


def palette(*colours: str) -> CyclicLabelColormap:
    """Colours for the labels from 1. A `DirectLabelColormap` would compile for seconds on the GUI thread."""
    return CyclicLabelColormap(colors=["transparent", *colours])
