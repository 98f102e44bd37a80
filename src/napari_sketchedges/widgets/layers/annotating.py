"""Layers that a person draws on: making one that fits an image, pairing the two, and copying what is drawn."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes

from ...analysis.drawings import AreaMask, Drawing, Strokes
from ...annotations import Annotation
from ...annotations.strokes import ellipse_in, rasterise
from ...core.arrays import Array, ImageLike, Window
from ...core.errors import SketchEdgesError
from ...core.polylines import Polyline
from ...core.settings.training import BACKGROUND, BOUNDARY, NOT_BOUNDARY, UNPAINTED
from ...core.sparse import Sparse
from ...core.tiling import middle, tiles, whole, with_halo
from . import result_layers
from .following import follow, is_following, pin_shapes
from .frames import Frame
from .notes import KEY, layer_for, notes, remember, token
from .sources import full_resolution

COLOURS = {BOUNDARY: "#ff2bd6", NOT_BOUNDARY: "#2f81ff", BACKGROUND: "#2ee66b"}
BRUSHES = {BOUNDARY: 3, NOT_BOUNDARY: 9, BACKGROUND: 9}
MASK_STYLE = {"face_color": "#ff8c1a", "edge_color": "#ff8c1a", "opacity": 0.35}
LARGEST_PLANE, LARGEST_STACK, PART_SIDE = 8192**2, 2**30, 4096
"""napari shows a paintable layer whole, so in a larger image it covers only a part round the view."""
SHAPES_MARGIN = 128
"""In such an image, shapes annotate the box round them and this many pixels more."""
SIDE_PER_WIDTH = 600
"""A line is at least this share of the image's side wide, which is about a pixel on the screen when it all shows."""


def can_annotate(layer: Layer) -> bool:
    return isinstance(layer, Labels | Shapes) or (isinstance(layer, Image) and result_layers.role_of(layer) is None)


def style_for(kind: str) -> dict[str, Any]:
    return {} if kind == "regions" else {"colormap": result_layers.palette(*COLOURS.values(), "red"), "opacity": 0.7}


