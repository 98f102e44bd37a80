"""The Batch dock."""

from pathlib import Path
from typing import Any

from magicgui.widgets import LineEdit
from napari.components import ViewerModel

from ...batch import BatchReport, run_batch
from ...core.errors import SketchEdgesError
from ...core.settings.batch import BatchSettings
from ...core.settings.detection import DetectSettings
from ...core.settings.grouping import ContourFilter, GroupSettings
from ...core.settings.regions import RegionSettings
from ...edges.detection.pipeline import warm_up
from ..controls.forms import Form
from ..controls.library import ModelPicker
from ..controls.panel import Panel
from ..controls.status import note

OUTPUTS = (
    {"probability": "Probability", "regions": "Regions and their table"},
    {"svg": "SVG", "geojson": "GeoJSON", "roi": "ROIs", "csv": "CSV"},
)
FAILURES_SHOWN = 3


class BatchWidget(Panel):
    """Runs a model over a folder of images, and saves the results."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose the images and a folder for the results, and press Run batch.")
        self.report: BatchReport | None = None
        self.inputs = self._path_row("Images", "A folder, a file, or a pattern such as scans/**/*.tif.")
        self.folder = self._path_row("Results", "The folder for the results and for a record of the settings.")
        self.models = ModelPicker(self)
        self.add(self.models.box, self.models.description)
        self.detect = self.add_form(DetectSettings)
        self.outputs = Form(BatchSettings)
        for label, names in zip(("Also save", "Contours"), OUTPUTS, strict=True):
            for name, text in names.items():
                self.outputs[name].text = text
            self.add_row(*(self.outputs[name] for name in names), label=label)
        for name, option in BatchSettings.options().items():
            if not any(name in names for names in OUTPUTS):
                self.add(self.outputs[name], advanced=option.advanced)
        self.run = self.button("Run batch", "Finished files are skipped, so a rerun resumes.", self._start, main=True)
        self.add(self.run)
        self.channels = LineEdit(label="Channels", tooltip="Such as 0, 2. By default, those that the model reads.")
        self.add(self.channels, self.models.open_button, note("Regions:"), advanced=True)
        self.region = self.add_form(RegionSettings, advanced=True)
        self.add(note("Contours:"), advanced=True)
        self.group = self.add_form(GroupSettings, advanced=True)
        self.filter = self.add_form(ContourFilter, advanced=True)
        self.warm_up(warm_up)

    def _path_row(self, label: str, tooltip: str) -> LineEdit:
        path = LineEdit(tooltip=tooltip)

        def browse() -> None:
            path.value = str(self.ask_for_folder(label) or path.value)

        self.add_row(path, self.button("Browse…", "Choose a folder.", browse), label=label)
        return path

    def _start(self) -> None:
        inputs, folder, model = self.inputs.value.strip(), self.folder.value.strip(), self.models.model
        if not inputs or not folder:
            raise SketchEdgesError(
                f"A batch needs Images and Results, but {'Results' if inputs else 'Images'} is empty."
            )
        options: dict[str, Any] = {
            "settings": self.outputs.value,
            "detect": self.detect.value,
            "group": self.group.value,
            "contour_filter": self.filter.value,
            "region": self.region.value,
            "channels": self._channels(),
        }
        self.jobs.start(
            "Starting",
            lambda progress: run_batch([inputs], folder, model, progress=progress, **options),
            lambda report: self._show(report, Path(folder)),
        )

    def _channels(self) -> list[int] | None:
        words = self.channels.value.replace(",", " ").split()
        if not all(word.isdecimal() for word in words):
            raise SketchEdgesError(f'Channels must be whole numbers, such as 0, 2, but it is "{self.channels.value}".')
        return [int(word) for word in words] or None

    def _show(self, report: BatchReport, folder: Path) -> None:
        self.report = report
        failures = [f"{path.name}: {reason}" for path, reason in report.failed.items()]
        if len(failures) > FAILURES_SHOWN:
            failures[FAILURES_SHOWN:] = [f"And {len(failures) - FAILURES_SHOWN} more."]
        lines = [f'{report.summary} The results are in "{folder}".', *failures]
        self.status.say("\n".join(lines), failed=bool(failures))
