"""Fitting the classifier of walls."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ...core.progress import Progress, part, silent, track
from ...core.settings.recipe import BoosterSettings
from ..edgels.boosting import boost
from ..trees import Trees
from .classifier import EVEN_LEVEL, WallClassifier, as_bytes, prior_log_odds
from .targets import LabelledWalls

_TAIL = 0.002
"""The share of each feature's values, at either end, that a byte does not tell apart."""
_WALLS_PER_ROUND, _ROUNDS = 100, (30, 160)
_WALLS_PER_ROW, _ROWS = 20, (2_000, 15_000)
"""The trees, and the walls that shape each, grow with the walls between these bounds. More gained nothing."""
_REFINING = BoosterSettings(rounds=40, depth=4, shrinkage=0.08, rows=_ROWS[0], tries=12)
"""Few and shallow trees, so that one plane's walls adjust what a classifier knows and do not replace it."""


def fit_classifier(walls: LabelledWalls, channels: Array, seed: int = 0, progress: Progress = silent) -> WallClassifier:
    """Boost on from the plain merge's opinion, for more rounds the more walls there are."""
    count = len(walls.is_real)
    rounds = int(np.clip(count // _WALLS_PER_ROUND, *_ROUNDS))
    rows = int(np.clip(count // _WALLS_PER_ROW, *_ROWS))
    settings = BoosterSettings(rounds=rounds, depth=5, shrinkage=0.08, rows=rows, tries=12)
    ranges = np.quantile(walls.features, [_TAIL, 1 - _TAIL], axis=1).T.astype(np.float32, order="C")
    ranges[:, 1] += 1e-3
    table, targets = as_bytes(walls.features, ranges), walls.is_real.astype(np.float32)
    grown = boost(table, targets, prior_log_odds(walls.features), settings, np.random.default_rng(seed))
    trees, values = zip(*track(grown, rounds, progress, "Learning to merge"), strict=True)
    return WallClassifier(Trees.join(trees), np.concatenate(values), ranges, channels)


def refine_classifier(base: WallClassifier, walls: LabelledWalls, seed: int = 0) -> WallClassifier:
    """Boost on from a classifier's opinion."""
    table, targets = as_bytes(walls.features, base.ranges), walls.is_real.astype(np.float32)
    grown = boost(table, targets, base.log_odds(walls.features), _REFINING, np.random.default_rng(seed))
    trees, values = zip((base.trees, base.values), *grown, strict=True)
    return replace(base, trees=Trees.join(trees), values=np.concatenate(values))


def held_out_mistakes(
    walls: LabelledWalls, base: WallClassifier | None, seed: int, progress: Progress = silent
) -> tuple[int, int]:
    """The walls that a classifier, or the plain merge, gets wrong: before, and after learning from the other half."""
    is_early = walls.places < np.median(walls.places)
    before, after = base.probability(walls.features) if base else walls.features[0], np.empty(len(is_early))
    for index, half in enumerate((is_early, ~is_early)):
        other = LabelledWalls(walls.features[:, ~half], walls.is_real[~half], walls.places[~half])
        report = part(progress, index / 2, (index + 1) / 2)
        classifier = refine_classifier(base, other, seed) if base else fit_classifier(other, np.arange(1), seed, report)
        after[half] = classifier.probability(walls.features[:, half])
    return int(((before > EVEN_LEVEL) != walls.is_real).sum()), int(((after > EVEN_LEVEL) != walls.is_real).sum())
