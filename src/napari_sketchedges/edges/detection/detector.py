"""Applying a model to an image of any size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from pathlib import Path
from typing import Self

import numpy as np

from ...core.arrays import FloatImage, ImageLike, Window
from ...core.image.filters import blur, blur_radius
from ...core.image.intensity import ScaledImage, View, scale_image
from ...core.image.missing import FILL_REACH, fill_missing
from ...core.image.planes import require_fits_in_memory
from ...core.image.resampling import Resampler
from ...core.progress import Progress, silent
from ...core.settings.detection import DEFAULT_MODEL, MAX_TILE, DetectSettings
from ...core.thinning.nms import NMS_REACH, find_crests
from ...core.tiling import fill_by_tiles, shape_of, whole, with_halo, within
from ..model import Model
from ..model_file import load_model
from .alignment import LOWERING_REACH, draws_high, lowered
from .channels import check_channels, choose_channels
from .prediction import ALIGNMENT, FAINTEST_EDGE, map_count, predict, reach
from .probing import settle

_MOST_PIXELS = 2**30
_HALOS_A_TILE = 16
"""With tiles this many halos wide, about a quarter of the work is done twice."""
_WIDEST_TILE, _FEW_CHANNELS, _WIDEST_TILE_OF_MANY_CHANNELS = 1536, 4, 512
"""In the model's pixels. These keep a thread under a gigabyte."""
_TILE_STEP = 256
"""Tiles are whole chunks of a stored image."""
_ON_A_LINE = 0.15
"""Tells a resized crest from a ripple on its flank, where the resized thin map is blank."""


@dataclass(frozen=True)
class Edges:
    """Boundaries as float32 in 0..1, with the image's spatial shape. They are dask arrays if the image was lazy."""

    probability: ImageLike
    thin: ImageLike
    """`probability` on its crests, and 0 elsewhere."""
    threshold: float
    """The model's own choice of the level at which a thin edge is a boundary."""
    scale: float = 1.0
    """The scale that they were found at. Give it to `find_regions` and `group_contours`, whose sizes follow it."""
    inside: ImageLike | None = None
    """From a model that has learnt it, the probability that each pixel is inside an object."""
    walls: ImageLike | None = None
    """From a model of separate objects, the map that parts them: 0 in each one's core, and rising to its rim."""

    @classmethod
    def of(cls, maps: Sequence[ImageLike], threshold: float, scale: float) -> Self:
        """Invert `maps`."""
        return cls(maps[0], maps[1], threshold, scale, *maps[2:])

    @property
    def maps(self) -> list[ImageLike]:
        """`probability`, `thin`, and those of `inside` and `walls` that there are."""
        return [values for values in (self.probability, self.thin, self.inside, self.walls) if values is not None]


