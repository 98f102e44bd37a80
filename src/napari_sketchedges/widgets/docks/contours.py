"""The Group contours dock."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Shapes
from napari.utils.colormaps import Colormap

from ...core.arrays import Array
from ...core.errors import SketchEdgesError
from ...core.progress import Progress, part
from ...core.settings.grouping import ContourFilter, GroupSettings
from ...edges.detection.viewing import THIN
from ...grouping import Contour, contour_labels, contour_table, group_contours, select_contours
from ..controls.edges import EdgeMaps, EdgePicker, edges_of, root_of
from ..controls.panel import Panel
from ..controls.pickers import area_box, area_of
from ..hooks.writers import CONTOUR_FORMATS, write_shapes
from ..layers import results
from ..layers.frames import Frame
from ..layers.notes import remember

WEAK_TO_STRONG = Colormap(["magenta", "yellow"])


@dataclass(frozen=True)
class Grouping:
    """All the contours of a frame, in its own pixels."""

    frame: Frame
    settings: GroupSettings
    contours: list[Contour]

    @classmethod
    def of(cls, edges: EdgeMaps, area: Frame, settings: GroupSettings, progress: Progress) -> "Grouping":
        thin = edges.read(THIN, area, part(progress, 0, 0.1))
        found = group_contours(thin, settings=settings, spacing=area.spacing, progress=part(progress, 0.1, 1))
        return cls(area, settings, found)

    def drawn(self, kept: ContourFilter, anew: bool) -> "Drawing":
        """Make the layers' contents. napari is slow to build shapes, so a layer that is needed `anew` is made too."""
        frame, contours = self.frame, select_contours(self.contours, kept)
        # Shapes are in the pixels of the whole image, so that exports of a part fit that image.
        placed = [_moved(contour, frame.origin) for contour in contours]
        paths = [frame.points_to_layer(_vertices(contour)) for contour in placed]
        drawing = Drawing(
            self, kept, paths, results.narrowed(contour_labels(contours, frame.shape)), contour_table(placed)
        )
        return replace(drawing, layer=drawing.new_layer()) if anew else drawing


@dataclass(frozen=True)
class Drawing:
    """The contours that pass a filter, ready to show."""

    grouping: Grouping
    kept: ContourFilter
    paths: list[Array]
    labels: Array
    table: dict[str, Array]
    layer: Shapes | None = None
    role = "contours"

    def new_layer(self) -> Shapes:
        if self.layer is not None:
            return self.layer
        layer = Shapes(self.paths, ndim=self.grouping.frame.ndim, shape_type="path", opacity=1, **self._looks())
        self._describe(layer)
        return layer

    def refill(self, layer: Shapes) -> None:
        layer.data = []
        if self.paths:
            layer.add_paths(self.paths, **self._looks())
        self._describe(layer)

    def _looks(self) -> dict[str, Any]:
        if not self.paths:
            return {}
        width = max(1.5, max(self.grouping.frame.shape[-2:]) / 600)
        weakest, strongest = (self.grouping.contours[index].score for index in (-1, 0))
        shades = np.interp(self.table["score"], [weakest, strongest], [0, 1])
        return {"edge_color": WEAK_TO_STRONG.map(shades), "edge_width": width}

    def _describe(self, layer: Shapes) -> None:
        whole = self.grouping.frame.uncropped()
        remember(layer, shape=whole.shape, axes=whole.axis_names[:-2], thick_axis=whole.channel_axis or None)
        layer.features = self.table
        # A shape that is added by hand must not inherit the measurements of another.
        layer.feature_defaults = {name: column.dtype.type(0) for name, column in self.table.items()}

    def show(self, viewer: ViewerModel) -> str:
        frame, content = self.grouping.frame, (self.grouping, self.kept)
        labels = results.show(viewer, frame, "contour labels", Labels, self.labels, content, opacity=1, visible=False)
        labels.features = {"index": self.table["label"], **self.table}
        results.put(viewer, frame.uncropped(), self.role, self.new_layer, self.refill, content)
        shown, found = len(self.table["label"]), len(self.grouping.contours)
        count = f"{shown:,}" if shown == found else f"{shown:,} of {found:,}"
        return f"{count} contour{'s' * (found != 1)} ({np.count_nonzero(self.table['closed']):,} closed)."


