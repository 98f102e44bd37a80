"""What strokes and the unpainted image say about a map: how well it fits, and where its threshold lies.

Strokes show some boundaries and not the others, so they tell what a map finds, but not what it invents. The unpainted
image tells that. Each crest of a map is taken to be a boundary with a probability π(v) that rises with its value v, and
the painted pixels to be a random draw from the boundaries. A painted pixel then has the likelihood

    (1 − ε) π(v) / Σ π + ε / area,

where the sum runs over every crest, painted or not, and ε is the share of paint that no crest explains. So a low
threshold gains on faint strokes, and loses on the clutter that it lets into the sum. A crest under paint that denies it
has the likelihood 1 − π(v).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from ...core.arrays import Array, FloatImage, Mask

TOLERANCE = 3
"""A crest this near a painted pixel is the line that was painted, in pixels."""
STRETCH = 20
"""Pixels along a line are alike, so this many count as one observation."""
LEVEL_SPREAD = 0.5
"""How far a model's best threshold may lie from its own on new images, in log-odds."""
USUAL_RECALL = 0.85
"""The share of strokes that a model finds at its best threshold."""
_PRIOR_LENGTH = 100
"""Pixels of line that are too few to go by."""
_DECIDED = 0.45, 0.65
"""Of the crests that reach a third of the threshold, a suitable model draws more than the second, and others less."""
_UNEXPLAINED = 0.05
_LEEWAY = 0.03
"""The share by which a length may be off with no harm."""
_AT_THRESHOLD = 0.42
"""π at the threshold. F is highest where π is half of F, and F is usually about 0.85."""
_BINS = 128
_VALUES = (np.arange(_BINS) + 0.5) / _BINS
LEVELS = expit(np.linspace(-3, 2.5, 56))
"""The thresholds that are weighed."""
_SLOPES = np.array([1.5, 2.0, 3.0])
"""Of the log-odds of π against those of v."""
_CHANCES = expit(_SLOPES[:, None, None] * (logit(_VALUES) - logit(LEVELS)[:, None]) + logit(_AT_THRESHOLD))
"""π as (slopes, levels, values)."""
_CHANCES[..., 0] = 0  # There is no crest.


@dataclass(frozen=True)
class Evidence:
    """The values of some maps, each as (maps, pixels), on the crests of their mean."""

    painted: FloatImage
    """On the strongest crest near each painted pixel of boundary, or 0."""
    crests: FloatImage
    denied: FloatImage
    """On the crests that the annotation says are no boundaries."""
    length: float
    """Of the annotated boundary, as one person drew it."""
    area: int

    @classmethod
    def of(cls, maps: FloatImage, crests: Mask, boundaries: Mask, denied: Mask, tolerance: float = TOLERANCE) -> Self:
        """`boundaries` is (people, rows, columns). The crests and the boundaries are only those that count."""
        steps = np.mgrid[-int(tolerance) : int(tolerance) + 1, -int(tolerance) : int(tolerance) + 1].reshape(2, -1)
        steps = steps[:, np.hypot(*steps) <= tolerance]
        painted = np.unravel_index(np.flatnonzero(boundaries) % crests.size, crests.shape)
        near = np.ravel_multi_index(tuple(np.array(painted)[..., None] + steps[:, None]), crests.shape, mode="clip")
        flat = maps.reshape(len(maps), -1)
        values = flat[:, near] * crests.ravel()[near]
        on = np.take_along_axis(values, values.sum(axis=0).argmax(axis=1)[None, :, None], 2)[..., 0]
        everywhere = np.flatnonzero(crests)
        return cls(
            on,
            flat[:, everywhere],
            flat[:, everywhere[denied.ravel()[everywhere]]],
            len(near) / len(boundaries),
            crests.size,
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.hstack([part.painted for part in parts]),
            np.hstack([part.crests for part in parts]),
            np.hstack([part.denied for part in parts]),
            sum(part.length for part in parts),
            sum(part.area for part in parts),
        )

    def tally(self, weights: Sequence[float] = (1.0,)) -> "Tally":
        """Count the values of one mix of the maps."""

        def count(values: FloatImage) -> Array:
            mixed = np.asarray(weights, np.float32) @ values
            return np.bincount(np.minimum(mixed * _BINS, _BINS - 1).astype(int), minlength=_BINS).astype(float)

        people = max(self.painted.shape[1], 1) / max(self.length, 1)
        return Tally(count(self.painted) / people, count(self.crests), count(self.denied), self.area)


