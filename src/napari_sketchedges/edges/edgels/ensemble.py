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
    for i in range(len(at)):
        at[i] = 0
    for node in range(root, end):
        if feature[node] >= 0:
            row, limit = features[feature[node], start:], np.uint8(threshold[node])
            here, child = np.uint8(node - root), np.uint8(first_child[node] - root)
            for i in range(len(at)):
                below = np.uint8(child + np.uint8(row[i] > limit))
                at[i] = below if at[i] == here else at[i]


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
