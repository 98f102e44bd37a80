"""The Regions dock."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from magicgui.widgets import CheckBox
from napari.components import ViewerModel
from napari.layers import Labels

from ...core.arrays import Array
from ...core.errors import SketchEdgesError
from ...core.progress import Progress, part
from ...core.settings.regions import RegionSettings
from ...edges.detection.viewing import PROBABILITY
from ...io.images import write_image
from ...io.tables import write_table
from ...regions import RegionHierarchy, measure_regions, region_hierarchy
from ..controls.edges import EdgeMaps, EdgePicker, edges_of, own_edges, root_of
from ..controls.panel import Panel
from ..controls.pickers import area_box, area_of
from ..layers import results
from ..layers.frames import Frame, geometry_of

FORMATS = {".csv": "Measurements", ".tif": "Labels"}


@dataclass(frozen=True)
class Basins:
    """The regions of a frame at every coarseness."""

    frame: Frame
    hierarchy: RegionHierarchy
    volume: bool

    @classmethod
    def of(cls, edges: EdgeMaps, area: Frame, volume: bool, progress: Progress) -> "Basins":
        dense = edges.read(PROBABILITY, area, part(progress, 0, 0.1))
        hierarchy = region_hierarchy(dense, volume=volume, spacing=area.spacing, progress=part(progress, 0.1, 1))
        return cls(area, hierarchy, volume)

    def cut(self, settings: RegionSettings, measured: bool = True) -> "Cut":
        labels = results.narrowed(self.hierarchy.cut(settings))
        return Cut(self, settings, labels, self.measure(labels) if measured else {})

    def measure(self, labels: Array) -> dict[str, Array]:
        """Positions are those in the whole image, even where the frame is a part of it."""
        return measure_regions(
            labels, spacing=self.frame.spacing, volume=self.volume, origin=self.frame.origin.tolist()
        )


@dataclass(frozen=True)
class Cut:
    """The regions at one coarseness, ready to show."""

    basins: Basins
    settings: RegionSettings
    labels: Array
    table: dict[str, Array]
    role = "regions"

    def show(self, viewer: ViewerModel) -> str:
        layer = results.show(viewer, self.basins.frame, self.role, Labels, self.labels, self, opacity=0.45)
        _set_features(layer, self.table)
        return f"{len(self.table['label']):,} regions." if self.table else ""


def rerun(viewer: ViewerModel, area: Frame, volume: bool) -> Callable[[EdgeMaps, Progress], Cut]:
    """Return a job that finds regions as they were last found for this image."""
    last = results.content_of(viewer, area.layer, "regions")
    settings = last.settings if last else RegionSettings()
    return lambda edges, progress: Basins.of(edges, area, volume, progress).cut(settings)


class RegionsWidget(Panel):
    """Closes boundaries into cells or grains, and measures them."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Run Detect, or choose another tool's edge map. Then press Find regions.")
        self.edges = EdgePicker(self)
        self.area = area_box()
        self.volume = CheckBox(text="3D regions", tooltip="Treat the last three axes as a volume, not as planes.")
        self.run = self.button("Find regions", "Fill the spaces between the boundaries.", self._start, main=True)
        self.add(self.edges.box, self.area, self.volume, self.run)
        self.form = self.add_form(RegionSettings, sliders=("merge",))
        self.save_button = self.button("Save regions…", "The measurements as CSV, or the labels as TIFF.", self._ask)
        self.add(self.save_button)
        self._cutting, self._measuring, self._saving = (self.new_runner() for _ in range(3))
        self.stale_when(self.edges.changed, self.area.changed, self.volume.changed)
        self.when(self.form.changed, self._recut)
        self.edges.changed.connect(self._on_edges)
        self.revisited.connect(self._on_edges)
        self._on_edges()
        self.warm_up(warm_up)

    def save(self, path: str | Path) -> None:
        """Save the layer as it is now, with any corrections by hand."""
        layer = self._layer()
        basins = results.content_of(self.viewer, root_of(self.edges.layer), "regions").basins
        labels, geometry = basins.frame.from_layer(layer.data).copy(), geometry_of(basins.frame)

        def work(progress: Progress) -> None:
            if Path(path).suffix.lower() == ".csv":
                table = basins.measure(labels)
                write_table(path, {**table, "unit": [geometry.unit or "pixel"] * len(table["label"])})
            else:
                write_image(path, labels, geometry, progress=progress)

        self._saving.start("Saving", work, lambda _: f'Saved "{path}".')

    def _on_edges(self) -> None:
        edges = own_edges(self.edges.layer)
        self.volume.enabled = self.edges.layer is not None and self.edges.layer.ndim > 2
        if not self.busy and (not self.volume.enabled or (edges and edges.volume)):
            self.volume.value = self.volume.enabled

    def _start(self) -> None:
        layer, volume = self.edges.require(), self.volume.value
        edges = edges_of(layer)
        area = area_of(self.viewer, edges.frame, self.area.value)
        if volume:
            area.require_volume()
        self._cutting.cancel()
        self.jobs.start(
            "Finding regions", lambda progress: Basins.of(edges, area, volume, progress), self._cut, [layer, area.layer]
        )

    def _recut(self) -> None:
        # While a cut is under way the slider may move on; `_show` then catches up, so a drag is seen all along.
        if (last := results.content_of(self.viewer, root_of(self.edges.layer), "regions")) and not self._cutting.busy:
            self._cut(last.basins)

    def _cut(self, basins: Basins) -> None:
        settings = self.form.value
        self._cutting.start("", lambda progress: basins.cut(settings, measured=False), self._show, [basins.frame.layer])

    def _show(self, cut: Cut) -> None:
        cut.show(self.viewer)
        results.spotlight(self.viewer, cut.basins.frame.layer, cut.role)
        if cut.settings != self.form.value:
            self._cut(cut.basins)
            return

        def done(table: dict[str, Array]) -> str | None:
            if results.content_of(self.viewer, cut.basins.frame.layer, "regions") is not cut:
                return None
            _set_features(results.find(self.viewer, cut.basins.frame.layer, "regions"), table)
            return f"{len(table['label']):,} regions. Move Merge until they fit, then save them."

        self._measuring.start("", lambda progress: cut.basins.measure(cut.labels), done, [cut.basins.frame.layer])

    def _layer(self) -> Labels:
        if (layer := results.find(self.viewer, root_of(self.edges.layer), "regions")) is None:
            raise SketchEdgesError("There are no regions to save yet. Press Find regions first.")
        return layer

    def _ask(self) -> None:
        if path := self.ask_to_save("Save regions", self._layer().name, FORMATS):
            self.save(path)


def _set_features(layer: Labels, table: dict[str, Array]) -> None:
    # napari looks a label's row up in the column "index".
    layer.features = {"index": table["label"], **table} if table else {}


def warm_up() -> None:
    walls = np.zeros((32, 32), np.float32)
    walls[16] = 1
    measure_regions(region_hierarchy(walls).cut())
