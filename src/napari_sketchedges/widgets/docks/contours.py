"""The Group contours dock."""

from pathlib import Path

import numpy as np
from napari.components import ViewerModel
from napari.layers import Shapes

from ...core.settings.grouping import ContourFilter, GroupSettings
from ...grouping import group_contours
from ..controls.edge_picker import edge_picker, require_edges
from ..controls.step import StepPanel
from ..workspace.view import View

PRODUCT = "contours"
FORMATS = {".svg": "SVG", ".geojson": "GeoJSON for QuPath", ".zip": "ImageJ ROIs", ".csv": "Measurements"}


class ContoursWidget(StepPanel):
    """Joins edges into curves, and saves them."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Press Group contours, to join the edges into curves.")
        self.edges = edge_picker(self)
        self.add(self.edges.box)
        self.add(self.area, advanced=True)
        self.form = self.bind(self.add_form(GroupSettings, advanced=("threshold",)), PRODUCT)
        self.run = self.button("Group contours", "Join the edges into curves, across gaps.", self._start, main=True)
        self.add(self.run)
        self.filter = self.bind(self.add_form(ContourFilter), PRODUCT)
        self.save_button = self.button("Save contours…", "For Inkscape, QuPath or ImageJ, or as a table.", self._ask)
        self.add(self.save_button)
        self.finish_building(warm_up)

    def save(self, path: str | Path) -> None:
        self.export(PRODUCT, path)

    def describe(self, view: View) -> str | None:
        if PRODUCT not in view.wanted:
            return None
        return f"{count(view)} The strongest are yellow. Filter or reshape them. Then save, or go on to Measure."

    def _start(self) -> None:
        self.run_on(require_edges(self.workspace), PRODUCT)

    def _ask(self) -> None:
        if path := self.ask_to_save("Save contours", f"{self.require_shown(PRODUCT).layer.name} contours", FORMATS):
            self.save(path)


def count(view: View) -> str:
    contours, found = view.contours.contours, view.contours.found
    number = f"{len(contours):,} of {found:,}" if len(contours) < found else f"{len(contours):,}"
    return f"{number} contour{'s' * (number != '1')} ({sum(contour.closed for contour in contours):,} closed)."


def warm_up() -> None:
    """Compile our kernels, and those that napari needs for its first Shapes layer."""
    ring = np.abs(np.hypot(*np.mgrid[-32:32, -32:32]) - 20) < 0.5
    paths = [contour.path for contour in group_contours(ring)]
    Shapes(paths, shape_type="path").add_paths(paths)
