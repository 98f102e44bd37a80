"""The Regions dock."""

from functools import partial
from pathlib import Path

import numpy as np
from napari.components import ViewerModel

from ...analysis.edits import KeepRegions, TakeLabels
from ...analysis.learning import keeping_corrected, learn_from_corrections
from ...core.settings.regions import RegionSettings
from ...edges.model import Model
from ...measure import measure_regions
from ...regions import region_hierarchy
from ..controls.edge_picker import edge_picker, require_edges
from ..controls.other_labels import add_volume_box, is_foreign_labels, take_up
from ..controls.pickers import Choice, LayerPicker
from ..controls.step import StepPanel
from ..workspace.view import View
from .proofreading import Proofreader

PRODUCT = "regions"
FORMATS = {".csv": "Measurements", ".tif": "Labels", ".zip": "ImageJ ROIs", ".geojson": "GeoJSON for QuPath"}


class RegionsWidget(StepPanel):
    """Closes boundaries into cells or grains, and measures them."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Press Find regions, to close the edges into cells, grains or objects.")
        self.edges = edge_picker(self, partial(take_up, self))
        self.add(self.edges.box)
        self.add(self.area, advanced=True)
        self.volume = add_volume_box(self)
        self.run = self.button("Find regions", "Fill the spaces between the boundaries.", self._start, main=True)
        self.add(self.run)
        self.form = self.bind(self.add_form(RegionSettings, sliders=("merge",), advanced=("max_size",)), PRODUCT)
        self.proofreader = Proofreader(self)
        self.learn = self.button(
            "Learn from my corrections", "Train a model on the corrected regions, for the next images.", self._learn
        )
        self.add(self.learn)
        box = Choice("", "Saved labels, or another tool's, to correct and measure in place of those found here.")
        missing = "There are no labels to take up. Open some, and choose them here."
        self.other_labels = LayerPicker(self, box, missing, is_foreign_labels, is_foreign_labels)
        self.take_button = self.button(
            "Take up",
            "Make these the regions. Undo drops them again.",
            lambda: take_up(self, self.other_labels.require()),
        )
        self._other_row = self.add_row(box, self.take_button, label="Other labels")
        self.save_button = self.button("Save regions…", "As a table, as labels, or for ImageJ or QuPath.", self._ask)
        self.add(self.save_button)

        self.listen(self.viewer.layers.events.inserted, self._show_state)
        self.mirror(self._show_state)
        self.finish_building(warm_up)

    def save(self, path: str | Path) -> None:
        self.export(PRODUCT, path)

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
            advice = "Move Merge until they fit, and correct the rest. Then go on to Measure."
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

    def _show_state(self) -> None:
        view = self.view
        for name in ("merge", "min_size"):
            self.form[name].enabled = not (view and view.analysis.inputs.edits(TakeLabels))
        self.show_row(self._other_row, any(map(is_foreign_labels, self.viewer.layers)))
        self.show_row(self.learn, any(PRODUCT in each.analysis.inputs.edited for each in self.workspace.views.values()))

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


def warm_up() -> None:
    walls = np.zeros((32, 32), np.float32)
    walls[16] = 1
    measure_regions(region_hierarchy(walls).cut())
