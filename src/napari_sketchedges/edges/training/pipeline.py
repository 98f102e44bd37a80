"""Training a model from annotated images."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from ...annotations import annotated_windows, check_painted
from ...core.arrays import ImageLike, Window
from ...core.errors import SketchEdgesError
from ...core.image.intensity import ScaledImage, scale_image
from ...core.image.planes import is_pyramid
from ...core.progress import Progress, part, silent, track
from ...core.settings.recipe import MIN_SAMPLES, Recipe
from ...core.settings.training import KINDS, TrainSettings
from ..edgels.training import train_booster
from ..examples import Example, augment, split_in_two
from ..interior.training import train_interior
from ..model import Model, ModelInput
from ..sizes import measure_blobs, measure_sizes
from ..tokens.forest import Forest
from ..tokens.training import train_forest
from .crops import Crop, within_memory_budget
from .fingerprints import PROVENANCE_KEY, fingerprint_planes
from .merging import learn_merge
from .polarity import with_bright_lines, with_bright_objects
from .recipes import boundary_pixels, choose_interior, choose_recipe

_FOREST_CONTEXT = 48
"""Pixels kept round the annotation for the trees, which cover a patch and the blur of its channels."""
BOOSTER_CONTEXT = 162
"""Pixels kept for the booster: the reach of a model from a few strokes. With less, its wide features see padding."""
_TREES_FOR_MERGE = 6
_THRESHOLD = 0.5
"""A trained model's output is a probability, so an edge counts where it is more likely than not."""


def train(
    images: ImageLike | Sequence[ImageLike],
    annotations: ImageLike | Sequence[ImageLike],
    kind: str = "strokes",
    *,
    areas: Window | Sequence[Window | None] | None = None,
    settings: TrainSettings | None = None,
    recipe: Recipe | None = None,
    channel_axis: int | None = None,
    channels: Sequence[int] | None = None,
    progress: Progress = silent,
) -> Model:
    """Learn what a boundary is.

    Parameters
    ----------
    images : array, or list of arrays
        As for `detect_edges`. Pixels that are missing (NaN) or masked are not learnt from.
    annotations : array, or list with an item for each image
        An annotation has its image's spatial shape, or is a list of several people's maps.
    kind : {"strokes", "outlines", "regions"}
        Strokes are 1 on a boundary and 2 on what is not one, outlines are any lines, and regions have a label each.
        What is 0 is unknown, unless `TrainSettings(complete=True)`. The model also learns inside from outside if there
        is background: 0 in complete regions, or strokes of 3, with 2 inside the objects.
    areas : tuple of slices, or list with one or None for each image, optional
        The part of the image that the annotation covers, and whose shape it then has. Nothing outside it is known,
        even with `complete`. The range of intensities and the surroundings still come from the whole image.
    settings : TrainSettings, optional
        The quality of the model, whether the annotations are complete, and the seed.
    recipe : Recipe, optional
        Every size and switch of the model. By default they follow from `settings` and the amount of annotation.
    channel_axis : int, optional
        As for `detect_edges`.
    channels : sequence of int, optional
        As for `detect_edges`. The choice is stored in the model.
    progress : callable, optional
        Called with the share done and the name of the step. It may raise `Cancelled`.

    Returns
    -------
    Model
        For `detect_edges` and `save_model`.

    References
    ----------
    .. [1] Lim, Zitnick and Dollár, "Sketch Tokens: A Learned Mid-level Representation for Contour and Object
           Detection", CVPR 2013.
    .. [2] Kokkinos, "Highly Accurate Boundary Detection and Grouping", CVPR 2010.

    Examples
    --------
    >>> import napari_sketchedges as se
    >>> from napari_sketchedges.synthetic import generate_cells
    >>> cells = generate_cells(0, (96, 96))
    >>> model = se.train(cells.image, cells.labels, "regions", settings=se.TrainSettings(quality="preview"))
    >>> model.description
    'Trained on regions in 1 image.'
    """
    settings = settings or TrainSettings()
    if kind not in KINDS:
        raise SketchEdgesError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}.")
    images, annotations = _as_lists(images, annotations)
    scaled = [scale_image(image, channel_axis, channels) for image in images]
    expected = _common_input(scaled)
    may_boost = bool(recipe.booster) if recipe else settings.quality == "accurate"
    inputs = zip(scaled, annotations, _listed_areas(areas, len(scaled)), strict=True)
    crops = _find_crops(list(inputs), kind, settings.complete, may_boost, part(progress, 0, 0.05))
    if recipe is None:
        crops = within_memory_budget(crops, expected.count, settings)
    inner = recipe.interior if recipe else choose_interior(settings.quality, kind, crops)
    examples = _read_examples(crops, expected.colour, sparse=inner is not None and inner.separate)
    recipe = recipe or choose_recipe(settings.quality, _for_forest(examples), inner)
    if recipe.either_polarity:
        if expected.colour:
            raise SketchEdgesError("A recipe with either_polarity needs grey images, but these are in colour.")
        examples = list(map(with_bright_objects if recipe.finds_separate_objects else with_bright_lines, examples))
    interior = None
    if inner:
        share = 0.5 if inner.separate else 0.1
        interior = train_interior(examples, inner, settings.seed, part(progress, 0.05, 0.05 + share))
        progress = part(progress, share / 0.95, 1)
    forest_progress = part(progress, 0.05, 0.3 if recipe.booster or recipe.learn_merge else 1)
    forest = train_forest(_for_forest(examples), recipe, settings.seed, forest_progress)
    booster, forests = None, []
    if recipe.booster or recipe.learn_merge:
        forests = _fold_forests(examples, recipe, settings.seed, part(progress, 0.3, 0.5))
    if recipe.booster:
        held_out = _held_out(examples, forests, recipe.booster.orientations, recipe.also_grey)
        booster = train_booster(held_out, recipe, settings.seed, part(progress, 0.5, 1 - 0.15 * recipe.learn_merge))
    model = Model(
        recipe=recipe,
        input=expected,
        forest=forest,
        booster=booster,
        interior=interior,
        threshold=_THRESHOLD,
        title="Trained model",
        description=f"Trained on {kind} in {len(images)} image{'s' * (len(images) > 1)}.",
        provenance={
            "kind": kind,
            "images": len(images),
            "boundary_pixels": boundary_pixels(examples),
            **(measure_blobs if recipe.finds_separate_objects else measure_sizes)(scaled),
            "seed": settings.seed,
            "napari-sketchedges": version("napari-sketchedges"),
            "scikit-learn": version("scikit-learn"),
            PROVENANCE_KEY: [
                fingerprint
                for image in scaled
                for fingerprint in fingerprint_planes(image.planes, (c.window for c in crops if c.image is image))
            ],
        },
    )
    if recipe.learn_merge:
        merge_progress = part(progress, 0.85 if recipe.booster else 0.5, 1)
        model = replace(model, merge=learn_merge(model, examples, forests, settings.seed, merge_progress))
    progress(1.0, "Trained")
    return model


