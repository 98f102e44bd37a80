"""What the booster should answer for each edgel."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage as ndi

from ...core.arrays import Array, FloatImage, Mask
from ...evaluation.matching import match_pixels
from ..examples import Example
from .candidates import Edgels
from .description import EdgelFeatures

_TIERS = (0.85, 0.7, 0.5, 0.0)
"""Quantiles of strength. Stronger edgels get first pick of the true pixels, as they do at a high threshold."""


@dataclass(frozen=True)
class LabelledEdgels:
    """An example's edgels, the indices of the anchors whose truth is known, and their targets."""

    example: Example
    described: EdgelFeatures
    known: Array
    targets: FloatImage


def edgel_targets(edgels: Edgels, strength: FloatImage, boundaries: Mask, tolerance: float) -> FloatImage:
    """The square root of the share of people who agree with each edgel.

    Half the credit is for lying within `tolerance` of a person's boundary. The other half is for being the one edgel
    that is matched with a pixel of it, within twice that, which a second line beside the first cannot earn.
    """
    steps = np.arange(-int(tolerance), int(tolerance) + 1)
    disc = np.hypot(steps[:, None], steps) <= tolerance
    near = np.array([edgels.read(ndi.binary_dilation(person, disc)) for person in boundaries])
    matched, waiting = np.zeros_like(near), np.ones(len(edgels), bool)
    for least in np.quantile(strength, _TIERS):
        is_drawn = strength >= least
        drawn, tier = edgels.draw(is_drawn) > 0, waiting & is_drawn
        for own, person in zip(matched, boundaries, strict=True):
            own[tier] = edgels.read(match_pixels(drawn, person, 2 * tolerance)[0])[tier]
        waiting &= ~is_drawn
    return np.sqrt(np.mean([near, matched], axis=(0, 1), dtype=np.float32))
