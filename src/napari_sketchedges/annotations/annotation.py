"""The one place where an annotation is taken in, however it is stored."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array, ImageLike, Window
from ..core.errors import SketchEdgesError
from ..core.image.planes import as_array
from ..core.settings.training import BOUNDARY, KINDS, NOT_BOUNDARY
from ..core.tiling import shape_of, tiles, whole, with_halo, within
from .kinds import CONVERTERS, sides_of
from .lines import enclosed
from .truth import Truth

THINNING_CONTEXT = 48
"""How far round a window the paint is read, so that lines cut by its edge are thinned as they are in the whole."""
ENCLOSURE_CONTEXT = 512
"""How far round a window an outline is followed to see whether it closes."""


@dataclass(frozen=True)
class Annotation:
    """The annotation of one image or stack. Nothing is read until a window is asked for.

    Attributes
    ----------
    source : tuple of arrays, or Truth
        Each person's array, with or without a last axis of colours, or a ready truth.
    kind : {"strokes", "outlines", "regions"}
        As for `as_truth`.
    shape : tuple of int
        The image's spatial shape.
    complete : bool
        What is unpainted is background.
    """

    source: tuple[ImageLike, ...] | Truth
    kind: str
    shape: tuple[int, ...]
    complete: bool

    @classmethod
    def of(cls, annotation: Any, kind: str, shape: tuple[int, ...] | None, *, complete: bool = False) -> "Annotation":
        """Check an annotation against its image's spatial shape. Without a shape, it is one plane."""
        if kind not in KINDS:
            raise SketchEdgesError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}.")
        source = annotation if isinstance(annotation, Truth) else _people(annotation)
        shapes = [source.known.shape] if isinstance(source, Truth) else [tuple(each.shape) for each in source]
        if shape is None and shapes[0][2:] not in ((), (2,), (3,), (4,)):
            raise SketchEdgesError(f"This takes the annotation of one plane, not {shapes[0]}. Give a plane at a time.")
        shape = shapes[0][:2] if shape is None else tuple(shape)
        for found in shapes:
            if found not in (shape, *((*shape, samples) for samples in (2, 3, 4))):
                raise SketchEdgesError(
                    f"An annotation must have its image's shape, {shape}, but this one has {found}. "
                    "Check that the two belong together, and check the channel axis."
                )
        return cls(source, kind, shape, complete or (len(shapes) > 1 and kind != "strokes"))

    def painted(self, window: Window) -> Array:
        """A window of one plane that is not 0 wherever anyone has painted."""
        if isinstance(self.source, Truth):
            return self.source.known[window]
        planes = self._read(window)
        return planes[0] if len(planes) == 1 else np.any(planes, axis=0)

    def labels(self, index: tuple[int, ...]) -> Array:
        """One person's whole numbers, in the plane or the volume at an index along the leading axes."""
        if isinstance(self.source, Truth) or len(self.source) > 1:
            raise SketchEdgesError("Objects are read from one person's labels or outlines. Give one array an image.")
        window = (*(slice(at, at + 1) for at in index), *whole(self.shape[len(index) :]))
        planes = [_checked_labels(self._read(plane)[0]) for plane in tiles(window, self.shape[-2:])]
        return np.reshape(planes, self.shape[len(index) :])

    def truth(self, window: Window) -> Truth:
        """The truth in a window of one plane."""
        if isinstance(self.source, Truth):
            return self.source.crop(window)
        context = self.grown(window, THINNING_CONTEXT)
        planes = [_checked_labels(plane) for plane in self._read(context)]
        if self.kind == "strokes" and len(planes) > 1:
            # People paint strokes in different places, so theirs add up rather than vote.
            planes = [np.where(np.equal(planes, BOUNDARY).any(axis=0), BOUNDARY, np.max(planes, axis=0))]
        lines, known = zip(*(CONVERTERS[self.kind](plane, self.complete) for plane in planes), strict=True)
        flanks_only = self.kind == "strokes" and not self.complete and not (planes[0] >= NOT_BOUNDARY).any()
        sides = sides_of(planes, self.kind, self.complete)
        truth = Truth(np.stack(lines), known[0], flanks_only, sides).crop(within(window, context))
        if self.kind == "outlines" and not self.complete:
            view = self.grown(window, ENCLOSURE_CONTEXT)
            outlines = self.painted(view) > 0
            truth.known[...] |= (enclosed(outlines) & ~outlines)[within(window, view)[-2:]]
        return truth

    def grown(self, window: Window, halo: int) -> Window:
        """Grow a window within its plane."""
        return (*window[:-2], *with_halo(window[-2:], halo, self.shape[-2:]))

    def _read(self, window: Window) -> list[Array]:
        assert not isinstance(self.source, Truth)
        blocks = (np.asarray(person[window]) for person in self.source)
        planes = (_colours_as_labels(block) if block.ndim > len(window) else block for block in blocks)
        return [
            (np.nan_to_num(plane, posinf=0, neginf=0) if plane.dtype.kind == "f" else plane).reshape(
                shape_of(window)[-2:]
            )
            for plane in planes
        ]


