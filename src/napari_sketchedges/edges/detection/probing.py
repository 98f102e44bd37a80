"""Settling what `DetectSettings` leaves automatic, once for a whole image or stack: the scale and the polarity.

Close up, the gap between two dark walls looks just like a bright wall. So a model with `either_polarity` learns bright
lines alone, and an image with dark ones is inverted.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import log2, prod, sqrt
from typing import Literal

import numpy as np

from ...core.arrays import FloatImage
from ...core.errors import advise
from ...core.image.blobs import find_blobs
from ...core.image.colour import to_luv
from ...core.image.filters import blur
from ...core.image.intensity import ScaledImage
from ...core.image.magnification import detail_size, line_width
from ...core.image.probes import Probe, take_probes
from ...core.memory import recall
from ...core.settings.detection import DetectSettings, clip_scale
from ...core.threads import together
from ...core.tiling import whole
from ..model import Base, Model
from ..sizes import LearntSizes, follows_magnification
from ..tokens.maps import scale_maps
from .prediction import predict

Lines = Literal["auto", "bright", "dark"]
_POLARITIES: tuple[Lines, ...] = ("bright", "dark")
_STEPS_AN_OCTAVE = 4
_NEAR, _NEAR_ONE_SPECIMEN = 0.5, 0.75
"""In octaves. Within this of 1 the scale is 1, where nothing is resampled and a model does about as well."""
_LEAST_GAIN, _LEAST_GAIN_ONE_SPECIMEN = 0.9, 1.25
"""How clear the lines must be at another scale, against 1. A user's model is most likely given more of the same."""
_LEAST_BLOB_SCALE = 0.5
"""Blobs that ask for less are a few pixels wide and most likely grain, and the time grows with the square."""
_PIXEL_VARIANCE = 0.35
"""What the pixel grid adds to the square of any line's width."""
_GRAIN_SCALE = 0.45
"""Lines thin enough to ask for a scale below this may be the grain of a surface, and have to pass a stricter test."""
_CLEAR, _UNMISTAKABLE = 0.007, 0.012
"""Grain seldom reaches the first clarity, and never the second."""
_ONE_SIDED = 2.0
"""Lines are this many times clearer in one polarity than in the other, whereas grain looks alike in both."""
_PROBES, _THOROUGH_PROBES = (2, 112), (3, 160)
"""How many, and their side in the model's pixels."""
_SURROUND_SIGMA = 4.0
_FEWEST_VOTES = 4
"""The trees that are walked at each place of a probe. The map of fewer is so uneven that grain passes for lines."""


def settle(image: ScaledImage, model: Model, settings: DetectSettings) -> DetectSettings:
    """Return the settings with a number for the scale, and with the lines bright or dark."""
    image = replace(image, sparse=model.recipe.finds_separate_objects)
    if model.base:
        return _settle_by_base(image, model, model.base, settings)
    return recall(lambda: _settle(image, model, settings), image.key, model, settings)


def _settle_by_base(image: ScaledImage, model: Model, base: Base, settings: DetectSettings) -> DetectSettings:
    """The annotation has settled the polarity, and the scale for as long as the magnification stays the same."""
    asked = replace(settings, lines=_POLARITIES[base.dark]) if settings.lines == "auto" else settings
    if settings.scale:
        return asked
    if not settings.diameter and not follows_magnification(model.provenance, base.model):
        return replace(asked, scale=1.0)
    found = settle(base.reads(image), base.model, asked).scale * base.model.scale
    scale = _in_range(found / model.scale) if settings.diameter else magnification(found, base)
    return replace(asked, scale=scale)


def magnification(found: float, base: Base) -> float:
    """The scale of an image for a trained model, from the scale that its base `found` there."""
    ratio = found / base.usual_scale
    # The width of lines wavers between images of one specimen, whereas objects and photographs really differ.
    return _rounded(ratio, _NEAR_ONE_SPECIMEN) if LearntSizes.of(base.model).line_width else _in_range(ratio)


