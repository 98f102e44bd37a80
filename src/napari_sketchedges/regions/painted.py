"""Which basins a painted boundary keeps apart.

A stroke is rough, so it is read across: at each point of its centre line, the strongest wall within reach is taken to
be the one that was meant, and the basins on either side of that wall may never be in one region.
"""

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import Array, FloatImage, Mask
from ..core.thinning.skeleton import skeleton
from .basins import OUTSIDE

REACH = 8
"""How far a stroke may lie from its wall, in pixels at a scale of 1."""
DEPTH = 3
"""The sides are read this far beyond the wall, past the slivers that lie within a thick one."""
LEAST_LENGTH = 4
"""Pixels of stroke that must agree. Fewer are a slip, or a stroke's end that overshoots a junction."""
_DIRECTION_SIGMA = 3.0
_STRAIGHTNESS = 0.6
"""Where strokes meet or turn sharply they have no one direction, and their coherence is lower than this."""
_FAINTEST = 0.1
"""Under this probability the map shows no wall, and the stroke itself is followed."""
_MISS = 5.0
"""A wall this many pixels from the stroke counts for 1/e of its probability."""


def read_strokes(painted: Mask, basins: Array, probability: FloatImage, scale: float) -> tuple[Array, Array]:
    """Return the basins, and the (n, 2) pairs of them that must stay apart.

    A basin that a stroke crosses with no wall near is first divided along the stroke. In a volume, strokes are read in
    the planes of the last two axes.
    """
    scale = max(scale, 1.0)
    reach, depth = round(REACH * scale), round(DEPTH * scale)
    rays = _rays(painted, reach + depth, _DIRECTION_SIGMA * scale)
    rays = rays[basins.take(rays[:, reach + depth]) != OUTSIDE]
    steps = np.arange(depth, depth + 2 * reach)
    height = np.maximum(probability.take(rays[:, steps]), probability.take(rays[:, steps + 1]))
    is_wall = np.diff(basins.take(rays))[:, steps] != 0
    is_unseen = ~(is_wall & (height >= _FAINTEST)).any(axis=1) & ~is_wall[:, reach - depth : reach + depth].any(axis=1)
    basins = _divided(basins, rays[is_unseen, reach : reach + 2 * depth + 1], probability, 2 * LEAST_LENGTH * scale)

    along = basins.take(rays)
    is_wall = np.diff(along)[:, steps] != 0
    appeal = np.maximum(height, _FAINTEST / 2) * np.exp(-(((steps + 0.5 - reach - depth) / (_MISS * scale)) ** 2))
    best = steps[np.where(is_wall, appeal, -np.inf).argmax(axis=1)]
    sides = np.take_along_axis(along, best[:, None] + [1 - depth, depth], axis=1)[is_wall.any(axis=1)]
    sides = np.sort(sides[(sides[:, 0] != sides[:, 1]) & (sides != OUTSIDE).all(axis=1)], axis=1)
    pairs, lengths = np.unique(sides, axis=0, return_counts=True)
    return basins, pairs[lengths >= LEAST_LENGTH * scale].astype(np.int64)


def _rays(painted: Mask, reach: int, sigma: float) -> Array:
    """For each point of the strokes' centre lines, the flat indices of the pixels on a line straight across it."""
    rays, last = [np.empty((0, 2 * reach + 1), np.intp)], np.array(painted.shape[-2:])[:, None, None] - 1
    planes = painted.reshape(-1, *painted.shape[-2:])
    for index in np.flatnonzero(planes.any(axis=(1, 2))):
        strokes = ndi.label(planes[index], np.ones((3, 3)))[0]
        for number, box in enumerate(ndi.find_objects(strokes), start=1):
            points, angles = _normals(strokes[box] == number, sigma)
            points += [[box[0].start], [box[1].start]]
            across = np.array([np.cos(angles), np.sin(angles)])[..., None] * np.arange(-reach, reach + 1)
            rows, columns = np.clip(np.rint(points[..., None] + across).astype(np.intp), 0, last)
            rays.append(np.ravel_multi_index((index, rows, columns), planes.shape))
    return np.concatenate(rays)


def _normals(stroke: Mask, sigma: float) -> tuple[Array, Array]:
    """The (2, n) points of a stroke's centre line where it has a direction, and the angle across it at each."""
    pad = 4
    line = skeleton(np.pad(stroke, pad))
    down, along = (ndi.gaussian_filter(line.astype(np.float32), 1.0, order) for order in ((1, 0), (0, 1)))
    # The structure tensor, with its direction as a doubled angle.
    doubled, energy = (ndi.gaussian_filter(v, sigma)[line] for v in ((down + 1j * along) ** 2, down**2 + along**2))
    is_straight = np.abs(doubled) > _STRAIGHTNESS * energy
    return np.array(np.nonzero(line))[:, is_straight] - pad, np.angle(doubled[is_straight]) / 2


def _divided(basins: Array, rays: Array, probability: FloatImage, least: float) -> Array:
    """Share out each basin that holds `least` whole rays between the two flanks of their strokes."""
    from skimage.segmentation import watershed  # Slow to import, and most strokes lie on a wall.

    owners = basins.take(rays[:, 0])
    crossed = np.flatnonzero(np.bincount(owners) >= least)
    if not len(crossed):
        return basins
    basins, count, boxes = basins.copy(), basins.max() + 1, ndi.find_objects(basins + 1)
    middle = rays.shape[1] // 2
    for basin in crossed:
        box = boxes[basin]
        own = np.unravel_index(rays[owners == basin], basins.shape)
        flanks, inside = np.zeros(basins[box].shape, bool), basins[box] == basin
        places = [axis - span.start for axis, span in zip(own, box, strict=True)]
        flanks[tuple(axis[:, [0, 1, -2, -1]] for axis in places)] = True
        flanks[tuple(axis[:, middle] for axis in places)] = False
        seeds, found = ndi.label(flanks, np.ones((3,) * basins.ndim))
        # The map is flat to within a tenth here, or there would be a wall, so distance alone should decide.
        parts = watershed(probability[box].round(1), seeds, mask=inside)
        np.copyto(basins[box], parts + count - 2, where=parts > 1)
        count += found - 1
    return basins
