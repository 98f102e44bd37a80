"""Live mode: after each stroke, fit a quick model and redraw what is in view."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox
from napari.layers import Image, Labels, Layer, Shapes
from napari.utils.colormaps import Colormap
from qtpy.QtCore import QTimer

from ...annotations.guidance import uncertainty
from ...core.errors import SketchEdgesError
from ...core.progress import Progress
from ...core.tiling import middle
from ...edges.detection.detector import Detector
from ...edges.detection.viewing import THIN
from ...edges.model import Model
from ..controls.edges import EdgeMaps
from ..controls.jobs import attempt
from ..controls.panel import Panel
from ..layers import results
from ..layers.annotating import pairs
from ..layers.frames import Frame
from ..layers.lessons import Lesson
from ..layers.sources import Source

STROKE_PAUSE_MS, VIEW_PAUSE_MS = 30, 200
LARGEST_VIEW = 1536
CLEAR_TO_RED = Colormap([(1, 0, 0, 0), (1, 0, 0, 1)], name="uncertainty")
NEXT_STEP = "The yellow edges are a quick preview. Paint where they are wrong, then press Train."


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model, and the checksum of the lesson that it answers."""

    checksum: tuple
    model: Model


class LivePreview:
    """Keeps the preview and uncertainty layers in step with the strokes and the view."""

    def __init__(self, panel: Panel, lesson: Callable[[], Lesson], source: Callable[[], Source]) -> None:
        self._panel, self._viewer, self._lesson, self._source = panel, panel.viewer, lesson, source
        self._jobs = panel.new_runner()
        self._watched: set[Layer] = set()
        self._drawn: tuple | None = None
        self.fitted: Fitted | None = None
        self.enabled = CheckBox(text="Live preview", value=True, tooltip="Retrain quickly after every stroke.")
        self.doubt = CheckBox(text="Uncertainty", tooltip="Show the edges that the model is least sure of.")
        self._timer = QTimer(panel.native)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._on_pause)
        self.enabled.changed.connect(self._on_switch)
        panel.when(self.doubt.changed, self._show_doubt)
        panel.revisited.connect(self._on_view)
        camera = self._viewer.scene.camera
        for event in (camera.events.center, camera.events.zoom, self._viewer.dims.events.point):
            event.connect(self._on_view)

    @property
    def busy(self) -> bool:
        return self._timer.isActive() or self._jobs.busy

    @property
    def _is_on(self) -> bool:
        return self.enabled.value and bool(self._watched) and not self._panel.scroll.is_away

    def watch_pairs(self) -> None:
        """Listen to the layers that are annotations now, and to no others."""
        current = {layer for _, layer in pairs(self._viewer)}
        for layer in current ^ self._watched:
            # Undo and redo emit only `set_data`, and `paint` can come before the array changes.
            names = (
                ("paint", "set_data") if isinstance(layer, Labels) else ("data",) if isinstance(layer, Shapes) else ()
            )
            for event in (getattr(layer.events, name) for name in names):
                (event.connect if layer in current else event.disconnect)(self.refresh)
        if current != self._watched:
            self._watched = current
            self.refresh()

    def refresh(self) -> None:
        if self._is_on:
            self._jobs.cancel()
            self._timer.start(STROKE_PAUSE_MS)

    def fit(self, lesson: Lesson, progress: Progress) -> Fitted:
        """Return the last model if it still answers the lesson, and else a quick new one."""
        checksum, last = lesson.checksum(), self.fitted
        if last and last.checksum == checksum:
            return last
        return Fitted(checksum, replace(lesson, settings=replace(lesson.settings, quality="preview")).fit(progress))

    def show_model(self, fitted: Fitted) -> None:
        """Preview with a given model until the strokes change."""
        self.fitted = fitted
        if self._watched:
            self.redraw(announce=False)

    def redraw(self, announce: bool = True) -> None:
        """Draw the view now, whether or not live mode is on."""
        lesson, source = self._lesson(), self._source()
        try:
            area = source.frame.cropped(middle(source.frame.visible(self._viewer), LARGEST_VIEW))
        except SketchEdgesError:
            return  # The image is out of view, and there is nothing to draw.
        drawn = self._drawn

        def work(progress: Progress) -> tuple[Fitted, EdgeMaps | None] | str:
            try:
                fitted = self.fit(lesson, progress)
                if drawn == (fitted, source.identity, area.window):
                    return fitted, None
                found = Detector.prepare(source.planes, fitted.model).detect(area.window, progress)
            except SketchEdgesError as missing:
                # Before the first stroke, the brush's own hint says it better.
                return "" if drawn is None and lesson.is_blank else str(missing)
            maps = found.probability, found.thin
            return fitted, EdgeMaps(area, maps, fitted.model.threshold, "preview", fitted.model, source)

        self._jobs.start(
            "", work, lambda outcome: self._show(source.frame, outcome, announce), [*lesson.layers, *source.layers]
        )

    def _show(self, frame: Frame, outcome: Any, announce: bool) -> str | None:
        if isinstance(outcome, str):
            self._drawn = None
            if not outcome and results.find(self._viewer, frame.layer, "preview") is None:
                # Adding a layer holds the window up, which is better done now than between two strokes.
                corner = frame.cropped(tuple(slice(0, 1) for _ in frame.shape))
                EdgeMaps(corner, (np.zeros(corner.shape, np.float32),) * 2, role="preview").show_edges(self._viewer, 1)
            results.hide(self._viewer, frame.layer, "preview", "uncertainty")
            return outcome
        fitted, edges = outcome
        is_new = self._drawn is None or (edges is not None and self._drawn[:2] != (fitted, edges.source.identity))
        self.fitted = fitted
        if edges is not None:
            self._drawn = (fitted, edges.source.identity, edges.frame.window)
            edges.show_edges(self._viewer, edges.threshold)
            self._show_doubt()
        if is_new or not announce:
            results.spotlight(self._viewer, frame.layer, "preview", *["uncertainty"] * self.doubt.value)
        return NEXT_STEP if is_new and announce else None

    def _show_doubt(self) -> None:
        if self._drawn is None:
            return
        frame = self._source().frame
        edges = results.content_of(self._viewer, frame.layer, "preview")
        if edges is None or not self.doubt.value:
            results.hide(self._viewer, frame.layer, "uncertainty")
            return
        doubt = uncertainty(edges.read(THIN, edges.frame), edges.threshold)
        style = {"colormap": CLEAR_TO_RED, "opacity": 0.55, "contrast_limits": (0, 1), "rgb": False}
        results.show(self._viewer, edges.frame, "uncertainty", Image, doubt, **style).visible = True

    def _on_switch(self, enabled: bool) -> None:
        if enabled:
            self.refresh()
        else:
            self._timer.stop()
            self._jobs.cancel()

    def _on_view(self) -> None:
        if self._is_on and not self._timer.isActive():
            self._timer.start(VIEW_PAUSE_MS)

    def _on_pause(self) -> None:
        if self._jobs.busy:
            self._timer.start(VIEW_PAUSE_MS)  # A move of the view is no reason to abandon a fit.
        elif self._is_on:
            attempt(self._panel.status, self.redraw)
