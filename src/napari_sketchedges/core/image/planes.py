"""The one place where arrays are taken in, and their axes are named."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import prod
from os import PathLike
from typing import Self

import numpy as np

from ..arrays import Array, ImageLike, Mask, Window
from ..errors import SketchEdgesError
from ..tiling import shape_of

MAX_CHANNELS = 32
MAX_PIXELS_IN_MEMORY = 2**28
LEAST_PICTURE_SIDE = 32
_THUMBNAIL_SIDE = 8
_MOST_UNLIKE = 0.35
"""The thumbnails of a pyramid's levels differ by less than this share of the spread of its pixels."""


@dataclass(frozen=True)
class Planes:
    """An image as a stack of planes with channels. Nothing is read until a window is asked for."""

    data: ImageLike
    channel_axis: int | None
    channels: tuple[int, ...]
    is_colour: bool
    """The channels are red, green and blue."""
    alpha: int | None = None
    mask: ImageLike | None = None
    """0 where the image is left out, which counts as missing. It spans the last axes of `shape`, or all of them."""

    @classmethod
    def of(
        cls, data: ImageLike, channel_axis: int | None, channels: Sequence[int] | None = None, *, colour: bool = False
    ) -> Self:
        """Name the axes of an array as its file or layer states them, with no guess.

        Parameters
        ----------
        data : array
        channel_axis : int or None
            None if there is one channel.
        channels : sequence of int, optional
            The channels to read, counted from 0. By default all.
        colour : bool
            The channels are grey or RGB, perhaps with alpha, and not separate stains.
        """
        axis = None if channel_axis is None else _checked_axis(channel_axis, data.shape)
        count = 1 if axis is None else data.shape[axis]
        alpha = count - 1 if colour and count in (2, 4) and channels is None else None
        chosen = _checked_channels(range(alpha or count) if channels is None else channels, count)
        return cls(data, axis, chosen, is_colour=colour and count <= 4 and chosen == (0, 1, 2), alpha=alpha)

    def choose(self, channels: Sequence[int] | None) -> Self:
        """Read other channels, counted from 0 among all that the image has. None changes nothing."""
        if channels is None:
            return self
        return replace(self.of(self.data, self.channel_axis, channels, colour=self.is_colour), mask=self.mask)

    @property
    def shape(self) -> tuple[int, ...]:
        """The stack's axes, then rows and columns: the shape of every result."""
        return tuple(size for axis, size in enumerate(self.data.shape) if axis != self.channel_axis)

    @property
    def chosen_channels(self) -> tuple[int, ...] | None:
        """`channels`, unless they are simply all that the image has."""
        count = 1 if self.channel_axis is None else self.data.shape[self.channel_axis] - (self.alpha is not None)
        return None if self.channels == tuple(range(count)) else self.channels

    def left_out(self, window: Window) -> Mask:
        """Where the mask leaves a window out, in the window's shape."""
        shape = shape_of(window)
        if self.mask is None:
            return np.broadcast_to(False, shape)
        return np.broadcast_to(np.asarray(self.mask[window[-len(self.mask.shape) :]]) == 0, shape)

    def read(self, window: Window, channels: Sequence[int]) -> Array:
        """Return a window of one plane as (channels, rows, columns), in the image's own type."""
        key = list(window)
        if self.channel_axis is None:
            block = np.asarray(self.data[tuple(key)])
            return block.reshape(1, *block.shape[-2:])
        first, last = min(channels), max(channels)
        key.insert(self.channel_axis, slice(first, last + 1))
        block = np.moveaxis(np.asarray(self.data[tuple(key)]), self.channel_axis, 0)
        block, chosen = block.reshape(-1, *block.shape[-2:]), [channel - first for channel in channels]
        return block if chosen == list(range(len(block))) else block[chosen]


def as_planes(image: ImageLike, channel_axis: int | None = None, channels: Sequence[int] | None = None) -> Planes:
    """Name an image's axes, and choose its channels.

    `Planes` know their axes, and so does anything with a `planes(channels)` method, such as an `ImageFile`. In a bare
    array a last axis of 3 or 4 is colour, as in napari, whereas a `channel_axis` holds separate stains.
    """
    if isinstance(image, Planes) or callable(getattr(image, "planes", None)):
        planes = image.choose(channels) if isinstance(image, Planes) else image.planes(channels)
        if channel_axis is not None and _checked_axis(channel_axis, planes.data.shape) != planes.channel_axis:
            known = "no channel axis" if planes.channel_axis is None else f"its channels on axis {planes.channel_axis}"
            raise SketchEdgesError(
                f"channel_axis is {channel_axis}, but this image has {known}. Give channel_axis to read_image instead."
            )
        return planes
    data = as_array(image)
    axis = _guess_channel_axis(data.shape) if channel_axis is None else _checked_axis(channel_axis, data.shape)
    count = data.shape[-1] if axis == data.ndim - 1 else 0
    colour = (channel_axis is None and count in (3, 4)) or (count in (2, 4) and _last_channel_is_opaque(data))
    return Planes.of(data, axis, channels, colour=colour)


