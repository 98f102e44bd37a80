"""The one place where intensities are normalised. What a pixel becomes depends only on its own plane, nearby."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Array, FloatImage, ImageLike, Window
from ..memory import Same
from ..tiling import shape_of, tiles, whole, with_halo, within
from .levels import Levels
from .padding import Padding
from .planes import Planes, as_planes
from .ranges import RANGE_REACH, RANGE_STEP, Ranges
from .resampling import Resampler
from .squares import SQUARE, SURVEY_REACH, VISIBILITY_REACH, Squares

REACH = RANGE_STEP + RANGE_REACH + SURVEY_REACH
"""How far from a pixel the image can change what it becomes."""
_OUTLYING_SLICES = 0.05
"""The share of a volume's slices that may lie beyond its range, as a flash does."""
_BAND_PIXELS = 2**22
"""The most that is read at once, to be shrunk."""


class View(NamedTuple):
    """A window of one plane, as a model sees it."""

    pixels: FloatImage
    """(channels, rows, columns) in 0..1, with NaN where it is missing."""
    visible: FloatImage | None
    """(rows, columns), from 0 where there is only noise to 1 near a picture. None if it is 1 throughout."""


@dataclass(frozen=True)
class ScaledImage:
    """An image that is read in 0..1, by the range of intensities round each pixel."""

    planes: Planes
    levels: Levels
    fixed_range: Ranges | None = None
    """Stands in for the local ranges, in a volume."""
    sparse: bool = False
    """The ranges take in what stands alone, as separate objects do, and do not clip it as a blemish."""
    _paddings: dict[tuple[int, ...], Padding | None] = field(default_factory=dict, init=False, compare=False)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.planes.shape

    @property
    def key(self) -> Hashable:
        """What `recall` knows it by. Its pixels are not read, so they must not change while a memory is kept."""
        planes = self.planes
        stored = Same(planes.data), Same(planes.mask), Same(self.fixed_range)
        return *stored, planes.channel_axis, planes.channels, planes.is_colour, planes.alpha, self.sparse

    def read(self, window: Window, *, jointly: bool) -> FloatImage:
        """Return a window of one plane as (channels, rows, columns) in 0..1, with NaN where it is missing.

        Colour channels are scaled `jointly`, so that hues stay as they are.
        """
        return self.view(window, jointly=jointly).pixels

    def view(
        self,
        window: Window,
        *,
        jointly: bool,
        grey: bool = False,
        size: Sequence[int] | None = None,
        alone: bool = False,
    ) -> View:
        """As `read`, and also say where there is more than noise.

        Parameters
        ----------
        window : tuple of slice
        jointly : bool
            All channels share one range.
        grey : bool
            Average the channels.
        size : (int, int), optional
            The rows and columns that the plane is first shrunk to. The window is then one of that smaller plane.
        alone : bool
            Go by the window's own pixels, which is quicker, but no longer equals that part of the whole.
        """
        size = tuple(size or self.shape[-2:])
        reach = VISIBILITY_REACH if self.fixed_range else REACH
        block = window[-2:] if alone else with_halo(window[-2:], reach, size, RANGE_STEP)
        values = self.values(window[:-2] + block, grey=grey, size=size)
        squares, wanted = Squares.of(values, self.levels.step), within(window[-2:], block)
        count = len(values) - bool(self.levels.opaque)
        ranges = self.fixed_range or Ranges.of(squares, count, jointly, self.sparse)
        if alone and self.sparse:
            # These ranges jump round each lone object, and the shading that results would pass for a large blob.
            ranges = Ranges.spanning([ranges], 0)
        pixels = ranges.apply(values[:count], wanted)
        if self.levels.opaque:
            pixels += (1 - pixels) * (1 - np.clip(values[-1][wanted] / self.levels.opaque, 0, 1))  # Laid over white.
        # So small a plane cannot tell noise from a picture.
        return View(pixels, None if min(size) < 2 * SQUARE else squares.visibility(wanted))

    def values(self, window: Window, *, grey: bool = False, size: Sequence[int] | None = None) -> Array:
        """Return a window in the image's own units, as floats, with any alpha last. The rest is as for `view`."""
        if size is None or tuple(size) == self.shape[-2:]:
            return self._unpadded(window, grey)
        # In bands, since the window may stand for very many more pixels than it has.
        columns = shape_of(window)[-1]
        height = max(_BAND_PIXELS * prod(size) // prod(self.shape[-2:]) // columns, 1)
        bands = [Resampler.to_window(band, self.shape[-2:], size) for band in tiles(window[-2:], (height, columns))]
        return np.concatenate([band.apply(self._unpadded(window[:-2] + band.source, grey)) for band in bands], 1)

    def padding(self, plane: Window) -> Padding | None:
        """The padding of one plane, given by its slice of each leading axis. It is read as missing."""
        key = tuple(span.start for span in plane)
        if key not in self._paddings:
            read = partial(self._floats, plane)
            self._paddings[key] = None if self.fixed_range else Padding.find(read, self.shape[-2:], self.levels.step)
        return self._paddings[key]

    def as_volume(self, planes: Planes, *, jointly: bool, grey: bool) -> Self:
        """Take (Z, Y, X) `planes` of this image with one range, so that the three ways to slice them agree."""
        volume = replace(self, planes=planes)
        with_picture: list[Ranges] = []
        without: list[Ranges] = []
        for window in tiles(whole(planes.shape), planes.shape[-2:]):
            values = volume.values(window, grey=grey)
            squares = Squares.of(values, self.levels.step)
            ranges = Ranges.of(squares, len(values) - bool(self.levels.opaque), jointly, self.sparse)
            (with_picture if squares.is_busy.any() else without).append(ranges)
        # Where no slice shows a picture, it can only lie between slices, and every one of them counts.
        fixed = Ranges.spanning(with_picture, _OUTLYING_SLICES) if with_picture else Ranges.spanning(without, 0)
        return replace(volume, fixed_range=fixed)

    def _unpadded(self, window: Window, grey: bool) -> Array:
        values = self._floats(window[:-2], window[-2:])
        if grey and len(self.planes.channels) == 3:
            # In this order, three equal channels give exactly that grey.
            values[2] += (values[0] - values[2] + (values[1] - values[2])) / 3
            values = values[2:]
        if padding := self.padding(window[:-2]):
            values[:, padding.covers(window[-2:])] = np.nan
        return values

    def _floats(self, plane: Window, area: Window) -> Array:
        planes, window = self.planes, plane + area
        raw = planes.read(
            window, (*planes.channels, planes.alpha) if self.levels.opaque and planes.alpha else planes.channels
        )
        values = raw.astype(np.float32 if np.can_cast(raw.dtype, np.float32) else np.float64, order="C")
        if raw.dtype.kind == "f":
            values[np.isinf(values)] = np.nan
        if planes.mask is not None:
            values[:, planes.left_out(window).reshape(values.shape[1:])] = np.nan
        return values


def scale_image(
    image: ImageLike, channel_axis: int | None = None, channels: Sequence[int] | None = None
) -> ScaledImage:
    """Get an image ready to be read. The parameters are those of `as_planes`."""
    if isinstance(image, ScaledImage):
        return image
    planes = as_planes(image, channel_axis, channels)
    return ScaledImage(planes, Levels.of(planes))
