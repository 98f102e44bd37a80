"""From edges to regions, as the inputs of an analysis call for it.

The room of regions is imported when it runs, since it needs SciPy and detection alone does not.
"""

from collections.abc import Callable
from dataclasses import replace
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Array, FloatImage, Mask
from ..core.image.missing import RIM
from ..core.progress import Progress
from ..core.settings.training import BOUNDARY
from ..core.tiling import shape_of
from ..edges.detection.detector import Detector, Edges
from .coverage import Coverage
from .edits import DrawEdges, EdgeEdit, Paint
from .edits.edges import without_erased_flanks
from .inputs import Inputs
from .stages import depth_last

if TYPE_CHECKING:
    from ..regions import RegionHierarchy
    from ..regions.learned.merge import LearnedMerge


def wall_map(edges: Edges) -> FloatImage:
    """The map that regions are found on."""
    return edges.probability if edges.walls is None else edges.walls


def build_hierarchy(
    inputs: Inputs, edges: Edges, coverage: Coverage, detector: Callable[[], Detector], progress: Progress
) -> "RegionHierarchy":
    from ..regions import region_hierarchy

    volume, probability, kept = inputs.settings.detect.volume, wall_map(edges), coverage.pictured
    if coverage.unmasked is not None:  # Padding needs none of this, since detection draws a wall along it.
        rim = 0 if inputs.model is None else ceil((RIM + 1) * edges.scale)
        probability = _carried_on(probability, coverage.unmasked, rim)
    learned = _learned_merge(inputs, detector()) if inputs.model and detector().model.merge_in_use else None
    if learned:
        probability = without_erased_flanks(probability, inputs.window, inputs.edits(EdgeEdit), edges.scale)
    painted = _painted_walls(inputs)
    if edges.inside is not None and edges.walls is not None:
        kept = edges.inside > 0.5 if kept is None else kept & (edges.inside > 0.5)
    hierarchy = region_hierarchy(
        depth_last(inputs, probability),
        scale=edges.scale,
        volume=volume,
        spacing=inputs.calibration.proportions(volume),
        mask=None if kept is None else depth_last(inputs, kept),
        painted=None if painted is None else depth_last(inputs, painted),
        learned=learned,
        progress=progress,
    )
    if not volume:
        return hierarchy
    pixels = {name: values for name in ("basins", "lines") if (values := getattr(hierarchy, name)) is not None}
    depth = inputs.calibration.depth_axis
    moved: dict[str, Any] = {name: np.ascontiguousarray(np.moveaxis(v, -3, depth)) for name, v in pixels.items()}
    return replace(hierarchy, **moved)


def without_background(inputs: Inputs, edges: Edges, labels: Array) -> Array:
    """Make 0 of the regions of a cut that are no things."""
    from ..regions import background

    settings, axes = inputs.settings.region, 2 + inputs.settings.detect.volume
    if edges.inside is not None and edges.walls is not None:
        least = settings.least_pixels(edges.scale, axes)
        return background.without(labels, background.specks(labels, edges.inside, least))
    # The sky round a bird is a region of a photograph, and another tool's map may be of one.
    is_of_cells = inputs.model is not None and not inputs.model.layers[-1].input.colour
    if settings.keep_background or (edges.inside is None and not is_of_cells):
        return labels
    if edges.inside is not None:
        return background.without(labels, background.outside(labels, edges.inside))
    blocks, is_background = depth_last(inputs, labels), np.zeros(labels.max() + 1, bool)
    for index in np.ndindex(blocks.shape[:-axes]):
        is_background[np.flatnonzero(background.surrounding(blocks[index]))] = True
    return background.without(labels, is_background)


def _learned_merge(inputs: Inputs, detector: Detector) -> "LearnedMerge":
    from ..edges.detection.cues import read_cues
    from ..regions.learned.merge import LearnedMerge

    def cues(plane: tuple[int, ...]) -> FloatImage:
        """`plane` counts from the area's start, with a volume's depth last."""
        index = list(plane)
        if inputs.settings.detect.volume:
            index.insert(inputs.calibration.depth_axis % len(inputs.window), index.pop())
        starts = (span.start + at for span, at in zip(inputs.window, index, strict=False))
        return read_cues(detector, (*(slice(start, start + 1) for start in starts), *inputs.window[-2:]))

    assert detector.model.merge_in_use is not None
    return LearnedMerge(detector.model.merge_in_use.probability, cues)


def filtered(inputs: Inputs, labels: Array, kept: Mask | None) -> Array:
    """The filters judge each region as it was corrected. One that was drawn by hand is wanted, and stays."""
    from ..regions.filtering import filter_regions

    settings, volume = inputs.settings.region, inputs.settings.detect.volume
    if not (settings.max_size or settings.drop_border):
        return labels
    result = np.empty_like(labels)
    depth_last(inputs, result)[...] = filter_regions(
        depth_last(inputs, labels), settings, 2 + volume, None if kept is None else depth_last(inputs, kept)
    )
    for drawn in (edit for edit in inputs.edits(Paint) if edit.label and edit.anchor is None):
        for patch in drawn.pixels.cropped(inputs.window).patches:
            under = labels[patch.window][..., patch.values]
            if (dropped := np.setdiff1d(under, np.append(result[patch.window], 0))).size:
                np.copyto(result, labels, where=np.isin(labels, dropped))
    return result


def _painted_walls(inputs: Inputs) -> Mask | None:
    """Where a person has said that there is a boundary: in strokes, or on the edges themselves."""
    edits, window = inputs.edits(EdgeEdit), inputs.window
    if not inputs.painted_walls and not any(isinstance(edit, DrawEdges) for edit in edits):
        return None
    painted = np.zeros(shape_of(window), bool)
    for edit in edits:
        for patch in edit.pixels.cropped(window).patches:
            np.copyto(painted[patch.window], isinstance(edit, DrawEdges), where=patch.values)
    for strokes in inputs.painted_walls:
        values = np.asarray(strokes.pixels[window])
        painted |= values == BOUNDARY if strokes.kind == "strokes" else values != 0
    return painted


def _carried_on(probability: FloatImage, kept: Mask, rim: int) -> FloatImage:
    """Carry each wall on through the blank rim of what is left out, or the cells beside it would meet there."""
    from scipy import ndimage as ndi

    result = probability.copy()
    for plane in np.ndindex(kept.shape[:-2]):
        blank = ndi.maximum_filter(~kept[plane], 2 * rim + 1)
        if blank.any() and not blank.all():
            nearest = ndi.distance_transform_edt(blank, return_distances=False, return_indices=True)
            result[plane] = np.maximum(probability[plane], probability[plane][tuple(nearest)])
    return result
