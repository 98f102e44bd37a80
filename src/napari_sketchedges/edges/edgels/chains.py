"""Context features from following each edgel's curve both ways. All lie in 0..1."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Array, FloatImage
from ...core.image.filters import signed_root
from ...core.threads import kernel
from .appearance import SIDE_DISTANCE, column_norms, ordered
from .candidates import Edgels

LINK_RADIUS = 2
"""How far the next edgel of a curve may lie, so that a gap of one pixel is crossed."""
_DOUBLINGS = 5
"""A curve is followed for up to 2⁵ edgels each way."""
CHAIN_REACH = LINK_RADIUS * 2**_DOUBLINGS + 8
"""The longest curve, and 8 pixels for sampling the sides of its last edgel."""


def chain_features(edgels: Edgels, scores: FloatImage, signals: FloatImage) -> Iterator[FloatImage]:
    """Sum the scores, and the step in `signals` (at half size), over 4 to 32 edgels each way.

    A state is an edgel and a way to leave it. The last state is the end, which leads to itself. Each round of
    pointer doubling makes every state's sums cover twice as many steps.
    """
    count = len(edgels)
    following = _link(edgels, scores)
    step = np.subtract(*edgels.sides(signals, 1, 2 * SIDE_DISTANCE))
    tangent = np.array([edgels.normals[1], -edgels.normals[0]])
    unsigned, signed = np.array([np.ones_like(scores), scores]), np.concatenate([tangent, step])
    own = np.block(
        [[unsigned, unsigned, np.zeros((2, 1), np.float32)], [signed, -signed, np.zeros((len(signed), 1), np.float32)]]
    )
    sums = own.take(following, axis=1)
    for doubling in range(1, _DOUBLINGS + 1):
        sums += sums.take(following, axis=1)
        following = following.take(following)
        if doubling == 1:
            continue
        ahead, behind, steps = sums[:, :count], sums[:, count:-1], 2**doubling
        total = unsigned + ahead[:2] + behind[:2]
        mean_score, mean = total[1:] / total[0], (signed + ahead[2:] - behind[2:]) / total[0]
        yield np.sqrt(ordered(ahead[1:2], behind[1:2]) / steps)
        yield np.sqrt(total / (2 * steps + 1))
        yield np.sqrt(mean_score)
        yield signed_root(mean_score - scores)
        yield column_norms(mean[:2]) ** 4
        yield np.sqrt(np.concatenate([column_norms(mean[2:-1]), np.abs(mean[-1:])]))


def smooth_along(edgels: Edgels, values: FloatImage, scores: FloatImage, times: int) -> FloatImage:
    """Average each value with those of the two edgels that it links to, several times over."""
    following = _link(edgels, scores)[:-1].reshape(2, -1)
    neighbours = np.where(following == following.size, np.arange(len(edgels)), following % len(edgels))
    for _ in range(times):
        values = (values + values[neighbours[0]] + values[neighbours[1]]) / 3
    return values


def _link(edgels: Edgels, scores: FloatImage) -> Array:
    """The state that follows each state: those that leave ahead, those that leave behind, and the end."""
    numbers = np.full(np.add(edgels.shape, 2 * LINK_RADIUS), -1, np.int32)
    numbers[edgels.rows + LINK_RADIUS, edgels.columns + LINK_RADIUS] = np.arange(len(edgels))
    following = np.full(2 * len(edgels) + 1, 2 * len(edgels), np.intp)
    _choose_links(numbers, edgels.rows, edgels.columns, edgels.normals, scores, following)
    return following


@kernel
def _choose_links(
    numbers: Array, rows: Array, columns: Array, normals: FloatImage, scores: FloatImage, following: Array
) -> None:
    """Each way, go to the neighbour that is nearest, best aligned and strongest."""
    count = len(rows)
    for i in range(count):
        best_ahead = best_behind = 0.0
        for down in range(-LINK_RADIUS, LINK_RADIUS + 1):
            for along in range(-LINK_RADIUS, LINK_RADIUS + 1):
                j = numbers[rows[i] + LINK_RADIUS + down, columns[i] + LINK_RADIUS + along]
                if j < 0 or j == i:
                    continue
                squared = down * down + along * along
                advance = down * normals[1, i] - along * normals[0, i]
                if advance * advance < 0.25 * squared:  # More than 60° off the tangent.
                    continue
                onward = down * normals[1, j] - along * normals[0, j]
                merit = abs(advance * onward) / (squared * squared) * (scores[j] + 0.01)
                state = j if onward > 0 else count + j
                if advance > 0 and merit > best_ahead:
                    best_ahead, following[i] = merit, state
                elif advance < 0 and merit > best_behind:
                    best_behind, following[count + i] = merit, state
