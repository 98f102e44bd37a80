"""Fitting each part of a model to the prepared examples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import SketchEdgesError, advise
from ...core.progress import Progress, part, track
from ...core.settings.recipe import Recipe
from ...core.threads import in_threads, together
from ...core.tiling import whole
from ..detection.blending import crests_of, mix
from ..detection.prediction import predict
from ..edgels.training import train_booster
from ..examples import Example, second_fold
from ..interior.training import train_interior
from ..model import Model, ModelInput
from ..summary import SCORE_KEY
from ..tokens.forest import Forest
from ..tokens.training import train_forest
from .evidence import Evidence
from .fitting import Fit, Terms, fit_map
from .folds import fold_forests, for_forest, held_out_map, paired
from .merging import with_learned_merge
from .polarity import with_bright_lines, with_bright_objects
from .preparation import Prepared
from .unpainted import with_unpainted

_UNCALIBRATED_THRESHOLD = 0.5
"""The trees' output is a probability, so an edge counts where it is more likely than not."""
_LEAST_GAIN = 0.005
"""In `Fit.merit`, for the pretrained network to be kept. It is small, since the base dilutes what the trees gain."""


class _Trial(NamedTuple):
    """A model, the one of each fold, and how those did on the annotation that they had not seen."""

    model: Model
    halves: list[Model]
    fit: Fit | None


def learn(prepared: Prepared, expected: ModelInput, recipe: Recipe, seed: int, progress: Progress) -> Model:
    """The model has no description yet, and its provenance holds only its score."""
    examples = prepared.examples
    if recipe.either_polarity:
        if expected.colour:
            raise SketchEdgesError("A recipe with either_polarity needs grey images, but these are in colour.")
        examples = list(map(with_bright_objects if recipe.finds_separate_objects else with_bright_lines, examples))
    interior = None
    if recipe.interior:
        share = 0.5 if recipe.interior.separate else 0.1
        interior = train_interior(examples, recipe.interior, seed, part(progress, 0, share))
        progress = part(progress, share, 1)
    taught = examples if prepared.crops[0].complete else with_unpainted(examples, prepared.are_corrections, seed)
    forests = []
    if recipe.booster or recipe.learn_merge or recipe.calibrate:
        forests = fold_forests(taught, recipe, seed, part(progress, 0, 0.4 if recipe.calibrate else 0.2))
    if recipe.calibrate:
        forest = Forest.join(forests)
    else:
        forest = train_forest(for_forest(taught), recipe, seed, part(progress, *((0.2, 0.4) if forests else (0, 1))))
    model = Model(
        recipe=recipe,
        input=expected,
        forest=forest,
        booster=None,
        interior=interior,
        scale=prepared.scale,
        threshold=_UNCALIBRATED_THRESHOLD,
        title="Trained model",
        description="",
        provenance={},
    )
    pairs = paired(taught, forests, recipe.booster.orientations, recipe.also_grey) if recipe.booster else []

    def trial(recipe: Recipe, progress: Progress) -> _Trial:
        boosted, halves = _boosted(replace(model, recipe=recipe), forests, pairs, seed, part(progress, 0, 0.9))
        fit = _fit(boosted, halves, prepared, examples, part(progress, 0.9, 1)) if recipe.calibrate else None
        return _Trial(boosted, halves, fit)

    if recipe.pretrained and recipe.calibrate:
        plain = trial(replace(recipe, pretrained=None), part(progress, 0.4, 0.5))
        model, halves, fit = _better(plain, trial(recipe, part(progress, 0.5, 0.85)))
    else:
        model, halves, fit = trial(recipe, part(progress, 0.4, 0.85))
    if fit:
        model = _calibrated(model, fit, prepared)
    elif prepared.base and prepared.may_blend:
        model = replace(model, base=prepared.base, threshold=prepared.base.model.threshold)
    if recipe.learn_merge and not prepared.are_corrections:  # Their walls are the very ones that look wrong.
        model = with_learned_merge(model, halves, examples, prepared.crops, seed, part(progress, 0.85, 1))
    return model


def _boosted(
    model: Model,
    forests: Sequence[Forest],
    pairs: Sequence[list[tuple[Example, Forest]]],
    seed: int,
    progress: Progress,
) -> tuple[Model, list[Model]]:
    """Return the model with its booster, if its recipe has one, and the model of each fold's forest."""
    recipe = model.recipe
    halves = [replace(model, forest=half, interior=None) for half in forests]
    if not recipe.booster:
        return model, halves
    first, second = pairs
    model = replace(model, booster=train_booster(first + second, recipe, seed, part(progress, 0, 0.75)))
    boosters = [model.booster] * 2
    if recipe.calibrate:
        boosters = [
            train_booster(other, recipe, seed, part(progress, 0.75, 1), model.booster) for other in (second, first)
        ]
    return model, [replace(half, booster=booster) for half, booster in zip(halves, boosters, strict=True)]


def _better(plain: _Trial, pretrained: _Trial) -> _Trial:
    """The network costs time and a download wherever the model goes, so it has to show a gain."""
    assert plain.fit and pretrained.fit
    if pretrained.fit.own_share and pretrained.fit.merit > plain.fit.merit + _LEAST_GAIN:
        return pretrained
    advise("The pretrained network did not help on the annotation that was held out, so the model does without it.")
    return plain


def _fit(
    model: Model, halves: Sequence[Model], prepared: Prepared, examples: Sequence[Example], progress: Progress
) -> Fit:
    """`halves[i]` has not seen fold `i`."""
    folds, base, complete = second_fold(examples), prepared.base, prepared.crops[0].complete

    def judge(index: int) -> Evidence:
        pixels, others = examples[index].pixels, examples[index].base
        own, held_out = together(
            lambda: predict(replace(model, interior=None), pixels, whole(pixels.shape[1:]))[0],
            lambda: held_out_map(halves, pixels, folds[index]),
        )
        maps = np.array([np.zeros_like(own) if others is None else others, held_out, own])
        return prepared.crops[index].evidence(maps, crests_of(mix(maps[0], own, 0.5), junctions=True))

    found = track(in_threads(judge, prepared.judged), len(prepared.judged), progress, "Calibrating")
    terms = Terms(
        base=base,
        may_blend=prepared.may_blend,
        complete=complete,
        are_corrections=prepared.are_corrections,
        scale=prepared.scale,
    )
    return fit_map(Evidence.join(list(found)), terms)


def _calibrated(model: Model, fit: Fit, prepared: Prepared) -> Model:
    """Give the model its base, its curve and its score."""
    base, complete = prepared.base, prepared.crops[0].complete
    scores: dict[str, Any] = {"f": round(fit.score, 3), "is_estimate": not complete}
    if base and fit.base_score is not None:
        scores |= {"base": base.model.title, "base_f": round(fit.base_score, 3)}
    return replace(
        model,
        base=replace(base, weight=round(1 - fit.own_share, 2)) if base and fit.own_share < 1 else None,
        curve=fit.curve,
        threshold=fit.threshold,
        provenance={SCORE_KEY: scores},
    )
