"""Learning from the strokes of some analyses, and keeping those strokes as an annotation folder."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from ..core.arrays import Window
from ..core.errors import SketchEdgesError
from ..core.image.intensity import scale_image
from ..core.image.planes import Planes
from ..core.progress import Progress, silent
from ..core.settings.recipe import Recipe
from ..core.settings.training import AUTOMATIC, TrainSettings
from ..core.sparse import Sparse
from ..core.tiling import whole
from ..edges.model import Model
from ..edges.training.pipeline import Trained, fit
from ..io.datasets import Dataset
from ..io.geometry import Geometry
from .drawings import Strokes
from .inputs import Inputs


@dataclass(frozen=True)
class TrainingSet:
    """Every annotation with its image. Nothing in it changes, so any thread may read it."""

    pairs: tuple[tuple[Inputs, Strokes], ...]
    kind: str
    settings: TrainSettings
    base: Model | str | Path | None = AUTOMATIC

    @classmethod
    def of(
        cls, analyses: Iterable[Inputs], settings: TrainSettings, base: Model | str | Path | None = AUTOMATIC
    ) -> Self:
        pairs = tuple((inputs, strokes) for inputs in analyses for strokes in inputs.strokes)
        if not pairs:
            raise SketchEdgesError("No image has an annotation yet. Press Boundary and paint, or choose an Annotation.")
        kinds = {strokes.kind: strokes.name for _, strokes in pairs}
        if len(kinds) > 1:
            mixed = " and ".join(f'"{name}" holds {kind}' for kind, name in kinds.items())
            raise SketchEdgesError(
                f"A model learns from one kind of annotation, but {mixed}. Change a Kind, or set an Annotation to none."
            )
        return cls(pairs, next(iter(kinds)), settings, base)

    @property
    def is_blank(self) -> bool:
        return all(strokes.is_blank for _, strokes in self.pairs)

    def gives_same_model(self, other: "TrainingSet") -> bool:
        return (self.settings, self.base, len(self.pairs)) == (other.settings, other.base, len(other.pairs)) and all(
            ours.image is theirs.image and ours.mask is theirs.mask and drawn.equals(their_drawn)
            for (ours, drawn), (theirs, their_drawn) in zip(self.pairs, other.pairs, strict=True)
        )

    def fit(self, progress: Progress = silent, recipe: Recipe | None = None) -> Trained:
        images = [scale_image(inputs.masked_image) for inputs, _ in self.pairs]
        annotations, areas = (
            [strokes.covered for _, strokes in self.pairs],
            [strokes.window for _, strokes in self.pairs],
        )
        return fit(images, annotations, self.kind, self.base, areas, self.settings, recipe, progress)

    def dataset(self) -> Dataset:
        """Each image is cut to the part that its annotation covers."""
        windows = [strokes.window or whole(inputs.image.shape) for inputs, strokes in self.pairs]
        parts = [(inputs, window) for (inputs, _), window in zip(self.pairs, windows, strict=True)]
        covered = (strokes.covered for _, strokes in self.pairs)
        return Dataset(
            [inputs.name for inputs, _ in parts],
            [_cropped(inputs.image, window) for inputs, window in parts],
            [np.asarray(values) if isinstance(values, Sparse) else values for values in covered],
            self.kind,
            channels=parts[0][0].image.chosen_channels,
            complete=self.settings.complete,
            geometries=[with_channels(inputs.calibration.for_file(window), inputs.image) for inputs, window in parts],
            # A part is placed by its geometry's origin instead.
            notes=[{"placement": None if s.window else inputs.calibration.placement} for inputs, s in self.pairs],
        )


def with_channels(geometry: Geometry, image: Planes) -> Geometry:
    """Give a result's geometry the image's channel axis."""
    if (axis := image.channel_axis) is None:
        return geometry
    letter = "S" if image.is_colour or image.alpha is not None else "C"
    return replace(geometry, axes=geometry.axes[:axis] + letter + geometry.axes[axis:])


def _cropped(planes: Planes, window: Window) -> Planes:
    if window == whole(planes.shape):
        return planes
    key = list(window)
    if planes.channel_axis is not None:
        key.insert(planes.channel_axis, slice(None))
    return replace(planes, data=planes.data[tuple(key)])
