"""Reading a mask, as drawing programs and other tools save one."""

from pathlib import Path

import numpy as np

from ...core.arrays import ImageLike
from ..formats.stored import MARKED_IN_IMAGEJ
from .reading import read_image, read_labels


def read_mask(path: Path) -> ImageLike:
    """Return an array that is 0 where the file is 0, black or transparent. A large one stays on disk."""
    file = read_image(path, guess=True)
    if file.is_lossy:
        return read_labels(path)
    if (axis := file.channel_axis) is None:
        return file.data
    planes, colours = file.planes(), np.asarray(file.data)
    is_marked = colours.take(planes.channels, axis).any(axis)
    if planes.alpha is not None:
        is_marked &= colours.take(planes.alpha, axis) > 0
    # Programs number a palette's colours in any order, so its indices count only where the colours cannot be meant.
    indices = read_labels(path)
    has_palette = indices.shape == planes.shape
    return indices if has_palette and (is_marked.all() or indices.max() == MARKED_IN_IMAGEJ) else is_marked
