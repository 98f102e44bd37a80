"""The Detect dock."""

from collections.abc import Callable
from math import prod

from magicgui.widgets import CheckBox
from napari.components import ViewerModel

from ...core.errors import SketchEdgesError
from ...core.progress import Progress, part
from ...core.settings.detection import DetectSettings
from ...core.tiling import middle, shape_of
from ...edges.detection.detector import Detector
from ...edges.detection.pipeline import detect_edges, warm_up
from ...edges.detection.viewing import PROBABILITY, THIN, EdgeTiles
from ...edges.model import Model
from ..controls.edges import EdgeMaps, ThresholdSlider
from ..controls.library import ModelPicker
from ..controls.panel import Panel
from ..controls.pickers import WHOLE, ImagePicker, area_box, area_of
from ..layers import results
from ..layers.frames import Frame
from ..layers.pyramids import WHOLE_PLANE_PIXELS
from ..layers.sources import Source
from . import contours, regions

SAMPLE_SIDE, LARGEST_VIEW = 1024, 4096
"""The most that is detected ahead of time in a lazy image, when it is zoomed out and when it is at full resolution."""
LARGEST_CHAIN = 2**27


class DetectWidget(Panel):
    """Finds the boundaries in a layer, and on request goes on to contours and regions."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose an image and a model, and press Detect.")
        self.models = ModelPicker(self)
        self.image = ImagePicker(self, lambda: self.models.model)
        self.area = area_box()
        self.add(self.models.box, self.models.description, self.area)
        self.form = self.add_form(DetectSettings)
        self.with_contours = CheckBox(text="Also contours", tooltip="Go on to join the edges into curves, as Shapes.")
        self.with_regions = CheckBox(
            text="Also regions (cells)", tooltip="Go on to close the edges into measured regions."
        )
        self.add_row(self.with_contours, self.with_regions)
        self.run = self.button("Detect", "Find the boundaries.", self._start, main=True)
        self.threshold = ThresholdSlider(self, self._shown_edges)
        self.add(self.run, self.threshold)
        self.add(self.models.open_button, advanced=True)
        self.stale_when(self.image.changed, self.models.changed, self.area.changed, self.form.changed)
        self.models.changed.connect(self._on_model)
        self.with_contours.changed.connect(lambda: self.warm_up(contours.warm_up))
        self.with_regions.changed.connect(lambda: self.warm_up(regions.warm_up))
        self._on_model()
        self.warm_up(warm_up)

    def _on_model(self) -> None:
        self.threshold.set_quietly(self.models.model.threshold)
        self.image.refresh()

    def _shown_edges(self) -> EdgeMaps | None:
        layer = self.image.layer
        return results.content_of(self.viewer, layer, "edges") or results.content_of(self.viewer, layer, "probability")

    def _start(self) -> None:
        source, model, settings = self.image.source(), self.models.model, self.form.value
        if settings.volume and self.area.value != WHOLE:
            raise SketchEdgesError(f'Volume mode needs every plane, but Area is "{self.area.value}". Choose "{WHOLE}".')
        if settings.volume:
            source.frame.require_volume()
        area = area_of(self.viewer, source.frame, self.area.value)
        # Contours and regions need their edges in memory. Where those would not fit, they cover the view.
        goes_on = (self.with_contours.value or self.with_regions.value) and prod(area.shape) <= LARGEST_CHAIN
        on_demand = source.is_lazy and self.area.value == WHOLE and not settings.volume and not goes_on
        ahead = self._first_view(area) if on_demand else area
        # What was tuned in the other docks for this image holds for a rerun.
        steps: list[Callable] = []
        if self.with_contours.value:
            steps.append(contours.rerun(self.viewer, ahead))
        if self.with_regions.value:
            steps.append(regions.rerun(self.viewer, ahead, settings.volume))

        def work(progress: Progress) -> tuple[EdgeMaps, list]:
            stages = [part(progress, *(at / (1 + len(steps)) for at in (n, n + 1))) for n in range(1 + len(steps))]
            edges = _detect(source, model, settings, area, ahead if on_demand else None, stages[0])
            return edges, [step(edges, stage) for step, stage in zip(steps, stages[1:], strict=True)]

        self.jobs.start("Detecting", work, lambda found: self._show(*found), source.layers)

    def _first_view(self, frame: Frame) -> Frame:
        if prod(frame.shape[-2:]) <= WHOLE_PLANE_PIXELS:
            return frame.cropped(frame.shown_plane(self.viewer))
        visible = frame.visible(self.viewer)
        # napari shows a coarser level once that still has a pixel for each of the canvas.
        is_overview = min(shape_of(visible)[-2:]) > 2 * max(self.viewer.canvas.size)
        return frame.cropped(middle(visible, SAMPLE_SIDE if is_overview else LARGEST_VIEW))

    def _show(self, edges: EdgeMaps, further: list) -> str:
        edges.show_map(self.viewer, "probability", PROBABILITY)
        edges.show_edges(self.viewer, self.threshold.exact)
        results.spotlight(self.viewer, edges.frame.layer, *[result.role for result in further] or ["edges"])
        found = " ".join(result.show(self.viewer) for result in further)
        if isinstance(edges.maps, EdgeTiles):
            advice = "Edges are computed as they come into view. In a large image, zoom in to see them."
            return f"{advice} In the middle of the view: {found}" if found else advice
        if found:
            return f"{found} Refine and save them in {' and '.join(result.role.title() for result in further)}."
        return "Done. Move Threshold to taste. If these are not your boundaries, teach it in Train."


def _detect(
    source: Source, model: Model, settings: DetectSettings, area: Frame, ahead: Frame | None, progress: Progress
) -> EdgeMaps:
    maps: tuple | EdgeTiles
    if settings.volume:
        found = detect_edges(source.planes, model, settings=settings, spacing=area.spacing, progress=progress)
        maps = found.probability, found.thin
    elif ahead is None:
        found = Detector.prepare(source.planes, model, settings).detect(area.window, progress)
        maps = found.probability, found.thin
    else:
        maps = EdgeTiles(Detector.prepare(source.planes, model, settings))
        # napari reads on the GUI thread, so the first view is made ready here.
        maps.read(THIN, ahead.window, progress)
    return EdgeMaps(area, maps, model.threshold, "edges", model, source, settings.volume)
