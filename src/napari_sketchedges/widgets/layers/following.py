"""Keeping all that belongs to an image on it, however the image is scaled, moved or calibrated."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary, ref

import numpy as np
from napari.layers import Layer, Shapes

from .frames import Frame
from .transforms import TRANSFORMS, converted, place


@dataclass(eq=False)
class _Follower:
    layer: "ref[Layer]"
    frame: Frame
    thick: bool

    def update(self) -> None:
        if (layer := self.layer()) is not None and _followers.get(layer) is self:
            place(layer, self.frame.placement(layer.ndim, thick=self.thick))


_followers: "WeakKeyDictionary[Layer, _Follower]" = WeakKeyDictionary()


def follow(layer: Layer, frame: Frame, *, thick: bool = True) -> None:
    """Put a layer's pixels on those of a frame, now and from now on. `thick` is as for `Frame.placement`."""
    follower = _followers[layer] = _Follower(ref(layer), frame, thick)
    follower.update()
    for name in TRANSFORMS:
        # napari holds a bound method weakly, so this ends with the follower.
        getattr(frame.layer.events, name).connect(follower.update)


def is_following(layer: Layer, frame: Frame) -> bool:
    return layer in _followers and _followers[layer].frame.layer is frame.layer


def pin_shapes(layer: Shapes, frame: Frame) -> None:
    """Make shapes follow an image, leaving them where they are now: their coordinates become the image's pixels."""
    if is_following(layer, frame):
        return
    before, vertices = _to_world(layer, frame), list(layer.data)
    follow(layer, frame.uncropped(), thick=False)
    change = np.linalg.solve(_to_world(layer, frame), before)
    if vertices and not np.allclose(change, np.eye(len(change))):
        selected = set(layer.selected_data)
        layer.data = [points @ change[:-1, :-1].T + change[:-1, -1] for points in vertices]
        layer.selected_data = selected


def _to_world(layer: Layer, frame: Frame) -> np.ndarray:
    places = (layer.data_to_world(point) for point in np.eye(layer.ndim + 1, layer.ndim))
    corners = np.array([converted(at, layer.units, frame.layer.units) for at in places])
    matrix = np.eye(layer.ndim + 1)
    matrix[:-1] = np.vstack([corners[:-1] - corners[-1], corners[-1]]).T
    return matrix
