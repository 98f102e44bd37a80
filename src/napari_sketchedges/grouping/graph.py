"""The bidirected graph: which segments may follow each other, and at what cost."""

from math import atan2, log, sqrt
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.errors import SketchEdgesError
from ..core.settings.grouping import GAP, GroupSettings
from ..core.threads import kernel
from .segments import Segments

MAX_LINKS = 20_000_000
FREE_LINKS, LINKS_PER_SEGMENT = 500_000, 20
"""Beyond this allowance a plane is a dense pattern, not a map of edges. A photograph's segments have under ten each."""
SET_BACK = 6.0
"""A link's chord runs between points this far inside its segments, since a short gap has no reliable direction."""
MAX_OVERLAP = 1.5
"""How far a segment may start behind the end of the one before it, in pixels."""


class Graph(NamedTuple):
    """Segments and the links between them. A contour's cost is the sum of its weights over the sum of its lengths."""

    segment_weight: Array
    segment_length: Array
    links: Array
    """(m, 2) nodes whose ends are joined. Link (a, b) is the two arcs a → reverse of b, and b → reverse of a."""
    link_weight: Array
    link_length: Array
    open_cost: float
    """The weight that an open contour adds for its two ends."""


def highest_cost(settings: GroupSettings) -> float:
    """The cost of the weakest contour that is kept. It is below that of a gap, or contours would roam through noise."""
    return -log(settings.threshold) * settings.stop


def build_graph(segments: Segments, settings: GroupSettings, scale: float = 1.0) -> Graph:
    """Link the ends of segments that are within the widest gap and face each other.

    Lengths count in units of `scale` pixels, so that an enlarged picture has the same costs.
    """
    gap = settings.gap_pixels(scale) / scale
    segments = Segments(segments.points / scale, segments.ends, segments.length / scale, segments.weight / scale)
    tips = segments.points[segments.ends]
    length = np.repeat(segments.length, 2)
    heading = (tips - segments.points[segments.ends.reshape(-1, 2)[:, ::-1].ravel()]) / length[:, None]

    # In bands of rows, sorted by column, an end's later neighbours are one run in its band and one in the next.
    band_width = tips[:, 1].max(initial=0) + 2 * gap + 1
    key = tips[:, 0] // gap * band_width + tips[:, 1]
    nodes = np.argsort(key)
    reach = np.array([0, gap, band_width - gap, band_width + gap])
    runs = np.searchsorted(key[nodes], key[nodes, None] + reach, side="right")
    runs[:, 0] = np.arange(len(nodes)) + 1

    # Memory that is never written to costs nothing.
    each = LINKS_PER_SEGMENT * max(1, gap / GAP)
    capacity = min(FREE_LINKS + int(each * len(segments.length)), MAX_LINKS)
    links, terms = np.empty((capacity, 2), np.int32), np.empty((2, capacity))
    ends = np.column_stack([tips, heading, length])[nodes]
    prices = (-log(settings.threshold), settings.bending, settings.open_cost, highest_cost(settings))
    count = _link(nodes, ends, runs, gap, prices, links, terms)
    if count < 0:
        raise SketchEdgesError(
            f"These edges are too dense to group: {len(segments.length):,} segments may have {capacity:,} links "
            "between them, but they have more. Raise the threshold, narrow the gap, or crop the image."
        )
    return Graph(
        segments.weight, segments.length, links[:count], terms[0, :count], terms[1, :count], settings.open_cost
    )


@kernel
def elastica(alpha: float, beta: float) -> float:
    """About the least of length × ∫κ² ds for a curve that leaves its chord at angle `alpha` and meets it at `beta`."""
    return 4 * (alpha * alpha + alpha * beta + beta * beta)


@kernel
def _link(
    nodes: Array, ends: Array, runs: Array, widest: float, prices: tuple[float, ...], links: Array, terms: Array
) -> int:
    """Fill in the links with their weights and lengths. Return how many there are, or −1 if they do not fit."""
    gap_cost, bending, open_cost, highest = prices
    count = 0
    for a in range(len(nodes)):
        for run in (0, 2):
            for b in range(runs[a, run], runs[a, run + 1]):
                down, right = ends[b, 0] - ends[a, 0], ends[b, 1] - ends[a, 1]
                gap = sqrt(down * down + right * right)
                if gap > widest or nodes[a] ^ 1 == nodes[b]:
                    continue
                out_down, out_right, in_down, in_right = ends[a, 2], ends[a, 3], -ends[b, 2], -ends[b, 3]
                if down * (out_down + in_down) + right * (out_right + in_right) < -2 * MAX_OVERLAP:
                    continue
                back = min(SET_BACK, ends[a, 4] / 2, ends[b, 4] / 2)
                down += back * (out_down + in_down)
                right += back * (out_right + in_right)
                out_along, in_along = down * out_down + right * out_right, down * in_down + right * in_right
                # Past a right angle the formula for the elastica no longer holds.
                if out_along <= 0 or in_along <= 0:
                    continue
                alpha = atan2(down * out_right - right * out_down, out_along)
                beta = atan2(down * in_right - right * in_down, in_along)
                weight = gap * gap_cost + bending * elastica(alpha, beta)
                # Any contour through a link as dear as this would be cheaper in two pieces.
                if weight - highest * gap > open_cost:
                    continue
                if count == len(links):
                    return -1
                links[count, 0], links[count, 1] = nodes[a], nodes[b]
                terms[0, count], terms[1, count] = weight, gap
                count += 1
    return count
