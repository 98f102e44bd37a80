"""Training a model from annotated images."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from ...core.arrays import ImageLike, Window
from ...core.image.intensity import ScaledImage, scale_image
from ...core.memory import remembering
from ...core.progress import Progress, part, silent
from ...core.settings.recipe import Recipe
from ...core.settings.training import AUTOMATIC, TrainSettings
from ...core.version import installed_version
from ..model import Model
from ..pretrained.weights import fetch_weights
from ..sizes import measure_blobs, measure_sizes
from .arguments import as_lists, common_input, find_crops, listed_areas
from .fingerprints import PROVENANCE_KEY, fingerprint_planes
from .learning import learn
from .preparation import prepare
from .recipes import BOOSTED, boundary_pixels, choose_recipe
from .strokes import Stroke, advise_of_faults


class Trained(NamedTuple):
    """A model, and the strokes as it understood them. Regions, and several people's outlines, give no strokes."""

    model: Model
    strokes: list[Stroke]


def train(
    images: ImageLike | Sequence[ImageLike],
    annotations: ImageLike | Sequence[ImageLike],
    kind: str = "strokes",
    *,
    base: Model | str | Path | None = AUTOMATIC,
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
    base : str, Path, Model or None
        The model to build on, which is stored inside the new one. By default the bundled models are judged against the
        annotation, and the one that helps is taken, if any does. With None, the new trees alone give the map.
    areas : tuple of slices, or list with one or None for each image, optional
        The part of the image that the annotation covers, and whose shape it then has. Nothing outside it is known,
        even with `complete`. The range of intensities and the surroundings still come from the whole image.
    settings : TrainSettings, optional
        The quality of the model, whether the annotations are complete, and the seed.
    recipe : Recipe, optional
        Every size and switch of the model. By default they follow from `settings` and the amount of annotation.
        With a recipe, a base is used only if it is named.
    channel_axis : int, optional
        As for `detect_edges`.
    channels : sequence of int, optional
        As for `detect_edges`. The choice is stored in the model.
    progress : callable, optional
        Called with the share done and the name of the step. It may raise `Cancelled`.

    Returns
    -------
    Model
        For `detect_edges` and `save_model`. `provenance["held_out"]` has its score, beside the base's.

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
    >>> model.base.model.title
    'Cell membranes'
    """
    images, annotations = as_lists(images, annotations)
    scaled = [scale_image(image, channel_axis, channels) for image in images]
    return fit(scaled, annotations, kind, base, areas, TrainSettings.or_default(settings), recipe, progress).model


@remembering()
def fit(
    images: Sequence[ScaledImage],
    annotations: Sequence[ImageLike],
    kind: str,
    base: Model | str | Path | None,
    areas: Window | Sequence[Window | None] | None,
    settings: TrainSettings,
    recipe: Recipe | None,
    progress: Progress,
) -> Trained:
    """As `train`, for a list of images that are ready to be read."""
    expected = common_input(images)
    may_boost = bool(recipe.booster) if recipe else settings.quality in BOOSTED
    inputs = zip(images, annotations, listed_areas(areas, len(images)), strict=True)
    crops = find_crops(list(inputs), kind, settings.complete, may_boost, part(progress, 0, 0.03))
    if recipe.pretrained if recipe else settings.quality == "deep":
        fetch_weights(progress=progress)  # Before the work that a failed download would waste.
    prepared = prepare(crops, expected, base, settings, recipe, part(progress, 0.03, 0.3))
    advise_of_faults(prepared.strokes, len(images))
    recipe = recipe or choose_recipe(settings.quality, prepared.examples, prepared.interior, settings.complete)
    model = learn(prepared, expected, recipe, settings.seed, part(progress, 0.3, 1))
    provenance = {
        "kind": kind,
        "images": len(images),
        "boundary_pixels": boundary_pixels(prepared.examples),
        **model.provenance,
        **(measure_blobs if recipe.finds_separate_objects else measure_sizes)(images),
        "seed": settings.seed,
        "napari-sketchedges": installed_version(),
        "scikit-learn": version("scikit-learn"),
        PROVENANCE_KEY: [
            fingerprint
            for index, image in enumerate(images)
            for fingerprint in fingerprint_planes(
                image.planes, (c.window for c in prepared.crops if c.image_index == index)
            )
        ],
    }
    description = f"Trained on {kind} in {len(images)} image{'s' * (len(images) > 1)}."
    progress(1.0, "Trained")
    return Trained(replace(model, description=description, provenance=provenance), prepared.strokes)
