"""Resizing any window of an image exactly as the whole would be resized, so that tiles agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from ..arrays import Array, FloatImage, Window


@dataclass(frozen=True)
class Resampler:
    """Linear interpolation with antialiasing between two grids that cover the same area."""

    source: Window
    """The window of the old grid that `apply` needs."""
    taps: list[tuple[Array, FloatImage]]

    @classmethod
    def to_window(cls, window: Window, old_shape: Sequence[int], new_shape: Sequence[int]) -> "Resampler":
        spans, taps = [], []
        for span, old, new in zip(window, old_shape, new_shape, strict=True):
            radius = max(old / new, 1)
            centres = (np.arange(span.start, span.stop) + 0.5) * (old / new) - 0.5
            indices = np.floor(centres).astype(int) + np.arange(1 - ceil(radius), 1 + ceil(radius))[:, None]
            weights = np.maximum(1 - np.abs(indices - centres) / radius, 0)
            indices = np.clip(indices, 0, old - 1)
            spans.append(slice(int(indices.min()), int(indices.max()) + 1))
            taps.append((indices - indices.min(), (weights / weights.sum(axis=0)).astype(np.float32)))
        return cls(tuple(spans), taps)

    def apply(self, planes: FloatImage) -> FloatImage:
        """Resize the last two axes."""
        for indices, weights in self.taps:
            mixed = planes[..., indices[0], :] * weights[0][:, None]
            for rows, shares in zip(indices[1:], weights[1:], strict=True):
                mixed += planes[..., rows, :] * shares[:, None]
            planes = np.ascontiguousarray(mixed.swapaxes(-1, -2))
        return planes
