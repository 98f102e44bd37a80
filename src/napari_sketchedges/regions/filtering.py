"""Dropping the regions that should not be counted."""

import numpy as np

from ..core.arrays import Array, Mask
from ..core.settings.regions import RegionSettings


def filter_regions(labels: Array, settings: RegionSettings, axes: int = 2, kept: Mask | None = None) -> Array:
    """Make 0 of the regions that are too large, or that the border cuts. The others keep their labels.

    The last `axes` have a border, and so has the area that is `kept`. With no filter set, this returns `labels` itself.
    """
    if not (settings.max_size or settings.drop_border):
        return labels
    is_dropped = np.bincount(labels.ravel()) > (settings.max_size or labels.size)
    if settings.drop_border:
        is_dropped |= cut_by_border(labels, len(is_dropped), axes, kept)
    return labels * ~is_dropped[labels]


def cut_by_border(labels: Array, count: int, axes: int, kept: Mask | None) -> Mask:
    """For each label below `count`, whether it lies at the border of the last `axes` or of the area that is `kept`."""
    is_cut = np.zeros(count, bool)
    for axis in range(-axes, 0):
        lines = np.moveaxis(labels, axis, 0)
        is_cut[lines[[0, -1]]] = True
        if kept is not None:
            left_out = np.moveaxis(~kept, axis, 0)
            is_cut[lines[1:][left_out[:-1]]] = is_cut[lines[:-1][left_out[1:]]] = True
    return is_cut
