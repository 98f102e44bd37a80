"""Fitting the token forest."""

from collections.abc import Sequence

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ...core.arrays import Array, FloatImage
from ...core.errors import SketchEdgesError
from ...core.image.quantising import to_bytes
from ...core.progress import Progress, part, track
from ...core.settings.recipe import ForestSettings, Recipe
from ...core.threads import in_threads
from ..examples import Example, augment
from ..trees import Trees
from .forest import Forest
from .leaves import encode_patches, focus_patches, mean_patches
from .samples import Samples, collect_samples
from .vocabulary import learn_tokens, nearest_token

_PATCHES_PER_TOKEN = 60
"""The patches that are clustered, for each token."""
_POOL_FACTOR = 4
"""The trees draw from a pool of places this many times as large as what each learns from."""


def train_forest(examples: Sequence[Example], recipe: Recipe, seed: int, progress: Progress) -> Forest:
    """Fit each tree to its own draw of patches and of features."""
    settings, trees = recipe.forest, recipe.forest.trees
    augmented = augment(examples, settings.orientations, recipe.also_grey)
    known = np.array([np.count_nonzero(example.known) for example in augmented])
    quotas = np.ceil(_POOL_FACTOR * settings.samples / 2 * known / known.sum()).astype(int)

    def collect(index: int) -> Samples:
        return collect_samples(augmented[index], recipe, quotas[index], np.random.default_rng([seed, index]))

    collected = in_threads(collect, range(len(augmented)))
    samples = list(track(collected, len(augmented), part(progress, 0, 0.1), "Computing channels"))
    tokens = _learn_tokens(samples, settings, seed)
    labels = list(in_threads(lambda one: 1 + nearest_token(one.true_patches(), tokens), samples))

    def fit(index: int) -> tuple[Trees, FloatImage, FloatImage]:
        tree = _fit_tree(samples, labels, settings, np.random.default_rng([seed, index, 1]))
        return tree, *mean_patches(tree, samples, settings.output)

    fitted = list(track(in_threads(fit, range(trees)), trees, part(progress, 0.15, 0.95), "Growing trees"))
    grown, means, counts = zip(*fitted, strict=True)
    patches, typical = focus_patches(np.concatenate(means), np.concatenate(counts), settings.focus)
    strength, shape, shapes = encode_patches(patches, settings.shapes, seed)
    return Forest(
        Trees.join(grown),
        strength,
        shape,
        shapes.reshape(-1, settings.output, settings.output),
        to_bytes(tokens / tokens.max(axis=(1, 2), keepdims=True)),
        # Smoothing lowers a thin crest: their widths add in quadrature.
        float(1 / np.hypot(1 / typical, np.sqrt(2 * np.pi) * settings.blur)),
    )


def _learn_tokens(samples: Sequence[Samples], settings: ForestSettings, seed: int) -> FloatImage:
    counts = [one.positives.shape[1] for one in samples]
    if not sum(counts):
        raise SketchEdgesError("Too little boundary is annotated to learn from. Paint a longer stretch of it.")
    chosen = _draw(counts, _PATCHES_PER_TOKEN * settings.tokens, np.random.default_rng(seed))
    patches = np.concatenate([one.true_patches(some) for one, some in zip(samples, chosen, strict=True) if len(some)])
    return learn_tokens(patches, settings.tokens, seed)


def _fit_tree(
    samples: Sequence[Samples], labels: Sequence[Array], settings: ForestSettings, rng: np.random.Generator
) -> Trees:
    positives = _draw([one.positives.shape[1] for one in samples], settings.samples // 2, rng)
    background = _draw([one.background.shape[1] for one in samples], settings.samples // 2, rng)
    offsets = samples[0].features.offsets
    features = np.sort(rng.choice(len(offsets), min(settings.features, len(offsets)), replace=False))
    columns = np.empty((len(features), sum(map(len, positives + background))), np.float32)
    classes, filled = np.zeros(columns.shape[1], np.int64), 0
    for one, token, on, off in zip(samples, labels, positives, background, strict=True):
        places = one.features.places(*np.concatenate([one.positives[1:, on], one.background[:, off]], axis=1))
        one.features.gather(places, features, columns, filled)
        classes[filled : filled + len(on)] = token[on]
        filled += len(places)
    estimator = DecisionTreeClassifier(
        criterion="entropy",
        max_features=min(settings.tries, len(features)),
        min_samples_leaf=settings.leaf,
        random_state=rng.integers(2**31),
    )
    return Trees.from_sklearn(estimator.fit(columns.T, classes).tree_, features)


def _draw(counts: Sequence[int], wanted: int, rng: np.random.Generator) -> list[Array]:
    """Draw uniformly, without replacement, from lists of these lengths. Return the indices into each."""
    starts = np.cumsum([0, *counts])
    chosen = np.sort(rng.choice(starts[-1], min(wanted, starts[-1]), replace=False))
    parts = np.split(chosen, np.searchsorted(chosen, starts[1:-1]))
    return [indices - start for indices, start in zip(parts, starts, strict=False)]
