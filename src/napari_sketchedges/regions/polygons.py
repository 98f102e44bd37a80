"""Regions as polygons that hold exactly their pixels."""

from collections import defaultdict

import numpy as np
from skimage import measure

from ..core.arrays import Array
from ..core.threads import kernel

Polygon = list[Array]
"""The outer ring and then any holes, as (n, 2) corners, where (r, c) is the top left one of pixel (r, c). No ring
touches itself, and none repeats its first corner. As an image is shown, the outer runs clockwise and holes do not."""


def region_polygons(labels: Array) -> dict[int, list[Polygon]]:
    """For each label of a plane, a polygon for each of its pieces. Pixels that meet only at a corner are two pieces."""
    pieces = np.pad(measure.label(labels, connectivity=1), 1).astype(np.int32)
    level_sides = int(np.count_nonzero(pieces[1:] != pieces[:-1]))
    corners, stops = _rings(pieces, 4 * level_sides)
    polygons: dict[int, Polygon] = defaultdict(list)
    regions = defaultdict(list)
    for ring in np.split(corners - 1, stops)[:-1]:
        # A ring starts at the top left of a pixel of its own piece.
        row, column = ring[0]
        if not (polygon := polygons[pieces[row + 1, column + 1]]):
            regions[int(labels[row, column])].append(polygon)
        polygon.append(ring)
    return dict(sorted(regions.items()))


@kernel
def _rings(pieces: Array, most: int) -> tuple[Array, Array]:
    """Walk round each piece and each of its holes, with the piece on the right. Its border must be 0."""
    corners, stops, count, rings = np.empty((most, 2), np.int32), np.empty(most // 4, np.int64), 0, 0
    is_walked = np.zeros(pieces.shape, np.bool_)
    for top in range(1, len(pieces) - 1):
        for left in range(1, pieces.shape[1] - 1):
            piece = pieces[top, left]
            if not piece or pieces[top - 1, left] == piece or is_walked[top, left]:
                continue
            row, column, down, right, is_corner = top, left, 0, 1, True
            while not (right == 1 and is_walked[row, column]):
                if is_corner:
                    corners[count, 0], corners[count, 1] = row, column
                    count += 1
                is_walked[row, column] |= right == 1
                row, column, is_corner = row + down, column + right, True
                if pieces[row + (down - right - 1) // 2, column + (right + down - 1) // 2] == piece:
                    down, right = -right, down
                elif pieces[row + (down + right - 1) // 2, column + (right - down - 1) // 2] != piece:
                    down, right = right, -down
                else:
                    is_corner = False
            stops[rings] = count
            rings += 1
    return corners[:count], stops[:rings]
