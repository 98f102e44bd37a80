"""Proofreading regions with the mouse and a few keys."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from magicgui.widgets import PushButton
from napari.layers import Labels, Points

from ...analysis.proofreading import Doubt, open_doubts, region_at
from ...core.arrays import Array
from ...core.errors import SketchEdgesError
from ..controls.panel import Panel
from ..layers import result_layers
from ..layers.canvas import CLICK_SLIP
from ..workspace.jobs import reporting
from ..workspace.view import View

JOIN, SPLIT, REMOVE = "Join", "Split", "Remove"
HINTS = {
    JOIN: "Drag across the cells to join, or click one and then the other.",
    SPLIT: "Draw a rough line along the missing wall, or click once on either side of it.",
    REMOVE: "Click a cell to make it background.",
}
LEAVING = "Hold Space to pan. Esc puts the tool down."
MARK_COLOUR = "#ffe600"
DOUBT_SURROUNDINGS = 48
"""Pixels of the image that are shown round a doubtful wall and its two points."""
DOUBT_RIM = 8
"""Pixels beyond the image's border that are shown, so that a wall there is clear of the window's."""


class Proofreader:
    """The tools act on the `regions` layer of the current analysis, and their keys work while it is selected."""

    def __init__(self, panel: Panel) -> None:
        self._panel, self._workspace, self._viewer = panel, panel.workspace, panel.viewer
        self._looking = panel.new_runner()
        self._layer: Labels | None = None
        self._tool: str | None = None
        self._first_click: Array | None = None
        self._asked: tuple[View, Doubt, Any] | None = None
        """The doubt on show, and the inputs under which it arose."""
        self._skipped: set[tuple] = set()

        self.tools = {name: self._tool_button(name) for name in HINTS}
        self.next = panel.button("Next doubt (D)", "Go to the most doubtful wall that is left.", self._skip)
        self.yes = panel.button("Wall (Y)", "Yes, these are two cells.", lambda: self._answer(True))
        self.no = panel.button("No wall (N)", "No, this is one cell.", lambda: self._answer(False))
        self._keys: dict[str, Callable[[], str | None]] = {name[0]: self._taking(name) for name in HINTS}
        self._keys |= {"D": self._skip, "Y": lambda: self._answer(True), "N": lambda: self._answer(False)}
        self._keys |= {"Escape": self._taking(None)}
        self._rows = panel.add_row(*self.tools.values()), panel.add_row(self.next, self.yes, self.no)
        panel.mirror(self._refresh)

    @property
    def guidance(self) -> str:
        """What to do next, while a tool is in hand or a doubt on show."""
        if self._asked:
            now = "one cell" if self._asked[1].joined else "two cells"
            return f"Is there a wall along the yellow dots? This is {now} now. Press Y or N, or D to skip."
        return f"{HINTS[self._tool]} {LEAVING}" if self._tool else ""

    def take(self, tool: str | None) -> None:
        """Take a tool in hand or, with None or the same one again, put it down."""
        self._tool, self._first_click, self._asked = None if tool == self._tool else tool, None, None
        if self._tool is not None:
            try:
                self._select_layer().mode = "pan_zoom"
            except SketchEdgesError:
                self._tool = None
                raise
            finally:
                self._refresh()
        if self._tool == SPLIT:
            # Labels that were opened or taken up come without the walls that a split follows.
            self._looking.start("", self._require_view().settled().hierarchy, lambda _: None)
        self._mark([])
        self._workspace.changed.emit()

    def use(self, path: Array, is_click: bool) -> str | None:
        """Do what the tool does, along a path of (n, axes) points in the image's pixels."""
        view = self._ready_view()
        work, first, self._first_click = view.analysis, self._first_click, None
        self._mark([])
        if self._tool == REMOVE:
            work.remove(path[0])
        elif not is_click:
            (work.join_along if self._tool == JOIN else work.split_along)(path)
        elif first is not None:
            (work.join if self._tool == JOIN else work.split)(tuple(first), tuple(path[0]))
        else:
            region_at(work.results, path[0])
            self._first_click = path[0]
            self._mark(path[:1], size=10)
            return f"Now click {'the other cell' if self._tool == JOIN else 'on the other side of the wall'}."
        return None

    def stop(self) -> None:
        self.take(None)
        self._attach(None)

    def _tool_button(self, name: str) -> PushButton:
        button = self._panel.button(f"{name} ({name[0]})", HINTS[name], self._taking(name))
        button.native.setCheckable(True)
        return button

    def _taking(self, tool: str | None) -> Callable[[], None]:
        return lambda: self.take(tool)

    def _require_view(self) -> View:
        view = self._workspace.current
        if view is None or view.regions.layer is None:
            raise SketchEdgesError("There are no regions to correct yet. Press Find regions first.")
        return view

    def _ready_view(self) -> View:
        view = self._require_view()
        view.collect(thorough=False)
        now = view.analysis.results
        if not now.has_regions or (self._tool == SPLIT and not now.known("hierarchy")):
            raise SketchEdgesError("The regions are being made again. Correct them once they are shown.")
        return view

    def _select_layer(self) -> Labels:
        view = self._require_view()
        view.display.spotlight("regions")
        self._viewer.layers.selection.active = view.regions.layer
        return view.regions.layer

    def _skip(self) -> None:
        if self._asked:
            self._skipped.add(self._asked[1].points)
        self._look()

    def _answer(self, is_wall: bool) -> None:
        if self._asked is None:
            raise SketchEdgesError("There is no doubt to answer. Press Next doubt first.")
        view, doubt, _ = self._asked
        self._ready_view()
        self._asked = None
        view.analysis.answer(doubt, is_wall)
        self._look()

    def _look(self) -> None:
        self.take(None)
        self._select_layer()
        view, skipped = self._require_view(), set(self._skipped)
        settled = view.settled()

        def first_open(progress: Any) -> Doubt | None:
            return next((doubt for doubt in open_doubts(settled, progress) if doubt.points not in skipped), None)

        self._looking.start("", first_open, lambda doubt: self._ask(view, doubt, settled.inputs), [view.layer])

    def _ask(self, view: View, doubt: Doubt | None, inputs: Any) -> str | None:
        if view is not self._workspace.current or view.analysis.inputs is not inputs:
            return None
        if doubt is None:
            self._skipped.clear()
            return "No doubt is left."
        self._asked = view, doubt, inputs
        # Of a wall in a volume, the plane that holds most of it is shown.
        planes, counts = np.unique(doubt.wall[:, :-2], axis=0, return_counts=True)
        wall = doubt.wall[(doubt.wall[:, :-2] == planes[counts.argmax()]).all(axis=1)]
        shown = np.vstack([wall, doubt.points])[:, -2:]
        side = np.ptp(shown, axis=0).max() + 2 * DOUBT_SURROUNDINGS
        # Doubts are often at the border, where a view round the wall would be half empty.
        centre, sides = wall.mean(axis=0), np.array(view.frame.shape[-2:])
        in_view = side * np.divide(self._viewer.canvas.size, min(self._viewer.canvas.size))
        margin = np.minimum(in_view / 2 - DOUBT_RIM, sides / 2)
        centre[-2:] = centre[-2:].clip(margin, sides - margin)
        view.frame.look_at(self._viewer, centre, side)
        # Every few pixels, so that the picture under the wall can be seen.
        self._mark(wall[(wall[:, -2:].sum(axis=1) % 4 == 0) | (len(wall) < 8)])
        self._workspace.changed.emit()
        return None

    def _mark(self, points: Any, size: float = 8) -> None:
        """Show dots of a size in the screen's pixels."""
        view = self._workspace.current
        if view is None or not len(points):
            result_layers.hide(self._viewer, view, "marks")
            return
        size /= view.frame.on_screen(self._viewer)
        data = view.frame.points_to_layer(np.reshape(points, (-1, len(view.frame.shape))).astype(float))

        def create() -> Points:
            return Points(data, ndim=view.frame.ndim, face_color=MARK_COLOUR, border_color="black", size=size)

        def update(layer: Points) -> None:
            layer.current_size, layer.current_face_color = size, MARK_COLOUR
            layer.data = data
            layer.selected_data, layer.size = set(), size

        layer = result_layers.put(self._viewer, result_layers.Result(view, "marks", view.frame), create, update)
        layer.editable, layer.visible = False, True

    def _on_drag(self, layer: Labels, event: Any) -> Iterator[None]:
        if self._tool is None or event.button != 1 or layer.mouse_pan:
            return
        if self._viewer.dims.ndisplay == 3:
            self._panel.status.complain("The tools need a 2D view, where a click is one point. Switch to it.")
            return
        frame, start, moved = self._require_view().frame, np.array(event.pos), 0.0
        path = [frame.from_world(event.position, self._viewer.layers.units)]
        yield
        while event.type == "mouse_move":
            path.append(frame.from_world(event.position, self._viewer.layers.units))
            if (moved := max(moved, float(np.abs(event.pos - start).max()))) >= CLICK_SLIP and self._tool != REMOVE:
                self._mark(path)
            yield
        reporting(self._panel.status, lambda: self.use(np.array(path), moved < CLICK_SLIP))

    def _hold_to_pan(self, layer: Labels) -> Iterator[None]:
        mode, layer.mode, layer.mouse_pan = layer.mode, "pan_zoom", True
        yield
        layer.mode = mode
        self._refresh()

    def _on_mode(self, event: Any) -> None:
        """One of napari's own tools has been taken in hand."""
        if self._tool is not None and str(event.mode) != "pan_zoom":
            self.take(None)

    def _attach(self, layer: Labels | None) -> None:
        if (old := self._layer) is not None:
            old.mouse_drag_callbacks.remove(self._on_drag)
            old.events.mode.disconnect(self._on_mode)
            old.mouse_pan = old.mode == "pan_zoom"
            for key in (*self._keys, "Space"):
                old.bind_key(key, None, overwrite=True)
        self._layer, self._first_click = layer, None
        if layer is not None:
            layer.mouse_drag_callbacks.append(self._on_drag)
            layer.events.mode.connect(self._on_mode)
            layer.bind_key("Space", self._hold_to_pan, overwrite=True)
            for key, action in self._keys.items():
                layer.bind_key(key, lambda _, action=action: reporting(self._panel.status, action), overwrite=True)

    def _refresh(self) -> None:
        view = self._workspace.current
        if (layer := None if view is None else view.regions.layer) is not self._layer:
            self._attach(layer)
            self._tool = None
        if self._asked and (self._asked[0] is not view or view.analysis.inputs is not self._asked[2]):
            result_layers.hide(self._viewer, self._asked[0], "marks")
            self._asked = None
        if layer is not None and layer.mode == "pan_zoom" and layer.mouse_pan != (self._tool is None):
            layer.mouse_pan = self._tool is None
        for name, button in self.tools.items():
            with button.changed.blocked():
                button.native.setChecked(name == self._tool)
        for row in self._rows:
            self._panel.show_row(row, layer is not None)
        self.yes.enabled = self.no.enabled = self._asked is not None