@dataclass(frozen=True)
class Tally:
    """Histograms of the values of one map."""

    painted: Array
    crests: Array
    denied: Array
    area: int

    def log_likelihood(self) -> Array:
        """For each of `LEVELS`, against a map that is the same everywhere."""
        width = 2 * TOLERANCE + 1
        density = _CHANCES * (self.area / width) / (_CHANCES @ self.crests + STRETCH)[..., None]
        of_paint = np.log((1 - _UNEXPLAINED) * density + _UNEXPLAINED) @ self.painted
        of_denials = np.log1p(-(1 - _UNEXPLAINED) * _CHANCES) @ self.denied
        return np.logaddexp.reduce((of_paint + of_denials) / STRETCH) - np.log(len(_SLOPES))

    @property
    def typical(self) -> float:
        """The median value on the painted pixels that have a crest."""
        counts = np.cumsum(self.painted[1:])
        return float(_VALUES[1:][np.searchsorted(counts, counts[-1] / 2)])

    def found(self, level: float | Array) -> Array:
        """The painted pixels that a threshold finds."""
        return _above(self.painted, level)

    def drawn(self, level: float | Array) -> Array:
        """The length of line that a threshold draws."""
        return np.maximum(_above(self.crests, level), 1)

    def recall(self, level: float) -> float:
        """The share of the paint that a threshold finds. A few strokes leave it near the usual one."""
        return float((self.found(level) + USUAL_RECALL * _PRIOR_LENGTH) / (self.painted.sum() + _PRIOR_LENGTH))

    def decisiveness(self, level: float) -> float:
        """1 if the map draws lines and leaves few in doubt, as a model does on images that suit it, and down to 0."""
        drawn = self.drawn(level)
        return ramp(float(drawn / self.drawn(level / 3)), _DECIDED) * bool(drawn > _PRIOR_LENGTH)

    def mistakes(self, level: float) -> float:
        """The pixels on which a threshold and the annotation disagree."""
        return float(self.painted.sum() - self.found(level) + _above(self.denied, level))

    def level_that_draws(self, length: float | Array) -> float:
        """Invert `drawn`. Where it hardly changes over a range of thresholds, this is the middle of that range."""
        drawn = self.drawn(LEVELS)
        levels = np.interp(np.multiply(length, [1 - _LEEWAY, 1 + _LEEWAY]), drawn[::-1], logit(LEVELS[::-1]))
        return float(expit(levels.mean()))

    def f_score(self, level: float | Array, true_length: float | Array | None) -> Array:
        """F at thresholds. With no `true_length` the annotation is complete, and every false crest is denied."""
        recall, drawn = self.found(level) / max(self.painted.sum(), 1), self.drawn(level)
        right = drawn - _above(self.denied, level) if true_length is None else np.minimum(recall * true_length, drawn)
        return 2 * recall * right / np.maximum(recall * drawn + right, 1e-9)


def _above(counts: Array, level: float | Array) -> Array:
    return np.interp(level, np.arange(_BINS) / _BINS, np.cumsum(counts[::-1])[::-1])


def level_prior(expected: float, spread: float) -> Array:
    """Log-probabilities of `LEVELS`, normal in their log-odds."""
    log_prior = -0.5 * ((logit(LEVELS) - logit(expected)) / spread) ** 2
    return log_prior - np.logaddexp.reduce(log_prior)


def ramp(value: float, ends: tuple[float, float]) -> float:
    """0 up to the first end, and 1 from the second, so that no stroke changes a model abruptly."""
    return float(np.interp(value, ends, (0, 1)))
