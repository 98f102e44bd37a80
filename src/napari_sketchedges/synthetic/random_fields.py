"""The random numbers and random fields that one synthetic image is made from."""

from collections.abc import Mapping
from math import exp, log

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import Array, FloatImage


class RandomFields:
    """A seeded source of numbers, and of fields of one shape."""

    def __init__(self, seed: int, shape: tuple[int, int]) -> None:
        self.rng = np.random.default_rng(seed)
        self.shape = shape

    def happens(self, probability: float) -> bool:
        return self.rng.random() < probability

    def one_of(self, shares: Mapping[str, float]) -> str:
        return str(self.rng.choice(list(shares), p=list(shares.values())))

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def log_uniform(self, low: float, high: float) -> float:
        """A number whose logarithm is uniform, as suits sizes and contrasts."""
        return exp(self.uniform(log(low), log(high)))

    def count(self, per_pixel: float) -> int:
        """How many things of this density fall in the image."""
        return int(self.rng.poisson(per_pixel * self.shape[0] * self.shape[1]))

    def noise(self) -> FloatImage:
        return self.rng.standard_normal(self.shape, np.float32)

    def field(self, sigma: float) -> FloatImage:
        """White noise blurred by `sigma`, with a variance of 1."""
        if sigma < 2:
            blurred = ndi.gaussian_filter(self.noise(), sigma, truncate=3)
            return blurred / max(blurred.std(), 1e-6)
        # A smooth field needs only one random number every `sigma` pixels.
        rows, columns = (_gaussian_basis(size, sigma) for size in self.shape)
        return rows @ self.rng.standard_normal((rows.shape[1], columns.shape[1]), np.float32) @ columns.T

    def patches(self, sigma: float, rarity: float) -> FloatImage:
        """Soft patches of 1 on 0. A rarity of 0 covers half the image, and one of 1.3 a tenth."""
        return np.clip(0.5 + 1.2 * (self.field(sigma) - rarity), 0, 1)

    def points(self, allowed: Array, per_pixel: float) -> Array:
        """Scatter (row, column) points, keeping each with the probability that `allowed` has there."""
        points = self.rng.integers(0, self.shape, (self.count(per_pixel), 2))
        return points[self.rng.random(len(points)) < allowed[*points.T]]


def _gaussian_basis(size: int, sigma: float) -> FloatImage:
    """Gaussians `sigma` apart along an axis, as columns, scaled so that their random sum has a variance of 1."""
    offsets = np.arange(size)[:, None] / sigma - np.arange(-2, size / sigma + 3)
    weights = np.exp(-0.5 * offsets**2) * (np.abs(offsets) < 4)
    return (weights / np.linalg.norm(weights, axis=1, keepdims=True)).astype(np.float32)
