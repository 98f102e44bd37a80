"""The Batch dock."""

from pathlib import Path
from typing import Any

from magicgui.widgets import LineEdit, Widget
from napari.components import ViewerModel
from qtpy.QtCore import QFileInfo, QUrl
from qtpy.QtGui import QDesktopServices

from ...analysis.file import bundled_name
from ...batch import BatchReport, run_batch
from ...batch.summary import PAGE, SUMMARY
from ...core.arrays import Table
from ...core.errors import SketchEdgesError
from ...core.progress import Progress
from ...core.settings.batch import BatchSettings
from ...core.settings.detection import DetectSettings
from ...core.settings.grouping import ContourFilter, GroupSettings
from ...core.settings.regions import RegionSettings
from ...edges.detection.pipeline import warm_up
from ..controls.forms import Form, S
from ..controls.model_picker import ModelPicker
from ..controls.same_as_image import SameAsImage
from ..controls.status import note
from ..controls.step import SettingsPanel
from ..controls.table import TableView
from ..controls.weights import WeightsOffer
from ..workspace.topics import LINES, WALLS
from .batch_summary import read_summary

OUTPUTS = {"regions": "Regions and their table", "walls": "Walls", "svg": "Contours as SVG", "cracks": "Cracks, fibres"}
MORE_OUTPUTS = {
    "Regions as": {"region_geojson": "GeoJSON", "region_rois": "ROIs"},
    "Contours as": {"geojson": "GeoJSON", "roi": "ROIs", "csv": "CSV"},
    "Also save": {"probability": "Probability", "analysis": "Analysis"},
}
RESULTS = "results"
"""The folder that is offered, inside that of the images. A batch does not search it."""
ONLY_EDGES = "Only the edges were saved. For counts and measurements, tick what you need and run it again."
FAILURES_SHOWN = 3


