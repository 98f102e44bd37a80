"""All that the viewer holds to learn from, gathered on the GUI thread and used on a job's."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer

from ...core.arrays import ImageLike, Window
from ...core.errors import SketchEdgesError
from ...core.image.intensity import scale_image
from ...core.image.planes import Planes
from ...core.progress import Progress
from ...core.settings.training import TrainSettings
from ...core.tiling import tiles, whole
from ...edges.model import Model
from ...edges.training.fingerprints import PROVENANCE_KEY, fingerprint_planes
from ...edges.training.pipeline import train
from ...io.datasets import Dataset
from .annotating import Painted, painted_on, pairs
from .frames import Frame, geometry_of
from .notes import notes
from .sources import Source, image_source


@dataclass(frozen=True)
class Lesson:
    """Every annotated image, and how to learn from them."""

    sources: list[Source]
    painted: list[Painted]
    layers: list[Layer]
    kind: str
    settings: TrainSettings

    @classmethod
    def of(cls, viewer: ViewerModel, settings: TrainSettings) -> "Lesson":
        found = pairs(viewer)
        if not found:
            raise SketchEdgesError("No image has an annotation yet. Press Boundary and paint, or choose an Annotation.")
        kinds = {notes(layer)["kind"]: layer.name for _, layer in found}
        if len(kinds) > 1:
            mixed = " and ".join(f'"{name}" holds {kind}' for kind, name in kinds.items())
            raise SketchEdgesError(
                f"A model learns from one kind of annotation, but {mixed}. Change a Kind, or set an Annotation to none."
            )
        (kind,) = kinds
        sources = [image_source(viewer, image) for image, _ in found]
        painted = [painted_on(source.frame, layer, kind) for source, (_, layer) in zip(sources, found, strict=True)]
        layers = [layer for _, layer in found] + [layer for source in sources for layer in source.layers]
        return cls(sources, painted, layers, kind, settings)

    @cached_property
    def annotations(self) -> list[ImageLike]:
        return [painted.read() for painted in self.painted]

    @property
    def is_blank(self) -> bool:
        return not any(map(_checksum, self.annotations))

    def checksum(self) -> tuple:
        """A value that changes whenever the model would."""
        images = [source.identity for source in self.sources]
        return self.kind, self.settings, images, [_checksum(annotation) for annotation in self.annotations]

    def fit(self, progress: Progress) -> Model:
        images = []
        for source, painted in zip(self.sources, self.painted, strict=True):
            # The range is that of the whole image, as it will be in detection.
            scaled = scale_image(source.planes)
            images.append(replace(scaled, planes=_cropped(scaled.planes, painted.frame.window)))
        model = train(images, self.annotations, self.kind, settings=self.settings, progress=progress)
        # Where training was given only a part of an image, the model must know the whole too.
        wholes = [
            fingerprint
            for source, painted, annotation in zip(self.sources, self.painted, self.annotations, strict=True)
            if painted.frame.shape != source.frame.shape
            for fingerprint in fingerprint_planes(source.planes, _painted_planes(painted.frame, annotation))
        ]
        return replace(model, provenance=model.provenance | {PROVENANCE_KEY: model.provenance[PROVENANCE_KEY] + wholes})

    def dataset(self) -> Dataset:
        frames = [painted.frame for painted in self.painted]
        images = [_cropped(source.planes, frame.window) for source, frame in zip(self.sources, frames, strict=True)]
        return Dataset(
            [frame.layer.name for frame in frames],
            images,
            self.annotations,
            self.kind,
            channels=self.sources[0].channels,
            complete=self.settings.complete,
            geometries=[geometry_of(frame, image) for frame, image in zip(frames, images, strict=True)],
            notes=[{"placement": _as_json(frame.placement(spatial_only=True))} for frame in frames],
        )


def _cropped(planes: Planes, window: Window) -> Planes:
    if window == whole(planes.shape):
        return planes
    key = list(window)
    if planes.channel_axis is not None:
        key.insert(planes.channel_axis, slice(None))
    return replace(planes, data=planes.data[tuple(key)])


def _painted_planes(frame: Frame, annotation: ImageLike) -> list[Window]:
    places = zip(tiles(frame.window, frame.shape[-2:]), np.ndindex(frame.shape[:-2]), strict=True)
    return [window for window, index in places if np.any(annotation[index])]


def _checksum(annotation: ImageLike) -> list[tuple[int, int]] | int:
    if not isinstance(annotation, np.ndarray):
        return id(annotation)
    # Skipping what is blank keeps a few strokes on a large image cheap.
    flat = annotation.reshape(-1)
    blocks = ((start, flat[start : start + 2**20]) for start in range(0, flat.size, 2**20))
    return [(start, zlib.crc32(block.tobytes())) for start, block in blocks if block.any()]


def _as_json(placement: dict) -> dict:
    return {
        name: value.tolist() if isinstance(value, np.ndarray) else list(map(str, value))
        for name, value in placement.items()
    }
