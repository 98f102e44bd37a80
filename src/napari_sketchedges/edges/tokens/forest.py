"""Prediction: walk the trees at a grid of places, and let each leaf paint its boundary patch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Self

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.errors import SketchEdgesError
from ...core.memory import prefetch
from ...core.settings.recipe import ForestSettings
from ...core.threads import in_bands, kernel, together
from ..trees import Trees
from .features import FeaturePlanes
from .walking import find_leaves, pack_nodes

_FULL_WEIGHT = 255**2 // 16
"""The weight of a leaf of full strength. It is divided by 16 so that a row's votes add up within 32 bits."""
_PLACES_AT_ONCE = 2**15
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
        leaves, phases = np.zeros((len(self.trees), places.size), np.uint32), _checkerboard(places.shape, skip)

        def walk(tree: int) -> None:
            chosen, (root, end) = phases[(top + tree) % skip], self.trees.roots[tree : tree + 2]
            prefetch(self._nodes[root:end])
            found = find_leaves(self._nodes, root, features, places.take(chosen))
            leaves[tree][chosen] = self._nodes[:, 1][found]

        together(*(partial(walk, tree) for tree in range(len(leaves))))
        return leaves.reshape(-1, *places.shape)

    def _votes(self, leaves: Array, settings: ForestSettings, start: int, stop: int) -> tuple[int, Array]:
        stride, side = settings.stride, settings.output
        votes = np.zeros(((stop - start) * stride + side, leaves.shape[2] * stride + side), np.int64)
        prefetch(self._patches_by_column)
        _paint(leaves, self._patches_by_column, start, stop, stride, votes)
        return start, votes

    @cached_property
    def _nodes(self) -> Array:
        """A leaf's value holds its weight in the upper 16 bits, and its shape in the lower."""
        return pack_nodes(self.trees, self.strength.astype(np.uint32) ** 2 // 16 << 16 | self.shape)

    @cached_property
    def _patches_by_column(self) -> ByteImage:
        return np.ascontiguousarray(self.shapes.transpose(0, 2, 1)).reshape(len(self.shapes), -1)


@lru_cache(maxsize=16)
def _checkerboard(shape: tuple[int, ...], colours: int) -> list[Array]:
    """The flat indices of each colour's squares."""
    colour = np.indices(shape).sum(axis=0) % colours
    return [np.flatnonzero(colour == each) for each in range(colours)]


def _coverage(places: int, stride: int, side: int) -> FloatImage:
    """How many patches cover each pixel of an axis."""
    starts = np.zeros(places * stride, np.float32)
    starts[::stride] = 1
    return np.convolve(starts, np.ones(side, np.float32))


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
