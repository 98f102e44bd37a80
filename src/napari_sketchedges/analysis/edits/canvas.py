"""Labels while edits are made on them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core.arrays import Array, FloatImage, Mask, Window

Point = tuple[int, ...]
"""An index along every axis of the whole image."""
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
        hierarchy: Callable[[], Any],
    ) -> None:
        from scipy.ndimage import find_objects  # Slow to import, and detection needs none of it.

        self.labels, self.window, self._kept = labels, window, kept
        self.probability, self.hierarchy = probability, hierarchy
        self._boxes = {label: box for label, box in enumerate(find_objects(labels), start=1) if box}

    def index(self, point: Sequence[int]) -> Point:
        return tuple(at - span.start for at, span in zip(point, self.window, strict=True))

    def label_at(self, point: Point) -> int:
        """0 outside the window."""
        index = self.index(point)
        is_inside = all(0 <= at < size for at, size in zip(index, self.labels.shape, strict=True))
        return int(self.labels[index]) if is_inside else 0

    def region(self, label: int) -> tuple[Window, Mask]:
        """A box, and the pixels in it that have the label."""
        box = self._boxes[label]
        return box, self.labels[box] == label

    def free_label(self, wanted: int = 0) -> int:
        """The wanted label if no region has it, and else one after the last."""
        if 0 < wanted <= LARGEST_LABEL and not self._is_used(wanted):
            return wanted
        return next(filter(self._is_used, sorted(self._boxes, reverse=True)), 0) + 1

    def fill(self, box: Window, pixels: Mask, label: int) -> None:
        np.copyto(self.labels[box], label, where=pixels if self._kept is None else pixels & self._kept[box])
        if label:
            spans = zip(box, self._boxes.get(label, box), strict=True)
            self._boxes[label] = tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in spans)

    def _is_used(self, label: int) -> bool:
        """A box outlasts its region, which may have been painted over."""
        return label in self._boxes and bool(self.region(label)[1].any())
