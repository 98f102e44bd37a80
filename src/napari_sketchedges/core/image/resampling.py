"""Resizing any window of an image exactly as the whole would be resized, so that tiles agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from ..arrays import Array, Window
from ..threads import kernel


@dataclass(frozen=True)
class Resampler:
    """Linear interpolation with antialiasing between two grids that cover the same area."""

    source: Window
    """The window of the old grid that `apply` needs."""
    taps: list[tuple[Array, Array]]
    """For rows and for columns, the indices into `source` and their weights, each as (new pixels, taps)."""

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
            indices, weights = indices - indices.min(), weights / weights.sum(axis=0)
            taps.append((indices.T.astype(np.uint32, order="C"), weights.T.copy()))
        return cls(tuple(spans), taps)

    def apply(self, planes: Array) -> Array:
        """Resize the last two axes."""
        stack = np.ascontiguousarray(planes).reshape(-1, *planes.shape[-2:])
        (rows, row_weights), (columns, column_weights) = self.taps
        if rows.max() >= stack.shape[1] or columns.max() >= stack.shape[2]:
            raise ValueError(f"planes of shape {planes.shape} do not cover {self.source}")
        result = np.empty((len(stack), len(rows), len(columns)), stack.dtype)
        _resample(stack, rows, row_weights.astype(stack.dtype), columns, column_weights.astype(stack.dtype), result)
        return result.reshape(*planes.shape[:-2], *result.shape[1:])


@kernel
def _resample(
    planes: Array, rows: Array, row_weights: Array, columns: Array, column_weights: Array, result: Array
) -> None:
    line = np.empty(planes.shape[2], planes.dtype)
    for plane, y in np.ndindex(result.shape[:2]):
        line[:] = 0
        for tap in range(rows.shape[1]):
            source, weight = planes[plane, rows[y, tap]], row_weights[y, tap]
            for x in range(len(line)):
                line[x] += weight * source[x]
        for x in range(result.shape[2]):
            total = column_weights[x, 0] * line[columns[x, 0]]
            for tap in range(1, columns.shape[1]):
                total += column_weights[x, tap] * line[columns[x, tap]]
            result[plane, y, x] = total
