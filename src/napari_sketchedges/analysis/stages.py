"""Each step of the pipeline, as the inputs of an analysis call for it.

Grouping and regions are imported when they run, since they need SciPy and detection alone does not.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np

from ..core.arrays import Array, FloatImage, Mask, Window
from ..core.errors import SketchEdgesError
from ..core.image.edge_maps import as_edge_map
from ..core.image.missing import RIM
from ..core.image.planes import require_fits_in_memory
from ..core.progress import Progress, silent
from ..core.settings.training import BOUNDARY
from ..core.thinning.nms import thin_edges
from ..core.tiling import shape_of, tiles, whole, within
from ..edges.detection.detector import Detector, Edges
from ..grouping.contours import Contour
from .edits import DrawEdges, EdgeEdit
from .edits.edges import corrected_edges, without_erased_flanks
from .edits.regions import Paint
from .inputs import Inputs

MAP_THRESHOLD = 0.2
"""For another tool's edge map, which comes with no threshold of its own."""


@dataclass(frozen=True)
class CorrectedDetector:
    """Stands in for a `Detector` where edges are read on demand, and makes the edits on each window."""

    detector: Detector
    edits: Sequence[EdgeEdit]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.detector.shape

    @property
    def model(self) -> Any:
        return self.detector.model

    @property
    def tile(self) -> int:
        return self.detector.tile

    @property
    def settings(self) -> Any:
        return self.detector.settings

    @property
    def scale(self) -> float:
        return self.detector.scale

    def detect(self, window: Window | None = None, progress: Progress = silent) -> Edges:
        return corrected_edges(self.detector.detect(window, progress), window or whole(self.shape), self.edits)


def voxel(inputs: Inputs) -> tuple[float, ...] | None:
    """The proportions of a voxel, if the image is taken as a volume."""
    return inputs.calibration.proportions(volume=True) if inputs.settings.detect.volume else None


def prepare(inputs: Inputs) -> Detector:
    if inputs.model is None:
        raise SketchEdgesError("Detection needs a model, but this is the analysis of an edge map. Choose a model.")
    return Detector.prepare(inputs.masked_image, inputs.model, inputs.settings.detect)


def detect(inputs: Inputs, detector: Detector, progress: Progress) -> Edges:
    if not inputs.settings.detect.volume:
        return detector.detect(inputs.window, progress)
    from ..edges.detection.volumes import detect_volume

    if inputs.area is not None:
        raise SketchEdgesError("A volume needs the whole image, but the area is a part of it. Choose the whole.")
    maps = detect_volume(detector, voxel(inputs), progress, inputs.calibration.depth_axis)
    return Edges.of(maps, detector.model.threshold, detector.scale)


def read_map(inputs: Inputs, progress: Progress) -> Edges:
    """Take the image as another tool's edge map."""
    image, window, nms = inputs.masked_image, inputs.window, inputs.settings.nms
    if image.channel_axis is not None:
        raise SketchEdgesError(
            f"An edge map has one value a pixel, but this has channels, in shape {image.data.shape}. "
            "Take one channel, or detect its edges with a model."
        )
    require_fits_in_memory(shape_of(window), "This step")
    probability = as_edge_map(np.where(image.left_out(window), False, np.asarray(image.data[window])))
    thin = probability if nms is None else thin_edges(probability, nms, progress=progress)
    return Edges(probability, thin, MAP_THRESHOLD)


def require_room(inputs: Inputs, product: str) -> None:
    """Refuse now what contours or regions would refuse after the detection."""
    shape = shape_of(inputs.window)
    if product == "contours":
        from ..grouping.pipeline import MAX_PLANE_PIXELS

        require_fits_in_memory(shape[-2:], "Grouping", MAX_PLANE_PIXELS)
    else:
        from ..regions.hierarchy import MAX_BLOCK_PIXELS

        depth = (shape[inputs.calibration.depth_axis],) if inputs.settings.detect.volume else ()
        require_fits_in_memory(depth + shape[-2:], "Finding regions", MAX_BLOCK_PIXELS)
    require_fits_in_memory(shape, "Grouping" if product == "contours" else "Finding regions")


def group(inputs: Inputs, edges: Edges, progress: Progress) -> list[Contour]:
    from ..grouping.pipeline import group_contours

    found = group_contours(edges.thin, settings=inputs.settings.group, scale=edges.scale, progress=progress)
    return [contour.moved(np.array([span.start for span in inputs.window])) for contour in found]


def kept_pixels(inputs: Inputs) -> Mask | None:
    """Where the area is neither masked nor missing, or None if that is everywhere."""
    image, window = inputs.masked_image, inputs.window
    may_be_missing = inputs.model is not None and image.data.dtype.kind == "f"
    if image.mask is None and not may_be_missing:
        return None
    kept = ~image.left_out(window)
    for plane in tiles(window, shape_of(window)[-2:]) if may_be_missing else ():
        kept[within(plane, window)] &= np.isfinite(image.read(plane, image.channels)).all(axis=0)
    return None if kept.all() else kept


def wall_map(edges: Edges) -> FloatImage:
    """The map that regions are found on."""
    return edges.probability if edges.walls is None else edges.walls


def build_hierarchy(
    inputs: Inputs, edges: Edges, kept: Mask | None, detector: Callable[[], Detector], progress: Progress
) -> Any:
    from ..regions import region_hierarchy

    volume, probability = inputs.settings.detect.volume, wall_map(edges)
    if kept is not None:
        rim = 0 if inputs.model is None else ceil((RIM + 1) * edges.scale)
        probability = _carried_on(probability, kept, rim)
    learned = _learned_merge(inputs, detector()) if inputs.model and detector().model.merge_in_use else None
    if learned:
        probability = without_erased_flanks(probability, inputs.window, inputs.edits(EdgeEdit), edges.scale)
    painted = _painted_walls(inputs)
    if edges.inside is not None and edges.walls is not None:
        kept = edges.inside > 0.5 if kept is None else kept & (edges.inside > 0.5)
    if inputs.model is not None and (padded := _padded(detector(), inputs.window)) is not None:
        kept = ~padded if kept is None else kept & ~padded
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


def _learned_merge(inputs: Inputs, detector: Detector) -> Any:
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


def _padded(detector: Detector, window: Window) -> Mask | None:
    """Where the area is padding round the picture, or None if it has none."""
    padded = np.zeros(shape_of(window), bool)
    for plane in tiles(window, shape_of(window)[-2:]):
        if padding := detector.image.padding(plane[:-2]):
            padded[within(plane, window)] = padding.covers(plane[-2:])
    return padded if padded.any() else None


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


def depth_last(inputs: Inputs, values: Array) -> Array:
    """Put a volume's depth just before its rows and columns."""
    return np.moveaxis(values, inputs.calibration.depth_axis, -3) if inputs.settings.detect.volume else values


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
