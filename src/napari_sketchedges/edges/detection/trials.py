"""Trying a model on a few probes, to see how clearly it finds lines there at some scale, bright or dark."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from ...core.arrays import FloatImage
from ...core.image.colour import to_luv
from ...core.image.filters import blur
from ...core.image.intensity import ScaledImage
from ...core.image.probes import Probe, take_probes
from ...core.threads import together
from ...core.tiling import whole
from ..model import Model
from ..tokens.maps import scale_maps
from .prediction import predict

Lines = Literal["auto", "bright", "dark"]
POLARITIES: tuple[Lines, ...] = ("bright", "dark")
_GRAIN_SCALE = 0.45
"""Lines thin enough to ask for a scale below this may be the grain of a surface, and have to pass a stricter test."""
_CLEAR, _UNMISTAKABLE = 0.007, 0.012
"""Grain seldom reaches the first clarity, and never the second."""
_ONE_SIDED = 2.0
"""Lines are this many times clearer in one polarity than in the other, whereas grain looks alike in both."""
_VISIBLE_GRAIN = 0.0018
"""From this clarity in both polarities, the model draws lines all over the grain."""
_COARSER_SCALES, _STANDING_OUT = (2.0, 4.0, 8.0), 3.0
"""Then the first of these is taken at which lines are so one-sided. Cells and noise become less so as they shrink."""
_PROBES, _THOROUGH_PROBES = (2, 112), (3, 160)
"""How many, and their side in the model's pixels."""
_SURROUND_SIGMA = 4.0
_FEWEST_VOTES = 4
"""The trees that are walked at each place of a probe. The map of fewer is so uneven that grain passes for lines."""


@dataclass
class Trial:
    """The forest on a few probes, at one scale. Nothing is read or run until it is asked for."""

    image: ScaledImage
    model: Model
    scale: float
    asked_lines: Lines
    thorough: bool = False
    """The probes are more and larger, and are the busiest ones."""
    _clarities: dict[str, float] = field(default_factory=dict, init=False)

    @property
    def lines(self) -> Lines:
        return max(POLARITIES, key=self.clarity) if self.asked_lines == "auto" else self.asked_lines

    @property
    def one_sidedness(self) -> float:
        """How many times clearer the one polarity is than the other."""
        worse, better = sorted(map(self.clarity, POLARITIES))
        return better / max(worse, 1e-9)

    @property
    def may_be_grain(self) -> bool:
        return self.scale < _GRAIN_SCALE and self.clarity(self.lines) < _UNMISTAKABLE

    def is_grain(self, plain: "Trial") -> bool:
        """Whether these lines are faint and of both polarities, or hide others that show at a scale of 1."""
        if not self.may_be_grain:
            return False
        is_featureless = self.clarity(self.lines) < _CLEAR and self.one_sidedness < _ONE_SIDED
        return is_featureless or plain.one_sidedness > _ONE_SIDED * self.one_sidedness

    @property
    def is_in_doubt(self) -> bool:
        """The probes may have missed the lines, so that the polarity and the scale are guesses."""
        return self.clarity(self.lines) < _CLEAR or self.one_sidedness < _ONE_SIDED

    def made_thorough(self) -> "Trial":
        return self if self.thorough else replace(self, thorough=True)

    def beyond_the_grain(self) -> "Trial":
        """The grain of a surface outweighs a few wide lines, such as cracks, until it is shrunk away."""
        if self.one_sidedness >= _STANDING_OUT or min(map(self.clarity, POLARITIES)) < _VISIBLE_GRAIN:
            return self
        most = min(self.image.shape[-2:]) / _THOROUGH_PROBES[1]
        coarser = (replace(self, scale=scale) for scale in _COARSER_SCALES if self.scale < scale <= most)
        return next((each for each in coarser if each.one_sidedness >= _STANDING_OUT), self)

    def final_lines(self) -> Lines:
        """As `lines`. But the forest can hardly tell a faint line from grain, so the booster decides a close call."""
        # Probing reports no progress, so it must not start the download of a network.
        can_decide = self.model.booster and not self.model.is_pretrained
        if self.asked_lines != "auto" or self.one_sidedness >= _ONE_SIDED or not can_decide:
            return self.lines
        return max(POLARITIES, key=lambda lines: self._summed(self._sure_length, lines))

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
