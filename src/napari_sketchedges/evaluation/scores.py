"""From counts of matched pixels to precision, recall, ODS, OIS and AP (Arbeláez et al., TPAMI 2011)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Array


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """How well edge maps agree with the truth.

    Attributes
    ----------
    thresholds : (T,) array
        The levels at which the maps were cut, rising.
    counts : (images, T, 4) int array
        True pixels found, true pixels, detected pixels that are right, and detected pixels.
    """

    thresholds: Array
    counts: Array

    @property
    def precision(self) -> Array:
        """At each threshold, the share of detected pixels that match anyone's boundary."""
        return _rates(self.counts.sum(axis=0))[0]

    @property
    def recall(self) -> Array:
        """At each threshold, the share of everyone's boundary pixels that are found."""
        return _rates(self.counts.sum(axis=0))[1]

    @property
    def f(self) -> Array:
        """At each threshold, the harmonic mean of precision and recall."""
        return f_measure(self.precision, self.recall)

    @property
    def ods(self) -> float:
        """F at the one threshold that suits all the images best."""
        return float(f_measure(self.best_precision, self.best_recall))

    @property
    def threshold(self) -> float:
        """The threshold that gives `ods`."""
        return self._best[0]

    @property
    def best_precision(self) -> float:
        """The precision at `threshold`."""
        return self._best[1]

    @property
    def best_recall(self) -> float:
        """The recall at `threshold`."""
        return self._best[2]

    @property
    def ois(self) -> float:
        """F when each image has its own best threshold."""
        # Where F ties, as on an image with no boundaries, the highest threshold has the fewest false alarms.
        counts = self.counts[:, ::-1]
        best = f_measure(*_rates(counts)).argmax(axis=1)
        return float(f_measure(*_rates(counts[np.arange(len(best)), best].sum(axis=0))))

    @property
    def ap(self) -> float:
        """The area under the curve, over the recalls that it reaches, in steps of 0.01."""
        recall, first = np.unique(self.recall, return_index=True)
        if len(recall) < 2:
            return 0.0
        return min(
            float(np.interp(np.arange(101) / 100, recall, self.precision[first], left=0, right=0).sum()) / 100, 1
        )

    @property
    def per_image(self) -> list["Scores"]:
        """The scores of each image, or plane of a stack, alone."""
        return [Scores(self.thresholds, counts[None]) for counts in self.counts]

    @cached_property
    def _best(self) -> tuple[float, float, float]:
        """The best point of the curve, which runs straight between thresholds. Of equals, the middle one."""
        knots = np.arange(len(self.thresholds))
        # 100 points from each threshold to the next, as in Berkeley's code.
        steps = np.linspace(0, knots[-1], 99 * knots[-1] + 1)
        curve = np.array([np.interp(steps, knots, row) for row in (self.thresholds, self.precision, self.recall)])
        f = f_measure(curve[1], curve[2])
        equals = np.flatnonzero(f == f.max())
        return tuple(curve[:, equals[len(equals) // 2]].tolist())

    def __repr__(self) -> str:
        return f"Scores(ods={self.ods:.4f}, ois={self.ois:.4f}, ap={self.ap:.4f}, threshold={self.threshold:.3f})"


def f_measure(precision: Array | float, recall: Array | float) -> Array:
    return 2 * precision * recall / np.maximum(precision + recall, 1e-12)


def _rates(counts: Array) -> tuple[Array, Array]:
    found, true, right, detected = np.moveaxis(counts, -1, 0)
    return right / np.maximum(detected, 1), found / np.maximum(true, 1)
