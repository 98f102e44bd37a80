"""The Measure dock."""

from functools import partial
from pathlib import Path

from magicgui.widgets import CheckBox, PushButton
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtWidgets import QApplication, QVBoxLayout, QWidget

from ...analysis.edits import TakeLabels
from ...analysis.file import bundled_name
from ...core.arrays import Array
from ...core.errors import SketchEdgesError
from ...edges.suggestion import Suggestion
from ...io.tables import table_text, write_table
from ..controls.edge_picker import edge_picker
from ..controls.histogram import Histogram
from ..controls.image_picker import image_box
from ..controls.mask_picker import MaskPicker
from ..controls.model_picker import ModelPicker
from ..controls.other_labels import add_volume_box, is_foreign_labels, take_up
from ..controls.panel import side_by_side
from ..controls.pickers import Choice, LayerBox
from ..controls.pixel_size import PixelSize
from ..controls.status import ERROR_STYLE, note
from ..controls.step import StepPanel
from ..controls.table import TableView
from ..layers.sources import is_picture
from ..workspace.topics import CELLS, GRAINS, LINES, TOPICS, Report, Topic
from ..workspace.view import View
from . import contours, regions
from .row_links import RowLinks

OUTLINES = {suffix: regions.FORMATS[suffix] for suffix in (".zip", ".geojson")}
FOR_LINES = Suggestion("membranes", "It draws one line along the middle of a crack or a fibre.")
BOTH_SIDES = "This model draws both sides of a wide crack, which doubles its length. In Detect, choose Cell membranes."
NO_TABLE: dict[str, Array] = {}


