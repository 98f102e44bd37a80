"""How many edits a simulated proofreader needs, and how many a model that learnt from its corrections saves."""

from pathlib import Path
from typing import Any

import napari_sketchedges as se
from napari_sketchedges.core.arrays import Array

from .common import SHARED, load_module, load_task, print_table

PROOFREAD, NEXT = slice(0, 3), slice(5, 10)
"""Of isbi2012's scored sections: those that are corrected, and later ones, on which what was learnt is tried."""
FEW_EDITS = 10


class Tired(Exception):
    """The proofreader has made all the edits that it was going to."""


class Impatient:
    """An analysis that takes only so many edits."""

    def __init__(self, work: se.Analysis, edits: int) -> None:
        self._work, self._left = work, edits

    def __getattr__(self, name: str) -> Any:
        if name in ("join", "split"):
            if not self._left:
                raise Tired
            self._left -= 1
        return getattr(self._work, name)


def main() -> None:
    scores, task = load_module(Path(SHARED, "scores.py")), load_task("isbi2012")
    truths = [scores.cells_between(band > 0) for band in task.raw_truths]

    def proofread(model: Any, which: slice) -> tuple[list[se.Analysis], list[Any]]:
        works, cells = [se.Analysis(image, model) for image in task.images[which]], truths[which]
        before = scores.f1(cells, [work.labels for work in works])
        edits, wrong = map(sum, zip(*map(scores.proofread, works, cells), strict=True))
        return works, [before, wrong, edits, edits / wrong, scores.f1(cells, [work.labels for work in works])]

    def partly(image: Array, cells: Array) -> se.Analysis:
        work = se.Analysis(image, "membranes")
        try:
            scores.proofread(Impatient(work, FEW_EDITS), cells)
        except Tired:
            return work
        raise SystemExit("The image needed fewer edits than a part of them.")

    def rows() -> Any:
        works, figures = proofread("membranes", PROOFREAD)
        yield "`membranes`", "first 3", *figures
        yield "`membranes`", "last 5", *proofread("membranes", NEXT)[1]
        models = {
            f"Learnt from {FEW_EDITS} edits of 1 section": partly(task.images[0], truths[0]).learn,
            "Learnt from 1 corrected section": works[0].learn,
            "Learnt from 3 corrected sections": lambda: works[0].learn(*works[1:]),
        }
        for name, learn in models.items():
            yield name, "last 5", *proofread(learn(), NEXT)[1]

    print_table(
        ["Model", "Sections", "Cells before", "Wrong cells", "Edits", "Edits a wrong cell", "Cells after"], rows()
    )


if __name__ == "__main__":
    main()
