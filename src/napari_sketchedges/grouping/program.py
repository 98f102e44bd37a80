"""The linear program that finds the cheapest contour of a cluster. Only this module imports cvxopt.

Each arc carries a flow y, and has the weight w and length l of its link and of the segment that it enters. A hub stands
for loose ends: an arc from it adds `open_cost`, and an arc to it is free. Charnes and Cooper's substitution turns the
least ratio of weight to length into

    minimise Σ w·y   subject to   inflow = outflow at each node,   Σ l·y = constant,   y ≥ 0.

Every vertex of this program is one simple cycle: an open contour if it passes the hub, and a closed one if not.
"""

from typing import NamedTuple

import numpy as np
from cvxopt import glpk, matrix, spmatrix

from ..core.arrays import Array
from ..core.errors import SketchEdgesError
from .graph import Graph
from .screening import Cluster

TIME_LIMIT = 20
"""Seconds for one program. GLPK holds the interpreter, so nothing can cancel it meanwhile."""
NO_LINK = -1


class Cycle(NamedTuple):
    """A contour as a walk through the graph."""

    nodes: Array
    links: Array
    """The link that follows each node. An open contour has one fewer."""
    cost: float

    @property
    def closed(self) -> bool:
        return len(self.links) == len(self.nodes)


def cheapest_cycle(graph: Graph, cluster: Cluster) -> Cycle | None:
    """Solve the program. None means that there is no contour."""
    nodes = (2 * cluster.segments[:, None] + (0, 1)).ravel()
    hub = len(nodes)
    a, b = np.searchsorted(nodes, graph.links[cluster.links]).T
    last = np.flatnonzero(cluster.may_end)
    hubs = np.full(len(last), hub)

    # The arcs: each link one way, each link the other way, from the hub, and to the hub.
    tails = np.concatenate([a, b, hubs, last])
    heads = np.concatenate([b ^ 1, a ^ 1, last ^ 1, hubs])
    if not len(tails):
        return None
    links = np.concatenate([cluster.links, cluster.links, np.full(2 * len(last), NO_LINK)])
    linking, entering = links != NO_LINK, heads != hub
    entered = nodes[heads[entering]] >> 1
    weight, length = np.where(tails == hub, graph.open_cost, 0.0), np.zeros(len(tails))
    weight[linking], length[linking] = graph.link_weight[links[linking]], graph.link_length[links[linking]]
    weight[entering] += graph.segment_weight[entered]
    length[entering] += graph.segment_length[entered]

    flow = _solve(tails, heads, weight, length, hub)
    if flow is None:
        return None
    arcs = _follow(flow, tails, heads, hub)
    visits = arcs[tails[arcs] != hub]
    return Cycle(nodes[tails[visits]], links[visits[linking[visits]]], float(weight[arcs].sum() / length[arcs].sum()))


def _solve(tails: Array, heads: Array, weight: Array, length: Array, hub: int) -> Array | None:
    count = len(weight)
    arcs = np.arange(count)
    # The hub's balance follows from the others, so its row holds the lengths instead.
    values = np.concatenate([heads != hub, -1.0 * (tails != hub), length])
    rows, columns = np.concatenate([heads, tails, np.full(count, hub)]), np.concatenate([arcs, arcs, arcs])
    equalities = spmatrix(matrix(values), matrix(rows), matrix(columns), (hub + 1, count))
    totals = matrix(0.0, (hub + 1, 1))
    totals[hub] = float(length.sum())  # Flows of 1 or more stay clear of the solver's tolerances.
    at_least_zero = spmatrix(-1.0, matrix(arcs), matrix(arcs)), matrix(0.0, (count, 1))

    options = {"msg_lev": "GLP_MSG_OFF", "presolve": "GLP_ON", "pricing": "GLP_PT_STD", "tm_lim": 1000 * TIME_LIMIT}
    status, flow, *_ = glpk.lp(matrix(weight), *at_least_zero, equalities, totals, options=options)
    if status == "primal infeasible":
        return None
    if status != "optimal":
        raise SketchEdgesError(
            f"A contour must be found within {TIME_LIMIT} s, but the solver gave up on a tangle of {hub // 2:,} "
            "segments. Raise the threshold, or narrow the gap."
        )
    return np.asarray(flow).ravel()


def _follow(flow: Array, tails: Array, heads: Array, hub: int) -> Array:
    """The arcs of the cycle that carries the flow, in order, from the hub if it is on the way."""
    used = np.flatnonzero(flow > flow.max() / 2)
    arc_from = dict(zip(tails[used].tolist(), used.tolist(), strict=True))
    arcs = [arc_from.get(hub, used[0])]
    for _ in used[1:]:
        arcs.append(arc_from[heads[arcs[-1]]])
    return np.array(arcs)
