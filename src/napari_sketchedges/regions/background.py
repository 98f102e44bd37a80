"""Telling the regions that are background from those that are things. Each test gives a flag for each label."""

import numpy as np

from ..core.arrays import Array, FloatImage, Mask
from .walls import facing_pixels

_LEAST_SHARE = 0.1
"""Of the labelled pixels. Nothing smaller is taken for the surroundings."""
_SOME_OF_THE_BORDER, _MOST_OF_THE_BORDER = 0.2, 0.6
"""Cells that have leaked into one another embrace their neighbours too, but hold less of the border than the first."""
_EMBRACED = 0.55
"""A region is embraced by a neighbour that holds this share of its outline. In a tissue, each holds about a sixth."""
_FEWEST_EMBRACED = 3
_SURE = 0.75
"""The least mean probability of an object's pixels, each of which is over a half."""


def surrounding(labels: Array) -> Mask:
    """By the layout alone: the empty space that lies round separate cells, or round a patch of tissue.

    It is the largest region and holds most of the border, while others lie clear of the border. Or most of its outline
    is with regions that it embraces. Neither holds for a large cell of a tissue, even one with organelles in it. The
    labels are those of one plane or one volume.
    """
    sizes = np.bincount(labels.ravel())
    is_background, sizes[0] = np.zeros(len(sizes), bool), 0
    candidates = np.flatnonzero((sizes >= _LEAST_SHARE * sizes.sum()) & (sizes > 0))
    if not len(candidates):
        return is_background
    # What is masked is 0, and counts as border.
    padded = np.pad(labels, 1)
    faces = padded.take(np.concatenate(list(facing_pixels(padded)), axis=1))
    own, other = np.concatenate([faces, faces[::-1]], axis=1)
    outline, border = (np.bincount(own[chosen], minlength=len(sizes)) for chosen in (own > 0, other == 0))
    for label in candidates[border[candidates] >= _SOME_OF_THE_BORDER * border.sum()]:
        shared = np.bincount(own[(other == label) & (own > 0)], minlength=len(sizes))
        is_embraced = shared > _EMBRACED * outline
        frames = label == sizes.argmax() and border[label] >= _MOST_OF_THE_BORDER * border.sum()
        embraces = is_embraced.sum() >= _FEWEST_EMBRACED and 2 * shared[is_embraced].sum() > shared.sum()
        is_background[label] = embraces or (frames and ((sizes > 0) & (border == 0)).any())
    return is_background


def outside(labels: Array, inside: FloatImage) -> Mask:
    """By a model's vote: the regions whose pixels are more likely outside every object than inside one."""
    return 2 * np.bincount(labels.ravel(), inside.ravel()) < np.bincount(labels.ravel())


def specks(labels: Array, inside: FloatImage, least_pixels: int) -> Mask:
    """Among separate objects: those that a model is nowhere sure of, and small ones that had no neighbour to join."""
    sizes = np.bincount(labels.ravel())
    return (sizes < least_pixels) | (np.bincount(labels.ravel(), inside.ravel()) < _SURE * sizes)


def without(labels: Array, is_background: Mask) -> Array:
    """Make 0 of the background, and number the rest from 1 in their order."""
    is_kept = ~is_background
    is_kept[0] = False
    return labels if is_kept[1:].all() else (np.cumsum(is_kept, dtype=np.int32) * is_kept)[labels]
