"""The centre line of painted lines, and the flanks beside it that are taken to hold no boundary."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage as ndi
from scipy.spatial import KDTree
from skimage.morphology import flood, remove_small_holes

from ..core.arrays import Array, Mask
from ..core.image.filters import widen
from ..core.polylines import Polyline
from ..core.thinning.skeleton import skeleton

FLANK_BEYOND_RIM = 4.0
"""How far a flank reaches past the rim of a thick line, in pixels."""
FLANK_FROM_CENTRE = 7.0
"""How far it reaches from the centre of a thin one."""
SPUR_LENGTH = 1.5
"""A side branch no longer than this many half-widths of the line comes from a bump in its rim."""
PINHOLE_AREA = 12
"""The largest hole in a stroke that is filled, in pixels."""
END_LENGTH = 4.0
"""The stretch of a line that gives the direction of its end."""
BLOB_RADIUS, BLOB_LENGTH = 6, 3
"""A blob is wider than a dab of napari's default brush, and less than this many times as long as it is wide."""

_EIGHT_CONNECTED = np.ones((3, 3), bool)


def flank_reach() -> int:
    """No flank lies further from the paint than this."""
    return int(max(FLANK_BEYOND_RIM, FLANK_FROM_CENTRE)) + 1


def centre_line(painted: Mask) -> Mask:
    """Thin painted lines to one pixel, without spurs. Lines that are thin already stay as they are."""
    line = skeleton(painted)
    # Only a line that was thick somewhere, with a full 2 × 2 block that thinning cut into, can have spurs.
    if not (painted[1:, 1:] & painted[1:, :-1] & painted[:-1, 1:] & painted[:-1, :-1] & ~line[1:, 1:]).any():
        return line
    half_width = np.zeros(line.shape, np.float32)
    half_width[line] = _half_widths(painted, np.argwhere(line))
    while (spurs := _spurs(line, half_width)).any():
        line = skeleton(line & ~spurs)
    return line


def draw_lines(lines: Iterable[Polyline], shape: tuple[int, ...]) -> Mask:
    """Draw them one pixel wide."""
    drawn = np.zeros(shape, bool)
    for line in lines:
        drawn[line.pixels(shape)] = True
    return skeleton(drawn)


def without_pinholes(painted: Mask) -> Mask:
    """Fill the specks that a brush leaves when it goes over a line twice; each would split the centre line."""
    # A hole that is large beside the paint is the inside of a tiny ring.
    return remove_small_holes(painted, max_size=min(PINHOLE_AREA, np.count_nonzero(painted) // 4))


def filled_share(painted: Mask) -> float:
    """How much of the paint is blobs rather than lines. What the border cuts off may be either, and is not judged."""
    if widen(~painted, BLOB_RADIUS // 2).all():
        return 0.0
    blobs, count = ndi.label(painted, _EIGHT_CONNECTED)
    radii = np.zeros(count + 1)
    np.maximum.at(radii, blobs[painted], ndi.distance_transform_edt(painted)[painted])
    radii[np.r_[blobs[[0, -1]].ravel(), blobs[:, [0, -1]].ravel()]] = 0
    areas = np.bincount(blobs.ravel())
    is_blob = (radii > BLOB_RADIUS) & (areas < BLOB_LENGTH * (2 * radii) ** 2)
    return float(areas[is_blob].sum() / areas[1:].sum())


def enclosed(painted: Mask) -> Mask:
    """The lines, and the areas that they close off without the help of the image's border."""
    return ~flood(np.pad(painted, 1), (0, 0), connectivity=1)[1:-1, 1:-1]


def flanks(painted: Mask, line: Mask) -> Mask:
    """The centre line and a band at each side of it. The band stops at the line's ends, where the boundary goes on."""
    if not line.any():
        return line.copy()
    centres = np.argwhere(line)
    near = np.argwhere(widen(painted, flank_reach()))
    tree = KDTree(centres)
    distance, nearest = tree.query(near)
    reach = np.maximum(_half_widths(painted, centres) + FLANK_BEYOND_RIM, FLANK_FROM_CENTRE)
    beside = distance <= reach[nearest]

    ends = np.argwhere(line & (_neighbour_counts(line) <= 1))
    if len(ends):
        outwards = ends - [centres[stretch].mean(axis=0) for stretch in tree.query_ball_point(ends, END_LENGTH)]
        to_end, end = (values[nearest] for values in KDTree(ends).query(centres))
        beside &= (to_end > END_LENGTH) | (((near - ends[end]) * outwards[end]).sum(axis=1) < 0)
    known = line.copy()
    known[*near[beside].T] = True
    return known


def _half_widths(painted: Mask, points: Array) -> Array:
    rim = np.argwhere(widen(painted, 1) & ~painted)
    return KDTree(rim).query(points)[0] - 0.5 if len(rim) else np.zeros(len(points))


def _neighbour_counts(line: Mask) -> Array:
    return ndi.correlate(line.view(np.uint8), _EIGHT_CONNECTED, mode="constant") - line


def _spurs(line: Mask, half_width: Array) -> Mask:
    """The short branches that run from a fork to a free end."""
    neighbours = _neighbour_counts(line)
    forks = line & (neighbours > 2)
    if not forks.any():
        return forks
    branches, count = ndi.label(line & ~forks, _EIGHT_CONNECTED)
    width_at_fork = np.zeros(count + 1)
    padded = np.pad(branches, 1)
    rows, columns = np.nonzero(forks)
    for down, right in np.ndindex(3, 3):
        np.maximum.at(width_at_fork, padded[rows + down, columns + right], half_width[forks])
    is_spur = np.zeros(count + 1, bool)
    is_spur[branches[line & (neighbours == 1)]] = True
    is_spur &= np.bincount(branches[line], minlength=count + 1) <= SPUR_LENGTH * width_at_fork
    return is_spur[branches]
