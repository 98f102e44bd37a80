"""A quick look at what training will give, in the part of an image that is in view."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.arrays import Array, FloatImage, Window
from ..core.progress import Progress, silent
from ..core.settings.detection import DetectSettings
from ..core.tiling import shape_of
from ..edges.model import Model
from ..edges.training.strokes import Stroke
from .inputs import Inputs
from .results import Results, depends_on
from .training import TrainingSet

USED, SET_ASIDE = 1, 2
"""The labels of snapped strokes."""


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model, the annotations that it learnt from, and their strokes as it understood them."""

    painted: TrainingSet
    model: Model
    strokes: list[Stroke]

    @classmethod
    def quickly(cls, painted: TrainingSet, progress: Progress) -> Self:
        """Train with a small forest. Snapping, the base and the calibration are those of the full model."""
        quick = replace(painted, settings=replace(painted.settings, quality="preview"))
        return cls(painted, *quick.fit(progress))


@dataclass(frozen=True, eq=False)
class Preview:
    """What a fitted model gives in a window of an image."""

    fitted: Fitted
    results: Results

    @classmethod
    def of(cls, fitted: Fitted, inputs: Inputs, window: Window) -> Self:
        """With no edits, and the scale that the model chooses itself, as just after training."""
        settings = replace(inputs.settings, detect=DetectSettings(), threshold=None)
        return cls(fitted, Results(replace(inputs, model=fitted.model, area=window, settings=settings, steps=())))

    @property
    def window(self) -> Window:
        return self.results.inputs.window

    def is_same(self, other: "Preview") -> bool:
        ours, theirs = (depends_on("labels", each.results.inputs) for each in (self, other))
        return self.fitted is other.fitted and ours == theirs

    def thin(self, progress: Progress = silent) -> FloatImage:
        return self.results.edges(progress).thin

    def snapped(self) -> Array:
        """The window's strokes after snapping, as `USED` and `SET_ASIDE`."""
        drawn, shape = np.zeros(shape_of(self.window), np.uint8), shape_of(self.window)
        for stroke in self.fitted.strokes:
            if self.fitted.painted.pairs[stroke.image][0].image is self.results.inputs.image:
                for line in (each.moved(-self.results.origin) for each in stroke.lines):
                    if all(0 <= index < size for index, size in zip(line.plane, shape, strict=False)):
                        drawn[line.plane][line.pixels(shape)] = SET_ASIDE if stroke.fault else USED
        return drawn
