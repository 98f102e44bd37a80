"""Applying a model to an image of any size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, sqrt
from pathlib import Path
from typing import Self

import numpy as np

from ...core.arrays import FloatImage, ImageLike, Window
from ...core.image.filters import blur, blur_radius
from ...core.image.intensity import ScaledImage, View, scale_image
from ...core.image.missing import FILL_REACH
from ...core.image.planes import require_fits_in_memory
from ...core.image.resampling import Resampler
from ...core.memory import keep_freed_pages, recall
from ...core.progress import Progress, silent
from ...core.settings.detection import DEFAULT_MODEL, MAX_TILE, DetectSettings, clip_scale
from ...core.thinning.nms import NMS_REACH, find_crests
from ...core.tiling import fill_by_tiles, shape_of, whole, with_halo, within
from ..familiarity import model_for
from ..model import Model
from ..model_file import load_model
from ..pretrained.windows import Picture
from ..tokens.maps import ALIGNMENT
from .alignment import LOWERING_REACH, draws_high, lowered
from .blending import BLENDING_REACH, blend, calibrated
from .channels import check_channels, choose_channels
from .grid import Grid
from .prediction import FAINTEST_EDGE, load_networks, map_count, predict, reach, tile_side
from .probing import settle

_MOST_PIXELS = 2**30
_TILE_STEP = 256
"""Tiles are whole chunks of a stored image."""
_ON_A_LINE = 0.15
"""Tells a resized crest from a ripple on its flank, where the resized thin map is blank."""
_LINE_VARIANCE = 2.25
"""Of the profile across a line of the soft map, in the model's pixels²."""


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
    scale: float
    """The scale that it works at: that of the settings, times the model's own."""
    base: "Detector | None" = None
    """The model's base, bound to the same image at the same scale."""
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
        keep_freed_pages()
        model, settings = load_model(model), DetectSettings.or_default(settings)
        if not isinstance(image, ScaledImage):
            image = scale_image(choose_channels(image, model, channel_axis, channels))
        check_channels(image.planes, model)
        image, model = model_for(image, model)
        settled = settle(image, model, settings)
        return cls.bind(model, image, settled, clip_scale(settled.scale * model.scale))

    @classmethod
    def bind(cls, model: Model, image: ScaledImage, settings: DetectSettings, scale: float) -> Self:
        """As `prepare`, for settings that leave nothing automatic, and an image that the model is known to read."""
        base = cls.bind(model.base.model, model.base.reads(image), settings, scale) if model.base else None
        return cls(model, replace(image, sparse=model.recipe.finds_separate_objects), settings, scale, base)

    @property
    def tile(self) -> int:
        """The side of a tile, in pixels of the image."""
        suited = tile_side(self.model) * self.scale
        return max(self.settings.tile or min(ceil(suited / _TILE_STEP) * _TILE_STEP, MAX_TILE), ALIGNMENT)

    @property
    def grid(self) -> Grid:
        is_inverted = self.model.recipe.either_polarity and self.settings.lines == "dark"
        return Grid(self.image, self.model.input, tuple(self.scale * factor for factor in self.stretch), is_inverted)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.image.shape

    def detect(self, window: Window | None = None, progress: Progress = silent) -> Edges:
        """Compute a window of the result, or all of it, as NumPy arrays."""
        window = window or whole(self.shape)
        require_fits_in_memory(
            shape_of(window), "Detection in memory (a dask or zarr image has no limit)", _MOST_PIXELS
        )
        load_networks(self.model, progress)
        maps = [np.empty(shape_of(window), np.float32) for _ in range(map_count(self.model))]
        # Tiles of equal size keep the threads equally busy.
        sides = [ceil(size / ceil(size / self.tile)) if size else 1 for size in shape_of(window)[-2:]]
        fill_by_tiles(maps, self._detect_tile, window, sides, progress, "Detecting edges")
        return Edges.of(maps, self.model.threshold, self.scale)

    def filtered(self, apply: Callable[[FloatImage], FloatImage], halo: int, window: Window) -> FloatImage:
        """Filter what the model sees in a window of one plane, and return the result's planes in the image's pixels."""
        plane, area, shape = window[:-2], window[-2:], self.shape[-2:]
        back = None if self.grid.shape == shape else Resampler.to_window(area, self.grid.shape, shape)
        source = back.source if back else area
        block = with_halo(source, halo + LOWERING_REACH + FILL_REACH, self.grid.shape)
        planes = apply(self._view(plane + block).pixels)[:, *within(source, block)]
        return back.apply(planes) if back else planes

    def maps_on_grid(self, window: Window) -> list[FloatImage]:
        """The maps of `Edges` in a window of one plane of the grid."""
        base, curve = self.model.base, self.model.curve
        if base is None or self.base is None:
            maps = self._own_maps(window)
        elif base.weight == 1 and map_count(base.model) == map_count(self.model):
            maps = self.base.maps_on_grid(window)
        else:
            area = window[-2:]
            around = with_halo(area, BLENDING_REACH, self.grid.shape)
            layers = self.base.maps_on_grid(window[:-2] + around), self._own_maps(window[:-2] + around)
            blended = blend(*layers, 1 - base.weight, base.model.recipe.forest.junctions)
            maps = [values[within(area, around)] for values in blended]
        return calibrated(maps, curve) if curve else maps

    def _detect_tile(self, tile: Window) -> Sequence[FloatImage]:
        plane, area = tile[:-2], tile[-2:]
        maps = self._resized_maps(plane, area)
        if padding := self.image.padding(plane):
            # Without a wall there, the cells that the padding cuts would all join through it.
            rim = padding.rim(area, self.shape[-2:], max(self.scale, 1))
            return [*np.maximum(maps[:2], rim), *maps[2:]]
        return maps

    def _resized_maps(self, plane: Window, area: Window) -> Sequence[FloatImage]:
        """The maps for an area of the image."""
        shape = self.shape[-2:]
        if self.grid.shape == shape:
            return self.maps_on_grid(plane + area)
        # The map is resized and thinned anew, since thin lines do not survive resizing.
        sigma = max(self.grid.scales) / 2
        around = with_halo(area, blur_radius(sigma) + NMS_REACH, shape)
        back = Resampler.to_window(around, self.grid.shape, shape)
        resized = back.apply(np.array(self.maps_on_grid(plane + back.source)))
        resized[:2] *= _crest_gain(max(self.grid.scales))
        probability, lines, *others = np.minimum(resized, 1)
        crests = find_crests(blur(probability, sigma), junctions=self.model.recipe.forest.junctions)[0]
        thin = probability * (crests & (probability >= FAINTEST_EDGE) & (lines > _ON_A_LINE * probability))
        return [values[within(area, around)] for values in (probability, thin, *others)]

    def _own_maps(self, window: Window) -> list[FloatImage]:
        """Those of the model's own trees."""
        plane, area, planes = window[:-2], window[-2:], self.image.planes
        may_be_missing = planes.data.dtype.kind == "f" or planes.mask is not None or bool(self.image.padding(plane))
        halo = reach(self.model) + LOWERING_REACH + may_be_missing * FILL_REACH
        block = with_halo(area, halo, self.grid.shape, ALIGNMENT)

        def compute() -> list[FloatImage]:
            (pixels, visible), wanted = self._view(plane + block), within(area, block)
            if visible is not None and not visible[wanted].any():
                return list(np.zeros((map_count(replace(self.model, base=None)), *shape_of(area)), np.float32))
            picture = Picture(partial(self._pixels, plane), self.grid.shape, (block[0].start, block[1].start))
            maps = predict(self.model, pixels, wanted, picture)
            return maps if visible is None else [values * visible[wanted] for values in maps]

        return recall(compute, self.model, self.grid.key(window))

    def _pixels(self, plane: Window, area: Window) -> FloatImage:
        """What the model sees in an area of the grid, just as it would in the whole."""
        block = with_halo(area, LOWERING_REACH + FILL_REACH, self.grid.shape, ALIGNMENT)
        return self._view(plane + block).pixels[:, *within(area, block)]

    def _view(self, window: Window) -> View:
        pixels, visible = self.grid.view(window)
        return View(lowered(pixels) if draws_high(self.model) else pixels, visible)


def _crest_gain(scale: float) -> float:
    """Shrinking a map blurs it by a triangle, which lowers its lines. This gain makes up for most of that."""
    return sqrt(1 + 1 / (6 * scale**2 * _LINE_VARIANCE)) if scale < 1 else 1.0