def _settle(image: ScaledImage, model: Model, settings: DetectSettings) -> DetectSettings:
    sizes = LearntSizes.of(model)
    lines: Lines = settings.lines if model.recipe.either_polarity else "bright"
    stated = settings.scale or _scale_of_cells(settings.diameter, sizes) or _scale_of_detail(image, sizes)
    if model.recipe.finds_separate_objects:
        if stated and lines != "auto":
            return replace(settings, scale=stated, lines=lines)
        diameter, are_dark = find_blobs(image, None if lines == "auto" else lines == "dark")
        return replace(settings, scale=stated or _scale_of_blobs(diameter, sizes), lines=_POLARITIES[are_dark])
    trial = _Trial(image, model, stated or _scale_of_lines(image, sizes), lines)
    if not stated and trial.scale != 1:
        # A width comes from any lines or grain at all, so the model has to agree that they are the ones it knows.
        plain = _Trial(image, model, 1.0, lines, thorough=trial.may_be_grain)
        gain = _LEAST_GAIN_ONE_SPECIMEN if sizes.is_one_specimen else _LEAST_GAIN
        if trial.is_grain(plain) or trial.clarity(trial.lines) <= gain * plain.clarity(trial.lines):
            trial = plain
    if trial.is_in_doubt:
        trial = _Trial(image, model, trial.scale, lines, thorough=True)
    return replace(settings, scale=trial.scale, lines=trial.final_lines())


def _scale_of_cells(diameter: float, sizes: LearntSizes) -> float | None:
    if diameter and sizes.diameter:
        return _in_range(diameter / sizes.diameter)
    if diameter:
        advise("This model does not know how large its cells were, so the diameter is not used. Set the scale instead.")
    return None


def _scale_of_detail(image: ScaledImage, sizes: LearntSizes) -> float | None:
    """Shrink a photograph until it is sharp, but to no fewer pixels than those that the model learnt from."""
    if not sizes.area:
        return None
    most = sqrt(prod(image.shape[-2:]) / sizes.area)
    return 1.0 if most < 2**_NEAR else _rounded(min(detail_size(image), most), _NEAR)


def _scale_of_lines(image: ScaledImage, sizes: LearntSizes) -> float:
    """Make the image's lines as wide as those that the model learnt."""
    if not sizes.line_width or not (width := line_width(image)):
        return 1.0
    if not sizes.is_one_specimen:
        return _rounded(width.sigma / sizes.line_width, _NEAR)
    found, learnt = (max(own**2 - _PIXEL_VARIANCE, _PIXEL_VARIANCE / 4) for own in (width.sigma, sizes.line_width))
    return _rounded(sqrt(found / learnt), _NEAR_ONE_SPECIMEN)


def _scale_of_blobs(diameter: float | None, sizes: LearntSizes) -> float:
    """Bring objects of a size that the model has seldom seen well within the common ones, and no further."""
    if not (diameter and sizes.blobs and sizes.diameter) or sizes.blobs[0] <= diameter <= sizes.blobs[1]:
        return 1.0
    nearest = sizes.blobs[diameter > sizes.diameter]
    return _rounded(max(diameter / sqrt(nearest * sizes.diameter), _LEAST_BLOB_SCALE), 0)


def _rounded(scale: float, near: float) -> float:
    """Coarse steps let images of one kind share a scale."""
    octaves = log2(scale)
    return 1.0 if abs(octaves) < near else _in_range(2 ** (round(octaves * _STEPS_AN_OCTAVE) / _STEPS_AN_OCTAVE))


def _in_range(scale: float) -> float:
    return round(clip_scale(scale), 2)


