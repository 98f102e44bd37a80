"""Edges that a person drew or erased."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Mask, Window
from ...core.sparse import Sparse
from ...edges.detection.detector import Edges

FLANK = 2
"""An edge is erased with this many pixels on either side: its flanks, and where another model would put it."""


@dataclass(frozen=True, eq=False)
class DrawEdges:
    """These pixels are certainly a boundary."""

    pixels: Sparse


@dataclass(frozen=True, eq=False)
class EraseEdges:
    """These pixels are certainly none."""

    pixels: Sparse


EdgeEdit = DrawEdges | EraseEdges


def corrected_edges(edges: Edges, window: Window, edits: Sequence[EdgeEdit]) -> Edges:
    """Make the edits on a copy of the maps of a window."""
    if not edits:
        return edges
    names = ("probability", "thin") if edges.walls is None else ("probability", "thin", "walls")
    maps = {name: getattr(edges, name).copy() for name in names}
    for edit in edits:
        for patch in edit.pixels.cropped(window).patches:
            for values in maps.values():
                np.copyto(values[patch.window], isinstance(edit, DrawEdges), where=patch.values)
    return replace(edges, **maps)


def edge_edits(before: Mask, after: Mask, origin: Sequence[int], shape: tuple[int, ...]) -> tuple[EdgeEdit, ...]:
    """Say what a brush did to thresholded edges, which are the part from `origin` of an image of `shape`."""
    from scipy.ndimage import maximum_filter  # Slow to import, and detection needs none of it.

    edits: list[EdgeEdit] = []
    if (erased := before & ~after).any():
        with_flanks = np.zeros_like(erased)
        for plane in map(tuple, np.argwhere(erased.any(axis=(-2, -1)))):
            with_flanks[plane] = maximum_filter(erased[plane], 2 * FLANK + 1) & ~after[plane]
        edits.append(EraseEdges(Sparse.of(with_flanks, origin, shape)))
    if (drawn := after & ~before).any():
        edits.append(DrawEdges(Sparse.of(drawn, origin, shape)))
    return tuple(edits)