class MeasureWidget(StepPanel):
    """Measures cells, walls, grain size or cracks, as a table, a histogram and colours in the image."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose what to measure, and press Measure.")
        self.measurer = measurer = self.workspace.measurer
        self._is_declined = False
        """The user has said that the image is to be measured, and not the labels that were on offer."""
        self.topics = {topic: self._topic_button(topic) for topic in TOPICS}
        self.add_row(*self.topics.values())
        box = Choice("Labels", "The regions that are found in the image, or those of any Labels layer.")
        self.source = LayerBox(self, box, is_foreign_labels, self._offered, self._take_up, "(the image's regions)")
        self.edges = edge_picker(self)
        self.models = ModelPicker(self)
        self.image = image_box(self)
        self.add(self.image.box, box, self.models.box)
        self.volume = add_volume_box(self)
        self.pixel_size, self.mask = PixelSize(self), MaskPicker(self, keeps_tool=False)
        self.run = self.button("Measure", "Find what is not found yet, and measure it.", self._start, main=True)
        self.pool = CheckBox(tooltip="Take each open image that has regions as a field of the same specimen.")
        self.summary = note()
        self.add(self.run, self.pool, self.summary)
        self.add(self.edges.box, self.area, advanced=True)

        self.column = Choice("", "The column that the histogram and the colours show.")
        self.colour = CheckBox(text="Colour by it", tooltip="Show the column in the image, in the bars' colours.")
        self.histogram, self.table = Histogram(), TableView()
        self.copy_button = self.button("Copy", "Copy the table. Ctrl+C in it copies the selected rows.", self.copy)
        self.save_button = self.button("Save table…", "All the rows and columns, as CSV.", self._ask_table)
        self.outlines_button = self.button("Save outlines…", "For ImageJ or QuPath.", self._ask_outlines)
        self.totals_button = self.button("Save totals…", "The figures above, as CSV.", self._ask_totals)
        self._choices = side_by_side(self.column, self.colour, label="Column")
        self._buttons = side_by_side(self.copy_button, self.save_button, self.outlines_button, self.totals_button)
        self._results = QWidget()
        (column := QVBoxLayout(self._results)).setContentsMargins(0, 0, 0, 0)
        for widget in (self._choices.native, self.histogram, self.table, self._buttons.native):
            column.addWidget(widget, stretch=widget is self.table)
        self.add_stretching(self._results)
        self.links = RowLinks(self, self.table)

        self.when(self.column.changed, self._on_column)
        self.when(self.colour.changed, lambda: measurer.choose(coloured=self.colour.value))
        self.when(self.pool.changed, lambda: measurer.choose(pooled=self.pool.value))
        self.when(self.table.copying, lambda: self.copy(self.table.selected))
        self.histogram.picked.connect(self._on_bar)
        self.revisited.connect(partial(self._watch, True))
        self.left.connect(partial(self._watch, False))
        self.listen(measurer.changed, self._show)
        self.listen(self.viewer.layers.events.inserted, self._show)
        self.listen(measurer.changed, self._refresh)
        self.finish_building(regions.warm_up)
        self.warm_up(contours.warm_up)
        self._watch(True)
        self._show()

    def copy(self, rows: Array | None = None) -> None:
        """Copy some rows, or all, in the order in which they are shown."""
        report, rows = self._require_report(), self.table.order if rows is None else rows
        unit = [report.results.inputs.calibration.unit_text] * len(rows)

        def put(text: str) -> str:
            QApplication.clipboard().setText(text)  # type: ignore[union-attr]
            return f"Copied {len(rows):,} row{'s' * (len(rows) != 1)}, to paste into a spreadsheet."

        columns = {name: column[rows] for name, column in report.table.items()}
        self.jobs.start("Copying", lambda _: table_text({**columns, "unit": unit}), put)

    def save(self, path: str | Path) -> None:
        """The table as CSV or, for regions, their outlines."""
        self.export(self.measurer.topic.export, path, self.measurer.topic.product)

    def save_totals(self, path: str | Path) -> None:
        report = self._require_report()
        report.results.inputs.require_not_image(Path(path))
        self._saving.start("Saving", lambda _: write_table(path, report.totals), lambda _: f'Saved "{path}".')

    def describe(self, view: View) -> str | None:
        inputs, topic = view.analysis.inputs, self.measurer.topic
        if topic.product not in view.wanted:
            return None
        source, advice = f'"{view.layer.name}"', "" if topic is LINES else regions.volume_hint(view)
        if topic is not LINES and inputs.edits(TakeLabels):
            source = f"labels that were taken up for {source}"
        elif inputs.model is not None:
            source += f" by {inputs.model.title}"
            if topic is LINES and bundled_name(inputs.model) not in (None, FOR_LINES.model):
                advice = BOTH_SIDES
        return f"From {source}, in {view.analysis.unit or 'pixels'}. {advice}".strip()

    def stop(self) -> None:
        self._watch(False)
        super().stop()

    def _topic_button(self, topic: Topic) -> PushButton:
        button = self.button(topic.title, topic.tooltip, lambda: self._choose(topic))
        button.native.setCheckable(True)
        return button

    def _choose(self, topic: Topic) -> None:
        if topic is LINES and self.view is not None:
            self.workspace.preselection.prefer(self.view, FOR_LINES)
        self.measurer.choose(topic)

    def _offered(self) -> Layer | None:
        """Until there are regions, a Labels layer on show is most likely what the user has come to measure."""
        if self._is_declined or (self.view is not None and "regions" in self.view.wanted):
            return None
        shown = (layer for layer in reversed(self.viewer.layers) if layer.visible)
        return next(filter(is_foreign_labels, shown), None)

    def _take_up(self, layer: Layer | None) -> None:
        self._is_declined = layer is None
        if layer is not None:
            take_up(self, layer)
            self.measurer.choose()

    def _start(self) -> None:
        topic = self.measurer.topic
        if topic is not LINES and (layer := self.source.layer) is not None:
            self._take_up(layer)
        else:
            view = self.require_view()
            self._choose(topic)
            self.run_on(view, topic.product)

    def _watch(self, is_watching: bool) -> None:
        self.links.switch(is_watching)
        self.measurer.watch(self, is_watching)

    def _on_column(self) -> None:
        self.measurer.choose(column=self.column.value)
        self.table.reveal_column(self.column.value)

    def _on_bar(self, rows: Array) -> None:
        self.table.select(rows[:0])
        self.table.sort_by(self.measurer.column)
        self.table.reveal_column(self.measurer.column)
        self.table.select(rows)

    def _show(self) -> None:
        measurer, report, topic = self.measurer, self.measurer.report, self.measurer.topic
        for own, button in self.topics.items():
            with button.changed.blocked():
                button.native.setChecked(own is topic)
        for box, value in ((self.colour, measurer.is_coloured), (self.pool, measurer.is_pooled)):
            with box.changed.blocked():
                box.value = value
        others, is_found = len(measurer.others), self.view is not None and topic.product in self.view.wanted
        is_coming = report is not None or measurer.busy or bool(self.view and self.view.display.jobs.busy)
        self.pool.text = f"Pool with {others} other open image{'s' * (others != 1)}"
        self.show_row(self.pool, topic is GRAINS and others > 0)
        layers = self.viewer.layers
        self.show_row(self.image.box, sum(map(is_picture, layers)) > 1)
        self.show_row(self.source.box, topic is not LINES and any(map(is_foreign_labels, layers)))
        self.show_row(self.edges.box, topic is LINES)
        # Once there are results, the table needs the room more, and Detect has the same list.
        self.show_row(self.models.box, not is_found and (topic is LINES or self.source.layer is None))
        self.show_row(self.run, not is_found or not is_coming)
        self.show_row(self.summary, is_found and is_coming)
        self.summary.value = report.summary if report else "Measuring…"
        self.summary.native.setStyleSheet(ERROR_STYLE if report and report.needs_pixel_size else "font-weight: bold;")
        self._results.setVisible(report is not None)
        for widget in (self.summary.native, self._results):
            widget.setEnabled(measurer.is_current)
        self.table.show_table(report.table if report else NO_TABLE)
        if report is not None:
            self.column.fill({name: name for name in report.numeric_columns}, measurer.column)
            self.histogram.show_column(report.table[measurer.column])
            self.outlines_button.native.setVisible(topic is CELLS)
            self.totals_button.native.setVisible(bool(report.totals))

    def _require_report(self) -> Report:
        if self.measurer.report is None or not self.measurer.is_current:
            raise SketchEdgesError("There are no measurements yet. Press Measure, and wait for the table.")
        return self.measurer.report

    def _ask(self, what: str, formats: dict[str, str]) -> Path | None:
        return self.ask_to_save(f"Save the {what}", f"{self._require_report().results.inputs.name} {what}", formats)

    def _ask_table(self) -> None:
        if path := self._ask(self.measurer.topic.export, {".csv": "Measurements"}):
            self.save(path)

    def _ask_outlines(self) -> None:
        if path := self._ask("outlines", OUTLINES):
            self.save(path)

    def _ask_totals(self) -> None:
        if path := self._ask("totals", {".csv": "Measurements"}):
            self.save_totals(path)
