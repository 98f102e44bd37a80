"""What follows from the inputs: edges, then contours and regions, then tables."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from .. import measure
from ..core.arrays import Array, Mask, Table, Window
from ..core.image.planes import is_lazy, require_fits_in_memory
from ..core.progress import Progress, part, silent
from ..core.tiling import overlap, shape_of, within
from ..edges.detection.detector import Detector, Edges
from ..grouping.contours import Contour, contour_table, select_contours
from . import regions, stages, tables
from .coverage import Coverage
from .edits import ContourEdit, EdgeEdit, RegionEdit, TakeLabels
from .edits.canvas import Canvas
from .edits.contours import corrected_contours
from .edits.edges import corrected_edges
from .edits.ties import Ties
from .inputs import Inputs

if TYPE_CHECKING:
    from ..regions import Doubt, RegionHierarchy

T = TypeVar("T")
Cache = dict[str, tuple[Inputs, Any]]
"""The latest value of each stage, with the inputs that gave it."""

_DEPENDS: dict[str, tuple[str | None, Callable[[Inputs], tuple]]] = {
    "detector": (None, lambda it: (id(it.image), it.mask, it.model, it.settings.detect)),
    "detected": ("detector", lambda it: (it.window, stages.voxel(it), it.model is None and it.settings.nms)),
    "edges": ("detected", lambda it: it.edits(EdgeEdit)),
    "grouped": ("edges", lambda it: (it.settings.group,)),
    "contours": ("grouped", lambda it: (it.settings.contour_filter, it.calibration, it.edits(ContourEdit))),
    "coverage": (None, lambda it: (id(it.image), it.mask, it.model, it.window)),
    "hierarchy": ("edges", lambda it: (it.calibration.proportions(it.settings.detect.volume), it.painted_walls)),
    "doubts": ("cut", lambda it: ()),
    "cut": ("hierarchy", lambda it: (replace(it.settings.region, max_size=0, drop_border=False),)),
    "edited": ("cut", lambda it: it.edits(RegionEdit)),
    "labels": ("edited", lambda it: (it.settings.region,)),
    "region_table": ("labels", lambda it: (it.calibration,)),
    "walls": ("labels", lambda it: (it.calibration,)),
    "grain_size": ("labels", lambda it: (it.calibration,)),
    "lines": ("contours", lambda it: (it.settings.threshold,)),
}
"""For each stage, the stage above it and the inputs that it reads itself. Large inputs compare by identity."""


def depends_on(stage: str, inputs: Inputs) -> tuple:
    """A value that changes whenever the stage's result may. It holds for as long as the inputs are kept alive."""
    above, own = _DEPENDS[stage]
    return (above and depends_on(above, inputs), own(inputs))


