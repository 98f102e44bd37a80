"""SIFT descriptors aligned with each edgel, at a few scales, on each channel.

Each pixel holds its eight pooled orientations as the bytes of one 64-bit word. A descriptor is then 16 loads, and
turning it is a rotation of each word. The bytes are square roots, which makes this the RootSIFT variant.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.image.filters import blur, blur_radius
from ...core.image.gradients import gradients
from ...core.image.pyramids import pyramid
from ...core.threads import kernel, together
from ...core.tiling import strips
from .candidates import Edgels, offset_on_grid

DESCRIPTOR_LENGTH = 128
"""4 × 4 cells of 8 orientations."""
DESCRIPTOR_NORM = 512
"""The Euclidean norm of a descriptor, as a vector of bytes."""
SIFT_REACH = 11
"""How far from an edgel the image can change its descriptor, in the pixels of its scale."""

_POOLING_SIGMA = 0.8
_BYTE_GAIN = 900
"""Brings the square root of a pooled gradient to a byte. Only the strongest edges saturate."""
_NORM_FLOOR = 60.0
"""Added to a descriptor's norm, so that rounding noise on a flat area is not blown up."""


@dataclass(frozen=True)
class SiftPlanes:
    """By how often the image was halved, the orientation words of every channel: (channels, rows, columns)."""

    words: dict[int, Array]

    @classmethod
    def of(cls, channels: FloatImage, levels: range) -> Self:
        scales = pyramid(channels, levels.stop)
        words = {level: np.zeros(scales[level].shape, np.uint64) for level in levels}
        planes = (pair for level in levels for pair in zip(scales[level], words[level], strict=True))
        together(*(partial(_pool, *pair) for pair in planes))
        return cls(words)

    def describe(self, edgels: Edgels) -> ByteImage:
        """Return (edgels, scales × channels × 128)."""
        channels = max(map(len, self.words.values()), default=0)
        descriptors = np.empty((len(edgels), len(self.words), channels, DESCRIPTOR_LENGTH), np.uint8)
        angles = (np.arctan2(*edgels.normals.astype(np.float64)) * (4 / np.pi) % 8 * 16).round().astype(np.int64) % 128
        for index, (level, words) in enumerate(self.words.items()):
            _describe(words, level, edgels.rows, edgels.columns, edgels.normals, angles, descriptors, index)
        return descriptors.reshape(len(edgels), len(self.words) * channels * DESCRIPTOR_LENGTH)


def _pool(plane: FloatImage, words: Array) -> None:
    for around, rows in strips(plane.shape, blur_radius(_POOLING_SIGMA) + 1):
        down, along = gradients(plane[around])
        bins = np.empty((8, *down.shape), np.float32)
        _bin_orientations(down.ravel(), along.ravel(), bins.reshape(8, -1))
        _pack(
            blur(bins, _POOLING_SIGMA).reshape(8, -1), (rows.start - around.start) * plane.shape[1], words[rows].ravel()
        )


@kernel
def _bin_orientations(down: FloatImage, along: FloatImage, bins: FloatImage) -> None:
    """Share each gradient between the two directions that are within 45 degrees of it."""
    cos_45 = np.float32(np.sqrt(0.5))
    for direction in range(8):
        sine, cosine = np.float32(np.sin(direction * np.pi / 4)), np.float32(np.cos(direction * np.pi / 4))
        for i in range(len(down)):
            excess = sine * down[i] + cosine * along[i] - cos_45 * np.sqrt(down[i] * down[i] + along[i] * along[i])
            bins[direction, i] = max(excess, np.float32(0))


@kernel
def _pack(bins: FloatImage, start: int, words: Array) -> None:
    for direction in range(8):
        shift, values = np.uint64(8 * direction), bins[direction, start:]
        for i in range(len(words)):
            level = min(np.sqrt(values[i]) * np.float32(_BYTE_GAIN) + np.float32(0.5), np.float32(255))
            words[i] |= np.uint64(np.int32(level)) << shift


@kernel
def _rotate(word: np.uint64, places: int) -> np.uint64:
    return (word >> np.uint64(8 * places % 64)) | (word << np.uint64(-8 * places % 64))


@kernel
def _describe(
    words: Array,
    level: int,
    rows: Array,
    columns: Array,
    normals: FloatImage,
    angles: Array,
    descriptors: ByteImage,
    index: int,
) -> None:
    """`angles` is each normal's angle in sixteenths of an orientation bin."""
    channels, height, width = words.shape
    bin_side, zoom = 2 << level, 0.5**level
    cells = np.empty((2, channels, 16), np.uint64)
    histograms, blended = cells.view(np.uint8), np.empty(descriptors.shape[3], np.int32)
    for i in range(len(rows)):
        turn, share = angles[i] // 16, np.int32(angles[i] % 16)
        for cell in range(16):
            across, along = (cell // 4 - 1.5) * bin_side, (cell % 4 - 1.5) * bin_side
            y = int(offset_on_grid(rows[i], across * normals[0, i] + along * normals[1, i], zoom, height) + 0.5)
            x = int(offset_on_grid(columns[i], across * normals[1, i] - along * normals[0, i], zoom, width) + 0.5)
            for channel in range(channels):
                word = words[channel, y, x]
                cells[0, channel, cell], cells[1, channel, cell] = _rotate(word, turn), _rotate(word, turn + 1)
        for channel in range(channels):
            energy = np.int32(0)
            for k in range(len(blended)):
                value = np.int32((16 - share) * histograms[0, channel, k] + share * histograms[1, channel, k]) >> 4
                blended[k] = value
                energy = np.int32(energy + value * value)
            gain = np.float32(DESCRIPTOR_NORM / (np.sqrt(energy) + _NORM_FLOOR))
            for k in range(len(blended)):
                descriptors[i, index, channel, k] = np.minimum(np.int32(np.float32(blended[k]) * gain), 255)
