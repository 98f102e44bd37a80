"""Annotation layers: making one that fits an image, pairing the two, and reading Labels, Shapes or images as truth."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes

from ...annotations.strokes import ellipse_in, rasterise
from ...core.arrays import Array, ImageLike
from ...core.errors import SketchEdgesError
from ...core.polylines import Polyline
from ...core.settings.training import BOUNDARY, NOT_BOUNDARY
from ...core.tiling import middle
from . import results
from .frames import Frame
from .notes import KEY, layer_for, notes, remember, token
from .sources import full_resolution

COLOURS = {BOUNDARY: "#ff2bd6", NOT_BOUNDARY: "#2f81ff"}
BRUSHES = {BOUNDARY: 3, NOT_BOUNDARY: 9}
LARGEST_PLANE, LARGEST_STACK, PART_SIDE = 8192**2, 2**30, 4096
"""napari shows a paintable layer whole, so in a larger image it covers only a part round the view."""


@dataclass(frozen=True)
class Painted:
    """An annotation layer's part of an image, and a function that reads it on any thread."""

    frame: Frame
    read: Callable[[], ImageLike]


def can_annotate(layer: Layer) -> bool:
    return isinstance(layer, Labels | Shapes) or (isinstance(layer, Image) and results.role_of(layer) is None)


def style_for(kind: str) -> dict[str, Any]:
    return {} if kind == "regions" else {"colormap": results.palette(*COLOURS.values(), "red"), "opacity": 0.7}


def new_annotation(viewer: ViewerModel, frame: Frame, kind: str) -> Labels:
    about: dict[str, Any] = {"annotates": token(frame.layer), "kind": kind}
    if _is_too_large(frame):
        frame = frame.cropped(middle(frame.visible(viewer), PART_SIDE))
        about["window"] = [(span.start, span.stop) for span in frame.window]
    blank = frame.to_layer(np.zeros(frame.shape, np.uint16 if kind == "regions" else np.uint8))
    name = f"{frame.layer.name} {kind}"
    layer = Labels(blank, name=name, metadata={KEY: about}, **frame.placement(), **style_for(kind))
    viewer.layers.append(layer)
    return layer


def pair(image: Image, annotation: Layer, kind: str) -> None:
    if (result := results.result_of(annotation)) is not None:
        if isinstance(annotation, Labels) and result.frame != result.frame.uncropped():
            remember(annotation, window=[(span.start, span.stop) for span in result.frame.window])
        # It is the user's truth from now on, which no rerun may replace.
        results.release(annotation)
    remember(annotation, annotates=token(image), kind=kind)


def unpair(annotation: Layer) -> None:
    remember(annotation, annotates=None)


def image_of(viewer: ViewerModel, annotation: Layer | None) -> Any:
    return None if annotation is None else layer_for(viewer, notes(annotation).get("annotates"))


def pairs(viewer: ViewerModel) -> list[tuple[Image, Layer]]:
    return [(image, layer) for layer in viewer.layers if (image := image_of(viewer, layer)) is not None]


def painted_on(frame: Frame, layer: Layer, kind: str) -> Painted:
    """Take a layer as the annotation of a frame's layer."""
    frame = frame.uncropped()
    if isinstance(layer, Shapes):
        outlines = outlines_of(frame, layer)
        if _is_too_large(frame):
            if not outlines:
                raise SketchEdgesError(f'Layer "{layer.name}" has no shapes yet. Draw along a few boundaries.')
            frame, outlines = _round_outlines(frame, outlines, layer)
        return Painted(frame, lambda: rasterise(outlines, frame.shape, filled=kind == "regions"))
    data, shape = full_resolution(layer), layer.data.shape[: layer.ndim]
    if window := notes(layer).get("window"):
        frame = frame.cropped(tuple(slice(*span) for span in window))
    elif result := results.result_of(layer):
        frame = frame.cropped(result.frame.window)
    axis = frame.channel_axis
    # Our own layers have one thick slice along the channels, and napari's "new labels" has one for each.
    if axis is not None and shape[:axis] + shape[axis + 1 :] == frame.shape:
        return Painted(frame, lambda: data.squeeze(axis) if shape[axis] == 1 else np.max(data, axis=axis))
    if shape != frame.shape:
        raise SketchEdgesError(
            f'An annotation must have the shape of its image, but "{layer.name}" is {shape} and "{frame.layer.name}" '
            f"is {frame.shape}. Choose another layer, or check the channel axis under Advanced."
        )
    return Painted(frame, lambda: data)


def outlines_of(frame: Frame, layer: Shapes, chosen: Any = None) -> list[Polyline]:
    """Return shapes in the pixels of a frame's layer."""
    data, kinds = layer.data, layer.shape_type
    chosen = range(len(data)) if chosen is None else list(chosen)
    if not chosen:
        return []
    if layer.ndim < len(frame.shape):
        raise SketchEdgesError(
            f'Layer "{layer.name}" has {layer.ndim} axes, too few to say in which plane of "{frame.layer.name}" a '
            "shape lies. Draw in a new Shapes layer."
        )
    ends = np.cumsum([len(data[index]) for index in chosen])
    vertices = np.split(frame.points_from(layer, np.vstack([data[index] for index in chosen])), ends[:-1])
    return [outline_of(points, kinds[index]) for index, points in zip(chosen, vertices, strict=True)]


def outline_of(vertices: Array, shape_type: str) -> Polyline:
    """Return one of napari's shapes as a line. A path that ends where it starts is closed."""
    plane, line = tuple(np.rint(vertices[0, :-2]).astype(int).tolist()), vertices[:, -2:]
    if shape_type in ("line", "path"):
        closed = len(line) > 3 and np.array_equal(line[0], line[-1])
        return Polyline(plane=plane, points=line[:-1] if closed else line, closed=closed)
    return Polyline(plane=plane, points=ellipse_in(line) if shape_type == "ellipse" else line, closed=True)


def _is_too_large(frame: Frame) -> bool:
    return prod(frame.shape[-2:]) > LARGEST_PLANE or prod(frame.shape) > LARGEST_STACK


def _round_outlines(frame: Frame, outlines: list[Polyline], layer: Layer) -> tuple[Frame, list[Polyline]]:
    """Narrow a frame to the box round some outlines, and give them in that box."""
    corners = np.array([(*each.plane, *end(each.points, axis=0)) for each in outlines for end in (np.min, np.max)])
    margin = [0] * (len(frame.shape) - 2) + [128, 128]
    low = np.clip(corners.min(axis=0) - margin, 0, np.subtract(frame.shape, 1)).astype(int)
    high = np.clip(corners.max(axis=0) + margin + 1, low + 1, frame.shape).astype(int)
    frame = frame.cropped(tuple(map(slice, low.tolist(), high.tolist())))
    if _is_too_large(frame):
        raise SketchEdgesError(
            f'The shapes of one layer may span {LARGEST_PLANE:,} pixels, but those of "{layer.name}" span '
            f"{frame.shape}. Use a layer for each part of the image."
        )
    return frame, [each.moved(-low) for each in outlines]
