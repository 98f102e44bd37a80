"""Contours as a Shapes layer, and as a hidden Labels layer."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from napari.layers import Labels, Shapes
from napari.utils.colormaps import Colormap

from ...analysis.edits import AddContour, DropContour, Edit, Step
from ...analysis.results import Results, depends_on
from ...core.arrays import Array
from ...core.polylines import Polyline
from ...core.progress import Progress
from ...core.tiling import shape_of
from ...grouping.contours import Contour, contour_table, draw_contours
from ..layers import result_layers
from ..layers.annotating import line_width, outline_of, remember_frame, vertices_of
from .products import Owner, Product

WEAK_TO_STRONG = Colormap(["magenta", "yellow"])


@dataclass(frozen=True)
class _Content:
    contours: list[Contour]
    paths: list[Array]
    looks: dict[str, Any]
    labels: Array
    found: int
    layer: Shapes | None
    """napari is slow to build shapes, so a layer that does not exist yet is built with the rest."""


class ContourLayers(Product):
    role, companions = "contours", ("contour labels",)

    def __init__(self, owner: Owner) -> None:
        super().__init__(owner)
        self.contours: list[Contour] = []
        """In the layer's order."""
        self.found = 0
        """How many there are before the filter."""
        self._vertices: list[bytes] = []

    def depends_on(self, results: Results) -> tuple:
        return depends_on("contours", results.inputs)

    def work(self, results: Results) -> Callable[[Progress], _Content]:
        frame, is_new = self._owner.frame, self.layer is None

        def compute(progress: Progress) -> _Content:
            contours, found = results.contours(progress), results.grouped()
            paths = [frame.points_to_layer(vertices_of(contour, contour.path)) for contour in contours]
            shape = shape_of(results.inputs.window)
            looks = _looks(contours, found, shape)
            labels = result_layers.narrowed(draw_contours([each.moved(-results.origin) for each in contours], shape))
            layer = _new_layer(paths, frame.ndim, looks) if is_new else None
            return _Content(contours, paths, looks, labels, len(found), layer)

        return compute

    def is_slow(self, results: Results) -> bool:
        return results.known("grouped") is None

    def redraws(self, content: _Content) -> bool:
        return self.layer is None or sorted(map(_identity, content.contours)) != sorted(map(_identity, self.contours))

    def _draw(self, results: Results, content: _Content, anew: bool) -> None:
        viewer, frame, table = self._owner.viewer, self._owner.frame, contour_table(content.contours)
        if self._wants("contour labels", anew):
            result = self._result(results, "contour labels")
            labels = result_layers.show(viewer, result, Labels, content.labels, opacity=1, visible=False)
            labels.features = {"index": table["label"], **table}
        if self.redraws(content):
            # Shapes are in the pixels of the whole image, so that exports of a part fit that image.
            layer = result_layers.put(
                viewer,
                result_layers.Result(self._owner, self.role, frame),
                lambda: (
                    _new_layer(content.paths, frame.ndim, content.looks) if content.layer is None else content.layer
                ),
                lambda old: _refill(old, content),
            )
            self.contours, self._vertices = content.contours, [points.tobytes() for points in layer.data]
            self._watch(layer)
        else:
            # The same shapes stay as they are, and selected. Only their measurements may have changed.
            layer, alike = self.layer, defaultdict(list)
            for contour in content.contours:
                alike[_identity(contour)].append(contour)
            self.contours = [alike[_identity(contour)].pop(0) for contour in self.contours]
        remember_frame(layer, frame)
        if layer.nshapes == len(self.contours):  # Otherwise one is being drawn, and this will come round again.
            layer.features = contour_table(self.contours)
            # A shape that is added by hand must not inherit the measurements of another.
            layer.feature_defaults = {name: column.dtype.type(0) for name, column in table.items()}
        self.found = content.found

    def _read_edits(self, shown: Results) -> Step:
        layer = self.layer
        data, axis = layer.data, self._owner.frame.channel_axis
        if (vertices := [points.tobytes() for points in data]) == self._vertices:
            return ()
        unseen = defaultdict(list)
        for key, contour in zip(self._vertices, self.contours, strict=True):
            unseen[key].append(contour)
        now = [unseen[key].pop(0) if unseen[key] else None for key in vertices]
        gone = {contour.label: contour for contours in unseen.values() for contour in contours}
        edits: list[Edit] = [
            DropContour(Polyline(points=each.points, closed=each.closed, plane=each.plane)) for each in gone.values()
        ]
        labels, contours = layer.features.get("label", [0] * len(data)), []
        for found, points, kind, label in zip(now, data, layer.shape_type, labels, strict=True):
            if found is None:
                line = outline_of((np.delete(points, axis, axis=1) if axis else points).astype(float), kind)
                old = gone.pop(label, None)
                known = {"label": old.label, "cost": old.cost, "bridged": old.bridged} if old else {"label": 0}
                edits.append(AddContour(found := Contour.along(self._inside(line), **known)))
            contours.append(found)
        self.contours, self._vertices = contours, vertices
        return tuple(edits)

    def _inside(self, line: Polyline) -> Polyline:
        """A hand may stray over the image's border, where no export could follow."""
        last = np.subtract(self._owner.frame.shape, 1)
        plane = tuple(np.clip(line.plane, 0, last[:-2]).astype(int).tolist())
        return replace(line, points=line.points.clip(0, last[-2:]), plane=plane)


def _identity(line: Polyline) -> tuple:
    return line.plane, line.closed, line.points.tobytes()


def _looks(contours: Sequence[Contour], found: Sequence[Contour], shape: tuple[int, ...]) -> dict[str, Any]:
    if not contours:
        return {}
    weakest, strongest = (found[-1].score, found[0].score) if found else (0, 1)
    shades = np.interp([contour.score for contour in contours], [weakest, strongest], [0, 1])
    return {"edge_color": WEAK_TO_STRONG.map(shades), "edge_width": line_width(shape)}


def _new_layer(paths: list[Array], ndim: int, looks: dict[str, Any]) -> Shapes:
    return Shapes(paths, ndim=ndim, shape_type="path", opacity=1, **looks)


def _refill(layer: Shapes, content: _Content) -> None:
    layer.selected_data = set()
    layer.data = []
    if content.paths:
        layer.add_paths(content.paths, **content.looks)
