"""Fitting each part of a model to the prepared examples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.errors import SketchEdgesError
from ...core.progress import Progress, part, track
from ...core.settings.recipe import Recipe
from ...core.threads import in_threads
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
from .fitting import Terms, fit_map
from .folds import fold_forests, for_forest, held_out_map, paired
from .merging import with_learned_merge
from .polarity import with_bright_lines, with_bright_objects
from .preparation import Prepared
from .unpainted import with_unpainted

_UNCALIBRATED_THRESHOLD = 0.5
"""The trees' output is a probability, so an edge counts where it is more likely than not."""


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
    halves = [replace(model, forest=half, interior=None) for half in forests]
    if recipe.booster:
        first, second = paired(taught, forests, recipe.booster.orientations, recipe.also_grey)
        model = replace(model, booster=train_booster(first + second, recipe, seed, part(progress, 0.4, 0.7)))
        boosters = [model.booster] * 2
        if recipe.calibrate:
            boosters = [train_booster(other, recipe, seed, part(progress, 0.7, 0.8)) for other in (second, first)]
        halves = [replace(half, booster=booster) for half, booster in zip(halves, boosters, strict=True)]
    if recipe.calibrate:
        model = _calibrated(model, halves, prepared, examples, part(progress, 0.8, 0.85))
    elif prepared.base and prepared.may_blend:
        model = replace(model, base=prepared.base, threshold=prepared.base.model.threshold)
    if recipe.learn_merge and not prepared.are_corrections:  # Their walls are the very ones that look wrong.
        model = with_learned_merge(model, halves, examples, seed, part(progress, 0.85, 1))
    return model


def _calibrated(
    model: Model, halves: Sequence[Model], prepared: Prepared, examples: Sequence[Example], progress: Progress
) -> Model:
    """Give the model its base, its curve and its score. `halves[i]` has not seen fold `i`."""
    folds, base, complete = second_fold(examples), prepared.base, prepared.crops[0].complete

    def judge(index: int) -> Evidence:
        pixels, others = examples[index].pixels, examples[index].base
        own = predict(replace(model, interior=None), pixels, whole(pixels.shape[1:]))[0]
        maps = np.array(
            [np.zeros_like(own) if others is None else others, held_out_map(halves, pixels, folds[index]), own]
        )
        return prepared.crops[index].evidence(maps, crests_of(mix(maps[0], own, 0.5), junctions=True))

    found = track(in_threads(judge, prepared.judged), len(prepared.judged), progress, "Calibrating")
    terms = Terms(base=base, may_blend=prepared.may_blend, complete=complete, are_corrections=prepared.are_corrections)
    fit = fit_map(Evidence.join(list(found)), terms)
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
