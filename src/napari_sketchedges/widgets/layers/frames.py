"""Where an array lies in the viewer: on which layer, and on which part of it."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer
from scipy.linalg import block_diag

from ...core.arrays import Array, ImageLike, Window
from ...core.errors import SketchEdgesError
from ...core.tiling import overlap, shape_of, whole
from .transforms import converted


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
    def axis_names(self) -> str:
        """A letter for each spatial axis, as in "TYX", or "" where the layer doesn't name them all."""
        names = "".join(self.layer.axis_labels[axis][:1].upper() for axis in self.axes)
        return names if names.isalpha() and len(names) == len(self.axes) else ""

    def cropped(self, window: Window) -> "Frame":
        return replace(self, window=window)

    def overlap(self, other: "Frame", what: str) -> "Frame":
        """Return the part of this frame that the other also covers."""
        if (window := overlap(self.window, other.window)) is None:
            raise SketchEdgesError(f"{what} lie in different parts of the image. Run again where both are.")
        return self.cropped(window)

    def uncropped(self) -> "Frame":
        return Frame.of(self.layer, self.channel_axis)

    def placement(
        self, ndim: int | None = None, *, thick: bool = True, spatial_only: bool = False, block: int = 1
    ) -> dict[str, Any]:
        """Return the attributes that put another layer exactly here.

        Parameters
        ----------
        ndim : int, optional
            Its number of axes. By default, that of a result layer.
        thick : bool
            If it has the channel axis, one slice spans all the channels.
        spatial_only : bool
            It has every axis but that of the channels.
        block : int
            Each of its pixels spans this many rows and columns.
        """
        layer, ndim = self.layer, len(self.axes) if spatial_only else ndim or self.ndim
        corner, scale = np.zeros(layer.ndim), np.array(layer.scale, dtype=float)
        corner[self.axes] = self.origin
        corner[self.axes[-2:]] += (block - 1) / 2
        scale[self.axes[-2:]] *= block
        kept = self.axes[-ndim:] if ndim < layer.ndim else list(range(layer.ndim))
        if self.channel_axis in kept and thick:
            count = layer.data.shape[self.channel_axis]
            corner[self.channel_axis] = (count - 1) / 2
            scale[self.channel_axis] *= count
        # napari gives a shear as a matrix, or as the entries above its diagonal.
        if (shear := np.array(layer.shear)).ndim == 1:
            shear = np.eye(layer.ndim)
            shear[np.triu_indices(layer.ndim, 1)] = layer.shear
        extra = ndim - len(kept)

        def square(matrix: Array, axes: list[int]) -> Array:
            return block_diag(np.eye(extra), np.asarray(matrix)[np.ix_(axes, axes)])

        shear = square(shear, kept)
        return {
            "scale": np.r_[np.ones(extra), scale[kept]],
            "translate": np.r_[np.zeros(extra), np.array(layer.affine.inverse(layer.data_to_world(corner)))[kept]],
            "rotate": square(layer.rotate, kept),
            "shear": shear if np.tril(shear, -1).any() else shear[np.triu_indices(ndim, 1)],
            "affine": square(layer.affine.affine_matrix, [*kept, -1]),
            "units": (*[layer.units[kept[0]]] * extra, *(layer.units[axis] for axis in kept)),
            "axis_labels": (*map(str, range(-ndim, -len(kept))), *(layer.axis_labels[axis] for axis in kept)),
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
        mapped = np.array([self.from_world(other.data_to_world(point), other.units) for point in basis])
        return mapped[0] + np.asarray(points) @ (mapped[1:] - mapped[0])

    def to_world(self, pixel: Array, units: Any) -> Array:
        position = np.zeros(self.layer.ndim)
        position[self.axes] = pixel
        return converted(self.layer.data_to_world(position), self.layer.units, units)

    def world_step(self, viewer: ViewerModel) -> float:
        """The shorter side of a pixel, in the units that the camera's zoom counts in."""
        corner, *steps = (
            self.to_world(pixel, viewer.layers.units) for pixel in np.eye(len(self.axes) + 1, len(self.axes))[::-1][:3]
        )
        return float(np.linalg.norm(np.subtract(steps, corner), axis=1).min())

    def on_screen(self, viewer: ViewerModel) -> float:
        """That side in pixels of the screen."""
        return viewer.scene.camera.zoom * self.world_step(viewer)

    def go_to_plane(self, viewer: ViewerModel, pixel: Array) -> None:
        """Move the sliders to the plane that holds a pixel."""
        world, extra_axes = self.to_world(pixel, viewer.layers.units), viewer.dims.ndim - self.layer.ndim
        for axis in self.axes[:-2]:
            viewer.dims.set_point(axis + extra_axes, world[axis])

    def look_at(self, viewer: ViewerModel, pixel: Array, side: float) -> None:
        """Put a pixel in the middle of the view, with about `side` pixels across it."""
        self.go_to_plane(viewer, pixel)
        world, extra_axes = self.to_world(pixel, viewer.layers.units), viewer.dims.ndim - self.layer.ndim
        viewer.scene.camera.center = tuple(world[axis - extra_axes] for axis in viewer.dims.displayed)
        viewer.scene.camera.zoom = min(viewer.canvas.size) / (side * self.world_step(viewer))

    def shown_plane(self, viewer: ViewerModel) -> Window:
        """Return the plane that the sliders have chosen."""
        index = np.rint(self.from_world(viewer.dims.point, viewer.layers.units)).astype(int)
        leading = (
            int(np.clip(at, span.start, span.stop - 1)) for at, span in zip(index, self.window[:-2], strict=False)
        )
        return (*(slice(at, at + 1) for at in leading), *self.window[-2:])

    def plane_on_show(self, viewer: ViewerModel) -> tuple[int, ...]:
        """The index of that plane along the leading axes."""
        return tuple(span.start for span in self.shown_plane(viewer)[:-2])

    def is_in_2d_view(self, viewer: ViewerModel) -> bool:
        extra_axes = viewer.dims.ndim - self.layer.ndim
        return {axis - extra_axes for axis in viewer.dims.displayed} == set(self.axes[-2:])

    def require_2d_view(self, viewer: ViewerModel) -> None:
        if not self.is_in_2d_view(viewer):
            raise SketchEdgesError("This works on the 2D view of the image's rows and columns. Switch to that view.")

    def visible(self, viewer: ViewerModel) -> Window:
        """Return the part of the shown plane that is on the canvas."""
        self.require_2d_view(viewer)
        return self.box(viewer, self.view_corners(viewer), "The view")

    def view_corners(self, viewer: ViewerModel) -> Array:
        """The pixels at the four corners of the canvas."""
        corners = product(*((0, side) for side in viewer.canvas.viewbox_size(viewer.layers)))
        return np.array([self.from_world(viewer.canvas_to_world(corner), viewer.layers.units) for corner in corners])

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

    def from_world(self, position: Any, units: Any) -> Array:
        """`units` are those of the position: another layer's, or `viewer.layers.units`."""
        return np.array(self.layer.world_to_data(converted(position, units, self.layer.units)))[self.axes]