def rerun(viewer: ViewerModel, area: Frame) -> Callable[[EdgeMaps, Progress], Drawing]:
    """Return a job that groups edges as they were last grouped for this image."""
    last, kept = results.content_of(viewer, area.layer, "contours") or (None, ContourFilter())
    settings = last.settings if last else GroupSettings()
    return lambda edges, progress: Grouping.of(edges, area, settings, progress).drawn(kept, anew=last is None)


class ContoursWidget(Panel):
    """Joins edges into curves, and saves them."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Run Detect, or choose another tool's edge map. Then press Group contours.")
        self.edges = EdgePicker(self)
        self.area = area_box()
        self.add(self.edges.box, self.area)
        self.form = self.add_form(GroupSettings)
        self.run = self.button("Group contours", "Join the edges into curves, across gaps.", self._start, main=True)
        self.add(self.run)
        self.filter = self.add_form(ContourFilter)
        self.save_button = self.button("Save contours…", "For Inkscape, QuPath or ImageJ, or as a table.", self._ask)
        self.add(self.save_button)
        self._filtering = self.new_runner()
        self.stale_when(self.edges.changed, self.area.changed, self.form.changed)
        self.when(self.filter.changed, self._refilter)
        self.warm_up(warm_up)

    def save(self, path: str | Path) -> str:
        write_shapes(str(path), *self._shapes().as_layer_data_tuple()[:2])
        return f'Saved "{path}".'

    def _start(self) -> None:
        layer, settings = self.edges.require(), self.form.value
        edges = edges_of(layer)
        area = area_of(self.viewer, edges.frame, self.area.value)
        self._filtering.cancel()
        self.jobs.start(
            "Grouping contours",
            lambda progress: Grouping.of(edges, area, settings, progress),
            self._draw,
            [layer, area.layer],
        )

    def _refilter(self) -> None:
        if content := results.content_of(self.viewer, root_of(self.edges.layer), "contours"):
            self._draw(content[0], step="")

    def _draw(self, grouping: Grouping, step: str = "Drawing contours") -> None:
        kept, anew = self.filter.value, results.find(self.viewer, grouping.frame.layer, "contours") is None
        self._filtering.start(step, lambda progress: grouping.drawn(kept, anew), self._show, [grouping.frame.layer])

    def _show(self, drawing: Drawing) -> str:
        found = drawing.show(self.viewer)
        results.spotlight(self.viewer, drawing.grouping.frame.layer, drawing.role)
        return f"{found} The strongest are yellow. Filter them, or save them."

    def _shapes(self) -> Shapes:
        if (layer := results.find(self.viewer, root_of(self.edges.layer), "contours")) is None:
            raise SketchEdgesError("There are no contours to save yet. Press Group contours first.")
        return layer

    def _ask(self) -> str | None:
        path = self.ask_to_save("Save contours", self._shapes().name, CONTOUR_FORMATS)
        return self.save(path) if path else None


def _moved(contour: Contour, offset: Array) -> Contour:
    plane = tuple((np.array(contour.plane, int) + offset[:-2]).tolist())
    return replace(contour, points=contour.points + offset[-2:], plane=plane)


def _vertices(contour: Contour) -> Array:
    return np.hstack([np.tile(contour.plane, (len(contour.path), 1)), contour.path])


def warm_up() -> None:
    """Compile our kernels, and those that napari needs for its first Shapes layer."""
    ring = np.abs(np.hypot(*np.mgrid[-32:32, -32:32]) - 20) < 0.5
    paths = [contour.path for contour in group_contours(ring)]
    Shapes(paths, shape_type="path").add_paths(paths)