@dataclass(frozen=True)
class Detector:
    """A model bound to an image. Any window of the result can be had alone, and equals that part of the whole."""

    model: Model
    image: ScaledImage
    settings: DetectSettings
    """With nothing left automatic: preparing with these again probes nothing, and gives the same result."""
    stretch: tuple[float, float] = (1.0, 1.0)
    """Multiplies the scale down the rows and along them, for the side views of a volume."""

    @classmethod
    def prepare(
        cls,
        image: ImageLike,
        model: Model | str | Path = DEFAULT_MODEL,
        settings: DetectSettings | None = None,
        *,
        channel_axis: int | None = None,
        channels: Sequence[int] | None = None,
    ) -> Self:
        """Check that the model can read the image, and settle the scale and the polarity from a few probes.

        The parameters are those of `detect_edges`. The image may also be another detector's `image`.
        """
        model, settings = load_model(model), settings or DetectSettings()
        if not isinstance(image, ScaledImage):
            image = scale_image(choose_channels(image, model, channel_axis, channels))
        check_channels(image.planes, model)
        image = replace(image, sparse=True) if model.recipe.finds_separate_objects else image
        return cls(model, image, settle(image, model, settings))

    @property
    def tile(self) -> int:
        """The side of a tile, in pixels of the image."""
        widest = _WIDEST_TILE if self.model.input.count <= _FEW_CHANNELS else _WIDEST_TILE_OF_MANY_CHANNELS
        suited = min(_HALOS_A_TILE * reach(self.model), widest) * self.settings.scale
        return max(self.settings.tile or min(ceil(suited / _TILE_STEP) * _TILE_STEP, MAX_TILE), ALIGNMENT)

    @property
    def _scales(self) -> tuple[float, ...]:
        return tuple(self.settings.scale * factor for factor in self.stretch)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.image.shape

    def detect(self, window: Window | None = None, progress: Progress = silent) -> Edges:
        """Compute a window of the result, or all of it, as NumPy arrays."""
        window = window or whole(self.shape)
        require_fits_in_memory(
            shape_of(window), "Detection in memory (a dask or zarr image has no limit)", _MOST_PIXELS
        )
        maps = [np.empty(shape_of(window), np.float32) for _ in range(map_count(self.model))]
        # Tiles of equal size keep the threads equally busy.
        sides = [ceil(size / ceil(size / self.tile)) if size else 1 for size in shape_of(window)[-2:]]
        fill_by_tiles(maps, self._detect_tile, window, sides, progress, "Detecting edges")
        return Edges.of(maps, self.model.threshold, self.settings.scale)

    def filtered(self, apply: Callable[[FloatImage], FloatImage], halo: int, window: Window) -> FloatImage:
        """Filter what the model sees in a window of one plane, and return the result's planes in the image's pixels."""
        plane, area, shape = window[:-2], window[-2:], self.shape[-2:]
        back = None if self._grid == shape else Resampler.to_window(area, self._grid, shape)
        source = back.source if back else area
        block = with_halo(source, halo + LOWERING_REACH + FILL_REACH, self._grid)
        planes = apply(self._view(plane + block).pixels)[:, *within(source, block)]
        return back.apply(planes) if back else planes

    @property
    def _grid(self) -> tuple[int, ...]:
        """The shape of a plane once its structures have the size that the model learnt."""
        return tuple(max(1, round(size / scale)) for size, scale in zip(self.shape[-2:], self._scales, strict=True))

    def _detect_tile(self, tile: Window) -> Sequence[FloatImage]:
        plane, area = tile[:-2], tile[-2:]
        maps = self._resized_maps(plane, area)
        if padding := self.image.padding(plane):
            # Without a wall there, the cells that the padding cuts would all join through it.
            rim = padding.rim(area, self.shape[-2:], max(self.settings.scale, 1))
            return [*np.maximum(maps[:2], rim), *maps[2:]]
        return maps

    def _resized_maps(self, plane: Window, area: Window) -> Sequence[FloatImage]:
        """The maps for an area of the image."""
        shape = self.shape[-2:]
        if self._grid == shape:
            return self._predict(plane, area)
        # The map is resized and thinned anew, since thin lines do not survive resizing.
        sigma = max(self._scales) / 2
        around = with_halo(area, blur_radius(sigma) + NMS_REACH, shape)
        back = Resampler.to_window(around, self._grid, shape)
        probability, lines, *others = np.minimum(back.apply(np.array(self._predict(plane, back.source))), 1)
        crests = find_crests(blur(probability, sigma), junctions=self.model.recipe.forest.junctions)[0]
        thin = probability * (crests & (probability >= FAINTEST_EDGE) & (lines > _ON_A_LINE * probability))
        return [values[within(area, around)] for values in (probability, thin, *others)]

    def _predict(self, plane: Window, area: Window) -> list[FloatImage]:
        """The maps for an area of the grid."""
        planes = self.image.planes
        may_be_missing = planes.data.dtype.kind == "f" or planes.mask is not None or bool(self.image.padding(plane))
        block = with_halo(area, reach(self.model) + LOWERING_REACH + may_be_missing * FILL_REACH, self._grid, ALIGNMENT)
        pixels, visible = self._view(plane + block)
        wanted = within(area, block)
        if visible is not None and not visible[wanted].any():
            return list(np.zeros((map_count(self.model), *shape_of(area)), np.float32))
        maps = [values[wanted] for values in predict(self.model, pixels, wanted)]
        return maps if visible is None else [values * visible[wanted] for values in maps]

    def _view(self, window: Window) -> View:
        """What the model sees in a window of the grid, and how much an edge counts at each pixel."""
        expected = self.model.input
        # Shrinking comes before normalising, since it lessens the noise. Enlarging comes after, since it disguises it.
        size = tuple(map(min, self._grid, self.shape[-2:]))
        read = partial(self.image.view, jointly=expected.colour, grey=expected.count == 1, size=size)
        if size == self._grid:
            pixels, visible = read(window)
        else:
            enlarge = Resampler.to_window(window[-2:], size, self._grid)
            pixels, visible = read(window[:-2] + enlarge.source)
            pixels, visible = enlarge.apply(pixels), None if visible is None else enlarge.apply(visible).round(4)
        pixels, blank = fill_missing(1 - pixels if self.settings.lines == "dark" else pixels)
        if blank is not None:
            visible = ~blank * (np.float32(1) if visible is None else visible)
        pixels = lowered(pixels) if draws_high(self.model) else pixels
        return View(pixels if len(pixels) == expected.count else np.repeat(pixels, 3, axis=0), visible)
