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
from .evidence import LEVEL_SPREAD, LEVELS, STRETCH, Evidence, Tally, level_prior, ramp
from .length import length_by_base, length_by_strokes, wanted_share
from .share import SHARES, own_share

THRESHOLD = 0.36
"""That of a calibrated map with no base. The default `merge` lies just above it, as it does for the bundled models."""
_OWN_LEVEL = 0.5
"""Where an uncalibrated model's best threshold is expected to lie."""
_BEATEN = 0.35, 0.7
"""Log-odds an observation by which the new trees beat the base: from which that is doubted, and from which wholly."""
_FOR_GROUPING = 1.5
"""Grouping reads this many times the length that is drawn. It keeps the fainter part only to bridge gaps."""
_MARGIN = 1.2
"""Log-odds by which a typical stroke stays above a high threshold, since new images lower a line. At a scale below
1 so does shrinking the map to the image, and the margin grows to match."""
_SLOPES = 1.0, 2.5
"""The least and the most by which the curve may steepen a map's log-odds."""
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
    scale: float
    """The one at which the maps were made."""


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
        odds = np.array([np.logaddexp.reduce(_log_posterior(evidence, each, base_threshold)) for each in SHARES])
        doubt = 0 if terms.are_corrections else ramp((odds[-1] - odds[0]) * STRETCH / max(evidence.length, 1), _BEATEN)
        wanted = 1 if terms.are_corrections else wanted_share(evidence, terms.base.model.threshold)
        if terms.may_blend:
            share = own_share(odds, base, terms.base, doubt, wanted, terms.are_corrections)
    held_out, finished = evidence.tally((1 - share, share, 0)), evidence.tally((1 - share, 0, share))
    if terms.complete:
        length = float(held_out.drawn(LEVELS[held_out.f_score(LEVELS, None).argmax()]))
    else:
        level = expit(softmax(_log_posterior(evidence, share, base_threshold)) @ logit(LEVELS))
        length = length_by_strokes(held_out, level)
        if base_threshold is not None:
            wanted = wanted if share else 1
            # Where the base is undecided, its estimate is as rough as that of the strokes.
            trust = min(1 - doubt, (1 + base.decisiveness(base_threshold)) / 2 if share else 1)
            length = length ** (1 - trust) * (length_by_base(base, base_threshold, share) * wanted) ** trust
    threshold = THRESHOLD if base_threshold is None or share == 1 else base_threshold
    is_unchanged = share == 0 and (base.decisiveness(threshold) == 1 or length <= base.drawn(threshold))
    true_length = None if terms.complete else length
    return Fit(
        share,
        None if is_unchanged else _curve(finished, length, threshold, _MARGIN / min(terms.scale, 1)),
        threshold,
        float(held_out.f_score(threshold if is_unchanged else held_out.level_that_draws(length), true_length)),
        None if base_threshold is None else float(base.f_score(base_threshold, true_length)),
        float(np.logaddexp.reduce(_log_posterior(evidence, share, base_threshold)) * STRETCH / max(evidence.length, 1)),
    )


def _log_posterior(evidence: Evidence, share: float, base_threshold: float | None) -> Array:
    """Of each of `LEVELS`, for a held-out blend."""
    expected = (1 - share) * (base_threshold or 0) + share * _OWN_LEVEL
    return evidence.tally((1 - share, share, 0)).log_likelihood() + level_prior(expected, LEVEL_SPREAD)


def _curve(finished: Tally, length: float, threshold: float, margin: float) -> Curve:
    """A straight line in log-odds. It draws `length` at the threshold, and gives grouping little more than that."""
    level, faint = (logit(finished.level_that_draws(length * factor)) for factor in (1, _FOR_GROUPING))
    level = min(level, max(logit(finished.typical) - margin, logit(_OWN_LEVEL)))
    slope = np.clip((logit(threshold) - logit(GroupSettings().threshold)) / max(level - faint, 1e-3), *_SLOPES)
    return Curve(expit(slope * (logit(_KNOTS) - level) + logit(threshold)).astype(np.float32))
