"""What the plugin remembers about a layer. It lives in the layer's metadata, so it outlasts a closed dock."""

from typing import Any

from napari.components import ViewerModel
from napari.layers import Layer

KEY = "sketchedges"
_OF_THE_PIXELS = ("channel_axis", "kind", "window", "shape", "axes", "thick_axis")
"""The notes that hold for a duplicate too. The others tie a layer to other layers, or to a file."""


def notes(layer: Layer) -> dict[str, Any]:
    own = layer.metadata.get(KEY, {})
    if own and own.setdefault("token", token(layer)) != token(layer):
        own = layer.metadata[KEY] = {name: own[name] for name in _OF_THE_PIXELS if name in own}
    return own


def remember(layer: Layer, **values: Any) -> None:
    layer.metadata[KEY] = {**notes(layer), **values, "token": token(layer)}


def token(layer: Layer) -> str:
    """Text that stands for a layer, whatever it is renamed to."""
    return str(layer.unique_id)


def layer_for(viewer: ViewerModel, wanted: str | None) -> Layer | None:
    """Find a layer by its token, or by the alias that a reader gave it before it existed."""
    return next(
        (layer for layer in viewer.layers if wanted and wanted in (token(layer), notes(layer).get("alias"))), None
    )
