"""From an edge map to chains: runs of edge pixels from one end or junction to the next."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage as ndi

from ..arrays import Array, FloatImage, Mask
from .links import STEPS, skeleton_chains
from .nms import thin_edges
from .skeleton import skeleton

SOFT_SHARE = 0.1
"""A map is soft if more than this share of its edge pixels have edge pixels all round them."""
WIDEST_LINE = 15


@dataclass(frozen=True)
class Chains:
    """The pixels of all chains, end to end. A junction appears in each of its chains, and a loop's start twice."""

    points: Array
    """(n, 2) rows and columns, to a fraction of a pixel."""
    strength: Array
    is_last: Mask


def link_chains(edges: FloatImage, threshold: float) -> Chains:
    """Link the pixels of one plane that reach the threshold."""
    strength = np.pad(_as_lines(edges, threshold), 1)
    walked, is_last = skeleton_chains(skeleton(strength > 0))
    return Chains(_centred(walked, strength), strength.ravel()[walked], is_last)


def _as_lines(edges: FloatImage, threshold: float) -> FloatImage:
    """Zero what is below the threshold, and suppress a soft map, whose outline says little about its ridges."""
    mask = edges >= threshold
    columns = mask[:-2] & mask[1:-1] & mask[2:]
    surrounded = columns[:, :-2] & columns[:, 1:-1] & columns[:, 2:]
    if np.count_nonzero(surrounded) > SOFT_SHARE * np.count_nonzero(mask):
        edges = thin_edges(edges)
        mask = edges >= threshold
        # A plateau survives suppression, and peeling it would take a pass for each pixel of its width.
        mask &= ~ndi.minimum_filter(mask, WIDEST_LINE + 2)
    return edges * mask


def _centred(pixels: Array, strength: FloatImage) -> Array:
    """Move each pixel to the centre of mass of its neighbourhood, except at an end, which would only retreat."""
    around = strength.ravel()[pixels[:, None] + STEPS @ (strength.shape[1], 1)]
    shift = np.einsum("nk,kd->nd", around, STEPS) / (around.sum(axis=1) + strength.ravel()[pixels])[:, None]
    shift[np.count_nonzero(around, axis=1) < 2] = 0
    return np.column_stack(np.divmod(pixels, strength.shape[1])) - 1 + shift
