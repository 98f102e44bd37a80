"""Oriented non-maximum suppression."""

import numpy as np

from ..arrays import FloatImage, ImageLike, Mask, Window
from ..image.edge_maps import as_edge_map
from ..image.filters import blur, blur_radius
from ..progress import Progress, silent
from ..settings.detection import NmsSettings
from ..threads import kernel
from ..tiling import fill_by_tiles, whole, with_halo, within
from .junctions import JOINING_REACH, join_junctions

ORIENTATION_SIGMA = 2.0
"""The blur, in pixels, of the map from which the direction across an edge is taken."""
TIE_BREAK = 0.01
"""This much of that blurred map is added, which puts the crest of a flat-topped band in its middle."""
_MAX_BORDER_COSINE = 0.9
"""On the image's border, a crest must cross it: its normal may come no nearer than 26° to the border's."""
NMS_REACH = blur_radius(ORIENTATION_SIGMA) + 1 + JOINING_REACH


def thin_edges(edge_map: ImageLike, settings: NmsSettings | None = None, *, progress: Progress = silent) -> FloatImage:
    """Zero every pixel that has a stronger neighbour across its edge.

    Parameters
    ----------
    edge_map : array
        Edge strength from any tool, of any type. Leading axes are a stack.
    settings : NmsSettings, optional
        The smoothing before suppression, and whether gaps at junctions are closed.
    progress : callable, optional
        Called with the share done and the name of the step. It may raise `Cancelled`.

    Returns
    -------
    float32 array
        In 0..1, and of the same shape. The pixels that stay keep their strength.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_sketchedges as se
    >>> band = np.tile([0, 0, 0.25, 0.5, 1, 0.5, 0.25, 0, 0], (9, 1))
    >>> se.thin_edges(band)[4]
    array([0., 0., 0., 0., 1., 0., 0., 0., 0.], dtype=float32)
    """
    strength, settings = as_edge_map(edge_map), NmsSettings.or_default(settings)

    def thin_tile(tile: Window) -> list[FloatImage]:
        area = with_halo(tile[-2:], blur_radius(settings.sigma) + NMS_REACH, strength.shape[-2:])
        plane = strength[(*(span.start for span in tile[:-2]), *area)]
        return [
            (plane * find_crests(blur(plane, settings.sigma), junctions=settings.junctions)[0])[within(tile[-2:], area)]
        ]

    thin = np.empty_like(strength)
    fill_by_tiles([thin], thin_tile, whole(strength.shape), (512, 1024), progress, "Thinning edges")
    return thin


def find_crests(strength: FloatImage, floor: float = 0.0, junctions: bool = False) -> tuple[Mask, FloatImage]:
    """Return the mask of a plane's crests above `floor`, and the unit normals, as (2, rows, columns)."""
    blurred = blur(strength, ORIENTATION_SIGMA)
    # The margin lets the kernels step outwards without bounds checks.
    height, blurred = _with_margins(np.ascontiguousarray(strength, np.float32), blurred)
    crests, normals = np.zeros(height.shape, bool), np.zeros((2, *height.shape), np.float32)
    _find_normals(blurred, normals[0], normals[1])
    _find_crests(height, normals[0], normals[1], np.float32(floor), crests)
    # A slope that rises to the border is no crest.
    crests[[1, -2]] &= normals[0, [1, -2]] < _MAX_BORDER_COSINE
    crests[:, [1, -2]] &= np.abs(normals[1][:, [1, -2]]) < _MAX_BORDER_COSINE
    if junctions:
        crests = join_junctions(crests, height, blurred, normals)
    return crests[1:-1, 1:-1], normals[:, 1:-1, 1:-1]


@kernel
def _with_margins(strength: FloatImage, blurred: FloatImage) -> tuple[FloatImage, FloatImage]:
    """The strength with its ties broken, and the blurred strength, each with its border repeated once."""
    rows, columns = strength.shape
    height, smooth = np.empty((rows + 2, columns + 2), np.float32), np.empty((rows + 2, columns + 2), np.float32)
    for y in range(rows + 2):
        source = min(max(y - 1, 0), rows - 1)
        for x in range(columns):
            smooth[y, x + 1] = blurred[source, x]
            height[y, x + 1] = strength[source, x] + np.float32(TIE_BREAK) * blurred[source, x]
        height[y, 0], height[y, -1], smooth[y, 0], smooth[y, -1] = (
            height[y, 1],
            height[y, -2],
            smooth[y, 1],
            smooth[y, -2],
        )
    return height, smooth


@kernel
def _find_normals(blurred: FloatImage, down: FloatImage, along: FloatImage) -> None:
    """The Hessian's eigenvector of most negative curvature. `down` is never negative."""
    zero, half = np.float32(0), np.float32(0.5)
    for y in range(1, len(blurred) - 1):
        above, line, below, down_line, along_line = blurred[y - 1], blurred[y], blurred[y + 1], down[y], along[y]
        for x in range(len(line) - 2):
            gap = (line[x] + line[x + 2]) - (above[x + 1] + below[x + 1])
            mixed = half * ((below[x + 2] - below[x]) - (above[x + 2] - above[x]))
            half_cosine = half * gap / (np.sqrt(gap * gap + mixed * mixed) + np.float32(1e-20))
            sideways = np.sqrt(max(half - half_cosine, zero))
            down_line[x + 1] = np.sqrt(max(half + half_cosine, zero))
            along_line[x + 1] = -sideways if mixed > zero else sideways


@kernel
def _find_crests(height: FloatImage, down: FloatImage, along: FloatImage, floor: np.float32, crests: Mask) -> None:
    """Interpolate the rise one pixel ahead and behind. There is no branch, so that the loop vectorises."""
    zero, one = np.float32(0), np.float32(1)
    for y in range(1, len(height) - 1):
        above, line, below, out = height[y - 1], height[y], height[y + 1], crests[y]
        for x in range(len(line) - 2):
            here, dy, dx = line[x + 1], down[y, x + 1], along[y, x + 1]
            right, left, straight = max(dx, zero), max(-dx, zero), one - abs(dx)
            east, west = line[x + 2] - here, line[x] - here
            lower = right * (below[x + 2] - here) + straight * (below[x + 1] - here) + left * (below[x] - here)
            upper = right * (above[x] - here) + straight * (above[x + 1] - here) + left * (above[x + 2] - here)
            ahead = (one - dy) * (right * east + left * west) + dy * lower
            behind = (one - dy) * (right * west + left * east) + dy * upper
            out[x + 1] = (here > floor) & (ahead <= zero) & (behind < zero)