def new_annotation(viewer: ViewerModel, frame: Frame, kind: str) -> Labels:
    window = None
    if _is_too_large(frame.shape):
        centre = middle(frame.visible(viewer), 2)
        window = (*centre[:-2], *with_halo(centre[-2:], PART_SIDE // 2 - 1, frame.shape[-2:]))
    blank = Strokes(pixels=Sparse(frame.shape, ()), window=window, kind=kind, name=f"{frame.layer.name} {kind}")
    viewer.layers.append(layer := layer_of(frame, blank))
    return layer


def data_bar_layer(frame: Frame, first_row: int) -> Shapes:
    """A mask over the rows from one on."""
    (top, bottom), (left, right) = (first_row - 0.5, frame.shape[-2] - 0.5), (-0.5, frame.shape[-1] - 0.5)
    box = Polyline(points=np.array([(top, left), (top, right), (bottom, right), (bottom, left)]), closed=True)
    return new_mask(frame, (box,))


def new_mask(frame: Frame, shapes: tuple[Polyline, ...] = ()) -> Shapes:
    """A mask of two axes, which serves every plane."""
    return layer_of(frame, AreaMask(pixels=Sparse(frame.shape[-2:], ()), shapes=shapes))


def pair(image: Layer, annotation: Layer, kind: str) -> None:
    remember(annotation, annotates=token(image), kind=kind)


def unpair(annotation: Layer) -> None:
    remember(annotation, annotates=None)


def image_of(viewer: ViewerModel, annotation: Layer | None, link: str = "annotates") -> Any:
    """The image that a layer "annotates", or that it "masks"."""
    return None if annotation is None else layer_for(viewer, notes(annotation).get(link))


def pairs(viewer: ViewerModel) -> list[tuple[Image, Layer]]:
    return [(image, layer) for layer in viewer.layers if (image := image_of(viewer, layer)) is not None]


def covered_by(frame: Frame, layer: Layer) -> Frame:
    """The part of an image that an annotation or a mask lies on."""
    return frame.cropped(_window_of(layer, frame) or frame.window)


def paintable_part(frame: Frame, layer: Labels) -> Frame:
    """As `covered_by`, but a layer that does not fit the image is refused."""
    _painted(frame, layer, [frame.shape])
    return covered_by(frame, layer)


def paint(layer: Labels, frame: Frame, pixels: Array, values: Array | int, *, over: Array | bool = False) -> int:
    """Give values to (n, axes) pixels of an image, as one step of the layer's undo. Return how many have changed.

    Earlier paint stays, except at the pixels that go `over` it.
    """
    covered = covered_by(frame, layer)
    pixels, values, over = pixels - covered.origin, *(np.broadcast_to(each, len(pixels)) for each in (values, over))
    is_inside = ((pixels >= 0) & (pixels < covered.shape)).all(axis=1)
    pixels, values, over = pixels[is_inside], values[is_inside], over[is_inside]
    if layer.ndim > len(frame.shape):
        pixels = np.insert(pixels, frame.channel_axis or 0, 0, axis=1)
    before = layer.data[*pixels.T]
    changes = (over | (before == UNPAINTED)) & (before != values)
    with layer.block_history():
        for value in np.unique(values[changes]):
            layer.data_setitem(tuple(pixels[changes & (values == value)].T), value)
    return int(changes.sum())


def strokes_in(frame: Frame, layer: Layer, kind: str) -> Strokes:
    """Copy a layer as the annotation of a frame's image."""
    if not isinstance(layer, Shapes):
        return Strokes(**_painted(frame, layer, [frame.shape]), kind=kind)
    lines = tuple(outlines_of(frame, layer))
    pixels, window = rasterise(lines, frame.shape, filled=kind == "regions"), None
    if _is_too_large(frame.shape):
        bounds = pixels.bounds or whole((1,) * pixels.ndim)
        window = (*bounds[:-2], *with_halo(bounds[-2:], SHAPES_MARGIN, frame.shape[-2:]))
        if _is_too_large(frame.cropped(window).shape):
            raise SketchEdgesError(
                f'The shapes of one layer may span {LARGEST_PLANE:,} pixels, but those of "{layer.name}" span '
                f"{frame.cropped(window).shape}. Use a layer for each part of the image."
            )
    return Strokes(pixels=pixels, shapes=lines, window=window, name=layer.name, kind=kind)


def mask_in(frame: Frame, layer: Layer, keep: bool) -> AreaMask:
    """Copy a layer as the mask of a frame's image. A layer of two axes shows on every plane, and so masks them all."""
    if not isinstance(layer, Shapes):
        return AreaMask(**_painted(frame, layer, [frame.shape, frame.shape[-2:]]), keep=keep)
    shape = frame.shape[-2:] if layer.ndim == 2 else frame.shape
    lines = tuple(outlines_of(frame, layer, any_plane=layer.ndim == 2))
    return AreaMask(pixels=rasterise(lines, shape, filled=True), shapes=lines, name=layer.name, keep=keep)


def attach(layer: Layer, frame: Frame) -> None:
    """Make an annotation or a mask follow its image's transform."""
    if isinstance(layer, Shapes):
        pin_shapes(layer, frame)
    elif not is_following(layer, frame):
        axis = frame.channel_axis
        is_thick = axis is None or layer.ndim < frame.layer.ndim or layer.data.shape[axis] == 1
        follow(layer, covered_by(frame, layer), thick=is_thick)


def layer_of(frame: Frame, drawing: Drawing) -> Any:
    """Make the layer that shows some strokes or a mask, paired with the image."""
    about: dict[str, Any]
    lines: dict[str, Any]
    if isinstance(drawing, Strokes):
        about, name = {"annotates": token(frame.layer), "kind": drawing.kind}, drawing.kind
        style, lines = style_for(drawing.kind), {"edge_color": COLOURS[BOUNDARY], "face_color": "transparent"}
    else:
        assert isinstance(drawing, AreaMask)
        about, name = {"masks": token(frame.layer), "keep": drawing.keep}, "mask"
        style, lines = {"colormap": result_layers.palette(str(MASK_STYLE["face_color"])), "opacity": 0.35}, MASK_STYLE
    common = {"name": drawing.name or f"{frame.layer.name} {name}", "metadata": {KEY: about}}
    is_flat = len(drawing.pixels.shape) == 2
    if drawing.shapes is not None:
        vertices = [vertices_of(line, line.points) for line in drawing.shapes]
        kinds = ["polygon" if line.closed else "path" for line in drawing.shapes]
        data = vertices if is_flat else [frame.points_to_layer(points) for points in vertices]
        shapes = Shapes(data, ndim=2 if is_flat else frame.ndim, shape_type=kinds or "polygon", **lines, **common)
        follow(shapes, frame)
        return shapes
    if drawing.window is None and isinstance(drawing.pixels, Sparse) and _is_too_large(drawing.pixels.shape):
        drawing = replace(drawing, window=drawing.pixels.bounds or whole((1,) * drawing.pixels.ndim))
    if drawing.window:
        about["window"] = [(span.start, span.stop) for span in drawing.window]
    values = np.asarray(drawing.covered)
    values = result_layers.narrowed(values.astype(np.int64)) if name == "regions" else values.astype(np.uint8)
    labels = Labels(values if is_flat else frame.to_layer(values), **style, **common)
    attach(labels, frame)
    return labels


def outlines_of(frame: Frame, layer: Shapes, chosen: Any = None, any_plane: bool = False) -> list[Polyline]:
    """Return shapes in the pixels of a frame's layer."""
    data, kinds = layer.data, layer.shape_type
    chosen = range(len(data)) if chosen is None else list(chosen)
    if not chosen:
        return []
    if layer.ndim < len(frame.shape) and not any_plane:
        raise SketchEdgesError(
            f'Layer "{layer.name}" has {layer.ndim} axes, too few to say in which plane of "{frame.layer.name}" a '
            "shape lies. Draw in a new Shapes layer."
        )
    ends = np.cumsum([len(data[index]) for index in chosen])
    # Rounded, so that a change of the image's transform moves no shape across the centre of a pixel.
    points = frame.points_from(layer, np.vstack([data[index] for index in chosen])).round(4)
    vertices = np.split(points[:, -2:] if any_plane else points, ends[:-1])
    return [outline_of(points, kinds[index]) for index, points in zip(chosen, vertices, strict=True)]


def outline_of(vertices: Array, shape_type: str) -> Polyline:
    """Return one of napari's shapes as a line. A path that ends where it starts is closed."""
    plane, line = tuple(np.rint(vertices[0, :-2]).astype(int).tolist()), vertices[:, -2:]
    if shape_type in ("line", "path"):
        closed = len(line) > 3 and np.array_equal(line[0], line[-1])
        return Polyline(plane=plane, points=line[:-1] if closed else line, closed=closed)
    return Polyline(plane=plane, points=ellipse_in(line) if shape_type == "ellipse" else line, closed=True)


def vertices_of(line: Polyline, points: Array) -> Array:
    """Give a line's points the coordinates of its plane too."""
    return np.hstack([np.tile(line.plane, (len(points), 1)), points])


def line_width(shape: tuple[int, ...]) -> float:
    return max(1.5, max(shape[-2:]) / SIDE_PER_WIDTH)


def remember_frame(layer: Shapes, frame: Frame) -> None:
    """Note what it takes to save shapes for the image that they lie on."""
    remember(layer, shape=frame.shape, axes=frame.axis_names[:-2], thick_axis=frame.channel_axis or None)


def _window_of(layer: Layer, frame: Frame) -> Window | None:
    """The part of the image that a layer covers, if not all of it."""
    result = result_layers.result_of(layer)
    spans = tuple(slice(*span) for span in notes(layer).get("window", ())) or (result.frame.window if result else ())
    window = frame.window[: len(frame.window) - len(spans)] + spans
    return None if window == frame.window else window


def _painted(frame: Frame, layer: Layer, shapes: list[tuple[int, ...]]) -> dict[str, Any]:
    """The fields of a `Drawing`, from a Labels or an Image layer that has one of these shapes."""
    window, found = _window_of(layer, frame), tuple(layer.data.shape[: layer.ndim])
    data, axis, covered = full_resolution(layer), frame.channel_axis, frame.cropped(window or frame.window).shape
    if getattr(layer, "rgb", False):
        data = _as_labels(data, found)
    # Our own layers have one thick slice along the channels, and napari's "new labels" has one for each.
    if axis is not None and len(found) > len(covered) and found[:axis] + found[axis + 1 :] == covered:
        data, found = data.squeeze(axis) if found[axis] == 1 else np.max(data, axis=axis), covered
    shape = next((shape for shape in shapes if found == covered[-len(shape) :]), None)
    if shape is None:
        raise SketchEdgesError(
            f'Layer "{layer.name}" must have the shape of its image, but it is {found} and "{frame.layer.name}" '
            f"is {covered}. Choose another layer, or check the channel axis under Advanced."
        )
    window = window and window[-len(shape) :]
    if isinstance(data, np.ndarray) or window:
        data = Sparse.of(data, [span.start for span in window] if window else None, shape)
    return {"pixels": data, "window": window, "name": layer.name}


def _as_labels(colours: ImageLike, shape: tuple[int, ...]) -> Array:
    taken = Annotation.of(colours, "regions", shape)
    return np.reshape([taken.painted(plane) for plane in tiles(whole(shape), shape[-2:])], shape)


def _is_too_large(shape: tuple[int, ...]) -> bool:
    return prod(shape[-2:]) > LARGEST_PLANE or prod(shape) > LARGEST_STACK
