"""Sliced average variance estimation (SAVE; Cook and Weisberg, 1991): the directions that tell two classes apart."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.threads import kernel

EIGENVALUE_FLOOR = 1e-3
"""As a share of the largest. Whitening would otherwise amplify directions that hold only noise."""
_DEVIATIONS_KEPT = 4.0
"""A projected value is clipped this many standard deviations from its mean, to fit a byte."""


class Moments:
    """The running mean and covariance of each of two classes."""

    def __init__(self, length: int) -> None:
        self.counts = np.zeros(2)
        self._sums = np.zeros((2, length))
        self._products = np.zeros((2, length, length))

    def add(self, samples: Array, is_positive: Array) -> None:
        for label in (0, 1):
            rows = samples[is_positive == label].astype(np.float32)
            self.counts[label] += len(rows)
            self._sums[label] += rows.sum(axis=0, dtype=float)
            self._products[label] += rows.T @ rows

    def of(self, labels: list[int]) -> tuple[Array, Array]:
        """The mean and covariance of these classes together."""
        count = max(self.counts[labels].sum(), 1)
        mean = self._sums[labels].sum(axis=0) / count
        return mean, self._products[labels].sum(axis=0) / count - np.outer(mean, mean)


def directions_by_save(moments: Moments, count: int) -> Array:
    """Return (count, length): Uᵀ Σ^(−1/2), where U are the first left singular vectors of (Δ, ν)."""
    (mean_0, covariance_0), (mean_1, covariance_1) = moments.of([0]), moments.of([1])
    variances, axes = np.linalg.eigh(moments.of([0, 1])[1])
    whiten = axes.T / np.sqrt(np.maximum(variances, EIGENVALUE_FLOOR * variances[-1] + 1e-12))[:, None]
    nu = whiten @ (mean_1 - mean_0)
    delta = whiten @ (covariance_1 - covariance_0) @ whiten.T
    singular_vectors = np.linalg.eigh(delta @ delta + np.outer(nu, nu))[1][:, ::-1]
    # ν itself, which is LDA's direction, comes first: the singular vectors spread it thinly over them all.
    return np.vstack([nu, singular_vectors.T])[:count] @ whiten


def directions_by_pca(moments: Moments, count: int) -> Array:
    """Return (count, length): the directions of most variance, whatever the class."""
    return np.linalg.eigh(moments.of([0, 1])[1])[1][:, ::-1].T[:count]


@dataclass(frozen=True, eq=False)
class Projection:
    """Directions rounded to bytes. Sums of whole numbers are quick, and the same on every machine."""

    weights: Array
    scale: FloatImage
    offset: FloatImage

    @classmethod
    def along(cls, directions: Array, moments: Moments) -> Self:
        weights = np.round(directions / _steps(directions)[:, None])
        mean, covariance = moments.of([0, 1])
        deviation = np.sqrt(np.maximum(((weights @ covariance) * weights).sum(axis=1), 1))
        scale = 0.5 / (_DEVIATIONS_KEPT * deviation)
        return cls(
            weights.astype(np.int8), scale.astype(np.float32), (0.5 - scale * (weights @ mean)).astype(np.float32)
        )

    @classmethod
    def rounded(cls, directions: Array, offsets: Array, mean: Array) -> Self:
        """The nearest to `directions @ x + offsets`. It is exact at `mean`, so rounding adds no bias."""
        steps = _steps(directions)
        weights = np.round(directions / steps[:, None])
        offsets = offsets + (directions - weights * steps[:, None]) @ mean
        return cls(weights.astype(np.int8, order="C"), steps.astype(np.float32), offsets.astype(np.float32))

    def fits(self, directions: int, length: int) -> bool:
        """Whether it takes descriptors of a length to so many directions."""
        return self.weights.shape == (directions, length) and self.scale.shape == self.offset.shape == (directions,)

    def apply(self, descriptors: ByteImage) -> FloatImage:
        """Return (directions, descriptors), mostly in 0..1."""
        sums = np.empty((len(self.weights), len(descriptors)), np.float32)
        _multiply(self.weights, descriptors, sums)
        return sums * self.scale[:, None] + self.offset[:, None]


def _steps(directions: Array) -> Array:
    """What one step of a byte stands for in each direction."""
    return (np.abs(directions).max(axis=1, initial=0) + 1e-30) / 127


@kernel
def _multiply(weights: Array, descriptors: ByteImage, sums: FloatImage) -> None:
    """Four directions at a time, which share each load of the descriptor."""
    last = len(weights) - 1
    for i in range(len(descriptors)):
        for first in range(0, len(weights), 4):
            second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
            a = b = c = d = np.int32(0)
            for k in range(descriptors.shape[1]):
                value = np.int32(descriptors[i, k])
                a, b = np.int32(a + weights[first, k] * value), np.int32(b + weights[second, k] * value)
                c, d = np.int32(c + weights[third, k] * value), np.int32(d + weights[fourth, k] * value)
            sums[first, i], sums[second, i], sums[third, i], sums[fourth, i] = a, b, c, d
