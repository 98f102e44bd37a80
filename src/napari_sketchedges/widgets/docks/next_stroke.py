"""The button that moves the view to where the next stroke will help most."""

from collections.abc import Callable

import numpy as np

from ...annotations.guidance import NEIGHBOURHOOD, most_doubtful, uncertainty
from ...core.arrays import Array, Mask, Window
from ...core.progress import Progress, track
from ...core.tiling import middle, overlap, shape_of, tiles, within
from ...edges.detection.detector import Detector
from ..controls.panel import Panel
from ..layers.frames import Frame
from ..layers.lessons import Lesson
from ..layers.sources import Source
from .live import Fitted, LivePreview

SEARCHED_SIDE, SEARCHED_PLANES = 2048, 4
PIXELS_IN_VIEW = 3 * NEIGHBOURHOOD


class Guide:
    """Looks at a few planes of the chosen image for the most doubtful place that is not yet painted or visited."""

    def __init__(
        self, panel: Panel, live: LivePreview, lesson: Callable[[], Lesson], source: Callable[[], Source]
    ) -> None:
        self._viewer, self._live, self._lesson, self._source = panel.viewer, live, lesson, source
        self._jobs = panel.new_runner()
        self._visited: list[tuple[tuple, Window]] = []
        self.button = panel.button("Show me where to paint next", "Move to where the model is least sure.", self._start)

    def _start(self) -> None:
        lesson, source = self._lesson(), self._source()
        frame = source.frame
        visited = [window for identity, window in self._visited if identity == source.identity]
        searched = self._places(frame)

        def work(progress: Progress) -> tuple[Fitted, float, Array]:
            fitted = self._live.fit(lesson, progress)
            detector, found = Detector.prepare(source.planes, fitted.model), []
            for window in track(searched, len(searched), progress, "Looking"):
                thin = detector.detect(window).thin.reshape(shape_of(window)[-2:])
                doubt, centre = most_doubtful(
                    uncertainty(thin, fitted.model.threshold), _done(lesson, frame, window, visited)
                )
                pixel = frame.cropped(window).origin
                pixel[-2:] += centre
                found.append((doubt, pixel))
            return fitted, *max(found, key=lambda place: place[0])

        self._jobs.start("Looking", work, lambda found: self._go(source, *found), [*lesson.layers, frame.layer])

    def _places(self, frame: Frame) -> list[Window]:
        shown, planes = frame.shown_plane(self._viewer), tiles(frame.window, frame.shape[-2:])
        if max(frame.shape[-2:]) > SEARCHED_SIDE:
            centre = frame.cropped(middle(frame.visible(self._viewer), 1))
            return [_round(frame, centre.origin, SEARCHED_SIDE)]
        others = [plane for plane in planes if plane != shown]
        return [shown, *others[:: max(1, -(-len(others) // (SEARCHED_PLANES - 1)))]]

    def _go(self, source: Source, fitted: Fitted, doubt: float, pixel: Array) -> str:
        if not doubt:
            self._visited.clear()
            return "The model is sure of all that is not yet painted here. Try another image, or press Train."
        frame, viewer = source.frame, self._viewer
        self._visited.append((source.identity, _round(frame, pixel, 2 * NEIGHBOURHOOD)))
        world, extra_axes = frame.to_world(pixel), viewer.dims.ndim - frame.layer.ndim
        for axis in frame.axes[:-2]:
            viewer.dims.set_point(axis + extra_axes, world[axis])
        viewer.scene.camera.center = tuple(world[axis - extra_axes] for axis in viewer.dims.displayed)
        viewer.scene.camera.zoom = min(viewer.canvas.size) / (PIXELS_IN_VIEW * max(frame.spacing[-2:]))
        self._live.doubt.value = True
        self._live.show_model(fitted)
        return "The model is least sure of the red edges in the middle. Mark some as Boundary or not."


def _round(frame: Frame, pixel: Array, side: int) -> Window:
    """The square about a pixel, as far as it lies in the frame."""
    reach = [0] * (len(pixel) - 2) + [side // 2] * 2
    square = tuple(slice(int(at) - half, int(at) + max(half, 1)) for at, half in zip(pixel, reach, strict=True))
    return overlap(square, frame.window) or square


def _done(lesson: Lesson, frame: Frame, window: Window, visited: list[Window]) -> Mask:
    done = np.zeros(shape_of(window), bool)
    for place in visited:
        if shared := overlap(place, window):
            done[within(shared, window)] = True
    for painted, annotation in zip(lesson.painted, lesson.annotations, strict=True):
        if painted.frame.layer is frame.layer and (shared := overlap(painted.frame.window, window)):
            values = np.asarray(annotation[within(shared, painted.frame.window)])
            done[within(shared, window)] |= values.reshape(*shape_of(shared), -1).any(axis=-1)
    return done.reshape(done.shape[-2:])
