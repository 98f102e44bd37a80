"""Which planes of an annotation are scored, and against what truth."""

from typing import Any

from ..annotations import Annotation, Truth
from ..core.arrays import Window
from ..core.tiling import shape_of, tiles, within


def is_complete_by_default(kind: str) -> bool:
    """Say whether an annotation is scored as if it showed every boundary, where the user has not said.

    Parameters
    ----------
    kind : {"strokes", "outlines", "regions"}
        What the annotation is.

    Returns
    -------
    bool
        True for outlines, which is how data sets give their truth. The other kinds show where they were painted, and
        are scored only there.

    Examples
    --------
    >>> is_complete_by_default("outlines"), is_complete_by_default("strokes")
    (True, False)
    """
    return kind == "outlines"


def painted_planes(
    annotation: Any, kind: str, area: Window, window: Window | None = None, *, complete: bool | None = None
) -> list[tuple[Window, Truth]]:
    """List the planes to score, each with its truth.

    Parameters
    ----------
    annotation : array, list of arrays or Truth
        One plane or a stack, which may be lazy. A list holds several people's maps.
    kind : {"strokes", "outlines", "regions"}
        What the annotation is.
    area : tuple of slices
        The part of the image that the annotation covers, and whose shape it has. Each slice has both bounds.
    window : tuple of slices, optional
        The part of the image to score, inside `area`. By default, all of `area`.
    complete : bool, optional
        Every boundary is annotated, so that what is unpainted is background. By default, `is_complete_by_default`.

    Returns
    -------
    list of (tuple of slices, Truth)
        Each plane of `window`, in the image's coordinates. As in training, a plane of a stack with no paint is
        unknown, and is left out. A single image is always listed, since it may truly have no boundaries.

    Examples
    --------
    >>> import numpy as np
    >>> outlines = np.zeros((3, 40, 40), bool)
    >>> outlines[1, 20] = True
    >>> [(plane, truth)] = painted_planes(outlines, "outlines", np.s_[0:3, 0:40, 0:40])
    >>> plane[0], int(truth.boundaries.sum())
    (slice(1, 2, None), 40)
    """
    complete = is_complete_by_default(kind) if complete is None else complete
    checked = Annotation.of(annotation, kind, shape_of(area), complete=complete)
    window = window or area
    return [
        (plane, checked.truth(within(plane, area)))
        for plane in tiles(window, shape_of(window)[-2:])
        if len(plane) == 2 or checked.painted(within(plane, area)).any()
    ]
