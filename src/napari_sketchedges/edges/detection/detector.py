"""Applying a model to an image of any size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, pi, sqrt
from pathlib import Path
from typing import Self

import numpy as np

from ...core.arrays import FloatImage, ImageLike, Window
from ...core.errors import SketchEdgesError
from ...core.image.filters import blur, blur_radius
from ...core.image.intensity import ScaledImage, View, scale_image
from ...core.image.missing import FILL_REACH, fill_missing
from ...core.image.padding import Padding
from ...core.image.planes import Planes, as_planes, require_fits_in_memory
from ...core.image.resampling import Resampler
from ...core.progress import Progress, silent
from ...core.settings.detection import DEFAULT_MODEL, MAX_SCALE, MIN_SCALE, DetectSettings
from ...core.thinning.nms import NMS_REACH, find_crests
from ...core.tiling import fill_by_tiles, scatter, shape_of, whole, with_halo, within
from ..model import Model
from ..model_file import load_model
from ..tokens.features import channel_of
from ..trees import LEAF
from .alignment import LOWERING_REACH, draws_high, lowered
from .polarity import PROBE_SIDE, PROBES, has_dark_lines
from .prediction import ALIGNMENT, FAINTEST_EDGE, map_count, predict, reach

_MOST_PIXELS = 2**30
_DIAMETER = 32.0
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
        """Check that the model can read the image, and measure the image's range."""
        model, settings = load_model(model), settings or DetectSettings()
        if not isinstance(image, ScaledImage):
            image = scale_image(_choose_channels(image, model, channel_axis, channels))
        _check_channels(image.planes, model)
        image = replace(image, sparse=True) if model.recipe.finds_separate_objects else image
        scale = settings.scale or float(np.clip(settings.diameter / _DIAMETER or 1, MIN_SCALE, MAX_SCALE))
        detector = cls(model, image, replace(settings, scale=scale, lines="bright"))
        if not model.recipe.either_polarity:
            return detector
        lines = settings.lines
        if lines == "auto":
            probes = scatter(detector.shape[:-2] + detector._grid, PROBES, PROBE_SIDE)
            lines = "dark" if has_dark_lines([detector._view(probe)[0] for probe in probes], model) else "bright"
        return cls(model, image, replace(settings, scale=scale, lines=lines))

    @property
    def tile(self) -> int:
        """The side of a tile, in pixels of the image."""
        suited = min(16 * reach(self.model), 1536 if self.model.input.count <= 4 else 512) * self.settings.scale
        return max(self.settings.tile or min(ceil(suited / 256) * 256, 4096), ALIGNMENT)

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

    @property
    def _grid(self) -> tuple[int, ...]:
        """The shape of a plane once its structures have the size that the model learnt."""
        return tuple(max(1, round(size / scale)) for size, scale in zip(self.shape[-2:], self._scales, strict=True))

    def _detect_tile(self, tile: Window) -> Sequence[FloatImage]:
        plane, area = tile[:-2], tile[-2:]
        maps = self._resized_maps(plane, area)
        if padding := self.image.padding(plane):
            return [*np.maximum(maps[:2], _rim(padding, area, self.shape[-2:], max(self._scales))), *maps[2:]]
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


def _rim(padding: Padding, area: Window, shape: Sequence[int], scale: float) -> FloatImage:
    """Both maps of a sure edge round the picture. Without it, the cells that the padding cuts would join through it."""
    sigma = max(scale, 1.0)
    block = with_halo(area, blur_radius(sigma) + 1, shape)
    covered = padding.covers(block)
    inside = np.pad(~covered, 1)
    line = (covered & (inside[2:, 1:-1] | inside[:-2, 1:-1] | inside[1:-1, 2:] | inside[1:-1, :-2])).astype(np.float32)
    probability = np.maximum(np.minimum(blur(line, sigma) * np.float32(sigma * sqrt(2 * pi)), 1), line)
    return np.array([probability[within(area, block)], line[within(area, block)]])


def _choose_channels(
    image: ImageLike, model: Model, channel_axis: int | None, channels: Sequence[int] | None
) -> Planes:
    planes, stored = as_planes(image, channel_axis, channels), model.input.channels
    if channels is not None or stored is None or planes.channel_axis is None:
        return planes
    # An image with just as many channels as the model reads is taken to hold the chosen ones, in order.
    is_chosen = len(planes.channels) == len(stored) and max(stored) >= len(stored)
    if is_chosen or planes.chosen_channels:
        return planes
    return planes.choose(stored)


def _reads_hue(model: Model) -> bool:
    """Whether any tree of a colour model tells hues apart. None does if it learnt from grey that was saved as RGB."""
    trees = model.forest.trees
    splits = trees.feature != LEAF
    thresholds = trees.threshold[splits][np.isin(channel_of(trees.feature[splits], 3, model.recipe), (1, 2))]
    # Grey is stored as 127 or 128, as rounding has it, and two greys differ by 0 or 1.
    return bool((np.abs((thresholds + 64) % 128 - 64) > 1).any())


def _check_channels(planes: Planes, model: Model) -> None:
    count, expected = len(planes.channels), model.input
    takes_grey = expected.colour and (model.recipe.also_grey or (count == 1 and not _reads_hue(model)))
    if count == expected.count or (count == 1 and takes_grey) or (expected.count == 1 and planes.is_colour):
        return
    trained = "grey or 3 colour channels" if takes_grey else f"{expected.count} channel{'s' * (expected.count > 1)}"
    raise SketchEdgesError(
        f"This model was trained on {trained}, but the image has {count}. "
        "Check the channel axis, choose other channels, or retrain."
    )
