"""Prediction: walk the trees at a grid of places, and let each leaf paint its boundary patch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.errors import SketchEdgesError
from ...core.settings.recipe import ForestSettings
from ...core.threads import in_bands, kernel
from ..trees import LEAF, Trees
from .features import FeaturePlanes

_THRESHOLD_BITS = 9
"""A packed test holds its feature above these bits, and in them its threshold (−255 to 255) plus 256."""
_FULL_WEIGHT = 255**2 // 16
"""The weight of a leaf of full strength. It is divided by 16 so that a row's votes add up within 32 bits."""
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
        planes, offsets, nodes, patches = (
            features.planes.ravel(),
            features.offsets,
            self._nodes,
            self._patches_by_column,
        )
        skip = 2 if settings.alternate else 1

        def paint(start: int, stop: int) -> tuple[int, Array]:
            # Whole numbers add up alike in any order, so bands and tiles agree exactly.
            votes = np.zeros(((stop - start) * stride + side, len(columns) * stride + side), np.int64)
            _paint(planes, offsets, places, nodes, self.trees.roots, patches, start, stop, stride, skip, votes)
            return start * stride, votes

        total = np.zeros((len(rows) * stride + side, len(columns) * stride + side), np.int64)
        for top, votes in in_bands(paint, len(rows)):
            total[top : top + len(votes)] += votes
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
def _paint(
    planes: ByteImage,
    offsets: Array,
    places: Array,
    nodes: Array,
    roots: Array,
    patches: ByteImage,
    start: int,
    stop: int,
    stride: int,
    skip: int,
    votes: Array,
) -> None:
    """Add to `votes` the patches of rows `start` to `stop` of the places. Each tree visits every `skip`th place."""
    columns, area = places.shape[1], np.uint64(patches.shape[1])
    side = int(np.sqrt(area) + 0.5)
    # One row of patches, stored column by column: there, a whole patch is one run of memory.
    strip = np.zeros(votes.shape[1] * side, np.int32)
    chosen, leaves, unfinished = np.empty(columns, np.int64), np.empty(columns, np.uint32), np.empty(columns, np.uint32)
    for row in range(start, stop):
        for tree in range(len(roots) - 1):
            first = (row + tree) % skip
            count = (columns - first + skip - 1) // skip
            for i in range(count):
                chosen[i] = places[row, first + i * skip]
            _walk(planes, offsets, chosen[:count], nodes, roots[tree], leaves, unfinished)
            for i in range(count):
                value = nodes[leaves[i], 1]
                weight, patch = np.int32(value >> 16), np.uint64(value & 0xFFFF)
                if weight:
                    at = np.uint64((first + i * skip) * stride * side)
                    for k in range(area):
                        strip[at + k] += weight * np.int32(patches[patch, k])
        for down in range(side):
            line = votes[(row - start) * stride + down]
            for x in range(len(line)):
                line[x] += strip[np.uint64(x * side + down)]
        for k in range(len(strip)):
            strip[k] = 0
