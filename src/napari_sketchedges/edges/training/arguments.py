"""Checking what `train` is given, and finding the annotated crops in it."""

from collections.abc import Sequence
from typing import Any

from ...annotations import annotated_windows, check_painted
from ...core.arrays import ImageLike, Window
from ...core.errors import SketchEdgesError
from ...core.image.intensity import ScaledImage
from ...core.image.planes import is_pyramid
from ...core.progress import Progress, track
from ..model import ModelInput
from .crops import BOOSTER_CONTEXT, FOREST_CONTEXT, Crop


def as_lists(images: ImageLike, annotations: ImageLike) -> tuple[Sequence[ImageLike], Sequence[ImageLike]]:
    is_listed = isinstance(annotations, list | tuple)
    if not isinstance(images, list | tuple) or (not is_listed and is_pyramid(images)):
        return [images], [annotations]
    if not is_listed:
        # An array with one more axis than an image holds an annotation for each.
        is_stacked = getattr(annotations, "ndim", 0) > 2 and len(annotations) == len(images)
        annotations = list(annotations) if is_stacked else [annotations]
    if len(images) != len(annotations) or not images:
        raise SketchEdgesError(
            f"Training needs images with one annotation each, but got {len(images)} and {len(annotations)}."
        )
    return images, annotations


def listed_areas(areas: Any, count: int) -> Sequence[Window | None]:
    if areas is None:
        return [None] * count
    is_listed = isinstance(areas, list | tuple) and not any(isinstance(item, slice) for item in areas)
    areas = areas if is_listed else [areas]
    if len(areas) != count:
        raise SketchEdgesError(
            f"areas needs one item for each of the {count} images, but has {len(areas)}. "
            "Give None for an image that is annotated whole."
        )
    return areas


def common_input(images: Sequence[ScaledImage]) -> ModelInput:
    first = images[0].planes
    counts = sorted({len(image.planes.channels) for image in images})
    if len(counts) > 1:
        raise SketchEdgesError(
            f"All training images need the same channels, but some have {counts[0]} and some {counts[-1]}. "
            "Choose the channels to read, or train on one kind of image."
        )
    is_colour = all(image.planes.is_colour for image in images) and any(image.levels.is_colour for image in images)
    return ModelInput(counts[0], is_colour, first.chosen_channels)


def find_crops(
    inputs: Sequence[tuple[ScaledImage, ImageLike, Window | None]],
    kind: str,
    complete: bool,
    may_boost: bool,
    progress: Progress,
) -> list[Crop]:
    """`inputs` holds each image with its annotation and the area that this covers."""
    margins = {"margin": FOREST_CONTEXT, "wide_margin": BOOSTER_CONTEXT if may_boost else 0}
    crops = [
        Crop(index, image, window, truth, kind, complete or len(truth.boundaries) > 1)
        for index, (image, annotation, area) in enumerate(track(inputs, len(inputs), progress, "Reading annotations"))
        for window, truth in annotated_windows(annotation, image.shape, kind, complete=complete, area=area, **margins)
    ]
    check_painted([crop.truth for crop in crops], kind)
    crops = [crop for crop in map(Crop.unmasked, crops) if crop.truth.known.any()]
    if not crops:
        raise SketchEdgesError(
            "All of the annotation lies where the mask leaves out, or the image is missing (NaN). Annotate elsewhere."
        )
    return crops
