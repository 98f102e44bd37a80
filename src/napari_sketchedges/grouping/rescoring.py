"""Weighing each edge pixel by the contour that it belongs to (Kokkinos, section 4)."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage as ndi
from scipy.special import expit, logit

from ..core.arrays import FloatImage, ImageLike
from ..core.image.edge_maps import as_edge_map
from .contours import Contour, require_within

UNGROUPED = 0.5
"""An edge on no contour is scored as if on one with this share of its own probability. Zero would lose recall."""
CONTOUR_SHARE = 0.25
"""Small, because the booster has already followed each edge for 32 pixels."""
_SUREST = 0.9999


def rescore_edges(thin: ImageLike, contours: Sequence[Contour]) -> FloatImage:
    """Raise the edges on long, smooth contours above isolated ones.

    Parameters
    ----------
    thin : array
        The edge map that was grouped.
    contours : sequence of Contour
        Those that were found in it.

    Returns
    -------
    float32 array
        Each edge's own probability, blended in log-odds with its contour's score. No pixel is added or removed.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_sketchedges as se
    >>> ring = 0.8 * (np.abs(np.hypot(*np.mgrid[-32:32, -32:32]) - 20) < 0.5)
    >>> ring[2, 2] = 0.8
    >>> rescored = se.rescore_edges(ring, se.group_contours(ring))
    >>> bool(rescored[2, 2] < rescored[12, 32])
    True
    """
    edges = as_edge_map(thin)
    require_within(contours, edges.shape)
    support = np.zeros_like(edges)
    for contour in sorted(contours, key=lambda contour: contour.score):
        support[contour.plane][contour.pixels(edges.shape)] = contour.score
    # A smooth contour may pass beside one of its own pixels.
    support = ndi.maximum_filter(support, 3, axes=(-2, -1))
    own, contour = (logit(np.minimum(values, _SUREST)) for values in (edges, np.maximum(support, UNGROUPED * edges)))
    return expit((1 - CONTOUR_SHARE) * own + CONTOUR_SHARE * contour) * (edges > 0)
