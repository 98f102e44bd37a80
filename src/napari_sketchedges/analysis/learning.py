"""Training on regions that a person has proofread."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.arrays import Window
from ..core.errors import SketchEdgesError
from ..core.progress import Progress, part, silent
from ..core.sparse import Sparse
from ..core.tiling import overlap, shape_of, tiles, within
from ..edges.model import Model
from .drawings import Strokes
from .edits import Join, KeepRegions, Paint, RegionEdit, Remove, Split, TakeLabels
from .inputs import Inputs
from .results import Results
from .training import TrainingSet

TITLE = "From my corrections"


def learn_from_corrections(analyses: Sequence[Results], progress: Progress = silent) -> Model:
    """Learn from every plane or volume that holds a correction.

    All its regions count as true, the untouched ones too. They are mostly right, and the few corrected cells alone
    would teach less than the model that found them knew.
    """
    pairs = []
    for results in analyses:
        if blocks := corrected_blocks(results.inputs):
            labels = _labels_in(results, blocks, part(progress, 0, 0.1))
            pairs.append((results.inputs, Strokes(pixels=labels, window=results.inputs.area, kind="regions")))
    if not pairs:
        raise SketchEdgesError("There are no corrections to learn from. Join, split or remove some regions first.")
    settings = replace(pairs[0][0].training, complete=True)
    return replace(TrainingSet(tuple(pairs), "regions", settings).fit(part(progress, 0.1, 1)), title=TITLE)


def keeping_corrected(results: Results) -> tuple[KeepRegions, ...]:
    """The step that keeps proofread planes just as they are, under whatever model comes next."""
    blocks = corrected_blocks(results.inputs)
    return (KeepRegions(_labels_in(results, blocks, silent), tuple(blocks)),) if blocks else ()


def corrected_blocks(inputs: Inputs) -> list[Window]:
    """The planes of the area, or its volumes, in which regions have been edited."""
    touched: list[Window] = []
    for edit in inputs.edits(RegionEdit):
        if isinstance(edit, Join | Split | Remove):
            touched.append(tuple(slice(at, at + 1) for at in (edit.point if isinstance(edit, Remove) else edit.a)))
        elif isinstance(edit, Paint | TakeLabels):
            touched += [patch.window for patch in (edit.pixels if isinstance(edit, Paint) else edit.labels).patches]
    shape = shape_of(inputs.window)
    depth = inputs.calibration.depth_axis if inputs.settings.detect.volume else None
    sides = [size if axis == depth else 1 for axis, size in enumerate(shape[:-2])]
    blocks = tiles(inputs.window, (*sides, *shape[-2:]))
    return [block for block in blocks if any(overlap(block, window) for window in touched)]


def _labels_in(results: Results, blocks: Sequence[Window], progress: Progress) -> Sparse:
    """Before the filters, since a cell at the border is a cell all the same."""
    inputs, edited = results.inputs, results.edited(progress)
    labels = np.zeros_like(edited)
    for block in blocks:
        labels[within(block, inputs.window)] = edited[within(block, inputs.window)]
    return Sparse.of(labels, results.origin, inputs.image.shape)
