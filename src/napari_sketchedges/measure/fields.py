"""Checking what is to be measured, dividing it into planes or volumes, and joining their tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.arrays import Array, ImageLike, Mask, Table
from ..core.errors import SketchEdgesError
from ..core.image.measuring import Spacing, measured_axes, pixel_basis, plane_columns
from ..core.image.planes import as_array, require_fits_in_memory


@dataclass(frozen=True)
class Field:
    """One plane of a stack, or one volume."""

    at: tuple[int, ...]
    """Its index in the arrays that were given."""
    origin: Array
    """The index in the whole image of the first pixel of those arrays."""
    basis: Array
    """Turns steps in pixels into steps of true length, at true angles."""
    channels: Array | tuple[()]
    """The image, with its channels first."""
    kept: Mask | None

    @property
    def axes(self) -> int:
        return len(self.basis)

    @property
    def plane(self) -> tuple[int, ...]:
        """Its index in the whole image."""
        return tuple((self.origin[: -self.axes] + self.at).astype(int).tolist())

    @property
    def pixel_extent(self) -> float:
        """The area of a pixel or the volume of a voxel: the determinant of the basis, which is triangular."""
        return float(self.basis.diagonal().prod())

    def without_pixels(self) -> Self:
        """Its place alone, which can be kept without holding the image in memory."""
        return replace(self, channels=(), kept=None)

    def centroid_columns(self, points: Array) -> Table:
        """From (n, axes) positions in this field's pixels."""
        places = (points + self.origin[-self.axes :]) * np.linalg.norm(self.basis, axis=0)
        return {f"centroid_{axis}": at for axis, at in zip("zyx"[-self.axes :], places.T, strict=True)}

    def channel_columns(self, tables: Sequence[Table]) -> Table:
        """Join the columns of each channel. Where there are several, a name ends in its channel's number."""
        endings = [""] if len(self.channels) == 1 else [f"_{channel}" for channel in range(len(self.channels))]
        return {
            name + end: column for end, table in zip(endings, tables, strict=True) for name, column in table.items()
        }

    def placed(self, table: Table, after: int = 1) -> Table:
        """Put the columns that name the plane after the first few."""
        rows = len(next(iter(table.values())))
        planes = {name: column.repeat(rows) for name, column in plane_columns([self.plane]).items()}
        return inserted(table, planes, after)


def fields_of(
    shape: Sequence[int],
    image: ImageLike | None = None,
    *,
    spacing: Spacing | float = None,
    volume: bool = False,
    origin: Sequence[int] | None = None,
    mask: ImageLike | None = None,
    channel_axis: int | None = None,
) -> Iterator[Field]:
    """Take the arguments of `measure_regions`, and read one field at a time."""
    shape, axes = tuple(shape), measured_axes(shape, volume)
    basis = pixel_basis(np.full(axes, spacing) if np.isscalar(spacing) else spacing, axes)  # type: ignore[arg-type]
    require_fits_in_memory(shape, "Measuring")
    start = np.zeros(len(shape), int) if origin is None else np.array(origin)
    if start.shape != (len(shape),):
        raise SketchEdgesError(f"origin must have an index for each axis of shape {shape}, but it is {origin!r}.")
    if image is not None:
        image = as_array(image)
        channel_axis = _channel_axis(tuple(image.shape), shape, channel_axis)
    kept = None if mask is None else _kept(mask, shape)
    for at in np.ndindex(shape[:-axes]):
        channels = () if image is None else _read(image, at, channel_axis)
        yield Field(at, start, basis, channels, None if kept is None else kept[at])


def joined(tables: Sequence[Table]) -> Table:
    """The rows of tables with the same columns, one after another."""
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def inserted(table: Table, columns: Table, after: int) -> Table:
    """A table with more columns, after its first few."""
    own = list(table.items())
    return dict(own[:after]) | columns | dict(own[after:])


def mean_by(owner: Array, values: Array, count: int, weights: Array | float = 1.0) -> Array:
    """The mean of the finite values of each of `count` owners, or NaN for one that has none."""
    weights = np.where(np.isfinite(values), weights, 0)
    return ratio(np.bincount(owner, np.where(weights, values, 0) * weights, count), np.bincount(owner, weights, count))


def ratio(top: Array | float, bottom: Array | float) -> Array:
    """NaN where the bottom is 0."""
    return top / np.where(bottom, bottom, np.nan)


def _channel_axis(image: tuple[int, ...], shape: tuple[int, ...], given: int | None) -> int | None:
    if given is None and image == shape:
        return None
    fitting = [axis for axis in range(len(image)) if image[:axis] + image[axis + 1 :] == shape]
    if given is not None:
        fitting = [axis for axis in fitting if given in (axis, axis - len(image))]
    if len(fitting) == 1:
        return fitting[0]
    named = "" if given is None else f", and channel_axis is {given!r}"
    raise SketchEdgesError(
        f"The image must have the shape {shape} of what is measured, or one more axis of channels, but it has "
        f"{image}{named}. {'Give channel_axis' if fitting else 'Check that the two belong together'}."
    )


def _read(image: ImageLike, at: tuple[int, ...], channel_axis: int | None) -> Array:
    if channel_axis is None:
        return np.asarray(image[at])[None]
    if channel_axis < len(at):
        return np.asarray(image[(*at[:channel_axis], slice(None), *at[channel_axis:])])
    return np.moveaxis(np.asarray(image[at]), channel_axis - len(at), 0)


def _kept(mask: ImageLike, shape: tuple[int, ...]) -> Mask:
    kept = np.nan_to_num(np.asarray(as_array(mask, "A mask"))) != 0
    if kept.shape != shape[-kept.ndim :]:
        raise SketchEdgesError(
            f"A mask must have the shape {shape} of what is measured, or that of one plane, but it has {kept.shape}."
        )
    return np.broadcast_to(kept, shape)
