"""What the plugin remembers about a layer. It lives in the layer's metadata, so it outlasts a closed dock."""

from typing import Any

from napari.components import ViewerModel
from napari.layers import Layer

KEY = "sketchedges"


def notes(layer: Layer) -> dict[str, Any]:
    return layer.metadata.get(KEY, {})


def remember(layer: Layer, **values: Any) -> None:
    layer.metadata[KEY] = {**notes(layer), **values}


def token(layer: Layer) -> str:
    """Text that stands for a layer, whatever it is renamed to."""
    return str(layer.unique_id)


def layer_for(viewer: ViewerModel, wanted: str | None) -> Layer | None:
    """Find a layer by its token, or by the alias that a reader gave it before it existed."""
    return next(
        (layer for layer in viewer.layers if wanted and wanted in (token(layer), notes(layer).get("alias"))), None
    )
