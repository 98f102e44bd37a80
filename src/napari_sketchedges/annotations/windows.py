"""Finding the annotated parts of an image, so that the cost of training follows the paint and not the image."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from math import ceil
from typing import Any

import numpy as np

from ..core.areas import checked_area
from ..core.arrays import Array, Window
from ..core.errors import SketchEdgesError, advise
from ..core.tiling import shape_of, tiles, whole, with_halo, within
from .annotation import Annotation
from .lines import flank_reach
from .truth import Truth

BLOCK = 512
"""The longest side of the known pixels of one window."""
BLOCKS_PER_READ = 16
"""Paint is looked for in strips of this many blocks, since each read of a lazy array has a fixed cost."""

_HOW_TO_PAINT = {
    "strokes": "Paint along a few boundaries with label 1, and over some background with label 2.",
    "outlines": "Draw the outlines of a few objects.",
    "regions": "Fill a few objects, each with a label of its own.",
}


def annotated_windows(
    annotation: Any,
    shape: tuple[int, ...],
    kind: str,
    *,
    complete: bool = False,
    margin: int = 0,
    wide_margin: int = 0,
    area: Window | None = None,
) -> list[tuple[Window, Truth]]:
    """Cut what is annotated into windows.

    Parameters
    ----------
    annotation : array, list of arrays or Truth
        As for `as_truth`, but it may be a stack, and lazy. Planes of a stack with no paint are never used.
    shape : tuple of int
        The image's spatial shape.
    kind : {"strokes", "outlines", "regions"}
        As for `as_truth`.
    complete : bool
        As for `as_truth`.
    margin : int
        How far each window reaches beyond its known pixels, within the image.
    wide_margin : int
        How far it reaches instead along an axis where its known pixels span less than a block, as long as that makes
        it no longer than a whole block with `margin`.
    area : tuple of slices, optional
        The part of the image that the annotation covers, and whose shape it has. By default, all of it.

    Returns
    -------
    list of (Window, Truth)
        A window has a slice for every axis, and lies in one plane. Its known pixels span at most `BLOCK` a side, and
        are known in no other window. Its boundaries go on through `margin`. Nothing painted gives an empty list.

    Examples
    --------
    >>> import numpy as np
    >>> strokes = np.zeros((2000, 2000), np.uint8)
    >>> strokes[100:110, 200:230] = 2
    >>> [(window, truth)] = annotated_windows(strokes, strokes.shape, "strokes", margin=5)
    >>> window
    (slice(95, 115, None), slice(195, 235, None))
    """
    area = whole(shape) if area is None else checked_area(area, shape)
    checked = Annotation.of(annotation, kind, shape_of(area), complete=complete)
    found = []
    for plane in tiles(whole(checked.shape), checked.shape[-2:]):
        for owned in _owned_boxes(checked, plane):
            window = checked.grown(owned, margin)
            truth = checked.truth(window)
            known, inner = np.zeros_like(truth.known), within(owned, window)[-2:]
            known[inner] = truth.known[inner]
            if known.any():
                in_image = _shifted(window, area)
                wanted = _with_margins(_bounds(known, in_image), margin, wide_margin, shape)
                found.append((wanted, replace(truth, known=known).reframed(in_image, wanted)))
    return found


def check_painted(truths: Iterable[Truth], kind: str) -> None:
    """Refuse annotations that cannot train a model, and advise on poor ones.

    Parameters
    ----------
    truths : iterable of Truth
        Those of all the images together.
    kind : {"strokes", "outlines", "regions"}
        What they were made from, which the messages speak of.

    Raises
    ------
    SketchEdgesError
        If they show no boundary, or no background.

    Examples
    --------
    >>> import numpy as np
    >>> from napari_sketchedges.annotations import as_truth
    >>> check_painted([as_truth(np.full((8, 8), 2), "strokes")], "strokes")
    Traceback (most recent call last):
    napari_sketchedges.core.errors.SketchEdgesError: Training needs a boundary, but only "not a boundary" is painted...
    """
    truths = [truth for truth in truths if truth.known.any()]
    if not truths:
        raise SketchEdgesError(f"Training needs an annotation, but nothing is painted. {_HOW_TO_PAINT[kind]}")
    if not any((truth.boundaries & truth.known).any() for truth in truths):
        found = 'only "not a boundary" is painted' if kind == "strokes" else f"the {kind} show none"
        raise SketchEdgesError(f"Training needs a boundary, but {found}. {_HOW_TO_PAINT[kind]}")
    if not any((truth.known & ~truth.boundaries.any(axis=0)).any() for truth in truths):
        raise SketchEdgesError(
            f"Training needs some background, but only dots of boundary are painted. {_HOW_TO_PAINT[kind]}"
        )
    if all(truth.flanks_only for truth in truths):
        advise(
            "Only boundaries are painted, so the background was learnt from beside the strokes. "
            'Background strokes ("not a boundary", label 2) will help, most of all over false edges.'
        )


def block_sides(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The rows and columns of the equal blocks that a plane is cut into."""
    return tuple(ceil(size / ceil(size / BLOCK)) for size in shape[-2:])