@dataclass(frozen=True)
class Results:
    """The results of one state of an analysis. They cover its area, are computed once, and may be had on any thread."""

    inputs: Inputs
    cache: Cache = field(default_factory=dict)

    @property
    def origin(self) -> Array:
        return self.inputs.origin

    @property
    def threshold(self) -> float:
        model = self.inputs.model
        return self.inputs.settings.threshold or (model.threshold if model else stages.MAP_THRESHOLD)

    @property
    def is_on_demand(self) -> bool:
        """The edges of a lazy image are computed as they are read, unless something has needed them whole."""
        inputs = self.inputs
        is_whole = inputs.area is None and not inputs.settings.detect.volume
        return is_whole and inputs.model is not None and is_lazy(inputs.image.data) and self.known("detected") is None

    def known(self, stage: str) -> Any:
        """A stage's result if it has been computed for these inputs, and else None."""
        inputs, value = self._latest(stage)
        return value if inputs and depends_on(stage, inputs) == depends_on(stage, self.inputs) else None

    def prepared(self) -> Detector:
        """The model bound to the image, which knows nothing of edits."""
        return self._once("detector", lambda: stages.prepare(self.inputs))

    def detector(self) -> Detector:
        """The model, ready to give any window of the edges, with the edits made."""
        detector = self.prepared()
        edits = self.inputs.edits(EdgeEdit)
        return cast(Detector, stages.CorrectedDetector(detector, edits)) if edits else detector

    def edges(self, progress: Progress = silent) -> Edges:
        """The maps in memory."""

        def compute() -> Edges:
            edges = corrected_edges(self.detected(progress), self.inputs.window, self.inputs.edits(EdgeEdit))
            for values in edges.maps:
                _read_only(values)
            return edges

        return replace(self._once("edges", compute), threshold=self.threshold)

    def thin_in(self, window: Window, progress: Progress = silent) -> Array:
        """The thin map in a part of the area. Unless the area's edges are known, only that part is detected."""
        if self.known("detected") or self.inputs.settings.detect.volume:
            return self.edges(progress).thin[within(window, self.inputs.window)]
        if self.inputs.model is None:
            return Results(replace(self.inputs, area=window)).edges(progress).thin
        return self.detector().detect(window, progress).thin

    def detected(self, progress: Progress = silent) -> Edges:
        """The maps before any edit."""
        inputs = self.inputs

        def compute() -> Edges:
            if inputs.model is None:
                return stages.read_map(inputs, progress)
            detector = self.prepared()
            return self._cut_from_earlier() or stages.detect(inputs, detector, progress)

        return self._once("detected", compute)

    def grouped(self, progress: Progress = silent) -> list[Contour]:
        """All the contours, before the filter and any edit, and measured in pixels."""

        def compute() -> list[Contour]:
            stages.require_room(self.inputs, "contours")
            edges, rest = self._edges_first(progress)
            return stages.group(self.inputs, edges, rest)

        return self._once("grouped", compute)

    def contours(self, progress: Progress = silent) -> list[Contour]:
        """In the pixels of the whole image."""

        def compute() -> list[Contour]:
            inputs, found = self.inputs, self.grouped(progress)
            spacing = inputs.calibration.spacing()
            kept = select_contours([contour.measured(spacing) for contour in found], inputs.settings.contour_filter)
            return corrected_contours(kept, inputs.edits(ContourEdit), inputs.window, spacing, len(found))

        return list(self._once("contours", compute))

    def hierarchy(self, progress: Progress = silent) -> "RegionHierarchy":
        """That of the area, with its axes in the order of the labels'."""

        def compute() -> "RegionHierarchy":
            stages.require_room(self.inputs, "regions")
            edges, rest = self._edges_first(progress)
            return regions.build_hierarchy(self.inputs, edges, self._coverage(), self.prepared, rest)

        return self._once("hierarchy", compute)

    def cut(self, progress: Progress = silent) -> Array:
        """The labels before any edit of the regions."""

        def compute() -> Array:
            labels = self.hierarchy(progress).cut(self.inputs.settings.region)
            return regions.without_background(self.inputs, self.edges(), labels)

        return self._once("cut", compute)

    def labels(self, progress: Progress = silent) -> Array:
        def compute() -> Array:
            return _read_only(regions.filtered(self.inputs, self.edited(progress), self._kept()))

        return self._once("labels", compute)

    def edited(self, progress: Progress = silent) -> Array:
        """The labels with every edit made, before the filters drop any."""
        return self._once("edited", lambda: _read_only(self._edited_labels(progress)))

    @property
    def has_regions(self) -> bool:
        """Whether the labels are known, but for edits that are quick to make."""
        earlier, _ = self._latest("edited")
        return earlier is not None and depends_on("cut", earlier) == depends_on("cut", self.inputs)

    def canvas(self) -> Canvas:
        """A copy of the edited labels, to try an edit on."""
        return self._canvas(self.edited(), silent)

    def doubts(self, progress: Progress = silent) -> list["Doubt"]:
        """The decisions of the cut, most doubtful first, whatever has been edited since."""
        return self._once("doubts", lambda: self.hierarchy(progress).doubts(self.inputs.settings.region))

    def region_table(self, progress: Progress = silent) -> Table:
        def compute() -> Table:
            return tables.region_table(self.inputs, self.labels(progress), self._kept())

        return dict(self._once("region_table", compute))

    def walls(self, progress: Progress = silent) -> "measure.Walls":
        def compute() -> measure.Walls:
            labels = self.labels(progress)
            probability = regions.wall_map(self.edges()) if tables.has_own_labels(self.inputs) else None
            return tables.walls(self.inputs, labels, self._kept(), probability)

        return self._once("walls", compute)

    def grain_size(self, progress: Progress = silent) -> "measure.GrainSize":
        """The standard counts the grains that the border cuts, so `drop_border` has no say here."""

        def compute() -> measure.GrainSize:
            tables.require_pixel_size(self.inputs)
            settings = self.inputs.settings.updated(replace(self.inputs.settings.region, drop_border=False))
            labels = regions.filtered(replace(self.inputs, settings=settings), self.edited(progress), self._kept())
            return tables.grain_size(self.inputs, labels, self._kept())

        return self._once("grain_size", compute)

    def lines(self, progress: Progress = silent) -> "measure.Lines":
        def compute() -> measure.Lines:
            contours = self.contours(progress)
            stubs = stages.stubs(self.inputs, self.edges(), contours, self.grouped())
            return tables.lines(self.inputs, [*contours, *stubs], self._coverage().pictured)

        return self._once("lines", compute)

    def contour_table(self, progress: Progress = silent) -> Table:
        return contour_table(self.contours(progress))

    def _latest(self, stage: str) -> tuple[Inputs | None, Any]:
        return self.cache.get(stage, (None, None))

    def _once(self, stage: str, compute: Callable[[], T]) -> T:
        if (value := self.known(stage)) is None:
            self.cache[stage] = self.inputs, (value := compute())
        return value

    def _edges_first(self, progress: Progress) -> tuple[Edges, Progress]:
        """The edges, and the share of the progress that is left once they are had."""
        share = 0.0 if self.known("detected") else 0.6
        return self.edges(part(progress, 0, share)), part(progress, share, 1)

    def _cut_from_earlier(self) -> Edges | None:
        """A smaller area needs no new detection, since any window of the edges equals that part of the whole."""
        earlier, edges = self._latest("detected")
        inputs = self.inputs
        if not earlier or depends_on("detector", earlier) != depends_on("detector", inputs) or stages.voxel(inputs):
            return None
        if overlap(inputs.window, earlier.window) != inputs.window:
            return None
        window = within(inputs.window, earlier.window)
        return Edges.of([values[window].copy() for values in edges.maps], edges.threshold, edges.scale)

    def _coverage(self) -> Coverage:
        return self._once("coverage", lambda: Coverage(self.inputs))

    def _kept(self) -> Mask | None:
        """Where a label may be. Those that were taken up stay whole, even on what looks like padding."""
        return self._coverage().pictured if tables.has_own_labels(self.inputs) else self._coverage().unmasked

    def _edited_labels(self, progress: Progress) -> Array:
        """Go on from the latest labels that the edits so far have given, so that a new edit costs only itself."""
        inputs, edits = self.inputs, self.inputs.edits(RegionEdit)
        earlier, labels = self._latest("edited")
        done = earlier.edits(RegionEdit) if earlier else ()
        can_go_on = earlier and depends_on("cut", earlier) == depends_on("cut", inputs) and edits[: len(done)] == done
        taken = max((count for count, edit in enumerate(edits, start=1) if isinstance(edit, TakeLabels)), default=0)
        if can_go_on and len(done) >= taken:
            start = len(done)
        elif start := taken:
            labels = self._taken(edits[taken - 1], inputs.window)
        else:
            labels = self.cut(progress)
        if start == len(edits):
            return labels
        canvas, ties = self._canvas(labels, progress), Ties(edits[:start])
        for edit in edits[start:]:
            ties.make(edit, canvas)
        return canvas.labels

    def _canvas(self, labels: Array, progress: Progress) -> Canvas:
        return Canvas(
            labels.copy(),
            self.inputs.window,
            self._kept(),
            lambda: regions.wall_map(self.edges(progress)),
            lambda: self.hierarchy(progress),
        )

    def _taken(self, edit: TakeLabels, window: Window) -> Array:
        require_fits_in_memory(shape_of(window), "Taking up labels")
        labels, kept = edit.labels[window].astype(np.int32, copy=False), self._kept()
        return labels if kept is None else labels * kept


def _read_only(array: Array) -> Array:
    """A result that was changed in place would no longer be what the inputs give."""
    array.flags.writeable = False
    return array
