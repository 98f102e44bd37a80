"""Pairing detected with true boundary pixels, one to one.

The nearest pairs are taken first, and augmenting paths then make the matching as large as it can be. That stands in
for the Berkeley benchmark's minimum-cost assignment, at a small fraction of the time.
"""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, Mask
from ..core.errors import SketchEdgesError
from ..core.threads import kernel

MAX_LOOKUPS = 2**30
"""Pixels looked at round the true ones, which bounds the time."""
MAX_PAIRS = 2**27
"""Pairs within the tolerance, which bounds their lists to 1.5 GiB."""
ABSENT, FREE = -2, -1
"""In place of a partner: the pixel is not detected at this threshold, or it has no partner yet."""


def match_pixels(detected: Mask, truth: Mask, tolerance_px: float) -> tuple[Mask, Mask]:
    """Pair as many pixels of two masks as possible, each at most once.

    Parameters
    ----------
    detected, truth : (H, W) bool array
        Neither is thinned here.
    tolerance_px : float
        The greatest distance within a pair.

    Returns
    -------
    matched_detected, matched_truth : (H, W) bool array
    """
    if detected.shape != truth.shape:
        raise SketchEdgesError(f"Only maps of one shape can be matched, not {detected.shape} and {truth.shape}.")
    detected, truth = detected.astype(bool, copy=False), truth.astype(bool, copy=False)
    pairs = Pairs.between(detected, truth, tolerance_px)
    matched_detected, matched_truth = np.zeros_like(detected), np.zeros_like(truth)
    matched_detected[detected], partners = pairs.match(np.ones(pairs.detected_count, bool))
    matched_truth[truth] = partners != FREE
    return matched_detected, matched_truth


@dataclass(frozen=True)
class Pairs:
    """Every detected and true pixel within reach of each other, nearest first. Pixels are numbered in C order."""

    ends: Array
    """(pairs, 2): the detected pixel, and the true one."""
    detected_count: int
    true_count: int
    starts: Array
    """Where each true pixel's run of `neighbours` starts, and where the last one stops."""
    neighbours: Array
    """The detected pixel of each pair again, sorted by the true one, and still nearest first."""

    @classmethod
    def of(cls, ends: Array, detected_count: int, true_count: int) -> "Pairs":
        return cls(ends, detected_count, true_count, *_by_true_pixel(ends, true_count))

    @classmethod
    def between(cls, detected: Mask, truth: Mask, radius: float) -> "Pairs":
        detected_count, true_count = int(np.count_nonzero(detected)), int(np.count_nonzero(truth))
        reach = int(min(radius, max(truth.shape)))
        # The table of offsets costs memory even where there are few true pixels, so it counts as 64 of them.
        _require_within_limit(max(true_count, 64) * np.pi * reach**2, MAX_LOOKUPS, radius)
        numbers = np.full(np.add(detected.shape, 2 * reach), -1, np.int32)
        numbers[np.pad(detected, reach)] = np.arange(detected_count)
        rows, columns = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
        distances = np.hypot(rows, columns)
        nearest_first = np.argsort(distances, kind="stable")[: np.count_nonzero(distances <= radius)]
        steps = (rows * (truth.shape[1] + 2 * reach) + columns)[nearest_first]
        points = np.flatnonzero(np.pad(truth, reach))
        ends = np.empty((min(true_count * len(steps), MAX_PAIRS) + 1, 2), np.int32)
        count = _list_pairs(numbers.reshape(-1), points, steps, ends)
        _require_within_limit(count, MAX_PAIRS, radius)
        return cls.of(ends[:count], detected_count, true_count)

    def among(self, detected: Mask) -> "Pairs":
        """Keep the pairs of some detected pixels, so that later matches have less to read."""
        ends = self.ends.compress(detected.take(self.ends[:, 0]), axis=0)
        return self.of(ends, self.detected_count, self.true_count)

    def match(self, present: Mask, earlier: Array | None = None) -> tuple[Mask, Array]:
        """Say which of the `present` detected pixels find a partner, and give each true pixel's partner, or `FREE`.

        Going on from the `earlier` partners of the true pixels is quicker. It matches as many, but not the nearest.
        """
        partner_of_detected = np.where(present, np.int32(FREE), np.int32(ABSENT))
        partner_of_true = np.full(self.true_count, FREE, np.int32)
        if earlier is not None:
            _keep_partners(earlier, partner_of_detected, partner_of_true)
        _pair_nearest(self.ends, partner_of_detected, partner_of_true)
        _augment(self.starts, self.neighbours, partner_of_detected, partner_of_true)
        return partner_of_detected >= 0, partner_of_true


