"""Short edges that hang on a contour, and that grouping leaves out because they cannot pay for two loose ends.

A side branch of a crack, a rung between two fibres and a hook at a line's end are part of its length all the same.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from ..core.arrays import Array, FloatImage
from ..core.polylines import Polyline
from ..core.thinning.chains import link_chains

ON_CONTOUR = 2.5
"""Pixels. A contour is smoothed, and may pass this far from the edge that it follows."""
TOUCHING = ON_CONTOUR + 1.5
"""One diagonal step further."""


def find_stubs(
    edges: FloatImage, threshold: float, longest: float, kept: Sequence[Polyline], found: Sequence[Polyline]
) -> list[Polyline]:
    """The stretches of edge, of up to `longest` pixels, that lie on no contour and touch one that is `kept`.

    `found` are the contours before any was filtered out or deleted. Their edges do not come back as stubs.
    """
    kept_points, found_points = _points_by_plane(kept), _points_by_plane(found)
    stubs = []
    for plane, points in kept_points.items():
        chains = link_chains(edges[plane], threshold)
        to_kept = _distances(chains.points, points)
        left = np.flatnonzero(to_kept > ON_CONTOUR)
        left = left[_distances(chains.points[left], found_points.get(plane, points)) > ON_CONTOUR]
        for run in np.split(left, np.flatnonzero((np.diff(left) > 1) | chains.is_last[left[:-1]]) + 1):
            if 1 < len(run) <= longest and to_kept[run[[0, -1]]].min() <= TOUCHING:
                stubs.append(Polyline(points=chains.points[run], closed=False, plane=plane))
    return stubs


def _points_by_plane(lines: Sequence[Polyline]) -> dict[tuple[int, ...], Array]:
    samples = defaultdict(list)
    for line in lines:
        samples[line.plane].append(line.samples())
    return {plane: np.concatenate(each) for plane, each in samples.items()}


def _distances(points: Array, others: Array) -> Array:
    """From each point to the nearest of the others, or infinity if that is further than `TOUCHING`."""
    return KDTree(others, balanced_tree=False).query(points, distance_upper_bound=TOUCHING)[0]
