"""Dropping what cannot be in the best contour, so that the linear programs are small.

Charge each segment and link its weight less `rate` times its length. If the best contour costs at most `rate`, no
stretch of it is charged less than −open_cost at its own cost, or that stretch would be a better open contour. So the
least charge of any path that ends at a node, floored at −open_cost, bounds what the best contour has paid on reaching
that node, and by symmetry what it pays after the node's reverse. A link goes if even these bounds leave it too dear.
"""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Mask
from ..core.disjoint_sets import join, number_sets
from ..core.threads import kernel
from .graph import Graph
from .relaxation import least_charges, strands

SLACK = 1e-9


class Cluster(NamedTuple):
    """Part of a graph. Both ends of each link are among the segments."""

    segments: Array
    """Indices, in rising order."""
    links: Array
    may_end: Mask
    """(n, 2): whether an open contour may end at each node of each segment."""


class Screen:
    """The part of a graph that is still unused, and the means to narrow it down."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._segment_is_free = np.ones(len(graph.segment_length), bool)
        self._link_is_free = np.ones(len(graph.links), bool)
        self._place = np.empty(len(graph.segment_length), np.int64)
        self.contours = self.cuts = 0

    def take(self, segments: Array) -> None:
        self._segment_is_free[segments] = False
        self.contours += 1

    def cut(self, link: int) -> None:
        self._link_is_free[link] = False
        self.cuts += 1

    def everything(self) -> Cluster:
        segments, links = np.flatnonzero(self._segment_is_free), np.flatnonzero(self._link_is_free)
        return Cluster(segments, links, np.ones((len(segments), 2), bool))

    def clusters(self, cluster: Cluster, rate: float) -> list[Cluster]:
        """The connected parts of a cluster that may hold its best contour, if that costs at most `rate`."""
        segments, links, own, ends, charges = self._charged(cluster, rate)
        floor = -self.graph.open_cost
        least = least_charges(own, ends, charges, floor)
        may_end = (least <= floor + SLACK).reshape(-1, 2)
        if not may_end.any():
            return []
        kept = least[ends[:, 0]] + charges + least[ends[:, 1]] <= floor + SLACK
        links, joined = links[kept], ends[kept] >> 1
        part = np.arange(len(segments))
        _connect(part, joined)
        # Every contour within the rate reaches the floor somewhere, so a part that never does has none.
        wanted = np.unique(part[may_end[:, 0] | may_end[:, 1]])
        groups = zip(_members(part, wanted), _members(part[joined[:, 0]], wanted), strict=True)
        return [Cluster(segments[inside], links[between], may_end[inside]) for inside, between in groups]

    def untangled(self, cluster: Cluster, rate: float) -> Cluster:
        """The cluster without the links between its strands. This keeps good contours, but maybe not the best."""
        _, links, own, ends, charges = self._charged(cluster, rate)
        first, second = strands(own, ends, charges)[ends.T >> 1]
        return cluster._replace(links=links[first == second])

    def count_free(self, cluster: Cluster) -> int:
        return int(self._segment_is_free[cluster.segments].sum() + self._link_is_free[cluster.links].sum())

    def _charged(self, cluster: Cluster, rate: float) -> tuple[Array, ...]:
        """The free segments and links, the segments' charges, and the links' ends (numbered afresh) and charges."""
        segments = cluster.segments[self._segment_is_free[cluster.segments]]
        self._place[cluster.segments] = -1
        self._place[segments] = np.arange(len(segments))
        links, ends, charges = _affordable(self.graph, cluster.links, self._link_is_free, self._place, rate)
        own = self.graph.segment_weight[segments] - rate * self.graph.segment_length[segments]
        return segments, links, own, ends, charges


def _members(part: Array, wanted: Array) -> list[Array]:
    """The indices in each wanted part."""
    order = part.argsort(kind="stable")
    starts, stops = part[order].searchsorted([wanted, wanted + 1])
    return [order[start:stop] for start, stop in zip(starts, stops, strict=True)]


@kernel
def _affordable(graph: Graph, links: Array, is_free: Mask, place: Array, rate: float) -> tuple[Array, Array, Array]:
    """The free links that cost less than two loose ends, with their nodes numbered by `place`, and their charges."""
    kept, ends, charges = np.empty(len(links), np.int64), np.empty((len(links), 2), np.int64), np.empty(len(links))
    count = 0
    for link in links:
        a, b = graph.links[link, 0], graph.links[link, 1]
        charge = graph.link_weight[link] - rate * graph.link_length[link]
        if is_free[link] and place[a >> 1] >= 0 and place[b >> 1] >= 0 and charge <= graph.open_cost + SLACK:
            kept[count], charges[count] = link, charge
            ends[count, 0], ends[count, 1] = 2 * place[a >> 1] + (a & 1), 2 * place[b >> 1] + (b & 1)
            count += 1
    return kept[:count], ends[:count], charges[:count]


@kernel
def _connect(part: Array, joined: Array) -> None:
    """Number the connected parts. On most calls SciPy would spend longer than this on its checks."""
    for link in range(len(joined)):
        join(part, joined[link, 0], joined[link, 1])
    number_sets(part)
