"""What every dock shares: rows of controls, an Advanced section, a status line and job runners."""

import gc
import os
import re
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from magicgui.widgets import CheckBox, Container, PushButton, Widget
from napari.components import ViewerModel
from psygnal import Signal
from qtpy.QtCore import Qt, QTimer
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import (
    QFileDialog,
    QFormLayout,
    QFrame,
    QLabel,
    QMessageBox,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

from ..workspace.jobs import JobRunner, reporting, warming_up
from ..workspace.workspace import Workspace
from .forms import Form, S
from .status import Status

MIN_WIDTH = 370
WARM_UP_CHECK_MS = 100


class Panel(Container):
    """A dock, which shows the viewer's workspace. It scrolls when the screen is too small."""

    revisited = Signal()
    """The user has come back to this dock from another."""
    left = Signal()
    """The dock has been hidden, or another has come to the front."""

    def __init__(self, viewer: ViewerModel, first_step: str) -> None:
        super().__init__(labels=False)
        self.workspace = Workspace.of(viewer)
        self.workspace.has_docks = True
        self.viewer = self.workspace.viewer
        self.first_step, self.status = first_step, Status(first_step)
        self._runners: list[JobRunner] = []
        self._heard: list[tuple[Any, Callable]] = []
        self.jobs = self.new_runner()
        self._warming: list[Future] = []
        self._warm_timer = QTimer(self.native)
        self._warm_timer.timeout.connect(self._show_warm_up)

        self._rows, self._advanced_rows, self.footer = _Rows(), _Rows(), _Rows()
        # Its own arrows are black, which the dark theme hides. With PySide it takes no empty icon.
        (blank := QPixmap(1, 1)).fill(QColor("transparent"))
        self.advanced = QCollapsible("▸ Advanced", expandedIcon=QIcon(blank), collapsedIcon=QIcon(blank))
        self.advanced.toggled.connect(self._turn_arrow)
        self.advanced.setToolTip("The settings that are rarely needed.")
        self.advanced.setDuration(0)
        self.advanced.addWidget(self._advanced_rows)
        for layout in filter(None, (self.advanced.layout(), self.advanced.content().layout())):
            layout.setContentsMargins(0, 0, 0, 0)
        self._lay_out([self._rows, self.status.native, self.advanced])
        self.advanced.hide()

        self.listen(self.viewer.layers.events.removed, self._on_layer_removed)
        self.native_parent_changed.connect(self._on_new_parent)
        self.native.destroyed.connect(self._on_destroyed)

    def add(self, *widgets: Widget, advanced: bool = False) -> None:
        """Add a row for each widget, labelled if the widget has a label."""
        for widget in widgets:
            (self._advanced_rows if advanced else self._rows).add(widget)
        if advanced:
            self.advanced.show()

    def add_stretching(self, widget: QWidget) -> None:
        """Give a widget all the height that the rows above it leave."""
        self._column.insertWidget(1, widget, stretch=1000)

    def show_row(self, widget: Widget, shown: bool) -> None:
        for rows in (self._rows, self._advanced_rows, self.footer):
            rows.show_row(widget, shown)

    def add_form(self, settings: type[S], sliders: tuple[str, ...] = (), advanced: Collection[str] = ()) -> Form[S]:
        """The options named in `advanced` go there, with those that always do."""
        form = Form(settings, sliders)
        for name, option in settings.options().items():
            self.add(form[name], advanced=name in advanced or option.advanced)
        return form

    def add_row(self, *widgets: Widget, label: str = "", advanced: bool = False) -> Container:
        self.add(row := side_by_side(*widgets, label=label), advanced=advanced)
        return row

    def reveal(self, widget: Widget) -> None:
        """Scroll to a widget, once Qt has made room for it."""
        timer = QTimer(self.scroll)
        timer.timeout.connect(lambda: self.scroll.ensureWidgetVisible(widget.native))
        timer.timeout.connect(timer.deleteLater)
        timer.start(50)

    def button(self, text: str, tooltip: str, action: Callable[[], str | None], main: bool = False) -> PushButton:
        """Make a button whose action's answer, or failure, appears in the status line."""
        button = PushButton(text=text, tooltip=tooltip)
        if main:
            button.native.setStyleSheet("QPushButton { font-weight: bold; padding: 6px; }")
        self.when(button.changed, action)
        return button

    def when(self, signal: Any, action: Callable[[], str | None]) -> None:
        signal.connect(lambda: reporting(self.status, action))

    def listen(self, signal: Any, slot: Callable) -> None:
        """Connect to something that outlasts this dock, until the dock is destroyed."""
        signal.connect(slot)
        self._heard.append((signal, slot))

    def mirror(self, update: Callable[[], None]) -> None:
        """Call `update` now, and whenever the workspace has changed."""
        self.listen(self.workspace.changed, update)
        update()

    def stale_when(self, *signals: Any) -> None:
        """Drop the running job when one of these signals says that its settings have changed."""
        for signal in signals:
            signal.connect(lambda: self.jobs.cancel("Stopped, because a setting changed. Run it again."))

    def new_runner(self, saves: bool = False) -> JobRunner:
        self._runners.append(runner := JobRunner(self.status, saves=saves))
        self.status.cancel.changed.connect(lambda: runner.cancel("Cancelled."))
        return runner

    @property
    def busy(self) -> bool:
        return self.workspace.busy or any(runner.busy for runner in self._runners)

    @property
    def image_folder(self) -> str:
        """Where the chosen image's file is, or "" if it has none."""
        source = self.workspace.picture and self.workspace.picture.analysis.inputs.source
        return os.path.normpath(source.path.parent) if source else ""

    def stop(self) -> None:
        """Stop the work that this dock began, because it has closed."""
        for runner in self._runners:
            if not runner.saves:
                runner.cancel()

    def warm_up(self, compile_kernels: Callable[[], object]) -> None:
        if not (compiling := warming_up(compile_kernels)).done():
            self._warming.append(compiling)
            self._warm_timer.start(WARM_UP_CHECK_MS)

    def ask_to_save(self, title: str, name: str, formats: dict[str, str]) -> Path | None:
        """Ask for a file to write. `formats` maps each suffix to its name; Qt asks before overwriting."""
        filters = {f"{kind} (*{suffix})": suffix for suffix, kind in formats.items()}
        dialog = QFileDialog(self.native, title, self.image_folder, ";;".join(filters))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.selectFile(re.sub(r"[^\w ()-]", "_", re.sub(r"[][]", "", name)))
        dialog.setDefaultSuffix(next(iter(formats)))
        dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(filters[chosen]))
        return Path(dialog.selectedFiles()[0]) if dialog.exec() else None

    def confirm(self, question: str) -> bool:
        buttons = QMessageBox.StandardButton
        box = QMessageBox(QMessageBox.Icon.Question, "Sketch Edges", "", buttons.Yes | buttons.Cancel, self.native)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setText(question)
        return box.exec() == buttons.Yes

    def ask_to_open(self, title: str, pattern: str) -> Path | None:
        path, _ = QFileDialog.getOpenFileName(self.native, title, self.image_folder, pattern)
        return Path(path) if path else None

    def ask_for_folder(self, title: str) -> Path | None:
        path = QFileDialog.getExistingDirectory(self.native, title, self.image_folder)
        return Path(path) if path else None

    def _lay_out(self, parts: Sequence[QWidget]) -> None:
        body = QWidget()
        self._column = column = QVBoxLayout(body)
        column.setContentsMargins(6, 6, 6, 6)
        for part in parts:
            column.addWidget(part)
        column.addStretch(1)
        self.scroll = _Scroll(self.revisited.emit, self.left.emit)
        self.scroll.setWidget(body)
        self.scroll.setWidgetResizable(True)
        self.scroll.setFrameShape(QFrame.Shape.NoFrame)
        self.scroll.setMinimumWidth(MIN_WIDTH)
        self.margins = (0, 0, 0, 0)
        self.native.layout().addWidget(self.scroll)
        self.native.layout().addWidget(self.footer)
        self.footer.setContentsMargins(6, 0, 6, 0)

    def _turn_arrow(self, is_open: bool) -> None:
        self.advanced.setText(f"{'▾' if is_open else '▸'} Advanced")

    def _show_warm_up(self) -> None:
        warming = not all(compiling.done() for compiling in self._warming)
        self.status.notice.native.setVisible(warming)
        if not warming:
            self._warm_timer.stop()
            # Compiling leaves so many objects that a full collection is due. Better now than in the middle of a job.
            gc.collect()

    def _on_layer_removed(self, event: Any) -> None:
        for runner in self._runners:
            runner.forget(event.value)

    def _on_new_parent(self, parent: QWidget | None) -> None:
        if parent is None:
            self.stop()

    def _on_destroyed(self) -> None:
        for runner in self._runners:
            runner.abandon()
        for signal, slot in self._heard:
            signal.disconnect(slot)


