"""Labels while edits are made on them."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...core.arrays import Array, FloatImage, Mask, Point, Window
from ...core.polylines import Polyline
from ...core.sparse import Sparse
from ...core.tiling import shape_of
from .cutting import sides_of_line

if TYPE_CHECKING:
    from ...regions import RegionHierarchy

RELIEF_SIGMA = 1.0
SEARCHES_A_LISTING = 6
"""Listing every region's box costs about as much as this many searches for one."""
LARGEST_LABEL = 2**24
"""Boxes are listed by label, so a larger one would cost memory for nothing."""


class Canvas:
    """The labels of a window, with a box round each region, so that an edit costs its regions and not the image.

    Parameters
    ----------
    labels : int32 array
        They are changed in place.
    window : Window
        Their place in the image.
    kept : bool array or None
        Where a label may be.
    probability, hierarchy : callable
        Return the window's edge map and its `RegionHierarchy`. Only a split needs them, and labels from another tool
        may have neither yet.
    """

    def __init__(
        self,
        labels: Array,
        window: Window,
        kept: Mask | None,
        probability: Callable[[], FloatImage],
        hierarchy: Callable[[], "RegionHierarchy"],
    ) -> None:
        self.labels, self.window, self._kept = labels, window, kept
        self.probability, self.hierarchy = probability, hierarchy
        self._boxes: dict[int, Window] | None = None
        self._searches = 0

    def index(self, point: Sequence[int], box: Window | None = None) -> Point:
        """Where a point of the image lies in the labels, or in a box of them."""
        index = tuple(at - span.start for at, span in zip(point, self.window, strict=True))
        return index if box is None else tuple(at - span.start for at, span in zip(index, box, strict=True))

    def labels_at(self, points: Array) -> Array:
        """As `label_at`, for (..., axes) points."""
        own = points - [span.start for span in self.window]
        is_inside = ((own >= 0) & (own < self.labels.shape)).all(axis=-1)
        return self.labels[tuple(np.moveaxis(own * is_inside[..., None], -1, 0))] * is_inside

    def label_at(self, point: Point) -> int:
        """0 outside the window."""
        return int(self.labels_at(np.array(point)))

    def region(self, label: int) -> tuple[Window, Mask]:
        """A box, and the pixels in it that have the label."""
        box = self._box(label)
        return box, self.labels[box] == label

    def relief(self, box: Window) -> FloatImage:
        """The edge map in a box, smoothed for a watershed."""
        from scipy.ndimage import gaussian_filter

        return gaussian_filter(self.probability()[box], RELIEF_SIGMA, axes=(-2, -1))

    def sides(self, label: int, line: Polyline) -> tuple[Window, Array] | None:
        """A box in a line's plane, with 1 and 2 on a region's two sides of the wall that the line means."""
        box, inside = self.region(label)
        corner = np.array([own.start + span.start for own, span in zip(self.window, box, strict=True)])
        line = line.moved(-corner)
        if not all(0 <= at < size for at, size in zip(line.plane, inside.shape, strict=False)):
            return None
        box = (
            *(slice(span.start + at, span.start + at + 1) for span, at in zip(box, line.plane, strict=False)),
            *box[-2:],
        )
        sides = sides_of_line(inside[line.plane], line, self.relief(box).reshape(inside.shape[-2:]))
        return None if sides is None else (box, sides.reshape(shape_of(box)))

    def free_label(self, wanted: int = 0) -> int:
        """The wanted label if no region has it, and else one after the last."""
        if 0 < wanted <= LARGEST_LABEL and not self.is_used(wanted):
            return wanted
        if self._boxes is None:
            return int(self.labels.max()) + 1
        return next(filter(self.is_used, sorted(self._boxes, reverse=True)), 0) + 1

    def fill(self, box: Window, pixels: Mask, label: int) -> None:
        np.copyto(self.labels[box], label, where=pixels if self._kept is None else pixels & self._kept[box])
        if label and self._boxes is not None:
            spans = zip(box, self._boxes.get(label, box), strict=True)
            self._boxes[label] = tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in spans)

    def is_used(self, label: int) -> bool:
        """A box outlasts its region, which may have been painted over."""
        return bool(self.region(label)[1].any())

    def _box(self, label: int) -> Window:
        """One new edit searches the image for its regions. Making many again lists the boxes of all, once."""
        nothing = (slice(0, 0),) * self.labels.ndim
        if self._boxes is None and self._searches < SEARCHES_A_LISTING:
            self._searches += 1
            return Sparse.of(self.labels == label).bounds or nothing
        if self._boxes is None:
            from scipy.ndimage import find_objects  # Slow to import, and detection needs none of it.

            self._boxes = {label: box for label, box in enumerate(find_objects(self.labels), start=1) if box}
        return self._boxes.get(label, nothing)
