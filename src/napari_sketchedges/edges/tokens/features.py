"""Patch and self-similarity features, for training and prediction alike.

Every feature is the difference of two bytes near a place: two cell means for self-similarity, or a channel value and
zero for a patch feature. So a feature is just two offsets, and prediction never builds a feature matrix.
"""

from dataclasses import dataclass
from functools import lru_cache, partial
from math import ceil

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.image.filters import box_mean, reflect
from ...core.image.quantising import as_byte
from ...core.memory import recall
from ...core.settings.recipe import Recipe
from ...core.threads import kernel
from ...core.tiling import halved, strips, within
from .channels import channel_count, channel_reach, for_each_channel


@dataclass(frozen=True)
class FeaturePlanes:
    """An image's channels, their cell means and a plane of zeros, as padded bytes."""

    planes: ByteImage
    recipe: Recipe
    image_shape: tuple[int, ...]

    @property
    def offsets(self) -> Array:
        """For each feature, where its two bytes lie in the flat planes, from a place."""
        return _offsets(self.planes.shape, _patch_side(self.recipe), self.recipe.forest.cells)

    def places(self, rows: Array, columns: Array) -> Array:
        """Flat indices for image pixels, which may lie up to one stride past the last."""
        shrink = self.recipe.channels.shrink
        return (rows // shrink * self.planes.shape[2] + columns // shrink).astype(np.int64)

    def channel(self, index: int) -> ByteImage:
        """One channel without its padding."""
        before, after = _padding(self.recipe)
        return self.planes[index, before:-after, before:-after]

    def gather(self, places: Array, features: Array, out: FloatImage, start: int = 0) -> None:
        """Write the chosen features of each place into the columns of `out`, from `start` on."""
        _gather(self.planes.ravel(), places, self.offsets[features], out, start)


def feature_planes(image: FloatImage, is_luv: bool, recipe: Recipe) -> FeaturePlanes:
    forest = recipe.forest
    layout = recipe.channels, forest.patch, forest.stride, forest.cell, forest.cells
    planes = recall(lambda: _padded_planes(image, is_luv, recipe), image, is_luv, *layout)
    return FeaturePlanes(planes, recipe, image.shape[1:])


def _padded_planes(image: FloatImage, is_luv: bool, recipe: Recipe) -> ByteImage:
    shrink, padding = recipe.channels.shrink, _padding(recipe)
    count, cell = channel_count(len(image), recipe.channels), recipe.forest.cell // shrink
    planes = np.zeros((2 * count + 1, *(ceil(side / shrink) + sum(padding) for side in image.shape[1:])), np.uint8)
    inner = planes[:, padding[0] : -padding[1]]

    def store(around: slice, rows: slice, index: int, channel: FloatImage) -> None:
        own, target = (halved(window, shrink // 2) for window in (within((rows,), (around,)), (rows,)))
        _store_padded(channel[own], padding[0], inner[index][target])
        if recipe.forest.cells:
            _store_padded(box_mean(channel, cell)[own], padding[0], inner[count + index][target])

    for around, rows in strips(image.shape[1:], channel_reach(recipe.channels) + recipe.forest.cell, shrink):
        for_each_channel(partial(store, around, rows), np.ascontiguousarray(image[:, around]), is_luv, recipe.channels)
    mirrored = np.pad(np.arange(inner.shape[1]), padding, "symmetric")
    for margin in (np.s_[: padding[0]], np.s_[-padding[1] :]):
        planes[:, margin] = inner[:, mirrored[margin]]
    return planes


def feature_count(image_channels: int, recipe: Recipe) -> int:
    cells = recipe.forest.cells**2
    return channel_count(image_channels, recipe.channels) * (_patch_side(recipe) ** 2 + cells * (cells - 1) // 2)


def channel_of(features: Array, image_channels: int, recipe: Recipe) -> Array:
    """Which channel each feature reads."""
    count, pixels = channel_count(image_channels, recipe.channels), _patch_side(recipe) ** 2
    pairs = feature_count(image_channels, recipe) // count - pixels
    return np.where(features < count * pixels, features // pixels, (features - count * pixels) // max(pairs, 1))


def feature_reach(recipe: Recipe) -> int:
    """How far from a place the image can change its features."""
    settings = recipe.forest
    outer_cell = (
        settings.patch // 2 - settings.patch // (2 * settings.cells) + settings.cell // 2 if settings.cells else 0
    )
    return max(settings.patch // 2, outer_cell) + 2 * recipe.channels.shrink + channel_reach(recipe.channels)


def _patch_side(recipe: Recipe) -> int:
    return recipe.forest.patch // recipe.channels.shrink


def _padding(recipe: Recipe) -> tuple[int, int]:
    half = _patch_side(recipe) // 2
    return half, half + recipe.forest.stride


@lru_cache(maxsize=32)
def _offsets(shape: tuple[int, ...], side: int, cells: int) -> Array:
    count, plane, width = shape[0] // 2, shape[1] * shape[2], shape[2]

    def in_each_channel(steps: Array) -> Array:
        return (np.arange(count)[:, None] * plane) + (steps[:, None] * width + steps).ravel()

    pixels = in_each_channel(np.arange(side)).ravel()
    cell = side // max(cells, 1)
    centres = count * plane + in_each_channel((side - cells * cell) // 2 + cell // 2 + cell * np.arange(cells))
    first, second = np.triu_indices(cells**2, 1)
    minuends = np.concatenate([pixels, centres[:, first].ravel()])
    subtrahends = np.concatenate([np.full_like(pixels, 2 * count * plane), centres[:, second].ravel()])
    return np.column_stack([minuends, subtrahends]).astype(np.uint32)


@kernel
def _gather(planes: ByteImage, places: Array, offsets: Array, out: FloatImage, start: int) -> None:
    for feature in range(len(offsets)):
        first, second = offsets[feature, 0], offsets[feature, 1]
        for i in range(len(places)):
            out[feature, start + i] = np.int32(planes[places[i] + first]) - np.int32(planes[places[i] + second])


@kernel
def _store_padded(plane: FloatImage, before: int, padded: ByteImage) -> None:
    """Write a plane as bytes, mirrored into the padding at its sides."""
    columns = plane.shape[1]
    for y in range(len(padded)):
        line, out = plane[y], padded[y]
        middle = out[before : before + columns]
        for x in range(columns):
            middle[x] = as_byte(line[x])
        for x in range(before):
            out[x] = middle[reflect(x - before, columns)]
        for x in range(before + columns, len(out)):
            out[x] = middle[reflect(x - before, columns)]
