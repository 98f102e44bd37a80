"""The Trace tool: a line that follows the model's boundaries to the cursor, and becomes annotation."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Labels, Layer

from ...analysis.results import Results, depends_on
from ...annotations.strokes import traced_annotation
from ...annotations.tracing import SNAP, LiveWire, trace_boundary
from ...core.arrays import Array, FloatImage, Window
from ...core.errors import SketchEdgesError
from ...core.polylines import Polyline
from ...core.progress import Progress
from ...core.settings.training import BOUNDARY
from ...core.tiling import middle, overlap
from ...edges.detection.viewing import PROBABILITY, EdgeTiles
from ..controls.panel import Panel
from ..layers import annotating, result_layers
from ..layers.canvas import Sketch, until_release
from ..layers.frames import Frame
from ..layers.notes import notes
from ..workspace.jobs import reporting
from ..workspace.view import View

START = "Click on a boundary, and move along it. Drag to pan. Esc puts the tool down."
GOING_ON = (
    "Click to fix the line, or Shift-click to go straight. Click the first point to close it, or press Enter to end. "
    "Backspace takes back a point, and Esc the line."
)
FIXED_COLOUR, LOOSE_COLOUR = annotating.COLOURS[BOUNDARY], "#00ff9d"
HAND_ERROR, CLOSING_DISTANCE = 3, 8
"""In pixels of the screen: how far off a click usually is, and how near the first point it closes the line."""
LARGEST_SNAP, LONGEST_LEG, FIRST_VIEW = 12, 512, 1024
"""In pixels of the image. They bound what one move of the mouse may have to detect and search."""

Step = Callable[[LiveWire], LiveWire]


class _Boundaries:
    """The model's map of one image: the analysis's own if it has one, and else detected where the line goes."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._tiles: EdgeTiles | None = None

    def are_those_of(self, results: Results) -> bool:
        return depends_on("edges", results.inputs) == depends_on("edges", self._results.inputs)

    def read(self, plane: tuple[int, ...], area: Window, progress: Progress | None = None) -> FloatImage:
        """With no `progress` the mouse is waiting, so what lies ahead of it is detected too."""
        results, window = self._results, (*(slice(at, at + 1) for at in plane), *area)
        if results.inputs.area is None and results.known("detected"):
            return results.edges().probability[*plane, *area]
        tiles = self._tiles = self._tiles or EdgeTiles(results.detector())
        values = tiles.read(PROBABILITY, window, progress) if progress else tiles.read_view(PROBABILITY, window)
        return values.reshape(values.shape[-2:])


@dataclass(frozen=True)
class _Target:
    """What the tool traces on, and into."""

    view: View
    layer: Labels
    part: Frame
    double_clicks: list[Callable]
    """napari's own, which zoom, and are set aside meanwhile."""


