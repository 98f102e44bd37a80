"""napari's canvas: telling a click on it from a drag, and drawing over it without a layer."""

from collections.abc import Callable, Generator, Sequence
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Shapes
from qtpy.QtCore import QPointF, Qt, QTimer
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import QWidget

from ...core.arrays import Array
from ...core.polylines import Polyline
from .frames import Frame

CLICK_SLIP = 4
"""A press that moves less than this many pixels of the screen is a click."""
LINE_WIDTH, DOT_WIDTH, RIM = 2, 7, 2
"""In pixels of the screen. A dark rim makes a colour stand out on any picture."""


def canvas_of(viewer: ViewerModel) -> QOpenGLWidget | None:
    """A viewer without a window has none."""
    window = getattr(viewer, "window", None)
    return window.main_menu.window().findChild(QOpenGLWidget) if window else None


def until_release(event: Any) -> Generator[None, None, bool]:
    """For a drag callback to `yield from`. It returns whether the press was a click of the left button."""
    start, is_click = np.array(event.pos), event.button == 1
    yield
    while event.type == "mouse_move":
        is_click &= bool(np.abs(event.pos - start).max() < CLICK_SLIP)
        yield
    return is_click


def after_next_shape(layer: Shapes, action: Callable[[], object]) -> None:
    """Act once, when a shape has been drawn and napari has finished with the mouse."""

    def on_data(event: Any) -> None:
        if event.action == "added":
            layer.events.data.disconnect(on_data)
            QTimer.singleShot(0, action)

    layer.events.data.connect(on_data)


class Sketch(QWidget):
    """Lines on a sheet of glass over the canvas. Changing a layer instead makes napari slice and draw them all anew."""

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(canvas_of(viewer))
        self._viewer = viewer
        self._frame: Frame | None = None
        self.lines: Sequence[tuple[Polyline, str]] = ()
        """Each with its colour, in the pixels of the frame's layer. A line of one point is a dot."""
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent")
        for events in (viewer.scene.camera.events, viewer.dims.events, viewer.canvas.events):
            events.connect(self._repaint)

    def draw(self, frame: Frame, lines: Sequence[tuple[Polyline, str]]) -> None:
        self._frame, self.lines = frame, lines
        self._repaint()

    def clear(self) -> None:
        self._frame, self.lines = None, ()
        self.hide()

    def paintEvent(self, event: Any) -> None:
        if (frame := self._frame) is None or not frame.is_in_2d_view(self._viewer):
            return
        plane, to_screen = frame.plane_on_show(self._viewer), self._to_screen(frame)
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for line, colour in self.lines:
            if line.plane == plane:
                points = QPolygonF([QPointF(x, y) for y, x in (line.path @ to_screen[:2] + to_screen[2]).tolist()])
                is_dot = len(line.points) == 1
                width = DOT_WIDTH if is_dot else LINE_WIDTH
                for ink, extra in (("black", RIM), (colour, 0)):
                    painter.setPen(QPen(QColor(ink), width + extra, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
                    painter.drawPoints(points) if is_dot else painter.drawPolyline(points)
        painter.end()

    def _repaint(self) -> None:
        if self.lines and (canvas := self.parentWidget()) is not None:
            self.resize(canvas.size())
            self.show()
            self.update()

    def _to_screen(self, frame: Frame) -> Array:
        """The affine map from a row and a column to the canvas's y and x, whose last row is the offset."""
        viewer, places = self._viewer, [(0, 0), (1000, 0), (0, 1000)]
        world = (viewer.canvas_to_world(place, viewer.cursor.viewbox) for place in places)
        pixels = [[*frame.from_world(position, viewer.layers.units)[-2:], 1] for position in world]
        return np.linalg.solve(pixels, places)