@dataclass
class _Trial:
    """The forest on a few probes, at one scale. Nothing is read or run until it is asked for."""

    image: ScaledImage
    model: Model
    scale: float
    asked_lines: Lines
    thorough: bool = False
    """The probes are more and larger, and are the busiest ones."""
    _clarities: dict[str, float] = field(default_factory=dict)

    @property
    def lines(self) -> Lines:
        return max(_POLARITIES, key=self.clarity) if self.asked_lines == "auto" else self.asked_lines

    @property
    def one_sidedness(self) -> float:
        """How many times clearer the one polarity is than the other."""
        worse, better = sorted(map(self.clarity, _POLARITIES))
        return better / max(worse, 1e-9)

    @property
    def may_be_grain(self) -> bool:
        return self.scale < _GRAIN_SCALE and self.clarity(self.lines) < _UNMISTAKABLE

    def is_grain(self, plain: "_Trial") -> bool:
        """Whether these lines are faint and of both polarities, or hide others that show at a scale of 1."""
        if not self.may_be_grain:
            return False
        is_featureless = self.clarity(self.lines) < _CLEAR and self.one_sidedness < _ONE_SIDED
        return is_featureless or plain.one_sidedness > _ONE_SIDED * self.one_sidedness

    @property
    def is_in_doubt(self) -> bool:
        """The probes may have missed the lines, so that the polarity is a guess."""
        if self.asked_lines != "auto" or self.thorough:
            return False
        return self.clarity(self.lines) < _CLEAR or self.one_sidedness < _ONE_SIDED

    def final_lines(self) -> Lines:
        """As `lines`. But the forest can hardly tell a faint line from grain, so the booster decides a close call."""
        # Probing reports no progress, so it must not start the download of a network.
        can_decide = self.model.booster and not self.model.is_pretrained
        if self.asked_lines != "auto" or self.one_sidedness >= _ONE_SIDED or not can_decide:
            return self.lines
        return max(_POLARITIES, key=lambda lines: self._summed(self._sure_length, lines))

    def clarity(self, lines: str) -> float:
        """How far the forest's lines stand out from their surroundings, against its output on a typical boundary."""
        if lines not in self._clarities:
            area = sum(float(probe.weight.sum()) for probe in self._probes)
            self._clarities[lines] = self._summed(self._relief, lines) / max(area, 1)
        return self._clarities[lines]

    @cached_property
    def _probes(self) -> list[Probe]:
        scale = self.scale * self.model.scale
        size = [max(round(side / max(scale, 1)), 1) for side in self.image.shape[-2:]]
        count, side = _THOROUGH_PROBES if self.thorough else _PROBES
        side, expected = round(side * min(scale, 1)), self.model.input
        reading = {"jointly": expected.colour, "grey": expected.count == 1, "busiest": self.thorough}
        probes = take_probes(self.image, size, side, count * side**2, **reading)
        return [probe.enlarged(1 / scale) if scale < 1 else probe for probe in probes]

    def _summed(self, measure: Callable[[FloatImage], FloatImage], lines: str) -> float:
        """Sum a map over the probes, as the model would see them if their lines were bright or dark."""

        def of_probe(probe: Probe) -> float:
            pixels = np.repeat(probe.pixels, self.model.input.count // len(probe.pixels), axis=0)
            return float((measure(1 - pixels if lines == "dark" else pixels) * probe.weight).sum())

        return sum(together(*(partial(of_probe, probe) for probe in self._probes)))

    def _relief(self, pixels: FloatImage) -> FloatImage:
        model, is_colour, forest = self.model, self.model.input.colour, self.model.recipe.forest
        alternate = forest.alternate and forest.trees >= 2 * _FEWEST_VOTES
        recipe = replace(model.recipe, forest=replace(forest, octaves=1, alternate=alternate))
        (boundary,) = scale_maps(model.forest, to_luv(pixels) if is_colour else pixels, is_colour, recipe)
        return (np.maximum(boundary - blur(boundary, _SURROUND_SIGMA), 0) / model.forest.typical) ** 3

    def _sure_length(self, pixels: FloatImage) -> FloatImage:
        """The thin map, to a power that leaves only what the model is sure of."""
        return predict(self.model, pixels, whole(pixels.shape[1:]))[1] ** 4
