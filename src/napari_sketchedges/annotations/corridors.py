"""The strip of image along each painted line, straightened, and the best path through it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import Array, FloatImage, Mask
from ..core.image.filters import widen
from ..core.polylines import Polyline
from ..core.thinning.chains import link_chains
from ..core.threads import kernel

_SMOOTHING = 3.0
"""The σ, in pixels along a line, that takes out a hand's tremor, so that the normals do not cross."""
_PAD = 12


@dataclass(frozen=True, eq=False)
class Corridors:
    """Points about a pixel apart along lines, from one end or fork to the next, and the direction across at each."""

    points: Array
    normals: Array
    is_last: Mask
    """The point ends its chain."""
    tips: Array
    """(chains, 2 ends, 2): where each chain began and ended before it was smoothed. Chains that meet share a tip."""
    strokes: Array
    """For each point, which connected line it is on, counted from 0."""

    @classmethod
    def of(cls, line: Mask, smoothing: float = _SMOOTHING) -> Self:
        """Follow lines that are one pixel wide. Single dots are left out."""
        chains = link_chains(line.astype(np.float32), 0.5)
        pieces = _split(chains.points, chains.is_last)
        smooth = [_smoothed(piece, smoothing) for piece in pieces]
        points, tangents = np.concatenate(smooth, axis=1) if pieces else np.empty((2, 0, 2))
        normals = tangents[:, ::-1] * (1, -1) / np.maximum(np.hypot(*tangents.T), 1e-9)[:, None]
        numbers = widen(ndi.label(line, np.ones((3, 3)))[0], 1)[*np.rint(chains.points).astype(int).T]
        lengths = [len(piece) for piece in pieces]
        # A chain's middle names its stroke, since its ends may lie beside another.
        strokes = np.repeat(np.array([own[len(own) // 2] for own in _split(numbers, chains.is_last)], int), lengths)
        tips = np.array([piece[[0, -1]] for piece in pieces]).reshape(-1, 2, 2)
        return cls(points, normals, chains.is_last, tips, np.unique(strokes, return_inverse=True)[1])

    def __len__(self) -> int:
        return len(self.points)

    def moved(self, offsets: Array) -> Self:
        """Move each point along its normal."""
        return replace(self, points=self.points + offsets[:, None] * self.normals)

    def across(self, planes: Array, offsets: Array) -> FloatImage:
        """Interpolate (..., rows, columns) at offsets along each normal. Return (..., points, offsets)."""
        stack = np.ascontiguousarray(planes, np.float32).reshape(-1, *planes.shape[-2:])
        strips = np.empty((len(stack), len(self), len(offsets)), np.float32)
        _sample(stack, self.points, self.normals, np.asarray(offsets, float), strips)
        return strips.reshape(*planes.shape[:-2], *strips.shape[1:])

    def stretch(self, offsets: Array) -> Array:
        """(points, offsets): how long a step along the line is at each offset. It shrinks within a bend."""
        turn = np.diff(self.normals, axis=0, append=self.normals[-1:]) * ~self.is_last[:, None]
        return 1 + np.outer(turn[:, 1] * self.normals[:, 0] - turn[:, 0] * self.normals[:, 1], offsets)

    def best_path(self, gains: FloatImage, step_cost: float) -> Array:
        """For each point, its column of (points, offsets) `gains`. The path moves at most one column a point."""
        if len(gains) != len(self) or not gains.shape[1]:
            raise ValueError(f"gains of shape {gains.shape} do not fit {len(self)} points")
        return _viterbi(np.array(gains, np.float32), self.is_last, np.float32(step_cost))

    def lines(self, chosen: Mask | None = None) -> list[Polyline]:
        """The chains whose points are chosen, or all. Those that met at a fork meet again, wherever they were moved."""
        pieces = _split(self.points, self.is_last)
        ends = np.array([piece[[0, -1]] for piece in pieces]).reshape(-1, 2)
        forks = np.unique(self.tips.reshape(-1, 2), axis=0, return_inverse=True)[1].ravel()
        meeting = np.column_stack([np.bincount(forks, axis) / np.bincount(forks) for axis in ends.T])[forks]
        wanted = np.ones(len(pieces), bool) if chosen is None else chosen[self.is_last]
        return [
            Polyline(points=np.vstack([start, ndi.uniform_filter1d(piece, 3, 0, mode="nearest"), end]), closed=False)
            for piece, (start, end), is_wanted in zip(pieces, meeting.reshape(-1, 2, 2), wanted, strict=True)
            if is_wanted
        ]


def _split(values: Array, is_last: Mask) -> list[Array]:
    return np.split(values, np.flatnonzero(is_last) + 1)[:-1]


def _smoothed(points: Array, sigma: float) -> Array:
    """Points and tangents. Mirroring a chain through its ends keeps them where they are."""
    pad = min(len(points) - 1, _PAD)
    padded = np.pad(points, ((pad, pad), (0, 0)), "reflect", reflect_type="odd")
    smooth = ndi.gaussian_filter1d(padded, min(sigma, pad / 3), axis=0)
    return np.array([smooth[pad:-pad], (smooth[2:] - smooth[:-2])[pad - 1 : len(smooth) - 1 - pad]])


@kernel
def _sample(planes: FloatImage, points: Array, normals: Array, offsets: Array, strips: FloatImage) -> None:
    count, height, width = planes.shape
    for i in range(len(points)):
        for j in range(len(offsets)):
            y = min(max(points[i, 0] + offsets[j] * normals[i, 0], 0.0), height - 1.0)
            x = min(max(points[i, 1] + offsets[j] * normals[i, 1], 0.0), width - 1.0)
            top, left = int(y), int(x)
            bottom, right, down, along = min(top + 1, height - 1), min(left + 1, width - 1), y - top, x - left
            for plane in range(count):
                upper = (1 - along) * planes[plane, top, left] + along * planes[plane, top, right]
                lower = (1 - along) * planes[plane, bottom, left] + along * planes[plane, bottom, right]
                strips[plane, i, j] = (1 - down) * upper + down * lower


@kernel
def _viterbi(totals: FloatImage, is_last: Mask, step_cost: np.float32) -> Array:
    """`totals` holds the gains, and is used up."""
    count, width = totals.shape
    for i in range(1, count):
        if not is_last[i - 1]:
            for j in range(width):
                aside = max(totals[i - 1, max(j - 1, 0)], totals[i - 1, min(j + 1, width - 1)])
                totals[i, j] += max(totals[i - 1, j], aside - step_cost)
    path = np.empty(count, np.int64)
    for i in range(count - 1, -1, -1):
        if is_last[i] or i == count - 1:
            path[i] = np.argmax(totals[i])
            continue
        after = path[i] = path[i + 1]
        best = totals[i, after]
        for j in (max(after - 1, 0), min(after + 1, width - 1)):
            if totals[i, j] - step_cost > best:
                best, path[i] = totals[i, j] - step_cost, j
    return path
