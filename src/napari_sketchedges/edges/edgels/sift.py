"""SIFT descriptors aligned with each edgel, at 2, 4 and 8 pixels a bin, on each channel.

Each pixel holds its eight pooled orientations as the bytes of one 64-bit word. A descriptor is then 16 loads, and
turning it is a rotation of each word. The bytes are square roots, which makes this the RootSIFT variant.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.image.filters import blur, gradients, pyramid
from ...core.threads import in_threads, kernel
from .candidates import Edgels, offset_on_grid

SIFT_SCALES = 3
DESCRIPTOR_LENGTH = 128
"""4 × 4 cells of 8 orientations."""
DESCRIPTOR_NORM = 512
"""The Euclidean norm of a descriptor, as a vector of bytes."""
SIFT_REACH = 44
"""How far from an edgel the image can change its descriptor, at the coarsest scale."""

_POOLING_SIGMA = 0.8
_BYTE_GAIN = 900
"""Brings the square root of a pooled gradient to a byte. Only the strongest edges saturate."""
_NORM_FLOOR = 60.0
"""Added to a descriptor's norm, so that rounding noise on a flat area is not blown up."""


@dataclass(frozen=True)
class SiftPlanes:
    """For each scale, the orientation words of every channel: (channels, rows, columns)."""

    words: list[Array]

    @classmethod
    def of(cls, channels: FloatImage) -> Self:
        def pool(plane: FloatImage) -> Array:
            down, along = gradients(plane)
            bins, words = np.empty((8, *plane.shape), np.float32), np.zeros(plane.shape, np.uint64)
            _bin_orientations(down.ravel(), along.ravel(), bins.reshape(8, -1))
            _pack(blur(bins, _POOLING_SIGMA).reshape(8, -1), words.ravel())
            return words

        return cls([np.stack(list(in_threads(pool, level))) for level in pyramid(channels, SIFT_SCALES)])

    def describe(self, edgels: Edgels) -> ByteImage:
        """Return (edgels, scales × channels × 128)."""
        descriptors = np.empty((len(edgels), SIFT_SCALES, len(self.words[0]), DESCRIPTOR_LENGTH), np.uint8)
        angles = (np.arctan2(*edgels.normals.astype(np.float64)) * (4 / np.pi) % 8 * 16).round().astype(np.int64) % 128
        for level, words in enumerate(self.words):
            _describe(words, level, edgels.rows, edgels.columns, edgels.normals, angles, descriptors)
        return descriptors.reshape(len(edgels), SIFT_SCALES * len(self.words[0]) * DESCRIPTOR_LENGTH)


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
def _pack(bins: FloatImage, words: Array) -> None:
    for direction in range(8):
        shift = np.uint64(8 * direction)
        for i in range(len(words)):
            level = min(np.sqrt(bins[direction, i]) * np.float32(_BYTE_GAIN) + np.float32(0.5), np.float32(255))
            words[i] |= np.uint64(np.int32(level)) << shift


@kernel
def _rotate(word: np.uint64, places: int) -> np.uint64:
    return (word >> np.uint64(8 * places % 64)) | (word << np.uint64(-8 * places % 64))


@kernel
def _describe(
    words: Array, level: int, rows: Array, columns: Array, normals: FloatImage, angles: Array, descriptors: ByteImage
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
                descriptors[i, level, channel, k] = np.minimum(np.int32(np.float32(blended[k]) * gain), 255)
