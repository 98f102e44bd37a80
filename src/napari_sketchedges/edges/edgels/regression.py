"""Cross-fitted ridge regression on byte descriptors, from running sums."""

import numpy as np
from scipy import linalg

from ...core.arrays import Array, ByteImage, FloatImage

FOLDS = 4
_MIDDLE = 128
"""Taken from each byte, which keeps the sums of products small enough for float32."""


class Regression:
    """The sums of each fold. A constant is appended to the descriptors, so the last row holds their plain sums."""

    def __init__(self, length: int, outputs: int) -> None:
        self._products = np.zeros((FOLDS, length + 1, length + 1))
        self._with_targets = np.zeros((FOLDS, length + 1, outputs))

    def add(self, descriptors: ByteImage, targets: FloatImage, folds: Array) -> None:
        for fold in np.unique(folds):
            rows = np.pad(descriptors[folds == fold] - np.float32(_MIDDLE), ((0, 0), (0, 1)), constant_values=1)
            self._products[fold] += rows.T @ rows
            self._with_targets[fold] += rows.T @ targets[folds == fold]

    @property
    def mean(self) -> Array:
        """Of the descriptors."""
        sums = self._products[:, -1].sum(axis=0)
        return _MIDDLE + sums[:-1] / max(sums[-1], 1)

    def solve(self, penalty: float, without: int | None = None) -> tuple[Array, Array]:
        """Return (outputs, length) weights and their intercepts, from all the folds or `without` one.

        `penalty` counts in samples: it is as if so many more had had noise for descriptors, and the mean target.
        """
        kept = [fold != without for fold in range(FOLDS)]
        products, with_targets = self._products[kept].sum(axis=0), self._with_targets[kept].sum(axis=0)
        count = max(products[-1, -1], 1)
        variances = np.diag(products) / count - (products[-1] / count) ** 2
        # The floor keeps a constant descriptor, or an empty fold, from making the system singular.
        products[np.diag_indices_from(products)] += np.append(penalty * np.maximum(variances[:-1], 1), 1e-6)
        solution = linalg.cho_solve(linalg.cho_factor(products, overwrite_a=True), with_targets).T
        return solution[:, :-1], solution[:, -1] - _MIDDLE * solution[:, :-1].sum(axis=1)
