"""What joins and splits promise, and keeping those promises when the regions under them change.

Making the edits again in order is not enough: under a coarser setting, a later join may bring two split points back
together.
"""

from collections.abc import Iterable

import numpy as np

from ...core.arrays import Array
from .canvas import Canvas
from .regions import Join, Paint, Pair, RegionEdit, Split, TakeLabels


class Ties:
    """Pairs of points that are one region, or two. An edit that went against a pair when it was made ends it."""

    def __init__(self, edits: Iterable[RegionEdit] = ()) -> None:
        self.together: dict[Pair, bool] = {}
        for edit in edits:
            self.add(edit)

    def add(self, edit: RegionEdit) -> None:
        if isinstance(edit, Join | Split):
            for pair in (*edit.overrules, (edit.a, edit.b)):
                self.together.pop(pair, None)
            self.together[edit.a, edit.b] = isinstance(edit, Join)
        elif isinstance(edit, Paint) and self.together:
            pairs = list(self.together)
            for pair, ends in zip(pairs, edit.pixels.at(np.array(pairs)), strict=True):
                if ends.any():
                    del self.together[pair]
        elif isinstance(edit, TakeLabels):
            self.together = {}

    def make(self, edit: RegionEdit, canvas: Canvas) -> None:
        """Make an edit, and then whatever it takes for every pair to hold."""
        self.add(edit)
        if isinstance(edit, Split):
            edit.apply(canvas, self.joined)
        elif not isinstance(edit, TakeLabels):
            edit.apply(canvas)
        if self.broken(canvas):
            # Joins come first, since a split keeps joined points together, but a join heeds no split.
            for pair in self.joined:
                Join(*pair).apply(canvas)
            for pair in self.broken(canvas):
                Split(*pair).apply(canvas, self.joined)

    @property
    def joined(self) -> list[Pair]:
        return [pair for pair, is_together in self.together.items() if is_together]

    def labels(self, canvas: Canvas) -> Array:
        """(pairs, 2): the label at each point."""
        return canvas.labels_at(np.array(list(self.together), int).reshape(-1, 2, canvas.labels.ndim))

    def broken(self, canvas: Canvas) -> tuple[Pair, ...]:
        """The pairs that the labels go against. One with a point on background says nothing."""
        labels, pairs = self.labels(canvas), list(self.together)
        is_broken = labels.all(axis=1) & ((labels[:, 0] == labels[:, 1]) != list(self.together.values()))
        return tuple(pairs[index] for index in np.flatnonzero(is_broken))
