"""Context features from the regions that the edges enclose. All lie in 0..1.

The image is smoothed with the edges as walls. An edgel on a closed outline then parts two different mean colours,
and the smoothing on each side has drawn on an area that lies away from it. Beside a stray edgel, both sides mix.
"""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import FloatImage
from ...core.threads import kernel
from .appearance import SIDE_DISTANCE, column_norms, ordered
from .candidates import Edgels

_STAGES = ((1, 2, 4, 2), (8, 16, 4, 1))
"""The steps of the smoothing, at half size. Features are read after each stage."""
ENCLOSURE_REACH = 2 * sum(map(sum, _STAGES)) + 8
"""All the steps at full size, and 8 pixels for sampling the sides."""
_RUN = 1024
"""Pixels that are mixed at a time, so that their weights stay in the cache for every plane."""


def enclosure_features(edgels: Edgels, walls: FloatImage, signals: FloatImage, squarings: int) -> Iterator[FloatImage]:
    """`walls` is the thin map and, like `signals`, at half size. With more `squarings`, weaker edges count as walls."""
    openness = 1 - np.minimum(2 * walls, 0.999)
    for _ in range(squarings):
        openness = openness * openness
    # Small weights would turn denormal in the products, and those are slow.
    openness = np.maximum(openness, 1e-3)
    conductances = [_conductances(np.sqrt(openness), axis) for axis in (0, 1)]
    # The first two planes hold where each pixel's weights are centred, from the pixel.
    state = np.concatenate([np.zeros((2, *openness.shape), np.float32), signals])
    spare, travelled = np.empty_like(state), 0
    for stage in _STAGES:
        for step in stage:
            for axis in (0, 1):
                shift = step * (1 if axis else openness.shape[1])
                flat, result = state.reshape(len(state), -1), spare.reshape(len(state), -1)
                _mix(flat, conductances[axis][step.bit_length() - 1], shift, axis, step, result)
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


def _conductances(openness: FloatImage, axis: int) -> FloatImage:
    """For steps of 1, 2, 4 and so on, how freely each pixel mixes with the one that far on along `axis`."""
    result = np.zeros((max(map(max, _STAGES)).bit_length(), *openness.shape), np.float32)
    for index, shorter in enumerate([openness, *result[:-1]]):
        step = max(2**index // 2, 1)
        _multiply_shifted(shorter, 0 if axis else step, step if axis else 0, result[index])
    return result.reshape(len(result), -1)


@kernel
def _multiply_shifted(weights: FloatImage, down: int, along: int, product: FloatImage) -> None:
    for y in range(len(weights) - down):
        near, far, out = weights[y], weights[y + down, along:], product[y]
        for x in range(len(far)):
            value = near[x] * far[x]
            out[x] = value if value > np.float32(1e-6) else np.float32(0)


@kernel
def _mix(state: FloatImage, conductance: FloatImage, shift: int, axis: int, step: int, result: FloatImage) -> None:
    """Average each pixel with those `shift` before and after it in the flat planes, as far as the walls allow."""
    size = len(conductance)
    far = min(shift, size)
    ahead, behind, weight = np.zeros(_RUN, np.float32), np.zeros(_RUN, np.float32), np.empty(_RUN, np.float32)
    start = 0
    while start < size:
        # Within a run, every pixel has a neighbour on a side, or none has.
        has_ahead, has_behind = start < size - far, start >= far
        stop = min(start + _RUN, size - far if has_ahead else size, size if has_behind else far)
        length = np.uint64(stop - start)
        here, after, before = np.uint64(start), np.uint64(start + far * has_ahead), np.uint64(start - far * has_behind)
        for i in range(length):
            ahead[i] = conductance[here + i] * np.float32(has_ahead)
            behind[i] = conductance[before + i] * np.float32(has_behind)
            weight[i] = np.float32(1) / (np.float32(1) + ahead[i] + behind[i])
        for plane in range(len(state)):
            moved, values, out = np.float32(step if plane == axis else 0), state[plane], result[plane]
            for i in range(length):
                mixed = values[here + i] + ahead[i] * (values[after + i] + moved)
                out[here + i] = (mixed + behind[i] * (values[before + i] - moved)) * weight[i]
        start = stop