def as_array(image: ImageLike, what: str = "An image") -> ImageLike:
    """Return the full-resolution array of real numbers behind `image`, lazy if that was lazy."""
    if isinstance(image, str | PathLike):
        raise SketchEdgesError(
            f'{what} must be an array of real numbers, but "{image}" is a path. Open it with read_image.'
        )
    if is_pyramid(image):
        image = image[0]
    if hasattr(image, "coords"):  # xarray
        image = image.data
    if isinstance(image, np.ma.MaskedArray):
        image = np.ma.filled(image.astype(np.result_type(image.dtype, np.float32)), np.nan)
    elif isinstance(getattr(image, "_meta", None), np.ma.MaskedArray):  # A dask array of masked chunks.
        image = image.map_blocks(as_array, meta=np.empty((0,) * image.ndim, np.result_type(image.dtype, np.float32)))
    if not hasattr(image, "chunks"):
        try:
            image = np.asarray(image)
        except ValueError as error:
            raise SketchEdgesError(
                f"{what} must be one array or a pyramid of one picture, but its parts differ. Take them one at a time."
            ) from error
    if np.dtype(image.dtype).kind not in "buif":
        found = f"holds {image.dtype}" if image.shape else f"is of type {type(image.item()).__name__}"
        raise SketchEdgesError(f"{what} must be an array of real numbers, but this {found}.")
    if len(image.shape) < 2 or 0 in image.shape:
        raise SketchEdgesError(f"{what} needs at least one row and one column, but its shape is {image.shape}.")
    return image


def is_lazy(image: ImageLike) -> bool:
    return not isinstance(as_array(image), np.ndarray)


def require_fits_in_memory(shape: Sequence[int], job: str, limit: int = MAX_PIXELS_IN_MEMORY) -> None:
    """Refuse a step that needs all of `shape` at once."""
    if prod(shape) > limit:
        raise SketchEdgesError(
            f"{job} works on at most {limit:,} pixels at once, but this is {' × '.join(map(str, shape))}. "
            "Crop it, or in napari zoom in or draw a rectangle."
        )


def is_pyramid(image: ImageLike) -> bool:
    """Whether a sequence holds one picture at falling resolutions, and not several pictures."""
    if not isinstance(image, Sequence) or not len(image) or not all(hasattr(level, "shape") for level in image):
        return False
    if len(image[0].shape) < 2 or not all(_shrinks(fine.shape, coarse.shape) for fine, coarse in pairwise(image)):
        return False
    # Any other kind of sequence, such as napari's, has been declared a pyramid.
    return not isinstance(image, list | tuple) or all(_is_reduction(*pair) for pair in pairwise(image))


def _shrinks(fine: tuple[int, ...], coarse: tuple[int, ...]) -> bool:
    return len(fine) == len(coarse) and fine != coarse and all(0 < b <= a for a, b in zip(fine, coarse, strict=True))


def _is_reduction(fine: ImageLike, coarse: ImageLike) -> bool:
    """Each axis shrinks by a whole factor, or all by the same one, and arrays in memory look alike."""
    sizes = np.array([pair for pair in zip(fine.shape, coarse.shape, strict=True) if pair[0] != pair[1]]).T
    is_whole = np.abs(sizes[0] / np.round(sizes[0] / sizes[1]) - sizes[1]) < 1
    is_even = np.abs(sizes[0] * sizes[1].max() / sizes[0].max() - sizes[1]) <= 1
    if not (is_whole.all() or (is_even.all() and len(is_even) > 1)):
        return False
    if not all(isinstance(level, np.ndarray) and level.dtype.kind in "buif" for level in (fine, coarse)):
        return True
    counts = [min(max(size // _THUMBNAIL_SIDE, 1), _THUMBNAIL_SIDE) for size in coarse.shape]
    first, second = _thumbnail(fine, counts), _thumbnail(coarse, counts)
    return not np.abs(first - second).mean() > _MOST_UNLIKE * np.nan_to_num(coarse).std(dtype=np.float64) > 0


def _thumbnail(array: Array, counts: Sequence[int]) -> Array:
    """The means of `counts` blocks along each axis."""
    for axis, count in reversed(list(enumerate(counts))):
        blocks = np.array_split(array, count, axis)
        array = np.concatenate([block.mean(axis, dtype=np.float64, keepdims=True) for block in blocks], axis)
    return array


def _guess_channel_axis(shape: tuple[int, ...]) -> int | None:
    if len(shape) < 3:
        return None
    # Nobody has a tall stack of planes that are a few pixels wide.
    is_sliver = shape[-1] <= 8 and min(shape[-3:-1]) >= LEAST_PICTURE_SIDE
    return len(shape) - 1 if shape[-1] in (3, 4) or is_sliver else None


def _checked_axis(axis: int, shape: tuple[int, ...]) -> int:
    if len(shape) < 3 or not isinstance(axis, int | np.integer) or not -len(shape) <= axis < len(shape):
        raise SketchEdgesError(
            f"channel_axis must name an axis beside the rows and columns, but it is {axis!r} for shape {shape}."
        )
    return int(axis) % len(shape)


def _checked_channels(channels: Sequence[int], count: int) -> tuple[int, ...]:
    channels = np.atleast_1d(channels).tolist()
    if not 1 <= len(channels) <= MAX_CHANNELS:
        raise SketchEdgesError(
            f"A model reads 1 to {MAX_CHANNELS} channels, but there are {len(channels)}. "
            "Check the channel axis, or choose some channels."
        )
    if any(channel not in range(count) for channel in channels):
        raise SketchEdgesError(
            f"The channels to read are {list(channels)}, counted from 0, but the image has {count}. "
            "Check the channel axis, or choose other channels."
        )
    return tuple(int(channel) for channel in channels)


def _last_channel_is_opaque(data: ImageLike) -> bool:
    corner = np.asarray(data[(0,) * (data.ndim - 3) + (slice(0, 256), slice(0, 256), -1)])
    return corner.flat[0] in (1, 255, 65535) and bool((corner == corner.flat[0]).all())
