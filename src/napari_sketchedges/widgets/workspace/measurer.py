"""Keeping the chosen measurements, and the layer that shows one of their columns, in step with an analysis."""

from collections.abc import Mapping
from typing import Any

from napari.layers import Layer
from psygnal import Signal
from superqt.utils import QSignalDebouncer

from ...analysis.results import Results, depends_on
from ..layers import result_layers
from ..layers.frames import Frame
from .column_layers import column_layer
from .jobs import JobRunner, Reporter
from .topics import CELLS, GRAINS, LINES, TOPICS, WALLS, Report, Topic
from .view import View


class Measurer:
    """It works once the view's own layers have caught up, and only while someone looks, so that no edit waits for it.

    Attributes
    ----------
    report : Report or None
        The latest one of the current view. Unless it `is_current`, another is on its way.
    """

    changed = Signal()

    def __init__(self, views: Mapping[Any, View], reporter: Reporter) -> None:
        self._views, self._jobs = views, JobRunner(reporter)
        self.view: View | None = None
        self.topic, self.is_pooled = CELLS, False
        self.report: Report | None = None
        self._watchers: set[object] = set()
        """The docks that show the report now."""
        self._columns: dict[Topic, str] = {}
        self._coloured = {WALLS, LINES}
        self._asked: tuple[tuple, list[Results]] | None = None
        """What the latest report depends on, and the results that keep those inputs alive."""
        self._is_answered = self._is_in_front = False
        self._drawn: tuple | None = None
        """The report and the column that the layer shows, or soon will."""
        self._layer: Layer | None = None
        self._is_pending, self._pause = False, QSignalDebouncer()
        self._pause.setTimeout(0)
        self._pause.triggered.connect(self._refresh)

    @property
    def busy(self) -> bool:
        return self._is_pending or self._jobs.busy

    @property
    def is_current(self) -> bool:
        return self._is_answered and self._asked is not None and self._asked[0] == self._question()[0]

    @property
    def column(self) -> str:
        offered = self.report.numeric_columns if self.report else []
        return next((name for name in (self._columns.get(self.topic), *self.topic.columns) if name in offered), "")

    @property
    def is_coloured(self) -> bool:
        return self.topic in self._coloured

    @property
    def others(self) -> list[View]:
        """The other images whose grains can be pooled with these."""
        return [view for view in self._views.values() if view is not self.view and GRAINS.product in view.wanted]

    def choose(
        self, topic: Topic | None = None, column: str = "", coloured: bool | None = None, pooled: bool | None = None
    ) -> None:
        """Change any of these, and bring what is measured to the front."""
        if topic not in (None, self.topic) or self.report is None:
            self._forget()
        self.topic = topic or self.topic
        self._columns[self.topic] = column or self._columns.get(self.topic, "")
        if coloured is not None:
            (self._coloured.add if coloured else self._coloured.discard)(self.topic)
        self.is_pooled, self._is_in_front = self.is_pooled if pooled is None else pooled, False
        self._refresh()

    def follow(self, view: View | None) -> None:
        if view is not self.view:
            self._forget()
            self.view, self._is_in_front = view, True
            layers = {} if view is None else result_layers.layers_of(view.viewer, view)
            self._layer = next((layers[topic.role] for topic in TOPICS if topic.role in layers), None)
        self._refresh_soon()

    def watch(self, dock: object, is_watching: bool) -> None:
        if is_watching:
            self._watchers.add(dock)
            self._is_in_front &= not self.is_coloured
            self._refresh_soon()
        else:
            self._watchers.discard(dock)

    def close(self) -> None:
        self._forget()
        self._pause.cancel()
        self.view, self._is_pending = None, False

    def _refresh_soon(self) -> None:
        """napari may be in the middle of removing several layers, and ours may be one of them."""
        if self._watchers or self._layer is not None:
            self._is_pending = True
            self._pause.throttle()

    def _refresh(self) -> None:
        self._is_pending = False
        if (view := self.view) is not None:
            if self._layer is not None and result_layers.result_of(self._layer) is None:
                self._layer = self._drawn = None  # The user has deleted it.
                self._coloured.discard(self.topic)
            if self.topic.product not in view.wanted or (view.is_stale and not view.display.jobs.busy):
                self._clear(view)
            elif not view.display.jobs.busy:
                self._catch_up(view)
        self.changed.emit()

    def _question(self) -> tuple[tuple, list[Results]]:
        views = [self.view, *self.others] if self.is_pooled and self.topic is GRAINS else [self.view]
        images = [view.analysis.results for view in views if view is not None]
        return tuple((depends_on(self.topic.stage, each.inputs), each.inputs.name) for each in images), images

    def _catch_up(self, view: View) -> None:
        (depends, images), topic = self._question(), self.topic
        if self._asked is not None and self._asked[0] == depends:
            if self._is_answered:
                self._draw(view)
        elif self._watchers or (self._layer is not None and self._layer.visible):
            self._asked, self._is_answered = (depends, images), False
            self._jobs.start("", lambda progress: topic.report(images, progress), self._take, failed=self._fail)
        else:
            self._clear(view)  # A hidden layer must not linger with values that no longer hold.

    def _take(self, report: Report) -> None:
        self.report, self._is_answered = report, True
        self._refresh()

    def _fail(self) -> None:
        """What was asked is kept, so that it is tried again only once something has changed."""
        self.report = None
        if self.view is not None:
            self._remove_layer(self.view)
        self.changed.emit()

    def _draw(self, view: View) -> None:
        report, column, frame = self.report, self.column, view.frame
        if report is None or not self.is_coloured or not report.row_count or report.polylines == []:
            self._jobs.cancel()
            self._remove_layer(view)
        elif self._drawn != (report, column):
            self._drawn = report, column
            self._jobs.start("", lambda _: column_layer(report, column, frame), lambda built: self._show(view, *built))
        if not self._is_in_front and not self._jobs.busy:
            self._is_in_front = True
            result_layers.spotlight(view.viewer, view, result_layers.role_of(self._layer) or self.topic.product)

    def _show(self, view: View, layer: Layer, part: Frame) -> None:
        old, self._layer = self._layer, layer
        if old is not None and result_layers.role_of(old) == self.topic.role:
            layer.visible, layer.opacity = old.visible, old.opacity
        else:
            self._is_in_front = False
        result_layers.replace(view.viewer, result_layers.Result(view, self.topic.role, part), layer, old)
        layer.editable = False
        self._refresh()

    def _forget(self) -> None:
        self._jobs.cancel()
        self.report = self._asked = self._drawn = None

    def _clear(self, view: View) -> None:
        self._forget()
        self._remove_layer(view)

    def _remove_layer(self, view: View) -> None:
        layer, self._layer, self._drawn = self._layer, None, None
        if layer is not None:
            result_layers.release(layer)
            result_layers.remove(view.viewer, layer)
