"""What joins and splits promise, and keeping those promises when the regions under them change.

Making the edits again in order is not enough. Under a coarser setting a later join may bring two split points back
together, and a later split may fall between two joined ones.
"""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from ...core.arrays import Array
from .canvas import Canvas, Point
from .regions import Join, Paint, RegionEdit, Split, TakeLabels

Pair = tuple[Point, Point]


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
            is_covered = edit.pixels.at(np.array(list(self.together))).any(axis=1)
            self.together = {
                pair: tie for (pair, tie), ends in zip(self.together.items(), is_covered, strict=True) if not ends
            }
        elif isinstance(edit, TakeLabels):
            self.together = {}

    def labels(self, canvas: Canvas) -> Array:
        """(pairs, 2): the label at each point."""
        return canvas.labels_at(np.array(list(self.together), int).reshape(-1, 2, canvas.labels.ndim))

    def broken(self, canvas: Canvas) -> tuple[Pair, ...]:
        """The pairs that the labels go against. One with a point on background says nothing."""
        labels, pairs = self.labels(canvas), list(self.together)
        is_broken = labels.all(axis=1) & ((labels[:, 0] == labels[:, 1]) != list(self.together.values()))
        return tuple(pairs[index] for index in np.flatnonzero(is_broken))

    def mend(self, canvas: Canvas) -> None:
        """Share out the regions that hold broken pairs among the points in them, and rejoin what may be rejoined."""
        if not (broken := self.broken(canvas)):
            return
        label_of = {point: canvas.label_at(point) for pair in self.together for point in pair}
        live = {pair: tie for pair, tie in self.together.items() if label_of[pair[0]] and label_of[pair[1]]}
        regions = sorted({label_of[point] for pair in broken for point in pair})
        points = [point for point in dict.fromkeys(end for pair in live for end in pair) if label_of[point] in regions]

        groups = {point: frozenset([point]) for point in points}
        joined = [pair for pair, tie in live.items() if tie and pair[0] in groups and pair[1] in groups]
        apart = [pair for pair, tie in live.items() if not tie]
        for a, b in (*joined, *(pair for pair in combinations(points, 2) if label_of[pair[0]] == label_of[pair[1]])):
            both = groups[a] | groups[b]
            if not any(c in both and d in both for c, d in apart):
                groups |= dict.fromkeys(both, both)

        shares = [_shared_out(canvas, label, [p for p in points if label_of[p] == label]) for label in regions]
        unclaimed = set(regions)
        for group in dict.fromkeys(groups[point] for point in points):
            own = next((label_of[p] for p in points if p in group and label_of[p] in unclaimed), None)
            label = own or max(canvas.free_label(), regions[-1] + 1)
            unclaimed.discard(label)
            for box, owners, seeds in shares:
                if indices := [index for index, point in enumerate(seeds, start=1) if point in group]:
                    canvas.fill(box, np.isin(owners, indices), label)


def _shared_out(canvas: Canvas, label: int, points: list[Point]) -> tuple[tuple, Array, list[Point]]:
    """A region's box, and for each of its pixels the point that it is least walled off from, counted from 1."""
    from skimage.segmentation import watershed  # Slow to import, and few edits ever clash.

    box, inside = canvas.region(label)
    seeds = np.zeros(inside.shape, np.int32)
    for number, point in enumerate(points, start=1):
        seeds[canvas.index(point, box)] = number
    owners = watershed(canvas.relief(box), seeds, mask=inside)
    # A piece of the region that touches no point goes with the first.
    return box, np.where(inside & (owners == 0), 1, owners), points
