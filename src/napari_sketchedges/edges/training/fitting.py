"""From held-out annotation: how much of a model's map comes from its own trees, and where its threshold lies.

Values differ from one map to the next, but the length of the true boundaries does not. So that length is estimated,
and the threshold is put where the finished map draws just as much.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

from ...core.arrays import Array
from ...core.settings.grouping import GroupSettings
from ..calibration import Curve
from ..model import Base
from .evidence import LEVEL_SPREAD, LEVELS, STRETCH, USUAL_RECALL, Evidence, Tally, level_prior

THRESHOLD = 0.36
"""That of a calibrated map with no base. The default `merge` lies just above it, as it does for the bundled models."""
_OWN_LEVEL = 0.5
_SHARES = np.linspace(0, 1, 11)
_USUAL_SHARES, _SHARE_SPREAD = {0.6: 0.75, 0.85: 0.5}, 0.15
"""The share of the map that the new trees are expected to get, by the share of the strokes that the base finds. Where
it is good, two opinions beat either alone."""
_CORRECTING_SHARE = 0.5
"""For corrections, on which held-out evidence would favour the trees however poor they were elsewhere."""
_MOST_OBSERVATIONS = 15
"""The evidence on the share counts for no more than this. Beyond it, its bias is larger than its noise."""
_LEAST_SHARE, _MOST_SHARE = 0.15, 0.85
"""Outside these the lesser map changes too little to be worth its time."""
_LENGTHS = 120, 400
"""Pixels of painted boundary from which the new trees begin to count, and from which they count in full."""
_MISTAKES = 25, 75
"""The same for the pixels on which the base and the paint disagree. With none, there is nothing to learn."""
_GAINS = 4, 8
"""The same for the log-odds by which a blend beats the base. Either shows a need."""
_MISTAKEN_RIMS = 0.08, 0.25
"""The same as a share of the paint, for separate objects. Their regions gain less from a blend than their edges do."""
_BEATEN = 0.35, 0.7
"""The same for doubting the base, in log-odds an observation by which the new trees beat it."""
_UNLIKE = 0.02
"""A line is unlike the painted ones if no more than this share of them is rated as low."""
_UNWANTED = 0.02, 0.15
"""The same for the share of the base's lines that are like denied ones. A blend would leave them as walls."""
_DENYING_SHARE = 0.8
_DILUTION = 1.3
"""Fainter lines are less often right, so finding twice as many strokes takes 2 to this power times the length."""
_OPTIMISM = 0.2
"""Where boundaries fade by degrees, trees draw this much more on the images that they learnt from than on others."""
_FOR_GROUPING = 1.5
"""Grouping reads this many times the length that is drawn. It keeps the fainter part only to bridge gaps."""
_SLOPES = 1.0, 2.5
_KNOTS = np.linspace(0, 1, 129)


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What is known beside the evidence."""

    base: Base | None
    """None if no model was judged, and the first map is blank."""
    may_blend: bool
    """Otherwise the base only tells how much boundary there is."""
    complete: bool
    """Every boundary is annotated."""
    are_corrections: bool
    """The strokes lie where the base is wrong, so they tell nothing of how good it is."""


@dataclass(frozen=True)
class Fit:
    """How to finish a model, and F on the held-out annotation, with and without what it learnt."""

    own_share: float
    curve: Curve | None
    threshold: float
    score: float
    base_score: float | None
    merit: float
    """The log-odds of the held-out annotation, an observation. Unlike F, it rests on no estimate of the length."""


def fit_map(evidence: Evidence, terms: Terms) -> Fit:
    """The evidence is of three maps: the base's, that of trees which had not seen each stroke, and the final one."""
    base, base_threshold = evidence.tally((1, 0, 0)), terms.base.model.threshold if terms.base else None
    share = doubt = wanted = 1.0
    if terms.base:
        odds = np.array([np.logaddexp.reduce(_log_posterior(evidence, each, base_threshold)) for each in _SHARES])
        doubt = 0 if terms.are_corrections else _ramp((odds[-1] - odds[0]) * STRETCH / max(evidence.length, 1), _BEATEN)
        wanted = 1 if terms.are_corrections else _wanted_share(evidence, terms.base.model.threshold)
        if terms.may_blend:
            share = _own_share(odds, base, terms.base, doubt, wanted, terms.are_corrections)
    held_out, finished = evidence.tally((1 - share, share, 0)), evidence.tally((1 - share, 0, share))
    if terms.complete:
        length = float(held_out.drawn(LEVELS[held_out.f_score(LEVELS, None).argmax()]))
    else:
        length = float(held_out.drawn(expit(softmax(_log_posterior(evidence, share, base_threshold)) @ logit(LEVELS))))
        if base_threshold is not None:
            wanted = wanted if share else 1
            length = length**doubt * (_length_by_base(base, base_threshold, share) * wanted) ** (1 - doubt)
    threshold = THRESHOLD if base_threshold is None or share == 1 else base_threshold
    is_unchanged = share == 0 and (base.decisiveness(threshold) == 1 or length <= base.drawn(threshold))
    true_length = None if terms.complete else length
    return Fit(
        share,
        None if is_unchanged else _curve(finished, length, threshold),
        threshold,
        float(held_out.f_score(threshold if is_unchanged else held_out.level_that_draws(length), true_length)),
        None if base_threshold is None else float(base.f_score(base_threshold, true_length)),
        float(np.logaddexp.reduce(_log_posterior(evidence, share, base_threshold)) * STRETCH / max(evidence.length, 1)),
    )


