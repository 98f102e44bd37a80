"""Fitting the interior's trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage as ndi

from ...core.arrays import Array, FloatImage, Mask
from ...core.errors import SketchEdgesError
from ...core.image.filters import blur
from ...core.image.gradients import gradient_magnitude
from ...core.image.pyramids import halve
from ...core.progress import Progress, part, track
from ...core.settings.recipe import BoosterSettings, InteriorSettings
from ...core.threads import in_threads
from ..edgels.boosting import boost
from ..examples import Example
from ..trees import Trees
from .classifier import MAX_DESCRIBED_CHANNELS, Interior, Pass, before_pass, carried_over

_CORE_SHARE, _DEEPEST = 0.6, 8.0
"""The depth reaches 1 at this share of the way to an object's middle, or at this many pixels from its rim."""
_USUAL_RADIUS, _LEAST_RADIUS, _SIZE_POWER = 6.0, 2.5, 1.3
"""Pixels of small objects are drawn more often, since a count weighs all objects alike."""
_RIM_WIDTH, _INNER_WEIGHT, _CONTACT_WEIGHT = 2.0, 0.35, 3.0
_FLAT_WEIGHT, _SLOPE_WEIGHT, _OPEN_WEIGHT = 0.004, 0.5, 0.1
"""The first pass draws from all the background, and most where it has texture. Later ones, from what is left open."""


@dataclass(frozen=True)
class _Targets:
    """One example's targets, as (maps, rows, columns), with how much each pixel matters: 0 where it is unknown."""

    image: FloatImage
    targets: FloatImage
    weights: FloatImage

    @classmethod
    def of(cls, example: Example, settings: InteriorSettings, inside_share: float) -> Self:
        assert example.sides is not None
        inside, known = example.sides > 0, example.known & (example.sides != 0)
        if settings.separate:
            depth, weights = _depth_and_weights(example.sides, example.boundaries.max(axis=0))
            return cls(example.image, np.array([inside, depth], np.float32), known * (weights + _FLAT_WEIGHT))
        # How much was painted of each side says nothing of how common it is.
        weights = known / np.where(inside, inside_share, 1 - inside_share)
        return cls(example.image, inside[np.newaxis].astype(np.float32), weights.astype(np.float32))

    def for_pass(self, scores: FloatImage | None, index: int, settings: InteriorSettings) -> tuple[Array, Array]:
        """The targets at a pass's resolution, and each pixel's chance to be drawn, up to a factor."""
        targets, weights = self.targets, self.weights
        if settings.separate:
            extra = _OPEN_WEIGHT if index else _SLOPE_WEIGHT * gradient_magnitude(blur(self.image, 1.5))
            weights = weights + extra * (weights > 0)
        if index < settings.coarse:
            known = halve((weights > 0).astype(np.float32))
            targets, weights = halve(targets), halve(weights) * (known == 1)
        return targets, weights * carried_over(scores, weights.shape, settings)[1]


def train_interior(examples: Sequence[Example], settings: InteriorSettings, seed: int, progress: Progress) -> Interior:
    """Fit each pass to the maps that the earlier ones give."""
    examples = [example for example in examples if example.sides is not None]
    inside, outside = _count_sides(examples)
    if not inside or not outside:
        raise SketchEdgesError(
            "A recipe with an interior needs objects and background, but the annotation does not show both. "
            "Paint strokes 2 inside objects and 3 on the background, or give complete regions."
        )
    prepared = list(in_threads(lambda one: _Targets.of(one, settings, inside / (inside + outside)), examples))
    channels, rng = _telling_channels(prepared), np.random.default_rng([seed, 3])
    boosting = BoosterSettings(
        rounds=settings.rounds, depth=settings.depth, shrinkage=settings.shrinkage, rows=settings.rows, tries=20
    )
    scores: list[FloatImage | None] = [None] * len(prepared)
    grown: list[tuple[Trees, FloatImage]] = []
    for index in range(settings.passes):
        report = part(progress, index / settings.passes, (index + 1) / settings.passes)
        features, targets, sums = _draw(prepared, scores, channels, index, settings, seed, part(report, 0, 0.2))
        rounds = (tree for each in zip(targets, sums, strict=True) for tree in boost(features, *each, boosting, rng))
        grown += track(rounds, settings.maps * settings.rounds, part(report, 0.2, 0.8), "Learning inside from outside")
        interior = Interior(Trees.join([tree for tree, _ in grown]), np.concatenate([v for _, v in grown]), channels)
        if index < settings.passes - 1:
            scores = _advance(interior, prepared, scores, index, settings, part(report, 0.8, 1))
    return interior


