"""Context features from following each edgel's curve both ways. All lie in 0..1."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Array, FloatImage
from ...core.image.quantising import signed_root
from ...core.threads import kernel
from .appearance import SIDE_DISTANCE, column_norms, ordered
from .candidates import Edgels
from .links import LINK_RADIUS

_DOUBLINGS = 5
"""A curve is followed for up to 2⁵ edgels each way."""
CHAIN_REACH = LINK_RADIUS * 2**_DOUBLINGS + 8
"""The longest curve, and 8 pixels for sampling the sides of its last edgel."""
_UNSIGNED, _WIDTH = 2, 8
"""Of what is summed, the first two (steps and scores) are the same either way. The rest (the tangent, and the steps in
up to four signals) change sign."""


def chain_features(
    edgels: Edgels, following: Array, scores: FloatImage, signals: FloatImage, chosen: Array
) -> Iterator[FloatImage]:
    """Sum the scores, and the step in `signals` (at half size), over 4 to 32 edgels each way from the `chosen`."""
    step = np.subtract(*edgels.sides(signals, 1, 2 * SIDE_DISTANCE))
    own = np.concatenate([[np.ones_like(scores), scores, edgels.normals[1], -edgels.normals[0]], step])
    sums = np.empty((_DOUBLINGS - 1, 2, len(own), len(chosen)), np.float32)
    _sum_along(own, following, chosen, sums)
    unsigned, signed = np.split(own.take(chosen, axis=1), [_UNSIGNED])
    for doubling, (ahead, behind) in enumerate(sums, start=2):
        steps = 2**doubling
        total = unsigned + ahead[:2] + behind[:2]
        mean_score, mean = total[1:] / total[0], (signed + ahead[2:] - behind[2:]) / total[0]
        yield np.sqrt(ordered(ahead[1:2], behind[1:2]) / steps)
        yield np.sqrt(total / (2 * steps + 1))
        yield np.sqrt(mean_score)
        yield signed_root(mean_score - unsigned[1])
        yield column_norms(mean[:2]) ** 4
        yield np.sqrt(np.concatenate([column_norms(mean[2:-1]), np.abs(mean[-1:])]))


@kernel
def _sum_along(own: FloatImage, following: Array, chosen: Array, result: FloatImage) -> None:
    """Each round of pointer doubling makes every state's sums cover twice as many steps."""
    quantities, count = own.shape
    sums, spare = np.zeros((len(following), _WIDTH), np.float32), np.zeros((len(following), _WIDTH), np.float32)
    for i in range(count):
        for k in range(quantities):
            spare[i, k], spare[count + i, k] = own[k, i], own[k, i] if k < _UNSIGNED else -own[k, i]
    for state in range(len(following)):
        for k in range(_WIDTH):
            sums[state, k] = spare[following[state], k]
    for doubling in range(_DOUBLINGS):
        further = np.empty_like(following)
        for state in range(len(following)):
            other = following[state]
            further[state] = following[other]
            for k in range(_WIDTH):
                spare[state, k] = sums[state, k] + sums[other, k]
        sums, spare, following = spare, sums, further
        for way in range(2 if doubling else 0):
            for k in range(quantities):
                for i in range(len(chosen)):
                    result[doubling - 1, way, k, i] = sums[np.uint64(way * count + chosen[i]), k]