def _log_posterior(evidence: Evidence, share: float, base_threshold: float | None) -> Array:
    """Of each of `LEVELS`, for a held-out blend."""
    expected = (1 - share) * (base_threshold or 0) + share * _OWN_LEVEL
    return evidence.tally((1 - share, share, 0)).log_likelihood() + level_prior(expected, LEVEL_SPREAD)


def _own_share(odds: Array, tally: Tally, base: Base, doubt: float, wanted: float, are_corrections: bool) -> float:
    """`odds` are the log-odds of each of `_SHARES`, and `tally` is of the base's map."""
    length, mistakes = tally.painted.sum(), tally.mistakes(base.model.threshold)
    if are_corrections:
        share = _CORRECTING_SHARE * _ramp(mistakes, _LENGTHS)
    else:
        usual = np.interp(tally.recall(base.model.threshold), list(_USUAL_SHARES), list(_USUAL_SHARES.values()))
        tempered = odds * min(_MOST_OBSERVATIONS * STRETCH / max(length, 1), 1)
        share = float(softmax(tempered - 0.5 * ((_SHARES - usual) / _SHARE_SPREAD) ** 2) @ _SHARES)
        share = max(share, _DENYING_SHARE * _ramp(1 - wanted, _UNWANTED))
        need = max(_ramp(mistakes, _MISTAKES), _ramp(odds.max() - odds[0], _GAINS))
        if base.model.layers[-1].recipe.finds_separate_objects:
            need *= _ramp(mistakes / max(length, 1), _MISTAKEN_RIMS)
        share = (share + doubt * (1 - share)) * _ramp(length, _LENGTHS) * need
    if share > _MOST_SHARE:
        # A base is still needed for unfamiliar images, and for its merge if it finds what was painted.
        has_merge = base.model.merge_in_use and tally.recall(base.model.threshold) >= USUAL_RECALL
        return _MOST_SHARE if base.familiar or has_merge else 1.0
    return 0.0 if share < _LEAST_SHARE else round(share, 2)


def _length_by_base(base: Tally, threshold: float, share: float) -> float:
    """What a model draws is mostly right. If it is decisive that is all there is, and else the share that it finds."""
    shortfall = max(USUAL_RECALL / base.recall(threshold), 1)
    return float(
        base.drawn(threshold) * (shortfall**_DILUTION * (1 + _OPTIMISM * share)) ** (1 - base.decisiveness(threshold))
    )


def _wanted_share(evidence: Evidence, threshold: float) -> float:
    """Of the base's lines, the share that is not like those which were denied, as the new trees see them."""
    painted, drawn, denied = (
        held[base > threshold] for base, held, _ in (evidence.painted, evidence.crests, evidence.denied)
    )
    if not len(painted) or not len(denied):
        return 1.0
    # The lines are a mix of the two kinds, so their share under any level lies between that of each kind.
    level = np.quantile(painted, _UNLIKE)
    unwanted = (np.mean(drawn < level) - _UNLIKE) / max(np.mean(denied < level) - _UNLIKE, 0.5)
    return float(1 - np.clip(unwanted, 0, 0.9) * _ramp(len(denied), _MISTAKES))


def _curve(finished: Tally, length: float, threshold: float) -> Curve:
    """A straight line in log-odds. It draws `length` at the threshold, and gives grouping little more than that."""
    level, faint = (logit(finished.level_that_draws(length * factor)) for factor in (1, _FOR_GROUPING))
    slope = np.clip((logit(threshold) - logit(GroupSettings().threshold)) / max(level - faint, 1e-3), *_SLOPES)
    return Curve(expit(slope * (logit(_KNOTS) - level) + logit(threshold)).astype(np.float32))


def _ramp(value: float, ends: tuple[float, float]) -> float:
    return float(np.interp(value, ends, (0, 1)))
