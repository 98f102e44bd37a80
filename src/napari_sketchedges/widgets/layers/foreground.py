"""Showing one of several images that lie on each other, with its own drawings and results and no other's."""

from weakref import WeakSet

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer

from . import result_layers
from .annotating import image_of
from .notes import token
from .sources import chosen_channels, is_picture, overlaid_channels

_put_away: "WeakSet[Layer]" = WeakSet()
"""The layers that were hidden for another image's sake, and come back with their own."""


def bring_forward(viewer: ViewerModel, image: Image) -> None:
    """Hide the other images in this one's place, and what belongs to them."""
    channels, rivals = _channels(viewer, image), _rivals(viewer, image)
    was_hidden = is_hidden(viewer, image)
    for layer in viewer.layers:
        owner = _image_behind(viewer, layer)
        # Another image's results would be taken for this one's, even if it is another channel of the same picture.
        if owner in rivals or (owner in channels and owner is not image and owner is not layer):
            if layer.visible:
                _put_away.add(layer)
                layer.visible = False
        elif layer is image or (owner in channels and (layer in _put_away or (layer is owner and was_hidden))):
            _put_away.discard(layer)
            layer.visible = True
    if (active := viewer.layers.selection.active) is not None and _image_behind(viewer, active) in rivals:
        viewer.layers.selection.active = image
    if was_hidden and not all(np.array_equal(rival.extent.world, image.extent.world) for rival in rivals):
        viewer.fit_to_view(layers=[image])


def is_hidden(viewer: ViewerModel, image: Image) -> bool:
    """Whether an image is switched off, or lies under another."""
    above = viewer.layers[viewer.layers.index(image) + 1 :]
    return not image.visible or any(rival.visible and rival in above for rival in _rivals(viewer, image))


def _channels(viewer: ViewerModel, image: Image) -> list[Layer]:
    """The layers that make up one picture with this one, itself included."""
    ticked = chosen_channels(viewer, image)
    return [image, *overlaid_channels(viewer, image), *(layer for layer in viewer.layers if token(layer) in ticked)]


def _rivals(viewer: ViewerModel, image: Image) -> list[Layer]:
    """The other images that overlap this one. Side by side, as in napari's grid, none does."""
    if viewer.canvas.grid.enabled:
        return []
    channels, (low, high) = _channels(viewer, image), image.extent.world[:, -2:]
    others = (layer for layer in viewer.layers if is_picture(layer) and layer not in channels)
    return [each for each in others if ((each.extent.world[0, -2:] <= high) & (each.extent.world[1, -2:] >= low)).all()]


def _image_behind(viewer: ViewerModel, layer: Layer) -> Layer:
    """The image that a layer is a result of, annotates or masks, or else the layer itself."""
    if (result := result_layers.result_of(layer)) is not None:
        return result.frame.layer
    return image_of(viewer, layer) or image_of(viewer, layer, "masks") or layer
