"""Summing many shallow trees over byte features."""

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.errors import SketchEdgesError
from ...core.threads import in_bands, kernel
from ..trees import Trees

MAX_NODES = 255
"""A node's number within its tree must fit a byte."""
_BLOCK = 2048
"""Samples that go through all the trees together, so that their features stay in the cache."""
Split = tuple[np.uint64, np.uint8, np.uint8, np.uint8]
"""Where its feature's row starts, its threshold, its node, and that one's first child."""


def add_trees(scores: FloatImage, features: ByteImage, trees: Trees, values: FloatImage, chosen: range) -> None:
    """Add to `scores` the leaf values of the `chosen` trees. `features` is (features, samples)."""
    if trees.feature[trees.roots[chosen.start] : trees.roots[chosen.stop]].max() >= len(features):
        raise SketchEdgesError("This model is damaged: its booster reads a feature that does not exist.")
    nodes = trees.feature, trees.threshold, trees.first_child, trees.roots[chosen.start : chosen.stop + 1]
    in_bands(lambda start, stop: _add_trees(features, *nodes, values, start, stop, scores), len(scores))


def find_leaves(features: ByteImage, tree: Trees) -> ByteImage:
    """The node at which each sample ends in a single tree."""
    leaves = np.empty(features.shape[1], np.uint8)
    for start in range(0, len(leaves), 16 * _BLOCK):
        block = leaves[start : start + 16 * _BLOCK]
        _descend(features, tree.feature, tree.threshold, tree.first_child, 0, len(tree.feature), start, block)
    return leaves


@kernel
def _descend(
    features: ByteImage,
    feature: Array,
    threshold: Array,
    first_child: Array,
    root: int,
    end: int,
    start: int,
    at: ByteImage,
) -> None:
    """Apply each split in turn to all the samples, and leave each one's leaf in `at`.

    That is far more comparisons than walking each sample down, but they run 32 or 64 at a time, and so it is quicker.
    """
    splits, count = np.zeros((4, end - root + 3), np.int64), 0
    for node in range(root, end):
        splits[0, count], splits[1, count] = feature[node] * features.shape[1] + start, threshold[node]
        splits[2, count], splits[3, count] = node - root, first_child[node] - root
        count += feature[node] >= 0
    # Four splits share each load and store. Those that make up the number are of a node that no sample is at.
    for spare in range(count, count + 3):
        splits[0, spare], splits[2, spare] = start, MAX_NODES
    flat = features.reshape(-1)
    for i in range(len(at)):
        at[i] = 0
    for k in range(0, count, 4):
        a, b, c, d = _split(splits, k), _split(splits, k + 1), _split(splits, k + 2), _split(splits, k + 3)
        for i in range(np.uint64(len(at))):
            at[i] = _step(_step(_step(_step(at[i], flat, i, a), flat, i, b), flat, i, c), flat, i, d)


@kernel
def _split(splits: Array, k: int) -> Split:
    return np.uint64(splits[0, k]), np.uint8(splits[1, k]), np.uint8(splits[2, k]), np.uint8(splits[3, k])


@kernel
def _step(at: np.uint8, flat: ByteImage, sample: int, split: Split) -> np.uint8:
    row, limit, node, child = split
    below = np.uint8(child + np.uint8(flat[row + sample] > limit))
    return below if at == node else at


@kernel
def _add_trees(
    features: ByteImage,
    feature: Array,
    threshold: Array,
    first_child: Array,
    roots: Array,
    values: FloatImage,
    start: int,
    stop: int,
    scores: FloatImage,
) -> None:
    for first in range(start, stop, _BLOCK):
        block = scores[first : min(first + _BLOCK, stop)]
        at = np.empty(len(block), np.uint8)
        for tree in range(len(roots) - 1):
            _descend(features, feature, threshold, first_child, roots[tree], roots[tree + 1], first, at)
            leaves = values[roots[tree] : roots[tree + 1]]
            for i in range(len(block)):
                block[i] += leaves[at[i]]
