"""Context features from the image: how an edgel's two sides differ, from 2 to 32 pixels away. All lie in 0..1.

Square roots spend more of a byte on small values, and the small constants in divisors keep ratios steady on flat areas.
Saved trees split on these very values, so none of the numbers here can change without breaking saved models.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.arrays import FloatImage
from ...core.image.filters import blur
from ...core.image.gradients import gradient_magnitude, gradient_tensor
from ...core.image.pyramids import halve
from ...core.image.quantising import signed_root
from .candidates import Edgels

APPEARANCE_REACH = {"none": 16, "near": 36, "wide": 76, "full": 152}
"""For each `context`, how far from an edgel the image can change these features."""
_LEVELS = {"none": 1, "near": 2, "wide": 3, "full": 4}
"""How often the image is halved."""
_BINS = 6
"""Of each soft histogram."""
_TEXTURE_PLANES = 4
"""The planes of a surface after its channels: two of energy, and two of direction."""
SIDE_DISTANCE = 1.75
"""How far from an edgel each side is sampled, in the pixels of the level. The level's blur barely crosses the edge."""


@dataclass(frozen=True)
class Appearance:
    """Planes that describe the image's surfaces."""

    fine: FloatImage | None
    """The channels, lightly smoothed."""
    surfaces: list[FloatImage]
    """From half size down: the channels, the energy of fine and of coarser texture, and texture's direction."""
    histograms: list[FloatImage]
    """From quarter size down: soft histograms of each channel, and of texture energy."""

    @classmethod
    def of(cls, image: FloatImage, is_luv: bool, context: str) -> Self:
        half, (down, mixed, along) = halve(image), halve(gradient_tensor(image))
        slope = np.sqrt(down + along) + 1e-6
        energies = np.sqrt([2 * slope, 2 * gradient_magnitude(half)])
        direction = np.array([along - down, 2 * mixed]) * (energies[0] / slope**2)
        surfaces = _smooth_pyramid(np.concatenate([half, energies, direction]), _LEVELS[context])
        if context in ("none", "near"):
            return cls(None, surfaces, [])
        return cls(
            blur(image, 0.8), surfaces, _smooth_pyramid(_soft_bins(half, energies[0], is_luv), len(surfaces) - 1)
        )

    @property
    def signals(self) -> FloatImage:
        """At half size: the channels and the fine texture's energy."""
        return self.surfaces[0][: 1 - _TEXTURE_PLANES]

    def features(self, edgels: Edgels) -> Iterator[FloatImage]:
        if self.fine is not None:
            yield from _profile(edgels, self.fine)
        for level, planes in enumerate(self.surfaces, start=1):
            yield from _compare_surfaces(edgels, planes, level)
        for level, planes in enumerate(self.histograms, start=2):
            bright, dark = edgels.sides(planes, level, SIDE_DISTANCE * 2**level)
            terms = (bright - dark) ** 2 / (bright + dark + 0.01)
            chi_squared = terms.reshape(_BINS, -1, len(edgels)).sum(axis=0) / 2
            yield np.sqrt(chi_squared)
            yield np.sqrt(chi_squared.mean(axis=0, keepdims=True))


def column_norms(vectors: FloatImage) -> FloatImage:
    """The length of each column, as one row."""
    return np.sqrt((vectors**2).sum(axis=0, keepdims=True))


def ordered(first: FloatImage, second: FloatImage) -> FloatImage:
    """The lesser and the greater, where it should not matter which side is which."""
    return np.concatenate([np.minimum(first, second), np.maximum(first, second)])


def _soft_bins(half: FloatImage, energy: FloatImage, is_luv: bool) -> FloatImage:
    """Share each pixel between its two nearest bins, for each channel and the energy, and halve the result."""
    # Most colours are nearly grey, so chroma's bins are narrowest there.
    chroma = signed_root(half[1:]) if is_luv else half[1:]
    places = np.clip(np.concatenate([half[:1], chroma, [1.5 * energy]]), 0, 1) * (_BINS - 1)
    return np.concatenate([halve(np.maximum(1 - np.abs(places - centre), 0)) for centre in range(_BINS)])


def _smooth_pyramid(planes: FloatImage, levels: int) -> list[FloatImage]:
    result = [blur(planes, 1.0)]
    while len(result) < levels:
        result.append(blur(halve(result[-1]), 1.0))
    return result


def _profile(edgels: Edgels, fine: FloatImage) -> Iterator[FloatImage]:
    """The profile across the edge within 5 pixels, which tells a step from a line, and sharp from blurred."""
    centre = edgels.sample(fine, 0)
    yield centre[:1]
    for distance in (1, 2.5, 5):
        bright, dark = edgels.sides(fine, 0, distance)
        yield np.sqrt(np.abs(bright - dark))
        yield signed_root(centre - (bright + dark) / 2)
        yield signed_root(np.array([centre[0] - bright[0], centre[0] - dark[0]]))


def _compare_surfaces(edgels: Edgels, planes: FloatImage, level: int) -> Iterator[FloatImage]:
    """Sample two points on each side, and set the contrast between the sides against the unevenness within them."""
    distance, channels = SIDE_DISTANCE * 2**level, len(planes) - _TEXTURE_PLANES
    corners = [
        edgels.sample(planes, level, side * distance, end * 0.7 * distance) for side in (1, -1) for end in (1, -1)
    ]
    bright, dark = (corners[0] + corners[1]) / 2, (corners[2] + corners[3]) / 2
    step = bright - dark
    contrast = column_norms(step[:channels])
    unevenness = column_norms((corners[0] - corners[1])[:channels]), column_norms((corners[2] - corners[3])[:channels])
    energy, direction = slice(channels, channels + 2), slice(channels + 2, None)
    yield signed_root(step[: channels + 2])
    yield np.sqrt(contrast)
    yield np.sqrt(ordered(*unevenness))
    yield contrast / (contrast + unevenness[0] + unevenness[1] + 0.01)
    yield contrast / (contrast + bright[channels] ** 2 + dark[channels] ** 2 + 0.01)
    yield ordered(bright[energy], dark[energy])
    yield np.abs(step[energy]) / (bright[energy] + dark[energy] + 0.02)
    yield np.sqrt(column_norms(step[direction]))
    # How far the texture of each side runs parallel to the edgel.
    down, along = edgels.normals
    doubled = np.array([along**2 - down**2, 2 * down * along])
    parallel = [
        (side[direction] * doubled).sum(axis=0, keepdims=True) / (side[channels] + 0.02) for side in (bright, dark)
    ]
    yield 0.5 + 0.5 * ordered(*parallel)
    if level == 2:
        yield np.concatenate([bright[:1], dark[:1], signed_root(bright[1:channels]), signed_root(dark[1:channels])])
