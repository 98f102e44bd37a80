"""What one person's plane of strokes, outlines or region labels says about boundaries and background."""

from collections.abc import Sequence

import numpy as np
from skimage.morphology import closing, disk, remove_small_objects

from ..core.arrays import Array, Mask
from ..core.errors import SketchEdgesError, advise
from ..core.settings.training import BACKGROUND, BOUNDARY, NOT_BOUNDARY
from .lines import centre_line, filled_share, flanks, without_pinholes

GAP_RADIUS = 3
"""A line of 0 up to twice this wide parts two regions. A wider one is an area of its own."""
SPECK_AREA = 4
"""A patch of 0 of up to this many pixels inside a region is a slip of the brush, and parts nothing."""
MAX_OUTLINE_SHARE = 0.6
"""Outlines that cover more of a plane than this are really filled areas, or are inverted."""
MAX_FILLED_SHARE = 0.05
"""Less of the paint than this in blobs does no harm. Dense outlines have a few, where several cells meet."""
MIN_SIDE_TO_JUDGE = 32
"""A plane narrower than this may well be mostly line."""


def from_strokes(values: Array, complete: bool) -> tuple[Mask, Mask]:
    """Return the boundaries, and where they are known."""
    if values.max() > BACKGROUND:
        raise SketchEdgesError(
            f"Strokes are {BOUNDARY} for a boundary, {NOT_BOUNDARY} for not a boundary, {BACKGROUND} for background "
            f"and 0 where unpainted, but these hold {values.max()}. "
            'Erase that label, or set the kind to "outlines" or "regions".'
        )
    painted, background = values == BOUNDARY, values >= NOT_BOUNDARY
    painted = without_pinholes(painted) & ~background
    _advise_of_filled_areas(painted)
    line = centre_line(painted)
    return line, np.ones_like(line) if complete else flanks(painted, line) | background


def from_outlines(values: Array, complete: bool) -> tuple[Mask, Mask]:
    """Return the boundaries, and where they are known. What outlines enclose takes a wider view, and is not here."""
    painted = values > 0
    share = np.count_nonzero(painted) / painted.size
    if share > MAX_OUTLINE_SHARE and min(painted.shape) >= MIN_SIDE_TO_JUDGE:
        raise SketchEdgesError(
            f"Outlines are lines on a background of 0, but these cover {share:.0%} of the image. "
            'If they are labelled areas, set the kind to "regions". If they are dark lines, invert them.'
        )
    _advise_of_filled_areas(painted)
    line = centre_line(painted)
    return line, np.ones_like(line) if complete else flanks(painted, line)


def from_regions(labels: Array, complete: bool) -> tuple[Mask, Mask]:
    """Return the boundaries, and where they are known."""
    labelled = labels > 0
    covered = labelled if labelled.all() else _closed(labelled)
    walls = covered & remove_small_objects(~labelled, max_size=SPECK_AREA, connectivity=2)
    # Down the rows and then along them, add the pixels where the label changes or the covered area ends.
    for values, inside, known, wall in ((labels, labelled, covered, walls), (labels.T, labelled.T, covered.T, walls.T)):
        wall[:-1] |= inside[:-1] & ((inside[1:] & (values[:-1] != values[1:])) | ~known[1:])
        wall[1:] |= inside[1:] & ~known[:-1]
    return centre_line(without_pinholes(walls)), np.ones_like(covered) if complete else covered


def sides_of(planes: Sequence[Array], kind: str, complete: bool) -> Array | None:
    """`Truth.sides`, from each person's plane. It is None for outlines, and for regions whose 0 is only unlabelled."""
    if kind == "strokes":
        return (planes[0] == NOT_BOUNDARY).astype(np.int8) - (planes[0] == BACKGROUND)
    if kind == "regions" and complete:
        return np.sign(2 * np.count_nonzero(planes, axis=0) - len(planes)).astype(np.int8)
    return None


def _advise_of_filled_areas(painted: Mask) -> None:
    if filled_share(painted) > MAX_FILLED_SHARE:
        advise(
            "A boundary is a line, but a filled area is painted as one, and only its middle counts. "
            'Erase it and paint along its rim, or set the kind to "regions".'
        )


def _closed(labelled: Mask) -> Mask:
    """Fill the narrow gaps between regions. The padding keeps a strip along the image's border from being one."""
    pad = 2 * GAP_RADIUS
    return closing(np.pad(labelled, pad, mode="edge"), disk(GAP_RADIUS, strict_radius=False))[pad:-pad, pad:-pad]


CONVERTERS = {"strokes": from_strokes, "outlines": from_outlines, "regions": from_regions}
