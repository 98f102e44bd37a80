"""The least charge of a path to each node (Bellman and Ford), where charges and whole cycles may be negative.

Segment s has the charge `own[s]`. Link k joins the ends of the nodes `ends[k]`, and has the charge `charges[k]`.
"""

import numpy as np

from ..core.arrays import Array
from ..core.threads import kernel

CHECK_EVERY = 8
"""A node that has been updated this many more times looks for a negative cycle behind it."""
NONE = -1


def least_charges(own: Array, ends: Array, charges: Array, floor: float) -> Array:
    """For each node, a lower bound on the charge of any path that ends with it and never dips below `floor`."""
    return _relax(own, ends, charges, floor)[0]


def strands(own: Array, ends: Array, charges: Array) -> Array:
    """Share the segments out among negative cycles first, then the paths of least charge. Return each one's share."""
    least, previous, strand = _relax(own, ends, charges, -np.inf)
    _claim_paths(np.argsort(least), previous, strand)
    return strand


@kernel
def _relax(own: Array, ends: Array, charges: Array, floor: float) -> tuple[Array, Array, Array]:
    """A negative cycle drops to the floor. Without a floor it becomes a strand, and leaves the graph."""
    count = 2 * len(own)
    least, strand, next_arc = np.empty(count), np.empty(len(own), np.int64), np.empty(ends.size, np.int64)
    previous, first_arc, updates = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.int64)
    queue, is_queued, visit = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.int64)
    front = waiting = search = 0
    for node in range(count):
        least[node] = max(own[node >> 1], floor)
        previous[node] = first_arc[node] = strand[node >> 1] = NONE
        updates[node] = visit[node] = 0
        queue[waiting], is_queued[node] = node, least[node] < 0
        waiting += is_queued[node]
    for arc in range(ends.size):
        tail = ends[arc >> 1, arc & 1]
        next_arc[arc], first_arc[tail] = first_arc[tail], arc

    while waiting:
        tail = queue[front]
        front, waiting, is_queued[tail] = (front + 1) % count, waiting - 1, 0
        updates[tail] += 1
        if updates[tail] % CHECK_EVERY == 0:
            search += 1
            behind = tail
            while behind != NONE and visit[behind] != search:
                visit[behind], behind = search, previous[behind]
            if behind != NONE and floor == -np.inf:
                node = behind
                while previous[node] != NONE:
                    strand[node >> 1], previous[node], node = behind, NONE, previous[node]
            elif behind == tail:
                least[tail], previous[tail] = floor, NONE
        arc = first_arc[tail] if strand[tail >> 1] == NONE else NONE
        while arc != NONE:
            head = ends[arc >> 1, 1 - (arc & 1)] ^ 1
            charge = max(least[tail] + charges[arc >> 1] + own[head >> 1], floor)
            if charge < least[head] and strand[head >> 1] == NONE:
                least[head], previous[head] = charge, tail
                if charge < 0 and not is_queued[head]:
                    queue[(front + waiting) % count] = head
                    waiting, is_queued[head] = waiting + 1, 1
            arc = next_arc[arc]
    return least, previous, strand


@kernel
def _claim_paths(order: Array, previous: Array, strand: Array) -> None:
    for last in order:
        node = last
        while node != NONE and (strand[node >> 1] == NONE or strand[node >> 1] == last):
            strand[node >> 1], previous[node], node = last, NONE, previous[node]