def _shifted(window: Window, area: Window) -> Window:
    """Express a window of an area in the coordinates of the image."""
    return tuple(slice(a.start + b.start, a.stop + b.start) for a, b in zip(window, area, strict=True))


def _with_margins(box: Window, margin: int, wide_margin: int, shape: tuple[int, ...]) -> Window:
    spans: list[slice] = []
    for span, size in zip(box[-2:], shape[-2:], strict=True):
        room = margin + (BLOCK - (span.stop - span.start)) // 2
        spans += with_halo((span,), max(margin, min(wide_margin, room)), (size,))
    return (*box[:-2], *spans)


def _owned_boxes(annotation: Annotation, plane: Window) -> list[Window]:
    """For each block of a plane that may hold known pixels, a box inside it that holds them all."""
    block = block_sides(annotation.shape)
    painted = list(_painted_boxes(annotation, plane, block))
    if annotation.complete and (painted or len(plane) == 2):
        return tiles(plane, block)
    # Flanks spill over into the next block, and so does what an outline encloses.
    reach = BLOCK // 2 if annotation.kind == "outlines" else flank_reach()
    boxes: dict[tuple[int, ...], Window] = {}
    for box in painted:
        spans = annotation.grown(box, reach)[-2:]
        for (row, rows), (column, columns) in product(*map(_split, spans, block)):
            earlier = boxes.get((row, column), (rows, columns))
            boxes[row, column] = _joined(rows, earlier[0]), _joined(columns, earlier[1])
    return [(*plane[:-2], *boxes[index]) for index in sorted(boxes)]


def _painted_boxes(annotation: Annotation, plane: Window, block: tuple[int, ...]) -> Iterator[Window]:
    for strip in tiles(plane, (block[0], block[1] * BLOCKS_PER_READ)):
        values = annotation.painted(strip)
        if values.any():
            for part in tiles(strip, block):
                if (piece := values[within(part, strip)[-2:]]).any():
                    yield _bounds(piece, part)


def _bounds(values: Array, window: Window) -> Window:
    """The box round all that is not 0 in the values of a window."""
    used = (np.flatnonzero(values.any(axis=axis)) + span.start for axis, span in zip((1, 0), window[-2:], strict=True))
    return (*window[:-2], *(slice(int(indices[0]), int(indices[-1]) + 1) for indices in used))


def _split(span: slice, side: int) -> list[tuple[int, slice]]:
    """The index of each block that a span meets, and its part in that block."""
    return [
        (index, slice(max(span.start, index * side), min(span.stop, (index + 1) * side)))
        for index in range(span.start // side, ceil(span.stop / side))
    ]


def _joined(a: slice, b: slice) -> slice:
    return slice(min(a.start, b.start), max(a.stop, b.stop))
