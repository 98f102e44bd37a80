"""Edges as layers: a Labels layer at the threshold, and the map behind it."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod

from napari.layers import Image

from ...analysis.edits import Step
from ...analysis.edits.edges import edge_edits
from ...analysis.results import Results, depends_on
from ...core.arrays import Array, ImageLike, Window
from ...core.progress import Progress
from ...core.tiling import middle, shape_of
from ...edges.detection.viewing import PROBABILITY, THIN, EdgeTiles, at_threshold
from ..layers import result_layers
from ..layers.pyramids import WHOLE_PLANE_PIXELS, pyramid
from .products import Owner, PaintedProduct

EDGE_COLOUR = "#00e5ff"
OVERVIEW_SIDE, LARGEST_VIEW = 1024, 4096
"""The most that is detected ahead of time in a lazy image, when it is zoomed out and when it is at full resolution."""
_MAP_STYLE = {"colormap": "magma", "contrast_limits": (0, 1), "rgb": False, "visible": False, "cache": False}


@dataclass(frozen=True)
class _Content:
    lines: ImageLike
    strength: ImageLike
    scale: float
    tiles: EdgeTiles | None = None


class EdgeLayers(PaintedProduct):
    def __init__(self, owner: Owner, of_map: bool) -> None:
        super().__init__(owner)
        # Another tool's map is on show already, so its companion is the thin one.
        self.role, self.companions = ("thin edges", ("thin map",)) if of_map else ("edges", ("probability",))
        self.scale = 1.0
        self.tiles: EdgeTiles | None = None
        """What has been detected so far, if the edges are computed as they come into view."""

    def depends_on(self, results: Results) -> tuple:
        return depends_on("edges", results.inputs), results.threshold

    def work(self, results: Results) -> Callable[[Progress], _Content]:
        kept = self.tiles if self._has_same_maps(results) else None
        ahead = self.first_view() if results.is_on_demand and kept is None else None
        axis, threshold = self._owner.frame.channel_axis, results.threshold

        def compute(progress: Progress) -> _Content:
            if not results.is_on_demand:
                edges = results.edges(progress)
                strength = edges.probability if results.inputs.model else edges.thin
                return _Content(at_threshold(edges.thin, threshold), strength, edges.scale)
            detector = results.detector()
            tiles = kept or EdgeTiles(detector)
            if ahead:  # napari reads on the GUI thread, so the first view is made ready here.
                tiles.read(THIN, ahead, progress)
            maps = pyramid(tiles, THIN, threshold, axis), pyramid(tiles, PROBABILITY, None, axis)
            return _Content(*maps, detector.scale, tiles)

        return compute

    def is_slow(self, results: Results) -> bool:
        return not (self._has_same_maps(results) or results.known("detected"))

    def redraws(self, content: _Content) -> bool:
        return self._differs(content.lines)

    def _draw(self, results: Results, content: _Content, anew: bool) -> None:
        viewer, (companion,) = self._owner.viewer, self.companions
        if self._wants(companion, anew) and (anew or not self._has_same_maps(results)):
            result_layers.show(viewer, self._result(results, companion), Image, content.strength, **_MAP_STYLE)
        style = {"colormap": result_layers.palette(EDGE_COLOUR), "opacity": 1, "cache": False}
        self._draw_labels(results, content.lines, anew, **style)
        self.scale, self.tiles = content.scale, content.tiles

    def _edits(self, before: Array, after: Array, origin: list[int], shape: tuple[int, ...]) -> Step:
        return edge_edits(before > 0, after > 0, origin, shape)

    def first_view(self) -> Window:
        """The part of a lazy image that napari will ask for first."""
        frame, viewer = self._owner.frame, self._owner.viewer
        if prod(frame.shape[-2:]) <= WHOLE_PLANE_PIXELS:
            return frame.shown_plane(viewer)
        visible = frame.visible(viewer)
        # napari shows a coarser level once that still has a pixel for each of the canvas.
        is_overview = min(shape_of(visible)[-2:]) > 2 * max(viewer.canvas.size)
        return middle(visible, OVERVIEW_SIDE if is_overview else LARGEST_VIEW)

    def _has_same_maps(self, results: Results) -> bool:
        return self.shown is not None and self.depends_on(self.shown)[0] == self.depends_on(results)[0]
