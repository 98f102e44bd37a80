"""The one keeper of result layers. A rerun updates its layers, but never one that the user has edited."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary, ref

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer, Shapes
from napari.utils.colormaps import CyclicLabelColormap

from ...core.arrays import Array, ImageLike
from .frames import Frame

TRANSFORMS = ("scale", "translate", "rotate", "shear", "affine", "units")
OVERLAYS = ("edges", "thin edges", "contours", "regions", "preview", "uncertainty", "matches")


@dataclass(eq=False)
class Result:
    """What a result layer is: its role, such as "edges", its place, and what the job that made it left behind."""

    layer: "ref[Layer]"
    role: str
    frame: Frame
    content: Any
    checksum: int

    def follow_source(self) -> None:
        if (layer := self.layer()) is not None and _results.get(layer) is self:
            _place(layer, self.frame)


_results: "WeakKeyDictionary[Layer, Result]" = WeakKeyDictionary()
_arriving: list[Layer] = []


def is_adding() -> bool:
    """Whether the selection is changing because a result is being added, rather than by the user's wish."""
    return bool(_arriving)


def result_of(layer: Layer | None) -> Result | None:
    return None if layer is None else _results.get(layer)


def role_of(layer: Layer) -> str | None:
    return result.role if (result := result_of(layer)) else None


def find(viewer: ViewerModel, source: Layer, role: str) -> Layer | None:
    """Return the layer that holds this result for this source."""
    return next(
        (layer for layer in viewer.layers if role_of(layer) == role and _results[layer].frame.layer is source), None
    )


def content_of(viewer: ViewerModel, source: Layer, role: str) -> Any:
    return result.content if (result := result_of(find(viewer, source, role))) else None


def is_edited(layer: Layer) -> bool:
    return _checksum(layer) != _results[layer].checksum


def release(layer: Layer) -> None:
    """Hand a layer over to the user for good."""
    _results.pop(layer, None)


def show(
    viewer: ViewerModel,
    frame: Frame,
    role: str,
    kind: type[Layer],
    data: ImageLike,
    content: Any = None,
    **style: Any,
) -> Any:
    """Show an array, or a pyramid, of the frame's shape. `style` is for a new layer: an old one keeps its looks."""
    multiscale = isinstance(data, list)
    data = [frame.to_layer(level) for level in data] if multiscale else frame.to_layer(data)

    def update(old: Layer) -> None:
        old.data = data

    return put(viewer, frame, role, lambda: kind(data, multiscale=multiscale, **style), update, content, multiscale)


def put(
    viewer: ViewerModel,
    frame: Frame,
    role: str,
    create: Callable[[], Layer],
    update: Callable[[Any], None],
    content: Any = None,
    multiscale: bool = False,
) -> Any:
    """Update the layer that has this role, or create one. Adding and removing layers is slow in napari."""
    old = find(viewer, frame.layer, role)
    if old is not None and is_edited(old):
        _results[old].role, old.name = f"{role} (edited)", f"{old.name} (edited)"
        old = None
    if old is not None and (old.multiscale, old.ndim) == (multiscale, frame.ndim):
        _place(old, frame)
        update(old)
        _register(old, frame, role, content)
        return old
    layer, selected = create(), [other for other in viewer.layers.selection if other is not old]
    layer.name = f"{frame.layer.name} {role}"
    _place(layer, frame)
    _register(layer, frame, role, content)
    _arriving.append(layer)
    try:
        if old is not None:
            viewer.layers.remove(old)
        viewer.layers.append(layer)
        # A result must not take the brush out of the user's hand.
        viewer.layers.selection = selected
    finally:
        _arriving.pop()
    return layer


def spotlight(viewer: ViewerModel, source: Layer, *roles: str) -> None:
    """Show these results of an image, and hide its other overlays, which would clutter them."""
    for layer in viewer.layers:
        result = result_of(layer)
        if (
            result
            and result.frame.layer is source
            and result.role in OVERLAYS
            and layer.visible != (result.role in roles)
        ):
            layer.visible = result.role in roles


def hide(viewer: ViewerModel, source: Layer, *roles: str) -> None:
    for role in roles:
        if (layer := find(viewer, source, role)) is not None:
            layer.visible = False


def narrowed(labels: Array) -> Array:
    """napari colours 16-bit labels by table, but has to compile a kernel, on the GUI thread, for wider ones."""
    return labels.astype(np.uint16) if labels.max(initial=0) < 2**16 - 1024 else labels


def palette(*colours: str) -> CyclicLabelColormap:
    """Colours for the labels from 1. A `DirectLabelColormap` would compile for seconds on the GUI thread."""
    return CyclicLabelColormap(colors=["transparent", *colours])


def _register(layer: Layer, frame: Frame, role: str, content: Any) -> None:
    result = _results[layer] = Result(ref(layer), role, frame, content, _checksum(layer))
    for name in TRANSFORMS:
        # napari holds a bound method weakly, so this ends with the result.
        getattr(frame.layer.events, name).connect(result.follow_source)


def _place(layer: Layer, frame: Frame) -> None:
    for name, value in frame.placement().items():
        current = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
        # Each assignment makes napari slice the layer again.
        if not (current == value if isinstance(value, tuple) else np.array_equal(current, value)):
            setattr(layer, name, value)


def _checksum(layer: Layer) -> int:
    """Sum up what can be edited by hand. Events would miss undo, and edits from the console."""
    if isinstance(layer, Shapes):
        return zlib.crc32(b"".join(points.tobytes() for points in layer.data))
    if isinstance(layer, Labels) and isinstance(layer.data, np.ndarray):
        return zlib.crc32(np.ascontiguousarray(layer.data).data)
    return 0
