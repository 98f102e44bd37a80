"""Merging by a classifier, which is asked again as the regions grow.

It rates many walls at once far more quickly than one at a time. So merging goes in rounds, under a rising limit: each
makes the merges that it can before the ratings go stale, and then the walls of the regions that grew are rated anew.
"""

from collections.abc import Callable

import numpy as np

from ...core.arrays import Array, Mask
from ...core.disjoint_sets import find_root, join, number_sets
from ...core.threads import kernel
from .statistics import AMOUNT, Statistics

Rate = Callable[[Statistics, Array], Array]
"""Given the statistics and some of their walls, returns the probability that each is real."""

LIMITS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.9, 1.0)
GROWTH = 1.5
"""A region's ratings are stale once it has grown by this factor."""


def merge_in_rounds(statistics: Statistics, rate: Rate, apart: Array, up_to: float = 1.0) -> tuple[Array, Array]:
    """Return, in order, the two touching basins that each merge joins, and the rating of its wall.

    No merge brings together a pair of regions that is listed in `apart`.
    """
    ratings = rate(statistics, np.arange(len(statistics.sides)))
    levels = np.zeros(len(statistics.regions))
    made = [(np.empty((0, 2), np.int64), np.empty(0), np.empty(0))]
    for limit in (limit for limit in LIMITS if limit <= up_to):
        while len(walls := _open_walls(statistics.sides, ratings, limit, apart)):
            count, is_bound = len(levels), np.isin(np.arange(len(levels)), apart)
            merged, wall_levels = np.arange(count), np.full(len(walls), np.nan)
            sizes = statistics.regions[:, AMOUNT].copy()
            _merge_fresh(statistics.sides[walls], ratings[walls], sizes, is_bound, merged, levels, wall_levels)
            is_made = ~np.isnan(wall_levels)
            made.append((statistics.basins[walls[is_made]], ratings[walls[is_made]], wall_levels[is_made]))

            statistics, first = statistics.pooled(merged)
            has_grown = np.bincount(merged) > 1
            levels = levels[: len(has_grown)]
            ratings, apart = ratings[first], merged[apart]
            stale = np.flatnonzero(has_grown[statistics.sides[:, 0]] | has_grown[statistics.sides[:, 1]])
            ratings[stale] = rate(statistics, stale)
    merges, ratings, levels = map(np.concatenate, zip(*made, strict=True))
    order = np.argsort(levels, kind="stable")
    return merges[order], ratings[order]


def _open_walls(sides: Array, ratings: Array, limit: float, apart: Array) -> Array:
    """The walls that may go, weakest first."""
    walls = np.flatnonzero(ratings <= limit)
    if len(apart):
        walls = walls[~np.isin(sides[walls] @ [2**32, 1], np.sort(apart, axis=1) @ [2**32, 1])]
    return walls[np.argsort(ratings[walls], kind="stable")]


@kernel
def _merge_fresh(
    sides: Array, ratings: Array, sizes: Array, is_bound: Mask, merged: Array, levels: Array, wall_levels: Array
) -> None:
    """Make a round's merges. The level of each is its rating, or that of an earlier merge which it builds on.

    `merged` gets each region's new number, and `levels` then holds the new regions' latest levels.
    """
    grown, waits = sizes.copy(), np.zeros(len(sizes), np.bool_)
    for wall in range(len(sides)):
        a, b = sides[wall]
        root_a, root_b = find_root(merged, a), find_root(merged, b)
        if root_a == root_b:
            continue
        is_stale = grown[root_a] > GROWTH * sizes[a] or grown[root_b] > GROWTH * sizes[b]
        # Only the bonds between the regions that began the round are known.
        may_be_bound = is_bound[root_a] and is_bound[root_b] and grown[root_a] + grown[root_b] > sizes[a] + sizes[b]
        if is_stale or may_be_bound or waits[a] or waits[b]:
            # A region whose best wall has to wait must not take its second best.
            waits[a] = waits[b] = True
            continue
        root = join(merged, a, b)
        grown[root], is_bound[root] = grown[root_a] + grown[root_b], is_bound[root_a] or is_bound[root_b]
        levels[root] = wall_levels[wall] = max(ratings[wall], levels[root_a], levels[root_b])
    roots = np.flatnonzero(merged == np.arange(len(merged)))
    levels[: len(roots)] = levels[roots]
    number_sets(merged)
