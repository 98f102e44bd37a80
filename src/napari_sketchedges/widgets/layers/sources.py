"""The one conversion from image layers to arrays: colour, a channel axis, or channels split over layers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import dask.array as da
import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer

from ...analysis.source import ImageSource
from ...core.arrays import ImageLike
from ...core.errors import SketchEdgesError
from ...core.image.planes import Planes, as_array, is_lazy
from ...edges.model import Model
from ...io.images import TIFF_SUFFIXES, read_image
from .frames import Frame
from .notes import layer_for, notes, remember, token
from .result_layers import role_of

COLOURS = ("red", "green", "blue")
Channel = int | str
"""A position along a channel axis, or the token of a layer."""


@dataclass(frozen=True)
class Source:
    """An image as the backend takes it. It is put together on the GUI thread, and read on any."""

    frame: Frame
    layers: tuple[Layer, ...]
    arrays: tuple[ImageLike, ...]
    channels: tuple[int, ...] | None
    """The channels to read, or None for all."""
    is_rgb: bool = False
    is_outdated: bool = False
    """A layer has said that its pixels have changed, though it may still hold the same array."""

    @property
    def identity(self) -> tuple:
        return (
            token(self.frame.layer),
            [id(layer.data) for layer in self.layers],
            self.frame.channel_axis,
            self.channels,
        )

    @cached_property
    def planes(self) -> Planes:
        if len(self.arrays) > 1:
            return Planes.of((da if any(map(is_lazy, self.arrays)) else np).stack(self.arrays), 0, self.channels)
        return Planes.of(
            self.arrays[0], -1 if self.is_rgb else self.frame.channel_axis, self.channels, colour=self.is_rgb
        )


def full_resolution(layer: Layer) -> ImageLike:
    return as_array(layer.data[0] if layer.multiscale else layer.data, f'Layer "{layer.name}"')


def is_picture(layer: Layer | None) -> bool:
    return isinstance(layer, Image) and role_of(layer) is None


def file_of(layer: Layer) -> ImageSource | None:
    """The file that a layer was read from."""
    path = notes(layer).get("path", layer.source.path)
    return ImageSource(Path(path).absolute(), series=notes(layer).get("series", "")) if path else None


def image_source(viewer: ViewerModel, layer: Image, model: Model | None = None) -> Source:
    """Return the layer's image, with the channels that the user chose, or else those that the model reads."""
    frame = Frame.of(layer, channel_axis(layer))
    offered, chosen = list(offered_channels(viewer, layer)), chosen_channels(viewer, layer, model)
    if not chosen:
        raise none_ticked(layer)
    if layer.rgb or frame.channel_axis is not None:
        return Source(frame, (layer,), (full_resolution(layer),), _subset(chosen, offered), layer.rgb)
    # A picture keeps all its channels, so that each is measured, and a model trained here also runs on its file.
    layers = [other for other in overlaid_channels(viewer, layer) if other.source.path == layer.source.path]
    if not set(chosen) <= set(map(token, layers)):
        layers = [other for other in _siblings(viewer, layer) if token(other) in chosen]
    subset = _subset(chosen, list(map(token, layers)))
    return Source(frame, (layer, *layers), tuple(map(full_resolution, layers)), subset)


def _subset(chosen: list[Channel], among: list[Channel]) -> tuple[int, ...] | None:
    return None if chosen == among else tuple(map(among.index, chosen))


def none_ticked(layer: Layer) -> SketchEdgesError:
    return SketchEdgesError(f'Layer "{layer.name}" needs a channel to read. Tick at least one under Channels.')


def map_source(layer: Layer) -> Source:
    """Return a layer as another tool's edge map."""
    if getattr(layer, "rgb", False):
        raise SketchEdgesError(
            f'An edge map has one value a pixel, but layer "{layer.name}" is in colour. Run Detect on it first.'
        )
    data = full_resolution(layer)
    # A Labels layer may be painted on while a job reads it.
    is_paintable = isinstance(layer, Labels) and isinstance(data, np.ndarray)
    return Source(Frame.of(layer), (layer,), (data.copy() if is_paintable else data,), None)


