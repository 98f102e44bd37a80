"""Oriented non-maximum suppression."""

import numpy as np

from .arrays import FloatImage, ImageLike, Window
from .filters import blur, blur_radius
from .images import as_edge_map
from .progress import Progress, silent
from .settings.detection import NmsSettings
from .threads import kernel
from .tiling import fill_by_tiles, whole, with_halo, within

ORIENTATION_SIGMA = 2.0
NMS_REACH = blur_radius(ORIENTATION_SIGMA) + 1


def thin_edges(edge_map: ImageLike, settings: NmsSettings | None = None, *, progress: Progress = silent) -> FloatImage:
    """Zero every pixel that has a stronger neighbour across its edge.

    Parameters
    ----------
    edge_map
        Edge strength from any tool, of any type. Leading axes are a stack.

    Returns
    -------
    float32 in 0..1, of the same shape. The pixels that stay keep their strength.
    """
    strength, sigma = as_edge_map(edge_map), (settings or NmsSettings()).sigma

    def thin_tile(tile: Window) -> list[FloatImage]:
        area = with_halo(tile[-2:], blur_radius(sigma) + NMS_REACH, strength.shape[-2:])
        plane = strength[(*(span.start for span in tile[:-2]), *area)]
        return [(plane * find_crests(blur(plane, sigma))[0])[within(tile[-2:], area)]]

    thin = np.empty_like(strength)
    fill_by_tiles([thin], thin_tile, whole(strength.shape), (512, 1024), progress, "Thinning edges")
    return thin


def find_crests(strength: FloatImage, floor: float = 0.0) -> tuple[np.ndarray, FloatImage]:
    """Return the mask of a plane's crests above `floor`, and the unit normals there, as (2, rows, columns)."""
    wide = blur(strength, ORIENTATION_SIGMA)
    crests, normals = np.zeros(strength.shape, bool), np.zeros((2, *strength.shape), np.float32)
    # A trace of the wider blur puts the crest of a flat-topped band in its middle.
    # The border lets the kernel step outwards without bounds checks.
    _find_crests(np.pad(strength + 0.01 * wide, 1, "edge"), np.pad(wide, 1, "edge"), floor, crests, normals)
    return crests, normals


@kernel
def _find_crests(height: FloatImage, wide: FloatImage, floor: float, crests: np.ndarray, normals: FloatImage) -> None:
    rows, columns = crests.shape
    for y in range(1, rows + 1):
        for x in range(1, columns + 1):
            here = height[y, x]
            if here <= floor:
                continue
            down = wide[y - 1, x] + wide[y + 1, x] - 2 * wide[y, x]
            along = wide[y, x - 1] + wide[y, x + 1] - 2 * wide[y, x]
            mixed = 0.25 * ((wide[y + 1, x + 1] - wide[y + 1, x - 1]) - (wide[y - 1, x + 1] - wide[y - 1, x - 1]))
            # The normal is the Hessian's eigenvector of most negative curvature.
            spread = np.sqrt(0.25 * (down - along) ** 2 + mixed**2) + 1e-20
            cosine = 0.25 * (along - down) / spread
            dy, dx = np.sqrt(max(0.5 + cosine, 0.0)), np.sqrt(max(0.5 - cosine, 0.0))
            side = -1 if mixed > 0 else 1
            ahead = (1 - dy) * dx * (height[y, x + side] - here) + dy * (
                (1 - dx) * (height[y + 1, x] - here) + dx * (height[y + 1, x + side] - here)
            )
            behind = (1 - dy) * dx * (height[y, x - side] - here) + dy * (
                (1 - dx) * (height[y - 1, x] - here) + dx * (height[y - 1, x - side] - here)
            )
            # A slope that rises to the border is no crest.
            faces_border = (dy > 0.9 and (y == 1 or y == rows)) or (dx > 0.9 and (x == 1 or x == columns))
            if ahead <= 0 and behind < 0 and not faces_border:
                crests[y - 1, x - 1] = True
                normals[0, y - 1, x - 1], normals[1, y - 1, x - 1] = dy, side * dx
