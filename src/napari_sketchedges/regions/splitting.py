"""Parting a region in two, along its best wall.

Each basin goes to the point that a random walk from it most likely reaches first (Grady, TPAMI 2006), where a wall is
the harder to cross the stronger it is. Taking back the last merge instead often cuts through a large cell, when a small
one beside it was meant.
"""

import numpy as np
from scipy import ndimage as ndi
from scipy import sparse
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.sparse.linalg import spsolve

from ..core.arrays import Array, FloatImage, Mask
from ..core.disjoint_sets import find_root, join
from ..core.threads import kernel
from .basins import FINE_SIGMA, OUTSIDE
from .graph import WallGraph
from .walls import Walls

STEEPNESS = 14.0
"""A wall conducts as its extent times exp(−this × its strength). From 12 to 16 did equally well."""
MOST_NODES = 4000
"""In a region of more basins, the hierarchy's first merges are made beforehand, which bounds the time to solve."""


def split_basins(
    basins: Array, inside: Mask, ends: Array, links: Array, sides: Array | None, graph: WallGraph, merges: Array
) -> Mask | None:
    """The part of `inside` that goes with the second of two points, or None if no wall of a basin parts them.

    Parameters
    ----------
    basins, inside : arrays of one box
    ends : (2, axes) int array
        The two points.
    links : (n, 2, axes) int array
        Pairs of points that stay together.
    sides : array of the box, optional
        1 and 2 where pixels are known to go with either point.
    graph, merges
        Those of the hierarchy.
    """
    if OUTSIDE in basins[tuple(ends.T)]:
        return None
    members, sizes = np.unique(basins[inside & (basins != OUTSIDE)], return_counts=True)
    number = np.full(len(graph.sizes) + 1, -1)
    number[members] = np.arange(len(members))

    def among_members(pairs: Array) -> Array:
        return np.flatnonzero((number[pairs] >= 0).all(axis=1))

    seeds, linked = number[basins[tuple(ends.T)]], basins[tuple(np.moveaxis(links, -1, 0))]
    parents = np.arange(len(members))
    if not _contract(parents, number[linked[among_members(linked)]], seeds[0], seeds[1]):
        return None
    for side, seed in enumerate(seeds if sides is not None else (), start=1):
        known = np.bincount(number[basins[inside & (sides == side)]] + 1, minlength=len(members) + 1)[1:]
        mostly = np.flatnonzero(2 * known > sizes)
        _contract(parents, np.column_stack([mostly, np.full(len(mostly), seed)]), seeds[0], seeds[1])
    if len(members) > MOST_NODES:
        _contract(parents, number[merges[among_members(merges)]][: len(members) - MOST_NODES], seeds[0], seeds[1])

    count, nodes = _components(np.column_stack([parents, np.arange(len(parents))]), len(parents))
    walls = Walls(*(values[among_members(graph.walls.basins)] for values in graph.walls))
    reaches_second = _walk(walls._replace(basins=number[walls.basins]).between(nodes)[0], count, nodes[seeds])
    return np.append(reaches_second[nodes] > 0.5, False)[number[basins]] & inside


def split_pixels(probability: FloatImage, inside: Mask, ends: Array, links: Array, scale: float) -> Mask:
    """As `split_basins`, by a watershed from the points."""
    from skimage.segmentation import watershed  # Slow to import, and most splits follow the basins.

    points, index = np.unique(np.vstack([ends, *links]), axis=0, return_inverse=True)
    groups = _components(index.reshape(-1, 2)[1:], len(points))[1] + 1
    seeds = np.zeros(inside.shape, np.int32)
    seeds[tuple(points.T)] = groups
    second = groups[index.ravel()[1]]
    if groups[index.ravel()[0]] == second:  # The links contradict the split, which is the later word.
        return split_pixels(probability, inside, ends, links[:0], scale)
    relief = ndi.gaussian_filter(probability, FINE_SIGMA * scale, axes=(-2, -1))
    return watershed(relief, seeds, mask=inside) == second


def _walk(walls: Walls, count: int, seeds: Array) -> Array:
    """For each node, the chance of reaching the second seed before the first. It is 0 where neither can be reached."""
    conductance = sparse.csr_array((walls.extent * np.exp(-STEEPNESS * walls.strength), walls.basins.T), (count, count))
    matrix = sparse.csr_array(laplacian(conductance + conductance.T))
    pieces = _components(walls.basins, count)[1]
    chance, is_free = np.zeros(count), pieces == pieces[seeds[1]]
    chance[seeds[1]], is_free[seeds] = 1, False
    if is_free.any():
        chance[is_free] = spsolve(matrix[is_free][:, is_free].tocsc(), -matrix[is_free] @ chance)
    return chance


def _components(pairs: Array, count: int) -> tuple[int, Array]:
    return connected_components(sparse.csr_array((np.ones(len(pairs)), pairs.T), (count, count)), directed=False)


@kernel
def _contract(parents: Array, pairs: Array, a: int, b: int) -> bool:
    """Unite each pair, unless that would unite `a` with `b`. Return whether all were, and those two are apart."""
    is_whole = a != b
    for index in range(len(pairs)):
        first, second = find_root(parents, pairs[index, 0]), find_root(parents, pairs[index, 1])
        root_a, root_b = find_root(parents, a), find_root(parents, b)
        if min(first, second) == min(root_a, root_b) and max(first, second) == max(root_a, root_b):
            is_whole = False
        else:
            join(parents, first, second)
    return is_whole