class BatchWidget(SettingsPanel):
    """Runs the chosen model and settings over a folder of images, and saves the results."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose the folders, tick what to save, and press Run batch.")
        self.report: BatchReport | None = None
        self.inputs = self._path_row("Images", "A folder, a file, or a pattern such as scans/**/*.tif.")
        self.folder = self._path_row("Results", "The folder for the results and for a record of the settings.")
        self.models = ModelPicker(self)
        self.add(self.models.box, note("The model and all settings are those of the other steps."))
        self.weights = WeightsOffer(self, lambda: self.workspace.model.is_pretrained)

        self.same = SameAsImage(self)
        self._offered: dict[Widget, Any] = {}
        """The paths and ticks that came from the open image. What the user has made of them since then stays."""
        self.outputs = self._add_outputs()
        self.run = self.button("Run batch", "Finished files are skipped, so a rerun resumes.", self._start, main=True)
        tooltip = "Each image's overlay and figures, with failures and outliers first, in your browser."
        self.report_button = self.button("Open report", tooltip, self._open_report)
        self.add(self.run, self.report_button)
        self.table = TableView()
        self.table.setToolTip(f"The figures of {SUMMARY}. A heading sorts.")
        self.add_stretching(self.table)
        self.table.hide()

        self.channels = LineEdit(label="Channels", tooltip="Such as 0, 2. By default, those that the model reads.")
        self.masks = self._path_row("Masks", "A folder of masks, named like the images: 0 is left out.", advanced=True)
        self.add(self.channels, self.models.open_button, advanced=True)
        self.detect = self._add_settings(DetectSettings)
        self.add(note("Regions:"), advanced=True)
        self.region = self._add_settings(RegionSettings)
        self.add(note("Contours:"), advanced=True)
        self.group = self._add_settings(GroupSettings)
        self.filter = self._add_settings(ContourFilter)
        self.mirror(self._offer_folder)
        self.mirror(self._offer_outputs)
        self.listen(self.workspace.measurer.changed, self._offer_outputs)
        self.inputs.changed.connect(self._offer_results)
        self._offer_results()
        self.folder.changed.connect(self._offer_report)
        self._offer_report()
        self.warm_up(warm_up)

    def _add_outputs(self) -> Form[BatchSettings]:
        form, more = Form(BatchSettings), {name: text for row in MORE_OUTPUTS.values() for name, text in row.items()}
        for name, text in (OUTPUTS | more).items():
            form[name].text = text
        self.add_row(form["regions"], form["walls"])
        self.add_row(form["svg"], form["cracks"])
        for label, names in MORE_OUTPUTS.items():
            self.add_row(*(form[name] for name in names), label=label, advanced=True)
        for name, option in BatchSettings.options().items():
            if name not in OUTPUTS | more:
                self.add(form[name], advanced=option.advanced)
        return form

    def _add_settings(self, settings: type[S]) -> Form[S]:
        return self.bind(self.add_form(settings, advanced=settings.options()))

    def _path_row(self, label: str, tooltip: str, advanced: bool = False) -> LineEdit:
        path = LineEdit(tooltip=tooltip)

        def browse() -> None:
            path.value = str(self.ask_for_folder(label) or path.value)

        self.add_row(path, self.button("Browse…", "Choose a folder.", browse), label=label, advanced=advanced)
        return path

    def _offer_folder(self) -> None:
        """After a run it stays, so that opening a result does not make the results the images."""
        if self.report is None and self.image_folder:
            self._offer_path(self.inputs, self.image_folder)

    def _offer_results(self) -> None:
        images = QFileInfo(self.inputs.value.strip())
        self._offer_path(self.folder, str(Path(images.filePath(), RESULTS)) if images.isDir() else "")

    def _offer_path(self, box: LineEdit, path: str) -> None:
        if path != (earlier := self._offered.get(box)) and box.value in ("", earlier):
            self._offered[box] = box.value = path

    def _offer_outputs(self) -> None:
        """Tick what has been made of the open image, since a batch is the same for the rest."""
        view, topic = self.workspace.picture, self.workspace.measurer.topic
        made = view.wanted if view else ()
        ticks = {
            "regions": "regions" in made or bundled_name(self.workspace.model) == "objects",
            "walls": "regions" in made and topic is WALLS,
            "svg": "contours" in made and topic is not LINES,
            "cracks": "contours" in made and topic is LINES,
        }
        for name, is_made in ticks.items():
            if is_made and (box := self.outputs[name]) not in self._offered:
                self._offered[box] = box.value = True

    def _page(self) -> QFileInfo:
        return QFileInfo(f"{self.folder.value.strip()}/{PAGE}")

    def _offer_report(self) -> None:
        self.show_row(self.report_button, self._page().isFile())

    def _open_report(self) -> None:
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(path := self._page().absoluteFilePath())):
            raise SketchEdgesError(f'No browser opened the report. Open "{path}" in one yourself.')

    def _start(self) -> None:
        inputs, folder, model = self.inputs.value.strip(), self.folder.value.strip(), self.workspace.model
        if not inputs or not folder:
            raise SketchEdgesError(
                f"A batch needs Images and Results, but {'Results' if inputs else 'Images'} is empty."
            )
        settings = self.workspace.settings
        options: dict[str, Any] = {
            "settings": self.outputs.value,
            **{name: getattr(settings, name) for name in ("detect", "group", "contour_filter", "region", "threshold")},
            **self.same.options(),
        }
        if channels := self._typed_channels():
            options["channels"] = channels
        if masks := self.masks.value.strip():
            options["mask"] = masks

        def work(progress: Progress) -> tuple[BatchReport, Table]:
            report = run_batch([inputs], folder, model, progress=progress, **options)
            return report, read_summary(Path(folder).expanduser() / SUMMARY)

        self.jobs.start("Starting", work, lambda done: self._show(Path(folder), *done))

    def _typed_channels(self) -> list[int]:
        words = self.channels.value.replace(",", " ").split()
        if not all(word.isdecimal() for word in words):
            raise SketchEdgesError(f'Channels must be whole numbers, such as 0, 2, but it is "{self.channels.value}".')
        return [int(word) for word in words]

    def _show(self, folder: Path, report: BatchReport, summary: Table) -> str:
        self.report = report
        self.table.show_table(summary)
        self.table.setVisible(bool(summary))
        self._offer_report()
        failures = [f"{path.name}: {reason}" for path, reason in report.failed.items()]
        if len(failures) > FAILURES_SHOWN:
            failures[FAILURES_SHOWN:] = [f"And {len(failures) - FAILURES_SHOWN} more."]
        text = "\n".join(
            [f'{report.summary} The results are in "{folder}", with a row an image in {SUMMARY}.', *failures]
        )
        if failures:
            raise SketchEdgesError(text)
        return text if {"region_count", "contour_count"} & summary.keys() else f"{text} {ONLY_EDGES}"
