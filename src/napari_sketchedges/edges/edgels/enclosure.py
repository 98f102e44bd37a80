"""Context features from the regions that the edges enclose. All lie in 0..1.

The image is smoothed with the edges as walls. An edgel on a closed outline then parts two different mean colours,
and the smoothing on each side has drawn on an area that lies away from it. Beside a stray edgel, both sides mix.
"""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import FloatImage
from ...core.image.filters import halve
from ...core.threads import kernel
from .appearance import SIDE_DISTANCE, column_norms, ordered
from .candidates import Edgels

_STAGES = ((1, 2, 4, 2), (8, 16, 4, 1))
"""The steps of the smoothing, at half size. Features are read after each stage."""
ENCLOSURE_REACH = 2 * sum(map(sum, _STAGES)) + 8
"""All the steps at full size, and 8 pixels for sampling the sides."""


def enclosure_features(edgels: Edgels, scores: FloatImage, signals: FloatImage, squarings: int) -> Iterator[FloatImage]:
    """`signals` are at half size. The more `squarings` of the openness, the weaker the edges that count as walls."""
    openness = 1 - np.minimum(2 * halve(edgels.draw(scores)), 0.999)
    for _ in range(squarings):
        openness = openness * openness
    # Small weights would turn denormal in the products, and those are slow.
    openness = np.maximum(openness, 1e-3)
    conductances = [_conductances(openness, axis, max(map(max, _STAGES))) for axis in (0, 1)]
    # The first two planes hold where each pixel's weights are centred, from the pixel.
    state = np.concatenate([np.zeros((2, *openness.shape), np.float32), signals])
    spare, travelled = np.empty_like(state), 0
    for stage in _STAGES:
        for step in stage:
            for axis in (0, 1):
                shift = step * (1 if axis else openness.shape[1])
                _mix(
                    state.reshape(len(state), -1),
                    conductances[axis][step].ravel(),
                    shift,
                    axis,
                    step,
                    spare.reshape(len(state), -1),
                )
                state, spare = spare, state
        travelled += max(stage)
        bright, dark = edgels.sides(state, 1, 2 * SIDE_DISTANCE)
        centroid_offsets = [
            sign * (side[:2] * edgels.normals).sum(axis=0, keepdims=True) / travelled
            for sign, side in ((1, bright), (-1, dark))
        ]
        difference = bright - dark
        yield 0.3 + 0.7 * ordered(*centroid_offsets)
        yield 0.2 + 0.5 * (centroid_offsets[0] + centroid_offsets[1])
        yield column_norms(difference[:2]) / (2 * travelled)
        yield np.sqrt(np.concatenate([column_norms(difference[2:-1]), np.abs(difference[2:])]))


def _conductances(openness: FloatImage, axis: int, longest: int) -> dict[int, FloatImage]:
    """For each step, how freely each pixel mixes with the one that far on along `axis`."""

    def times_shifted(weights: FloatImage, step: int) -> FloatImage:
        product = np.zeros_like(weights)
        near, far = ((slice(None),) * axis + (span,) for span in (slice(None, -step), slice(step, None)))
        product[near] = weights[near] * weights[far]
        return product * (product > 1e-6)

    conductances, step = {1: times_shifted(np.sqrt(openness), 1)}, 1
    while step < longest:
        conductances[2 * step] = times_shifted(conductances[step], step)
        step *= 2
    return conductances


@kernel
def _mix(state: FloatImage, conductance: FloatImage, shift: int, axis: int, step: int, result: FloatImage) -> None:
    """Average each pixel with those `shift` before and after it in the flat planes, as far as the walls allow."""
    size = len(conductance)
    shared, far = np.uint64(max(size - shift, 0)), np.uint64(shift)
    weight = np.ones(size, np.float32)
    for i in range(shared):
        weight[i] += conductance[i]
    for i in range(shared):
        weight[i + far] += conductance[i]
    for i in range(size):
        weight[i] = np.float32(1) / weight[i]
    for plane in range(len(state)):
        moved = np.float32(step if plane == axis else 0)
        for i in range(size):
            result[plane, i] = state[plane, i]
        for i in range(shared):
            result[plane, i] += conductance[i] * (state[plane, i + far] + moved)
        for i in range(shared):
            result[plane, i + far] += conductance[i] * (state[plane, i] - moved)
        for i in range(size):
            result[plane, i] *= weight[i]
