"""Where an array lies in the viewer: on which layer, and on which part of it."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer

from ...core.arrays import Array, ImageLike, Window
from ...core.errors import SketchEdgesError
from ...core.image.planes import Planes
from ...core.tiling import overlap, shape_of, whole
from ...io.geometry import Geometry, unnamed_axes


@dataclass(frozen=True)
class Frame:
    """A window on a layer's spatial axes, which are all its axes but that of the channels.

    napari lines layers up by their last axes. So a result can drop a leading channel axis, but keeps any other, as
    one thick slice that shows on every channel.
    """

    layer: Layer
    channel_axis: int | None
    window: Window

    @classmethod
    def of(cls, layer: Layer, channel_axis: int | None = None) -> "Frame":
        shape = [size for axis, size in enumerate(layer.data.shape[: layer.ndim]) if axis != channel_axis]
        return cls(layer, channel_axis, whole(shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return shape_of(self.window)

    @property
    def ndim(self) -> int:
        """The number of axes of a result layer."""
        return len(self.window) + bool(self.channel_axis)

    @property
    def origin(self) -> Array:
        return np.array([span.start for span in self.window])

    @property
    def axes(self) -> list[int]:
        return [axis for axis in range(self.layer.ndim) if axis != self.channel_axis]

    @property
    def spacing(self) -> tuple[float, ...]:
        """The size of a pixel along each spatial axis: lengths in `unit`, and time in seconds."""
        layer = self.layer
        return pixel_sizes(layer.scale, layer.rotate, layer.affine.affine_matrix, layer.units, self.axes)

    @property
    def unit(self) -> str:
        """The unit of rows and columns, such as "µm", or "" for pixels."""
        return unit_symbol(self.layer.units[self.axes[-1]])

    @property
    def axis_names(self) -> str:
        """A letter for each spatial axis, as in "TYX", or "" where the layer doesn't name them all."""
        names = "".join(self.layer.axis_labels[axis][:1].upper() for axis in self.axes)
        return names if names.isalpha() and len(names) == len(self.axes) else ""

    def require_volume(self) -> None:
        """Refuse to take time for depth."""
        if self.axis_names[-3:-2] == "T":
            raise SketchEdgesError(
                f'A volume needs Z before the rows and columns, but the axes of layer "{self.layer.name}" are '
                f"{self.axis_names}. Work plane by plane, or put Z third from the end."
            )

    def cropped(self, window: Window) -> "Frame":
        return replace(self, window=window)

    def overlap(self, other: "Frame", what: str) -> "Frame":
        """Return the part of this frame that the other also covers."""
        if (window := overlap(self.window, other.window)) is None:
            raise SketchEdgesError(f"{what} lie in different parts of the image. Run again where both are.")
        return self.cropped(window)

    def uncropped(self) -> "Frame":
        return Frame.of(self.layer, self.channel_axis)

    def placement(self, *, spatial_only: bool = False) -> dict[str, Any]:
        """Return the attributes that put a layer of `to_layer` data, or one with no channel axis, exactly here."""
        layer = self.layer
        corner, scale = np.zeros(layer.ndim), np.array(layer.scale, dtype=float)
        corner[self.axes] = self.origin
        kept = self.axes
        if self.channel_axis and not spatial_only:
            count, kept = layer.data.shape[self.channel_axis], list(range(layer.ndim))
            corner[self.channel_axis] = (count - 1) / 2
            scale[self.channel_axis] *= count
        square, with_offsets = np.ix_(kept, kept), np.ix_([*kept, -1], [*kept, -1])
        # napari gives a shear as a matrix, or as the entries above its diagonal.
        shear, above = np.array(layer.shear), np.triu_indices(layer.ndim, 1)
        return {
            "scale": scale[kept],
            "translate": np.array(layer.affine.inverse(layer.data_to_world(corner)))[kept],
            "rotate": np.array(layer.rotate)[square],
            "shear": shear[square] if shear.ndim == 2 else shear[np.isin(above, kept).all(axis=0)],
            "affine": np.array(layer.affine.affine_matrix)[with_offsets],
            "units": tuple(layer.units[axis] for axis in kept),
            "axis_labels": tuple(layer.axis_labels[axis] for axis in kept),
        }

    def to_layer(self, array: ImageLike) -> ImageLike:
        """Give an array of this frame's shape the axes of a result layer, unless it has them."""
        if not self.channel_axis or array.ndim == self.ndim:
            return array
        return array[(slice(None),) * self.channel_axis + (None,)]

    def from_layer(self, data: ImageLike) -> ImageLike:
        return data[(slice(None),) * self.channel_axis + (0,)] if self.channel_axis else data

    def points_to_layer(self, points: Array) -> Array:
        return np.insert(points, self.channel_axis, 0, axis=1) if self.channel_axis else points

    def points_from(self, other: Layer, points: Array) -> Array:
        """Convert points in another layer's data coordinates to the spatial pixels of this frame's layer."""
        basis = np.vstack([np.zeros(other.ndim), np.eye(other.ndim)])
        mapped = np.array([self._from_world(other.data_to_world(point)) for point in basis])
        return mapped[0] + np.asarray(points) @ (mapped[1:] - mapped[0])

    def to_world(self, pixel: Array) -> Array:
        position = np.zeros(self.layer.ndim)
        position[self.axes] = pixel
        return np.array(self.layer.data_to_world(position))

    def shown_plane(self, viewer: ViewerModel) -> Window:
        """Return the plane that the sliders have chosen."""
        index = np.rint(self._from_world(viewer.dims.point)).astype(int)
        leading = (
            int(np.clip(at, span.start, span.stop - 1)) for at, span in zip(index, self.window[:-2], strict=False)
        )
        return (*(slice(at, at + 1) for at in leading), *self.window[-2:])

    def visible(self, viewer: ViewerModel) -> Window:
        """Return the part of the shown plane that is on the canvas."""
        extra_axes = viewer.dims.ndim - self.layer.ndim
        if {axis - extra_axes for axis in viewer.dims.displayed} != set(self.axes[-2:]):
            raise SketchEdgesError("This works on the 2D view of the image's rows and columns. Switch to that view.")
        corners = product(*((0, side) for side in viewer.canvas.viewbox_size(viewer.layers)))
        points = np.array([self._from_world(viewer.canvas_to_world(corner)) for corner in corners])
        return self.box(viewer, points, "The view")

    def box(self, viewer: ViewerModel, points: Array, what: str) -> Window:
        """Return the part of the shown plane that holds these points."""
        low, high = np.floor(points.min(axis=0) + 0.5), np.ceil(points.max(axis=0) + 0.5)
        spans = [
            slice(max(int(start), span.start), min(int(stop), span.stop))
            for start, stop, span in zip(low[-2:], high[-2:], self.window[-2:], strict=True)
        ]
        if any(span.stop <= span.start for span in spans):
            raise SketchEdgesError(f'{what} lies outside the data of layer "{self.layer.name}". Move it there.')
        return (*self.shown_plane(viewer)[:-2], *spans)

    def _from_world(self, position: Any) -> Array:
        return np.array(self.layer.world_to_data(position))[self.axes]