def side_by_side(*widgets: Widget, label: str = "") -> Container:
    """A row of widgets. With a label, the first takes the spare width."""
    row = Container(widgets=widgets, layout="horizontal", labels=False, label=label, tooltip=widgets[0].tooltip)
    row.margins = (0, 0, 0, 0)
    row.native.layout().setStretch(0, bool(label))
    return row


class _Scroll(QScrollArea):
    def __init__(self, on_show: Callable[[], None], on_hide: Callable[[], None]) -> None:
        super().__init__()
        self._on_show, self._on_hide = on_show, on_hide
        self.is_away = False

    def hideEvent(self, event: Any) -> None:
        super().hideEvent(event)
        self.is_away = True
        self._on_hide()

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self.is_away = False
        self._on_show()


class _Rows(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setLabelAlignment(Qt.AlignmentFlag.AlignLeft)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        # A Qt layout keeps only the native widgets alive.
        self._widgets: list[Widget] = []

    def add(self, widget: Widget) -> None:
        self._widgets.append(widget)
        if widget.label and not isinstance(widget, CheckBox | PushButton):
            # A long layer name must not widen the dock.
            widget.native.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            widget.native.setMinimumWidth(100)
            label = QLabel(widget.label)
            label.setToolTip(widget.tooltip)
            self._form.addRow(label, widget.native)
        else:
            self._form.addRow(widget.native)

    def show_row(self, widget: Widget, shown: bool) -> None:
        if any(widget is own for own in self._widgets):
            self._form.setRowVisible(widget.native, shown)
