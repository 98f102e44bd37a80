"""The button that moves the view to where the next stroke will help most."""

import numpy as np

from ...analysis.inputs import Inputs
from ...analysis.preview import Fitted
from ...annotations.guidance import NEIGHBOURHOOD, most_doubtful, uncertainty
from ...core.arrays import Array, Mask, Window
from ...core.memory import remembering
from ...core.progress import Progress, track
from ...core.tiling import middle, overlap, shape_of, tiles, within
from ...edges.detection.detector import Detector
from ..controls.panel import Panel
from ..layers.frames import Frame
from ..workspace.view import View
from .live import LivePreview

SEARCHED_SIDE, SEARCHED_PLANES = 2048, 4
PIXELS_IN_VIEW = 3 * NEIGHBOURHOOD


class Guide:
    """Looks at a few planes of the chosen image for the most doubtful place that is not yet painted or visited."""

    def __init__(self, panel: Panel, live: LivePreview) -> None:
        self._viewer, self._workspace, self._live = panel.viewer, panel.workspace, live
        self._jobs = panel.new_runner()
        self._visited: list[tuple[View, Window]] = []
        self.button = panel.button("Show me where to paint next", "Move to where the model is least sure.", self._start)

    def _start(self) -> None:
        painted, view = self._workspace.training_set(), self._workspace.require_picture()
        frame, inputs = view.frame, view.analysis.inputs
        visited = [window for own, window in self._visited if own is view]
        searched = self._places(frame)

        @remembering(self._live.memory)
        def work(progress: Progress) -> tuple[Fitted, float, Array]:
            fitted = self._live.fit(painted, progress)
            detector, found = Detector.prepare(inputs.masked_image, fitted.model), []
            for window in track(searched, len(searched), progress, "Looking"):
                thin = detector.detect(window).thin.reshape(shape_of(window)[-2:])
                doubt, centre = most_doubtful(uncertainty(thin, fitted.model.threshold), _done(inputs, window, visited))
                pixel = frame.cropped(window).origin
                pixel[-2:] += centre
                found.append((doubt, pixel))
            return fitted, *max(found, key=lambda place: place[0])

        self._jobs.start("Looking", work, lambda found: self._go(view, *found), [*view.drawn.layers, view.layer])

    def _places(self, frame: Frame) -> list[Window]:
        shown, planes = frame.shown_plane(self._viewer), tiles(frame.window, frame.shape[-2:])
        if max(frame.shape[-2:]) > SEARCHED_SIDE:
            centre = frame.cropped(middle(frame.visible(self._viewer), 1))
            return [_square_about(frame, centre.origin, SEARCHED_SIDE)]
        others = [plane for plane in planes if plane != shown]
        return [shown, *others[:: max(1, -(-len(others) // (SEARCHED_PLANES - 1)))]]

    def _go(self, view: View, fitted: Fitted, doubt: float, pixel: Array) -> str:
        if not doubt:
            self._visited.clear()
            return "The model is sure of all that is not yet painted here. Try another image, or press Train."
        frame, viewer = view.frame, self._viewer
        self._visited.append((view, _square_about(frame, pixel, 2 * NEIGHBOURHOOD)))
        frame.look_at(viewer, pixel, PIXELS_IN_VIEW)
        self._live.doubt.value = True
        self._live.show_model(fitted)
        return "The model is least sure of the red edges in the middle. Mark some as Boundary or not."


def _square_about(frame: Frame, pixel: Array, side: int) -> Window:
    """The square about a pixel, as far as it lies in the frame."""
    reach = [0] * (len(pixel) - 2) + [side // 2] * 2
    square = tuple(slice(int(at) - half, int(at) + max(half, 1)) for at, half in zip(pixel, reach, strict=True))
    return overlap(square, frame.window) or square


def _done(inputs: Inputs, window: Window, visited: list[Window]) -> Mask:
    done = np.zeros(shape_of(window), bool)
    for place in visited:
        if shared := overlap(place, window):
            done[within(shared, window)] = True
    for strokes in inputs.strokes:
        done |= np.asarray(strokes.pixels[window]) != 0
    return done.reshape(done.shape[-2:])
