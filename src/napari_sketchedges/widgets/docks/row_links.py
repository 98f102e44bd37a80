"""A row of the table and its cell, wall or branch in the image, which select each other."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.polylines import Polyline
from ...core.progress import Progress
from ..controls.panel import Panel
from ..controls.table import TableView
from ..layers.canvas import Sketch, until_release
from ..layers.frames import Frame
from ..workspace import places

COLOUR = "#00ffff"
MOST_OUTLINED = 500
REACH, SMALLEST_SEEN = 8, 12
"""In pixels of the screen: how far a click may miss a line, and the size below which the view zooms in on a row."""
SURROUNDINGS = 12
"""The view then spans this many times the size of the thing."""


class RowLinks:
    """While the dock is on show, a click selects, unless it belongs to a tool that is in hand."""

    def __init__(self, panel: Panel, table: TableView) -> None:
        self._panel, self._viewer, self._measurer, self._table = panel, panel.viewer, panel.workspace.measurer, table
        self._finding, self._outlining = panel.new_runner(), panel.new_runner()
        self.sketch = Sketch(panel.viewer)
        self._is_from_image = False
        table.picked.connect(self._on_rows)
        panel.listen(self._viewer.dims.events.point, self._outline)
        panel.native.destroyed.connect(self.sketch.deleteLater)

    def switch(self, on: bool) -> None:
        callbacks = self._viewer.mouse_drag_callbacks
        if on != (self._on_press in callbacks):
            (callbacks.append if on else callbacks.remove)(self._on_press)
        self._outline()

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        active, position = viewer.layers.selection.active, event.position
        is_free = active is None or (active.mode == "pan_zoom" and active.mouse_pan)
        is_click = yield from until_release(event)
        view, report = self._measurer.view, self._measurer.report
        if is_free and is_click and view and report and self._measurer.is_current and view.frame.is_in_2d_view(viewer):
            plane, point = view.frame.plane_on_show(viewer), view.frame.from_world(position, viewer.layers.units)[-2:]
            reach = REACH / view.frame.on_screen(viewer)
            self._finding.start("", lambda _: places.row_at(report, plane, point, reach), self._select, [view.layer])

    def _select(self, row: int | None) -> None:
        self._is_from_image = True
        try:
            self._table.select(np.array([] if row is None else [row]))
        finally:
            self._is_from_image = False

    def _on_rows(self) -> None:
        self._outline(go=not self._is_from_image and len(self._table.selected) == 1)

    def _outline(self, event: Any = None, go: bool = False) -> None:
        """To `go` is to bring the one selected row into view first."""
        view, report, rows = self._measurer.view, self._measurer.report, self._table.selected
        is_on = self._on_press in self._viewer.mouse_drag_callbacks and self._measurer.is_current
        if view is None or report is None or not len(rows) or not is_on:
            self._outlining.cancel()
            self.sketch.clear()
            return
        frame, shown = view.frame, view.frame.plane_on_show(self._viewer)

        def work(progress: Progress) -> list[Polyline]:
            is_here = not go or places.outlines(report, rows, shown, 1)
            return places.outlines(report, rows, shown if is_here else places.plane_of(report, rows[0]), MOST_OUTLINED)

        def draw(lines: list[Polyline]) -> None:
            self.sketch.draw(frame, [(line, COLOUR) for line in lines])
            if go and lines:
                self._bring_into_view(frame, lines)

        self._outlining.start("", work, draw, [view.layer])

    def _bring_into_view(self, frame: Frame, lines: list[Polyline]) -> None:
        """The view moves no more than it must."""
        viewer, points = self._viewer, np.vstack([line.points for line in lines])
        pixel = np.array([*lines[0].plane, *(points.min(axis=0) + points.max(axis=0)) / 2])
        size, on_screen = max(float(np.ptp(points, axis=0).max()), 4.0), frame.on_screen(viewer)
        frame.go_to_plane(viewer, pixel)
        if not frame.is_in_2d_view(viewer):
            return
        corners = frame.view_corners(viewer)[:, -2:]
        if size * on_screen < SMALLEST_SEEN:
            frame.look_at(viewer, pixel, SURROUNDINGS * size)
        elif not ((points >= corners.min(axis=0) - 1) & (points <= corners.max(axis=0) + 1)).all():
            frame.look_at(viewer, pixel, max(min(viewer.canvas.size) / on_screen, 1.1 * size))