def geometry_of(frame: Frame, image: Planes | None = None) -> Geometry:
    """Describe a frame for a file, with the channel axis of `image` if there is one."""
    axes = frame.axis_names if frame.axis_names in ("TZYX", "TYX", "ZYX") else unnamed_axes(len(frame.shape))
    sizes = {axis: size for axis, size in zip(axes, frame.spacing, strict=True) if axis != "Q"}
    if image is not None and (axis := image.channel_axis) is not None:
        axes = axes[:axis] + ("S" if getattr(frame.layer, "rgb", False) or image.is_colour else "C") + axes[axis:]
    return Geometry(axes, sizes, frame.unit)


def pixel_sizes(scale: Any, rotate: Any, affine: Any, units: Any, axes: list[int]) -> tuple[float, ...]:
    """Return the size of a pixel along some axes of a layer. Readers put it in the scale or in the affine.

    napari lets each axis have a unit of its own. Lengths are given in that of the last, and time in seconds.
    """
    sizes = np.abs(scale) * np.linalg.norm(np.asarray(affine)[:-1, :-1] @ rotate, axis=0)

    def converted(size: Any) -> float:
        return float(size.m_as(next(filter(size.is_compatible_with, (units[axes[-1]], "second", size.units)))))

    return tuple(converted(float(sizes[axis]) * units[axis]) for axis in axes)


def unit_symbol(unit: Any) -> str:
    return "" if str(unit) == "pixel" else f"{unit:~}"