def _require_within_limit(work: float, limit: int, radius: float) -> None:
    if work > limit:
        raise SketchEdgesError(
            f"This image has too many boundary pixels to match within {radius:.1f} px. "
            "Set tolerance_px to a few pixels, or score a part of the image."
        )


@kernel
def _list_pairs(numbers: Array, points: Array, steps: Array, ends: Array) -> int:
    count = 0
    for step in steps:
        for true in range(len(points)):
            if count == len(ends):
                return count
            detected = numbers[points[true] + step]
            ends[count, 0], ends[count, 1] = detected, true
            count += detected >= 0
    return count


@kernel
def _by_true_pixel(ends: Array, true_count: int) -> tuple[Array, Array]:
    """`Pairs.starts` and `Pairs.neighbours`, by a counting sort."""
    starts, neighbours = np.zeros(true_count + 1, np.uint32), np.empty(len(ends), np.uint32)
    for pair in range(len(ends)):
        starts[ends[pair, 1]] += 1
    for true in range(true_count):
        starts[true + 1] += starts[true]
    for pair in range(len(ends) - 1, -1, -1):
        starts[ends[pair, 1]] -= 1
        neighbours[starts[ends[pair, 1]]] = ends[pair, 0]
    return starts, neighbours


@kernel
def _keep_partners(earlier: Array, partner_of_detected: Array, partner_of_true: Array) -> None:
    for true, detected in enumerate(earlier):
        if detected != FREE and partner_of_detected[detected] == FREE:
            partner_of_detected[detected], partner_of_true[true] = true, detected


@kernel
def _pair_nearest(ends: Array, partner_of_detected: Array, partner_of_true: Array) -> None:
    for pair in range(len(ends)):
        detected, true = np.uint32(ends[pair, 0]), np.uint32(ends[pair, 1])
        if (partner_of_detected[detected] == FREE) & (partner_of_true[true] == FREE):
            partner_of_detected[detected], partner_of_true[true] = true, detected


@kernel
def _augment(starts: Array, neighbours: Array, partner_of_detected: Array, partner_of_true: Array) -> None:
    """From each unmatched true pixel, search breadth first for a free detected one, and swap partners on the way."""
    queue = np.empty(len(partner_of_true), np.uint32)
    parent = np.full(len(partner_of_true), -1, np.int32)
    for root in range(len(partner_of_true)):
        if partner_of_true[root] != FREE:
            continue
        queue[0] = parent[root] = root
        head, tail, true, free = 0, 1, root, -1
        while head < tail and free < 0:
            true = queue[head]
            head += 1
            for pair in range(starts[true], starts[true + 1]):
                partner = partner_of_detected[neighbours[pair]]
                if partner == FREE:
                    free = neighbours[pair]
                    break
                if partner != ABSENT and parent[np.uint32(partner)] < 0:
                    parent[np.uint32(partner)], queue[tail] = true, partner
                    tail += 1
        # What a failed search has visited can never lead to a free pixel, so it stays marked.
        if free < 0:
            continue
        while free >= 0:
            partner_of_detected[free] = true
            partner_of_true[true], free = free, partner_of_true[true]
            true = parent[true]
        for index in range(tail):
            parent[queue[index]] = -1
