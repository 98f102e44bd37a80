"""Regions that a person joined, split, removed, painted or brought from elsewhere."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ...core.sparse import Sparse
from .canvas import Canvas, Point


@dataclass(frozen=True, eq=False)
class Join:
    """These two points are one region, which has the label of the first."""

    a: Point
    b: Point

    def apply(self, canvas: Canvas) -> None:
        kept, gone = canvas.label_at(self.a), canvas.label_at(self.b)
        if kept and gone and kept != gone:
            canvas.fill(*canvas.region(gone), kept)


@dataclass(frozen=True, eq=False)
class Split:
    """These two points are two regions, parted by the strongest wall between them."""

    a: Point
    b: Point

    def apply(self, canvas: Canvas) -> None:
        label = canvas.label_at(self.a)
        if not label or label != canvas.label_at(self.b):
            return
        box, inside = canvas.region(label)
        part = canvas.hierarchy().split(box, inside, canvas.index(self.a), canvas.index(self.b), canvas.probability())
        canvas.fill(box, part, canvas.free_label())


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


RegionEdit = Join | Split | Remove | Paint | TakeLabels
