"""Decision trees as flat arrays, so that predicting needs neither scikit-learn nor a pickle."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core.arrays import Array
from ..core.errors import SketchEdgesError

LEAF = -1


@dataclass(frozen=True, eq=False)
class Trees:
    """Trees on whole-number features, one after another, each in breadth-first order.

    That order fixes where each node's children are, so no array of pointers is stored, and none can hold a cycle.
    A sample goes to the second child if its feature is above the threshold.
    """

    feature: Array
    threshold: Array
    sizes: Array

    @classmethod
    def from_sklearn(cls, tree: Any, feature_ids: Array) -> Self:
        """Flatten an estimator's `tree_`, whose columns were the features `feature_ids`."""
        children = np.column_stack([tree.children_left, tree.children_right])
        levels = [np.zeros(1, np.intp)]
        while len(below := children[levels[-1]].ravel()):
            levels.append(below[below >= 0])
        order = np.concatenate(levels)
        splits = children[order, 0] >= 0
        feature = np.where(splits, feature_ids[np.maximum(tree.feature[order], 0)], LEAF)
        threshold = np.where(splits, np.floor(tree.threshold[order]), 0)
        return cls(feature.astype(np.int32), threshold.astype(np.int16), np.array([len(order)], np.int32))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            *(np.concatenate([getattr(part, name) for part in parts]) for name in ("feature", "threshold", "sizes"))
        )

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def roots(self) -> Array:
        """Where each tree starts, and where the last one ends."""
        return np.concatenate([[0], np.cumsum(self.sizes, dtype=np.int64)])

    @cached_property
    def first_child(self) -> Array:
        """The index of each node's first child; the second follows it. A leaf points at itself."""
        splits = self.feature != LEAF
        splits_before = np.cumsum(splits) - splits
        start = np.repeat(self.roots[:-1] + 1 - 2 * splits_before[self.roots[:-1]], self.sizes)
        return np.where(splits, start + 2 * splits_before, np.arange(len(splits)))

    def check(self, feature_count: int, max_nodes: int) -> None:
        """Refuse arrays that could lead a kernel out of bounds."""
        sizes = self.sizes
        if (
            not len(sizes)
            or sizes.min() < 1
            or sizes.max() > max_nodes
            or not sizes.sum() == len(self.feature) == len(self.threshold)
        ):
            raise SketchEdgesError("its trees do not have the declared sizes")
        if (
            self.feature.min() < LEAF
            or self.feature.max() >= feature_count
            or np.abs(self.threshold.astype(int)).max() > 255
        ):
            raise SketchEdgesError("a tree reads a feature that does not exist")
        splits = self.feature != LEAF
        complete = 2 * np.add.reduceat(splits, self.roots[:-1], dtype=np.int64) + 1 == sizes
        if not complete.all() or (self.first_child <= np.arange(len(splits)))[splits].any():
            raise SketchEdgesError("a tree's nodes do not form a tree")
