"""Live mode: after each stroke, fit a quick model and redraw what is in view."""

from collections.abc import Callable

import numpy as np
from magicgui.widgets import CheckBox
from napari.layers import Image, Labels
from napari.utils.colormaps import Colormap
from superqt.utils import QSignalDebouncer

from ...analysis.preview import Fitted, Preview
from ...analysis.training import TrainingSet
from ...annotations.guidance import uncertainty
from ...core.arrays import Array, Window
from ...core.errors import SketchEdgesError
from ...core.memory import Memory, Same, remembering
from ...core.progress import Progress
from ...core.tiling import middle, whole
from ...edges.detection.viewing import at_threshold
from ..controls.panel import Panel
from ..layers import result_layers
from ..workspace.jobs import reporting
from ..workspace.view import View

STROKE_PAUSE_MS, VIEW_PAUSE_MS = 15, 200
LARGEST_PREVIEW = 1536
PREVIEW_COLOUR, SNAPPED_COLOUR, SET_ASIDE_COLOUR = "#ffe600", "#00ffff", "#ff2000"
CLEAR_TO_RED = Colormap([(1, 0, 0, 0), (1, 0, 0, 1)], name="uncertainty")
NEXT_STEP = "The yellow edges are a quick preview. Paint where they are wrong, then press Train."
_IMAGES: dict[str, Callable[[Preview, Progress], Array]] = {
    "preview": lambda it, progress: at_threshold(it.thin(progress), it.fitted.model.threshold),
    "preview regions": lambda it, progress: result_layers.narrowed(it.results.labels(progress)),
    "snapped": lambda it, progress: it.snapped(),
    "uncertainty": lambda it, progress: uncertainty(it.thin(progress), it.fitted.model.threshold),
}
"""What the layer of each role shows."""


class LivePreview:
    """Keeps the preview, and the layers that go with it, in step with the strokes and the view."""

    def __init__(self, panel: Panel) -> None:
        self._panel, self._viewer, self._workspace = panel, panel.viewer, panel.workspace
        self._jobs = panel.new_runner()
        self._state: tuple = ()
        self._shown: tuple[View, Preview, dict[str, Array]] | None = None
        self._images: set[Same] = set()
        self.memory = Memory()
        """The images' channels and the base's maps, which a stroke does not change."""
        self._is_pending = False
        self.fitted: Fitted | None = None

        self.enabled = CheckBox(text="Live preview", value=True, tooltip="Retrain quickly after every stroke.")
        self.doubt = CheckBox(text="Uncertainty", tooltip="Show the edges that the model is least sure of.")
        self.regions = CheckBox(text="Regions", tooltip="Preview the regions too.")
        self.snapped = CheckBox(
            text="Snapped strokes", tooltip="Show the lines that your strokes are taken for. Unused ones are red."
        )
        self._extras = {"preview regions": self.regions, "snapped": self.snapped, "uncertainty": self.doubt}
        self._pause = QSignalDebouncer(parent=panel.native)
        self._pause.triggered.connect(self._on_pause)
        self.enabled.changed.connect(self._refit)
        for box in self._extras.values():
            panel.when(box.changed, self._on_extra)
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
        return Fitted.quickly(painted, progress)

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

        roles = ["preview", *(role for role, box in self._extras.items() if box.value)]

        @remembering(self.memory)
        def work(progress: Progress) -> tuple[Preview, dict[str, Array]] | str:
            try:
                preview = Preview.of(self.fit(painted, progress), inputs, window)
                images: dict[str, Array] = {}
                if shown and shown[0] is view and shown[1].is_same(preview):
                    _, preview, images = shown
                return preview, {
                    role: images[role] if role in images else _IMAGES[role](preview, progress) for role in roles
                }
            except SketchEdgesError as missing:
                # Before the first stroke, the brush's own hint says it better.
                return "" if shown is None and painted.is_blank else str(missing)

        self._jobs.start("", work, lambda outcome: self._show(view, outcome, announce), [view.layer])

    def _show(self, view: View, outcome: tuple[Preview, dict[str, Array]] | str, announce: bool) -> str | None:
        layers = result_layers.layers_of(self._viewer, view)
        if isinstance(outcome, str):
            self._shown = None
            if not outcome and "preview" not in layers:
                # Adding a layer holds the window up, which is better done now than between two strokes.
                corner = (1,) * len(view.frame.shape)
                self._draw(view, "preview", whole(corner), np.zeros(corner, np.uint8))
            result_layers.hide(self._viewer, view, *_IMAGES)
            return outcome
        preview, images = outcome
        before, self._shown, self.fitted = self._shown, (view, preview, images), preview.fitted
        for role, image in images.items():
            if role not in layers or before is None or before[2].get(role) is not image:
                self._draw(view, role, preview.window, image)
        is_new = before is None or (before[0], before[1].fitted) != (view, preview.fitted)
        if is_new or not announce:
            result_layers.spotlight(self._viewer, view, *images)
        return NEXT_STEP if is_new and announce else None

    def _draw(self, view: View, role: str, window: Window, image: Array) -> None:
        kind, style = {
            "preview": (Labels, {"colormap": result_layers.palette(PREVIEW_COLOUR), "opacity": 1}),
            "preview regions": (Labels, {"opacity": 0.35}),
            "snapped": (Labels, {"colormap": result_layers.palette(SNAPPED_COLOUR, SET_ASIDE_COLOUR), "opacity": 1}),
            "uncertainty": (
                Image,
                {"colormap": CLEAR_TO_RED, "opacity": 0.55, "contrast_limits": (0, 1), "rgb": False},
            ),
        }[role]
        result = result_layers.Result(view, role, view.frame.cropped(window))
        result_layers.show(self._viewer, result, kind, image, **style)

    def _on_extra(self) -> None:
        if self._shown is not None and self._has_strokes:
            self.redraw(announce=False)

    def _on_workspace(self) -> None:
        workspace = self._workspace
        inputs = [view.analysis.inputs for view in workspace.views.values()]
        images = {Same(each.image) for each in inputs}
        if not self._images <= images:  # One has been closed, or its pixels have changed.
            self.memory = Memory()
        self._images = images
        learnt = [(id(each.image), each.mask, each.strokes) for each in inputs if each.strokes]
        if self._state != (state := (workspace.picture, workspace.training, workspace.base, learnt)):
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
        elif self._workspace.has_unread_layers:
            self._wait(STROKE_PAUSE_MS)  # The strokes that the analysis holds may be those of a deleted layer.
        elif self._is_on:
            reporting(self._panel.status, self.redraw)
