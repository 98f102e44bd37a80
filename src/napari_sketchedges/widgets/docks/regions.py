"""The Regions dock."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from magicgui.widgets import CheckBox
from napari.components import ViewerModel
from napari.layers import Labels, Layer

from ...analysis.edits import KeepRegions, TakeLabels
from ...analysis.learning import keeping_corrected, learn_from_corrections
from ...core.errors import SketchEdgesError
from ...core.settings.regions import RegionSettings
from ...edges.model import Model
from ...measure import measure_regions
from ...regions import region_hierarchy
from ..controls.edge_picker import edge_picker, require_edges
from ..controls.pickers import Choice, LayerPicker
from ..controls.step import StepPanel
from ..layers import result_layers
from ..layers.notes import notes
from ..layers.sources import full_resolution
from ..workspace.view import View
from .proofreading import Proofreader

PRODUCT = "regions"
FORMATS = {".csv": "Measurements", ".tif": "Labels"}


class RegionsWidget(StepPanel):
    """Closes boundaries into cells or grains, and measures them."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Run Detect, or choose another tool's edge map. Then press Find regions.")
        self.edges = edge_picker(self, self.take_up)
        self.volume = CheckBox(text="Volume: cells in 3D, not plane by plane", tooltip="The same setting as in Detect.")
        self.run = self.button("Find regions", "Fill the spaces between the boundaries.", self._start, main=True)
        self.add(self.edges.box, self.area, self.volume, self.run)
        self.form = self.bind(self.add_form(RegionSettings, sliders=("merge",)), PRODUCT)
        self.proofreader = Proofreader(self)
        self.learn = self.button(
            "Learn from my corrections", "Train a model on the corrected regions, for the next images.", self._learn
        )
        self.add(self.learn)
        box = Choice("", "Saved labels, or another tool's, to correct and measure in place of those found here.")
        missing = "There are no labels to take up. Open some, and choose them here."
        self.other_labels = LayerPicker(self, box, missing, _is_foreign_labels, _is_foreign_labels)
        self.take_button = self.button(
            "Take up",
            "Make these the regions. Undo drops them again.",
            lambda: self.take_up(self.other_labels.require()),
        )
        self.add_row(box, self.take_button, label="Other labels")
        self.save_button = self.button("Save regions…", "The measurements as CSV, or the labels as TIFF.", self._ask)
        self.add(self.save_button)

        self.when(self.volume.changed, self._on_volume)
        self.mirror(self._show_state)
        self.finish_building(warm_up)

    def save(self, path: str | Path) -> None:
        self.export(PRODUCT, path)

    def take_up(self, layer: Layer) -> None:
        """Make a layer's labels the regions of the image that they lie on, or else an analysis of their own."""
        labels, view = np.array(full_resolution(layer)), self.workspace.picture
        if view is None or not _take_onto(view, layer, labels):
            view = self.workspace.view_of(layer, as_map=True)
            view.analysis.take_labels(labels)
        self.workspace.select(view)
        layer.visible = False
        self.run_on(view, PRODUCT)

    def describe(self, view: View) -> str | None:
        if PRODUCT not in view.wanted:
            return None
        if guidance := self.proofreader.guidance:
            advice = guidance
        elif view.analysis.inputs.edits(TakeLabels):
            advice = f'They were taken up, as those of "{view.layer.name}", so Merge has no say. Undo drops them.'
        elif view.analysis.inputs.edits(KeepRegions):
            title = self.workspace.model.title
            advice = f'What you corrected is kept as it was learnt from. Other planes, images and Batch use "{title}".'
        else:
            advice = "Move Merge until they fit, correct the rest, and save them."
        return " ".join(filter(None, [count(view), volume_hint(view), advice]))

    def _start(self) -> None:
        self.run_on(require_edges(self.workspace), PRODUCT)

    def stop(self) -> None:
        self.proofreader.stop()
        super().stop()

    def _learn(self) -> None:
        corrected = [view.settled() for view in self.workspace.views.values() if not view.is_map]

        def offer(model: Model) -> None:
            view = self.workspace.picture
            if view is not None and view.settled().has_regions:
                view.analysis.edit(*keeping_corrected(view.analysis.results))
            self.workspace.add_trained(model)

        self.jobs.start("Learning", lambda progress: learn_from_corrections(corrected, progress), offer)

    def _on_volume(self) -> None:
        self.workspace.adjust(replace(self.workspace.settings.detect, volume=self.volume.value))

    def _show_state(self) -> None:
        view, is_volume = self.view, self.workspace.settings.detect.volume
        with self.volume.changed.blocked():
            self.volume.value = is_volume
        self.show_row(self.volume, is_volume or bool(view and view.analysis.inputs.calibration.has_depth))
        for name in ("merge", "min_size"):
            self.form[name].enabled = not (view and view.analysis.inputs.edits(TakeLabels))

    def _ask(self) -> None:
        if path := self.ask_to_save("Save regions", f"{self.require_shown(PRODUCT).layer.name} regions", FORMATS):
            self.save(path)


def count(view: View) -> str:
    return f"{view.regions.count:,} region{'s' * (view.regions.count != 1)}."


def volume_hint(view: View) -> str:
    inputs = view.analysis.inputs
    if PRODUCT not in view.wanted or inputs.settings.detect.volume or "Z" not in inputs.calibration.geometry.axes:
        return ""
    return "Each slice is counted by itself: tick Volume for cells in 3D."


def _is_foreign_labels(layer: Layer) -> bool:
    is_drawing = notes(layer).get("masks") or (notes(layer).get("annotates") and notes(layer)["kind"] != "regions")
    return isinstance(layer, Labels) and not result_layers.role_of(layer) and not is_drawing


def _take_onto(view: View, layer: Layer, labels: np.ndarray) -> bool:
    """Labels of the image's shape are its own wherever they are shown. Those of a part go by their place."""
    frame = view.frame
    if frame.channel_axis is not None and labels.ndim > len(frame.shape):
        labels = labels.max(axis=frame.channel_axis)
    origin = np.rint(frame.points_from(layer, np.zeros((1, layer.ndim)))[0]).astype(int).tolist()
    view.collect()
    with suppress(SketchEdgesError):
        view.analysis.take_labels(labels, None if labels.shape == frame.shape else origin)
        return True
    return False


def warm_up() -> None:
    walls = np.zeros((32, 32), np.float32)
    walls[16] = 1
    measure_regions(region_hierarchy(walls).cut())
