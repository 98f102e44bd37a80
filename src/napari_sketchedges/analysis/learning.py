"""Training on regions that a person has proofread."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage as ndi
from skimage.segmentation import find_boundaries

from ..core.arrays import Window
from ..core.errors import SketchEdgesError
from ..core.progress import Progress, part, silent, track
from ..core.sparse import Sparse
from ..core.tiling import overlap, shape_of, tiles, within
from ..edges.detection.cues import read_cues
from ..edges.merge.targets import LabelledWalls, label_walls
from ..edges.model import Model
from ..edges.training.fingerprints import PROVENANCE_KEY, fingerprint_planes
from ..edges.training.merging import with_refined_merge
from ..evaluation.objects import evaluate_objects
from .drawings import Strokes
from .edits import Join, KeepRegions, Paint, RegionEdit, Remove, Split, TakeLabels
from .inputs import Inputs
from .regions import wall_map
from .results import Results
from .training import TrainingSet

TITLE = "From my corrections"
_LEAST_F1 = 0.6
_MOST_BACKGROUND_CHANGED = 0.05
"""A share of the pixels. A merge cannot learn what is background."""


def learn_from_corrections(analyses: Sequence[Results], progress: Progress = silent) -> Model:
    """Learn from every plane or volume that holds a correction.

    All its regions count as true, the untouched ones too. They are mostly right, and the few corrected cells alone
    would teach less than the model that found them knew.
    """
    corrected = [results for results in analyses if corrected_blocks(results.inputs)]
    if not corrected:
        raise SketchEdgesError("There are no corrections to learn from. Join, split or remove some regions first.")
    base, rest = corrected[0].inputs.model, part(progress, 0.1, 1)
    report = part(progress, 0, 0.1)
    # A model from one or two planes is worse than one that already suits them, so that one is built on.
    if base and base.merge_in_use and all(each.inputs.model is base and _suits(each, report) for each in corrected):
        return replace(_refined(base, corrected, rest), title=TITLE)
    pairs = []
    for results in corrected:
        labels = _labels_in(results, corrected_blocks(results.inputs), report)
        pairs.append((results.inputs, Strokes(pixels=labels, window=results.inputs.area, kind="regions")))
    settings = replace(pairs[0][0].training, complete=True)
    return replace(TrainingSet(tuple(pairs), "regions", settings).fit(rest).model, title=TITLE)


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


def _corrected_planes(inputs: Inputs) -> list[Window]:
    return [plane for block in corrected_blocks(inputs) for plane in tiles(block, shape_of(block)[-2:])]


def _suits(results: Results, progress: Progress) -> bool:
    """Whether the model had most cells right by itself, and took little background for cells."""
    planes = [within(plane, results.inputs.window) for plane in _corrected_planes(results.inputs)]
    found, edited = (
        np.concatenate([labels[plane].reshape(-1, *labels.shape[-2:]) for plane in planes])
        for labels in (results.cut(progress), results.edited(progress))
    )
    if np.mean((found > 0) != (edited > 0)) > _MOST_BACKGROUND_CHANGED or not edited.any():
        return False
    return evaluate_objects(found, edited).f1 >= _LEAST_F1


def _refined(base: Model, corrected: Sequence[Results], progress: Progress) -> Model:
    """The same edges, and a merge that has also learnt the walls of the corrected planes."""
    planes = [(results, plane) for results in corrected for plane in _corrected_planes(results.inputs)]
    walls, seen = [], list(base.provenance.get(PROVENANCE_KEY, []))
    for results, plane in track(planes, len(planes), progress, "Finding walls"):
        edges, at, sides = results.edges(), within(plane, results.inputs.window), shape_of(plane)[-2:]
        labels, probability = (values[at].reshape(sides) for values in (results.edited(), wall_map(edges)))
        cues, known = read_cues(results.prepared(), plane), ndi.binary_dilation(labels > 0)
        walls.append(label_walls(probability, cues, find_boundaries(labels), known, 0, base.merge_in_use, edges.scale))
        seen += fingerprint_planes(results.inputs.image, [plane])
    if not any(len(each.is_real) for each in walls):
        raise SketchEdgesError(
            "Learning needs walls between regions, but the corrected planes have none. Correct one with more regions."
        )
    return replace(
        with_refined_merge(base, LabelledWalls.join(walls), corrected[0].inputs.training.seed),
        description=f"{base.title}, with the merge adjusted to {len(planes)} corrected plane{'s' * (len(planes) > 1)}.",
        provenance={**base.provenance, PROVENANCE_KEY: seen},
    )
