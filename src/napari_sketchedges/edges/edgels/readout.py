"""Descriptors from a frozen network: linear readouts of its tokens, sampled in each edgel's own frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product
from typing import Self

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage, Window
from ...core.errors import SketchEdgesError
from ...core.image.quantising import to_bytes
from ...core.memory import Memory
from ...core.settings.recipe import PretrainedSettings
from ...core.threads import in_chunks, kernel
from ...core.tiling import with_halo
from ..pretrained.network import WIDTH
from ..pretrained.weights import SHA256
from ..pretrained.windows import TokenGrid, fading
from .candidates import Edgels
from .description import EdgelFeatures
from .features import as_bytes
from .projection import Projection

CELLS, SPILL = 7, 3
"""A token's square is painted as so many cells a side, and so many more beyond it each way."""
PAINTED_SIDE = CELLS + 2 * SPILL
_REACH = 3
"""How far from an edgel's own token another is read: two to the furthest sample, and one to interpolate."""
_PAIRS = ((0.5, 0.0), (1.0, 0.0), (2.0, 0.0), (0.0, 1.0))
"""The components are compared at these distances across the edgel and along it, each way, in tokens."""
_SIDE_DISTANCE = 0.65
"""Where a descriptor samples the two sides, in tokens."""
_CHUNK = 4096
"""Edgels described at a time, so that their components stay in the cache."""
_RECENT = Memory(2**27)
"""The latest results of `Readout.of_window`. Tiles that adjoin share many windows."""


@dataclass(frozen=True, eq=False)
class Readout:
    """All that was learnt on top of the network, apart from the trees."""

    weights_sha256: str
    components: Projection
    """From a token to its principal components."""
    painter: Projection
    """From a token to the patch of boundaries round it, if the recipe `paints`."""
    probe: Projection
    """From an edgel's descriptor to its target."""

    def check(self, settings: PretrainedSettings) -> None:
        """Refuse arrays that could lead a kernel out of bounds, and a readout of other weights."""
        if self.weights_sha256 != SHA256:
            raise SketchEdgesError("it reads a network that this version does not know. Upgrade napari-sketchedges")
        length = len(settings.layers) * WIDTH
        if not (
            self.components.fits(settings.components, length)
            and self.painter.fits(settings.paints * PAINTED_SIDE**2, length)
            and self.probe.fits(1, 2 * settings.components)
        ):
            raise SketchEdgesError("its readout does not fit the pretrained network")

    def of_window(self, grid: TokenGrid, window: Window) -> FloatImage:
        """Run the network in one window. Return (rows, columns, components and then painted cells)."""
        pixels = grid.pixels(window)

        def compute() -> FloatImage:
            tokens = grid.tokens(pixels)
            return np.concatenate([project(tokens, self.components), project(tokens, self.painter)], axis=2)

        return _RECENT.recall(compute, self, pixels)

    def features(self, grid: TokenGrid, area: Window, windows: Sequence[FloatImage], edgels: Edgels) -> ByteImage:
        """Describe the block's edgels, given the result `of_window` for each of the area's windows."""
        components, patches = np.split(grid.blend(area, windows), [grid.settings.components], axis=2)
        stride = grid.settings.stride
        top, left = (span.start * stride - at for span, at in zip(area, grid.picture.origin, strict=True))
        edgels = replace(edgels, rows=edgels.rows - top, columns=edgels.columns - left)
        return readout_features(Components.of(components, stride), patches, self.probe, edgels)


@dataclass(frozen=True)
class Components:
    """The tokens' principal components as (rows, columns, components), with 0 at 128."""

    values: ByteImage
    stride: int

    @classmethod
    def of(cls, projected: FloatImage, stride: int) -> Self:
        return cls(to_bytes(projected), stride)

    def describe(self, edgels: Edgels) -> ByteImage:
        """Return (edgels, 2 × components): those on each edgel, and how far apart they are on its two sides."""
        bright, dark = self._sample(edgels, _SIDE_DISTANCE, 0), self._sample(edgels, -_SIDE_DISTANCE, 0)
        return np.hstack([self._sample(edgels, 0, 0), np.maximum(bright, dark) - np.minimum(bright, dark)])

    def compare(self, edgels: Edgels) -> Iterator[FloatImage]:
        """The angle and the distance between the two points of each pair."""
        for across, along in _PAIRS:
            sums = np.empty((3, len(edgels)), np.float32)
            _sum_products(self._sample(edgels, across, along), self._sample(edgels, -across, -along), sums)
            first, second, mixed = sums
            cosine, squared = mixed / np.sqrt(first * second + 1), first + second - 2 * mixed
            yield np.sqrt(np.maximum([(1 - cosine) / 2, squared / (self.values.shape[2] * 64**2)], 0))

    def _sample(self, edgels: Edgels, across: float, along: float) -> ByteImage:
        sampled = np.empty((len(edgels), self.values.shape[2]), np.uint8)
        _interpolate(
            self.values,
            self.stride,
            edgels.rows,
            edgels.columns,
            edgels.normals,
            np.array([across, along], np.float32),
            sampled,
        )
        return sampled


