"""Scoring only every few edgels of a curve, since neighbours get nearly the same score."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.arrays import Array, FloatImage, Mask
from ...core.threads import kernel
from .candidates import Edgels
from .links import LINK_RADIUS


@dataclass(frozen=True)
class Anchors:
    """The edgels that are scored, and how each edgel takes its score from them."""

    edgels: Edgels
    indices: Array
    """Among all the edgels."""
    ends: Array
    """(2, edgels): the anchor that each one's curve meets first, ahead and behind. An anchor's are itself."""
    share: FloatImage
    """The weight of the one behind."""

    @classmethod
    def of(cls, edgels: Edgels, following: Array, stride: int) -> Self:
        """Take the edgels where a curve crosses a lattice, so that every tile takes the same ones.

        An edgel whose curve ends before it crosses one is an anchor too.
        """
        is_level = np.abs(edgels.normals[0]) >= np.abs(edgels.normals[1])
        is_crossing = (np.where(is_level, edgels.columns, edgels.rows) & (stride - 1)) == 0  # Strides are powers of 2.
        ends, share = np.empty((2, len(edgels)), np.uint32), np.empty(len(edgels), np.float32)
        _walk_to_crossings(following, is_crossing, stride, ends, share)
        is_anchor = ends[0] == np.arange(len(edgels))
        indices = np.flatnonzero(is_anchor)
        return cls(edgels[indices], indices, (np.cumsum(is_anchor) - 1).take(ends), share)

    def interpolate(self, values: FloatImage) -> FloatImage:
        """From a value for each anchor to one for each edgel."""
        ahead, behind = values.take(self.ends)
        return ahead + self.share * (behind - ahead)


def anchor_reach(stride: int) -> int:
    """How far from an edgel its anchors, and the edgels that decide them, may lie."""
    return stride * LINK_RADIUS if stride > 1 else 0


@kernel
def _walk_to_crossings(following: Array, is_crossing: Mask, stride: int, ends: Array, share: FloatImage) -> None:
    count = len(is_crossing)
    # A state at a crossing, or at the end, stays there. So every walk is equally long, and needs no branch.
    onward, at, steps = following.copy(), np.empty_like(following), np.zeros(len(following), np.float32)
    for state in range(len(at)):
        at[state] = state
    for i in range(count):
        onward[i] = i if is_crossing[i] else following[i]
        onward[count + i] = count + i if is_crossing[i] else following[count + i]
    for _ in range(stride):
        for state in range(len(at)):
            here = at[state]
            at[state] = onward[here]
            steps[state] += onward[here] != here
    for i in range(count):
        ahead, behind = np.int64(at[i]), np.int64(at[count + i])
        has_ahead = (onward[ahead] == ahead) & (ahead < 2 * count)
        has_behind = (onward[behind] == behind) & (behind < 2 * count)
        ahead, behind = ahead - count * (ahead >= count), behind - count * (behind >= count)
        ahead = ahead if has_ahead else behind if has_behind else np.int64(i)
        ends[0, i], ends[1, i] = ahead, behind if has_behind else ahead
        share[i] = steps[i] / max(steps[i] + steps[count + i], np.float32(1))