def _count_sides(examples: Sequence[Example]) -> tuple[int, int]:
    """The pixels that are known to be inside an object, and outside."""
    sides = [example.sides[example.known] for example in examples if example.sides is not None]
    return sum(int((each > 0).sum()) for each in sides), sum(int((each < 0).sum()) for each in sides)


def _draw(
    prepared: Sequence[_Targets],
    scores: Sequence[FloatImage | None],
    channels: Array,
    index: int,
    settings: InteriorSettings,
    seed: int,
    progress: Progress,
) -> list[Array]:
    """The features, targets and scores so far of about `settings.samples` pixels, each as (values, pixels)."""
    total = sum(float(one.for_pass(own, index, settings)[1].sum()) for one, own in zip(prepared, scores, strict=True))

    def draw(number: int) -> tuple[Array, ...]:
        one, own = prepared[number], scores[number]
        targets, weights = one.for_pass(own, index, settings)
        chances = np.random.default_rng([seed, index, number]).random(weights.shape)
        rows, columns = np.nonzero(chances * total < weights * settings.samples)
        image, so_far, _ = before_pass(one.image, own, index, settings)
        features = Pass.of(image, channels, so_far, index).features(rows, columns)
        return features, targets[:, rows, columns], so_far[:, rows, columns]

    drawn = track(in_threads(draw, range(len(prepared))), len(prepared), progress, "Describing pixels")
    return [np.ascontiguousarray(np.concatenate(parts, axis=1)) for parts in zip(*drawn, strict=True)]


def _advance(
    interior: Interior,
    prepared: Sequence[_Targets],
    scores: Sequence[FloatImage | None],
    index: int,
    settings: InteriorSettings,
    progress: Progress,
) -> list[FloatImage | None]:
    def run(number: int) -> FloatImage:
        return interior.run(prepared[number].image, scores[number], index, settings)

    return list(track(in_threads(run, range(len(prepared))), len(prepared), progress, "Learning inside from outside"))


def _depth_and_weights(sides: Array, boundaries: Mask) -> tuple[FloatImage, FloatImage]:
    """How deep each pixel lies in its object, and how much it matters: most on a rim, and where two objects touch."""
    inside = sides > 0
    outer_rim = inside & ndi.binary_dilation(sides < 0)
    rim = outer_rim | (inside & boundaries)
    if not rim.any():
        return inside.astype(np.float32), np.float32(_INNER_WEIGHT) * inside
    distance = ndi.distance_transform_edt(~rim)
    objects, count = ndi.label(inside & ~rim)
    radii = np.zeros(count + 1)
    np.maximum.at(radii, objects.ravel(), distance.ravel())
    nearest = ndi.distance_transform_edt(objects == 0, return_distances=False, return_indices=True)
    radius = 0.5 + (radii[objects[tuple(nearest)]] if count else 0)
    depth = inside * np.minimum((distance + 0.25) / np.minimum(_CORE_SHARE * radius, _DEEPEST), 1)
    # The rim's pixels are the last inside, so those outside count from one further, and both sides weigh the same.
    closeness = np.exp(-np.where(inside, distance, distance - 1) / _RIM_WIDTH)
    weights = np.where(inside, _INNER_WEIGHT + closeness, (_INNER_WEIGHT + 1) * closeness)
    weights *= (_USUAL_RADIUS / np.maximum(radius, _LEAST_RADIUS)) ** _SIZE_POWER
    weights[ndi.maximum_filter(rim & ~ndi.maximum_filter(sides < 0, 3), 5)] *= _CONTACT_WEIGHT
    return depth.astype(np.float32), weights.astype(np.float32)


def _telling_channels(prepared: Sequence[_Targets]) -> Array:
    """The image channels whose means differ most between the inside and the outside."""
    sums = np.zeros((2, len(prepared[0].image) + 1))
    for one in prepared:
        for side in (0, 1):
            pixels = one.image[:, (one.weights > 0) & (one.targets[0] == side)]
            sums[side] += [*pixels.sum(axis=1), pixels.shape[1]]
    outside, inside = sums[:, :-1] / sums[:, -1:]
    return np.sort(np.argsort(-np.abs(inside - outside))[:MAX_DESCRIBED_CHANNELS]).astype(np.int32)
