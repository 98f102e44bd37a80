"""The Group contours dock."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Shapes

from ..arrays import Array
from ..errors import SketchEdgesError
from ..grouping import Contour, contour_labels, contour_table, group_contours, select_contours
from ..progress import Progress, part
from ..settings.grouping import ContourFilter, GroupSettings
from ..viewing import THIN
from . import results
from .edges import EdgeMaps, edge_picker, edges_of, root_of
from .frames import Frame
from .notes import KEY
from .panel import Panel
from .pickers import area_box, area_of
from .writers import CONTOUR_FORMATS, write_shapes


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

    def drawn(self, kept: ContourFilter) -> "Drawing":
        """Make the layers' contents. napari is slow at shapes, so this too is for the job's thread."""
        frame, contours = self.frame, select_contours(self.contours, kept)
        whole = frame.uncropped()
        # Shapes are in the pixels of the whole image, so that exports of a part fit that image.
        placed = [_moved(contour, frame.origin) for contour in contours]
        paths = [whole.points_to_layer(_vertices(contour)) for contour in placed]
        table = contour_table(placed)
        about = {"shape": whole.shape, "axes": whole.axis_names[:-2], "thick_axis": frame.channel_axis or None}
        colours = {"edge_color": "score", "edge_colormap": "spring", "edge_contrast_limits": (0, 1)} if paths else {}
        shapes = Shapes(
            paths,
            ndim=len(whole.shape) + bool(frame.channel_axis),
            shape_type="path",
            features=table,
            feature_defaults={name: column.dtype.type(0) for name, column in table.items()},
            edge_width=max(1.5, max(frame.shape[-2:]) / 600),
            opacity=1,
            metadata={KEY: about},
            **colours,
        )
        labels = results.narrowed(contour_labels(contours, frame.shape))
        return Drawing(self, kept, shapes, labels, table)


@dataclass(frozen=True)
class Drawing:
    """The contours that pass a filter, ready to show."""

    grouping: Grouping
    kept: ContourFilter
    shapes: Shapes
    labels: Array
    table: dict[str, Array]

    def show(self, viewer: ViewerModel) -> str:
        frame, content = self.grouping.frame, (self.grouping, self.kept)
        labels = results.show(viewer, frame, "contour labels", Labels, self.labels, content, opacity=1, visible=False)
        labels.features = {"index": self.table["label"], **self.table}
        results.adopt(viewer, frame.uncropped(), "contours", self.shapes, content)
        closed = np.count_nonzero(self.table["closed"])
        return f"{len(self.table['label']):,} of {len(self.grouping.contours):,} contours, {closed:,} of them closed."


def rerun(viewer: ViewerModel, area: Frame) -> Callable[[EdgeMaps, Progress], Drawing]:
    """Return a job that groups edges as they were last grouped for this image."""
    last, kept = results.content_of(viewer, area.layer, "contours") or (None, ContourFilter())
    settings = last.settings if last else GroupSettings()
    return lambda edges, progress: Grouping.of(edges, area, settings, progress).drawn(kept)


class ContoursWidget(Panel):
    """Joins edges into curves, and saves them."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Run Detect, or choose another tool's edge map. Then press Group contours.")
        self.edges = edge_picker(self)
        self.area = area_box()
        self.add(self.edges.box, self.area)
        self.form = self.add_form(GroupSettings)
        self.run = self.button("Group contours", "Join the edges into curves, across gaps.", self._start, main=True)
        self.add(self.run)
        self.filter = self.add_form(ContourFilter)
        self.filter["strongest"].native.setSpecialValueText("all")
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
        kept = self.filter.value
        self._filtering.start(
            step,
            lambda progress: grouping.drawn(kept),
            lambda drawing: f"{drawing.show(self.viewer)} Filter them, or save them.",
            [grouping.frame.layer],
        )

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
    contours = group_contours(ring)
    Shapes([contour.path for contour in contours], shape_type="path")