class Tracer:
    """Clicks and keys become steps, which are taken in order off the GUI thread. So none waits for a detection.

    Parameters
    ----------
    panel : Panel
    select : callable
        Selects the annotation to trace into, and returns it.
    current : callable
        Returns the annotation of the chosen image, if it has one.
    """

    def __init__(self, panel: Panel, select: Callable[[], Labels], current: Callable[[], Layer | None]) -> None:
        self._panel, self._viewer, self._select, self._current = panel, panel.viewer, select, current
        self._jobs, self.sketch = panel.new_runner(), Sketch(panel.viewer)
        self._target: _Target | None = None
        self._boundaries: _Boundaries | None = None
        self._plane: tuple[int, ...] = ()
        self._wire: LiveWire | None = None
        self._steps: deque[tuple[Step, bool]] = deque()
        """Those that are not yet drawn, each with whether it ends the line."""
        self._to_cursor: Step | None = None
        self._is_behind = False
        """The cursor or the line has changed since the leg between them was sought."""
        self._keys = {"Enter": self._end, "Backspace": self._take_back, "Escape": self._escape}
        self._keys |= {"Delete": self._take_back, "Control-Z": self._undo}

        tooltip = "Click along a boundary, and the line follows it, as the chosen model sees it."
        self.button = panel.button("Trace (T)", tooltip, self.toggle)
        self.button.native.setCheckable(True)
        panel.listen(self._viewer.layers.selection.events.active, self._refresh)
        panel.native.destroyed.connect(self.sketch.deleteLater)
        panel.mirror(self._refresh)

    @property
    def _is_tracing(self) -> bool:
        return bool(self._wire or self._steps)

    def toggle(self) -> str:
        if self._target is not None:
            return self.put_down()
        try:
            self._take()
        finally:
            self._refresh()
        return START

    def put_down(self) -> str:
        """What is fixed of an unfinished line is kept."""
        if (target := self._target) is None:
            return ""
        try:
            return self._keep_unfinished() or self._panel.first_step
        finally:
            self._listen(target, False)
            self._target = None
            self._refresh()

    def _take(self) -> None:
        layer, view = self._select(), self._panel.workspace.require_picture()
        part = annotating.paintable_part(view.frame, layer)
        *plane, rows, columns = middle(view.frame.visible(self._viewer), FIRST_VIEW)
        view.settled()
        layer.mode = "pan_zoom"
        self._target = _Target(view, layer, part, list(self._viewer.mouse_double_click_callbacks))
        self._listen(self._target, True)
        read = self._reader(view, tuple(span.start for span in plane))

        def prepare(progress: Progress) -> None:
            read((rows, columns), progress)
            trace_boundary(np.zeros((2, 2)), [(0, 0), (1, 1)])  # It compiles now, and not at the first move.

        def begin(_: None) -> str:
            self._advance()
            return START

        self._jobs.start("Finding the boundaries", prepare, begin, failed=self.put_down)

    def _listen(self, target: _Target, connect: bool) -> None:
        layer = target.layer
        for callbacks, own in (
            (layer.mouse_drag_callbacks, self._on_press),
            (layer.mouse_move_callbacks, self._on_move),
        ):
            (callbacks.append if connect else callbacks.remove)(own)
        (layer.events.mode.connect if connect else layer.events.mode.disconnect)(self._refresh)
        self._viewer.mouse_double_click_callbacks[:] = [self._on_double_click] if connect else target.double_clicks
        for key, action in self._keys.items():
            layer.bind_key(key, partial(self._on_key, action) if connect else None, overwrite=True)

    def _refresh(self) -> None:
        """The tool is put down when another tool, layer or image is taken up."""
        if (target := self._target) is not None and not result_layers.is_adding():
            layer, is_image = target.layer, target.view.frame.uncropped() == target.part.uncropped()
            is_chosen = layer is self._current() and layer is self._viewer.layers.selection.active
            if not (is_image and is_chosen and layer.mode == "pan_zoom"):
                reporting(self._panel.status, self.put_down)
        with self.button.changed.blocked():
            self.button.native.setChecked(self._target is not None)

    # The mouse and the keys

    def _on_press(self, layer: Labels, event: Any) -> Iterator[None]:
        position, straight = event.position, "Shift" in event.modifiers
        if (yield from until_release(event)):
            reporting(self._panel.status, lambda: self._click(position, straight))

    def _click(self, position: Any, straight: bool) -> None:
        if (target := self._target) is None:
            return
        frame = target.view.frame
        frame.require_2d_view(self._viewer)
        plane, point = frame.plane_on_show(self._viewer), frame.from_world(position, self._viewer.layers.units)[-2:]
        pixel = (*plane, *np.rint(point).clip(0, np.subtract(frame.shape[-2:], 1)).astype(int).tolist())
        if overlap(tuple(slice(at, at + 1) for at in pixel), target.part.window) is None:
            raise SketchEdgesError(
                f'Layer "{target.layer.name}" covers another part of the image. Press New for one here.'
            )
        if plane != self._plane and self._is_tracing:
            self._keep_unfinished()
        self._plane, self._to_cursor = plane, None
        self._queue(self._step_to(point, straight, frame))

    def _on_move(self, layer: Labels, event: Any) -> None:
        if self._target is None or event.is_dragging or not self._is_tracing:
            return
        frame = self._target.view.frame
        if frame.is_in_2d_view(self._viewer) and frame.plane_on_show(self._viewer) == self._plane:
            point = frame.from_world(event.position, self._viewer.layers.units)[-2:]
            self._to_cursor, self._is_behind = self._step_to(point, "Shift" in event.modifiers, frame), True
            self._advance()

    def _on_double_click(self, viewer: Any, event: Any) -> None:
        self._end()

    def _on_key(self, action: Callable[[], str | None], layer: Labels) -> None:
        reporting(self._panel.status, action)

    def _end(self) -> None:
        is_region = self._kind() == "regions"
        self._queue(lambda wire: wire.close() if is_region and len(wire.legs) > 1 else wire, ends=True)

    def _take_back(self) -> None:
        self._queue(LiveWire.back)

    def _undo(self) -> None:
        assert self._target is not None
        self._take_back() if self._is_tracing else self._target.layer.undo()

    def _escape(self) -> str:
        if not self._is_tracing:
            return self.put_down()
        self._drop()
        return START

    # The line

    def _step_to(self, point: Array, straight: bool, frame: Frame) -> Step:
        on_screen = frame.on_screen(self._viewer)
        snap = 0.0 if straight else float(np.clip(HAND_ERROR / on_screen, SNAP, LARGEST_SNAP))

        def step(wire: LiveWire) -> LiveWire:
            if not wire.legs:
                return wire.to(point, snap)
            first, last = wire.anchors[[0, -1]]
            if (reach := np.abs(point - last).max()) > LONGEST_LEG and not straight:
                return wire.to(last + (point - last) * LONGEST_LEG / reach, snap)
            ahead = wire.to(point, snap, straight=straight)
            gap = min(np.hypot(*(end - first)) for end in (point, ahead.anchors[-1]))
            is_closing = len(wire.legs) > 1 and gap * on_screen <= CLOSING_DISTANCE
            return wire.close(straight=straight) if is_closing else ahead

        return step

    def _reader(self, view: View, plane: tuple[int, ...]) -> Callable[..., FloatImage]:
        results = view.analysis.results
        if self._boundaries is None or not self._boundaries.are_those_of(results):
            self._boundaries = _Boundaries(results)
        return partial(self._boundaries.read, plane)

    def _queue(self, step: Step, ends: bool = False) -> None:
        self._steps.append((step, ends))
        self._advance()

    def _advance(self) -> None:
        """Take the next step, or else catch up with the cursor."""
        if self._target is None or self._jobs.busy:
            return
        view = self._target.view
        wire = LiveWire(self._reader(view, self._plane), view.frame.shape[-2:], self._wire.legs if self._wire else ())
        if self._steps:
            step, ends = self._steps[0]
            self._jobs.start("", lambda _: step(wire), partial(self._fix, ends), failed=self.put_down)
        elif self._is_behind and self._wire and (follow := self._to_cursor):
            self._is_behind = False
            self._jobs.start("", lambda _: follow(wire), self._draw, failed=self.put_down)

    def _fix(self, ends: bool, wire: LiveWire) -> str:
        self._steps.popleft()
        is_done, self._is_behind = ends or wire.closed, True
        self._wire = wire if wire.legs and not is_done else None
        self._draw(wire)
        return self._annotate(wire) if is_done else GOING_ON if wire.legs else START

    def _draw(self, ahead: LiveWire) -> None:
        """Show the line that is fixed, and the leg by which another goes on from it."""
        if self._wire is None or self._target is None:
            self.sketch.clear()
        else:
            fixed = self._wire.pixels
            runs = [(ahead.pixels[len(fixed) - 1 :], LOOSE_COLOUR), (fixed, FIXED_COLOUR)]
            runs += [(anchor[None], "white") for anchor in self._wire.anchors]
            runs += [(fixed[:1], LOOSE_COLOUR)] * ahead.closed
            lines = [(Polyline(points=run, closed=False, plane=self._plane), colour) for run, colour in runs]
            self.sketch.draw(self._target.view.frame, lines)
        self._advance()

    def _drop(self) -> None:
        self._jobs.cancel()
        self._wire = self._to_cursor = None
        self._steps.clear()
        self.sketch.clear()

    def _keep_unfinished(self) -> str | None:
        wire = self._wire
        self._drop()
        if wire is None or len(wire.legs) < 2:
            return None
        return self._annotate(wire.close(straight=True) if self._kind() == "regions" else wire)

    def _kind(self) -> str:
        assert self._target is not None
        return notes(self._target.layer)["kind"]

    def _annotate(self, wire: LiveWire) -> str:
        if len(wire.legs) < 2 or self._target is None:
            return START
        layer, kind = self._target.layer, self._kind()
        label = int(layer.data.max()) + 1 if kind == "regions" else BOUNDARY
        if label > np.iinfo(layer.data.dtype).max:
            raise SketchEdgesError(f'Layer "{layer.name}" holds labels up to {label - 1}. Press New for another.')
        pixels, values = traced_annotation(wire.pixels, wire.closed, kind, label)
        pixels = np.insert(pixels, [0] * len(self._plane), self._plane, axis=1)
        # A region shares its rim with its neighbours, and leaves it to them.
        over = kind != "regions" and values == BOUNDARY
        if not annotating.paint(layer, self._target.view.frame, pixels, values, over=over):
            return "All of that is annotated already. Erase it first."
        what = f"region {label}" if kind == "regions" else "a loop" if wire.closed else "a line"
        return f"Traced {what}. Ctrl+Z undoes it."
