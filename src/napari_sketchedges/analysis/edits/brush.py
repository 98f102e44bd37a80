"""From labels that a person painted on, or made elsewhere, to edits."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array, ImageLike, Mask, Point, Window
from ...core.errors import SketchEdgesError, advise
from ...core.image.planes import as_array, require_fits_in_memory
from ...core.sparse import Sparse
from .canvas import LARGEST_LABEL
from .regions import Paint, RegionEdit, TakeLabels

MOST_LABELS_A_STEP = 32
"""A brush writes one label. A change to more than this came from a program, and replaces the regions."""


def region_edits(before: Array, after: Array, origin: Sequence[int], shape: tuple[int, ...]) -> tuple[RegionEdit, ...]:
    """Say what a brush did to labels, which are the part from `origin` of an image of `shape`."""
    changed = before != after
    written = np.unique(after[changed]).tolist()
    if len(written) > MOST_LABELS_A_STEP:
        return (taken_labels(after, origin, shape),)
    edits = []
    for label in written:
        painted = changed & (after == label)
        # What is left of each region that was painted over tells a fill from a stroke.
        under = np.unique(before[painted])
        left = before[np.isin(before, under) & ~painted]
        filled = painted & np.isin(before, np.setdiff1d(under, [0, *np.unique(left)]))
        anchor = middle_of(~changed & (after == label), origin) if label else None
        for pixels, is_whole in ((filled, True), (painted & ~filled, False)):
            if pixels.any():
                edits.append(Paint(Sparse.of(pixels, origin, shape), label, anchor, is_whole))
                anchor = anchor or (middle_of(pixels, origin) if label else None)
    return tuple(edits)


def taken_labels(labels: ImageLike, origin: Sequence[int] | None, shape: tuple[int, ...]) -> TakeLabels:
    """Check labels from anywhere, which cover the image or the part of it from `origin`."""
    labels = as_array(labels, "Labels")
    start = np.zeros(len(labels.shape), int) if origin is None else np.array(origin)
    fits = len(start) == len(labels.shape) == len(shape) and (start >= 0).all() and all(start + labels.shape <= shape)
    if not fits or (origin is None and tuple(labels.shape) != shape):
        place = "" if origin is None else f" from {tuple(start.tolist())}"
        raise SketchEdgesError(
            f"Labels must lie on their image, of shape {shape}, but these have {tuple(labels.shape)}{place}. "
            "Check that the two belong together."
        )
    require_fits_in_memory(labels.shape, "Taking up labels")
    values = np.asarray(labels)
    if (odd := values[~(values >= 0) | np.isinf(values) | (values != np.floor(values))]).size:
        raise SketchEdgesError(
            f"Labels must be whole numbers from 0 up, but these hold {odd[0]}. Choose a label image."
        )
    if values.max() > LARGEST_LABEL:
        advise(f"The labels were numbered afresh, because some were above {LARGEST_LABEL:,}.")
        values = np.searchsorted(np.union1d(values, np.zeros(1, values.dtype)), values)
    return TakeLabels(Sparse.of(values.astype(np.int32), start.tolist(), shape))


def middle_of(region: Mask, origin: Sequence[int] | Array) -> Point | None:
    """The pixel furthest inside a region, which is the likeliest to stay in it when its outline moves."""
    from scipy import ndimage as ndi  # Slow to import, and detection needs none of it.

    boxes: list[Window] = ndi.find_objects(region.view(np.uint8))
    if not boxes:
        return None
    inside = region[boxes[0]]
    margin = [(1, 1) if size > 1 else (0, 0) for size in inside.shape]
    depth = ndi.distance_transform_cdt(np.pad(inside, margin))
    index = np.array(np.unravel_index(depth.argmax(), depth.shape)) - np.array(margin)[:, 0]
    return tuple((index + [span.start for span in boxes[0]] + origin).tolist())
