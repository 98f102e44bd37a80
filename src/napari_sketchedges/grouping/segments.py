"""Breaking chains into straight segments."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.polylines import find_corners
from ..core.thinning.chains import Chains

SHORTEST = 1.25
"""In pixels. Anything shorter has no direction to speak of."""


@dataclass(frozen=True)
class Segments:
    """Straight stretches of chains.

    Segment s gives the two nodes 2s and 2s + 1, one for each direction of travel, so `node ^ 1` is a node's reverse.
    """

    points: Array
    """The points of the chains."""
    ends: Array
    """For each node, the index of the point where it ends. It starts where its reverse ends."""
    length: Array
    weight: Array
    """The integral of −ln p along each segment."""

    def points_of(self, node: int) -> Array:
        start, end = self.ends[node ^ 1], self.ends[node]
        return self.points[start : end + 1] if start < end else self.points[end : start + 1][::-1]


def fit_segments(chains: Chains, tolerance: float) -> Segments:
    """Split chains until no point is further than `tolerance` from its segment."""
    corners = np.flatnonzero(find_corners(chains.points, chains.is_last, tolerance))
    spans = np.column_stack([corners[:-1], corners[1:]])[~chains.is_last[corners[:-1]]]

    # Both ways round a small hole give the same segment, which would tie with itself.
    tips = np.sort(chains.points.view(complex)[spans, 0], axis=1)
    order = np.lexsort(tips.T[::-1])
    is_repeat = np.zeros(len(spans), bool)
    is_repeat[order[1:]] = (tips[order[1:]] == tips[order[:-1]]).all(axis=1)
    length = np.abs(tips[:, 1] - tips[:, 0])
    kept = (length >= SHORTEST) & ~is_repeat

    first, last = spans[kept].T
    running = np.concatenate([[0], np.cumsum(-np.log(chains.strength, dtype=float))])
    mean = (running[last + 1] - running[first]) / (last + 1 - first)
    return Segments(chains.points, np.column_stack([last, first]).ravel(), length[kept], mean * length[kept])