def channel_axis(layer: Image) -> int | None:
    """Return the axis that the user, the layer's axis names or its file give as the channels."""
    if layer.rgb or layer.ndim < 3:
        return None
    if "channel_axis" not in notes(layer):
        names = getattr(layer.data, "dims", layer.axis_labels)
        named = (axis for axis, name in enumerate(names) if str(name).lower() in ("c", "ch", "channel", "channels"))
        axis = next(named, None)
        if axis is None and (axis := _channel_axis_in_file(layer)) is None:
            return None
        remember(layer, channel_axis=axis)
    return notes(layer)["channel_axis"]


def offered_channels(viewer: ViewerModel, layer: Image) -> dict[Channel, str]:
    """Return the channels that can be read with this layer, and their names."""
    if layer.rgb:
        return dict(enumerate(COLOURS))
    if (axis := channel_axis(layer)) is not None:
        return {index: f"channel {index}" for index in range(layer.data.shape[axis])}
    return {token(other): other.name for other in _siblings(viewer, layer)}


def chosen_channels(viewer: ViewerModel, layer: Image, model: Model | None = None) -> list[Channel]:
    offered = list(offered_channels(viewer, layer))
    if (ticked := notes(layer).get("channels")) is not None:
        # A reader cannot know tokens, so it ticks the layers of a file by their aliases.
        tokens = [token(found) for each in ticked if (found := layer_for(viewer, each)) is not None]
        return [channel for channel in offered if channel in ticked or channel in tokens]
    is_split = token(layer) in offered
    if model is not None and (not is_split or channels_of_file(viewer, layer)):
        stored: Sequence[int] | None = model.input.channels
        if stored and max(stored) < len(offered):
            return [offered[index] for index in stored]
        if model.input.count == len(offered) and not model.input.colour:
            return offered
    return [token(layer)] if is_split else offered


def overlaid_channels(viewer: ViewerModel, layer: Layer) -> list[Image]:
    """The layers that show other channels of the same picture: those of its file, or those blended with it."""
    if not is_picture(layer):
        return []
    if family := channels_of_file(viewer, layer):
        return family
    alike = [other for other in _siblings(viewer, layer) if np.array_equal(other.extent.world, layer.extent.world)]
    # napari splits a channel axis into one layer that covers, and then layers that add to it.
    runs = accumulate(other.blending != "additive" for other in alike)
    run_of = dict(zip(alike, runs, strict=True))
    return [other for other in alike if run_of[other] == run_of[layer]]


def _siblings(viewer: ViewerModel, layer: Image) -> list[Image]:
    """The layers that may be other channels of this one, and itself."""
    return channels_of_file(viewer, layer) or [
        other
        for other in viewer.layers
        if other is layer or (is_picture(other) and not other.rgb and other.data.shape == layer.data.shape)
    ]


def channels_of_file(viewer: ViewerModel, layer: Image) -> list[Image]:
    """All the layers that the reader split this one's file into, or none if one has gone."""
    if "file" not in (own := notes(layer)):
        return []
    found = {notes(other)["channel"]: other for other in viewer.layers if notes(other).get("file") == own["file"]}
    found[own["channel"]] = layer
    return [found[index] for index in sorted(found)] if len(found) == own["count"] else []


def _channel_axis_in_file(layer: Image) -> int | None:
    """napari's own reader drops the axis names of ImageJ and OME files."""
    path = layer.source.path
    if layer.source.reader_plugin == "napari" and path and path.lower().endswith(TIFF_SUFFIXES):
        with suppress(SketchEdgesError):
            file = read_image(path, lazy_above=0)
            if file.data.shape == layer.data.shape:
                return file.channel_axis
    return None
