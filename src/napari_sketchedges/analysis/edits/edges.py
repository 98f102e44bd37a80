"""Edges that a person drew or erased."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from ...core.arrays import FloatImage, Mask, Window
from ...core.sparse import Sparse
from ...core.tiling import shape_of, with_halo, within
from ...edges.detection.detector import Edges

FLANK = 2
"""An edge is erased with this many pixels on either side: its flanks, and where another model would put it."""
_HIGHEST_FLANK = 0.6
"""Anything higher beside an erased edge is the crest of another."""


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


def without_erased_flanks(
    probability: FloatImage, window: Window, edits: Sequence[EdgeEdit], scale: float
) -> FloatImage:
    """Clear what is left of a wide wall beside its erased crest. A learned merge sees the image, and would keep it."""
    from scipy.ndimage import maximum_filter  # Slow to import, and detection needs none of it.

    patches = [patch for edit in edits if isinstance(edit, EraseEdges) for patch in edit.pixels.cropped(window).patches]
    probability, reach = probability.copy() if patches else probability, ceil(FLANK * scale)
    for patch in patches:
        box = (*patch.window[:-2], *with_halo(patch.window[-2:], reach, probability.shape[-2:]))
        erased = np.zeros(shape_of(box), bool)
        erased[within(patch.window, box)] = patch.values
        probability[box][maximum_filter(erased, 2 * reach + 1, axes=(-2, -1)) & (probability[box] < _HIGHEST_FLANK)] = 0
    return probability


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
