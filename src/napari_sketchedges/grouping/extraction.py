"""Greedy extraction: take the cheapest contour, remove its segments, and repeat.

Solving the whole graph for each contour would take minutes. Screening at a cost splits it into clusters that cannot
affect each other below that cost, and a cluster that is still large is worked through in two halves of the range.
Once the range is too narrow to matter, such a cluster is untangled into strands, which are solved one by one.
"""

from collections.abc import Iterator

import numpy as np

from ..core.progress import Progress, silent
from .graph import Graph
from .program import Cycle, cheapest_cycle
from .screening import Cluster, Screen

SMALL = 100
"""A cluster with this many links or fewer goes straight to the solver."""
TIE = 0.002
"""In a cluster that stays larger, such as a mesh, contours whose costs are this close may come in either order.

It widens while cuts outnumber contours, as they do in dense noise, where a strict order would take hours.
"""


def extract_cycles(graph: Graph, highest: float, progress: Progress = silent) -> Iterator[Cycle]:
    """Yield every contour that costs up to `highest`, in no set order."""
    screen = Screen(graph)
    # Progress counts the segments whose own cost is low enough, as most of their length ends up in contours.
    promise = np.maximum(highest * graph.segment_length - graph.segment_weight, 0)
    taken, total = 0.0, max(promise.sum(), 1.0)
    for cycle in _extract(screen, screen.everything(), 0.0, highest):
        progress(min(taken / total, 1.0), "Grouping contours")
        if cycle is not None:
            taken += promise[cycle.nodes >> 1].sum()
            yield cycle


def _extract(screen: Screen, whole: Cluster, low: float, high: float, untangle: bool = True) -> Iterator[Cycle | None]:
    """Take the contours that cost up to `high`, given that none is left below `low`. Other work yields None."""
    clusters = screen.clusters(whole, high)
    while clusters:
        yield None
        cluster = clusters.pop()
        is_large, free = len(cluster.links) > SMALL, screen.count_free(cluster)
        if is_large and high - low > TIE * max(1, screen.cuts - screen.contours):
            yield from _extract(screen, cluster, low, (low + high) / 2)
            yield from _extract(screen, cluster, (low + high) / 2, high)
            continue
        if is_large and untangle:
            yield from _extract(screen, screen.untangled(cluster, high), low, high, untangle=False)
        if screen.count_free(cluster) == free:
            cycle = cheapest_cycle(screen.graph, cluster)
            if cycle is None or cycle.cost > high:
                continue
            if (link := link_to_cut(cycle, screen.graph)) is not None:
                screen.cut(link)
            else:
                screen.take(cycle.nodes >> 1)
                yield cycle
        clusters += screen.clusters(cluster, high)


def link_to_cut(cycle: Cycle, graph: Graph) -> int | None:
    """If a cycle turns round in a loop and runs back along a segment, the dearer link of its shortest such loop."""
    segments = (cycle.nodes >> 1).tolist()
    if len(set(segments)) == len(segments):
        return None
    seen: dict[int, int] = {}
    loops = []
    # A closed cycle's shortest loop may span its start.
    for step, segment in enumerate(segments * (1 + cycle.closed)):
        if segment in seen:
            loops.append((step - seen[segment], seen[segment]))
        seen[segment] = step
    steps, start = min(loops)
    stem = cycle.links[[start % len(segments), (start + steps - 1) % len(segments)]]
    return int(stem[graph.link_weight[stem].argmax()])
