"""Growing a regression tree on byte features.

A byte has 256 values, so the best split can be read from a histogram. scikit-learn finds the same split by sorting,
which takes ten times as long.
"""

import numpy as np

from ...core.arrays import Array, ByteImage, FloatImage
from ...core.threads import kernel
from ..trees import LEAF, Trees

MIN_ROWS_PER_LEAF = 12
_LEAST_GAIN = 1e-9
"""As a share of a node's weight. Less is rounding, in a node whose targets are all alike."""


def grow_tree(
    columns: ByteImage, targets: FloatImage, weights: FloatImage, depth: int, tries: int, rng: np.random.Generator
) -> Trees:
    """Minimise the weighted squared error. Each split chooses among `tries` random features that vary there."""
    most = 2 ** (depth + 1) - 1
    orders = rng.permuted(np.tile(np.arange(len(columns)), (most // 2, 1)), axis=1)
    feature, threshold = np.full(most, LEAF, np.int32), np.zeros(most, np.int16)
    amounts = np.column_stack([weights, weights * targets, np.ones_like(weights), np.zeros_like(weights)])
    size = _grow(columns, amounts.astype(np.float64), depth, orders, tries, feature, threshold)
    return Trees(feature[:size], threshold[:size], np.array([size], np.int32))


@kernel
def _grow(
    columns: ByteImage, amounts: Array, depth: int, orders: Array, tries: int, feature: Array, threshold: Array
) -> int:
    """Fill in the nodes in breadth-first order, and return their number."""
    rows, histogram = np.arange(columns.shape[1]).astype(np.uint32), np.empty((256, 4))
    nodes = [(0, len(rows), 0)]
    for node in range(len(feature)):
        if node == len(nodes):
            break
        start, stop, level = nodes[node]
        if level == depth or stop - start < 2 * MIN_ROWS_PER_LEAF:
            continue
        own, best, tried = rows[start:stop], 0.0, 0
        own_amounts = amounts[own]
        for candidate in orders[node]:
            histogram[:] = 0
            column = columns[candidate]
            for i in range(len(own)):
                value = column[own[i]]
                for k in range(4):
                    histogram[value, k] += own_amounts[i, k]
            gain, limit = _best_split(histogram)
            if gain > best:
                best, feature[node], threshold[node] = gain, candidate, limit
            tried += histogram[column[own[0]], 2] < len(own)
            if tried == tries:
                break
        if best > 0:
            goes_second = columns[feature[node]][own] > threshold[node]
            first = own[~goes_second]
            rows[start:stop] = np.concatenate((first, own[goes_second]))
            nodes.append((start, start + len(first), level + 1))
            nodes.append((start + len(first), stop, level + 1))
    return len(nodes)


@kernel
def _best_split(histogram: Array) -> tuple[float, int]:
    """The fall in error, and the threshold, which lies midway between the values on its two sides."""
    weight, total, count = histogram[:, 0].sum(), histogram[:, 1].sum(), histogram[:, 2].sum()
    weight_below = total_below = count_below = best = 0.0
    previous = limit = 0
    for value in range(len(histogram)):
        if not histogram[value, 2]:
            continue
        if MIN_ROWS_PER_LEAF <= count_below <= count - MIN_ROWS_PER_LEAF:
            gain = (total_below * weight - total * weight_below) ** 2 / (
                weight * weight_below * (weight - weight_below)
            )
            if gain > max(best, _LEAST_GAIN * weight):
                best, limit = gain, (previous + value) // 2
        weight_below, total_below = weight_below + histogram[value, 0], total_below + histogram[value, 1]
        count_below, previous = count_below + histogram[value, 2], value
    return best, limit
