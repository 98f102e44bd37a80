"""Live mode: after each stroke, fit a quick model and redraw what is in view."""

from dataclasses import dataclass, replace

import numpy as np
from magicgui.widgets import CheckBox
from napari.layers import Image, Labels
from napari.utils.colormaps import Colormap
from superqt.utils import QSignalDebouncer

from ...analysis.training import TrainingSet
from ...annotations.guidance import uncertainty
from ...core.arrays import FloatImage, Window
from ...core.errors import SketchEdgesError
from ...core.image.planes import Planes
from ...core.progress import Progress
from ...core.tiling import middle, whole
from ...edges.detection.detector import Detector
from ...edges.detection.viewing import at_threshold
from ...edges.model import Model
from ..controls.panel import Panel
from ..layers import result_layers
from ..workspace.jobs import reporting
from ..workspace.view import View

STROKE_PAUSE_MS, VIEW_PAUSE_MS = 15, 200
LARGEST_PREVIEW = 1536
PREVIEW_COLOUR = "#ffe600"
CLEAR_TO_RED = Colormap([(1, 0, 0, 0), (1, 0, 0, 1)], name="uncertainty")
NEXT_STEP = "The yellow edges are a quick preview. Paint where they are wrong, then press Train."


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model, and the strokes that it learnt from."""

    painted: TrainingSet
    model: Model


@dataclass(frozen=True, eq=False)
class Preview:
    fitted: Fitted
    view: View
    image: Planes
    window: Window
    thin: FloatImage


class LivePreview:
    """Keeps the preview and uncertainty layers in step with the strokes and the view."""

    def __init__(self, panel: Panel) -> None:
        self._panel, self._viewer, self._workspace = panel, panel.viewer, panel.workspace
        self._jobs = panel.new_runner()
        self._state: tuple = ()
        self._shown: Preview | None = None
        self._is_pending = False
        self.fitted: Fitted | None = None

        self.enabled = CheckBox(text="Live preview", value=True, tooltip="Retrain quickly after every stroke.")
        self.doubt = CheckBox(text="Uncertainty", tooltip="Show the edges that the model is least sure of.")
        self._pause = QSignalDebouncer(parent=panel.native)
        self._pause.triggered.connect(self._on_pause)
        self.enabled.changed.connect(self._refit)
        panel.when(self.doubt.changed, self._show_doubt)
        panel.revisited.connect(self._on_camera)
        camera = self._viewer.scene.camera
        for event in (camera.events.center, camera.events.zoom, self._viewer.dims.events.point):
            panel.listen(event, self._on_camera)
        panel.mirror(self._on_workspace)

    @property
    def busy(self) -> bool:
        return self._is_pending or self._jobs.busy

    @property
    def _has_strokes(self) -> bool:
        views = self._workspace.views.values()
        return self._workspace.picture is not None and any(view.analysis.inputs.strokes for view in views)

    @property
    def _is_on(self) -> bool:
        return self.enabled.value and self._has_strokes and not self._panel.scroll.is_away

    def fit(self, painted: TrainingSet, progress: Progress) -> Fitted:
        """Return the last model if it learnt from these very strokes, and else a quick new one."""
        if (last := self.fitted) and last.painted.gives_same_model(painted):
            return last
        return Fitted(painted, replace(painted, settings=replace(painted.settings, quality="preview")).fit(progress))

    def show_model(self, fitted: Fitted) -> None:
        """Preview with a given model until the strokes change."""
        self.fitted = fitted
        if self._has_strokes:
            self.redraw(announce=False)

    def redraw(self, announce: bool = True) -> None:
        """Draw the view now, whether or not live mode is on."""
        painted, view, shown = self._workspace.training_set(thorough=False), self._workspace.picture, self._shown
        if view is None:
            return
        inputs = view.analysis.inputs
        try:
            window = middle(view.frame.visible(self._viewer), LARGEST_PREVIEW)
        except SketchEdgesError:
            return  # The image is out of view, and there is nothing to draw.

        def work(progress: Progress) -> Preview | str:
            try:
                fitted = self.fit(painted, progress)
                if (
                    shown
                    and shown.image is inputs.image
                    and (shown.fitted, shown.view, shown.window) == (fitted, view, window)
                ):
                    return shown
                thin = Detector.prepare(inputs.masked_image, fitted.model).detect(window, progress).thin
            except SketchEdgesError as missing:
                # Before the first stroke, the brush's own hint says it better.
                return "" if shown is None and painted.is_blank else str(missing)
            return Preview(fitted, view, inputs.image, window, thin)

        self._jobs.start("", work, lambda outcome: self._show(view, outcome, announce), [view.layer])

    def _show(self, view: View, outcome: Preview | str, announce: bool) -> str | None:
        if isinstance(outcome, str):
            self._shown = None
            if not outcome and "preview" not in result_layers.layers_of(self._viewer, view):
                # Adding a layer holds the window up, which is better done now than between two strokes.
                corner = (1,) * len(view.frame.shape)
                self._draw(view, whole(corner), np.zeros(corner, np.uint8))
            result_layers.hide(self._viewer, view, "preview", "uncertainty")
            return outcome
        before, self._shown, self.fitted = self._shown, outcome, outcome.fitted
        if outcome is not before or "preview" not in result_layers.layers_of(self._viewer, view):
            self._draw(view, outcome.window, at_threshold(outcome.thin, outcome.fitted.model.threshold))
            self._show_doubt()
        is_new = before is None or (before.fitted, before.view) != (outcome.fitted, view)
        if is_new or not announce:
            result_layers.spotlight(self._viewer, view, "preview", *["uncertainty"] * self.doubt.value)
        return NEXT_STEP if is_new and announce else None

    def _draw(self, view: View, window: Window, lines: np.ndarray) -> None:
        result = result_layers.Result(view, "preview", view.frame.cropped(window))
        result_layers.show(
            self._viewer, result, Labels, lines, colormap=result_layers.palette(PREVIEW_COLOUR), opacity=1
        )

    def _show_doubt(self) -> None:
        if (shown := self._shown) is None or shown.view not in self._workspace.views.values():
            return
        if not self.doubt.value:
            result_layers.hide(self._viewer, shown.view, "uncertainty")
            return
        result = result_layers.Result(shown.view, "uncertainty", shown.view.frame.cropped(shown.window))
        style = {"colormap": CLEAR_TO_RED, "opacity": 0.55, "contrast_limits": (0, 1), "rgb": False}
        doubt = uncertainty(shown.thin, shown.fitted.model.threshold)
        result_layers.show(self._viewer, result, Image, doubt, **style).visible = True

    def _on_workspace(self) -> None:
        workspace = self._workspace
        inputs = [view.analysis.inputs for view in workspace.views.values()]
        learnt = [(id(each.image), each.mask, each.strokes) for each in inputs if each.strokes]
        if self._state != (state := (workspace.picture, workspace.training, learnt)):
            self._state = state
            self._refit()

    def _refit(self) -> None:
        self._jobs.cancel()
        self._is_pending = False
        if self._is_on:
            self._wait(STROKE_PAUSE_MS)

    def _on_camera(self) -> None:
        if self._is_on and not self._is_pending:
            self._wait(VIEW_PAUSE_MS)

    def _wait(self, milliseconds: int) -> None:
        self._is_pending = True
        self._pause.setTimeout(milliseconds)
        self._pause.throttle()

    def _on_pause(self) -> None:
        self._is_pending = False
        if self._jobs.busy:
            self._wait(VIEW_PAUSE_MS)  # A move of the view is no reason to abandon a fit.
        elif self._is_on:
            reporting(self._panel.status, self.redraw)
