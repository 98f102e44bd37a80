"""Following lines one pixel wide, from each end or junction to the next."""

import numpy as np

from ..arrays import Array, ByteImage, Mask
from ..threads import kernel

STEPS = np.array([(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)])
"""Clockwise from the east, so that a side is even, a corner is odd, and the way back is four further on."""


def skeleton_chains(lines: Mask) -> tuple[Array, Mask]:
    """The chains of a skeleton that keeps off the border, as `follow_links` gives them."""
    pixels = np.flatnonzero(lines)
    linked = lines.ravel()[pixels[:, None] + STEPS @ (lines.shape[1], 1)]
    # A corner that a side also reaches would turn every step of a staircase into a junction.
    linked[:, 1::2] &= ~(linked[:, 0::2] | np.roll(linked[:, 0::2], -1, axis=1))
    links = np.zeros(lines.shape, np.uint8)
    links.ravel()[pixels] = np.packbits(linked, axis=1, bitorder="little")[:, 0]
    return follow_links(links)


def follow_links(links: ByteImage) -> tuple[Array, Mask]:
    """Return the flat indices of all chains, end to end, and which of them is the last of its chain.

    `links` has a bit for each of `STEPS`, set at both ends of a link. They are used up. A junction appears in each of
    its chains, and a loop's start twice.
    """
    flat, points = links.ravel(), np.flatnonzero(links != 0)
    degrees, is_stop = np.bitwise_count(flat[points]), np.zeros(flat.size, bool)
    is_stop[points] = degrees != 2
    # What is left after the walks from ends and junctions is loops.
    origins, most = np.concatenate([points[degrees != 2], points]), int(degrees.sum())
    walked, is_last = np.empty(most, np.int64), np.zeros(most, bool)
    count = _walk(origins, flat, is_stop, STEPS @ (links.shape[1], 1), walked, is_last)
    return walked[:count], is_last[:count]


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