def with_readout(described: EdgelFeatures, features: ByteImage, settings: PretrainedSettings) -> EdgelFeatures:
    """Add the `readout_features`, of which the first is the probe."""
    prior = described.prior + np.float32(settings.head_start) * (features[0] / np.float32(255) - 0.5)
    return replace(described.with_features(features), prior=prior)


def area_read(grid: TokenGrid, window: Window) -> Window:
    """The tokens that describe the edgels in a window of the block."""
    return with_halo(grid.covering(window), _REACH, grid.shape)


def project(tokens: ByteImage, projection: Projection) -> FloatImage:
    """From (rows, columns, values) to (rows, columns, directions)."""
    rows, columns, length = tokens.shape
    return projection.apply(tokens.reshape(-1, length)).T.reshape(rows, columns, len(projection.weights))


def readout_features(components: Components, patches: FloatImage, probe: Projection, edgels: Edgels) -> ByteImage:
    """`patches` is what each token paints, as (rows, columns, cells). Edgels count from the first token's corner."""
    painted = _paint(patches) if patches.size else None

    def describe(chunk: slice) -> ByteImage:
        some = edgels[chunk]
        profile = () if painted is None else _profile(painted, components.stride // CELLS, some)
        return as_bytes(chain([probe.apply(components.describe(some))], components.compare(some), profile))

    return in_chunks(describe, len(edgels), _CHUNK)


def _paint(patches: FloatImage) -> FloatImage:
    """Lay each token's patch over its square, fading into those of its neighbours."""
    rows, columns = (CELLS * side for side in patches.shape[:2])
    fade = fading(PAINTED_SIDE, 2 * SPILL)
    total, weight = np.zeros((2, rows + 2 * SPILL, columns + 2 * SPILL), np.float32)
    for cell, (down, along) in enumerate(product(range(PAINTED_SIDE), repeat=2)):
        places = np.s_[down : down + rows : CELLS, along : along + columns : CELLS]
        total[places] += fade[down] * fade[along] * patches[..., cell]
        weight[places] += fade[down] * fade[along]
    return total[SPILL:-SPILL, SPILL:-SPILL] / weight[SPILL:-SPILL, SPILL:-SPILL]


def _profile(painted: FloatImage, cell: int, edgels: Edgels) -> Iterator[FloatImage]:
    """The painted map on the edgel, its height above the sides, and how it goes on. `cell` is 1 or 2 pixels."""
    level = cell - 1
    yield (centre := edgels.sample(painted, level))
    for across in (1.5, 3, 6):
        sides = np.array(edgels.sides(painted, level, across * cell))
        yield 0.5 + 2 * (centre - sides.mean(axis=0))
        yield 0.5 + 2 * (centre - sides.max(axis=0))
    for along in (2.5, 6):
        ends = np.array([edgels.sample(painted, level, along=sign * along * cell) for sign in (1, -1)])
        yield ends.mean(axis=0)
        yield ends.min(axis=0)


@kernel
def _place(pixel: int, offset: np.float32, stride: int, size: int) -> int:
    """A point near a pixel in whole sixteenths of a token, so that no tile rounds it differently."""
    shift = int(np.rint(np.float32(16 * stride) * (offset - np.float32(0.5))))
    return min(max((16 * pixel + 8 + stride // 2 + shift) // stride, 0), 16 * (size - 1))


@kernel
def _interpolate(
    values: ByteImage,
    stride: int,
    rows: Array,
    columns: Array,
    normals: FloatImage,
    offset: FloatImage,
    sampled: ByteImage,
) -> None:
    """`offset` is across the edgel and along it, in tokens."""
    for i in range(len(sampled)):
        y = _place(rows[i], offset[0] * normals[0, i] + offset[1] * normals[1, i], stride, values.shape[0])
        x = _place(columns[i], offset[0] * normals[1, i] - offset[1] * normals[0, i], stride, values.shape[1])
        top, left, down, along = y >> 4, x >> 4, y & 15, x & 15
        bottom, right = top + (down > 0), left + (along > 0)
        a, b, c, d = values[top, left], values[top, right], values[bottom, left], values[bottom, right]
        of_a, of_b = np.uint16((16 - down) * (16 - along)), np.uint16((16 - down) * along)
        of_c, of_d = np.uint16(down * (16 - along)), np.uint16(down * along)
        for k in range(sampled.shape[1]):
            sampled[i, k] = np.uint16(of_a * a[k] + of_b * b[k] + of_c * c[k] + of_d * d[k] + 128) >> 8


@kernel
def _sum_products(first: ByteImage, second: ByteImage, sums: FloatImage) -> None:
    for i in range(len(first)):
        aa = bb = ab = np.int32(0)
        for k in range(first.shape[1]):
            a, b = np.int32(first[i, k]) - np.int32(128), np.int32(second[i, k]) - np.int32(128)
            aa, bb, ab = np.int32(aa + a * a), np.int32(bb + b * b), np.int32(ab + a * b)
        sums[0, i], sums[1, i], sums[2, i] = aa, bb, ab
