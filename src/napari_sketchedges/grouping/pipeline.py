"""The steps from an edge map to its contours."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.arrays import Array, FloatImage, ImageLike
from ..core.image.edge_maps import as_edge_map
from ..core.image.measuring import Spacing, checked_scale, pixel_size
from ..core.image.planes import as_array, require_fits_in_memory
from ..core.progress import Progress, part, silent
from ..core.settings.grouping import GroupSettings
from ..core.thinning.chains import link_chains
from .contours import Contour
from .extraction import extract_cycles
from .graph import build_graph, highest_cost
from .segments import fit_segments
from .tracing import trace

MAX_PLANE_PIXELS = 2**26


def group_contours(
    thin: ImageLike,
    *,
    settings: GroupSettings | None = None,
    scale: float = 1.0,
    spacing: Spacing = None,
    progress: Progress = silent,
) -> list[Contour]:
    """Join edges into smooth contours, open and closed, across small gaps.

    Parameters
    ----------
    thin : array
        An edge map from any tool, or a stack of them. A soft map is thinned first.
    settings : GroupSettings, optional
        The weakest edge, the widest gap, and the costs of turns and loose ends.
    scale : float
        `Edges.scale`. The gap and the tolerance follow it unless they are given, and so do the costs of turns and ends.
    spacing : sequence of float, optional
        The size of a pixel along each axis. It sets the units of length and area, and does not change the contours.
    progress : callable, optional
        Called between linear programs. It may raise `Cancelled`.

    Returns
    -------
    list of Contour
        Strongest first. No two share a stretch of edge, so for cells that share walls use `find_regions`.

    References
    ----------
    I. Kokkinos, "Highly accurate boundary detection and grouping", CVPR 2010, section 3.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_sketchedges as se
    >>> ring = np.abs(np.hypot(*np.mgrid[-32:32, -32:32]) - 20) < 0.5
    >>> ring[30:35, 32:] = False
    >>> [contour.closed for contour in se.group_contours(ring)]
    [True]
    """
    settings = GroupSettings.or_default(settings)
    size, scale = pixel_size(spacing), checked_scale(scale)
    shape = as_array(thin, "An edge map").shape
    require_fits_in_memory(shape[-2:], "Grouping", MAX_PLANE_PIXELS)
    require_fits_in_memory(shape, "Grouping")
    edges = as_edge_map(thin)

    planes = list(np.ndindex(shape[:-2]))
    found = []
    for index, plane in enumerate(planes):
        report = part(progress, index / len(planes), (index + 1) / len(planes))
        found += [(contour, plane) for contour in _plane_contours(edges[plane], settings, scale, size, report)]
    progress(1.0, "Grouping contours")
    found.sort(key=lambda pair: pair[0].cost)
    return [replace(contour, plane=plane, label=rank) for rank, (contour, plane) in enumerate(found, start=1)]


def _plane_contours(
    edges: FloatImage, settings: GroupSettings, scale: float, size: Array, progress: Progress
) -> Iterator[Contour]:
    progress(0.0, "Linking edges")
    segments = fit_segments(link_chains(edges, settings.threshold), settings.tolerance_pixels(scale))
    progress(0.1, "Linking edges")
    graph = build_graph(segments, settings, scale)
    for cycle in extract_cycles(graph, highest_cost(settings), part(progress, 0.2, 1.0)):
        yield trace(cycle, segments, edges.shape, size)