def cross_fit(
    examples: Sequence[Example], recipe: Recipe, orientations: int, seed: int, progress: Progress
) -> list[tuple[Example, Forest]]:
    """Pair each half of the annotation with a forest that learnt from the other half.

    A forest is overconfident on what it was trained on, and a booster that saw that would trust it too much.
    """
    return _held_out(examples, _fold_forests(examples, recipe, seed, progress), orientations, recipe.also_grey)


def _fold_forests(examples: Sequence[Example], recipe: Recipe, seed: int, progress: Progress) -> list[Forest]:
    """For each half of the annotation, a forest that learnt from the other."""
    smaller = replace(recipe.forest, samples=max(recipe.forest.samples // 2, MIN_SAMPLES))
    if not recipe.booster:
        # These serve the merge alone, which reads whole walls and so needs less exact maps.
        smaller = replace(
            smaller, trees=min(smaller.trees, _TREES_FOR_MERGE), orientations=min(smaller.orientations, 2)
        )
    return [
        train_forest(
            _for_forest(other), replace(recipe, forest=smaller), seed, part(progress, index / 2, (index + 1) / 2)
        )
        for index, other in enumerate(split_in_two(examples)[::-1])
    ]


def _held_out(
    examples: Sequence[Example], forests: Sequence[Forest], orientations: int, also_grey: bool
) -> list[tuple[Example, Forest]]:
    halves = zip(split_in_two(examples), forests, strict=True)
    return [(example, forest) for half, forest in halves for example in augment(half, orientations, also_grey)]


def _as_lists(images: ImageLike, annotations: ImageLike) -> tuple[Sequence[ImageLike], Sequence[ImageLike]]:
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


def _listed_areas(areas: Any, count: int) -> Sequence[Window | None]:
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


def _common_input(images: Sequence[ScaledImage]) -> ModelInput:
    first = images[0].planes
    counts = sorted({len(image.planes.channels) for image in images})
    if len(counts) > 1:
        raise SketchEdgesError(
            f"All training images need the same channels, but some have {counts[0]} and some {counts[-1]}. "
            "Choose the channels to read, or train on one kind of image."
        )
    is_colour = all(image.planes.is_colour for image in images) and any(image.levels.is_colour for image in images)
    return ModelInput(counts[0], is_colour, first.chosen_channels)


def _find_crops(
    inputs: Sequence[tuple[ScaledImage, ImageLike, Window | None]],
    kind: str,
    complete: bool,
    may_boost: bool,
    progress: Progress,
) -> list[Crop]:
    """`inputs` holds each image with its annotation and the area that this covers."""
    margins = {"margin": _FOREST_CONTEXT, "wide_margin": BOOSTER_CONTEXT if may_boost else 0}
    crops = [
        Crop(index, image, window, truth)
        for index, (image, annotation, area) in enumerate(track(inputs, len(inputs), progress, "Reading annotations"))
        for window, truth in annotated_windows(annotation, image.shape, kind, complete=complete, area=area, **margins)
    ]
    check_painted([crop.truth for crop in crops], kind)
    crops = [crop for crop in map(Crop.unmasked, crops) if crop.truth.known.any()]
    if not crops:
        raise SketchEdgesError("All of the annotation lies in the area that the mask leaves out. Annotate elsewhere.")
    return crops


def _read_examples(crops: Sequence[Crop], is_colour: bool, sparse: bool) -> list[Example]:
    examples = [example for crop in crops if (example := crop.read(is_colour, sparse)).known.any()]
    if not any(np.ptp(example.pixels, axis=(1, 2)).any() for example in _for_forest(examples)):
        raise SketchEdgesError("The image is blank or missing wherever it is annotated. Check the layer and channels.")
    if not boundary_pixels(examples):
        raise SketchEdgesError(
            "The annotated boundaries all lie where the image is masked or missing (NaN). Annotate elsewhere."
        )
    return examples


def _for_forest(examples: Sequence[Example]) -> list[Example]:
    """Drop the wide surroundings that only the booster reads, so that no tree pays for their channels."""
    return [example.trimmed(_FOREST_CONTEXT) for example in examples]
