"""Fitting the booster to the edgels of forests that never saw their truth."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.errors import SketchEdgesError
from ...core.memory import recall
from ...core.progress import Progress, part, track
from ...core.settings.recipe import BoosterSettings, Recipe
from ...core.threads import in_threads
from ..examples import Example
from ..tokens.channels import source_of
from ..tokens.features import channel_of
from ..tokens.forest import Forest
from ..trees import LEAF, Trees
from .booster import MAX_BOOSTER_CHANNELS, Booster, final_scores, scores_after
from .boosting import boost, calibrate
from .description import describe_edgels, descriptor_planes
from .features import project_descriptors
from .projection_training import learn_projection
from .readout import with_readout
from .readout_training import train_readout
from .targets import LabelledEdgels, edgel_targets

_MAX_ROWS = 3_000_000
"""The edgels that one pass learns from. At some 300 features each, their table takes 1 GB."""


def train_booster(
    held_out: Sequence[tuple[Example, Forest]],
    recipe: Recipe,
    seed: int,
    progress: Progress,
    like: Booster | None = None,
) -> Booster:
    """Fit the recipe's booster. Each example comes with a forest that was not trained on it.

    It takes its channels and its projection from a booster that it is `like`, which spares most of the time.
    """
    settings, rng = recipe.booster, np.random.default_rng(seed)
    assert settings is not None
    channels = like.channels if like else useful_channels(held_out[0][1], len(held_out[0][0].pixels), recipe)

    def label(pair: tuple[Example, Forest]) -> LabelledEdgels | None:
        return recall(lambda: _label_edgels(*pair, channels, recipe, settings.tolerance), *pair, channels, recipe)

    found = in_threads(label, held_out)
    labelled = [one for one in track(found, len(held_out), part(progress, 0, 0.2), "Finding edgels") if one]
    if not labelled:
        raise SketchEdgesError("No edges were found where the annotation is. Check that it lies on this image.")
    if like:
        projection, pursuit = like.projection, like.pursuit
    else:
        projection, pursuit = learn_projection(labelled, channels, settings, rng, part(progress, 0.2, 0.3))

    def add_descriptors(index: int) -> None:
        # In place, so that the features of all the examples are never held twice.
        one = labelled[index]
        planes = descriptor_planes(one.example.pixels, one.example.is_colour, channels, settings)
        projected = project_descriptors(planes, one.described.anchors.edgels, projection)
        labelled[index] = replace(one, described=one.described.with_directions(projected, pursuit))

    if settings.directions:
        added = in_threads(add_descriptors, range(len(labelled)))
        list(track(added, len(labelled), part(progress, 0.3, 0.35), "Describing edgels"))
    readout, start = None, 0.6 if recipe.pretrained else 0.35
    if recipe.pretrained:
        readout, features = train_readout(labelled, channels, recipe.pretrained, rng, part(progress, 0.35, start))
        for index, one in enumerate(labelled):
            labelled[index] = replace(one, described=with_readout(one.described, features.pop(0), recipe.pretrained))
    trees, values = _fit_passes(labelled, settings, rng, part(progress, start, 0.95))
    calibration = _fit_calibration(labelled, trees, values, settings, part(progress, 0.95, 1))
    return Booster(trees, values, calibration, channels, projection, readout, pursuit)


def _fit_passes(
    labelled: Sequence[LabelledEdgels], settings: BoosterSettings, rng: np.random.Generator, progress: Progress
) -> tuple[Trees, FloatImage]:
    """Return the trees of every pass in turn, and their nodes' values."""
    scores = [one.described.prior for one in labelled]
    rounds: list[tuple[Trees, FloatImage]] = []
    for index in range(settings.passes):
        if index:
            trees, values = _joined(rounds)
            run = partial(scores_after, trees=trees, values=values, settings=settings)
            scores = list(in_threads(run, [one.described for one in labelled]))
        stretch = part(progress, index / settings.passes, (index + 1) / settings.passes)
        rounds += track(_fit_pass(labelled, scores, index, settings, rng), settings.rounds, stretch, "Boosting")
    return _joined(rounds)


def _fit_pass(
    labelled: Sequence[LabelledEdgels],
    scores: Sequence[FloatImage],
    index: int,
    settings: BoosterSettings,
    rng: np.random.Generator,
) -> Iterator[tuple[Trees, FloatImage]]:
    """Boost on from the `scores` of each example's edgels. Where there are too many, each pass draws its own."""
    share = _MAX_ROWS / sum(len(one.known) for one in labelled)
    drawn = [np.flatnonzero(rng.random(len(one.known)) < share) for one in labelled]
    rows = [one.known[some] for one, some in zip(labelled, drawn, strict=True)]
    targets = np.concatenate([one.targets[some] for one, some in zip(labelled, drawn, strict=True)])
    start = np.concatenate([own[some] for own, some in zip(scores, rows, strict=True)])
    tables = in_threads(lambda at: labelled[at].described.for_pass(index, scores[at], settings), range(len(labelled)))
    return boost(_gather(tables, rows), targets, start, settings, rng)


def _fit_calibration(
    labelled: Sequence[LabelledEdgels], trees: Trees, values: FloatImage, settings: BoosterSettings, progress: Progress
) -> FloatImage:
    """The slope and intercept, fitted to the very scores that prediction applies them to."""

    def score(one: LabelledEdgels) -> FloatImage:
        return final_scores(one.described, trees, values, settings)[one.described.anchors.indices[one.known]]

    scored = in_threads(score, labelled)
    scores = np.concatenate(list(track(scored, len(labelled), progress, "Calibrating")))
    return np.array(calibrate(scores, np.concatenate([one.targets for one in labelled]), settings.cap), np.float32)


def _joined(rounds: Sequence[tuple[Trees, FloatImage]]) -> tuple[Trees, FloatImage]:
    return Trees.join([tree for tree, _ in rounds]), np.concatenate([values for _, values in rounds])


def _gather(tables: Iterator[ByteImage], rows: Sequence[Array]) -> ByteImage:
    """Join some columns of each table, without ever holding two copies of them all."""
    first, ends = next(tables), np.cumsum([len(some) for some in rows])
    joined = np.empty((len(first), ends[-1]), np.uint8)
    for table, some, end in zip(chain([first], tables), rows, ends, strict=True):
        joined[:, end - len(some) : end] = table.take(some, axis=1)
    return joined


def _label_edgels(
    example: Example, forest: Forest, channels: Array, recipe: Recipe, tolerance: float
) -> LabelledEdgels | None:
    described = describe_edgels(example.pixels, example.is_colour, forest, recipe, channels)
    if described is None or not len(known := np.flatnonzero(described.anchors.edgels.read(example.known))):
        return None
    targets = edgel_targets(described.edgels, described.for_every_edgel(described.prior), example.boundaries, tolerance)
    return LabelledEdgels(example, described, known, targets[described.anchors.indices[known]])


def useful_channels(forest: Forest, image_channels: int, recipe: Recipe) -> Array:
    """The image channels that the forest asks about most, counting early questions higher."""
    trees = forest.trees
    splits = np.flatnonzero(trees.feature != LEAF)
    rank = splits - np.repeat(trees.roots[:-1], trees.sizes)[splits]
    sources = source_of(channel_of(trees.feature[splits], image_channels, recipe), image_channels)
    use = np.bincount(sources + 1, 1 / (1 + rank), image_channels + 1)[1:]
    return np.sort(np.argsort(-use, kind="stable")[:MAX_BOOSTER_CHANNELS]).astype(np.int32)
