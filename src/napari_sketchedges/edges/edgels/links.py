"""Which edgel follows which along a curve.

A state is an edgel and a way to leave it. They are numbered: those that leave ahead, those that leave behind, and the
end of every curve, which leads to itself.
"""

from functools import partial

import numpy as np

from ...core.arrays import Array, FloatImage
from ...core.threads import in_bands, kernel
from .candidates import Edgels

LINK_RADIUS = 2
"""How far the next edgel of a curve may lie, so that a gap of one pixel is crossed."""
_STEPS = np.array(list(np.ndindex(2 * LINK_RADIUS + 1, 2 * LINK_RADIUS + 1))) - LINK_RADIUS
_STEPS = _STEPS[_STEPS.any(axis=1)]


def link(edgels: Edgels, scores: FloatImage) -> Array:
    """The state that follows each state."""
    height, width = (side + 2 * LINK_RADIUS for side in edgels.shape)
    numbers = np.full(height * width, -1, np.int32)
    places = (edgels.rows + LINK_RADIUS) * width + (edgels.columns + LINK_RADIUS)
    numbers[places] = np.arange(len(edgels))
    following = np.full(2 * len(edgels) + 1, 2 * len(edgels), np.uint32)
    offsets = _STEPS @ [width, 1]
    in_bands(partial(_choose_links, numbers, places, offsets, edgels.normals, scores, following), len(edgels))
    return following


def smooth_along(edgels: Edgels, values: FloatImage, scores: FloatImage, times: int) -> FloatImage:
    """Average each value with those of the two edgels that it links to, several times over."""
    following = link(edgels, scores)[:-1].reshape(2, -1)
    neighbours = np.where(following == following.size, np.arange(len(edgels)), following % len(edgels))
    for _ in range(times):
        values = (values + values[neighbours[0]] + values[neighbours[1]]) / 3
    return values


@kernel
def _choose_links(
    numbers: Array,
    places: Array,
    offsets: Array,
    normals: FloatImage,
    scores: FloatImage,
    following: Array,
    start: int,
    stop: int,
) -> None:
    """Each way, go to the neighbour that is nearest, best aligned and strongest.

    Which pixels hold a neighbour, and which is best, cannot be foreseen, so neither is asked with a branch.
    """
    count, taken = len(places), np.empty(len(offsets), np.uint32)
    for i in range(start, stop):
        found = np.uint64(0)
        for step in range(len(_STEPS)):
            taken[found] = step
            found += np.uint64(numbers[np.uint64(places[i] + offsets[step])] >= 0)
        best_ahead = best_behind = 0.0
        ahead = behind = 2 * count
        for k in range(found):
            down, along = _STEPS[taken[k], 0], _STEPS[taken[k], 1]
            j = np.uint32(numbers[np.uint64(places[i] + offsets[taken[k]])])
            squared = down * down + along * along
            advance = down * normals[1, i] - along * normals[0, i]
            onward = down * normals[1, j] - along * normals[0, j]
            is_near_tangent = advance * advance >= 0.25 * squared  # Within 60°.
            merit = is_near_tangent * abs(advance * onward) / (squared * squared) * (scores[j] + 0.01)
            signed, state = np.copysign(merit, advance), np.int64(j) + count * (onward <= 0)
            ahead += (signed > best_ahead) * (state - ahead)
            behind += (signed < best_behind) * (state - behind)
            best_ahead, best_behind = max(best_ahead, signed), min(best_behind, signed)
        following[i], following[count + i] = ahead, behind