def as_truth(annotation: Any, kind: str, *, complete: bool = False) -> Truth:
    """Turn the annotation of one plane into thin boundaries and the area where they are known.

    Parameters
    ----------
    annotation : array, list of arrays or Truth
        Whole numbers or colours. A list holds several people's maps.
    kind : {"strokes", "outlines", "regions"}
        Strokes are 1 on a boundary and 2 on what is not one, and perhaps 3 on the background. Outlines are any lines,
        and regions have a label each.
    complete : bool
        Every boundary is annotated, so that what is unpainted is background. Several people's outlines or regions
        always count as complete.

    Returns
    -------
    Truth
        What training learns from, and what scoring compares with.

    Examples
    --------
    >>> import numpy as np
    >>> labels = np.array([[1, 1, 1, 2, 2, 2]] * 3)
    >>> as_truth(labels, "regions").boundaries[0].astype(int)
    array([[0, 0, 1, 0, 0, 0],
           [0, 0, 1, 0, 0, 0],
           [0, 0, 1, 0, 0, 0]])
    """
    checked = Annotation.of(annotation, kind, None, complete=complete)
    return checked.truth(whole(checked.shape))


def _people(annotation: Any) -> tuple[ImageLike, ...]:
    if isinstance(annotation, list | tuple):
        shapes = {tuple(np.shape(item)) for item in annotation}
        # Arrays that differ in shape may be a pyramid, and a list of rows is one plane.
        if len(shapes) == 1 and len(shapes.pop()) >= 2:
            return tuple(as_array(item, "An annotation") for item in annotation)
    return (as_array(annotation, "An annotation"),)


def _colours_as_labels(colours: Array) -> Array:
    """One number for each colour. A grey keeps its value, and what is black or transparent is 0."""
    if colours.dtype.kind == "f":
        colours = np.rint(np.nan_to_num(colours) * 255)
    if colours.shape[-1] == 2:
        return colours[..., 0] * (colours[..., 1] > 0)
    red, green, blue, *alpha = np.moveaxis(colours, -1, 0).astype(np.int64)
    # The exclusive or leaves the upper bits of a grey 0.
    labels = red | (green ^ red) << 16 | (blue ^ red) << 32
    return labels * (alpha[0] > 0) if alpha else labels


def _checked_labels(plane: Array) -> Array:
    if plane.dtype.kind in "bu":
        return plane
    invalid = plane[(plane < 0) | (plane != np.round(plane))]
    if invalid.size:
        raise SketchEdgesError(
            f"An annotation holds whole numbers from 0 up, but this one holds {invalid[0]:g}. "
            "Check that it is the annotation and not an image, or threshold it."
        )
    return plane.astype(np.int64, copy=False)
