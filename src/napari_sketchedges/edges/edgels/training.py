"""Fitting the booster to the edgels of forests that never saw their truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.errors import SketchEdgesError
from ...core.progress import Progress, part, track
from ...core.settings.recipe import BoosterSettings, Recipe
from ...core.threads import in_threads
from ..examples import Example
from ..tokens.channels import source_of
from ..tokens.features import channel_of
from ..tokens.forest import Forest
from ..tokens.maps import fuse_maps, scale_maps
from ..trees import LEAF, Trees
from .appearance import Appearance
from .booster import MOST_CHANNELS, Booster, Scene, descriptor_planes
from .boosting import boost, calibrate
from .candidates import find_candidates
from .ensemble import add_trees
from .projection import Moments, Projection, pca_directions, save_directions
from .sift import LENGTH, SCALES
from .targets import edgel_targets

_MOMENT_SAMPLES = 100_000
"""Of each class."""
_MOST_ROWS = 3_000_000


@dataclass(frozen=True)
class Lesson:
    """An example's scene, the edgels in it whose truth is known, and their targets."""

    example: Example
    scene: Scene
    known: Array
    targets: FloatImage


def train_booster(
    held_out: Sequence[tuple[Example, Forest]], recipe: Recipe, settings: BoosterSettings, seed: int, progress: Progress
) -> Booster:
    """Each example comes with a forest that was not trained on it."""
    rng = np.random.default_rng(seed)
    channels = _useful_channels(held_out[0][1], len(held_out[0][0].pixels), recipe)
    prepared = in_threads(lambda pair: _prepare(*pair, channels, recipe, settings), held_out)
    lessons = [lesson for lesson in track(prepared, len(held_out), part(progress, 0, 0.2), "Finding edgels") if lesson]
    if not lessons:
        raise SketchEdgesError("No edges were found where the annotation is. Check that it lies on this image.")
    projection = _learn_projection(lessons, channels, settings, rng, part(progress, 0.2, 0.3))

    def describe(index: int) -> None:
        lesson = lessons[index]
        planes = descriptor_planes(lesson.example.pixels, lesson.example.is_colour, channels)
        lessons[index] = replace(lesson, scene=lesson.scene.with_descriptors(planes, projection))

    if settings.directions:
        list(
            track(
                in_threads(describe, range(len(lessons))), len(lessons), part(progress, 0.3, 0.35), "Describing edgels"
            )
        )
    return Booster(*fit_passes(lessons, settings, rng, part(progress, 0.35, 1)), channels, projection)


def fit_passes(
    lessons: Sequence[Lesson], settings: BoosterSettings, rng: np.random.Generator, progress: Progress
) -> tuple[Trees, FloatImage, FloatImage]:
    """Return the trees, their values and the calibration."""
    share = _MOST_ROWS / sum(len(lesson.known) for lesson in lessons)
    scene_scores = [lesson.scene.prior.copy() for lesson in lessons]
    rounds: list[tuple[Trees, FloatImage]] = []
    for done in range(settings.passes):
        # Where there are too many edgels, each pass draws its own.
        drawn = [np.flatnonzero(rng.random(len(lesson.known)) < share) for lesson in lessons]
        rows = [lesson.known[some] for lesson, some in zip(lessons, drawn, strict=True)]
        targets = np.concatenate([lesson.targets[some] for lesson, some in zip(lessons, drawn, strict=True)])
        scores = np.concatenate([values[some] for values, some in zip(scene_scores, rows, strict=True)])

        def features_of(index: int, done: int = done) -> Array:
            scene = lessons[index].scene
            return scene.features_after(scene_scores[index]) if done else scene.features

        features = _gather(in_threads(features_of, range(len(lessons))), rows)
        stretch = part(progress, done / settings.passes, (done + 1) / settings.passes)
        rounds += track(boost(features, targets, scores, settings, rng), settings.rounds, stretch, "Boosting")
        del features
        trees, values = Trees.join([tree for tree, _ in rounds]), np.concatenate([value for _, value in rounds])
        if done + 1 < settings.passes:
            for index, table in enumerate(in_threads(features_of, range(len(lessons)))):
                add_trees(scene_scores[index], table, trees, values, range(len(trees) - settings.rounds, len(trees)))
    return trees, values, np.array(calibrate(scores, targets, settings.cap), np.float32)


def _gather(tables: Iterator[ByteImage], rows: Sequence[Array]) -> ByteImage:
    """Join some columns of each table, without ever holding two copies of them all."""
    first, ends = next(tables), np.cumsum([len(some) for some in rows])
    joined = np.empty((len(first), ends[-1]), np.uint8)
    for table, some, end in zip(chain([first], tables), rows, ends, strict=True):
        joined[:, end - len(some) : end] = table.take(some, axis=1)
    return joined


def _prepare(
    example: Example, forest: Forest, channels: Array, recipe: Recipe, settings: BoosterSettings
) -> Lesson | None:
    image = example.image
    maps = scale_maps(forest, image, example.is_colour, recipe)
    probability = forest.probability(fuse_maps(maps, image, recipe))
    edgels = find_candidates(probability, image, settings.floor, recipe.forest.junctions)
    known = np.flatnonzero(edgels.read(example.known))
    if not len(known):
        return None
    appearance = Appearance.of(image[channels], example.is_colour, settings.context)
    scene = Scene.of(edgels, edgels.read(probability), maps, appearance, settings)
    return Lesson(
        example, scene, known, edgel_targets(edgels, scene.prior, example.boundaries, settings.tolerance)[known]
    )


def _learn_projection(
    lessons: Sequence[Lesson], channels: Array, settings: BoosterSettings, rng: np.random.Generator, progress: Progress
) -> Projection:
    moments = Moments(SCALES * len(channels) * LENGTH)
    if not settings.directions:
        return Projection.along(np.empty((0, SCALES * len(channels) * LENGTH)), moments)
    is_positive = [lesson.targets > 0.5 for lesson in lessons]
    shares = _MOMENT_SAMPLES / (1 + np.bincount(np.concatenate(is_positive), minlength=2))
    drawn = [np.flatnonzero(rng.random(len(labels)) < shares[labels.astype(int)]) for labels in is_positive]

    def describe(index: int) -> Array:
        lesson = lessons[index]
        planes = descriptor_planes(lesson.example.pixels, lesson.example.is_colour, channels)
        return planes.describe(lesson.scene.edgels[lesson.known[drawn[index]]])

    described = track(in_threads(describe, range(len(lessons))), len(lessons), progress, "Reducing descriptors")
    for descriptors, labels, some in zip(described, is_positive, drawn, strict=True):
        moments.add(descriptors, labels[some])
    find = save_directions if settings.projection == "save" else pca_directions
    return Projection.along(find(moments, settings.directions), moments)


def _useful_channels(forest: Forest, image_channels: int, recipe: Recipe) -> Array:
    """The image channels that the forest asks about most, counting early questions higher."""
    trees = forest.trees
    splits = np.flatnonzero(trees.feature != LEAF)
    rank = splits - np.repeat(trees.roots[:-1], trees.sizes)[splits]
    sources = source_of(channel_of(trees.feature[splits], image_channels, recipe), image_channels)
    use = np.bincount(sources + 1, 1 / (1 + rank), image_channels + 1)[1:]
    return np.sort(np.argsort(-use, kind="stable")[:MOST_CHANNELS]).astype(np.int32)
