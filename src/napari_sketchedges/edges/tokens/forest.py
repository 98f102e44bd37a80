"""Prediction: walk the trees at a grid of places, and let each leaf paint its boundary patch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.errors import SketchEdgesError
from ...core.settings.recipe import ForestSettings
from ...core.threads import in_bands, kernel, together
from ..trees import LEAF, Trees
from .features import FeaturePlanes

_THRESHOLD_BITS = 9
"""A packed test holds its feature above these bits, and in them its threshold (−255 to 255) plus 256."""
_FULL_WEIGHT = 255**2 // 16
"""The weight of a leaf of full strength. It is divided by 16 so that a row's votes add up within 32 bits."""
_PLACES_AT_ONCE = 2**14
"""So many places walk one tree before the next, while their features stay in the cache."""
_TYPICAL_ODDS = 7 / 3
"""Those of a probability of 0.7."""


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees whose leaves each hold the mean boundary patch of their samples, as a strength times a shape."""

    trees: Trees
    strength: ByteImage
    """For each node, 255 times the square root of its patch's peak; 0 for a split."""
    shape: Array
    """For each node, an index into `shapes`."""
    shapes: ByteImage
    """The codebook: (shapes, side, side)."""
    tokens: ByteImage
    """The mean boundary patch of each token, to look at."""
    typical: float
    """The mean output on a true boundary. Patches spread their votes over several pixels, so it is well below 1."""

    @classmethod
    def join(cls, forests: Sequence[Self]) -> Self:
        """One forest with the trees of all, which gives the mean of their maps. It shows the first one's tokens."""
        starts = np.cumsum([0, *(len(forest.shapes) for forest in forests)])
        return cls(
            Trees.join([forest.trees for forest in forests]),
            np.concatenate([forest.strength for forest in forests]),
            np.concatenate([forest.shape + np.uint16(start) for forest, start in zip(forests, starts, strict=False)]),
            np.concatenate([forest.shapes for forest in forests]),
            forests[0].tokens,
            float(np.mean([forest.typical for forest in forests])),
        )

    def check(self, feature_count: int, settings: ForestSettings) -> None:
        """Refuse arrays that could lead a kernel out of bounds."""
        self.trees.check(feature_count, max_nodes=2**24)
        if len(self.trees) != settings.trees or not len(self.strength) == len(self.shape) == len(self.trees.feature):
            raise SketchEdgesError("its leaves do not fit its trees")
        if self.shapes.shape[1:] != (settings.output, settings.output) or self.shape.max() >= len(self.shapes):
            raise SketchEdgesError("a leaf paints a shape that does not exist")
        if not 1e-6 <= self.typical <= 1:
            raise SketchEdgesError("its forest's scale is out of range")

    def predict(self, features: FeaturePlanes) -> FloatImage:
        """Return the mean of all the patches that cover each pixel."""
        settings = features.recipe.forest
        stride, side = settings.stride, settings.output
        rows, columns = (np.arange(0, size + stride - 1, stride) for size in features.image_shape)
        places = features.places(rows[:, None], columns)
        skip = 2 if settings.alternate else 1
        # Whole numbers add up alike in any order, so bands and tiles agree exactly.
        total = np.zeros((len(rows) * stride + side, len(columns) * stride + side), np.int64)
        height = max(_PLACES_AT_ONCE // len(columns), 1)
        for top in range(0, len(rows), height):
            leaves = self._leaves(features, places[top : top + height], top, skip)
            for start, votes in in_bands(partial(self._votes, leaves, settings), leaves.shape[1]):
                total[(top + start) * stride :][: len(votes)] += votes
        inner = tuple(slice(side // 2, side // 2 + size) for size in features.image_shape)
        down, along = (
            _coverage(len(axis), stride, side)[span] for axis, span in zip((rows, columns), inner, strict=True)
        )
        full_vote = np.float32(_FULL_WEIGHT * 255 * (len(self.trees) // skip))
        return total[inner].astype(np.float32) / (full_vote * down[:, None] * along)

    def probability(self, output: FloatImage) -> FloatImage:
        """Map the forest's output to 0..1, so that a typical boundary gets 0.7 and the background stays faint."""
        relative = output * np.float32(1 / self.typical)
        odds = np.float32(_TYPICAL_ODDS) * relative * np.sqrt(relative)
        return odds / (1 + odds)

    def _leaves(self, features: FeaturePlanes, places: Array, top: int, skip: int) -> Array:
        """The value of each tree's leaf at each place, or 0 at those that it skips.

        A thread takes a tree at a time, since fetching its nodes from memory costs as much as walking them.
        """
        leaves = np.zeros((len(self.trees), *places.shape), np.uint32)
        walk = partial(_walk_rows, features.planes.ravel(), features.offsets, places, self._nodes)
        roots = self.trees.roots
        together(*(partial(walk, roots[tree], top + tree, skip, own) for tree, own in enumerate(leaves)))
        return leaves

    def _votes(self, leaves: Array, settings: ForestSettings, start: int, stop: int) -> tuple[int, Array]:
        stride, side = settings.stride, settings.output
        votes = np.zeros(((stop - start) * stride + side, leaves.shape[2] * stride + side), np.int64)
        _paint(leaves, self._patches_by_column, start, stop, stride, votes)
        return start, votes

    @cached_property
    def _nodes(self) -> Array:
        """A leaf's value holds its weight in the upper 16 bits, and its shape in the lower."""
        return pack_nodes(self.trees, self.strength.astype(np.uint32) ** 2 // 16 << 16 | self.shape)

    @cached_property
    def _patches_by_column(self) -> ByteImage:
        return np.ascontiguousarray(self.shapes.transpose(0, 2, 1)).reshape(len(self.shapes), -1)


def pack_nodes(trees: Trees, leaf_values: Array | int = 0) -> Array:
    """Eight bytes a node, so that a step costs one cache line: (first child, test), or for a leaf (0, its value)."""
    splits = trees.feature != LEAF
    test = trees.feature.astype(np.int64) << _THRESHOLD_BITS | (trees.threshold + 256)
    return np.column_stack([np.where(splits, trees.first_child, 0), np.where(splits, test, leaf_values)]).astype(
        np.uint32
    )


def find_leaves(nodes: Array, root: int, features: FeaturePlanes, places: Array) -> Array:
    """Return the node at which each place ends in the tree that starts at `root`."""
    leaves, unfinished = np.empty((2, len(places)), np.uint32)
    _walk(features.planes.ravel(), features.offsets, places, nodes, root, leaves, unfinished)
    return leaves


def _coverage(places: int, stride: int, side: int) -> FloatImage:
    """How many patches cover each pixel of an axis."""
    starts = np.zeros(places * stride, np.float32)
    starts[::stride] = 1
    return np.convolve(starts, np.ones(side, np.float32))


@kernel
def _walk(
    planes: ByteImage, offsets: Array, places: Array, nodes: Array, root: int, at: Array, unfinished: Array
) -> None:
    """Step all the places down one tree together, without branches, so that their cache misses overlap."""
    active = len(places)
    for sample in range(active):
        at[sample], unfinished[sample] = root, sample
    while active:
        kept = np.uint64(0)
        for i in range(active):
            sample = unfinished[i]
            node, place = at[sample], np.uint64(places[sample])
            child = nodes[node, 0]
            is_split = np.uint64(child != 0)
            test = nodes[node, 1] * is_split
            feature, threshold = test >> np.uint64(_THRESHOLD_BITS), np.int64(test & np.uint64(511)) - 256
            value = np.int64(planes[place + offsets[feature, 0]]) - np.int64(planes[place + offsets[feature, 1]])
            at[sample] = node + is_split * (child + np.uint64(value > threshold) - node)
            unfinished[kept] = sample
            kept += is_split
        active = int(np.int64(kept))


@kernel
def _walk_rows(
    planes: ByteImage, offsets: Array, places: Array, nodes: Array, root: int, phase: int, skip: int, values: Array
) -> None:
    """Write the value of the leaf at every `skip`th place, like a checkerboard whose first row is `phase`."""
    rows, columns = places.shape
    chosen, count = np.empty(places.size, np.int64), 0
    for row in range(rows):
        for column in range((row + phase) % skip, columns, skip):
            chosen[count] = places[row, column]
            count += 1
    leaves = np.empty(count, np.uint32)
    _walk(planes, offsets, chosen[:count], nodes, root, leaves, np.empty(count, np.uint32))
    count = 0
    for row in range(rows):
        for column in range((row + phase) % skip, columns, skip):
            values[row, column] = nodes[leaves[count], 1]
            count += 1


@kernel
def _paint(leaves: Array, patches: ByteImage, start: int, stop: int, stride: int, votes: Array) -> None:
    """Add to `votes` the patches of rows `start` to `stop` of the leaves."""
    area = np.uint64(patches.shape[1])
    side = int(np.sqrt(area) + 0.5)
    # One row of patches, stored column by column: there, a whole patch is one run of memory.
    strip = np.zeros(votes.shape[1] * side, np.int32)
    for row in range(start, stop):
        for tree in range(len(leaves)):
            for column in range(leaves.shape[2]):
                value = leaves[tree, row, column]
                weight, patch = np.int32(value >> 16), np.uint64(value & 0xFFFF)
                if weight:
                    at = np.uint64(column * stride * side)
                    for k in range(area):
                        strip[at + k] += weight * np.int32(patches[patch, k])
        for down in range(side):
            line = votes[(row - start) * stride + down]
            for x in range(len(line)):
                line[x] += strip[np.uint64(x * side + down)]
        for k in range(len(strip)):
            strip[k] = 0
