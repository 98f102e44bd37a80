"""GentleBoost (Friedman, Hastie and Tibshirani, 2000) with MadaBoost's cap (Domingo and Watanabe, 2000)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.settings.recipe import BoosterSettings
from ...core.threads import in_threads, kernel
from ..trees import LEAF, Trees
from .description import MAX_LOG_ODDS
from .ensemble import find_leaves
from .growing import grow_tree

_TREES_AT_ONCE = 2
"""Trees whose splits are chosen from the same weights, so that they can grow on two threads."""
_LEAF_REGULARISATION = 3.0
"""Added to a leaf's total weight, which shrinks the values of leaves with few samples."""
_CANDIDATE_FEATURES = 4
"""Each tree may use this many times the features that one split chooses from."""
_MAX_CALIBRATION_ROWS = 200_000
"""Enough for two parameters."""


def boost(
    features: ByteImage, targets: FloatImage, scores: FloatImage, settings: BoosterSettings, rng: np.random.Generator
) -> Iterator[tuple[Trees, FloatImage]]:
    """Yield each round's tree with its nodes' values, having added it to `scores`.

    `features` is (features, samples). A target is the probability that its sample is positive: the sample counts as a
    positive and a negative, in that proportion.
    """
    weights, residuals = _weigh(targets, scores, settings.cap)
    for done in range(0, settings.rounds, _TREES_AT_ONCE):
        seeds = rng.integers(2**31, size=min(_TREES_AT_ONCE, settings.rounds - done))
        grown = list(in_threads(lambda seed: _grow(features, weights, residuals, settings, seed), seeds))  # noqa: B023
        for tree, leaves in grown:
            # Weighted least squares over all the samples, not only those that shaped the tree.
            totals = np.zeros((len(tree.feature), 2))
            _sum_by_leaf(leaves, weights, residuals, totals)
            values = (settings.shrinkage * totals[:, 1] / (totals[:, 0] + _LEAF_REGULARISATION)).astype(np.float32)
            scores += values.take(leaves)
            weights, residuals = _weigh(targets, scores, settings.cap)
            yield tree, values


def calibrate(scores: FloatImage, targets: FloatImage, cap: bool) -> tuple[float, float]:
    """Platt scaling: the slope and intercept that turn scores into log-odds.

    In theory a score is the log-odds under the cap, and half of them without. The fit stays near that, because a few
    strokes are soon separated perfectly, and would otherwise make the model sure of everything.
    """
    step = max(1, len(scores) // _MAX_CALIBRATION_ROWS)
    scores, targets, expected_slope = scores[::step].astype(float), targets[::step], 1 if cap else 2

    def loss(line: Array) -> float:
        log_odds = line[0] * scores + line[1]
        return float(np.mean(np.logaddexp(0, log_odds) - targets * log_odds))

    slope, intercept = minimize(
        loss, [expected_slope, 0], bounds=[(0.25 * expected_slope, 1.1 * expected_slope), (-0.5, 0.5)]
    ).x
    return float(slope), float(intercept)


def _weigh(targets: FloatImage, scores: FloatImage, cap: bool) -> tuple[FloatImage, FloatImage]:
    """Return each sample's weight, min(1, exp(−y·F)) under the cap, and its residual: weight times label."""
    weights, residuals = np.empty_like(scores), np.exp(np.clip(scores, -MAX_LOG_ODDS, MAX_LOG_ODDS))
    _weigh_by_odds(targets, np.float32(1 if cap else np.inf), weights, residuals)
    return weights, residuals


def _grow(
    features: ByteImage, weights: FloatImage, residuals: FloatImage, settings: BoosterSettings, seed: int
) -> tuple[Trees, ByteImage]:
    """Choose a tree's splits from a weighted draw. Return it, and the leaf of every sample."""
    rng = np.random.default_rng(seed)
    spacing = weights.sum(dtype=float) / settings.rows
    rows = _draw_by_weight(weights, spacing, rng.random())
    chosen = np.sort(rng.choice(len(features), min(_CANDIDATE_FEATURES * settings.tries, len(features)), replace=False))
    columns = np.array([features[feature].take(rows) for feature in chosen])
    means, importance = residuals[rows] / weights[rows], np.maximum(weights[rows] / spacing, 1)
    tree = grow_tree(columns, means, importance, settings.depth, settings.tries, rng)
    tree = replace(tree, feature=np.where(tree.feature == LEAF, LEAF, chosen[tree.feature]).astype(np.int32))
    return tree, find_leaves(features, tree)


@kernel
def _weigh_by_odds(targets: FloatImage, cap: np.float32, weights: FloatImage, odds_then_residuals: FloatImage) -> None:
    one = np.float32(1)
    for i in range(len(targets)):
        odds = odds_then_residuals[i]
        as_positive, as_negative = targets[i] * min(one / odds, cap), (one - targets[i]) * min(odds, cap)
        weights[i], odds_then_residuals[i] = as_positive + as_negative, as_positive - as_negative


@kernel
def _draw_by_weight(weights: FloatImage, spacing: float, phase: float) -> Array:
    """Systematic sampling: draw a sample each time the running weight passes a multiple of `spacing`."""
    rows, count = np.empty(len(weights), np.int64), 0
    running, next_draw = 0.0, phase * spacing
    for i in range(len(weights)):
        running += weights[i]
        if running > next_draw:
            rows[count] = i
            count += 1
            next_draw += spacing * (1 + (running - next_draw) // spacing)
    return rows[:count]


@kernel
def _sum_by_leaf(leaves: ByteImage, weights: FloatImage, residuals: FloatImage, totals: Array) -> None:
    for i in range(len(leaves)):
        totals[leaves[i], 0] += weights[i]
        totals[leaves[i], 1] += residuals[i]
