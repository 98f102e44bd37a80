"""From an edge map to chains: runs of edge pixels from one end or junction to the next."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage as ndi

from ..arrays import Array, FloatImage, Mask
from ..threads import kernel
from .nms import thin_edges
from .skeleton import skeleton

# Clockwise from the east, so that a side is even, a corner is odd, and the way back is four further on.
_STEPS = np.array([(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)])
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
    lines = skeleton(strength > 0)
    offsets = _STEPS @ (strength.shape[1], 1)
    pixels = np.flatnonzero(lines)

    linked = lines.ravel()[pixels[:, None] + offsets]
    # A corner that a side also reaches would turn every step of a staircase into a junction.
    linked[:, 1::2] &= ~(linked[:, 0::2] | np.roll(linked[:, 0::2], -1, axis=1))
    ways, is_stop = np.zeros(lines.size, np.uint8), np.zeros(lines.size, bool)
    ways[pixels] = np.packbits(linked, axis=1, bitorder="little")[:, 0]
    is_stop[pixels] = linked.sum(axis=1) != 2

    # What is left after the walks from ends and junctions is loops.
    origins = np.concatenate([pixels[is_stop[pixels]], pixels])
    walked, is_last = np.empty(linked.sum(), np.int64), np.zeros(linked.sum(), bool)
    count = _walk(origins, ways, is_stop, offsets, walked, is_last)
    walked, is_last = walked[:count], is_last[:count]
    return Chains(_centred(walked, strength, offsets), strength.ravel()[walked], is_last)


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


def _centred(pixels: Array, strength: FloatImage, offsets: Array) -> Array:
    """Move each pixel to the centre of mass of its neighbourhood, except at an end, which would only retreat."""
    around = strength.ravel()[pixels[:, None] + offsets]
    shift = np.einsum("nk,kd->nd", around, _STEPS) / (around.sum(axis=1) + strength.ravel()[pixels])[:, None]
    shift[np.count_nonzero(around, axis=1) < 2] = 0
    return np.column_stack(np.divmod(pixels, strength.shape[1])) - 1 + shift


@kernel
def _walk(origins: Array, ways: Array, is_stop: Mask, offsets: Array, walked: Array, is_last: Mask) -> int:
    """Use up the links in `ways`, a bit for each direction. Return how many pixels were written to `walked`."""
    count = 0
    for origin in origins:
        while ways[origin]:
            at = walked[count] = origin
            count += 1
            while ways[at]:
                way = 0
                while not ways[at] >> way & 1:
                    way += 1
                ways[at] ^= 1 << way
                at += offsets[way]
                ways[at] ^= 1 << (way + 4) % 8
                walked[count] = at
                count += 1
                if is_stop[at]:
                    break
            is_last[count - 1] = True
    return count
