"""What one person's plane of strokes, outlines or region labels says about boundaries."""

import numpy as np
from scipy import ndimage as ndi

from ..core.arrays import Array, Mask
from ..core.errors import SketchEdgesError
from ..core.settings.training import BOUNDARY, NOT_BOUNDARY
from .lines import centre_line, flanks, without_pinholes

GAP_RADIUS = 3
"""A line of 0 up to twice this wide parts two regions. A wider one is an area of its own."""
MAX_OUTLINE_SHARE = 0.6


def from_strokes(values: Array, complete: bool) -> tuple[Mask, Mask]:
    """Return the boundaries, and where they are known."""
    if values.max() > NOT_BOUNDARY:
        raise SketchEdgesError(
            f"Strokes are {BOUNDARY} for a boundary, {NOT_BOUNDARY} for not a boundary and 0 where unpainted, "
            f'but these hold {values.max()}. Erase that label, or set the kind to "outlines" or "regions".'
        )
    painted, background = values == BOUNDARY, values == NOT_BOUNDARY
    painted = without_pinholes(painted) & ~background
    line = centre_line(painted)
    return line, np.ones_like(line) if complete else flanks(painted, line) | background


def from_outlines(values: Array, complete: bool) -> tuple[Mask, Mask]:
    """Return the boundaries, and where they are known. What outlines enclose takes a wider view, and is not here."""
    painted = values > 0
    share = np.count_nonzero(painted) / painted.size
    if share > MAX_OUTLINE_SHARE and min(painted.shape) >= 32:
        raise SketchEdgesError(
            f"Outlines are lines on a background of 0, but these cover {share:.0%} of the image. "
            'If they are labelled areas, set the kind to "regions". If they are dark lines, invert them.'
        )
    line = centre_line(painted)
    return line, np.ones_like(line) if complete else flanks(painted, line)


def from_regions(labels: Array, complete: bool) -> tuple[Mask, Mask]:
    """Return the boundaries, and where they are known."""
    labelled = labels > 0
    covered = labelled if labelled.all() else _closed(labelled)
    walls = covered & ~labelled
    # A few stray pixels of 0 inside a region part nothing.
    walls &= ~_specks(~labelled)
    for values, inside, known, wall in ((labels, labelled, covered, walls), (labels.T, labelled.T, covered.T, walls.T)):
        wall[:-1] |= inside[:-1] & ((inside[1:] & (values[:-1] != values[1:])) | ~known[1:])
        wall[1:] |= inside[1:] & ~known[:-1]
    return centre_line(without_pinholes(walls)), np.ones_like(covered) if complete else covered


def _closed(labelled: Mask) -> Mask:
    disc = np.hypot(*np.mgrid[-GAP_RADIUS : GAP_RADIUS + 1, -GAP_RADIUS : GAP_RADIUS + 1]) <= GAP_RADIUS + 0.5
    pad = 2 * GAP_RADIUS
    return ndi.binary_closing(np.pad(labelled, pad, mode="edge"), disc)[pad:-pad, pad:-pad]


def _specks(mask: Mask) -> Mask:
    parts, _ = ndi.label(mask, np.ones((3, 3)))
    return mask & (np.bincount(parts.ravel()) <= 4)[parts]


READERS = {"strokes": from_strokes, "outlines": from_outlines, "regions": from_regions}
