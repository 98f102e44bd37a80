"""The Batch dock."""

from pathlib import Path
from typing import Any

from magicgui.widgets import CheckBox, LineEdit
from napari.components import ViewerModel
from qtpy.QtCore import QFileInfo, QUrl
from qtpy.QtGui import QDesktopServices

from ...batch import BatchReport, run_batch
from ...batch.summary import PAGE, SUMMARY
from ...core.errors import SketchEdgesError
from ...core.image.measuring import pixel_size
from ...core.settings.batch import BatchSettings
from ...core.settings.detection import DetectSettings
from ...core.settings.grouping import ContourFilter, GroupSettings
from ...core.settings.regions import RegionSettings
from ...edges.detection.pipeline import warm_up
from ..controls.forms import Form
from ..controls.model_picker import ModelPicker
from ..controls.status import note
from ..controls.step import SettingsPanel
from ..controls.weights import WeightsOffer
from ..layers.notes import notes

OUTPUTS = {
    "Regions": {"regions": "Labels, CSV", "walls": "Walls", "region_geojson": "GeoJSON", "region_rois": "ROIs"},
    "Contours": {"svg": "SVG", "geojson": "GeoJSON", "roi": "ROIs", "csv": "CSV"},
    "Also save": {"cracks": "Cracks, fibres", "probability": "Probability", "analysis": "Analysis"},
}
FAILURES_SHOWN = 3


class BatchWidget(SettingsPanel):
    """Runs the chosen model and settings over a folder of images, and saves the results."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose the images and a folder for the results, and press Run batch.")
        self.report: BatchReport | None = None
        self.inputs = self._path_row("Images", "A folder, a file, or a pattern such as scans/**/*.tif.")
        self.folder = self._path_row("Results", "The folder for the results and for a record of the settings.")
        self.models = ModelPicker(self)
        self.add(self.models.box, note("The model and all settings are those of the other steps."))
        self.weights = WeightsOffer(self, lambda: self.workspace.model.is_pretrained)

        self.same_channels = CheckBox(tooltip="Read these channels of every file.")
        self.same_pixel_size = CheckBox(tooltip="Use this pixel size for every file, in place of what it says.")
        self.same_mask = CheckBox(tooltip="Leave the same area out of every file.")
        self._offered: dict[CheckBox, Any] = {}
        self.add(self.same_channels, self.same_pixel_size, self.same_mask)

        self.outputs = Form(BatchSettings)
        for label, names in OUTPUTS.items():
            for name, text in names.items():
                self.outputs[name].text = text
            self.add_row(*(self.outputs[name] for name in names), label=label)
        for name, option in BatchSettings.options().items():
            if not any(name in names for names in OUTPUTS.values()):
                self.add(self.outputs[name], advanced=option.advanced)
        self.run = self.button("Run batch", "Finished files are skipped, so a rerun resumes.", self._start, main=True)
        tooltip = "Each image's overlay and figures, with failures and outliers first, in your browser."
        self.report_button = self.button("Open report", tooltip, self._open_report)
        self.add(self.run, self.report_button)

        self.channels = LineEdit(label="Channels", tooltip="Such as 0, 2. By default, those that the model reads.")
        self.masks = self._path_row("Masks", "A folder of masks, named like the images: 0 is left out.", advanced=True)
        self.add(self.channels, self.models.open_button, advanced=True)
        self.detect = self.bind(self.add_form(DetectSettings, advanced=True))
        self.add(note("Regions:"), advanced=True)
        self.region = self.bind(self.add_form(RegionSettings, advanced=True))
        self.add(note("Contours:"), advanced=True)
        self.group = self.bind(self.add_form(GroupSettings, advanced=True))
        self.filter = self.bind(self.add_form(ContourFilter, advanced=True))
        self.mirror(self._offer_from_image)
        self.folder.changed.connect(self._offer_report)
        self._offer_report()
        self.warm_up(warm_up)

    def _path_row(self, label: str, tooltip: str, advanced: bool = False) -> LineEdit:
        path = LineEdit(tooltip=tooltip)

        def browse() -> None:
            path.value = str(self.ask_for_folder(label) or path.value)

        self.add_row(path, self.button("Browse…", "Choose a folder.", browse), label=label, advanced=advanced)
        return path

    def _offer_from_image(self) -> None:
        """What was set for the open image is ticked. What its file said is not, since each file speaks for itself."""
        view = self.workspace.picture
        offers: dict[CheckBox, tuple[Any, str, bool]] = {}
        if view is not None:
            work, layer = view.analysis, view.drawn.mask_layer
            if channels := work.inputs.image.chosen_channels:
                offers[self.same_channels] = channels, f"Channel {', '.join(map(str, channels))}", True
            if work.unit:
                text = f"Pixel size {work.spacing[-1]:.4g} {work.unit}"
                offers[self.same_pixel_size] = (work.spacing, work.unit), text, work.inputs.calibration.by_hand
            if work.mask is not None:
                offers[self.same_mask] = work.mask, "The mask", layer is None or not notes(layer).get("is_data_bar")
        for box in (self.same_channels, self.same_pixel_size, self.same_mask):
            value, text, is_ticked = offers.get(box, (None, "", False))
            if self._offered.get(box) != (value, is_ticked):
                self._offered[box], box.value = (value, is_ticked), is_ticked
            box.text = f"{text}, as in the open image"
            self.show_row(box, box in offers)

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
            **self._from_image(),
        }
        if channels := self._typed_channels():
            options["channels"] = channels
        if masks := self.masks.value.strip():
            options["mask"] = masks
        self.jobs.start(
            "Starting",
            lambda progress: run_batch([inputs], folder, model, progress=progress, **options),
            lambda report: self._show(report, Path(folder)),
        )

    def _from_image(self) -> dict[str, Any]:
        if (view := self.workspace.picture) is None:
            return {}
        inputs = view.settled().inputs
        options: dict[str, Any] = {}
        if self.same_channels.value:
            options |= {"channels": inputs.image.chosen_channels, "channel_axis": view.frame.channel_axis}
        if self.same_pixel_size.value:
            calibration = inputs.calibration
            options |= {"spacing": pixel_size(calibration.spacing(calibration.has_depth), 2 + calibration.has_depth)}
            options |= {"unit": calibration.geometry.unit}
        return options | ({"mask": inputs.mask} if self.same_mask.value else {})

    def _typed_channels(self) -> list[int]:
        words = self.channels.value.replace(",", " ").split()
        if not all(word.isdecimal() for word in words):
            raise SketchEdgesError(f'Channels must be whole numbers, such as 0, 2, but it is "{self.channels.value}".')
        return [int(word) for word in words]

    def _show(self, report: BatchReport, folder: Path) -> str:
        self.report = report
        self._offer_report()
        failures = [f"{path.name}: {reason}" for path, reason in report.failed.items()]
        if len(failures) > FAILURES_SHOWN:
            failures[FAILURES_SHOWN:] = [f"And {len(failures) - FAILURES_SHOWN} more."]
        text = "\n".join(
            [f'{report.summary} The results are in "{folder}", with a row an image in {SUMMARY}.', *failures]
        )
        if failures:
            raise SketchEdgesError(text)
        return text
