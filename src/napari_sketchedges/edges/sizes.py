"""How large things were in the images that a model learnt from. The automatic scale compares an image with that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from statistics import median
from typing import Any, Self

import numpy as np

from ..core.image.blobs import find_blobs
from ..core.image.intensity import ScaledImage
from ..core.image.magnification import LineWidth, line_width
from ..core.memory import recall
from .model import Base, Model

_LINE_WIDTH_KEY, _BLOBS_KEY = "line_width", "blob_diameters"
_IMAGES_MEASURED, _IMAGES_OF_BLOBS = 5, 100
_LEAST_AGREEMENT = 0.5
"""Below this an image is no network of lines, and its width would swing from one such image to the next."""
_THINNEST_LINE = 0.9
"""In pixels. What measures thinner is the grain of a surface, or is limited by the pixel grid."""
_GRAIN_RATIO = 2.0
"""Where a base shrinks an image this many times more than the width asks for, that width is of the grain."""
_BLOB_LEEWAY = 1.7
"""A model that saw objects of one size also knows those that are this many times larger or smaller."""
_MOST_SPREAD = 1.6
"""A model whose images differ by more than this has learnt more than one size."""


@dataclass(frozen=True, kw_only=True)
class LearntSizes:
    """Sizes in pixels, or None where they are not known. With none known, the automatic scale is 1."""

    area: int | None = None
    """Of a whole photograph."""
    line_width: float | None = None
    """As `magnification.line_width` measures it."""
    diameter: float | None = None
    """Of a cell."""
    blobs: tuple[float, float] | None = None
    """The range of the common diameters of separate objects, as `blobs.find_blobs` measures them."""
    is_one_specimen: bool = False
    """The width is that of a user's own images, and not the middle of a wide range."""

    @classmethod
    def of(cls, model: Model) -> Self:
        """Look them up by the data that a bundled model names, or read what training measured."""
        if learnt_from_bsds(model):
            return cls(area=481 * 321, diameter=30)
        if model.provenance.get("data") == "synthetic cells":
            return cls(line_width=2.15, diameter=30)
        match model.provenance.get(_BLOBS_KEY):
            case [float(least), float(usual), float(greatest)] if 0 < least <= usual <= greatest < 10**4:
                return cls(diameter=usual, blobs=(least, greatest))
        width = model.provenance.get(_LINE_WIDTH_KEY)
        return cls(line_width=width, is_one_specimen=True) if isinstance(width, float) and 0 < width < 100 else cls()


def learnt_from_bsds(model: Model) -> bool:
    """Whether the model learnt from the photographs of BSDS500."""
    return str(model.provenance.get("data")).startswith("BSDS500")


def follows_magnification(provenance: Mapping[str, Any], base: Base) -> bool:
    """Whether a base can tell the scale of images like those of a provenance. By lines, it needs a network of them."""
    if not (learnt := LearntSizes.of(base.model).line_width):
        return True
    width = provenance.get(_LINE_WIDTH_KEY)
    return isinstance(width, float) and base.usual_scale <= max(_GRAIN_RATIO * width / learnt, 1)


def measure_blobs(images: Sequence[ScaledImage]) -> dict[str, list[float]]:
    """What a new model of separate objects records: their usual diameter, between the ends of the common ones."""
    chosen = images[:: ceil(len(images) / _IMAGES_OF_BLOBS)]
    if not (diameters := [diameter for image in chosen if (diameter := find_blobs(image).diameter)]):
        return {}
    least, usual, greatest = np.percentile(diameters, [10, 50, 75], method="nearest").tolist()
    sizes = min(least, usual / _BLOB_LEEWAY), usual, max(greatest, usual * _BLOB_LEEWAY)
    return {_BLOBS_KEY: [round(size, 1) for size in sizes]}


def measure_sizes(images: Sequence[ScaledImage]) -> dict[str, float]:
    """What a new model's provenance records: the width of the lines in its images, if they agree on one."""
    chosen = images[:: ceil(len(images) / _IMAGES_MEASURED)]
    found = [width for width in map(_line_width, chosen) if width]
    if not found or median(width.agreement for width in found) < _LEAST_AGREEMENT:
        return {}
    widths = [width.sigma for width in found]
    if min(widths) < _THINNEST_LINE or max(widths) > _MOST_SPREAD * min(widths):
        return {}
    return {_LINE_WIDTH_KEY: round(median(widths), 2)}


def _line_width(image: ScaledImage) -> LineWidth | None:
    return recall(lambda: line_width(image), image.key)
