"""Scoring the results of an analysis against a truth that a person has drawn or opened."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import ByteImage, Window
from ..core.errors import SketchEdgesError
from ..core.progress import Progress, silent
from ..core.settings.evaluation import EvaluateSettings
from ..core.tiling import shape_of, whole, within
from ..edges.training.fingerprints import was_trained_on
from ..evaluation import ObjectScores, Scores, evaluate, evaluate_objects, match_map, painted_planes
from .drawings import Strokes
from .inputs import Inputs
from .results import Results, depends_on
from .stages import voxel


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The scores of one state of an analysis, in a window of its image."""

    inputs: Inputs
    window: Window
    scores: Scores
    matches: ByteImage
    """As `match_map` gives them, at the best threshold."""
    was_trained_on: bool
    objects: ObjectScores | None
    """Of the regions, if there are any and the truth has objects."""

    def holds_for(self, inputs: Inputs) -> bool:
        """Whether these inputs give the results that were scored."""
        stage = "edges" if self.objects is None else "labels"
        return depends_on(stage, inputs) == depends_on(stage, self.inputs)


def score(
    results: Results,
    drawn: Strokes,
    window: Window,
    settings: EvaluateSettings,
    *,
    complete: bool,
    with_regions: bool,
    progress: Progress = silent,
) -> Evaluation:
    """Score the edges in each painted plane of a window. `complete` says that what is unpainted is background."""
    inputs = results.inputs
    planes = painted_planes(
        drawn.covered, drawn.kind, drawn.window or whole(inputs.image.shape), window, complete=complete
    )
    if not planes or drawn.is_blank:
        raise SketchEdgesError("Scoring needs true boundaries, but nothing is painted where these edges lie.")
    sides = shape_of(window)[-2:]
    thin = [results.thin_in(plane, progress).reshape(sides) for plane, _ in planes]
    masks = [~inputs.masked_image.left_out(plane).reshape(sides) for plane, _ in planes]
    scores = evaluate(thin, [truth for _, truth in planes], settings=settings, masks=masks, progress=progress)
    matches = np.zeros(shape_of(window), np.uint8)
    for (plane, truth), strength, mask in zip(planes, thin, masks, strict=True):
        matches[within(plane, window)] = match_map(strength, truth, scores.threshold, settings, mask)
    is_seen = inputs.model and was_trained_on(inputs.model, inputs.image, [plane for plane, _ in planes])
    objects = None
    # Strokes enclose nothing, and outlines of only some objects do not say what lies between them.
    if with_regions and (drawn.kind == "regions" or (drawn.kind == "outlines" and complete)):
        labels, cells = results.labels(progress)[within(window, inputs.window)], np.asarray(drawn.pixels[window])
        options: dict[str, Any] = {"masks": ~inputs.masked_image.left_out(window), "volume": bool(voxel(inputs))}
        objects = evaluate_objects(labels, cells, drawn.kind, complete=complete, settings=settings, **options)
    return Evaluation(inputs, window, scores, matches, bool(is_seen), objects)
