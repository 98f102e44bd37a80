"""Detection and grouping, as the inputs of an analysis call for them.

Grouping and regions are imported when they run, since they need SciPy and detection alone does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, Window
from ..core.errors import SketchEdgesError
from ..core.image.edge_maps import as_edge_map
from ..core.image.planes import require_fits_in_memory
from ..core.polylines import Polyline
from ..core.progress import Progress, silent
from ..core.settings.detection import DetectSettings
from ..core.thinning.nms import thin_edges
from ..core.tiling import shape_of, whole
from ..edges.detection.detector import Detector, Edges
from ..edges.model import Model
from ..grouping.contours import Contour
from .edits import EdgeEdit
from .edits.edges import corrected_edges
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
    def model(self) -> Model:
        return self.detector.model

    @property
    def tile(self) -> int:
        return self.detector.tile

    @property
    def settings(self) -> DetectSettings:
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
    return [contour.moved(inputs.origin) for contour in found]


def stubs(inputs: Inputs, edges: Edges, kept: list[Contour], found: list[Contour]) -> list[Polyline]:
    """The short edges on show that hang on the kept contours, in the pixels of the whole image."""
    from ..grouping.stubs import find_stubs

    settings, origin = inputs.settings.group, inputs.origin
    # Loose ends cost an edge of middling strength about as many pixels as `open_cost`. A longer one had its chance.
    threshold, longest = max(edges.threshold, settings.threshold), settings.open_cost * edges.scale
    in_area = ([contour.moved(-origin) for contour in contours] for contours in (kept, found))
    return [stub.moved(origin) for stub in find_stubs(edges.thin, threshold, longest, *in_area)]


def depth_last(inputs: Inputs, values: Array) -> Array:
    """Put a volume's depth just before its rows and columns."""
    return np.moveaxis(values, inputs.calibration.depth_axis, -3) if inputs.settings.detect.volume else values
