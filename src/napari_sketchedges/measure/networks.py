"""From contours, or a mask of lines, to branches that meet at junctions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage as ndi
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..core.arrays import Array, Mask
from ..core.polylines import Polyline, nearest_pixels
from ..core.thinning.links import skeleton_chains
from ..core.thinning.skeleton import skeleton
from .curves import Curves
from .fields import mean_by

JOINING_REACH = 6
"""Pixels. Thinning and grouping leave gaps as wide as this at a junction."""
SHORTEST_BRANCH = 4
"""Pixels, beyond the line's half width. A shorter spur is roughness, and a shorter link is part of one junction."""
LARGEST_PINHOLE = 12
"""Pixels. A skeleton would go round it on both sides."""


@dataclass(frozen=True)
class Network:
    """The lines of one plane."""

    branches: Curves
    ends: Array
    """(2, branches): the node at which each starts and stops."""

    @classmethod
    def of(cls, lines: Mask) -> Self:
        holes, _ = ndi.label(~np.pad(lines, 1))
        is_filled = np.bincount(holes.ravel()) <= LARGEST_PINHOLE
        is_filled[[0, 1]] = True, False  # The lines, and the space round them.
        lines = is_filled[holes]
        centres, depth = skeleton(lines), ndi.distance_transform_cdt(lines)
        branches, ends, is_short = _branches(centres, depth)
        is_free = np.bincount(ends.ravel())[ends] == 1
        if (is_spur := is_short & (is_free[0] != is_free[1])).any():
            centres[tuple(branches.chosen(is_spur).points.T)] = False
            centres[tuple(branches.points[np.array([branches.firsts, branches.lasts])[~is_free]].T)] = True
            branches, ends, is_short = _branches(skeleton(centres), depth)
            is_free = np.bincount(ends.ravel())[ends] == 1
        # Thinning makes two forks of a crossing, with a link between them.
        is_link = is_short & ~is_free.any(axis=0) & (ends[0] != ends[1])
        ends = _components(ends[:, is_link], ends.max(initial=-1) + 1)[ends]
        points, tips = branches.points - 1.0, np.concatenate([branches.firsts, branches.lasts])
        points[tips] = np.column_stack([mean_by(ends.ravel(), axis, 0) for axis in points[tips].T])[ends.ravel()]
        return cls(Curves(points, branches.is_last).chosen(~is_link), ends[:, ~is_link])

    @property
    def degrees(self) -> Array:
        """How many ends meet at each node: 1 at a free end, and 3 or more at a junction."""
        return np.bincount(self.ends.ravel())

    @property
    def parts(self) -> Array:
        """For each branch, the number from 0 that it shares with all that it is connected to."""
        return np.unique(_components(self.ends, len(self.degrees))[self.ends[0]], return_inverse=True)[1]


def drawn(contours: Sequence[Polyline], shape: tuple[int, ...]) -> Mask:
    """The pixels of one plane's contours, with each loose end joined to any line that it nearly meets."""
    lines = np.zeros(shape, bool)
    if contours:
        samples = [contour.samples() for contour in contours]
        joints = _joints(samples, np.array([contour.closed for contour in contours]))
        lines[nearest_pixels(np.concatenate([*samples, *(joint.samples() for joint in joints)]), shape)] = True
    return lines


def _joints(samples: Sequence[Array], is_closed: Mask) -> list[Polyline]:
    """Short lines across the gaps where a contour ends near another, or where two bend away from a crossing."""
    owners, points = np.arange(len(samples)).repeat([len(each) for each in samples]), np.concatenate(samples)
    sizes, is_open = np.bincount(owners)[owners], ~is_closed[owners]
    a, b = KDTree(points).query_pairs(JOINING_REACH, output_type="ndarray").T
    # A contour may come back to itself, but the stretch round a point is no other line.
    apart = np.where(is_open[a], b - a, np.minimum(b - a, sizes[a] - (b - a)))
    is_other = (owners[a] != owners[b]) | (apart > 4 * JOINING_REACH)
    a, b = np.concatenate([[a[is_other], b[is_other]], [b[is_other], a[is_other]]], axis=1)
    gaps = np.hypot(*(points[a] - points[b]).T)
    order = np.lexsort((gaps, a))
    nearest = order[np.diff(a[order], prepend=-1) != 0]
    a, b, gaps = a[nearest], b[nearest], gaps[nearest]

    is_tip = is_open & ((np.diff(owners, prepend=-1) != 0) | (np.diff(owners, append=-1) != 0))
    chosen: list[int] = []
    for stretch in np.split(np.arange(len(a)), np.flatnonzero((np.diff(a) > 1) | (np.diff(owners[a]) > 0)) + 1):
        # Lines that stay near each other for longer run side by side.
        is_brief = 0 < len(stretch) <= 3 * JOINING_REACH
        chosen += [stretch[gaps[stretch].argmin()]] if is_brief else stretch[is_tip[a[stretch]]].tolist()
    return [Polyline(points=points[[a[at], b[at]]], closed=False) for at in chosen]


def _branches(centres: Mask, depth: Array) -> tuple[Curves, Array, Mask]:
    """The chains of a skeleton, the nodes at their ends, and which chains are too short to be branches."""
    walked, is_last = skeleton_chains(centres)
    chains = Curves(np.column_stack(np.divmod(walked, centres.shape[1])), is_last)
    tips = walked[np.array([chains.firsts, chains.lasts])]
    is_short = chains.lengths(np.eye(2)) < SHORTEST_BRANCH + depth.take(tips).max(axis=0)
    return chains, np.unique(tips, return_inverse=True)[1].reshape(tips.shape), is_short


def _components(pairs: Array, count: int) -> Array:
    return connected_components(sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(count, count)))[1]
