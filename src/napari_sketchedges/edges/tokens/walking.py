"""Taking many places down one tree of the forest."""

import numpy as np

from ...core.arrays import Array, ByteImage
from ...core.threads import kernel
from ..trees import LEAF, Trees
from .features import FeaturePlanes

_THRESHOLD_BITS = 9
"""A packed test holds its feature above these bits, and in them its threshold (−255 to 255) plus the bias."""
_THRESHOLD_MASK, _THRESHOLD_BIAS = 2**_THRESHOLD_BITS - 1, 256
_PLACE_BITS = 32
_CROWD = 32
"""So many places at one node are split together. For fewer, the loop's start costs more than it saves."""
_MOST_PENDING = 64
"""The smaller half of a crowd is split first, so no more are pending than the count of places has bits."""


def pack_nodes(trees: Trees, leaf_values: Array | int = 0) -> Array:
    """Eight bytes a node, so that a step costs one cache line: (first child, test), or for a leaf (0, its value)."""
    splits = trees.feature != LEAF
    test = trees.feature.astype(np.int64) << _THRESHOLD_BITS | (trees.threshold + _THRESHOLD_BIAS)
    columns = np.where(splits, trees.first_child, 0), np.where(splits, test, leaf_values)
    return np.column_stack(columns).astype(np.uint32)


def find_leaves(nodes: Array, root: int, features: FeaturePlanes, places: Array) -> Array:
    """Return the node at which each place ends in the tree that starts at `root`."""
    tree, count = (features.planes.ravel(), features.offsets, nodes), len(places)
    at, pending = np.empty(count, np.uint32), np.empty((_MOST_PENDING, 3), np.int64)
    # A walker holds its number in the upper half and its place in the lower, which spares a load at each step.
    walkers = np.empty((3, count), np.uint64)
    walkers[0], pending[0] = np.arange(count) << _PLACE_BITS | places, (root, 0, count)
    left = _split_crowds(*tree, walkers[:2].ravel(), pending, at, walkers[2])
    _step_together(*tree, at, walkers[2, :left])
    return at


@kernel
def _goes_right(planes: ByteImage, first: np.uint64, second: np.uint64, test: np.uint64) -> np.uint64:
    threshold = np.int64(test & np.uint64(_THRESHOLD_MASK)) - _THRESHOLD_BIAS
    return np.uint64(np.int64(planes[first]) - np.int64(planes[second]) > threshold)


@kernel
def _split_crowds(
    planes: ByteImage,
    offsets: Array,
    nodes: Array,
    walkers: Array,
    pending: Array,
    at: Array,
    unfinished: Array,
) -> int:
    """Near the root many places ask the same question, so it is fetched once for them all.

    A `pending` crowd is a node and a run of `walkers`, and is split into the same run of their other half.
    Places are left `at` a leaf, or where they became too few. Return how many of those are `unfinished`.
    """
    count, top, left = len(at), 1, np.uint64(0)
    while top:
        top -= 1
        node, start, stop = pending[top, 0], pending[top, 1], pending[top, 2]
        child, test = nodes[node, 0], np.uint64(nodes[node, 1])
        if child == 0 or stop - start < _CROWD:
            for i in range(np.uint64(start), np.uint64(stop)):
                at[walkers[i] >> np.uint64(_PLACE_BITS)], unfinished[left] = node, walkers[i]
                left += np.uint64(child != 0)
            continue
        feature, shift = test >> np.uint64(_THRESHOLD_BITS), count if start < count else -count
        first, second = offsets[feature, 0], offsets[feature, 1]
        # Each is written at both ends of the run, and one end moves on, which needs no branch.
        low, high = np.uint64(start + shift), np.uint64(stop + shift - 1)
        for i in range(np.uint64(start), np.uint64(stop)):
            walker = walkers[i]
            place = np.uint64(np.uint32(walker))
            is_right = _goes_right(planes, place + first, place + second, test)
            walkers[low] = walkers[high] = walker
            low, high = low + np.uint64(1) - is_right, high - is_right
        middle = np.int64(low)
        is_low_smaller = 2 * middle < start + stop + 2 * shift
        lower, upper = top + is_low_smaller, top + 1 - is_low_smaller
        pending[lower, 0], pending[lower, 1], pending[lower, 2] = child, start + shift, middle
        pending[upper, 0], pending[upper, 1], pending[upper, 2] = child + 1, middle, stop + shift
        top += 2
    return int(np.int64(left))


@kernel
def _step_together(planes: ByteImage, offsets: Array, nodes: Array, at: Array, unfinished: Array) -> None:
    """Step the places down together, without branches, so that their cache misses overlap."""
    active = np.uint64(len(unfinished))
    while active:
        kept = np.uint64(0)
        for i in range(active):
            walker = unfinished[i]
            number, place = walker >> np.uint64(_PLACE_BITS), np.uint64(np.uint32(walker))
            node = at[number]
            child = nodes[node, 0]
            is_split = np.uint64(child != 0)
            test = nodes[node, 1] * is_split
            feature = test >> np.uint64(_THRESHOLD_BITS)
            is_right = _goes_right(planes, place + offsets[feature, 0], place + offsets[feature, 1], test)
            at[number], unfinished[kept] = node + is_split * (child + is_right - node), walker
            kept += is_split
        active = kept
