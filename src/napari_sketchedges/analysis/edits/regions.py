"""Regions that a person joined, split, removed, painted or brought from elsewhere."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, count
from math import prod

import numpy as np

from ...core.arrays import Point, Window
from ...core.polylines import Polyline
from ...core.sparse import Sparse
from ...core.tiling import overlap, within
from .canvas import Canvas

Pair = tuple[Point, Point]


@dataclass(frozen=True, eq=False)
class Join:
    """These two points are one region, which has the label of the first."""

    a: Point
    b: Point
    overrules: tuple[Pair, ...] = ()
    """The points of the earlier joins and splits that this went against when it was made."""

    def apply(self, canvas: Canvas) -> None:
        kept, gone = canvas.label_at(self.a), canvas.label_at(self.b)
        if kept and gone and kept != gone:
            canvas.fill(*canvas.region(gone), kept)


@dataclass(frozen=True, eq=False)
class Split:
    """These two points are two regions, parted by the strongest wall between them."""

    a: Point
    b: Point
    overrules: tuple[Pair, ...] = ()
    line: Polyline | None = None
    """Roughly where that wall is, in one plane."""
    sides: Sparse | None = None
    """1 and 2 on what is known to lie on either side of it."""

    def apply(self, canvas: Canvas, joined: Sequence[Pair] = ()) -> None:
        """Pairs of points that are `joined` stay so."""
        label = canvas.label_at(self.a)
        if not label or label != canvas.label_at(self.b):
            return
        box, inside = canvas.region(label)
        # In a volume the line only chooses the two points, since the wall goes on through other planes.
        if self.line and prod(inside.shape[:-2]) == 1 and (found := canvas.sides(label, self.line)):
            first, second = (found[1][canvas.index(point, box)] for point in (self.a, self.b))
            if first and second and first != second:
                canvas.fill(box, found[1] == second, canvas.free_label())
                return
        is_within = (canvas.labels_at(np.array(joined, int).reshape(-1, 2, len(box))) == label).all(axis=1)
        links = [(canvas.index(a), canvas.index(b)) for a, b in compress(joined, is_within)]
        sides = None if self.sides is None else self.sides.cropped(canvas.window)[box]
        ends = canvas.index(self.a), canvas.index(self.b)
        canvas.fill(
            box, canvas.hierarchy().split(box, inside, *ends, canvas.probability(), links, sides), canvas.free_label()
        )


@dataclass(frozen=True, eq=False)
class Remove:
    """The region at this point is background."""

    point: Point

    def apply(self, canvas: Canvas) -> None:
        if label := canvas.label_at(self.point):
            canvas.fill(*canvas.region(label), 0)


@dataclass(frozen=True, eq=False)
class Paint:
    """These pixels belong to a region, or to none.

    Attributes
    ----------
    pixels : Sparse
    label : int
        0 for background. Otherwise, the number that a new region would like to have.
    anchor : Point, optional
        A point of the region that the pixels join. Without it they are a new one.
    whole : bool
        The pixels were whole regions, so a region that lies mostly among them goes whole. Otherwise an outline that
        has since moved by a pixel would leave a sliver, and be counted.
    """

    pixels: Sparse
    label: int
    anchor: Point | None = None
    whole: bool = False

    def apply(self, canvas: Canvas) -> None:
        joined = canvas.label_at(self.anchor) if self.anchor else 0
        label = self.label and (joined or canvas.free_label(self.label))
        covered: Counter[int] = Counter()
        for patch in self.pixels.cropped(canvas.window).patches:
            if self.whole:
                under, counts = np.unique(canvas.labels[patch.window][..., patch.values], return_counts=True)
                covered.update(dict(zip(under.tolist(), counts.tolist(), strict=True)))
            canvas.fill(patch.window, patch.values, label)
        for other in covered.keys() - {0, label}:
            box, rest = canvas.region(other)
            if np.count_nonzero(rest) < covered[other]:
                canvas.fill(box, rest, label)


@dataclass(frozen=True, eq=False)
class TakeLabels:
    """These are the regions, in place of all that was found or edited before."""

    labels: Sparse


@dataclass(frozen=True, eq=False)
class KeepRegions:
    """In these windows the regions are just these, since a person has checked them all."""

    labels: Sparse
    windows: tuple[Window, ...]

    def apply(self, canvas: Canvas) -> None:
        from scipy.ndimage import find_objects  # Slow to import, and detection needs none of it.

        for window in filter(None, (overlap(window, canvas.window) for window in self.windows)):
            canvas.labels[within(window, canvas.window)] = 0
        kept = self.labels[canvas.window]
        found = [(label, box) for label, box in enumerate(find_objects(kept), start=1) if box]
        # Another plane may have taken a number since.
        unused = count(max(canvas.free_label(), found[-1][0] + 1 if found else 0))
        for label, box in found:
            canvas.fill(box, kept[box] == label, next(unused) if canvas.is_used(label) else label)


RegionEdit = Join | Split | Remove | Paint | TakeLabels | KeepRegions
