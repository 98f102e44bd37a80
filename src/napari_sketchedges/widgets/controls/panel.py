"""What every dock shares: rows of controls, an Advanced section, a status line and a job runner."""

import gc
import re
from collections.abc import Callable, Sequence
from inspect import unwrap
from pathlib import Path
from typing import Any

from magicgui.widgets import CheckBox, Container, PushButton, Widget
from napari.components import ViewerModel
from psygnal import Signal
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QFileDialog, QFormLayout, QFrame, QLabel, QScrollArea, QSizePolicy, QVBoxLayout, QWidget

from .forms import Form, S
from .jobs import Job, JobRunner, attempt, warm_up_job
from .status import Status

MIN_WIDTH = 370


class Panel(Container):
    """A dock. It scrolls when the screen is too small, and stops its jobs when it is closed."""

    revisited = Signal()
    """The user has come back to this dock from another."""

    def __init__(self, viewer: ViewerModel, first_step: str) -> None:
        super().__init__(labels=False)
        # napari's proxy wraps every object of a module named napari*, ours too, and breaks `is`.
        self.viewer: ViewerModel = unwrap(viewer)
        self.status = Status(first_step)
        self._runners: list[JobRunner] = []
        self.jobs = self.new_runner()
        self._warming: list[Job] = []
        self._warm_timer = QTimer(self.native)
        self._warm_timer.timeout.connect(self._show_warm_up)
        self.advanced = CheckBox(text="Advanced", tooltip="Show the settings that are rarely needed.", visible=False)
        self._rows, self._advanced_rows = _Rows(), _Rows()
        self._advanced_rows.hide()
        self.advanced.changed.connect(self._show_advanced)
        self._lay_out([self._rows, self.status.native, self.advanced.native, self._advanced_rows])
        self.viewer.layers.events.removed.connect(self._on_layer_removed)
        self.native_parent_changed.connect(self._on_new_parent)

    def add(self, *widgets: Widget, advanced: bool = False) -> None:
        """Add a row for each widget, labelled if the widget has a label."""
        for widget in widgets:
            (self._advanced_rows if advanced else self._rows).add(widget)
        if advanced:
            self.advanced.native.show()

    def add_form(self, settings: type[S], sliders: tuple[str, ...] = (), advanced: bool = False) -> Form[S]:
        form = Form(settings, sliders)
        for name, option in settings.options().items():
            self.add(form[name], advanced=advanced or option.advanced)
        return form

    def add_row(self, *widgets: Widget, label: str = "") -> None:
        """Add widgets side by side. With a label, the first takes the spare width."""
        row = Container(widgets=widgets, layout="horizontal", labels=False, label=label, tooltip=widgets[0].tooltip)
        row.margins = (0, 0, 0, 0)
        row.native.layout().setStretch(0, bool(label))
        self.add(row)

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
        signal.connect(lambda: attempt(self.status, action))

    def stale_when(self, *signals: Any) -> None:
        """Drop the running job when one of these signals says that its settings have changed."""
        for signal in signals:
            signal.connect(lambda: self.jobs.cancel("Stopped, because a setting changed. Run it again."))

    def new_runner(self) -> JobRunner:
        self._runners.append(JobRunner(self.status))
        return self._runners[-1]

    @property
    def busy(self) -> bool:
        return any(runner.busy for runner in self._runners)

    def stop(self) -> None:
        """Stop all work, because the dock has closed."""
        for runner in self._runners:
            runner.cancel()

    def warm_up(self, compile_kernels: Callable[[], object]) -> None:
        if (job := warm_up_job(compile_kernels)).is_alive():
            self._warming.append(job)
            self._warm_timer.start(100)

    def ask_to_save(self, title: str, name: str, formats: dict[str, str]) -> Path | None:
        """Ask for a file to write. `formats` maps each suffix to its name; Qt asks before overwriting."""
        filters = {f"{kind} (*{suffix})": suffix for suffix, kind in formats.items()}
        dialog = QFileDialog(self.native, title, "", ";;".join(filters))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.selectFile(re.sub(r"[^\w ()-]", "_", name))
        dialog.setDefaultSuffix(next(iter(formats)))
        dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(filters[chosen]))
        return Path(dialog.selectedFiles()[0]) if dialog.exec() else None

    def ask_to_open(self, title: str, pattern: str) -> Path | None:
        path, _ = QFileDialog.getOpenFileName(self.native, title, "", pattern)
        return Path(path) if path else None

    def ask_for_folder(self, title: str) -> Path | None:
        path = QFileDialog.getExistingDirectory(self.native, title)
        return Path(path) if path else None

    def _lay_out(self, parts: Sequence[QWidget]) -> None:
        body = QWidget()
        column = QVBoxLayout(body)
        column.setContentsMargins(6, 6, 6, 6)
        for part in parts:
            column.addWidget(part)
        column.addStretch(1)
        self.scroll = _Scroll(self.revisited.emit)
        self.scroll.setWidget(body)
        self.scroll.setWidgetResizable(True)
        self.scroll.setFrameShape(QFrame.Shape.NoFrame)
        self.scroll.setMinimumWidth(MIN_WIDTH)
        self.margins = (0, 0, 0, 0)
        self.native.layout().addWidget(self.scroll)

    def _show_advanced(self, shown: bool) -> None:
        self._advanced_rows.setVisible(shown)

    def _show_warm_up(self) -> None:
        warming = any(job.is_alive() for job in self._warming)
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


class _Scroll(QScrollArea):
    def __init__(self, on_show: Callable[[], None]) -> None:
        super().__init__()
        self._on_show = on_show
        self.is_away = False

    def hideEvent(self, event: Any) -> None:
        super().hideEvent(event)
        self.is_away = True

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
