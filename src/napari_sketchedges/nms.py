"""Oriented non-maximum suppression."""

import numpy as np

from .arrays import FloatImage, ImageLike, Mask, Window
from .filters import blur, blur_radius
from .images import as_edge_map
from .progress import Progress, silent
from .settings.detection import NmsSettings
from .threads import kernel
from .tiling import fill_by_tiles, whole, with_halo, within

ORIENTATION_SIGMA = 2.0
_MARGIN = 1
_LONGEST_GAP = 4
_JOINING_RATIO = 0.7
NMS_REACH = blur_radius(ORIENTATION_SIGMA) + 1 + _LONGEST_GAP + 2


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


def find_crests(strength: FloatImage, floor: float = 0.0) -> tuple[Mask, FloatImage]:
    """Return the mask of a plane's crests above `floor`, and the unit normals there, as (2, rows, columns)."""
    wide = blur(strength, ORIENTATION_SIGMA)
    # A trace of the wider blur puts the crest of a flat-topped band in its middle.
    # The margin lets the kernels step outwards without bounds checks.
    height, wide = np.pad(strength + 0.01 * wide, _MARGIN, "edge"), np.pad(wide, _MARGIN, "edge")
    crests, normals = np.zeros(height.shape, bool), np.zeros((2, *height.shape), np.float32)
    _find_crests(height, wide, np.float32(floor), crests)
    _join_junctions(height, wide, crests.copy(), crests, normals)
    inner = slice(_MARGIN, -_MARGIN)
    return crests[inner, inner], normals[:, inner, inner]


@kernel
def _find_crests(height: FloatImage, wide: FloatImage, floor: np.float32, crests: Mask) -> None:
    """Compare along the axis that lies nearer the edge's normal. That leaves lines exactly one pixel thick."""
    rows, columns = height.shape
    start, stop, one = np.uint64(_MARGIN), np.uint64(columns - _MARGIN), np.uint64(1)
    for y in range(_MARGIN, rows - _MARGIN):
        # A slope that rises to the border is no crest.
        is_inner_row = _MARGIN < y < rows - _MARGIN - 1
        for x in range(start, stop):
            here = height[y, x]
            is_level = wide[y - 1, x] + wide[y + 1, x] < wide[y, x - one] + wide[y, x + one]
            tops_column = (here > height[y - 1, x]) & (here >= height[y + 1, x]) & is_inner_row
            tops_row = (here > height[y, x - one]) & (here >= height[y, x + one]) & (x + one < stop)
            crests[y, x] = (here > floor) & ((is_level & tops_column) | (~is_level & tops_row))


@kernel
def _normal(wide: FloatImage, y: int, x: int) -> tuple[float, float]:
    """The Hessian's eigenvector of most negative curvature."""
    gap = (wide[y, x - 1] + wide[y, x + 1]) - (wide[y - 1, x] + wide[y + 1, x])
    mixed = 0.5 * ((wide[y + 1, x + 1] - wide[y + 1, x - 1]) - (wide[y - 1, x + 1] - wide[y - 1, x - 1]))
    half_cosine = 0.5 * gap / (np.sqrt(gap * gap + mixed * mixed) + 1e-20)
    down, along = np.sqrt(max(0.5 + half_cosine, 0.0)), np.sqrt(max(0.5 - half_cosine, 0.0))
    return down, -along if mixed > 0 else along


@kernel
def _join_junctions(height: FloatImage, wide: FloatImage, crests: Mask, joined: Mask, normals: FloatImage) -> None:
    """Suppression stops a branch just short of a junction. Carry each end on, if it soon meets an edge of like strength."""
    path = np.empty((_LONGEST_GAP, 2), np.int64)
    rows, columns = crests.shape
    for place in np.flatnonzero(crests):
        row, column = divmod(place, columns)
        down, along = _normal(wide, row, column)
        normals[0, row, column], normals[1, row, column] = down, along
        around = (wide[row - 1, column] + wide[row + 1, column]) + (wide[row, column - 1] + wide[row, column + 1])
        if around >= 4 * wide[row, column]:  # A ripple on another edge's flank, not a branch.
            continue
        least, most = _JOINING_RATIO * height[row, column], height[row, column] / _JOINING_RATIO
        for sign in (1, -1):
            y, x = row, column
            for steps in range(_LONGEST_GAP + 1):
                if _meets_crest(crests, y, x, sign * along, -sign * down):
                    for step in range(steps):
                        y, x = path[step, 0], path[step, 1]
                        joined[y, x] = True
                        normals[0, y, x], normals[1, y, x] = _normal(wide, y, x)
                    break
                y, x = _step_ahead(height, y, x, sign * along, -sign * down)
                is_inside = _MARGIN <= y < rows - _MARGIN and _MARGIN <= x < columns - _MARGIN
                if steps == _LONGEST_GAP or not is_inside or not least <= height[y, x] <= most:
                    break
                path[steps, 0], path[steps, 1] = y, x


@kernel
def _meets_crest(crests: Mask, y: int, x: int, down: float, along: float) -> bool:
    is_met = False
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            is_met |= crests[np.uint64(y + dy), np.uint64(x + dx)] & (dy * down + dx * along > 0.1)
    return is_met


@kernel
def _step_ahead(height: FloatImage, y: int, x: int, down: float, along: float) -> tuple[int, int]:
    """The highest neighbour in about this direction."""
    best_y, best_x, best = y, x, -1.0
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            if dy * down + dx * along > 0.75 and height[y + dy, x + dx] > best:
                best_y, best_x, best = y + dy, x + dx, height[y + dy, x + dx]
    return best_y, best_x
